"""Growing a tree, and finding the price of a leaf at which each fork stops paying."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline.arrays import Indices, Vector
from fitline.fit.kinds.tree.sample import Sample, divided
from fitline.fit.kinds.tree.splits import Search
from fitline.fit.partition.nodes import Fork, Node
from fitline.linalg.threads import stop_if_abandoned

DEEPEST = 30  # as in rpart
NO_GAIN = 1e-12  # of a node's sum of squares: rounding


@dataclass(frozen=True, slots=True)
class Limits:
    min_split: int
    min_leaf: int
    price: float  # what a split must gain, on average with those that it leads to
    patience: int = DEEPEST  # how many splits in a row may gain less, in the hope of a better one below

    @property
    def fewest(self) -> int:
        """The rows that a split needs."""
        return max(self.min_split, 2 * self.min_leaf)


class Link(NamedTuple):
    """Splits that are pruned together."""

    gain: float
    splits: int

    @property
    def complexity(self) -> float:
        return self.gain / self.splits


def centred(sample: Sample, rows: Indices) -> tuple[Node, Vector]:
    """The rows as a leaf, and their weighted residuals."""
    residuals = sample.response.take(rows)
    origin = float(residuals[0])
    residuals -= origin  # so that equal values leave no residual
    weights = None if sample.weights is None else sample.weights.take(rows)
    shift = float(residuals.sum() / len(rows) if weights is None else (weights * residuals).sum() / weights.sum())
    residuals -= shift
    weighted = residuals if weights is None else weights * residuals
    return Node(rows=len(rows), mean=origin + shift, squares=float((weighted * residuals).sum())), weighted


def grown(sample: Sample, orders: Indices, limits: Limits) -> Node:
    """The tree of the rows in `orders`, pruned at the limits' price."""
    search, goes_left = Search(sample, limits.min_leaf), np.empty(len(sample.response), bool)

    def grow(orders: Indices, depth: int, budget: float, weak: int) -> tuple[Node, Link | None]:
        """`budget` is the most that splits here could gain, less the price of those that lead here."""
        stop_if_abandoned()
        rows = orders[0]
        leaf, weighted = centred(sample, rows)
        budget = min(budget, leaf.squares)
        if leaf.rows < limits.fewest or depth == DEEPEST or budget <= limits.price:
            return leaf, None
        best = search.best(orders, weighted)
        if best is None or best.gain <= NO_GAIN * leaf.squares:
            return leaf, None
        weak = weak + 1 if best.gain <= limits.price else 0
        if weak > limits.patience:
            return leaf, None
        gain, split = best
        goes_left[rows] = to_left = split.sends_left(sample.predictors[split.variable].take(rows), left_is_larger=False)
        sides = list(divided(orders, goes_left, on_left=int(np.count_nonzero(to_left))))
        del orders, rows, weighted  # or a long, thin tree would hold all rows at each depth
        left, left_link = grow(sides.pop(0), depth=depth + 1, budget=budget - limits.price, weak=weak)
        right, right_link = grow(sides.pop(0), depth=depth + 1, budget=budget - limits.price, weak=weak)
        link = _linked(gain, [one for one in (left_link, right_link) if one])
        if link.complexity <= limits.price:
            return leaf, None
        fork = Fork(split=split, gain=gain, complexity=link.complexity, left=left, right=right)
        return Node(rows=leaf.rows, mean=leaf.mean, squares=leaf.squares, fork=fork), link

    return grow(orders, depth=0, budget=np.inf, weak=0)[0]


def _linked(gain: float, branches: list[Link]) -> Link:
    """A branch that gains more for each split than its parent lasts as long as the parent, and helps to pay for it."""
    link = Link(gain, splits=1)
    for branch in sorted(branches, key=lambda one: -one.complexity):
        if branch.complexity >= link.complexity:
            link = Link(link.gain + branch.gain, splits=link.splits + branch.splits)
    return link
