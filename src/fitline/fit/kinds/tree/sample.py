"""The rows that trees grow on, sorted once by each numeric predictor."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Vector
from fitline.fit.partition.nodes import Predictors


@dataclass(frozen=True, slots=True)
class Sample:
    response: Vector
    weights: Vector | None
    predictors: Predictors
    factors: Sequence[int]
    numeric: Sequence[int]
    orders: Indices  # the rows in the order of each numeric predictor; as they come, if there is none
    ranks: Sequence[Indices]  # of each predictor's values, with equal ones sharing a rank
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


def ranks_of(values: NDArray[Any], order: Indices) -> Indices:
    ascending, ranks = values.take(order), np.zeros(len(values), np.int32)
    ranks[order[1:]] = np.cumsum(ascending[1:] != ascending[:-1])
    return ranks  # type: ignore[return-value]


def among(orders: Indices, keep: NDArray[np.bool_]) -> Indices:
    """The orders of some of their rows. `keep` has the shape of `orders`."""
    return orders.compress(keep.ravel()).reshape(len(orders), -1)
