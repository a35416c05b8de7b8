"""The interval for a ratio of two estimates (Fieller 1954)."""

import numpy as np

from fitline.arrays import Matrix


def fieller_limits(ratio: float, denominator: float, covariance: Matrix, cutoff: float) -> tuple[float, float]:
    """The ratios that a t test would keep; all of them if the denominator may be zero.

    `covariance` is that of `numerator - ratio * denominator` and of the denominator.
    """
    (of_remainder, between), (_, of_denominator) = cutoff**2 * covariance
    margin = denominator**2 - of_denominator
    if margin <= 0:
        return -np.inf, np.inf
    half = np.sqrt(between**2 + margin * of_remainder)
    return float(ratio - (between + half) / margin), float(ratio - (between - half) / margin)
