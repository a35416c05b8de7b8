"""Passes over rows that belong to many groups, each with what its own rows teach a formula."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import TypeVar

import numpy as np
import polars as pl

from fitline.arrays import Indices
from fitline.data.columns import Chunk, Request
from fitline.data.sources.source import Source
from fitline.design import learn
from fitline.design.bases.basis import Learnt, LearntState
from fitline.design.bases.table import basis_of
from fitline.design.grouping import Grouping, places_among, split_by, united
from fitline.design.reader import Reader, Rows
from fitline.linalg import threads

State = TypeVar("State")


@dataclass(frozen=True, slots=True)
class GroupedRows:
    source: Source
    by: Sequence[str]
    keys: pl.DataFrame | None  # None until a pass has found them
    learnt: Learnt  # with a last axis over the keys

    def request(self, others: Request) -> Request:
        return {**dict.fromkeys(self.by, "labels"), **others}

    def grouping(self, chunk: Chunk) -> Grouping:
        found = Grouping.of({name: chunk.columns[name] for name in self.by})
        return found if self.keys is None else Grouping(places_among(self.keys, found), self.keys)

    def only(self, groups: Indices) -> GroupedRows:
        assert self.keys is not None
        return GroupedRows(self.source, self.by, self.keys[groups], self.learnt_for(groups))

    def learnt_for(self, codes: Indices | int) -> Learnt:
        return {text: state.take(codes) for text, state in self.learnt.items()}

    def usable(self, reader: Reader, chunk: Chunk, codes: Indices, window: slice) -> tuple[Rows, Indices]:
        """The window's usable rows that have a group, and their groups."""
        own = codes[window]
        rows = reader.usable(chunk, window, self.learnt_for(own), None if own.min(initial=0) >= 0 else own >= 0)
        return rows, own if rows.tally.used == len(own) else codes[rows.scope.indices - chunk.start]

    def fold(
        self,
        reader: Reader,
        step: Callable[[Rows, Indices, Grouping, slice], State],
        merge: Callable[[State, State], State],
        width: int,
    ) -> State:
        def of_window(chunk: Chunk, grouping: Grouping, window: slice) -> State:
            return step(*self.usable(reader, chunk, grouping.codes, window), grouping, window)

        def of_chunk(chunk: Chunk) -> State:
            return threads.fold(
                partial(of_window, chunk, self.grouping(chunk)), merge, threads.windows(0, chunk.rows, width)
            )

        return self.source.fold_anywhere(self.request(reader.request), of_chunk, merge)

    def positions(self) -> list[Indices]:
        """Those of each key's rows."""
        assert self.keys is not None

        def step(chunk: Chunk) -> list[tuple[Indices, Indices]]:
            codes = self.grouping(chunk).codes
            return [(np.flatnonzero(codes >= 0) + chunk.start, codes[codes >= 0])]

        positions, codes = map(np.concatenate, zip(*self.source.fold(self.request({}), step, add), strict=True))
        return [positions[at] for at in split_by(codes, len(self.keys))]


def with_learning(plan: learn.Plan, source: Source, by: Sequence[str]) -> tuple[GroupedRows, dict[int, str]]:
    """The rows with each group's means and polynomial bases, and why some groups have none."""
    grouped, reasons = GroupedRows(source, by, None, {}), dict[int, str]()
    if not plan.stages:
        return grouped, reasons
    learn.require_rereadable(plan, source)
    keys = source.fold_anywhere(
        grouped.request({}), lambda chunk: grouped.grouping(chunk).keys, lambda a, b: united(a, b)[0]
    )
    grouped = replace(grouped, keys=keys)

    def step(chunk: Chunk) -> list[LearntState]:
        codes = grouped.grouping(chunk).codes
        with np.errstate(all="ignore"):
            scope = plan.reader.every_row(chunk, slice(0, chunk.rows), grouped.learnt_for(codes))
            values, counts = learn.learning_values(call, plan.reader, scope)
            return [basis.learn(values[at]) for at in split_by(np.where(counts, codes, -1), len(keys))]

    for call in (call for stage in plan.stages for call in stage):
        basis = basis_of(call)
        each = source.fold_anywhere(grouped.request(plan.reader.request), step, learn.merge_states)
        shortfalls = {group: reason for group, state in enumerate(each) if (reason := basis.shortfall(state))}
        reasons = shortfalls | reasons
        stacked = basis.stacked([None if group in shortfalls else state for group, state in enumerate(each)])
        grouped = replace(grouped, learnt={**grouped.learnt, call.text: stacked})
    return grouped, reasons
