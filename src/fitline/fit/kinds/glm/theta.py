"""The negative binomial's theta, estimated in turn with the coefficients (Lawless 1987).

The two are orthogonal, so a few rounds suffice. The search is in `clumping`, 1 / theta, whose zero is the Poisson.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import add
from typing import NamedTuple

import numpy as np

from fitline.arrays import Vector
from fitline.design.reader import Rows
from fitline.errors import DataError, ModelError
from fitline.fit.design_fit import DesignFit
from fitline.fit.kinds.glm.descent import Descent
from fitline.fit.kinds.glm.limit import Limit
from fitline.fit.kinds.glm.maximum import maximum
from fitline.fit.kinds.glm.scoring import PILOT_ROWS, Scored, Scorer, Separation, pilot_of
from fitline.fit.least_squares import LeastSquares
from fitline.inference import gamma_poisson
from fitline.inference.families import NegativeBinomial
from fitline.spelling import option

MOST_ROUNDS = 200
SETTLED = 1e-5  # in standard errors of the clumping
NEAR = 0.03  # a step of fewer standard errors than this leaves an error of about its square
STRIDE = 8.0  # the most by which one step multiplies or divides the clumping


class Clumped(NamedTuple):
    """The best clumping for some effects."""

    clumping: float
    log_lik: float
    information: float


@dataclass(frozen=True)
class ThetaSearch:
    start: DesignFit  # whose rows are verified
    family: NegativeBinomial
    limit: Limit | None = None  # whose rows are fitted exactly, whatever theta is

    def family_at(self, clumping: float) -> NegativeBinomial:
        return replace(self.family, theta=1 / clumping if clumping else np.inf)

    def in_turn(self, best_effects: Callable[[NegativeBinomial], Vector], clumping: float) -> Clumped:
        """The joint maximum, given a way to the best effects at any theta."""
        for _ in range(MOST_ROUNDS):
            found = self._best(best_effects(self.family_at(clumping)), clumping)
            if (found.clumping - clumping) ** 2 * abs(found.information) <= SETTLED**2:
                return found
            clumping = found.clumping
        raise ModelError(
            f"The estimate of theta did not converge. Try a simpler formula, or {option('family', 'quasipoisson')}."
        )

    def _best(self, effects: Vector, clumping: float) -> Clumped:
        """Newton's method, kept between values that are known to be too low and too high."""
        low, high = -np.inf, np.inf
        for _ in range(MOST_ROUNDS):
            log_lik, slope, information = self._sums(effects, clumping).tolist()
            if not np.isfinite(log_lik + slope + information):
                break
            if not clumping and slope <= 0:
                return Clumped(0.0, log_lik, information)
            low, high = (clumping, high) if slope > 0 else (low, clumping)
            step = slope / information if information > 0 else np.copysign(np.inf, slope)
            if information > 0 and step * slope <= NEAR**2 and clumping + step > 0:
                return Clumped(clumping + step, log_lik + step * slope / 2, information)
            trial = min(clumping + step, STRIDE * clumping or 1.0)
            if trial < clumping / STRIDE:
                is_negligible = abs(slope) * clumping < NEAR
                trial = 0.0 if is_negligible else clumping / STRIDE
            clumping = trial if low < trial < high else (low + high) / 2
        raise ModelError(
            f"Theta cannot be estimated from these counts. Try {option('family', 'poisson')}, or a simpler formula."
        )

    def _sums(self, effects: Vector, clumping: float) -> Vector:
        """The log likelihood, its slope in the clumping, and minus its curvature."""
        spec, solution = self.start.spec, self.start.least_squares
        recipe = solution.shifted_directions[:, : len(effects)] @ effects[:, None]

        def step(rows: Rows) -> Vector:
            counts, offset = spec.response(rows.scope).copy(), spec.offset(rows.scope)
            block = self.start.shifted_block(rows)
            mean = self.family.mean(block.combine(recipe)[0] + offset)[0]
            weights = np.ones(len(mean)) if rows.weights is None else rows.weights
            if self.limit:
                weights = np.where(self.limit.sides(solution, block), 0.0, weights)
            each = gamma_poisson.log_probability(counts, mean, clumping)
            return np.array([part @ weights for part in (each, *gamma_poisson.clumping_slopes(counts, mean, clumping))])

        with np.errstate(all="ignore"):
            return self.start.fold(step, add, 16)


class ThetaFit(NamedTuple):
    scored: Scored
    family: NegativeBinomial
    clumped: Clumped

    @property
    def std_error(self) -> float:
        """That of theta."""
        clumping, _, information = self.clumped
        return float(1 / (clumping**2 * np.sqrt(information))) if clumping else np.nan


def maximum_with_theta(start: LeastSquares, family: NegativeBinomial) -> ThetaFit:
    if pilot := pilot_of(start):
        try:
            near = _from(pilot, family, 1.0)
        except ModelError, DataError:  # the sample may be separated where the whole is not
            return _from(start, family, 1.0)
        return _from(start, family, near.clumped.clumping, None if near.scored.limit else near.scored.effects)
    found = _from(start, family, 1.0)
    if start.tally.used > PILOT_ROWS or not found.clumped.clumping:
        return found
    # With few rows, the Poisson may be a second maximum.
    try:
        other = _from(start, family, 0.0, found.scored.effects)
    except ModelError:
        return found
    return other if other.clumped.log_lik > found.clumped.log_lik + NEAR**2 else found


def _from(start: LeastSquares, family: NegativeBinomial, clumping: float, effects: Vector | None = None) -> ThetaFit:
    search = ThetaSearch(start, family)
    scored_family = search.family_at(clumping)
    scored = _scored(start, scored_family, effects, None)

    def best_effects(at: NegativeBinomial) -> Vector:
        nonlocal scored, scored_family
        if at != scored_family:
            scored, scored_family = _scored(start, at, scored.effects, scored.limit), at
        return scored.effects

    clumped = replace(search, limit=scored.limit).in_turn(best_effects, clumping)
    return ThetaFit(scored, search.family_at(clumped.clumping), clumped)


def _scored(start: LeastSquares, family: NegativeBinomial, effects: Vector | None, limit: Limit | None) -> Scored:
    try:
        return maximum(start, family, effects, limit)
    except Separation:
        raise
    except ModelError:  # with a small theta, scoring can swing about a maximum that Newton's method finds
        descent = Descent(start, family)
        if family.has_edge or limit:
            raise
        effects = descent.lowest(descent.flat(start.rank)).effects
        return Scored(effects, descent.information_root(effects), Scorer(start, family).pearson(effects), steps=0)
