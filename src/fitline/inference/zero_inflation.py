"""Counts of which some are zero whatever their mean (Lambert 1992)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from fitline.arrays import Vector
from fitline.inference import gamma_poisson
from fitline.inference.quantile_residuals import count_scores

LARGEST_PREDICTOR = 100.0  # the cube of its mean is still finite
LEAST_MEAN = 1e-3  # below this, the moments of a positive count are lost in rounding


class Slopes(NamedTuple):
    """The derivatives of each row's log likelihood, by the log of the mean, the log odds and the clumping."""

    first: list[Vector]
    second: dict[tuple[int, int], Vector]  # negated, for each pair in order


@dataclass(frozen=True)
class Inflated:
    """Each row's distribution."""

    log_mean: Vector  # of the counts, apart from the extra zeros
    log_odds: Vector  # of an extra zero
    clumping: float  # 1 / theta

    @cached_property
    def mean(self) -> Vector:
        return np.exp(np.minimum(self.log_mean, LARGEST_PREDICTOR))

    @cached_property
    def chance(self) -> Vector:
        return np.asarray(special.expit(self.log_odds))

    @cached_property
    def log_rest(self) -> Vector:
        """The log of the chance that a row is no extra zero."""
        return -np.maximum(self.log_odds, 0) - np.log1p(np.exp(-np.abs(self.log_odds)))

    @property
    def log_overall_mean(self) -> Vector:
        return self.log_mean + self.log_rest

    @property
    def variance_ratio(self) -> Vector:
        """The variance over the overall mean."""
        return 1 + self.mean * (self.chance + self.clumping)

    def log_likelihood(self, counts: Vector, *, with_clumping: bool) -> tuple[Vector, Slopes]:
        mean, clumping, chance, zeros = self.mean, self.clumping, self.chance, np.flatnonzero(counts < 0.5)
        each = gamma_poisson.log_probability(counts, mean, clumping)
        ordinary = np.ones(len(counts))  # the chance that a row is no extra zero, given its count
        ordinary[zeros] = special.expit(each[zeros] - self.log_odds[zeros])
        each[zeros] = np.logaddexp(each[zeros], self.log_odds[zeros])
        doubt, damping = ordinary * (1 - ordinary), 1 / (1 + clumping * mean)
        by_mean, damped = (counts - mean) * damping, ordinary * mean * damping
        first = [ordinary * by_mean, 1 - ordinary - chance]
        second = {
            (0, 0): damped * damping * (1 + clumping * counts) - doubt * by_mean**2,
            (0, 1): doubt * by_mean,
            (1, 1): chance * (1 - chance) - doubt,
        }
        if with_clumping:
            slope, curvature = gamma_poisson.clumping_slopes(counts, mean, clumping)
            first.append(ordinary * slope)
            second[0, 2] = by_mean * (damped - doubt * slope)
            second[1, 2] = doubt * slope
            second[2, 2] = ordinary * curvature - doubt * slope**2
        return each + self.log_rest, Slopes(first, second)

    def normal_scores(self, counts: Vector, places: Vector) -> Vector:
        return count_scores(counts, self.mean, self.clumping * self.mean, places, rest=np.exp(self.log_rest))


def positive_pearson(counts: Vector, mean: Vector) -> tuple[Vector, Vector]:
    """The squared Pearson residuals of Poisson counts that are known not to be zero, and the variances of those."""
    mean = np.maximum(mean, LEAST_MEAN)
    none, some = np.exp(-mean), -np.expm1(-mean)
    central = {1: np.zeros(len(mean)), 2: mean, 3: mean, 4: mean + 3 * mean**2}
    shift, second, third, fourth = ((central[power] - none * (-mean) ** power) / some for power in central)
    variance = second - shift**2
    kurtosis = (fourth - 4 * shift * third + 6 * shift**2 * second - 3 * shift**4) / variance**2
    return (counts - mean - shift) ** 2 / variance, kurtosis - 1
