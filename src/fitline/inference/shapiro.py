"""Shapiro and Wilk's test, by the approximations of Royston (1992).

scipy.stats has it too, but takes longer to import than a whole check takes to run.
"""

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from fitline.arrays import Vector

# Polynomials, lowest power first. These correct the two outermost weights, in 1 / sqrt(count).
OUTERMOST = (
    (0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056),
    (0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633),
)
FEW = 11  # up to here the polynomials for the statistic's law are in the count, and beyond in its log
FEW_BOUND = (-2.273, 0.459)
FEW_MEAN, FEW_LOG_SD = (0.5440, -0.39978, 0.025054, -0.0006714), (1.3822, -0.77857, 0.062767, -0.0020322)
MEAN, LOG_SD = (-1.5861, -0.31082, -0.083751, 0.0038915), (-0.4803, -0.082676, 0.0030302)


def shapiro_wilk(values: Vector) -> tuple[float, float]:
    """The statistic and its p-value; missing for fewer than three values, or equal ones."""
    if len(values) < 3 or not np.ptp(values) > 0:
        return np.nan, np.nan
    ordered = np.sort(values - values.mean()) / np.ptp(values)
    statistic = min(float((_weights(len(values)) @ ordered) ** 2 / (ordered @ ordered)), 1.0)
    return statistic, _p_value(statistic, len(values))


def _weights(count: int) -> Vector:
    scores = special.ndtri((np.arange(1, count + 1) - 3 / 8) / (count + 1 / 4))
    weights: Vector = scores / np.linalg.norm(scores)
    if count == 3:
        return weights
    ends = 2 if count > 5 else 1
    outer = weights[::-1][:ends] + np.array([polyval(count**-0.5, one) for one in OUTERMOST[:ends]])
    inner = scores[ends:-ends]
    return np.concatenate([-outer, inner * np.sqrt((1 - 2 * outer @ outer) / (inner @ inner)), outer[::-1]])


def _p_value(statistic: float, count: int) -> float:
    if statistic == 1:
        return 1.0
    if count == 3:  # exact
        return max(float(6 / np.pi * np.arcsin(np.sqrt(statistic)) - 2), 0.0)
    shortfall = np.log1p(-statistic)
    if count > FEW:
        score = (shortfall - polyval(np.log(count), MEAN)) / np.exp(polyval(np.log(count), LOG_SD))
    else:
        bounded = -np.log(polyval(count, FEW_BOUND) - shortfall)
        score = (bounded - polyval(count, FEW_MEAN)) / np.exp(polyval(count, FEW_LOG_SD))
    return float(special.ndtr(-score))
