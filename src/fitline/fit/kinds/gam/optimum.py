"""What the search ends with, for any family."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.fit.kinds.gam.coordinates import Coordinates
from fitline.fit.kinds.gam.parameters import Parameters
from fitline.fit.kinds.gam.precision import Precision
from fitline.fit.least_squares import LeastSquares
from fitline.fit.mixed.covariances import Covariances
from fitline.fit.mixed.factors import Factor
from fitline.fit.mixed.sums import GroupSums
from fitline.inference.dispersion import Dispersion
from fitline.inference.families import Family
from fitline.linalg import newton


@dataclass(frozen=True, eq=False)
class Groups:
    factors: Sequence[Factor]
    sums: GroupSums
    grams: Sequence[Matrix]  # the mean products of each factor's columns

    @property
    def covariances(self) -> Covariances:
        return Covariances.of(self.factors, self.grams)


@dataclass(frozen=True, eq=False)
class Problem:
    start: LeastSquares
    coordinates: Coordinates
    groups: Groups | None

    def prior(self, random_effects: int) -> Vector:
        return (np.arange(self.coordinates.size + random_effects) >= self.coordinates.free).astype(float)


@dataclass(frozen=True, eq=False, kw_only=True)
class Optimum:
    parameters: Parameters
    minimum: newton.Minimum
    family: Family
    predictor: Vector  # the coefficients of the shifted columns
    effects: Vector  # the dense ones, and then the groups'
    precision: Precision  # by the expected information
    dispersion: float  # what multiplies the inverse of that precision
    scale: float  # the standard deviation of the Pearson residuals
    edf: float
    scatter: Dispersion | None = None  # beside that which the family fixes, if it fixes one
    deviance: float
    null_deviance: float
    log_lik: float  # given all effects
