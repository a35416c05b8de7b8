"""The nested trees of cost-complexity pruning, and their errors in cross-validation."""

from collections.abc import Iterator
from dataclasses import replace
from operator import add

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.fit.kinds.tree.growth import Limits, grown
from fitline.fit.kinds.tree.sample import Sample, divided, ranks_of
from fitline.fit.partition.fit import Pruning
from fitline.fit.partition.nodes import Node
from fitline.linalg import threads

FOLDS = 10
SEED = 1984
THREADED_CELLS = 200_000  # with fewer, threads mostly wait for each other


def seeded_folds(sample: Sample) -> Indices:
    """Each row's fold. Rows are dealt in an order that their ranks give, so their order in the data has no effect."""
    rng, count = np.random.default_rng(SEED), len(sample.response)
    places = rng.permutation(count)
    others = (
        [sample.response] if sample.weights is None or not np.ptp(sample.weights) else [sample.response, sample.weights]
    )
    keys = np.zeros(count, np.int64)
    for ranks in [*sample.ranks, *(ranks_of(values, np.argsort(values)) for values in others)]:
        keys += ranks.astype(np.int64) * rng.integers(2**62, dtype=np.int64, size=1)  # it may overflow, as a hash does
    folds = np.empty(count, np.intp)
    folds[np.argsort(keys)] = places % FOLDS
    return folds


def validated(sample: Sample, limits: Limits, folds: Indices) -> tuple[Node, Vector, Pruning]:
    """The whole tree, the price at which each nested tree is cut from it, and their table."""
    count = len(folds)
    shares = [sample.weight_of(np.flatnonzero(folds != fold)) for fold in range(folds.max() + 1)]
    shares = [share / sample.weight_of(np.arange(count)) for share in shares]

    def tree_without(fold: int) -> Node:
        if fold < 0:
            return grown(sample, sample.orders, limits)
        kept = folds != fold
        rows = int(kept.sum())
        own = replace(limits, price=limits.price * shares[fold])
        if rows < limits.fewest <= count:  # or no split, however clear, could be confirmed
            own = replace(own, min_split=rows, min_leaf=max(min(limits.min_leaf, rows // 2), 1))
        return grown(sample, divided(sample.orders, kept, on_left=rows)[0], own)

    left_out = range(-1, len(shares))
    parts = (
        [slice(at, at + 1) for at in range(len(left_out))]
        if count * len(sample.predictors) > THREADED_CELLS
        else [slice(0, len(left_out))]
    )
    whole, *trees = threads.fold(lambda part: [tree_without(fold) for fold in left_out[part]], add, parts)
    prices, leaves, squares = _nested(whole, limits.price)
    # Each tree is best over a range of prices, and is judged at the geometric middle of that.
    middles = np.append(np.inf, np.sqrt(prices[:-1]) * np.sqrt(prices[1:]))
    total = whole.squares or np.nan
    errors, squared = sum(
        _held_out(sample, tree, np.flatnonzero(folds == fold), prices=middles * shares[fold], unit=total)
        for fold, tree in enumerate(trees)
    ) + np.zeros((2, 1))
    pruning = Pruning(
        cp=prices / total,
        leaves=leaves,
        error=squares / total,
        cv_error=errors,
        cv_std_error=np.sqrt(np.maximum(squared - errors**2 / count, 0)),
    )
    return whole, prices, pruning


def _lifetimes(node: Node, ceiling: float = np.inf) -> Iterator[tuple[float, float]]:
    """For each node in the order of `walk`, the prices from which and below which it is a leaf."""
    floor = min(node.fork.complexity, ceiling) if node.fork else -np.inf
    yield floor, ceiling
    if node.fork:
        yield from _lifetimes(node.fork.left, floor)
        yield from _lifetimes(node.fork.right, floor)


def _sums_over_leaves(tree: Node, values: Matrix, prices: Vector) -> Matrix:
    """For each of some falling prices, the sum of the nodes' rows of `values` over the leaves at that price."""
    sums = np.zeros((len(prices), values.shape[1]))
    floors, ceilings = np.array(list(_lifetimes(tree))).T
    starts, stops = np.searchsorted(-prices, -ceilings, "right"), np.searchsorted(-prices, -floors, "right")
    starts[0] = 0  # the root is a leaf even at an infinite price
    for start, stop, row in zip(starts, stops, values, strict=True):
        sums[start:stop] += row
    return sums.T


def _nested(tree: Node, lowest: float) -> tuple[Vector, Indices, Vector]:
    """Each nested tree's lowest price, its leaves and its sum of squares."""
    prices = np.unique([max(floor, lowest) for floor, _ in _lifetimes(tree)])[::-1]
    leaves, squares = _sums_over_leaves(tree, np.array([(1, node.squares) for node in tree.walk()]), prices)
    return prices, leaves.astype(np.intp), squares


def _held_out(sample: Sample, tree: Node, rows: Indices, prices: Vector, unit: float) -> Matrix:
    """At each price, the sum of the rows' weighted squared errors, and the sum of the squares of those."""
    sums = []
    for node, members in tree.reached(sample.predictors, rows):
        errors = np.square(sample.response.take(members) - node.mean) / unit
        if sample.weights is not None:
            errors *= sample.weights.take(members)
        sums.append((errors.sum(), np.square(errors).sum()))
    return _sums_over_leaves(tree, np.array(sums), prices)
