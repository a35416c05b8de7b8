"""The combinations of the design's columns in which the problem is well conditioned, and its penalties diagonal."""

from dataclasses import dataclass

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.fit.additive.terms import smooth_terms
from fitline.fit.least_squares import LeastSquares
from fitline.linalg.solution import Solution
from fitline.linalg.triangle import of_columns


@dataclass(frozen=True, eq=False)
class Coordinates:
    """First the free columns, made orthonormal, and then what these leave of each penalized one."""

    ridged: Solution  # in which only free columns can be aliased
    recipes: Matrix  # from the triangle's shifted columns
    penalized: Indices  # the design's columns
    penalties: Matrix  # a row for each smoothing parameter, and a column for each of `penalized`

    @classmethod
    def of(cls, start: LeastSquares) -> Coordinates:
        triangle, size, width = start.solution.triangle, start.spec.size, start.spec.width
        penalties = []
        for smooth in smooth_terms(start.spec):
            penalties.append(np.zeros((len(smooth.penalties), size)))
            penalties[-1][:, smooth.columns] = smooth.penalties
        stacked = np.vstack(penalties)
        penalized, r, unit = np.flatnonzero(stacked.any(axis=0)), triangle.r, np.eye(width)
        lengths = np.linalg.norm(r[:, penalized], axis=0)
        ridge = unit[:, penalized] * np.where(lengths > 0, lengths, 1)
        ridged = Solution.of(
            of_columns(np.hstack([r.T, ridge]), triangle.shift, triangle.rounding, triangle.rows + len(penalized)), size
        )
        free = np.setdiff1d(np.flatnonzero(ridged.kept), penalized)
        directions = unit[:, free]
        if len(free):
            part = of_columns(r.T[free], np.zeros(len(free)), np.zeros(len(free)), triangle.rows)
            directions = directions @ (part.recipes / part.r.diagonal())
        remainders = unit[:, penalized] - directions @ ((r @ directions).T @ r[:, penalized])
        return cls(ridged, np.hstack([directions, remainders]), penalized, stacked[:, penalized])

    @property
    def size(self) -> int:
        return len(self.recipes.T)

    @property
    def free(self) -> int:
        return self.size - len(self.penalized)

    @property
    def to_effects(self) -> Matrix:
        """From these coordinates to those of `ridged`."""
        solution = self.ridged
        return np.asarray((solution.triangle.r[: solution.size] @ self.recipes)[solution.kept])

    def predictor(self, effects: Vector) -> Vector:
        return np.asarray(self.recipes[: self.ridged.size] @ effects)
