"""Degrees of freedom for errors that rest on variances estimated by maximum likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fitline.arrays import Matrix, Vector
from fitline.inference.satterthwaite import Satterthwaite

MANY = 50  # with more degrees of freedom, Wald's z covers over 94%
LEAST_COVERAGE = 0.93  # of a 95% interval

_RECIPROCALS = np.linspace(0, 1, 501)[1:]  # of degrees of freedom, in which quantiles are nearly straight
_USUAL = special.stdtrit(1 / _RECIPROCALS, 0.975)
_LEAST = special.stdtrit(1 / _RECIPROCALS, (1 + LEAST_COVERAGE) / 2)


@dataclass(frozen=True)
class FewGroups:
    """Satterthwaite's degrees of freedom where they are few, and otherwise Wald's z and χ².

    With g groups, and p coefficients that vary between them, maximum likelihood finds only (g - p) / g of their
    variance. Where a t on g - p would therefore cover too little, the degrees of freedom are lowered to make up.
    """

    satterthwaite: Satterthwaite

    def of_each(self, roots: Matrix) -> Vector:
        with np.errstate(divide="ignore", invalid="ignore"):
            return _lowered(self.satterthwaite.of_each(roots), self._shortfalls(roots))

    def of_all(self, roots: Matrix) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):
            if np.isnan(df := self.satterthwaite.of_all(roots)):
                return df
            return float(_lowered(df, self._shortfalls(np.linalg.qr(roots.T)[0].T).mean()))

    def _shortfalls(self, roots: Matrix) -> Vector:
        """How much larger each variance would be under REML, as a share of itself: p / (g - p) in a balanced design."""
        drifts = self.satterthwaite.drifts
        bias = np.tensordot(np.einsum("jii->j", drifts) / 2, drifts, 1)
        return np.asarray(np.einsum("ij,ij->i", roots @ bias, roots) / np.einsum("ij,ij->i", roots, roots))


def _lowered(df: Vector | float, shortfall: Vector | float) -> Vector:
    needed = np.interp(1 / df, _RECIPROCALS, _LEAST) * np.sqrt(1 + np.maximum(shortfall, 0))
    found = np.minimum(df, 1 / np.interp(needed, _USUAL, _RECIPROCALS))
    return np.asarray(np.where(found > MANY, np.inf, np.maximum(found, 1)))
