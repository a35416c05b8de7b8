"""How a response scatters about its mean (McCullagh and Nelder 1989)."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import special

from fitline.arrays import Mask, Vector
from fitline.errors import check_choice
from fitline.inference import gamma_poisson
from fitline.inference.links import Link, link_named

WHOLE = 1e-3  # a count may be this far from a whole number, as shares times their totals are


class Expansion(NamedTuple):
    """Each row's log likelihood as a function of its predictor, at a weight and a dispersion of 1."""

    deviance: Vector
    score: Vector  # the first derivative
    curvature: Vector  # minus the second, or a positive stand-in for it
    information: Vector  # the expected curvature
    information_growth: Vector  # the derivative of its log


@dataclass(frozen=True)
class Family(ABC):
    """A distribution with its link. A quasi family has its variance, times an estimated dispersion."""

    distribution: ClassVar[str]
    links: ClassVar[tuple[str, ...]]  # the first is the default
    needs: ClassVar[str]  # completes "A model of this family needs"
    normal: ClassVar[bool] = False  # whether errors are normal, and add to the mean
    of_trials: ClassVar[bool] = False  # whether the response is the share of some trials that succeed
    mean_range: ClassVar[tuple[float, float]] = (0.0, np.inf)
    parameters: ClassVar[int] = 0  # its own, which the likelihood counts

    link: Link
    quasi: bool = False
    success: str | None = None  # the label that counts as 1

    @property
    def name(self) -> str:
        return f"quasi{self.distribution}" if self.quasi else self.distribution

    @property
    def r_name(self) -> str:
        return self.name

    @property
    def has_default_link(self) -> bool:
        return self.link.name == self.links[0]

    @property
    def estimates_dispersion(self) -> bool:
        return self.quasi or self.parameters > 0

    @property
    def ratio_name(self) -> str:
        """What the exponential of a coefficient is, if anything."""
        return self.link.ratio

    @property
    def limits(self) -> tuple[float, ...]:
        """The outcomes that only an infinite predictor fits, and which can therefore drive it there."""
        return ()

    @cached_property
    def predictor_range(self) -> tuple[float, float]:
        """Beyond this, the link gives no mean that the family can have."""
        with np.errstate(divide="ignore"):
            low, high = np.sort(self.link.forward(np.array(self.mean_range)))
        return float(low), float(high)

    @property
    def has_edge(self) -> bool:
        return bool(np.isfinite(self.predictor_range).any())

    def impossible(self, predictor: Vector) -> Mask:
        low, high = self.predictor_range
        return (predictor < low) | (predictor > high)

    def mean(self, predictor: Vector) -> tuple[Vector, Any]:
        """The mean at each value of the predictor, and its derivative. Beyond its range, the mean is the end."""
        mean, slope = self.link.inverse(predictor)
        if self.has_edge:
            mean = np.clip(mean, *self.mean_range)
        if self.limits and np.isinf(predictor).any():  # the links stop just short of the ends
            mean = np.select([predictor == -np.inf, predictor == np.inf], self.mean_range, mean)
        return mean, slope

    def expansion(self, observed: Vector, predictor: Vector) -> Expansion:
        """Not finite where the predictor is impossible."""
        mean, slope = self.link.inverse(predictor)
        bend, canonical_slope = self.link.bend(predictor), slope / self.variance(mean)
        information, score = slope * canonical_slope, (observed - mean) * canonical_slope
        growth = 2 * bend - self.variance_slope(mean) * canonical_slope
        curvature = np.maximum(information - score * (growth - bend), 0)
        return Expansion(self.deviance(observed, mean), score, curvature, information, information_growth=growth)

    def working_weights(self, mean: Vector, slope: Vector) -> Vector:
        return slope**2 / self.variance(mean)

    def start(self, observed: Vector, weights: Any) -> Vector:
        """A mean near each observation that the link can take."""
        return observed

    def fractions(self, observed: Vector, weights: Vector | None) -> tuple[Mask, str]:
        """The rows that should be whole counts and are not, and what the family needs in their place."""
        return np.zeros(len(observed), bool), ""

    @abstractmethod
    def variance(self, mean: Vector) -> Vector: ...

    @abstractmethod
    def variance_slope(self, mean: Vector) -> Vector: ...

    @abstractmethod
    def deviance(self, observed: Vector, mean: Vector) -> Vector:
        """Of each row, at a weight of 1."""

    @abstractmethod
    def allows(self, observed: Vector) -> Mask: ...

    @abstractmethod
    def saturated(self, observed: Vector, trials: Any, dispersion: Vector | float) -> Vector:
        """Each row's log likelihood at a mean equal to itself. A model's is this less half its scaled deviance."""


class Gaussian(Family):
    distribution, links, needs = "gaussian", ("identity",), "finite values"
    normal, parameters, mean_range = True, 1, (-np.inf, np.inf)

    def mean(self, predictor: Vector) -> tuple[Vector, float]:
        return predictor, 1.0

    def variance(self, mean: Vector) -> Vector:
        return np.ones(len(mean))

    def variance_slope(self, mean: Vector) -> Vector:
        return np.zeros(len(mean))

    def expansion(self, observed: Vector, predictor: Vector) -> Expansion:
        residuals, ones = observed - predictor, np.ones(len(observed))
        return Expansion(residuals**2, residuals, curvature=ones, information=ones, information_growth=0 * ones)

    def deviance(self, observed: Vector, mean: Vector) -> Vector:
        return (observed - mean) ** 2

    def allows(self, observed: Vector) -> Mask:
        return np.isfinite(observed)

    def saturated(self, observed: Vector, trials: Any, dispersion: Vector | float) -> Vector:
        return np.full(len(observed), -np.log(2 * np.pi * dispersion) / 2)


class Binomial(Family):
    distribution, links = "binomial", ("logit", "probit", "cloglog", "log")
    needs, of_trials = "values from 0 to 1, two labels, or cbind(yes, no) with counts", True
    mean_range = (0.0, 1.0)

    @property
    def ratio_name(self) -> str:
        return "relative risk" if self.link.name == "log" else self.link.ratio

    @property
    def limits(self) -> tuple[float, ...]:
        return (0.0,) if self.link.name == "log" else (0.0, 1.0)

    def expansion(self, observed: Vector, predictor: Vector) -> Expansion:
        assert self.link.logs is not None
        log_yes, log_no, log_slope = self.link.logs(predictor)
        rise, fall, bend = np.exp(log_slope - log_yes), np.exp(log_slope - log_no), self.link.bend(predictor)
        yes, no = observed, 1 - observed
        return Expansion(
            deviance=2 * (special.xlogy(yes, yes) + special.xlogy(no, no) - yes * log_yes - no * log_no),
            score=yes * rise - no * fall,
            curvature=np.maximum(yes * rise * (rise - bend) + no * fall * (fall + bend), 0),
            information=rise * fall,
            information_growth=2 * bend - rise + fall,
        )

    def working_weights(self, mean: Vector, slope: Vector) -> Vector:
        return slope if self.has_default_link else super().working_weights(mean, slope)

    def start(self, observed: Vector, weights: Any) -> Vector:
        return np.asarray((weights * observed + 0.5) / (weights + 1))

    def fractions(self, observed: Vector, weights: Vector | None) -> tuple[Mask, str]:
        faulty = _is_fraction(observed if weights is None else observed * weights) & (observed != 1)
        return faulty, "0 and 1, cbind(yes, no) with counts, or shares with the totals as weights"

    def variance(self, mean: Vector) -> Vector:
        return mean * (1 - mean)

    def variance_slope(self, mean: Vector) -> Vector:
        return 1 - 2 * mean

    def deviance(self, observed: Vector, mean: Vector) -> Vector:
        return 2 * (_divergence(observed, mean) + _divergence(1 - observed, 1 - mean))

    def allows(self, observed: Vector) -> Mask:
        return (observed >= 0) & (observed <= 1)

    def saturated(self, observed: Vector, trials: Any, dispersion: Vector | float) -> Vector:
        yes, no = observed * trials, (1 - observed) * trials
        ways = special.gammaln(trials + 1) - special.gammaln(yes + 1) - special.gammaln(no + 1)
        return np.asarray((ways + special.xlogy(yes, observed) + special.xlogy(no, 1 - observed)) / trials)


class Poisson(Family):
    distribution, links, needs = "poisson", ("log", "identity", "sqrt"), "values of zero or more"

    @property
    def limits(self) -> tuple[float, ...]:
        return (0.0,) if self.has_default_link else ()

    def working_weights(self, mean: Vector, slope: Vector) -> Vector:
        return slope if self.has_default_link else super().working_weights(mean, slope)

    def start(self, observed: Vector, weights: Any) -> Vector:
        return observed + 0.1

    def fractions(self, observed: Vector, weights: Vector | None) -> tuple[Mask, str]:
        return _is_fraction(observed), "whole counts, with offset(log(area)) for rates"

    def variance(self, mean: Vector) -> Vector:
        return mean

    def variance_slope(self, mean: Vector) -> Vector:
        return np.ones(len(mean))

    def deviance(self, observed: Vector, mean: Vector) -> Vector:
        return 2 * _divergence(observed, mean)

    def allows(self, observed: Vector) -> Mask:
        return observed >= 0

    def saturated(self, observed: Vector, trials: Any, dispersion: Vector | float) -> Vector:
        return np.asarray(special.xlogy(observed, observed) - observed - special.gammaln(observed + 1))


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    """Counts whose variance is mean + mean² / theta. Until theta is estimated it is infinite, as for Poisson counts."""

    distribution, parameters = "negative_binomial", 1

    theta: float = np.inf

    @property
    def estimates_dispersion(self) -> bool:
        return False  # theta is part of the variance, and no factor scales that

    def working_weights(self, mean: Vector, slope: Vector) -> Vector:
        return slope * (slope / self.variance(mean))

    def variance(self, mean: Vector) -> Vector:
        return mean * (1 + mean / self.theta)

    def variance_slope(self, mean: Vector) -> Vector:
        return 1 + 2 * mean / self.theta

    def deviance(self, observed: Vector, mean: Vector) -> Vector:
        if np.isinf(self.theta):
            return super().deviance(observed, mean)
        ratio = np.where(observed > 0, observed / mean, 1)
        return np.asarray(
            2 * (observed * np.log(ratio) - (observed + self.theta) * np.log1p((observed - mean) / (mean + self.theta)))
        )

    def saturated(self, observed: Vector, trials: Any, dispersion: Vector | float) -> Vector:
        excess = observed / self.theta
        of_mean = special.xlogy(observed, observed / (1 + excess)) - observed * gamma_poisson.log_ratio(excess)
        return np.asarray(gamma_poisson.log_coefficient(observed, 1 / self.theta) + of_mean)


class Gamma(Family):
    distribution, links, needs = "gamma", ("inverse", "log", "identity"), "positive values"
    parameters = 1

    @property
    def r_name(self) -> str:
        return "Gamma"

    @property
    def ratio_name(self) -> str:
        return "ratio of means" if self.link.name == "log" else ""

    def variance(self, mean: Vector) -> Vector:
        return np.square(mean)

    def variance_slope(self, mean: Vector) -> Vector:
        return 2 * mean

    def deviance(self, observed: Vector, mean: Vector) -> Vector:
        return 2 * ((observed - mean) / mean - np.log(observed / mean))

    def allows(self, observed: Vector) -> Mask:
        return observed > 0

    def saturated(self, observed: Vector, trials: Any, dispersion: Vector | float) -> Vector:
        shape = 1 / np.float64(dispersion)
        return np.asarray(shape * np.log(shape) - shape - special.gammaln(shape) - np.log(observed))


def _divergence(observed: Vector, mean: Vector) -> Vector:
    """Half the Poisson deviance, which is never negative."""
    return np.asarray(observed * np.log(np.where(observed > 0, observed / mean, 1)) - (observed - mean))


def _is_fraction(counts: Vector) -> Mask:
    return np.asarray(np.abs(counts - np.rint(counts)) > WHOLE)


GAUSSIAN = Gaussian(link_named("identity"))
FAMILIES: dict[str, type[Family]] = {
    "binomial": Binomial,
    "quasibinomial": Binomial,
    "poisson": Poisson,
    "quasipoisson": Poisson,
    "negative_binomial": NegativeBinomial,
    "gamma": Gamma,
}


def family_named(name: Any, link: Any = None, among: Sequence[str] = tuple(FAMILIES)) -> Family:
    check_choice("family", name, list(among))
    link = link or FAMILIES[name].links[0]
    check_choice(f"For a {name} model, link", link, FAMILIES[name].links)
    return FAMILIES[name](link_named(link), quasi=name.startswith("quasi"))
