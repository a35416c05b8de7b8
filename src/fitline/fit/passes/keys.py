"""Columns outside the formula that say how rows belong together: their group, or their order."""

from collections.abc import Callable, Sequence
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

type Groups = str | tuple[str, ...] | None  # one column, several or none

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


def with_groups[Fitted: Model](fit: Fitted, given: Any) -> tuple[Fitted, Groups]:
    """As `with_key`, where a list may also name several columns."""
    texts = isinstance(given, list | tuple) and all(isinstance(one, str) for one in given)
    # A label for each row may happen to be a column's name, but the labels then repeat.
    if (
        not texts
        or len(set(given)) < len(given) == fit.tally.read
        or (given and set(given).isdisjoint(fit.source.names))
    ):
        return with_key(fit, "groups", given)
    names = tuple(with_key(fit, "groups", name)[1] for name in dict.fromkeys(given))
    return fit.verified(), names[0] if len(names) == 1 else names or None


def key_names(groups: Groups) -> tuple[str, ...]:
    return (groups,) if isinstance(groups, str) else groups or ()


def group_codes(fit: Model, names: Sequence[str]) -> Indices:
    """The group of each fitted row, numbered from 0."""

    def step_for(chunk: Chunk) -> Callable[[Rows], list[list[NDArray[Any]]]]:
        grouping = _grouping(names, chunk)
        labels = label_hashes(grouping)
        return lambda rows: [[labels[_codes(grouping, rows, chunk)]]]

    [labels] = join_rows(fit.fold_with(dict.fromkeys(names, "labels"), step_for, add))
    return np.unique(labels, return_inverse=True)[1]


def group_sums(fit: Model, groups: Groups, values: Callable[[Rows], Matrix], extra: int = 0) -> Matrix:
    """A column for each group of the fitted rows: their number, and then the sums of the `values`."""
    names = key_names(groups)

    def step_for(chunk: Chunk) -> Callable[[Rows], Pool[KeyedSums]]:
        grouping = _grouping(names, chunk)

        def step(rows: Rows) -> Pool[KeyedSums]:
            own = _of_rows(grouping, rows, chunk)
            counts = np.bincount(own.codes, minlength=len(own.keys))
            return Pool(KeyedSums(own.keys, np.vstack([counts, grouped_sums(values(rows), own.codes, len(own.keys))])))

        return step

    sums = fit.fold_with(dict.fromkeys(names, "labels"), step_for, Pool.merge, extra).total().sums
    return sums.compress(sums[0] > 0, axis=1)


def group_products(fit: Model, name: str, values: Callable[[Rows], Matrix], extra: int = 0) -> Matrix:
    """For each group of the fitted rows, the products of the `values` with each other."""

    def step_for(chunk: Chunk) -> Callable[[Rows], Pool[KeyedSums]]:
        grouping = Grouping.of({name: chunk.columns[name]})

        def step(rows: Rows) -> Pool[KeyedSums]:
            own = _of_rows(grouping, rows, chunk)
            return Pool(KeyedSums(own.keys, grouped_products(values(rows), own.codes, len(own.keys))))

        return step

    pool = fit.fold_with({name: "labels"}, step_for, Pool.merge, extra, least=LARGE_BLOCK_CELLS // (extra + 1))
    products = pool.total().sums.transpose(2, 0, 1)
    occupied = np.einsum("gii->g", products) > 0
    return np.asarray(products if occupied.all() else products[occupied])


def _grouping(names: Sequence[str], chunk: Chunk) -> Grouping:
    return Grouping.of({name: chunk.columns[name] for name in names})


def _codes(grouping: Grouping, rows: Rows, chunk: Chunk) -> Indices:
    at = rows.scope.indices - chunk.start
    if (codes := grouping.codes[at]).min(initial=0) < 0:
        for name in grouping.keys.columns:
            _require_present(name, rows, _grouping([name], chunk).codes[at] < 0)
    return codes


def _of_rows(grouping: Grouping, rows: Rows, chunk: Chunk) -> Grouping:
    return Grouping(_codes(grouping, rows, chunk), grouping.keys).compact()


def label_hashes(grouping: Grouping) -> Indices:
    """A number for each group that is the same in every chunk."""
    return grouping.keys.cast(pl.String).hash_rows().to_numpy().view(np.int64)


def in_order(
    fit: Model,
    order: str | None,
    values: Callable[[Rows], Matrix],
    groups: Groups = None,
    between: tuple[float, float] = (-np.inf, np.inf),
) -> tuple[Matrix, Vector, Indices]:
    """The `values` of the rows whose order lies `between` two limits, sorted by group and order, with both of these.

    Without a column for it, the order is the rows' own.
    """

    def step_for(chunk: Chunk) -> Callable[[Rows], list[list[NDArray[Any]]]]:
        times = None if order is None else _times(order, chunk.columns[order])
        grouping = _grouping(key_names(groups), chunk) if groups else None
        labels = None if grouping is None else label_hashes(grouping)

        def step(rows: Rows) -> list[list[NDArray[Any]]]:
            at = rows.scope.indices - chunk.start
            own = rows.scope.indices.astype(float) if times is None else times[at]
            _require_present(order or "", rows, np.isnan(own))
            codes = np.zeros(len(at), np.intp)
            if grouping is not None and labels is not None:
                codes = labels[_codes(grouping, rows, chunk)]
            inside = (own >= between[0]) & (own <= between[1])
            return [[part if inside.all() else part.compress(inside, axis=-1) for part in (values(rows), own, codes)]]

        return step

    also: Any = ({order: "value"} if order else {}) | dict.fromkeys(key_names(groups), "labels")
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
