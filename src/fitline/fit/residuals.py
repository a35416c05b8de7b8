"""The residuals of some fitted rows, on each of the scales that checks and plots use."""

from dataclasses import dataclass, replace

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.inference.families import Family


def weighted(values: Vector, weights: Vector | None) -> Vector:
    return values if weights is None else values * np.sqrt(weights)


@dataclass(frozen=True, slots=True)
class Residuals:
    predictor: Vector
    observed: Vector
    residuals: Vector  # observed minus fitted
    weights: Vector | None  # on the scale of the predictor
    pearson: Vector  # the residuals, scaled to one common variance
    deviance: Vector  # the same, in the form that is nearest to normal

    @staticmethod
    def normal(observed: Vector, residuals: Vector, weights: Vector | None) -> Residuals:
        pearson = weighted(residuals, weights)
        return Residuals(
            predictor=observed - residuals,
            observed=observed,
            residuals=residuals,
            weights=weights,
            pearson=pearson,
            deviance=pearson,
        )

    @staticmethod
    def in_family(
        family: Family, observed: Vector, predictor: Vector, weights: Vector | None, *, exact: Mask | None = None
    ) -> Residuals:
        """The `exact` rows, which an infinite predictor fits, have no weight."""
        if family.normal:
            return replace(Residuals.normal(observed, observed - predictor, weights), predictor=predictor)
        mean, slope = family.mean(predictor)
        precision = (1.0 if weights is None else weights) / family.variance(mean)
        if exact is not None:
            mean[exact], precision[exact] = observed[exact], 0
        residuals = observed - mean
        return Residuals(
            predictor=predictor,
            observed=observed,
            residuals=residuals,
            weights=precision * slope**2,
            pearson=weighted(residuals, precision),
            deviance=weighted(np.copysign(np.sqrt(np.abs(family.deviance(observed, mean))), residuals), weights),
        )

    def scale(self, family: Family) -> Vector:
        """What turns a change in each row's predictor into one on the scale of its Pearson residual."""
        if self.weights is None:
            return np.ones(len(self.observed))
        return np.asarray(np.copysign(np.sqrt(self.weights), family.mean(self.predictor[:1])[1]))

    def beside(self, basis: Matrix) -> Linearised:
        return Linearised(
            predictor=self.predictor,
            observed=self.observed,
            residuals=self.residuals,
            weights=self.weights,
            pearson=self.pearson,
            deviance=self.deviance,
            basis=basis,
        )


@dataclass(frozen=True, slots=True)
class Linearised(Residuals):
    """Some rows of the weighted least-squares problem that the model is, or is near its solution."""

    basis: Matrix  # a row for each coordinate; orthonormal over all the fitted rows, unless a penalty shortens it
