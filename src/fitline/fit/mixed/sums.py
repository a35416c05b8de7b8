"""What a linear mixed model needs besides least squares: cross products by group, in a form that merges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.columns import Chunk, ranked
from fitline.design.grouping import SPARSE, united
from fitline.design.reader import Rows
from fitline.design.spec import DesignSpec
from fitline.fit.least_squares import LeastSquares
from fitline.fit.mixed.factors import Factor
from fitline.fit.passes import blocks
from fitline.fit.passes.keyed_sums import Pool
from fitline.linalg.block import Block
from fitline.linalg.group_blocks import Blocks, Pair, Pattern


class Met(NamedTuple):
    """The pairs of levels of two factors that share rows."""

    first: Indices
    second: Indices
    products: Matrix


@dataclass(frozen=True, slots=True)
class GroupSums:
    """For each factor, arrays with a last axis over its levels."""

    keys: Sequence[pl.DataFrame]
    counts: Sequence[Vector]
    own: Sequence[Matrix]  # the weighted products of its columns with each other
    fixed: Sequence[Matrix]  # and of the shifted fixed columns and the response with its columns
    met: Mapping[Pair, Met]

    def __len__(self) -> int:
        return sum(map(len, self.keys)) + sum(len(one.first) for one in self.met.values())

    def pattern(self) -> Pattern:
        return Pattern(
            widths=list(map(len, self.own)),
            levels=list(map(len, self.keys)),
            meetings={pair: (one.first, one.second) for pair, one in self.met.items()},
        )

    def products(self) -> Blocks:
        """Of all the random columns with each other."""
        own = {(at, at): block for at, block in enumerate(self.own)}
        return own | {pair: one.products for pair, one in self.met.items()}

    @classmethod
    def pooled(cls, parts: Sequence[GroupSums]) -> GroupSums:
        unions = [united(keys) for keys in zip(*(part.keys for part in parts), strict=True)]

        def added(by_part: Sequence[Sequence[Matrix]]) -> list[Matrix]:
            totals = [
                np.zeros((*first.shape[:-1], len(keys))) for first, (keys, _) in zip(by_part[0], unions, strict=True)
            ]
            for factor, (total, (_, places)) in enumerate(zip(totals, unions, strict=True)):
                for own, arrays in zip(places, by_part, strict=True):
                    total[..., own] += arrays[factor]
            return totals

        def renumbered(pair: Pair, side: int) -> Indices:
            places = zip(unions[pair[side]][1], (part.met[pair][side] for part in parts), strict=True)
            return np.concatenate(
                [codes if isinstance(own, slice) else own.take(np.asarray(codes, np.intp)) for own, codes in places]
            )

        met = {
            pair: _met(
                renumbered(pair, 0),
                renumbered(pair, 1),
                np.concatenate([part.met[pair].products for part in parts], -1),
            )
            for pair in parts[0].met
        }
        return cls(
            keys=[keys for keys, _ in unions],
            counts=added([part.counts for part in parts]),
            own=added([part.own for part in parts]),
            fixed=added([part.fixed for part in parts]),
            met=met,
        )

    def combined(self, fixed: Matrix, random: Sequence[Matrix]) -> GroupSums:
        """The sums of other columns: each row of these matrices combines the fixed ones, or one factor's."""

        def both(left: Matrix, products: Matrix, right: Matrix) -> Matrix:
            return np.asarray(right @ np.tensordot(left, products, 1))

        return replace(
            self,
            own=list(map(both, random, self.own, random, strict=True)),
            fixed=[both(fixed, products, right) for products, right in zip(self.fixed, random, strict=True)],
            met={
                (a, b): one._replace(products=both(random[a], one.products, random[b]))
                for (a, b), one in self.met.items()
            },
        )

    def occupied(self) -> GroupSums:
        """Without the levels that no fitted row has."""
        kept = [counts > 0 for counts in self.counts]
        if all(mask.all() for mask in kept):
            return self
        places = [np.cumsum(mask) - 1 for mask in kept]

        def cut(arrays: Sequence[Matrix]) -> list[Matrix]:
            return [array.compress(mask, axis=-1) for array, mask in zip(arrays, kept, strict=True)]

        return GroupSums(
            keys=[keys.filter(mask) for keys, mask in zip(self.keys, kept, strict=True)],
            counts=cut(self.counts),
            own=cut(self.own),
            fixed=cut(self.fixed),
            met={
                (a, b): Met(places[a][one.first], places[b][one.second], one.products)
                for (a, b), one in self.met.items()
            },
        )


def pairs_of(first: Indices, second: Indices) -> tuple[Indices, Indices, Indices]:
    """Each row's place among the distinct pairs of two codes, and the two codes of each such pair."""
    if (outer := _outer_codes(first, second)) is not None:
        codes, inner = ranked(first)
        return codes, inner, outer[inner]
    if (outer := _outer_codes(second, first)) is not None:
        codes, inner = ranked(second)
        return codes, outer[inner], inner
    count = int(second.max()) + 1
    cells = first * count + second
    if cells.max() < SPARSE * len(cells):
        codes, pairs = ranked(cells)
    else:  # nearly every row may have a pair of its own, and then one sort beats a search for each
        pairs, codes = np.unique(cells, return_inverse=True)
    return codes, pairs // count, pairs % count


def _outer_codes(inner: Indices, outer: Indices) -> Indices | None:
    """The outer code that goes with each inner one, if there is only one."""
    found = np.zeros(inner.max(initial=0) + 1, np.intp)
    found[inner] = outer
    return found if np.array_equal(found.take(inner), outer) else None


def products_by(codes: Indices, count: int, left: Matrix, right: Matrix) -> Matrix:
    """The product of each row of `left` with each of `right`, within each of `count` groups."""
    found, scratch = np.empty((len(left), len(right), count)), np.empty(len(codes))
    for j, factor in enumerate(right):
        constant = bool(len(factor)) and factor[0] == 1 and factor.min() == factor.max()
        for i, column in enumerate(left):
            found[i, j] = np.bincount(codes, column if constant else np.multiply(column, factor, out=scratch), count)
    return found


def _block_products_by(codes: Indices, count: int, block: Block, right: Matrix) -> Matrix:
    """As `products_by`, without filling in the columns of a large factor."""
    dense = products_by(codes, count, block.dense, right)
    if not block.sparse:
        return dense
    found = np.zeros((block.width, len(right), count))
    found[block.positions] = dense
    for part in block.sparse:
        cells, size = part.codes * count + codes, len(part.positions) * count
        for at, column in enumerate(right):
            found[part.positions, at] = np.bincount(cells, part.scaled(column), size)[:size].reshape(
                len(part.positions), count
            )
    return found


def _met(first: Indices, second: Indices, products: Matrix) -> Met:
    codes, first, second = pairs_of(first, second)
    sums = [[np.bincount(codes, values, len(first)) for values in row] for row in products]
    return Met(first, second, np.array(sums, float))


def _of_rows(spec: DesignSpec, factors: Sequence[Factor], shift: Vector, rows: Rows) -> Pool[GroupSums]:
    groupings = [factor.grouping(rows).compact() for factor in factors]
    columns = [factor.columns(rows) for factor in factors]
    weighted = columns if rows.weights is None else [one * rows.weights for one in columns]
    fixed = blocks.block_of(spec, rows).subtract(shift)
    codes, counts = [one.codes for one in groupings], [len(one.keys) for one in groupings]
    met = {}
    for a, b in combinations(range(len(factors)), 2):
        pair, first, second = pairs_of(codes[a], codes[b])
        met[a, b] = Met(first, second, products_by(pair, len(first), columns[a], weighted[b]))
    sums = GroupSums(
        keys=[one.keys for one in groupings],
        counts=[np.bincount(own, minlength=count).astype(float) for own, count in zip(codes, counts, strict=True)],
        own=list(map(products_by, codes, counts, columns, weighted, strict=True)),
        fixed=list(map(_block_products_by, codes, counts, [fixed] * len(factors), weighted, strict=True)),
        met=met,
    )
    return Pool(sums)


def sums_of_chunk(spec: DesignSpec, factors: Sequence[Factor], shift: Vector, chunk: Chunk) -> Pool[GroupSums]:
    extra = sum(factor.width for factor in factors)
    return blocks.fold_rows(spec, partial(_of_rows, spec, factors, shift), Pool.merge, extra, chunk)


def group_sums(start: LeastSquares, factors: Sequence[Factor]) -> GroupSums:
    of_chunk = partial(sums_of_chunk, start.spec, factors, start.solution.triangle.shift)
    pool: Pool[GroupSums] = start.source.fold_anywhere(start.spec.reader.request, of_chunk, Pool.merge)
    return pool.total().occupied()
