"""Degrees of freedom for a covariance that depends on estimated variances (Satterthwaite 1946)."""

from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector


@dataclass(frozen=True, slots=True)
class Satterthwaite:
    """Each row of `roots` is a combination, in coordinates in which the covariance is the identity."""

    drifts: Matrix  # how the covariance changes over a standard error of each of some independent parameters
    df: float  # of its scale, which is independent of those

    def of_each(self, roots: Matrix) -> Vector:
        variance, lengths = np.full(len(roots), 2 / self.df), np.einsum("ij,ij->i", roots, roots)
        with np.errstate(invalid="ignore"):
            for drift in self.drifts:
                variance += (np.einsum("ij,ij->i", roots @ drift, roots) / lengths) ** 2
        return np.asarray(2 / variance)

    def of_all(self, roots: Matrix) -> float:
        """Of the F whose mean is that of the principal axes' squared t statistics (Fai and Cornelius 1996)."""
        if not len(roots) or not np.isfinite(roots).all():
            return np.nan
        each = self.of_each(np.linalg.svd(roots, full_matrices=False)[2])
        if each.min() <= 2:
            return float(each.mean() if np.ptp(each) < 1e-3 else 2)
        return float(2 + len(each) / np.sum(1 / (each - 2)))
