"""The coefficients and predictions of counts with extra zeros.

The predictor is the log of the overall mean. It is not linear in the coefficients, so a row's columns are its value
and its gradient. Their averages and differences then have the errors of the delta method.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.design.formula.zeros import PREFIX
from fitline.design.reader import Rows
from fitline.errors import listing
from fitline.fit.capabilities import LinearPredictor
from fitline.fit.kinds.inflated.boundary import FAR, INVOLVED, Boundary
from fitline.fit.kinds.inflated.problem import Parts
from fitline.inference.estimates import Alternative, Estimates
from fitline.inference.wald import FTest, added_squares


@dataclass(frozen=True, eq=False, kw_only=True)
class TwoPredictors(LinearPredictor):
    parts: Parts
    point: Vector
    root: Matrix  # of the point's covariance, from the observed information
    boundary: Boundary | None

    @property
    def rank(self) -> int:
        return self.parts.rank

    @property
    def aliased(self) -> Mask:
        return ~np.append(self.parts.counts.solution.kept, self.parts.zeros.solution.kept)

    @property
    def names(self) -> list[str]:
        return [*self.spec.names, *(PREFIX + name for name in self.parts.zeros.spec.names)]

    @property
    def unbounded(self) -> Mask:
        """For each coefficient, whether it has no finite estimate."""
        return self._at_boundary(self.parts.directions)

    def _at_boundary(self, directions: Matrix) -> Mask:
        return self.boundary.affects(directions) if self.boundary else np.zeros(len(directions), bool)

    def _estimated(self, labels: Sequence[str], estimate: Vector, directions: Matrix) -> Estimates:
        errors = np.linalg.norm(directions @ self.root, axis=1)
        errors[(errors == 0) | ~np.isfinite(estimate)] = np.nan
        return Estimates(labels, estimate, errors, self.df)

    def estimates(self) -> Estimates:
        estimate = np.where(self.aliased, np.nan, self.parts.directions @ self.point)
        if self.boundary:
            estimate = np.where(self.unbounded, self.boundary.ends, estimate)
        return self._estimated(self.names, estimate, self.parts.directions)

    def finite_equation(self) -> tuple[Vector, list[str]]:
        """Where coefficients run off together, their last values give the predictions and their limits do not."""
        if self.unbounded.sum() <= 1:
            return super().finite_equation()
        values = np.where(self.aliased, np.nan, self.parts.directions @ self.point)
        return values, [f"the values for {listing(np.array(self.names)[self.unbounded])} only stand in for a limit"]

    def covariance(self) -> Matrix:
        roots = np.where((self.aliased | self.unbounded)[:, None], np.nan, self.parts.directions @ self.root)
        return np.asarray(roots @ roots.T)

    def combined(self, labels: Sequence[str], multipliers: Matrix, null: Vector, side: Alternative) -> Estimates:
        directions = multipliers @ self.parts.directions
        estimate = np.where(self._at_boundary(directions), np.nan, directions @ self.point)
        return replace(self._estimated(labels, estimate, directions), null=null, alternative=side)

    def joint_test(self, multipliers: Matrix, null: Vector) -> FTest:
        directions = multipliers @ self.parts.directions
        if self._at_boundary(directions).any():
            return FTest(np.nan, len(null), self.df)
        squares = added_squares(directions @ self.root, directions @ self.point - null)
        return FTest(squares / max(len(null), 1), len(null), self.df)

    def design_root(self) -> Matrix:
        return self.parts.counts.solution.directions

    def predictor_columns(self, rows: Rows) -> Matrix:
        """The gradient; the shifted design, if some of it is aliased; 1 where the mean is zero; and the value."""
        prepared = self.parts.prepared(rows, with_response=False)
        found = self.parts.distribution(prepared, self.point)
        gradient, value = self.parts.gradient(prepared, found), found.log_overall_mean
        vanishes = self._unknown(gradient.T) & ((found.log_mean < -FAR) | (found.log_odds > FAR))
        design = [self.parts.counts.block(rows).filled()] if self.aliased.any() else []
        return np.vstack([gradient, *design, vanishes, value])

    def predictor_at(self, labels: Sequence[str], columns: Matrix) -> Estimates:
        directions, design = columns[: self.parts.size].T, columns[self.parts.size : -2]
        estimate = np.where(self._unknown(directions), np.nan, columns[-1])
        estimate = np.where(columns[-2] != 0, np.copysign(np.inf, -columns[-2]), estimate)
        if len(design):
            estimate[~self.parts.counts.solution.determines(design, self.tally.total_weight)] = np.nan
        return self._estimated(labels, estimate, directions)

    def _unknown(self, gradients: Matrix) -> Mask:
        """A chance that has run to zero leaves a trace in the gradient, on which nothing depends."""
        if self.boundary is None:
            return np.zeros(len(gradients), bool)
        return np.asarray(np.linalg.norm(gradients @ self.boundary.flat, axis=1) > INVOLVED)

    def evaluate(self, rows: Rows) -> tuple[Vector, Vector]:
        found = self.predictor_at((), self.predictor_columns(rows))
        return found.estimate, found.std_error
