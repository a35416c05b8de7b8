"""What `mean`, `center`, `scale` and `poly` learn from a column, in a form that merges."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.arrays import Indices, Matrix, Vector

EXHAUSTED = 1e-10  # a spread this small beside the first one is rounding: the distinct values have run out


@dataclass(frozen=True, slots=True)
class Moments:
    """The three-term recurrence of the polynomials that are orthogonal over some values, up to `degree`.

    It is shorter where the values have too few distinct points for that degree. Where rows of many groups are
    evaluated together, each field has a further last axis, with the value for each row.
    """

    degree: int
    count: Any
    mean: Any
    centres: Vector  # less the mean
    spreads: Vector

    @classmethod
    def of(cls, values: Vector, degree: int, counts: Vector | None = None, origin: float = 0.0) -> Moments:
        """By Stieltjes's procedure, for `values` measured from `origin` that each stand for `counts` rows."""
        if not len(values):
            return cls(degree, 0.0, np.nan, np.zeros(0), np.zeros(0))
        count = float(len(values) if counts is None else counts.sum())
        centred, following, current, before = np.empty((4, len(values)))
        np.subtract(values, values[0], out=centred)
        mean = float(values[0] + (centred.sum() if counts is None else counts @ centred) / count)
        np.subtract(values, mean, out=centred)
        current[:] = count**-0.5 if counts is None else np.sqrt(counts / count)
        centres: list[float] = []
        spreads: list[float] = []
        for _ in range(degree + 1):
            np.multiply(centred, current, out=following)
            centres.append(np.dot(following, current))
            if len(spreads) == degree:
                break
            if spreads:
                following -= np.multiply(before, spreads[-1], out=before)
            following -= np.multiply(current, centres[-1], out=before)
            spread = float(np.dot(following, following)) ** 0.5
            if spread <= EXHAUSTED * (spreads[0] if spreads else abs(centres[0]) / EXHAUSTED):
                break
            spreads.append(spread)
            following /= spread
            before, current, following = current, following, before
        total = origin + mean
        return cls(degree, count, total, np.array(centres) + (mean - (total - origin)), np.array(spreads))

    def to_json(self) -> dict[str, Any]:
        return {
            "degree": self.degree,
            "count": float(self.count),
            "mean": float(self.mean),
            "centres": self.centres.tolist(),
            "spreads": self.spreads.tolist(),
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Moments:
        """Raises KeyError, TypeError or ValueError unless these can be the moments of one or more values."""
        degree, count, mean = saved["degree"], float(saved["count"]), float(saved["mean"])
        centres, spreads = np.array(saved["centres"], float), np.array(saved["spreads"], float)
        if (
            type(degree) is not int
            or spreads.ndim != 1
            or len(spreads) > degree
            or centres.shape != (len(spreads) + 1,)
        ):
            raise ValueError("the moments do not match their degree")
        if not np.isfinite([count, mean, *centres, *spreads]).all() or count <= len(spreads) or (spreads <= 0).any():
            raise ValueError("no values have these moments")
        return cls(degree, count=count, mean=mean, centres=centres, spreads=spreads)

    def take(self, rows: Indices | int) -> Moments:
        """Those of some rows, where each row has its own."""
        if not np.ndim(self.mean):
            return self
        return Moments(self.degree, self.count[rows], self.mean[rows], self.centres[:, rows], self.spreads[:, rows])

    def merge(self, other: Moments) -> Moments:
        if not self.count or not other.count:
            return self if self.count else other
        (points, counts), (more_points, more_counts) = self.quadrature(), other.quadrature()
        points = np.append(points, more_points + (other.mean - self.mean))
        return Moments.of(points, self.degree, np.append(counts, more_counts), self.mean)

    def quadrature(self) -> tuple[Vector, Vector]:
        """A few weighted points with the same moments as all the values (Golub and Welsch 1969)."""
        points, vectors = np.linalg.eigh(np.diag(self.centres) + np.diag(self.spreads, -1))
        return points, self.count * vectors[0] ** 2

    @property
    def standard_deviation(self) -> Any:
        return self.spreads[0] * np.sqrt(self.count / (self.count - 1)) if len(self.spreads) else 0.0

    def polynomials(self, values: Vector) -> Matrix:
        """The polynomials of degree 1 and up at `values`, a row each, scaled as R's `poly` scales them."""
        rows = np.empty((self.degree, len(values)))
        centred = np.subtract(values, self.mean, out=rows[-1])  # the last row is the last to need them
        before, current = 0.0, 1 / np.sqrt(self.count)
        for k, row in enumerate(rows):
            np.subtract(centred, self.centres[k], out=row)
            if k:  # in an order that needs no further array
                row *= current
                row /= self.spreads[k - 1]
                row -= before
                row *= self.spreads[k - 1] / self.spreads[k]
            else:
                row *= current / self.spreads[0]
            before, current = current, row
        return rows
