"""The rows of a generalized least-squares fit in memory, and the joint maximum of its likelihood."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, null_space

from fitline.arrays import Matrix, Vector
from fitline.design.reader import Rows
from fitline.errors import DataError, ModelError, quoted
from fitline.fit.kinds.gls.series import Peak, Series, Steps, carried, gaps_of
from fitline.fit.least_squares import LeastSquares
from fitline.fit.passes.keys import in_order
from fitline.fit.spread.functions import Spread
from fitline.fit.spread.precision import Precision, spread_precision
from fitline.fit.spread.search import SpreadProblem, deviance_of
from fitline.spelling import option

MOST_ROUNDS = 200
SETTLED = 1e-8  # the gain in deviance from a round of both searches


class Maximum(NamedTuple):
    triangle: Matrix  # of the whitened columns
    deviance: float
    spread: Spread | None = None
    basis: Matrix | None = None  # orthonormal, of the whitened predictors; only with a spread
    series: Series | None = None
    peak: Peak | None = None


@dataclass(frozen=True)
class Problem:
    columns: Matrix  # the orthonormal directions of least squares, and then its residuals at length 1
    spread: Spread | None
    keys: Vector
    steps: Steps | None

    @staticmethod
    def of(start: LeastSquares, spread: Spread | None, time: str | None, groups: str | None) -> Problem:
        solution = start.solution
        recipes = np.hstack([solution.shifted_directions, solution.residual_recipe / np.sqrt(solution.rss)])

        def vectors(rows: Rows) -> Matrix:
            if spread is None:
                return start.shifted_block(rows).combine(recipes)
            keys = spread.keys(rows.scope)
            return np.vstack([start.shifted_block(rows).combine(recipes), keys])

        steps = None
        if time is None:
            [columns] = start.per_row(lambda rows: [vectors(rows)], start.spec.width)
        else:
            columns, times, series = in_order(start, time, vectors, groups)
            steps = Steps.of(_checked_gaps(start, gaps_of(times, series), time, groups))
        if spread is None:
            return Problem(columns, None, np.zeros(0), steps)
        return Problem(columns[:-1], spread, columns[-1].astype(spread.key_type), steps)

    def held(self, direction: Vector, change: float) -> Problem:
        """With a combination of the effects held at a distance from its least-squares value."""
        basis, residuals = self.columns[:-1], self.columns[-1]
        residuals = residuals - change * direction @ basis / (direction @ direction)
        return replace(self, columns=np.vstack([null_space(direction[None]).T @ basis, residuals]))

    def maximum(self, restricted: bool) -> Maximum:
        if self.spread is not None:
            return self._with_spread(SpreadProblem(self.columns, self.keys, self.spread, restricted))
        if self.steps is None:
            r = lapack.dpotrf(self.columns @ self.columns.T)[0]
            return Maximum(r, deviance_of(r, self.columns.shape[1], restricted))
        series = Series(self.columns, self.steps, restricted)
        peak = series.peak()
        return Maximum(*series.factor(peak.correlation), series=series, peak=peak)

    def _with_spread(self, problem: SpreadProblem) -> Maximum:
        """The spread and the correlation are nearly independent, so each is sought in turn."""
        values, series, peak, last = problem.best(problem.first_guess()), None, None, np.inf
        for _ in range(MOST_ROUNDS):
            rows, r = problem.whitened(values)
            logs, inverse = problem.spread.log_ratios(self.keys, values), lapack.dtrtri(r)[0].T
            deviance = deviance_of(r, len(logs), problem.restricted) + 2 * logs.sum()
            if series and peak:
                deviance += series.log_determinant(peak.correlation)
            if self.steps is None or last - deviance < SETTLED:
                return Maximum(r, deviance, problem.spread.at(values), inverse[:-1] @ rows, series, peak)
            series = Series(inverse @ problem.scaled(values), self.steps, problem.restricted)
            peak, last = series.peak(), deviance
            problem = replace(problem, carried=carried(peak.correlation, self.steps.counts))
            values = problem.best(values)
        raise ModelError("The fit did not converge: the data do not tell the spread from the correlation. Drop one.")

    def precision(self, found: Maximum, restricted: bool) -> Precision | None:
        rank, precision = len(self.columns) - 1, None
        if found.spread and found.basis is not None:
            precision = spread_precision(found.spread, self.keys, found.basis, restricted)
        if found.series and found.peak:
            precision = precision or Precision.known(self.columns.shape[1] - rank, rank)
            return precision.including(*found.series.drifts(found.peak))
        return precision


def _checked_gaps(start: LeastSquares, gaps: Vector, time: str, groups: str | None) -> Vector:
    if not gaps.all():
        [positions], times, _ = in_order(start, time, lambda rows: rows.scope.indices[None].astype(float), groups)
        at = int(gaps.argmin())
        first, second = start.source.row_numbers(positions[at - 1 : at + 1].astype(np.intp))
        seen = f"{time} is {times[at]:g} more than once, in rows {first} and {second}"
        if groups:
            raise DataError(f"Each row of one {groups} needs its own time, but {seen}. Correct or average them.")
        raise DataError(
            f"Each row needs its own time, but {seen}. For several series, name their column in "
            f"{option('groups', flag='--series')}."
        )
    if np.isinf(gaps).all():
        raise DataError(
            f"Each level of {quoted(str(groups))} has only one row, so no errors follow each other. Name the column "
            "that the rows of one series share."
        )
    return gaps
