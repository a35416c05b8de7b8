"""Columns outside the formula that say how rows belong together: their group, or their order."""

from collections.abc import Callable
from operator import add
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.columns import Chunk, Column, Numbers
from fitline.data.levels import level_number
from fitline.data.sources.frames import with_sequence
from fitline.design.grouping import Grouping
from fitline.design.reader import Rows
from fitline.errors import DataError, quoted
from fitline.fit.model import Model
from fitline.fit.observations import join_rows
from fitline.fit.passes.keyed_sums import KeyedSums, Pool
from fitline.fit.recipe import GIVEN
from fitline.linalg.block import grouped_products, grouped_sums

LARGE_BLOCK_CELLS = 6_500_000  # each block makes a matrix for each group, so there should be few blocks


def with_key[Fitted: Model](fit: Fitted, what: str, given: Any) -> tuple[Fitted, str]:
    """The fit on a source that has the key, which is a column's name or a value for each row, and the key's name."""
    fit = fit.verified()
    if isinstance(given, str):
        if fit.source.rereadable:
            fit.source.require([given])
        return fit, given
    source = with_sequence(fit.source, GIVEN[what], given, "labels" if what == "groups" else "value")
    return fit.on(source), GIVEN[what]


def group_sums(fit: Model, name: str, values: Callable[[Rows], Matrix], extra: int = 0) -> Matrix:
    """A column for each group of the fitted rows: their number, and then the sums of the `values`."""

    def step_for(chunk: Chunk) -> Callable[[Rows], Pool[KeyedSums]]:
        grouping = Grouping.of({name: chunk.columns[name]})

        def step(rows: Rows) -> Pool[KeyedSums]:
            own = _of_rows(grouping, name, rows, chunk)
            counts = np.bincount(own.codes, minlength=len(own.keys))
            return Pool(KeyedSums(own.keys, np.vstack([counts, grouped_sums(values(rows), own.codes, len(own.keys))])))

        return step

    sums = fit.fold_with({name: "labels"}, step_for, Pool.merge, extra).total().sums
    return sums.compress(sums[0] > 0, axis=1)


def group_products(fit: Model, name: str, values: Callable[[Rows], Matrix], extra: int = 0) -> Matrix:
    """For each group of the fitted rows, the products of the `values` with each other."""

    def step_for(chunk: Chunk) -> Callable[[Rows], Pool[KeyedSums]]:
        grouping = Grouping.of({name: chunk.columns[name]})

        def step(rows: Rows) -> Pool[KeyedSums]:
            own = _of_rows(grouping, name, rows, chunk)
            return Pool(KeyedSums(own.keys, grouped_products(values(rows), own.codes, len(own.keys))))

        return step

    pool = fit.fold_with({name: "labels"}, step_for, Pool.merge, extra, least=LARGE_BLOCK_CELLS // (extra + 1))
    products = pool.total().sums.transpose(2, 0, 1)
    occupied = np.einsum("gii->g", products) > 0
    return np.asarray(products if occupied.all() else products[occupied])


def _of_rows(grouping: Grouping, name: str, rows: Rows, chunk: Chunk) -> Grouping:
    codes = grouping.codes[rows.scope.indices - chunk.start]
    _require_present(name, rows, codes < 0)
    return Grouping(codes, grouping.keys).compact()


def label_hashes(grouping: Grouping) -> Indices:
    """A number for each group that is the same in every chunk."""
    return grouping.keys.cast(pl.String).hash_rows().to_numpy().view(np.int64)


def in_order(
    fit: Model,
    order: str | None,
    values: Callable[[Rows], Matrix],
    groups: str | None = None,
    between: tuple[float, float] = (-np.inf, np.inf),
) -> tuple[Matrix, Vector, Indices]:
    """The `values` of the rows whose order lies `between` two limits, sorted by group and order, with both of these.

    Without a column for it, the order is the rows' own.
    """

    def step_for(chunk: Chunk) -> Callable[[Rows], list[list[NDArray[Any]]]]:
        times = None if order is None else _times(order, chunk.columns[order])
        grouping = Grouping.of({groups: chunk.columns[groups]}) if groups else None
        labels = None if grouping is None else label_hashes(grouping)

        def step(rows: Rows) -> list[list[NDArray[Any]]]:
            at = rows.scope.indices - chunk.start
            own = rows.scope.indices.astype(float) if times is None else times[at]
            _require_present(order or "", rows, np.isnan(own))
            codes = np.zeros(len(at), np.intp)
            if grouping is not None and labels is not None:
                _require_present(groups or "", rows, grouping.codes[at] < 0)
                codes = labels[grouping.codes[at]]
            inside = (own >= between[0]) & (own <= between[1])
            return [[part if inside.all() else part.compress(inside, axis=-1) for part in (values(rows), own, codes)]]

        return step

    also: Any = ({order: "value"} if order else {}) | ({groups: "labels"} if groups else {})
    found, times, codes = join_rows(fit.fold_with(also, step_for, add, fit.spec.width))
    if groups or np.any(times[1:] < times[:-1]):
        ranks = np.lexsort([times, codes]) if groups else np.argsort(times, kind="stable")
        return found.take(ranks, axis=-1), times[ranks], codes[ranks]
    return found, times, codes


def _times(name: str, column: Column) -> Vector:
    if isinstance(column, Numbers):
        return np.asarray(column.values[:], float)
    if column.kind == "text" and not column.ordered:
        raise DataError(f"Column {quoted(name)} holds text, which has no order. Use numbers or dates.")
    ranks = np.arange(len(column.levels)) if column.kind == "text" else list(map(level_number, column.levels))
    return np.asarray(np.append(ranks, np.nan)[column.codes])


def _require_present(name: str, rows: Rows, missing: NDArray[np.bool_]) -> None:
    if missing.any():
        raise DataError(
            f"{quoted(name.strip('()'))} is missing in row {rows.scope.positions[int(missing.argmax())] + 1}, which "
            "the fit uses. Fill it in, or drop the row and fit again."
        )
