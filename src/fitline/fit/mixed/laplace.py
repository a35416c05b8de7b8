"""Laplace's approximation to the deviance, and its exact gradient (Skaug and Fournier 2006).

A point holds the parameters of the covariances, then the family's own, then the fixed effects.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.fit.mixed.outcomes import Change, Derivatives, Outcomes

MOST_STEPS, MOST_HALVINGS = 200, 40
# Gains in deviance that a further step of the modes promises.
SETTLED = 1e-17  # the gradient is then exact enough to be differenced
QUADRATIC = 1e-6  # below this each step squares the gain, unless only rounding is left


type Pairs = Sequence[tuple[Vector, Vector]]


class Integrated(Protocol):
    """The columns whose effects are integrated out. Each `roots` turns spherical effects into theirs."""

    @property
    def prior(self) -> Vector:
        """The precision of each spherical effect: 1, or 0 if nothing restrains it."""

    def times(self, effects: Vector) -> Vector: ...

    def sums(self, values: Vector) -> Vector: ...

    def products(self, weights: Vector) -> Any: ...

    def transformed(self, matrices: Sequence[Matrix], effects: Matrix) -> Matrix: ...

    def factored(self, products: Any, roots: Sequence[Matrix]) -> Any:
        """The spherical effects' precision, with `solve`, `log_determinant` and `inverse_blocks`."""

    def variances(self, roots: Sequence[Matrix], inverse: Any) -> Vector: ...

    def root_slopes(self, products: Any, roots: Sequence[Matrix], inverse: Any, pairs: Pairs) -> list[Matrix]:
        """By each root's entries: those of the log determinant, plus those of `left @ transformed(roots, right)`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Laplace(ABC):
    outcomes: Outcomes
    random: Integrated
    base: Vector  # the predictor where all effects are zero
    fixed: Matrix  # how the predictor changes with each of the point's fixed effects
    settled: float = SETTLED

    @property
    @abstractmethod
    def count(self) -> int:
        """Of the parameters of the covariances."""

    @abstractmethod
    def roots(self, point: Vector) -> list[Matrix]: ...

    @abstractmethod
    def by_parameters(self, point: Vector, by_root: Sequence[Matrix]) -> Vector:
        """From derivatives by the entries of each root to those by the parameters."""

    @abstractmethod
    def foreseen(self, near: Mode, point: Vector) -> Vector:
        """Roughly, the spherical effects at a point."""

    @property
    def own(self) -> slice:
        return slice(self.count, self.count + len(self.outcomes.own_start))

    @property
    def effects(self) -> slice:
        return slice(self.own.stop, None)


class _Trial(NamedTuple):
    spherical: Vector
    predictor: Vector
    penalized: float  # the deviance given the effects, plus their squares
    derivatives: Derivatives


@dataclass(frozen=True, eq=False)
class Mode:
    """The likeliest random effects at a point. `spherical` ones are independent, and of variance 1."""

    problem: Laplace
    point: Vector
    roots: Sequence[Matrix]
    spherical: Vector
    predictor: Vector
    derivatives: Derivatives
    scores: Vector  # by the random effects
    products: Any
    factored: Any
    deviance: float

    @cached_property
    def inverse(self) -> Any:
        return self.factored.inverse_blocks()

    @cached_property
    def changes(self) -> list[Change]:
        return self.problem.outcomes.changes(self.predictor, self.point[self.problem.own])

    def response_to(self, scores: Matrix) -> Matrix:
        """How the spherical effects move if the scores of the random effects rise by each row of `scores`."""
        spherical = self.problem.random.transformed([root.T for root in self.roots], scores)
        return np.asarray(self.factored.solve(spherical))

    @cached_property
    def gradient(self) -> Vector:
        problem, random, (score, curvature, growth) = self.problem, self.problem.random, self.derivatives
        variances = random.variances(self.roots, self.inverse)
        # The determinant changes with each predictor, and so also by way of the modes. One solve serves all parameters.
        by_predictor = variances * growth
        adjoint = self.response_to(random.sums(by_predictor)[None])[0]
        by_score = random.times(random.transformed(self.roots, adjoint))
        by_predictor -= curvature * by_score
        by_predictor -= 2 * score
        pairs = [(random.sums(by_predictor), self.spherical), (self.scores, adjoint)]
        by_root = random.root_slopes(self.products, self.roots, self.inverse, pairs)
        by_own = [variances @ one.curvature + by_score @ one.score - 2 * one.log_lik for one in self.changes]
        return np.concatenate([problem.by_parameters(self.point, by_root), by_own, problem.fixed @ by_predictor])


def mode_at(problem: Laplace, point: Vector, near: Mode | None = None) -> Mode | None:
    """By Newton's method. None where the link allows no mode, or none is found."""
    random, roots = problem.random, problem.roots(point)
    population = problem.base + point[problem.effects] @ problem.fixed

    def tried(spherical: Vector) -> _Trial:
        predictor = random.times(random.transformed(roots, spherical))
        predictor += population
        log_lik, derivatives = problem.outcomes.at(predictor, point[problem.own])
        penalized = float(spherical**2 @ random.prior) - 2 * log_lik
        return _Trial(spherical, predictor, penalized if np.isfinite(penalized) else np.inf, derivatives)

    here = tried(problem.foreseen(near, point) if near else _making_up(problem, point))
    if near and here.penalized > near.deviance:  # too far for a first order
        others = near.spherical, np.zeros(len(random.prior)), _making_up(problem, point)
        here = min(here, *map(tried, others), key=lambda one: one.penalized)
    if np.isinf(here.penalized):
        return None
    last_gain = np.inf
    for _ in range(MOST_STEPS):
        scores, products = random.sums(here.derivatives.score), random.products(here.derivatives.curvature)
        factored = random.factored(products, roots)
        if not (concave := np.isfinite(factored.log_determinant)):
            factored = random.factored(random.products(np.abs(here.derivatives.curvature)), roots)
        slope = random.transformed([root.T for root in roots], scores) - random.prior * here.spherical
        step = factored.solve(slope[None])[0]
        gain = float(slope @ step)
        if concave and (gain < problem.settled or last_gain / 4 < gain < QUADRATIC):
            # Large counts magnify what is left of the step in the scores, so these take it to first order.
            derivatives = here.derivatives
            score = derivatives.score - derivatives.curvature * random.times(random.transformed(roots, step))
            return Mode(
                problem=problem,
                point=point,
                roots=roots,
                spherical=here.spherical + step,
                predictor=here.predictor,
                derivatives=derivatives._replace(score=score),
                scores=random.sums(score),
                products=products,
                factored=factored,
                deviance=here.penalized + factored.log_determinant,
            )
        for _ in range(MOST_HALVINGS):
            there = tried(here.spherical + step)
            if there.penalized < here.penalized or (gain < 100 * QUADRATIC and np.isfinite(there.penalized)):
                break
            step /= 2
        else:
            return None
        here, last_gain = there, gain
    return None


def _making_up(problem: Laplace, point: Vector) -> Vector:
    """The spherical effects that best undo how far the point's fixed effects lie from the fit without groups.

    Under large variances that can be hundreds on a log scale, of which a step of Newton's wins back only 1.
    """
    random, roots = problem.random, problem.roots(point)
    if not point[problem.effects].any():
        return np.zeros(len(random.prior))
    weights = np.abs(problem.outcomes.at(problem.base, point[problem.own])[1].curvature)
    scores = random.sums(-weights * (point[problem.effects] @ problem.fixed))
    factored = random.factored(random.products(weights), roots)
    return np.asarray(factored.solve(random.transformed([root.T for root in roots], scores[None]))[0])


class Search:
    """A criterion that seeks each mode from that of the best point so far."""

    def __init__(self, problem: Laplace, best: Mode | None = None) -> None:
        self.problem, self.best = problem, best

    def mode(self, point: Vector) -> Mode | None:
        if self.best and np.array_equal(point, self.best.point):
            return self.best
        with np.errstate(all="ignore"):
            found = mode_at(self.problem, point, self.best)
        if found and (self.best is None or found.deviance < self.best.deviance):
            self.best = found
        return found

    def __call__(self, point: Vector) -> tuple[float, Vector]:
        if (found := self.mode(point)) is None:
            return np.inf, np.full(len(point), np.nan)
        with np.errstate(all="ignore"):
            return found.deviance, found.gradient
