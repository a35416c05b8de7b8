"""A curve on a few of its rows, where many sets of parameters, a row each, can be tried at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.design.formula import curve
from fitline.design.scope import Scope
from fitline.fit.kinds.nls.problem import Problem
from fitline.fit.kinds.nls.shape import Shape
from fitline.fit.residuals import weighted
from fitline.linalg.bounds import Bounds
from fitline.linalg.marquardt import moved

SEARCHED_ROWS = 200
SEARCHED_ROWS_OF_A_WAVE = 1000  # each turn needs a few
LEAST_DAMPING = 1e-13  # keeps the normal equations solvable when two columns coincide
STUCK = 1e6  # damping at which a descent is given up
LONGEST_LOG_STEP = 2.0  # a leap to a tiny rate can land where 1 - exp(-rate * x) is rounding, which may fit by luck
LEAST_GAIN = 1e-7  # a descent ends with a step that gains a smaller share of the squares


@dataclass(frozen=True)
class Sample:
    shape: Shape
    scope: Scope
    observed: Vector
    weights: Vector | None
    bounds: Bounds

    @classmethod
    def of(cls, problem: Problem, count: int = SEARCHED_ROWS) -> Sample:
        """An indexed parameter counts as one, with the widest of its bounds."""
        if problem.shape.angles.any():
            count = max(count, SEARCHED_ROWS_OF_A_WAVE)
        spec, few = problem.model.spec, problem.model.thinned(count)
        chunk = few.source.fold(spec.reader.request, lambda chunk: chunk, lambda first, _: first)
        rows = spec.reader.usable(chunk, slice(0, chunk.rows), spec.learnt)
        (lower, upper), firsts = problem.curve.bounds, problem.curve.firsts
        bounds = Bounds(np.minimum.reduceat(lower, firsts), np.maximum.reduceat(upper, firsts))
        return cls(problem.shape, rows.scope, spec.response(rows.scope), rows.weights, bounds)

    def take(self, rows: Indices) -> Sample:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, scope=self.scope.take(rows), observed=self.observed[rows], weights=weights)

    def at_most(self, count: int) -> Sample:
        """A seeded choice among the rows. A wave needs them all."""
        if len(self.observed) <= count or self.shape.angles.any():
            return self
        return self.take(np.random.default_rng(0).choice(len(self.observed), count, replace=False))

    def curves(self, trials: Matrix) -> Matrix:
        return self._evaluated(trials, [])[0]

    def solved(self, trials: Matrix, linear: Mask) -> tuple[Matrix, Vector]:
        """The trials with the best values of the `linear` parameters, and their residual squares."""
        trials = np.where(linear, 0.0, self.bounds.clipped(trials))
        residuals, columns = self._linearised(trials, linear)
        if linear.any():
            trials[:, linear] = _steps(columns, residuals, np.zeros(columns.shape[:2]))
            trials = self.bounds.clipped(trials)
            residuals = residuals - (trials[:, None, linear] @ columns)[:, 0]
        squares = np.sum(residuals**2, axis=1)
        return trials, np.where(np.isfinite(squares) & np.isfinite(trials).all(axis=1), squares, np.inf)

    def descended(self, starts: Matrix, steps: int) -> tuple[Matrix, Vector]:
        """Where damped Gauss-Newton steps lead from each start, roughly, and the residual squares there."""
        linear = self.shape.linear
        values, squares = self.solved(starts, linear)
        damping, active = np.full(len(values), 1e-2), np.flatnonzero(np.isfinite(squares))
        for _ in range(steps):
            if not active.size:
                break
            residuals, columns = self._linearised(values[active], np.ones_like(linear))
            step = _steps(columns, residuals, np.outer(damping[active], (~linear).astype(float)))
            step /= np.max(np.abs(step[:, self.shape.logarithms]) / LONGEST_LOG_STEP, axis=1, initial=1)[:, None]
            trials, reached = self.solved(moved(values[active], step, self.shape.amounts), linear)
            better = reached < squares[active]
            arrived = better & (reached > squares[active] * (1 - LEAST_GAIN)) & (damping[active] < 1e-4)
            values[active[better]], squares[active[better]] = trials[better], reached[better]
            damping[active] *= np.where(better, 0.2, 8)
            active = active[~arrived & (damping[active] < STUCK)]
        return values, squares

    def _evaluated(self, trials: Matrix, wanted: Sequence[str]) -> tuple[Matrix, NDArray[np.float64]]:
        values = dict(zip(self.shape.names, trials.T[:, :, None], strict=True))
        value, slopes = curve.evaluate(self.shape.node, self.scope, values, wanted)
        columns = np.empty((len(trials), len(wanted), len(self.observed)))
        for at, name in enumerate(wanted):
            columns[:, at] = slopes[name]
        return np.broadcast_to(value, (len(trials), len(self.observed))), columns

    def _linearised(self, trials: Matrix, by: Mask) -> tuple[Matrix, NDArray[np.float64]]:
        value, columns = self._evaluated(trials, [self.shape.names[at] for at in np.flatnonzero(by).tolist()])
        return weighted(self.observed - value, self.weights), weighted(columns, self.weights)


def _steps(columns: NDArray[np.float64], residuals: Matrix, damping: Matrix) -> Matrix:
    """For each trial, the damped regression of its residuals on its columns. An unusable column takes no step."""
    lengths = np.sqrt(np.einsum("tpr,tpr->tp", columns, columns))
    usable = np.isfinite(lengths) & (lengths > 1e-150)
    lengths = np.where(usable, lengths, 1.0)
    units = np.where(usable[:, :, None], columns / lengths[:, :, None], 0.0)
    gram = units @ units.transpose(0, 2, 1) + (damping + LEAST_DAMPING)[:, :, None] * np.eye(columns.shape[1])
    return np.asarray(np.linalg.solve(gram, units @ residuals[:, :, None])[:, :, 0] / lengths)
