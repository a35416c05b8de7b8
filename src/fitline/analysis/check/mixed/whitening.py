"""Rows that share groups, turned into independent ones, on which the usual tests hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from fitline.analysis.check.projection import Projection
from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.inference.influence import Influence, leverage


class Whitening:
    """A root T of the inverse of I + AA', where A holds the columns of independent random effects (Andrews 1968).

    With LL' = I + A'A, it is I - A inv(L') inv(L + I) A', so that it is as sparse to apply as the model is to fit.
    """

    def __init__(self, codes: Sequence[Indices], columns: Sequence[Matrix]) -> None:
        parts, rows = [], np.arange(len(codes[0]))
        for every, own in zip(codes, columns, strict=True):
            levels = np.unique(every, return_inverse=True)[1]
            parts += [sparse.csc_array((column, (rows, levels))) for column in own]
        effects = sparse.hstack(parts, format="csc")
        identity = sparse.eye_array(effects.shape[1], format="csc")
        factors = linalg.splu(
            sparse.csc_array(identity + effects.T @ effects),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
        root = factors.L @ sparse.diags_array(np.sqrt(factors.U.diagonal()))
        self._effects = effects[:, np.argsort(factors.perm_c)]
        self._root, self._raised = (
            linalg.splu(sparse.csc_array(one), permc_spec="NATURAL", diag_pivot_thresh=0)
            for one in (root, root + identity)
        )

    def whitened(self, values: Matrix) -> Matrix:
        """T' times each row."""
        solved = self._raised.solve(self._root.solve(self._effects.T @ values.T), trans="T")
        return np.asarray(values - (self._effects @ solved).T)

    def within(self, whitened: Matrix) -> Matrix:
        """T times each row. Of whitened residuals, this gives those about the groups' own lines."""
        solved = self._root.solve(self._raised.solve(self._effects.T @ whitened.T), trans="T")
        return np.asarray(whitened - (self._effects @ solved).T)


@dataclass(frozen=True)
class GroupedProjection(Projection):
    """Its basis and residuals are whitened, while its `influence` is about the groups' own lines.

    Whitening mixes the rows of a group, so a row is left out by a column of its own, and not by setting it to zero.
    """

    whitening: Whitening
    free: Vector  # the share of each row's variance that its groups' effects leave
    present: Mask  # the rows that the whitening knows

    @cached_property
    def df(self) -> int:
        return int(self.present.sum()) - len(self.basis)

    @cached_property
    def influence(self) -> Influence:
        scale = self.kept / np.sqrt(self.free)
        residuals = self.whitening.within(self.residuals) * scale
        return Influence(
            pearson=residuals,
            deviance=residuals,
            hat=leverage(self.whitening.within(self.basis) * scale),
            sigma=np.sqrt(self.rss / self.df) if self.df > 0 else np.nan,
            rank=len(self.basis),
            df=self.df,
        )

    def without(self, rows: Indices | list[int]) -> Projection:
        if not len(rows):
            return self
        marks = np.equal.outer(rows, np.arange(len(self.kept))) & self.present
        wider = self.including(self.beyond(self.whitening.whitened(marks.astype(float)))[0])
        return replace(wider, kept=self.kept & ~marks.any(axis=0))

    @property
    def counted(self) -> Mask:
        return self.present
