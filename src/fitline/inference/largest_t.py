"""The largest of several t statistics that share one estimate of the scatter."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import chebpts2
from scipy import special

from fitline.arrays import Matrix, Vector

NODES = 400


def studentized(normal_tail: Callable[[Matrix], Matrix], t: Vector, df: float) -> Vector:
    """The chance that the largest exceeds each t, from that chance where the scatter is known."""
    sizes, log_scale, weights = np.abs(t)[:, None], np.zeros(1), np.ones(1)
    if np.isfinite(df):  # average over the estimate of sigma, on a grid that is centred where the integrand peaks
        grid = np.linspace(-40 / df - 7 / np.sqrt(df), 7 / np.sqrt(df), NODES if df < 20 else NODES // 5)
        log_scale = grid - np.log1p(sizes**2 / df) / 2
        weights = np.exp(_log_density(log_scale, df)) / np.exp(_log_density(grid, df)).sum()
    return np.asarray(np.minimum(np.sum(weights * normal_tail(sizes * np.exp(log_scale)), axis=1), 1))


def _log_density(log_scale: Vector, df: float) -> Vector:
    return np.asarray(df * (log_scale - np.expm1(2 * log_scale) / 2))


def bonferroni_critical(level: float, tests: int, df: Vector | float) -> Vector:
    return np.asarray(-special.stdtrit(df, (1 - level) / (2 * max(tests, 1))))


def critical(p_values: Callable[[Vector], Vector], level: float, tests: int, df: float) -> float:
    """The t that the largest exceeds with a chance of 1 less `level`. It lies between one test's and Bonferroni's."""
    low, high = bonferroni_critical(level, 1, df), bonferroni_critical(level, tests, df)
    if tests <= 1 or not df:
        return float(low)
    log_t = np.interp(chebpts2(16), (-1, 1), np.log([low, high]))
    excess = Chebyshev.fit(log_t, np.log(p_values(np.exp(log_t)) / (1 - level)), 15)
    roots = np.asarray(excess.roots(), complex)
    return float(np.exp(roots[np.argmin(np.abs(roots - log_t.mean()) + 1e6 * np.abs(roots.imag))].real))
