"""Eliminating a level changes the products of its neighbours with each other. Here are three ways to reach those.

An edge joins a level to one later unknown, its neighbour. Edges are in order of level, and then of unknown. Arrays over
edges have a row for each of the level's own columns. `values` holds a matrix's sparse entries, and last its dense part,
whose lower triangle is in use.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.linalg import blas

from fitline.arrays import Indices, Matrix, Vector

KEPT_PAIRS = 4_000_000  # 32 MB; more are found anew at each use
CROWDED = 0.1  # a level that meets a larger share of the dense unknowns is quicker in a matrix product
SCATTERED_CELLS = 1 << 17  # at a time, which stay in the cache
PANEL_CELLS = 1 << 22  # at a time, which give BLAS hundreds of levels in 32 MB


class Neighbours(Protocol):
    def subtract(self, values: Vector, left: Matrix, right: Matrix) -> None:
        """Take each level's `left.T @ right`, which is symmetric, from the matrix."""

    def add_product(self, values: Vector, left: Matrix, total: Matrix) -> None:
        """Add each level's `left` times the matrix to its `total`."""


@dataclass(frozen=True, slots=True)
class Listed:
    """Pairs of edges, each given once, with the place of their product."""

    first: Indices
    second: Indices
    places: Indices

    def subtract(self, values: Vector, left: Matrix, right: Matrix) -> None:
        products = np.einsum("ap,ap->p", left.take(self.first, axis=1), right.take(self.second, axis=1))
        np.subtract.at(values, self.places, products)

    def add_product(self, values: Vector, left: Matrix, total: Matrix) -> None:
        entries = values.take(self.places)
        mirrored = np.where(self.first == self.second, 0, entries)
        for row, sums in zip(left, total, strict=True):
            np.add.at(sums, self.second, row.take(self.first) * entries)
            np.add.at(sums, self.first, row.take(self.second) * mirrored)


@dataclass(frozen=True, slots=True)
class Scattered:
    """Levels with equally many neighbours in the dense part, which are few."""

    edges: Indices  # by neighbour and level
    unknowns: Indices
    size: int
    kept: tuple[Indices, Indices, Indices] | None = None  # what `pairs` gives

    def subtract(self, values: Vector, left: Matrix, right: Matrix) -> None:
        first, second, places = self.kept or self.pairs()
        left, right = left.take(self.edges, axis=1), right.take(self.edges, axis=1)
        products = np.einsum("apg,apg->pg", left.take(first, axis=1), right.take(second, axis=1))
        np.subtract.at(values[-(self.size**2) :], places.ravel(), products.ravel())

    def add_product(self, values: Vector, left: Matrix, total: Matrix) -> None:
        first, second, places = self.kept or self.pairs()
        pair = np.empty((len(self.edges),) * 2, np.intp)
        pair[first, second] = pair[second, first] = np.arange(len(first))
        entries = values[-(self.size**2) :].take(places).take(pair, axis=0)
        total[:, self.edges] += np.einsum("adg,deg->aeg", left.take(self.edges, axis=1), entries)

    def pairs(self) -> tuple[Indices, Indices, Indices]:
        """Each pair of neighbours, and its place for each level. These may outnumber the rows by far."""
        order = np.arange(len(self.edges))
        first, second = np.nonzero(order[:, None] <= order)
        places = (self.unknowns * self.size).take(first, axis=0)
        places += self.unknowns.take(second, axis=0)
        return first, second, places


@dataclass(frozen=True, slots=True)
class Panel:
    """Levels with many neighbours in the dense part, which are spread over a full row each."""

    edges: Indices
    cells: Indices
    levels: int
    size: int

    def subtract(self, values: Vector, left: Matrix, right: Matrix) -> None:
        dense = dense_part(values, self.size)
        for one, other in zip(left, right, strict=True):
            blas.dgemm(-1, self._spread(one), self._spread(other), beta=1, c=dense, trans_b=True, overwrite_c=True)

    def add_product(self, values: Vector, left: Matrix, total: Matrix) -> None:
        for row, sums in zip(left, total, strict=True):
            product = blas.dsymm(1, dense_part(values, self.size), self._spread(row), lower=True)
            sums[self.edges] += product.T.take(self.cells)

    def _spread(self, row: Vector) -> Matrix:
        panel = np.zeros(self.levels * self.size)
        panel[self.cells] = row.take(self.edges)
        return panel.reshape(self.levels, self.size).T


def dense_part(values: Vector, size: int) -> Matrix:
    """A view, in the order that LAPACK works in."""
    return values[len(values) - size**2 :].reshape(size, size).T


def in_dense_part(starts: Indices, degrees: Indices, unknowns: Indices, size: int) -> Iterator[Neighbours]:
    """For levels whose edges into the dense part begin at `starts`. `unknowns` count from that part's first."""
    crowded = degrees > CROWDED * size
    few = np.sum(degrees[~crowded] ** 2) / 2 < KEPT_PAIRS
    for degree in np.unique(degrees[~crowded]).tolist():
        for levels in _batches(np.flatnonzero(degrees == degree), SCATTERED_CELLS // degree**2):
            edges = starts[levels] + np.arange(degree)[:, None]
            scattered = Scattered(edges, unknowns[edges], size)
            yield replace(scattered, kept=scattered.pairs()) if few else scattered
    for levels in _batches(np.flatnonzero(crowded), PANEL_CELLS // size):
        rows, edges = edges_from(starts[levels], degrees[levels])
        yield Panel(edges, rows * size + unknowns[edges], len(levels), size)


def edges_from(starts: Indices, counts: Indices) -> tuple[Indices, Indices]:
    """For runs of edges, one after another: the number of each edge's run, and the edge."""
    runs = np.repeat(np.arange(len(starts)), counts)
    return runs, np.arange(len(runs)) + (starts + counts - np.cumsum(counts))[runs]


def _batches(levels: Indices, most: int) -> list[Indices]:
    step = max(most, 1)
    return [levels[at : at + step] for at in range(0, len(levels), step)]
