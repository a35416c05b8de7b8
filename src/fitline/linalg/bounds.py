"""The lowest and the highest value that each of some parameters may take."""

from typing import Any, NamedTuple

import numpy as np

from fitline.arrays import Mask, Vector


class Bounds(NamedTuple):
    lower: Vector
    upper: Vector

    @classmethod
    def none(cls, count: int) -> Bounds:
        return cls(np.full(count, -np.inf), np.full(count, np.inf))

    @property
    def limited(self) -> Mask:
        return np.asarray(np.isfinite(self.lower) | np.isfinite(self.upper))

    def of(self, chosen: Any) -> Bounds:
        return Bounds(self.lower[chosen], self.upper[chosen])

    def clipped(self, values: Vector) -> Vector:
        return np.asarray(np.minimum(np.maximum(values, self.lower), self.upper))

    def reached(self, values: Vector) -> Mask:
        return np.asarray((values <= self.lower) | (values >= self.upper))

    def blocking(self, values: Vector, direction: Vector) -> Mask:
        """The parameters that cannot move that way."""
        return np.asarray(((values <= self.lower) & (direction <= 0)) | ((values >= self.upper) & (direction >= 0)))
