"""The rows that trees grow on, sorted once by each numeric predictor."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Mask, Vector
from fitline.fit.partition.nodes import Predictors

CACHED_CELLS = 40_000


@dataclass(frozen=True, slots=True)
class Sample:
    response: Vector
    weights: Vector | None
    predictors: Predictors
    factors: Sequence[int]
    numeric: Sequence[int]
    orders: Indices  # the rows in the order of each numeric predictor; as they come, if there is none
    ranks: Predictors  # of each predictor's values, with equal ones sharing a rank
    tied: Sequence[bool]  # whether each numeric predictor repeats a value

    @classmethod
    def of(cls, response: Vector, weights: Vector | None, predictors: Predictors, factors: Collection[int]) -> Sample:
        numeric = [at for at in range(len(predictors)) if at not in factors]
        orders = np.array([np.argsort(predictors[at]) for at in numeric] or [np.arange(len(response))])
        ranks = list(predictors)
        for at, order in zip(numeric, orders, strict=False):
            ranks[at] = ranks_of(predictors[at], order)
        return cls(
            response=response,
            weights=weights,
            predictors=predictors,
            factors=sorted(factors),
            numeric=numeric,
            orders=orders,
            ranks=ranks,
            tied=[ranks[at].max() < len(response) - 1 for at in numeric],
        )

    def weight_of(self, rows: Indices) -> float:
        return len(rows) if self.weights is None else float(self.weights[rows].sum())


def ranks_of(values: NDArray[Any], order: Indices) -> NDArray[np.int32]:
    ascending, ranks = values.take(order), np.zeros(len(values), np.int32)
    ranks[order[1:]] = np.cumsum(ascending[1:] != ascending[:-1])
    return ranks


def blocks_of(orders: Indices) -> Iterator[tuple[int, Indices]]:
    """As many orders at a time as stay in the cache, each block with the position of its first."""
    step = max(CACHED_CELLS // orders.shape[1], 1)
    return ((first, orders[first : first + step]) for first in range(0, len(orders), step))


def divided(orders: Indices, goes_left: Mask, on_left: int) -> tuple[Indices, Indices]:
    """The orders of the rows on each side. `goes_left` has a place for every row of the sample."""
    left, right = (np.empty((len(orders), count), np.intp) for count in (on_left, orders.shape[1] - on_left))
    for first, block in blocks_of(orders):
        sides, these = goes_left.take(block).ravel(), slice(first, first + len(block))
        # The default mode would write to a buffer first.
        block.take(sides.nonzero()[0], out=left[these].ravel(), mode="clip")
        block.take((~sides).nonzero()[0], out=right[these].ravel(), mode="clip")
    return left, right
