"""Joint tests of linear restrictions."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from fitline.arrays import Matrix, Vector

SINGULAR = 1e-13  # a restriction that adds less than this share of its own length adds only rounding


@dataclass(frozen=True, slots=True)
class FTest:
    statistic: float
    df: float
    df_residual: float

    @property
    def p_value(self) -> float:
        if self.df_residual == np.inf:
            return float(special.chdtrc(self.df, self.df * self.statistic))
        return float(special.fdtrc(self.df, self.df_residual, self.statistic))


def added_squares(roots: Matrix, values: Vector, given: int = 0) -> float:
    """`values' V⁻¹ values` for the covariance V = `roots @ roots.T`, less that of the first `given` values.

    Missing where V is singular. Factoring the roots avoids both the squared condition of V and the subtraction.
    """
    count = len(values)
    if count == given or roots.shape[1] < count or not np.isfinite(roots).all():
        return np.nan
    r = np.asarray(np.linalg.qr(roots.T, mode="r"))
    if np.any(np.abs(r.diagonal()) <= SINGULAR * np.linalg.norm(roots, axis=1)):
        return np.nan
    independent = linalg.solve_triangular(r, values, trans="T", check_finite=False)[given:]
    return float(independent @ independent)
