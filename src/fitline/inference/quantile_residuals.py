"""Residuals of counts and shares that are standard normal where the model is right (Dunn and Smyth 1996)."""

import numpy as np
from scipy import special

from fitline.arrays import Indices, Vector

LEAST_EXCESS = 1e-8  # of the variance, as a share of the mean; with less, counts are Poisson


def seeded_places(positions: Indices) -> Vector:
    """A uniform number for each row that depends on its position alone, by the hash of SplitMix64."""
    bits = (positions.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(((bits >> np.uint64(12)) + 0.5) / 2**52)


def count_scores(counts: Vector, mean: Vector, excess: Vector, places: Vector, rest: Vector | float = 1.0) -> Vector:
    """Of counts whose variance is `mean * (1 + excess)`. All but the share `rest` are extra zeros."""
    clumped = excess > LEAST_EXCESS
    shape, chance = mean[clumped] / excess[clumped], excess[clumped] / (1 + excess[clumped])

    def reaching(least: Vector) -> Vector:
        tail = special.gammainc(least, mean)
        tail[clumped] = special.betainc(least[clumped], shape, chance)
        return np.asarray(np.where(least < 0.5, 1.0, rest * tail))

    return _normal_scores(reaching(counts), reaching(counts + 1), places)


def share_scores(successes: Vector, trials: Vector, chance: Vector, places: Vector) -> Vector:
    def reaching(least: Vector) -> Vector:
        tail = special.betainc(least, trials - least + 1, chance)
        return np.select([least < 0.5, least > trials], [1.0, 0.0], tail)

    return _normal_scores(reaching(successes), reaching(successes + 1), places)


def _normal_scores(at_least: Vector, beyond: Vector, places: Vector) -> Vector:
    """The normal quantile at some place, from 0 to 1, in each outcome's share of the distribution."""
    tail = places * at_least + (1 - places) * beyond
    return np.asarray(-special.ndtri(np.clip(tail, 1e-300, 1 - 1e-16)))
