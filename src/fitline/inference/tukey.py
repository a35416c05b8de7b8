"""The studentized range, for many values at once. SciPy's takes 10 ms a value, and loses the far tail."""

from functools import lru_cache

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

from fitline.arrays import Indices, Matrix, Vector
from fitline.inference import largest_t
from fitline.inference.estimates import t_p_value

WIDEST = 54.0  # a range of normal values beyond this has a chance that underflows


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

    def normal_tail(limits: Matrix) -> Matrix:
        widths = np.minimum(limits * np.sqrt(2), WIDEST)
        return np.asarray(np.exp(_log_range_tail(count)(np.sqrt(widths)) - widths**2 / 4))

    return largest_t.studentized(normal_tail, t, df)


def critical(level: float, count: int, df: float) -> float:
    """The t that the largest exceeds with a chance of 1 less `level`."""
    return largest_t.critical(lambda t: p_values(t, count, df), level, count * (count - 1) // 2, df)


def adjusted(t: Vector, counts: Indices, df: Vector | float, level: float) -> tuple[Vector, Vector]:
    """The p-value and the critical value of each t, among its own count of means and on its own degrees of freedom."""
    p_value, limit = np.full((2, len(t)), np.nan)
    each = np.broadcast_to(df, t.shape)
    for count, value in set(zip(counts[each > 0].tolist(), each[each > 0].tolist(), strict=True)):
        own = (counts == count) & (each == value)
        p_value[own], limit[own] = p_values(t[own], count, value), critical(level, count, value)
    return p_value, limit
