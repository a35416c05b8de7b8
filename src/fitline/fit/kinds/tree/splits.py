"""The split of a node that lowers its sum of squares most."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Vector
from fitline.fit.kinds.tree.sample import Sample, blocks_of
from fitline.fit.partition.nodes import Cut, LevelSets

TIE = 1 - 1e-11  # gains this close differ only by rounding, so the first predictor and the lowest cut win


class Candidate(NamedTuple):
    gain: float
    split: Cut | LevelSets


class Search:
    """The search within one tree.

    It holds a node's residuals and weights as whole numbers, whose running sums are exact, and ten times as fast.
    """

    def __init__(self, sample: Sample, min_leaf: int) -> None:
        self.sample, self.min_leaf = sample, min_leaf
        self.residuals = np.empty(len(sample.response), np.int64)
        self.weights = None if sample.weights is None else np.empty_like(self.residuals)

    def best(self, orders: Indices, residuals: Vector) -> Candidate | None:
        """`residuals` are weighted, and are those of the rows in the first order."""
        sample, rows = self.sample, orders[0]
        weights = None if sample.weights is None else sample.weights.take(rows)
        found = [
            one
            for variable in sample.summed
            if (one := self._best_by_sums(variable, rows, residuals=residuals, weights=weights))
        ]
        if sample.ordered:
            self.residuals[rows], unit = _whole_numbers(residuals)
            weight_unit = 1.0
            if weights is not None and self.weights is not None:
                whole_weights, weight_unit = _whole_numbers(weights)
                self.weights[rows] = np.maximum(whole_weights, 1)
            found += [Candidate(gain * unit * (unit / weight_unit), cut) for gain, cut in self._best_cuts(orders[1:])]
        if not found:
            return None
        most = max(one.gain for one in found)
        return min((one for one in found if one.gain >= most * TIE), key=lambda one: one.split.variable)

    def _best_cuts(self, orders: Indices) -> list[Candidate]:
        """Each that is the best so far. Residuals sum to zero, so a cut gains s²(1/w + 1/w') for a left sum s."""
        sample, min_leaf, count = self.sample, self.min_leaf, orders.shape[1]
        allowed, following = slice(min_leaf - 1, count - min_leaf), slice(min_leaf, count - min_leaf + 1)
        on_left = np.arange(min_leaf, count - min_leaf + 1.0)
        scale = count / (on_left * on_left[::-1])
        found, most = [], 0.0
        for first, block in blocks_of(orders):
            gains = self.residuals.take(block).cumsum(axis=1)[:, allowed].astype(float)
            if self.weights is not None:
                weights = self.weights.take(block).cumsum(axis=1)
                total, weights = weights[0, -1], weights[:, allowed]
                scale = total / (weights.astype(float) * (total - weights))
            gains *= gains
            gains *= scale
            for at, order in enumerate(block):
                if sample.tied[first + at]:
                    ranks = sample.ranks[sample.ordered[first + at]].take(order)
                    gains[at] *= ranks[allowed] != ranks[following]
            if (gain := float(gains.max())) > most:
                most = gain
                at, place = divmod(int((gains >= gain * TIE).argmax()), gains.shape[1])
                variable, rows = sample.ordered[first + at], block[at, place + min_leaf - 1 : place + min_leaf + 1]
                found.append(Candidate(gain, _cut(variable, sample.predictors[variable][rows])))
        return found

    def _best_by_sums(
        self, variable: int, rows: Indices, residuals: Vector, weights: Vector | None
    ) -> Candidate | None:
        """The best division of a factor's levels keeps them in the order of their means (Fisher 1958)."""
        codes, values = self.sample.ranks[variable].take(rows).astype(np.intp), self.sample.summed[variable]
        counts = np.bincount(codes)
        present = counts.nonzero()[0]
        if len(present) < 2:
            return None
        sums = np.bincount(codes, residuals)
        totals = counts if weights is None else np.bincount(codes, weights)
        level_count = self.sample.ordinal.get(variable)
        if values is None and level_count is None:
            means = sums[present] / totals[present]
            # Equal means must stay in the order of the levels, whatever the rounding of their sums.
            present = present[(means / (np.abs(means).max() or 1)).round(11).argsort(kind="stable")]
        on_left, totals = counts[present].cumsum()[:-1], totals[present]
        gains = sums[present].cumsum()[:-1] ** 2 * (1 / totals.cumsum()[:-1] + 1 / totals[::-1].cumsum()[-2::-1])
        gains[(on_left < self.min_leaf) | (on_left > len(rows) - self.min_leaf)] = 0
        gain = float(gains.max())
        place = int((gains >= gain * TIE).argmax()) + 1
        if level_count is not None:
            # Levels that have no row here go to the nearer side.
            left, right = np.split(np.arange(level_count), [(present[place - 1] + present[place]) // 2 + 1])
            return Candidate(gain, LevelSets(variable, left=left, right=right))
        if values is None:
            return Candidate(gain, LevelSets(variable, left=np.sort(present[:place]), right=np.sort(present[place:])))
        return Candidate(gain, _cut(variable, values[present[place - 1 : place + 1]]))


def _whole_numbers(values: Vector) -> tuple[NDArray[np.int64], float]:
    """The values as multiples of a unit, which is the smallest in which no sum of them can overflow."""
    unit = float(np.abs(values).sum()) / 2**62
    return (values / unit).astype(np.int64), unit


def _cut(variable: int, neighbours: Vector) -> Cut:
    below, above = neighbours.tolist()
    middle = below / 2 + above / 2
    # No number lies between neighbouring floats.
    return Cut(variable, at=middle if middle > below else above, gap=above - below)
