"""A binary tree of groups of rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Mask

# For each predictor, its numbers or the codes of its levels.
Predictors = Sequence[NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Cut:
    """Values below `at` go left."""

    variable: int
    at: float
    gap: float  # between the fitted values on either side

    def sends_left(self, values: NDArray[Any], left_is_larger: bool) -> Mask:
        return values < self.at


@dataclass(frozen=True, slots=True)
class LevelSets:
    """A level that is in neither set had no row here, and goes with the majority."""

    variable: int
    left: Indices
    right: Indices

    def sends_left(self, values: NDArray[Any], left_is_larger: bool) -> Mask:
        return ~np.isin(values, self.right) if left_is_larger else np.isin(values, self.left)

    def lacks(self, values: NDArray[Any]) -> Mask:
        return ~np.isin(values, np.append(self.left, self.right))


@dataclass(frozen=True, slots=True)
class Fork:
    split: Cut | LevelSets
    gain: float  # the fall in the sum of squares
    complexity: float  # the price of a leaf at which this fork no longer pays
    left: Node
    right: Node

    def sends_left(self, values: NDArray[Any]) -> Mask:
        return self.split.sends_left(values, left_is_larger=self.left.rows >= self.right.rows)

    def divide(self, predictors: Predictors, rows: Indices) -> tuple[Indices, Indices]:
        goes_left = self.sends_left(predictors[self.split.variable].take(rows))
        return rows.compress(goes_left), rows.compress(~goes_left)


@dataclass(frozen=True, slots=True)
class Node:
    rows: int
    mean: float
    squares: float  # the weighted sum of squares about the mean
    fork: Fork | None = None

    def walk(self) -> Iterator[Node]:
        """Each node before its branches, and left before right."""
        yield self
        if self.fork:
            yield from self.fork.left.walk()
            yield from self.fork.right.walk()

    def leaves(self) -> list[Node]:
        return [node for node in self.walk() if not node.fork]

    def forks(self) -> list[Fork]:
        return [node.fork for node in self.walk() if node.fork]

    def pruned(self, price: float) -> Node:
        """Without the forks that do not pay this price for each leaf."""
        fork = self.fork
        if fork is None or fork.complexity <= price:
            return replace(self, fork=None)
        return replace(self, fork=replace(fork, left=fork.left.pruned(price), right=fork.right.pruned(price)))

    def reached(self, predictors: Predictors, rows: Indices) -> Iterator[tuple[Node, Indices]]:
        """Each node in the order of `walk`, with those of the rows that pass through it."""
        yield self, rows
        if self.fork:
            left, right = self.fork.divide(predictors, rows)
            yield from self.fork.left.reached(predictors, left)
            yield from self.fork.right.reached(predictors, right)
