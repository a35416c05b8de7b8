"""The smoothing parameters, and after them those of any random effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.fit.mixed.covariances import Covariances
from fitline.linalg.newton import Minimum

LEAST_VARIANCE = 1e-14  # keeps a column that two penalties share from being 0 / 0
MOST = 40.0  # the range of a parameter, far beyond any need and short of overflow


@dataclass(frozen=True, eq=False)
class Parameters:
    """A penalty is divided by the square of its parameter's sinh.

    So a straight line is an ordinary point, at zero, and further out the scale is logarithmic. Near 1, the rows and the
    penalty weigh equally on the smoothest of its columns.
    """

    penalties: Matrix  # in those units; a row for each smoothing parameter, and a column for each penalized column
    free: int  # the columns before those
    start: Vector
    covariances: Covariances | None
    unit: float  # a middling random effect

    @classmethod
    def of(cls, penalties: Matrix, information: Vector, covariances: Covariances | None, unit: float) -> Parameters:
        """`information` is that of the rows about each column by itself."""
        free = len(information) - penalties.shape[1]
        known = np.maximum(information[free:], 1e-12 * information[free:].max() + 1e-300)
        ratios = [known[penalty > 0] / penalty[penalty > 0] for penalty in penalties]
        greatest = np.array([own.max() for own in ratios])
        start = np.arcsinh(np.sqrt(greatest / [np.median(own) for own in ratios]))
        if covariances:
            start = np.append(start, np.where(covariances.on_diagonal, 0.7, 0.0))
        return cls(penalties * greatest[:, None], free, start, covariances, unit)

    @property
    def smoothing(self) -> slice:
        return slice(len(self.penalties))

    @property
    def count(self) -> int:
        return len(self.start)

    def strengths(self, point: Vector) -> Vector:
        """What multiplies each penalty."""
        return np.asarray(1 / (np.sinh(np.clip(point[self.smoothing], -MOST, MOST)) ** 2 + LEAST_VARIANCE))

    def roots(self, point: Vector) -> list[Matrix]:
        """The prior standard deviation of each column, or 1 if it is free, and then each factor's root."""
        scales = np.concatenate([np.ones(self.free), (self.strengths(point) @ self.penalties) ** -0.5])
        if self.covariances is None:
            return [scales]
        return [scales, *self.covariances.roots(point[len(self.penalties) : self.count] * self.unit)]

    def gradient(self, point: Vector, by_root: Sequence[Matrix]) -> Vector:
        strengths = self.strengths(point)
        by_strength = self.penalties @ (by_root[0][self.free :] * (strengths @ self.penalties) ** -1.5)
        found = by_strength * strengths**2 * np.sinh(2 * point[self.smoothing]) / 2
        if self.covariances is None:
            return np.asarray(found)
        return np.append(found, self.covariances.gradient(by_root[1:]) * self.unit)

    def on_boundary(self, found: Minimum) -> Minimum:
        """The minimum with the random effects' parameters that only approach zero set to it."""
        if self.covariances is None:
            return found
        later = slice(len(self.penalties), None)
        own = self.covariances.on_boundary(
            found._replace(point=found.point[later], hessian=found.hessian[later, later])
        )
        return found._replace(point=np.append(found.point[self.smoothing], own))
