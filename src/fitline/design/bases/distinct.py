"""The distinct values of some variables, or a sample of them that no order or division of the rows changes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Matrix, Vector

MOST_DISTINCT = 2000
_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which spreads neighbouring keys evenly


@dataclass(frozen=True, slots=True)
class Distinct:
    points: Matrix  # a row for each variable. They are those with the lowest hashes, in the order of these
    lowest: Vector
    highest: Vector

    @classmethod
    def of(cls, points: Matrix) -> Distinct:
        lowest, highest = points.min(axis=1, initial=np.inf), points.max(axis=1, initial=-np.inf)
        hashes = _hashes(points)
        ordered = np.sort(hashes)
        kept = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])[: MOST_DISTINCT + 1]
        found = np.empty((len(points), len(kept)))
        if len(kept):
            rows = np.flatnonzero(hashes <= kept[-1])
            found[:, np.searchsorted(kept, hashes[rows])] = points[:, rows]
        return cls(found, lowest, highest)

    @property
    def sampled(self) -> bool:
        return len(self.points[0]) > MOST_DISTINCT

    def merge(self, other: Distinct) -> Distinct:
        points = Distinct.of(np.hstack([self.points, other.points])).points
        return Distinct(points, np.minimum(self.lowest, other.lowest), np.maximum(self.highest, other.highest))

    def take(self, rows: Indices | int) -> Distinct:
        return self

    def in_order(self) -> Vector:
        """Those of a single variable, with its extremes even if they were not sampled."""
        return np.unique(np.concatenate([self.lowest, self.points[0], self.highest]))


def _hashes(points: Matrix) -> NDArray[np.uint64]:
    hashes = np.zeros(points.shape[1], np.uint64)
    for values in points:
        hashes ^= (values + 0.0).view(np.uint64)  # adding 0 unsigns a zero
        for _ in range(2):
            hashes ^= hashes >> np.uint64(32)
            hashes *= _ODD
    return hashes
