"""Residuals as they would be with some rows left out, or with further terms, without another fit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.inference.influence import Influence, leverage

NEW = 1e-10  # a direction with less than this share of its squares left is already spanned


@dataclass(frozen=True)
class Projection:
    """Rows that are not `kept` are zero throughout."""

    basis: Matrix
    residuals: Vector
    kept: Mask

    @classmethod
    def of(cls, columns: Matrix, values: Vector, kept: Mask, least: float = NEW) -> Projection:
        """The columns must be of like size, and not far from orthogonal. Directions below `least` are left out."""
        columns, values = columns * kept, values * kept
        squares, axes = np.linalg.eigh(columns @ columns.T)
        spanned = squares > least * squares.max(initial=0)
        basis = (axes[:, spanned] / np.sqrt(squares[spanned])).T @ columns
        return cls(basis, values - (basis @ values) @ basis, kept)

    @property
    def counted(self) -> Mask:
        """The rows that are not zero throughout."""
        return self.kept

    @cached_property
    def df(self) -> int:
        return int(self.kept.sum()) - len(self.basis)

    @cached_property
    def rss(self) -> float:
        return float(self.residuals @ self.residuals)

    @cached_property
    def influence(self) -> Influence:
        sigma = np.sqrt(self.rss / self.df) if self.df > 0 else np.nan
        return Influence(
            pearson=self.residuals,
            deviance=self.residuals,
            hat=leverage(self.basis),
            sigma=sigma,
            rank=len(self.basis),
            df=self.df,
        )

    def without(self, rows: Indices | list[int]) -> Projection:
        if not len(rows):
            return self
        kept = self.kept.copy()
        kept[rows] = False
        return Projection.of(self.basis, self.residuals, kept)

    def beyond(self, probes: Matrix) -> tuple[Matrix, Indices]:
        """Orthonormal directions for what each probe in turn adds, and which probes add something."""
        probes = probes * self.counted
        squares = np.einsum("ij,ij->i", probes, probes)
        probes -= (probes @ self.basis.T) @ self.basis
        adding = []
        for at, probe in enumerate(probes):
            probe -= (probes[:at] @ probe) @ probes[:at]
            adds = (left := probe @ probe) > NEW * squares[at]
            probe *= 1 / np.sqrt(left) if adds else 0
            if adds:
                adding.append(at)
        return probes[adding], np.array(adding, np.intp)

    def including(self, directions: Matrix) -> Projection:
        residuals = self.residuals - (directions @ self.residuals) @ directions
        return replace(self, basis=np.vstack([self.basis, directions]), residuals=residuals)
