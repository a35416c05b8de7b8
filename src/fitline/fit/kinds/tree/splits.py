"""The split of a node that lowers its sum of squares most."""

from __future__ import annotations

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
    left_rows: Indices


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
        self.residuals[rows], unit = _whole_numbers(residuals)
        weight_unit = 1.0
        if sample.weights is not None and self.weights is not None:
            weights, weight_unit = _whole_numbers(sample.weights.take(rows))
            self.weights[rows] = np.maximum(weights, 1)
        found = [one for variable in sample.factors if (one := self._best_sets(variable, rows))]
        found += self._best_cuts(orders) if sample.numeric else []
        if not found:
            return None
        most = max(one.gain for one in found)
        best = min((one for one in found if one.gain >= most * TIE), key=lambda one: one.split.variable)
        return best._replace(gain=best.gain * unit * (unit / weight_unit))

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
                    ranks = sample.ranks[sample.numeric[first + at]].take(order)
                    gains[at] *= ranks[allowed] != ranks[following]
            if (gain := float(gains.max())) > most:
                most = gain
                at, place = divmod(int((gains >= gain * TIE).argmax()), gains.shape[1])
                found.append(_cut(sample, sample.numeric[first + at], block[at], on_left=place + min_leaf, gain=gain))
        return found

    def _best_sets(self, variable: int, rows: Indices) -> Candidate | None:
        """The best division of the levels keeps them in the order of their means (Fisher 1958)."""
        codes, min_leaf = self.sample.predictors[variable].take(rows), self.min_leaf
        counts = np.bincount(codes)
        levels = counts.nonzero()[0]
        if len(levels) < 2:
            return None
        sums = np.bincount(codes, self.residuals.take(rows))
        weights = counts if self.weights is None else np.bincount(codes, self.weights.take(rows))
        means = sums[levels] / weights[levels]
        # Equal means must stay in the order of the levels, whatever the rounding of their sums.
        levels = levels[np.argsort(np.round(means / (np.abs(means).max() or 1), 11), kind="stable")]
        on_left, weights = counts[levels].cumsum()[:-1], weights[levels]
        gains = sums[levels].cumsum()[:-1] ** 2 * (1 / weights.cumsum()[:-1] + 1 / weights[::-1].cumsum()[-2::-1])
        gains[(on_left < min_leaf) | (len(rows) - on_left < min_leaf)] = 0
        gain = float(gains.max())
        left, right = np.split(levels, [int((gains >= gain * TIE).argmax()) + 1])
        goes_left = np.zeros(len(counts), bool)
        goes_left[left] = True
        return Candidate(gain, LevelSets(variable, np.sort(left), np.sort(right)), rows.compress(goes_left.take(codes)))


def _whole_numbers(values: Vector) -> tuple[NDArray[np.int64], float]:
    """The values as multiples of a unit, which is the smallest in which no sum of them can overflow."""
    unit = float(np.abs(values).sum()) / 2**62
    return (values / unit).astype(np.int64), unit


def _cut(sample: Sample, variable: int, order: Indices, on_left: int, gain: float) -> Candidate:
    below, above = sample.predictors[variable][order[on_left - 1 : on_left + 1]].tolist()
    middle = below / 2 + above / 2
    # No number lies between neighbouring floats.
    return Candidate(gain, Cut(variable, at=middle if middle > below else above, gap=above - below), order[:on_left])
