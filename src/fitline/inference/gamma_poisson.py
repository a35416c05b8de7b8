"""Parts of the gamma and negative binomial likelihoods, in forms that keep their digits as the shape grows.

`clumping` is 1 / theta. At zero the counts are Poisson.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval
from scipy import special

from fitline.arrays import Vector

STIRLING = np.array([0, 1 / 12, 0, -1 / 360, 0, 1 / 1260, 0, -1 / 1680])  # what his formula lacks, in powers of 1 / x
STIRLING_SLOPE = polyder(STIRLING)
LARGE_SHAPE = 30.0  # from here on, that series is exact in float64
SMALL = 1e-3  # below this, five terms of the logarithm's series are
NUDGE = 1e-7  # of the clumping; a difference of slopes then gives the curvature to about six digits
TINY = 1e-300


def log_ratio(x: Vector) -> Vector:
    """log(1 + x) / x."""
    return np.divide(np.log1p(x), x, out=np.ones(len(x)), where=x != 0)


def log_ratio_slope(x: Vector) -> Vector:
    small = x < SMALL
    found = (1 / (1 + x) - log_ratio(x)) / np.where(small, 1, x)
    found[small] = polyval(x[small], [-1 / 2, 2 / 3, -3 / 4, 4 / 5, -5 / 6])
    return found


def log_coefficient(counts: Vector, clumping: float) -> Vector:
    """The part of a count's log probability that is free of the mean: Γ(y + θ) / (Γ(θ) θ^y y!)."""
    if clumping > 1 / LARGE_SHAPE:
        theta = 1 / clumping
        return np.asarray(counts * np.log(clumping) - special.betaln(theta, counts + 1) - np.log(counts + theta))
    excess = counts * clumping
    rising = (counts - 0.5) * np.log1p(excess) + counts * (log_ratio(excess) - 1)
    rising += polyval(clumping / (1 + excess), STIRLING) - polyval(clumping, STIRLING)
    return np.asarray(rising - special.gammaln(counts + 1))


def log_coefficient_slope(counts: Vector, clumping: float) -> Vector:
    if clumping > 1 / LARGE_SHAPE:
        theta = 1 / clumping
        return np.asarray(theta * (counts - theta * (special.digamma(counts + theta) - special.digamma(theta))))
    share = 1 / (1 + counts * clumping)
    remainder = polyval(clumping * share, STIRLING_SLOPE) * share**2 - polyval(clumping, STIRLING_SLOPE)
    return np.asarray((counts - 0.5) * counts * share + counts**2 * log_ratio_slope(counts * clumping) + remainder)


def log_peak(shape: Vector | float) -> Vector:
    """The log density at 1 of a gamma distribution whose mean is 1."""
    large = np.log(shape / (2 * np.pi)) / 2 - polyval(1 / shape, STIRLING)
    return np.asarray(np.where(shape < LARGE_SHAPE, shape * np.log(shape) - shape - special.gammaln(shape), large))


def log_peak_slope(shape: Vector | float) -> Vector:
    large = 0.5 / shape + polyval(1 / shape, STIRLING_SLOPE) / shape**2
    return np.where(shape < LARGE_SHAPE, np.log(shape) - special.digamma(shape), large)


def log_probability(counts: Vector, mean: Vector, clumping: float) -> Vector:
    free_of_mean = _by_count(counts, lambda values: log_coefficient(values, clumping))
    growth = np.log1p(mean * clumping)
    of_zero = growth / clumping if clumping else mean
    return np.asarray(free_of_mean + counts * (np.log(np.maximum(mean, TINY)) - growth) - of_zero)


def clumping_slopes(counts: Vector, mean: Vector, clumping: float) -> tuple[Vector, Vector]:
    """The derivative of each log probability by the clumping, and minus the second."""
    nudge = NUDGE * (clumping + 1 / (1 + counts.max(initial=0)))
    here = _by_count(counts, lambda values: log_coefficient_slope(values, clumping))
    there = _by_count(counts, lambda values: log_coefficient_slope(values, clumping + nudge))
    excess = mean * clumping
    damped, first = mean / (1 + excess), log_ratio_slope(excess)
    with np.errstate(all="ignore"):
        second = -(1 / (1 + excess) ** 2 + 2 * first) / excess
    second[excess < SMALL] = polyval(excess[excess < SMALL], [2 / 3, -3 / 2, 12 / 5, -10 / 3])
    slope = here - counts * damped - mean**2 * first
    return slope, (here - there) / nudge - counts * damped**2 + mean**2 * mean * second


def _by_count(counts: Vector, function: Callable[[Vector], Vector]) -> Vector:
    """Special functions are slow, and most counts repeat."""
    if (largest := counts.max(initial=0)) >= len(counts):
        return function(counts)
    return function(np.arange(largest + 2)).take((counts + 0.5).astype(np.intp))
