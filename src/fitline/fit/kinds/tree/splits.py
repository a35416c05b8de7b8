"""The split of a node that lowers its sum of squares most."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fitline.arrays import Indices, Vector
from fitline.fit.kinds.tree.sample import Sample
from fitline.fit.partition.nodes import Cut, LevelSets

TIE = 1 - 1e-11  # gains this close differ only by rounding, so the first predictor and the lowest cut win
CACHED_CELLS = 40_000


class Candidate(NamedTuple):
    gain: float
    split: Cut | LevelSets
    left_rows: Indices


def best_split(sample: Sample, orders: Indices, residuals: Vector, min_leaf: int) -> Candidate | None:
    """`residuals` has a place for every row of the sample, and holds the node's weighted ones."""
    found = [_best_sets(sample, variable, orders[0], residuals, min_leaf) for variable in sample.factors]
    found += _best_cuts(sample, orders, residuals, min_leaf) if sample.numeric else []
    candidates = [one for one in found if one]
    if not candidates:
        return None
    most = max(one.gain for one in candidates)
    return min((one for one in candidates if one.gain >= most * TIE), key=lambda one: one.split.variable)


def _best_cuts(sample: Sample, orders: Indices, residuals: Vector, min_leaf: int) -> list[Candidate | None]:
    """The best of each block of predictors. Residuals sum to zero, so a cut gains s²(1/w + 1/w') for a left sum s."""
    count = orders.shape[1]
    allowed, following = slice(min_leaf - 1, count - min_leaf), slice(min_leaf, count - min_leaf + 1)
    on_left = np.arange(min_leaf, count - min_leaf + 1.0)
    scale = count / (on_left * on_left[::-1])
    found: list[Candidate | None] = []
    most, step = 0.0, max(CACHED_CELLS // count, 1)
    for first in range(0, len(orders), step):
        block = orders[first : first + step]
        gains = residuals.take(block).cumsum(axis=1)[:, allowed]
        if sample.weights is not None:
            weights = sample.weights.take(block)
            on_right = weights[:, ::-1].cumsum(axis=1)[:, ::-1]  # a difference would lose small weights
            scale = 1 / weights.cumsum(axis=1)[:, allowed] + 1 / on_right[:, following]
        gains = np.square(gains)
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


def _cut(sample: Sample, variable: int, order: Indices, on_left: int, gain: float) -> Candidate:
    below, above = sample.predictors[variable][order[on_left - 1 : on_left + 1]].tolist()
    middle = below / 2 + above / 2
    # No number lies between neighbouring floats.
    return Candidate(gain, Cut(variable, at=middle if middle > below else above, gap=above - below), order[:on_left])


def _best_sets(sample: Sample, variable: int, rows: Indices, residuals: Vector, min_leaf: int) -> Candidate | None:
    """The best division of the levels keeps them in the order of their means (Fisher 1958)."""
    codes = sample.predictors[variable].take(rows)
    counts = np.bincount(codes)
    levels = counts.nonzero()[0]
    if len(levels) < 2:
        return None
    sums = np.bincount(codes, residuals.take(rows))
    weights = counts if sample.weights is None else np.bincount(codes, sample.weights.take(rows))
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
