"""Values for each of the fitted rows, joined from the blocks of a pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Matrix, Vector
from fitline.design.reader import Rows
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


def fill_in_place(fill: Callable[[Rows, Matrix], None], result: Matrix, start: int, rows: Rows) -> None:
    """Write the rows' values where they stand in `result`, which is that of a chunk from row `start`."""
    positions = rows.scope.positions
    if isinstance(positions, range):
        fill(rows, result[:, positions.start - start : positions.stop - start])
    else:
        fill(rows, values := np.empty((len(result), len(positions))))
        result[:, positions - start] = values
