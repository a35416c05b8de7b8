"""REML where the deviance is quadratic in the effects: exactly for normal errors, and nearly so near any fit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.fit.kinds.gam.parameters import Parameters
from fitline.fit.kinds.gam.precision import Precision, Products, transformed


class Solved(NamedTuple):
    precision: Precision
    spherical: Vector
    effects: Vector
    scores: Vector
    deviance: float
    penalized: float  # the deviance plus the penalty


@dataclass(frozen=True, eq=False)
class Quadratic:
    """It is stated at an `origin` near the solution, where the deviance keeps its digits."""

    parameters: Parameters
    prior: Vector
    products: Products
    origin: Vector
    scores: Vector  # minus half the deviance's gradient there
    deviance: float
    df: float | None  # those of the dispersion, if it is estimated

    def solved(self, point: Vector) -> Solved:
        roots, products = self.parameters.roots(point), self.products
        precision = Precision(products, roots, self.prior)
        at_zero = transformed(products.pattern, [root.T for root in roots], self.scores + products.times(self.origin))
        spherical = precision.solve(at_zero[None])[0]
        effects = transformed(products.pattern, roots, spherical)
        scores = self.scores - products.times(effects - self.origin)
        deviance = self.deviance - float((effects - self.origin) @ (self.scores + scores))
        # At the solution the scores balance the penalty, which gives them without cancellation.
        scores[: precision.size] = (self.prior * spherical)[: precision.size] / roots[0]
        return Solved(precision, spherical, effects, scores, deviance, deviance + float(spherical**2 @ self.prior))

    def criterion(self, point: Vector) -> tuple[float, Vector]:
        """Minus twice the log restricted likelihood, less a constant, and its gradient."""
        with np.errstate(all="ignore"):
            found = self.solved(point)
            misfit, weight = found.penalized, 1.0
            if self.df is not None:
                misfit, weight = self.df * np.log(found.penalized), self.df / np.float64(found.penalized)
            by_root: list[Matrix] = found.precision.root_slopes([(-2 * weight * found.scores, found.spherical)])
            return float(misfit + found.precision.log_determinant), self.parameters.gradient(point, by_root)
