"""Passes over rows that belong to many groups, each with what its own rows teach a formula."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import add
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitline.arrays import Indices, Mask
from fitline.data.columns import Chunk, Request
from fitline.data.sources.source import Source
from fitline.design import learn
from fitline.design.bases.basis import Basis, Learnt
from fitline.design.bases.table import basis_of
from fitline.design.grouping import Grouping, KeyIndex, split_by
from fitline.design.reader import Reader, Rows, Tally
from fitline.errors import DataError, listing, quoted
from fitline.fit.passes.keyed_sums import Addition, KeyedSums, Pool
from fitline.linalg import threads


@dataclass(frozen=True, slots=True)
class Window:
    """Some consecutive rows."""

    rows: Rows  # those that are usable and have a group
    grouping: Grouping  # of `rows`
    read: Grouping  # of all the rows


@dataclass(frozen=True, slots=True)
class GroupedRows:
    source: Source
    by: Sequence[str]
    index: KeyIndex | None = None  # None until a pass has found the keys
    learnt: Learnt = field(default_factory=dict)  # with a last axis over the keys

    @property
    def keys(self) -> pl.DataFrame:
        assert self.index is not None
        return self.index.keys

    def with_keys(self, keys: pl.DataFrame) -> GroupedRows:
        return replace(self, index=KeyIndex(keys))

    def request(self, others: Request) -> Request:
        return {**dict.fromkeys(self.by, "labels"), **others}

    def as_read(self, chunk: Chunk) -> Grouping:
        return Grouping.of({name: chunk.columns[name] for name in self.by})

    def grouping(self, chunk: Chunk) -> Grouping:
        found = self.as_read(chunk)
        return found if self.index is None else Grouping(self.index.codes(found), self.keys)

    def learnt_for(self, codes: Indices | int) -> Learnt:
        return {text: state.take(codes) for text, state in self.learnt.items()}

    def fold[State](
        self,
        reader: Reader,
        step: Callable[[Window], State],
        merge: Callable[[State, State], State],
        *,
        width: int,
        only: Mask | None = None,
    ) -> State:
        """Over windows of a size for `width` columns. With `only`, the other groups' rows are passed over."""

        def of_window(chunk: Chunk, grouping: Grouping, window: slice) -> State:
            read = grouping.codes[window]
            among = read >= 0 if only is None else (read >= 0) & only[read]
            rows = reader.usable(chunk, window, self.learnt_for(read), None if among.all() else among)
            codes = read if rows.tally.used == len(read) else grouping.codes[rows.scope.indices - chunk.start]
            return step(Window(rows, grouping=Grouping(codes, grouping.keys), read=Grouping(read, grouping.keys)))

        def of_chunk(chunk: Chunk) -> State:
            windows = threads.windows(0, chunk.rows, width)
            return threads.fold(partial(of_window, chunk, self.grouping(chunk)), merge, windows)

        return self.source.fold_anywhere(self.request(reader.request), of_chunk, merge)

    def positions(self, groups: Indices | slice) -> list[Indices]:
        """Those of each of these groups' rows."""
        chosen = self.with_keys(self.keys[groups])

        def step(chunk: Chunk) -> list[tuple[Indices, Indices]]:
            codes = chosen.grouping(chunk).codes
            return [(np.flatnonzero(codes >= 0) + chunk.start, codes[codes >= 0])]

        positions, codes = map(np.concatenate, zip(*self.source.fold(self.request({}), step, add), strict=True))
        return [positions[at] for at in split_by(codes, len(chosen.keys))]


def row_counts(grouping: Grouping) -> Pool[KeyedSums]:
    """For each key that has rows."""
    if grouping.codes.min(initial=0) < 0:
        grouping = Grouping(grouping.codes[grouping.codes >= 0], grouping.keys)
    keyed = grouping.occupied()
    return Pool(KeyedSums(keyed.keys, np.bincount(keyed.codes)))


def with_learning(plan: learn.Plan, source: Source, by: Sequence[str]) -> tuple[GroupedRows, dict[int, str]]:
    """The rows with what each group teaches the formula's bases, and why some groups teach too little."""
    rows, reasons = GroupedRows(source, by), dict[int, str]()
    if not plan.stages:
        return rows, reasons
    learn.require_rereadable(plan, source)
    counts = source.fold_anywhere(rows.request({}), lambda chunk: row_counts(rows.as_read(chunk)), Pool.merge)
    rows = rows.with_keys(counts.total().keys)
    if rows.keys.is_empty():
        no_columns = Reader({}, {}, None)
        require_groups(rows, rows.fold(no_columns, lambda window: window.rows.tally, Tally.merge, width=1))
    for basis in (basis_of(call) for stage in plan.stages for call in stage):
        step = partial(_learnt_by_group, rows, plan.reader, basis)
        each = source.fold_anywhere(rows.request(plan.reader.request), step, Pool.merge).total().at(rows.keys)
        shortfalls = {group: reason for group, state in enumerate(each) if (reason := basis.shortfall(state))}
        reasons = shortfalls | reasons
        stacked = basis.stacked([None if group in shortfalls else state for group, state in enumerate(each)])
        rows = replace(rows, learnt={**rows.learnt, basis.call.text: stacked})
    return rows, reasons


def require_groups(rows: GroupedRows, tally: Tally) -> None:
    """Refuse data in which no row can be used, once the keys are known."""
    if tally.read > tally.excluded and rows.keys.is_empty():
        raise DataError(f"{listing(map(quoted, rows.by))} is missing in every row, so there are no groups.")
    learn.require_rows(tally)


def _learnt_by_group(rows: GroupedRows, reader: Reader, basis: Basis[Any], chunk: Chunk) -> Pool[KeyedSums]:
    codes = rows.grouping(chunk).codes
    with np.errstate(all="ignore"):
        scope = reader.every_row(chunk, slice(0, chunk.rows), rows.learnt_for(codes))
        values, teaches = learn.learning_values(basis.call, reader, scope)
        teaches = teaches & (codes >= 0)
        values, grouping = values[teaches], Grouping(codes[teaches], rows.keys).occupied()
        members = split_by(grouping.codes, len(grouping.keys))
        states = np.fromiter((basis.learn(values[at]) for at in members), object)
    return Pool(KeyedSums(grouping.keys, states, Addition(_merge_states, zero=basis.learn(np.empty(0)))))


def _merge_states(total: NDArray[Any], places: Indices | slice, part: NDArray[Any]) -> None:
    total[places] = [first.merge(second) for first, second in zip(total[places], part, strict=True)]
