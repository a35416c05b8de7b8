"""The log likelihood of the rows given their predictors, with the three derivatives that Laplace's method needs.

A weight multiplies its row's log likelihood.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from fitline.arrays import Vector
from fitline.fit.mixed.covariances import NEGLIGIBLE
from fitline.inference import gamma_poisson
from fitline.inference.families import Family, NegativeBinomial
from fitline.linalg.newton import Minimum

POWERS = {"identity": 1.0, "sqrt": 2.0, "inverse": -1.0}  # the mean is this power of the predictor


class Derivatives(NamedTuple):
    score: Vector
    curvature: Vector  # minus the second derivative
    growth: Vector  # the derivative of the curvature


class Change(NamedTuple):
    """The derivatives, by the family's own parameter, of the log likelihood, the scores and the curvatures."""

    log_lik: float
    score: Vector
    curvature: Vector


class Outcomes(ABC):
    """`own` holds the family's own parameter, if it has one, on a scale without bounds."""

    own_start: ClassVar[tuple[float, ...]] = ()

    def __init__(self, family: Family, observed: Vector, weights: Vector | None) -> None:
        self.family, self.observed, self.weights = family, observed, weights

    @abstractmethod
    def at(self, predictor: Vector, own: Vector) -> tuple[float, Derivatives]:
        """The log likelihood, which is not finite if a predictor is impossible, and its derivatives."""

    def changes(self, predictor: Vector, own: Vector) -> list[Change]:
        return []

    def fitted_family(self, own: Vector) -> Family:
        return self.family

    def sigma(self, own: Vector) -> float:
        return 1.0

    def total(self, values: Vector) -> float:
        return float(values.sum() if self.weights is None else values @ self.weights)

    def weighted(self, values: Vector) -> Vector:
        return values if self.weights is None else values * self.weights


class Shares(Outcomes):
    def __init__(self, family: Family, observed: Vector, weights: Vector | None, trials: Vector | None) -> None:
        super().__init__(family, observed, weights)
        self.failed, self.log_ways = 1 - observed, 0.0
        if trials is not None:
            entropy = special.entr(observed) + special.entr(self.failed)
            self.log_ways = self.total(family.saturated(observed, trials, 1.0) + entropy)

    def at(self, predictor: Vector, own: Vector) -> tuple[float, Derivatives]:
        each, found = self._logistic(predictor) if self.family.has_default_link else self._linked(predictor)
        return self.total(each) + self.log_ways, Derivatives(*map(self.weighted, found))

    def _logistic(self, predictor: Vector) -> tuple[Vector, Derivatives]:
        odds = np.exp(predictor)
        rest = odds + 1
        each = self.observed * predictor
        each -= np.log(rest)
        np.reciprocal(rest, out=rest)
        mean = np.multiply(odds, rest, out=odds)
        curvature = mean * rest
        rest -= mean
        rest *= curvature
        return each, Derivatives(np.subtract(self.observed, mean, out=mean), curvature, growth=rest)

    def _linked(self, predictor: Vector) -> tuple[Vector, Derivatives]:
        link, yes, no = self.family.link, self.observed, self.failed
        assert link.logs is not None
        log_yes, log_no, log_slope = link.logs(predictor)
        rise, fall, bend = np.exp(log_slope - log_yes), np.exp(log_slope - log_no), link.bend(predictor)
        bend_slope = {"probit": -1.0, "cloglog": bend - 1, "log": 0.0}[link.name]
        of_yes, of_no = rise * (rise - bend), fall * (fall + bend)
        growth = no * (of_no * (2 * fall + bend) + fall * bend_slope)
        growth -= yes * (of_yes * (2 * rise - bend) + rise * bend_slope)
        return yes * log_yes + no * log_no, Derivatives(yes * rise - no * fall, yes * of_yes + no * of_no, growth)


class Amounts(Outcomes):
    """A family whose derivatives are simplest by the log of the mean."""

    def log_mean(self, predictor: Vector) -> Vector:
        power = POWERS.get(self.family.link.name)
        return predictor if power is None else power * np.log(predictor)

    def by_predictor(self, predictor: Vector, by_log_mean: Derivatives) -> Derivatives:
        score, curvature, growth = map(self.weighted, by_log_mean)
        if (power := POWERS.get(self.family.link.name)) is None:
            return Derivatives(score, curvature, growth)
        slope = power / predictor
        return Derivatives(
            score=score * slope,
            curvature=(curvature + score / power) * slope**2,
            growth=(growth - 3 * curvature / power - 2 * score / power**2) * slope**3,
        )

    def change(self, predictor: Vector, log_lik: float, score: Vector, curvature: Vector) -> Change:
        found = self.by_predictor(predictor, Derivatives(score, curvature, growth=curvature))
        return Change(log_lik, found.score, found.curvature)


class Counts(Amounts):
    def __init__(self, family: Family, observed: Vector, weights: Vector | None) -> None:
        super().__init__(family, observed, weights)
        # Measuring each row from its own count keeps the digits of large counts.
        self.log_observed = np.log(np.maximum(observed, 1))
        self.saturated = self.total(observed * (self.log_observed - 1) - special.gammaln(observed + 1))

    def at(self, predictor: Vector, own: Vector) -> tuple[float, Derivatives]:
        log_mean = self.log_mean(predictor)
        mean = np.exp(log_mean)
        score = self.observed - mean
        log_lik = self.saturated + self.total(self.observed * (log_mean - self.log_observed) + score)
        return log_lik, self.by_predictor(predictor, Derivatives(score, mean, mean))


class ClumpedCounts(Amounts):
    """The square of its parameter is 1 / theta, so that counts without overdispersion lie at an ordinary point."""

    own_start = (0.5,)

    def __init__(self, family: Family, observed: Vector, weights: Vector | None) -> None:
        super().__init__(family, observed, weights)
        self.distinct, places = np.unique(observed, return_inverse=True)
        self.frequencies = np.bincount(places, weights)

    def at(self, predictor: Vector, own: Vector) -> tuple[float, Derivatives]:
        counts, clumping, log_mean = self.observed, own[0] ** 2, self.log_mean(predictor)
        mean = np.exp(log_mean)
        excess = clumping * mean
        log_lik = self.total(counts * (log_mean - np.log1p(excess)) - mean * gamma_poisson.log_ratio(excess))
        log_lik += float(self.frequencies @ gamma_poisson.log_coefficient(self.distinct, clumping))
        share = 1 / (1 + excess)
        curvature = mean * (1 + clumping * counts) * share**2
        found = Derivatives((counts - mean) * share, curvature, growth=curvature * (1 - excess) * share)
        return log_lik, self.by_predictor(predictor, found)

    def changes(self, predictor: Vector, own: Vector) -> list[Change]:
        counts, clumping, mean = self.observed, own[0] ** 2, np.exp(self.log_mean(predictor))
        share = 1 / (1 + clumping * mean)
        log_lik = -self.total(counts * mean * share + mean**2 * gamma_poisson.log_ratio_slope(clumping * mean))
        log_lik += float(self.frequencies @ gamma_poisson.log_coefficient_slope(self.distinct, clumping))
        common = 2 * own[0] * mean * share**2
        curvature = common * (counts - 2 * mean * share * (1 + clumping * counts))
        return [self.change(predictor, 2 * own[0] * log_lik, common * (mean - counts), curvature)]

    def fitted_family(self, own: Vector) -> Family:
        assert isinstance(self.family, NegativeBinomial)
        return replace(self.family, theta=float(own[0] ** -2) if own[0] else np.inf)


class SkewedAmounts(Amounts):
    """Its parameter is the log of the coefficient of variation, over a first guess at that."""

    own_start = (0.0,)

    def __init__(self, family: Family, observed: Vector, weights: Vector | None, guess: float) -> None:
        super().__init__(family, observed, weights)
        self.guess, self.log_observed = guess, np.log(observed)
        self.total_weight, self.total_log = self.total(np.ones(len(observed))), self.total(self.log_observed)

    def sigma(self, own: Vector) -> float:
        return self.guess * np.exp(own[0])  # type: ignore[no-any-return]

    def at(self, predictor: Vector, own: Vector) -> tuple[float, Derivatives]:
        shape, misfit, score = self._parts(predictor, own)
        log_lik = self.peaks(shape) - misfit
        return log_lik, self.by_predictor(predictor, Derivatives(score, score + shape, growth=-shape - score))

    def changes(self, predictor: Vector, own: Vector) -> list[Change]:
        shape, misfit, score = self._parts(predictor, own)
        by_log_shape = shape * self.peaks_slope(shape) - misfit
        return [self.change(predictor, -2 * by_log_shape, -2 * score, -2 * (score + shape))]

    def peaks(self, shape: float) -> float:
        """The log likelihood if each row had itself as its mean."""
        return self.total_weight * float(gamma_poisson.log_peak(shape)) - self.total_log

    def peaks_slope(self, shape: float) -> float:
        return self.total_weight * float(gamma_poisson.log_peak_slope(shape))

    def _parts(self, predictor: Vector, own: Vector) -> tuple[float, float, Vector]:
        """The shape, half the scaled deviance, and the scores by the log of the mean."""
        shape, log_ratio = self.sigma(own) ** -2, self.log_observed - self.log_mean(predictor)
        relative = np.expm1(log_ratio)
        return shape, shape * self.total(relative - log_ratio), shape * relative


class MeansOfAmounts(SkewedAmounts):
    """Here a weight divides its row's variance, as for a mean of that many amounts, so only their ratios matter."""

    def __init__(self, family: Family, observed: Vector, weights: Vector, guess: float) -> None:
        super().__init__(family, observed, weights, guess)
        self.distinct, self.frequencies = np.unique(weights, return_counts=True)

    def peaks(self, shape: float) -> float:
        return float(self.frequencies @ gamma_poisson.log_peak(shape * self.distinct) - self.log_observed.sum())

    def peaks_slope(self, shape: float) -> float:
        return float(self.frequencies @ (self.distinct * gamma_poisson.log_peak_slope(shape * self.distinct)))


def theta_on_boundary(outcomes: Outcomes, found: Minimum, at: int) -> Minimum:
    """The minimum with a theta that only approaches infinity set to it. The outcomes' parameter is the one `at`."""
    point = found.point.copy()
    if isinstance(outcomes, ClumpedCounts) and point[at] ** 2 * abs(found.hessian[at, at]) < NEGLIGIBLE:
        point[at] = 0
    return found._replace(point=point)
