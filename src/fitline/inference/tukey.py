"""The studentized range, for many values at once. SciPy's takes 10 ms a value, and loses the far tail."""

from functools import lru_cache

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import chebpts2
from scipy import special

from fitline.arrays import Indices, Vector
from fitline.inference.estimates import t_p_value

WIDEST = 54.0  # a range of normal values beyond this has a chance that underflows
NODES = 400


@lru_cache(maxsize=32)
def _log_range_tail(count: int) -> Chebyshev:
    """The log of the chance that `count` standard normal values span more than w, plus w²/4, against √w."""
    step = 0.05
    top = np.arange(-10, 40, step)[:, None]

    def at(roots: Vector) -> Vector:
        below, width = special.log_ndtr(top), roots**2
        share = np.minimum(np.exp(special.log_ndtr(top - width) - below), 1)
        with np.errstate(divide="ignore"):
            logs = (count - 1) * below - top**2 / 2 + np.log(-np.expm1((count - 1) * np.log1p(-share)))
        return np.asarray(special.logsumexp(logs, axis=0) + np.log(count * step / np.sqrt(2 * np.pi)) + width**2 / 4)

    return Chebyshev.interpolate(at, 160, (0, np.sqrt(WIDEST)))


def p_values(t: Vector, count: int, df: float) -> Vector:
    """The chance that the largest of the t statistics among `count` means exceeds each of these."""
    if count <= 2 or not df:
        return np.asarray(t_p_value(t, df))
    spans, log_scale, weights = np.abs(t)[:, None] * np.sqrt(2), np.zeros(1), np.ones(1)
    if np.isfinite(df):  # average over the estimate of sigma, on a grid that is centred where the integrand peaks
        grid = np.linspace(-40 / df - 7 / np.sqrt(df), 7 / np.sqrt(df), NODES if df < 20 else NODES // 5)
        log_scale = grid - np.log1p(spans**2 / 2 / df) / 2
        weights = np.exp(_log_density(log_scale, df)) / np.exp(_log_density(grid, df)).sum()
    widths = np.minimum(spans * np.exp(log_scale), WIDEST)
    tails = np.exp(_log_range_tail(count)(np.sqrt(widths)) - widths**2 / 4)
    return np.asarray(np.minimum(np.sum(weights * tails, axis=1), 1))


def _log_density(log_scale: Vector, df: float) -> Vector:
    return np.asarray(df * (log_scale - np.expm1(2 * log_scale) / 2))


def critical(level: float, count: int, df: float) -> float:
    """The t that the largest exceeds with a chance of 1 less `level`. It lies between one test's and Bonferroni's."""
    low, high = -special.stdtrit(df, (1 - level) / np.array([2, max(count * (count - 1), 2)]))
    if count <= 2 or not df:
        return float(low)
    log_t = np.interp(chebpts2(16), (-1, 1), np.log([low, high]))
    excess = Chebyshev.fit(log_t, np.log(p_values(np.exp(log_t), count, df) / (1 - level)), 15)
    roots = excess.roots()
    return float(np.exp(roots[np.argmin(np.abs(roots - log_t.mean()) + 1e6 * np.abs(roots.imag))].real))


def adjusted(t: Vector, counts: Indices, df: Vector | float, level: float) -> tuple[Vector, Vector]:
    """The p-value and the critical value of each t, among its own count of means and on its own degrees of freedom."""
    p_value, limit = np.full((2, len(t)), np.nan)
    each = np.broadcast_to(df, t.shape)
    for count, value in set(zip(counts[each > 0].tolist(), each[each > 0].tolist(), strict=True)):
        own = (counts == count) & (each == value)
        p_value[own], limit[own] = p_values(t[own], count, value), critical(level, count, value)
    return p_value, limit
