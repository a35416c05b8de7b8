"""The deviances of a generalized linear model, of the models within it, and of refits with a coefficient held."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.reader import Rows
from fitline.fit.capabilities import Deviances
from fitline.fit.design_fit import DesignFit
from fitline.fit.kinds.glm.descent import Descent, Point
from fitline.fit.kinds.glm.limit import complement
from fitline.fit.kinds.glm.limiting import LimitingFit
from fitline.fit.kinds.glm.maximum import best_within
from fitline.fit.kinds.glm.theta import ThetaSearch
from fitline.inference.families import Family, NegativeBinomial
from fitline.linalg.block import Block


@dataclass(frozen=True, eq=False, kw_only=True)
class DevianceFit(LimitingFit, Deviances):
    firth: bool = False

    @property
    def penalized(self) -> bool:
        return self.firth

    def _predicted(self, rows: Rows) -> tuple[Block, Vector]:
        """The rows' design, and the finite part of their predictor."""
        block = self.shifted_block(rows).holding(self.spec.size, 0.0, None)
        return block, self.spec.offset(rows.scope) - self.residuals_of(block)

    def _means(self, block: Block, predictor: Vector) -> tuple[Vector, Vector]:
        """Those of fitted rows, with their derivatives."""
        if self.limit:
            sides = self.limit.sides(self.solution, block)
            predictor = np.where(sides, np.copysign(np.inf, sides), predictor)
        return self.family.mean(predictor)

    def residuals(self, rows: Rows) -> Vector:
        observed = self.spec.response(rows.scope).copy()
        return observed - self._means(*self._predicted(rows))[0]

    def deviance_within(self, rank: int) -> float:
        fit = self.verified()
        if rank == self.rank:
            return fit._deviance()
        if isinstance(self.family, NegativeBinomial):
            return fit._gain_with_theta(lambda family: _within(fit.plain, family, rank)) + fit._deviance()
        return fit._at_own_theta(rank)

    def deviance_along(self, free: Matrix) -> float:
        fit, rank = self.verified(), free.shape[1]
        if rank == self.rank:
            return fit._deviance()
        if self.firth:
            return fit._penalized_along(free, free @ (fit._descent().flat(self.rank) @ free))
        start = replace(fit.plain, least_squares=self.least_squares.along(free))
        if isinstance(self.family, NegativeBinomial):
            return fit._gain_with_theta(lambda family: free @ _within(start, family, rank)) + fit._deviance()
        predictor = self.least_squares.predictor_of(free @ _within(start, self.family, rank))
        return replace(fit, predictor=predictor, limit=None)._deviance()

    def _penalized_along(self, free: Matrix, start: Vector) -> float:
        """The penalty stays that of the whole model, as in Heinze and Schemper's (2002) tests."""
        descent = self._descent()
        return self._deviance() + descent.lowest(start, free).deviance - descent.at(self._effects()).deviance

    def _at_own_theta(self, rank: int) -> float:
        """The deviance of a smaller model in the very family of this one."""
        fit, solution = self.verified(), self.least_squares
        if self.firth:
            start = np.append(fit._descent().flat(rank), np.zeros(self.rank - rank))
            return fit._penalized_along(np.eye(self.rank)[:, :rank], start)
        if rank == 1 and self.spec.formula.intercept and not self.spec.formula.offsets:
            predictor = np.zeros(solution.size)
            predictor[:1] = self.family.link.forward(solution.effects[:1] / solution.triangle.r[0, 0])
        else:
            predictor = solution.predictor_of(_within(fit.plain, self.family, rank))
        return replace(fit, predictor=predictor, limit=None)._deviance()

    def null_deviance(self) -> float:
        rank = int(self.spec.formula.intercept)
        if not self.firth:
            return self._deviance() if rank == self.rank else self._at_own_theta(rank)
        descent = self.verified()._descent()
        effects = descent.lowest(descent.flat(rank)).effects if rank else np.zeros(0)
        return replace(self, predictor=self.least_squares.predictor_of(effects))._deviance()

    def deviance_gain(self, at: int, value: float) -> float:
        """Infinite if no possible means go with the value, and missing for an aliased coefficient."""
        if self.aliased[at]:
            return np.nan
        fit = self.verified()
        descent, (least, start) = fit._descent(), fit._profile_origin
        direction = self.least_squares.directions[at]
        if (held := descent.holding(start, direction, value)) is None:
            return np.inf
        if isinstance(self.family, NegativeBinomial):
            near, free = held.effects, complement(direction[:, None])
            return fit._gain_with_theta(lambda family: replace(descent, family=family).lowest(near, free).effects)
        return max(held.deviance - least, 0.0) / (self.sigma or np.nan) ** 2

    @cached_property
    def _profile_origin(self) -> tuple[float, Point]:
        """The least deviance, and the point from which each refit with a held coefficient starts."""
        descent, effects = self._descent(), self._effects()
        least = descent.at(effects).deviance if self.firth else self._deviance()
        if self.limit or self.family.has_edge:  # the estimates may lie where no search can start
            effects = descent.flat(self.rank)
        return least, descent.inside().at(effects)

    def _gain_with_theta(self, best_effects: Callable[[NegativeBinomial], Vector]) -> float:
        """Twice the log likelihood that a narrower model loses, when it has a theta of its own."""
        assert isinstance(self.family, NegativeBinomial)
        found = ThetaSearch(self.plain, self.family).in_turn(best_effects, 1 / self.family.theta)
        return max(2 * (self.log_likelihood - found.log_lik), 0.0)

    def _descent(self) -> Descent:
        return Descent(self.plain, self.family, firth=self.firth)

    def _effects(self) -> Vector:
        solution = self.least_squares
        return np.asarray(solution.triangle.r[: solution.size, : solution.size][solution.kept] @ self.predictor)

    def _deviance(self) -> float:
        def step(rows: Rows) -> float:
            observed = self.spec.response(rows.scope).copy()
            each = self.family.deviance(observed, self._means(*self._predicted(rows))[0])
            return float(np.sum(each if rows.weights is None else each * rows.weights))

        return float(self.fold(step, add, 16))


def _within(start: DesignFit, family: Family, rank: int) -> Vector:
    return best_within(start, family, rank) if rank else np.zeros(0)
