"""The rows that trees grow on, sorted once by each numeric predictor."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Mask, Vector
from fitline.fit.partition.nodes import Predictors

CACHED_CELLS = 40_000
FEW_VALUES = 4096


@dataclass(frozen=True, slots=True)
class Sample:
    """Factors, and numbers that take few values in many rows, are searched by sums by value. Others are sorted."""

    response: Vector
    weights: Vector | None
    predictors: Predictors
    ranks: Predictors  # of each predictor's values, with equal ones sharing a rank
    summed: Mapping[int, Vector | None]  # for each such predictor, its distinct values; None for a factor
    ordinal: Mapping[int, int]  # for each factor that is cut along its levels, their number
    ordered: Sequence[int]  # the predictors that are not summed
    tied: Sequence[bool]  # whether each of those repeats a value
    orders: Indices  # the rows as they come, and then in the order of each of those

    @classmethod
    def of(
        cls,
        response: Vector,
        weights: Vector | None,
        predictors: Predictors,
        factors: Collection[int],
        ordinal: Mapping[int, int],
    ) -> Sample:
        count, ranks = len(response), list(predictors)
        summed: dict[int, Vector | None] = dict.fromkeys(factors)
        orders = {}
        for at in (at for at in range(len(predictors)) if at not in factors):
            order = np.argsort(predictors[at])
            ranks[at] = ranks_of(predictors[at], order)
            if count > CACHED_CELLS and ranks[at].max() < FEW_VALUES:
                summed[at] = np.unique(predictors[at])
            else:
                orders[at] = order
        return cls(
            response=response,
            weights=weights,
            predictors=predictors,
            ranks=[one.astype(np.min_scalar_type(one.max())) for one in ranks],
            summed=summed,
            ordinal=ordinal,
            ordered=list(orders),
            tied=[ranks[at].max() < count - 1 for at in orders],
            orders=np.array([np.arange(count), *orders.values()]),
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
