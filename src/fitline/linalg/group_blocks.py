"""A symmetric matrix with a small block for each level of some factors, and for each pair of levels that meet.

The largest factor, and those that it is nested in, are eliminated level by level, which fills in nothing outside the
crossed remainder. That alone is dense. Blocks have a last axis over levels or pairs.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Indices, Matrix, Vector
from fitline.errors import ModelError

Pair: TypeAlias = tuple[int, int]  # two factors, the earlier first; a factor with itself stands for its own blocks
Blocks: TypeAlias = Mapping[Pair, Matrix]
Meetings: TypeAlias = Mapping[Pair, tuple[Indices, Indices]]

MOST_DENSE = 20_000  # columns; their matrix takes 3.2 GB


class _Front(NamedTuple):
    """The levels of a factor that have equally many later unknowns for neighbours."""

    levels: Indices
    couplings: Indices  # where their products with the neighbours are stored
    among: Indices  # where the neighbours' products with each other are
    halves: Matrix  # an entry and its mirror image are stored as one


class _Stage(NamedTuple):
    factor: int
    fronts: list[_Front]
    couplings: Indices  # of all levels, in the order of a compressed sparse row matrix
    columns: Indices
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
        largest = sorted(range(len(self.widths)), key=lambda at: -self.widths[at] * self.levels[at])
        chain = largest[:1]
        for factor in sorted(largest[1:], key=lambda at: -self.levels[at]):
            if len(self.meetings[min(chain[-1], factor), max(chain[-1], factor)][0]) == self.levels[chain[-1]]:
                chain.append(factor)
        return chain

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
            return _Stage(factor, [], *(np.zeros(0, np.intp),) * 3)
        rows, columns = np.divmod(self._stored, self.size)
        couplings = np.flatnonzero((rows >= own.start) & (rows < own.stop) & (columns >= own.stop))
        rows, columns = rows[couplings], columns[couplings]
        row_starts = np.searchsorted(rows, np.arange(own.start, own.stop + 1))
        starts, degrees, fronts = row_starts[:-1].reshape(-1, count), np.diff(row_starts[: count + 1]), []
        for degree in np.unique(degrees):
            levels = np.flatnonzero(degrees == degree)
            at = starts[:, None, levels] + np.arange(degree)[:, None]
            among = self._places(columns[at[0]][:, None], columns[at[0]])
            fronts.append(_Front(levels, couplings[at], among, halves=(1 + np.eye(degree)[:, :, None]) / 2))
        return _Stage(factor, fronts, couplings=couplings, columns=columns - own.stop, row_starts=row_starts)

    def of_factor(self, vectors: Matrix, factor: int) -> Matrix:
        """A factor's part of some vectors of unknowns, by column and level."""
        return vectors[..., self.slices[factor]].reshape(*vectors.shape[:-1], self.widths[factor], -1)

    def joined(self, parts: Sequence[Matrix]) -> Matrix:
        """The reverse of `of_factor`, from each factor's part."""
        flat = [part.reshape(*part.shape[:-2], -1) for part in parts]
        if len(flat) == 1:
            return flat[0]
        return np.concatenate([flat[at] for at in np.argsort([own.start for own in self.slices])], axis=-1)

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
            for front in stage.fronts:
                coupling = values[front.couplings]
                values[front.couplings] = solved = np.einsum("abg,bdg->adg", inverse[:, :, front.levels], coupling)
                update = np.einsum("adg,aeg->deg", coupling, solved)
                update *= front.halves
                np.subtract.at(values, front.among.ravel(), update.ravel())
            inverses.append(inverse)
            couplings.append(self._coupling(stage, values))
            log_determinant += log_pivots
        if self.dense_size:
            root, failed = lapack.dpotrf(self.dense(values), lower=True, overwrite_a=True, clean=False)
            log_determinant += np.nan if failed else 2 * np.log(root.diagonal()).sum()
        return Factored(self, values, inverses=inverses, couplings=couplings, log_determinant=log_determinant)

    def dense(self, values: Vector) -> Matrix:
        """A view of the remainder, whose lower triangle is in use."""
        return values[self.sparse_count :].reshape(self.dense_size, self.dense_size).T

    def _coupling(self, stage: _Stage, values: Vector) -> Any:
        if not stage.fronts:
            return None
        from scipy.sparse import csr_array

        own = self.slices[stage.factor]
        shape = (own.stop - own.start, self.size - own.stop)
        return csr_array((values[stage.couplings], stage.columns, stage.row_starts), shape=shape)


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
            for front in stage.fronts:
                solved = values[front.couplings]
                values[front.couplings] = across = -np.einsum("adg,deg->aeg", solved, values[front.among])
                own[:, :, front.levels] -= np.einsum("aeg,beg->abg", across, solved)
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
