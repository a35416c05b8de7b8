"""The distribution of a weighted sum of independent chi-squares."""

import numpy as np

from fitline.arrays import Vector

_SHARES = 1 / (1 + np.exp(np.linspace(-12, 12, 97)))  # of the way to the generating function's first singularity
_STEP = 0.06  # in the log of the distance along the ray, where the trapezoidal rule then gives 13 digits
_RAY = np.exp(np.arange(-35, 60, _STEP) + 1.2j)


def weighted_chi_square_tail(statistic: float, weights: Vector, df_residual: float = np.inf) -> float:
    """The chance that such a sum, over an independent variance estimate on `df_residual`, exceeds the statistic.

    The generating function is inverted along a ray from its saddle point, which keeps the digits of a small tail.
    """
    if np.isnan(statistic + df_residual):
        return np.nan
    if statistic <= 0:
        return 1.0
    scaled, limit = weights / weights.max(), statistic / weights.max()

    def log_integrand(s: Vector) -> Vector:
        beyond = s * limit if np.isinf(df_residual) else df_residual / 2 * np.log1p(2 * s * limit / df_residual)
        return np.asarray(-np.log1p(-2 * np.outer(s, scaled)).sum(axis=1) / 2 - beyond - np.log(s))

    saddle = _SHARES[np.argmin(log_integrand(_SHARES / 2))] / 2
    with np.errstate(under="ignore"):
        integral = np.sum(np.exp(log_integrand(saddle + _RAY)) * _RAY).imag * _STEP / np.pi
    return float(np.clip(integral, 0, 1))
