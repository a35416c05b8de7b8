"""A fit whose estimates may be a limit, in which some of them are infinite."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.fit.design_fit import DerivedFit
from fitline.fit.kinds.glm.limit import ROUNDING, Limit
from fitline.fit.saving.state import State
from fitline.inference.estimates import Alternative, Estimates
from fitline.inference.wald import FTest

UNBOUNDED = 1e4  # beside the other errors, one this many times as large acts as an infinite one


@dataclass(frozen=True, eq=False, kw_only=True)
class LimitingFit(DerivedFit):
    """`predictor` and `root` hold the finite part."""

    limit: Limit | None = None

    def covariance_roots(self, directions: Matrix) -> Matrix:
        roots = super().covariance_roots(directions)
        return np.where(self.limit.affects(directions)[:, None], np.nan, roots) if self.limit else roots

    def df_of(self, directions: Matrix) -> Vector | float:
        df = super().df_of(directions)
        return np.where(self.limit.affects(directions), np.nan, df) if self.limit and self.df_varies else df

    def wald_test(self, directions: Matrix, values: Vector) -> FTest:
        if self.limit and self.limit.affects(directions).any():
            return FTest(np.nan, len(values), self.df)
        return super().wald_test(directions, values)

    def design_root(self) -> Matrix:
        root = super().design_root()
        if self.limit is None:
            return root
        assert self.root is not None
        size = UNBOUNDED * np.linalg.norm(self.root) / (self.sigma or np.nan)
        return np.hstack([root, size * self.solution.directions @ self.limit.unseen])

    def estimates(self) -> Estimates:
        return self._in_the_limit(super().estimates(), self.solution.directions)

    def finite_equation(self) -> tuple[Vector, list[str]]:
        if self.limit is None:
            return super().finite_equation()
        values, directions = super().estimates().estimate.copy(), self.solution.directions
        free, sizes = directions @ self.limit.unseen, np.linalg.norm(directions, axis=1)
        # Each free direction drops one coefficient, so that another level becomes the reference. The intercept stays.
        for at in np.roll(np.arange(len(values)), -int(self.spec.formula.intercept)):
            if not np.isnan(values[at]) and np.linalg.norm(free[at]) > ROUNDING * sizes[at]:
                shift = free @ free[at] / (free[at] @ free[at])
                values, free = values - shift * values[at], free - np.outer(shift, free[at])
                values[at] = np.nan
        ends = enumerate((self.limit.without_events, self.limit.only_events))
        return values, [f"the mean is {mean} where {' or '.join(levels)}" for mean, levels in ends if levels]

    def evaluate(self, rows: Rows) -> tuple[Vector, Vector]:
        if self.limit is None:
            return super().evaluate(rows)
        directions = self.shifted_block(rows, with_response=False).combine(self.solution.shifted_directions).T
        estimate, std_error = super().evaluate(rows)
        return self.limit.applied(directions, estimate), std_error

    def predictor_at(self, labels: Sequence[str], columns: Matrix) -> Estimates:
        found = super().predictor_at(labels, columns)
        return self._in_the_limit(found, columns[:-1].T @ self.solution.shifted_directions) if self.limit else found

    def combined(self, labels: Sequence[str], multipliers: Matrix, null: Vector, side: Alternative) -> Estimates:
        found = super().combined(labels, multipliers, null, side)
        return self._in_the_limit(found, multipliers @ self.solution.directions)

    def _in_the_limit(self, found: Estimates, directions: Matrix) -> Estimates:
        return replace(found, estimate=self.limit.applied(directions, found.estimate)) if self.limit else found

    def state(self) -> dict[str, Any]:
        return super().state() | ({"limit": self.limit.state()} if self.limit else {})

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        fields = super().restored_fields(state, spec, tally)
        if state.has("limit"):
            fields["limit"] = Limit.restored(state.part("limit"), fields["least_squares"].rank)
        return fields
