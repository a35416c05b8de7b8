"""A symmetric matrix with a small block for each level of some factors, and for each pair of levels that meet.

The largest factor, and those that it is nested in, are eliminated level by level, which fills in nothing outside the
crossed remainder. That alone is dense. Blocks have a last axis over levels or pairs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Indices, Matrix, Vector
from fitline.errors import ModelError
from fitline.linalg.neighbours import Listed, Neighbours, dense_part, edges_from, in_dense_part

type Pair = tuple[int, int]  # two factors, the earlier first; a factor with itself stands for its own blocks
type Blocks = Mapping[Pair, Matrix]
type Meetings = Mapping[Pair, tuple[Indices, Indices]]

MOST_DENSE = 20_000  # columns; their matrix takes 3.2 GB, and a search holds up to three


class _Stage(NamedTuple):
    """The elimination of one factor, whose levels have edges to later unknowns."""

    factor: int
    levels: Indices  # of each edge
    couplings: Indices  # where the products along the edges are stored, by own column and edge
    neighbours: list[Neighbours]
    columns: Indices  # of the couplings as a compressed sparse row matrix
    row_starts: Indices


class Pattern:
    """Where the blocks lie. A factor's unknowns are its first column for each level, then its second, and so on."""

    def __init__(self, widths: Sequence[int], levels: Sequence[int], meetings: Meetings) -> None:
        self.widths, self.levels, self.meetings = widths, levels, meetings
        chain = self._nested_chain()
        self.slices, self.size = [slice(0)] * len(widths), 0
        for factor in dict.fromkeys([*chain, *range(len(widths))]):
            self.slices[factor] = slice(self.size, self.size + widths[factor] * levels[factor])
            self.size = self.slices[factor].stop
        self.dense_start = self.slices[chain[-1]].stop
        self.dense_size = self.size - self.dense_start
        if self.dense_size > MOST_DENSE:
            raise ModelError(
                f"The groupings that are crossed with the largest one have {self.dense_size:,} effects, and the limit "
                f"is {MOST_DENSE:,}. Leave out a grouping or a slope, or merge levels."
            )
        own = {(factor, factor): (np.arange(count),) * 2 for factor, count in enumerate(levels)}
        self.entries = {
            (first, second): (self._unknowns(first, rows)[:, None], self._unknowns(second, columns)[None])
            for (first, second), (rows, columns) in {**own, **meetings}.items()
        }
        keys = [(i * self.size + j)[i <= j] for i, j in (self.entries[factor, factor] for factor in chain)]
        keys += [self._keys(*self.entries[pair]).ravel() for pair in meetings if {*pair} & {*chain}]
        self._stored = np.sort(np.concatenate(keys))
        self.places = {pair: self._places(*ends) for pair, ends in self.entries.items()}
        self.diagonal = self._places(np.arange(self.size), np.arange(self.size))
        self.sparse_count = len(self._stored)
        self.stages = [self._stage(factor) for factor in chain]

    def _nested_chain(self) -> list[int]:
        """Factors, each nested in the next, that together have the most unknowns."""

        def unknowns(chain: list[int]) -> int:
            return sum(self.widths[at] * self.levels[at] for at in chain)

        chains: list[list[int]] = []
        for factor in sorted(range(len(self.widths)), key=lambda at: self.levels[at]):
            around = [chain for chain in chains if self._is_nested(factor, chain[0])]
            chains.append([factor, *max(around, key=unknowns, default=[])])
        return max(chains, key=unknowns)

    def _is_nested(self, inner: int, outer: int) -> bool:
        return len(self.meetings[min(inner, outer), max(inner, outer)][0]) == self.levels[inner]

    def _unknowns(self, factor: int, levels: Indices) -> Indices:
        starts: Indices = self.slices[factor].start + self.levels[factor] * np.arange(self.widths[factor])
        return starts[:, None] + levels

    def _keys(self, rows: Indices, columns: Indices) -> Indices:
        return np.asarray(np.minimum(rows, columns) * self.size + np.maximum(rows, columns))

    def _places(self, rows: Indices, columns: Indices) -> Indices:
        first, second = np.minimum(rows, columns), np.maximum(rows, columns)
        places = first * self.dense_size + second + (len(self._stored) - self.dense_start * (self.dense_size + 1))
        if (sparse := first < self.dense_start).any():
            places[sparse] = np.searchsorted(self._stored, first[sparse] * self.size + second[sparse])
        return np.asarray(places)

    def _stage(self, factor: int) -> _Stage:
        own, count = self.slices[factor], self.levels[factor]
        if own.stop == self.size:
            none = np.zeros(0, np.intp)
            return _Stage(factor, levels=none, couplings=none, neighbours=[], columns=none, row_starts=none)
        rows, columns = np.divmod(self._stored, self.size)
        couplings = np.flatnonzero((rows >= own.start) & (rows < own.stop) & (columns >= own.stop))
        rows, columns = rows[couplings], columns[couplings]
        row_starts = np.searchsorted(rows, np.arange(own.start, own.stop + 1))
        starts, ends = row_starts[:count], row_starts[1 : count + 1]
        # Each level's first neighbours are those that it is nested in, and all levels have equally many.
        nested = int(np.count_nonzero(columns[: ends[0]] < self.dense_start))
        neighbours: list[Neighbours] = []
        for firsts in starts + np.arange(nested)[:, None]:
            levels, second = edges_from(firsts, ends - firsts)
            first = firsts[levels]
            neighbours.append(Listed(first, second, self._places(columns[first], columns[second])))
        if self.dense_size:
            crossed = starts + nested
            neighbours += in_dense_part(crossed, ends - crossed, columns - self.dense_start, self.dense_size)
        return _Stage(
            factor,
            levels=rows[: ends[-1]] - own.start,
            couplings=couplings.reshape(self.widths[factor], -1),
            neighbours=neighbours,
            columns=columns - own.stop,
            row_starts=row_starts,
        )

    def of_factor(self, vectors: Matrix, factor: int) -> Matrix:
        """A factor's part of some vectors of unknowns, by column and level."""
        return vectors[..., self.slices[factor]].reshape(*vectors.shape[:-1], self.widths[factor], -1)

    def joined(self, parts: Sequence[Matrix]) -> Matrix:
        """The reverse of `of_factor`, from each factor's part."""
        flat = [part.reshape(*part.shape[:-2], -1) for part in parts]
        if len(flat) == 1:
            return flat[0]
        return np.concatenate([flat[at] for at in np.argsort([own.start for own in self.slices])], axis=-1)

    def transformed(self, matrices: Sequence[Matrix], vectors: Matrix) -> Matrix:
        """Each level's unknowns times the matrix of its factor."""
        return self.joined([matrix @ self.of_factor(vectors, at) for at, matrix in enumerate(matrices)])

    def times(self, blocks: Blocks, between: Any, vectors: Matrix) -> Matrix:
        """The matrix times each of some vectors. `between` is from `between_factors`, if there are several."""
        own = [times_blocks(blocks[at, at], self.of_factor(vectors, at)) for at in range(len(self.widths))]
        return self.joined(own) if between is None else np.asarray(self.joined(own) + (between @ vectors.T).T)

    def between_factors(self, blocks: Blocks) -> Any:
        """The blocks that join different factors, as a sparse symmetric matrix."""
        from scipy.sparse import csr_array

        rows, columns, values = (
            np.concatenate([part.ravel() for part in parts])
            for parts in zip(
                *(np.broadcast_arrays(*self.entries[pair], blocks[pair]) for pair in self.meetings), strict=True
            )
        )
        half = csr_array((values, (rows, columns)), shape=(self.size, self.size))
        return half + half.T

    def factored(self, blocks: Blocks) -> Factored:
        """Of the identity plus the blocks, which must be positive semidefinite."""
        values = np.zeros(self.sparse_count + self.dense_size**2)
        for pair, block in blocks.items():
            values[self.places[pair]] = block
        values[self.diagonal] += 1
        inverses, couplings, log_determinant = [], [], 0.0
        for stage in self.stages:
            inverse, log_pivots = _inverted(values[self.places[stage.factor, stage.factor]])
            if stage.neighbours:
                coupling = values[stage.couplings]
                solved = np.einsum("abe,be->ae", inverse.take(stage.levels, axis=2), coupling)
                values[stage.couplings] = solved
                for neighbours in stage.neighbours:
                    neighbours.subtract(values, coupling, solved)
            inverses.append(inverse)
            couplings.append(self._coupling(stage, values))
            log_determinant += log_pivots
        if self.dense_size:
            root, failed = lapack.dpotrf(self.dense(values), lower=True, overwrite_a=True, clean=False)
            log_determinant += np.nan if failed else 2 * np.log(root.diagonal()).sum()
        return Factored(self, values, inverses=inverses, couplings=couplings, log_determinant=log_determinant)

    def dense(self, values: Vector) -> Matrix:
        """A view of the remainder, whose lower triangle is in use."""
        return dense_part(values, self.dense_size)

    def _coupling(self, stage: _Stage, values: Vector) -> Any:
        if not stage.neighbours:
            return None
        from scipy.sparse import csr_array

        own = self.slices[stage.factor]
        shape = (own.stop - own.start, self.size - own.stop)
        return csr_array((values[stage.couplings].ravel(), stage.columns, stage.row_starts), shape=shape)


@dataclass(frozen=True, slots=True)
class Factored:
    pattern: Pattern
    values: Vector
    inverses: list[Matrix]  # of each stage's own blocks, as the earlier stages left them
    couplings: list[Any]  # those inverses times the stage's products with later unknowns
    log_determinant: float

    def solve(self, vectors: Matrix) -> Matrix:
        """The inverse times each row."""
        pattern, found = self.pattern, vectors.copy()
        stages = list(zip(pattern.stages, self.inverses, self.couplings, strict=True))
        for stage, _, coupling in stages:
            if coupling is not None:
                own = pattern.slices[stage.factor]
                found[:, own.stop :] -= (coupling.T @ found[:, own].T).T
        if pattern.dense_size:
            rest = found[:, pattern.dense_start :]
            rest[:] = lapack.dpotrs(pattern.dense(self.values), rest.T, lower=True)[0].T
        for stage, inverse, coupling in reversed(stages):
            own = pattern.slices[stage.factor]
            found[:, own] = times_blocks(inverse, pattern.of_factor(found, stage.factor)).reshape(len(found), -1)
            if coupling is not None:
                found[:, own] -= (coupling @ found[:, own.stop :].T).T
        return found

    def inverse_blocks(self) -> dict[Pair, Matrix]:
        """The inverse, where the matrix has blocks (Takahashi, Fagan and Chen 1973)."""
        pattern, values = self.pattern, self.values.copy()
        if pattern.dense_size:
            lapack.dpotri(pattern.dense(values), lower=True, overwrite_c=True)
        for stage, inverse in zip(reversed(pattern.stages), reversed(self.inverses), strict=True):
            own = inverse.copy()
            if stage.neighbours:
                solved, across = values[stage.couplings], np.zeros(stage.couplings.shape)
                for neighbours in stage.neighbours:
                    neighbours.add_product(values, solved, across)
                values[stage.couplings] = -across
                own += np.add.reduceat(across[:, None] * solved, stage.row_starts[: own.shape[2]], axis=2)
            values[pattern.places[stage.factor, stage.factor]] = own
        return {pair: values[places] for pair, places in pattern.places.items()}


def times_blocks(blocks: Matrix, parts: Matrix) -> Matrix:
    """Each level's block times its part of each vector."""
    return np.asarray(np.einsum("abg,mbg->mag", blocks, parts))


def _inverted(blocks: Matrix) -> tuple[Matrix, float]:
    """Each block's inverse, in place, and the sum of their log determinants."""
    log_determinant = 0.0
    for at in range(len(blocks)):
        log_determinant += float(np.log(blocks[at, at]).sum())
        share, column = 1 / blocks[at, at], blocks[:, at].copy()
        row = blocks[at] * share
        blocks -= column[:, None] * row
        blocks[at], blocks[:, at] = row, -column * share
        blocks[at, at] = share
    return blocks, log_determinant
