"""How the errors of different factors' effects go together, given the fixed effects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.arrays import Indices, Matrix
from fitline.fit.mixed.covariances import scaled
from fitline.fit.mixed.factors import Factor
from fitline.linalg.group_blocks import Blocks, Factored, Meetings, Pair, Pattern

SOLVED_AT_ONCE = 2**21  # numbers


@dataclass(frozen=True, eq=False)
class JointPrecision:
    """That of the independent effects which each of `roots` turns into a factor's own: the identity plus `blocks`.

    It is sparse where its inverse is not, and gives the covariance even of levels that never met.
    """

    names: Sequence[str]  # of the factors, in the order that the pairs count
    roots: Sequence[Matrix]
    meetings: Meetings
    blocks: Blocks

    @classmethod
    def of(
        cls, factors: Sequence[Factor], pattern: Pattern, products: Blocks, roots: Sequence[Matrix], sigma: float = 1.0
    ) -> JointPrecision | None:
        """The `roots` are in units of `sigma`. A single factor needs none."""
        if len(factors) == 1:
            return None
        return cls(
            names=[factor.name for factor in factors],
            roots=[root * sigma for root in roots],
            meetings=pattern.meetings,
            blocks=scaled(products, roots),
        )

    @cached_property
    def factored(self) -> Factored:
        widths, _, levels = zip(*(self.blocks[at, at].shape for at in range(len(self.names))), strict=True)
        return Pattern(widths=widths, levels=levels, meetings=self.meetings).factored(self.blocks)

    @cached_property
    def _inverse(self) -> Blocks:
        return self.factored.inverse_blocks()

    def covariances(self, pair: Pair, first: Indices, second: Indices) -> Matrix:
        """A block for each of some pairs of levels of two factors."""
        count = self.factored.pattern.levels[pair[1]]
        met = self.meetings[pair][0].astype(np.int64) * count + self.meetings[pair][1]
        order, sought = np.argsort(met), first * count + second
        places = order[np.minimum(np.searchsorted(met, sought, sorter=order), len(met) - 1)]
        found = self._inverse[pair].take(places, axis=2)
        if (unmet := met[places] != sought).any():
            first, second = first[unmet], second[unmet]
            if len(np.unique(first)) < len(np.unique(second)):
                found[:, :, unmet] = self._solved(pair[::-1], second, first).swapaxes(0, 1)
            else:
                found[:, :, unmet] = self._solved(pair, first, second)
        return np.asarray(self.roots[pair[1]] @ np.tensordot(self.roots[pair[0]], found, 1))

    def _solved(self, pair: Pair, first: Indices, second: Indices) -> Matrix:
        """From the inverse's columns for each of the second factor's levels."""
        pattern = self.factored.pattern
        width = pattern.widths[pair[1]]
        unknowns = np.arange(pattern.size)[pattern.slices[pair[1]]].reshape(width, -1)
        found = np.empty((pattern.widths[pair[0]], width, len(first)))
        levels, places = np.unique(second, return_inverse=True)
        batch = max(SOLVED_AT_ONCE // pattern.size, 1)
        for start in range(0, len(levels), batch):
            own, rows = levels[start : start + batch], np.flatnonzero(places // batch == start // batch)
            for column in range(width):
                units = np.zeros((len(own), pattern.size))
                units[np.arange(len(own)), unknowns[column, own]] = 1
                solved = pattern.of_factor(self.factored.solve(units), pair[0])
                found[:, column, rows] = solved[places[rows] - start, :, first[rows]].T
        return found
