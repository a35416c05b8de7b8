"""Values for each of the fitted rows, joined from the blocks of a pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Vector
from fitline.fit.residuals import weighted


@dataclass(frozen=True, slots=True)
class Observations:
    """A value for each row that the fit used."""

    positions: Indices  # in the data as given, from 0
    observed: Vector
    residuals: Vector
    weights: Vector | None

    @property
    def fitted(self) -> Vector:
        return self.observed - self.residuals

    @property
    def weighted_residuals(self) -> Vector:
        return weighted(self.residuals, self.weights)


def join_rows(blocks: list[list[NDArray[Any]]]) -> list[NDArray[Any]]:
    return blocks[0] if len(blocks) == 1 else [np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True)]
