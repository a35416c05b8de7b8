"""Sources made from other sources: some of their rows, or one more column."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from operator import add
from typing import Any

import numpy as np
import polars as pl

from fitline.arrays import Indices
from fitline.data.account import Account
from fitline.data.columns import CHOSEN, Choices, Chunk, Column, Request, Role, blanked, in_role, joined
from fitline.data.output import Frames
from fitline.data.sources.source import MemorySource, Source
from fitline.errors import DataError


class ChunkSource(MemorySource):
    """Rows that are already read."""

    def __init__(self, chunk: Chunk) -> None:
        super().__init__(list(chunk.columns), chunk.rows)
        self._chunk = chunk

    def chunk(self, request: Request) -> Chunk:
        return replace(super().chunk(request), start=self._chunk.start, choices=self._chunk.choices)

    def _column(self, name: str, role: Role) -> Column:
        return self._chunk.columns[name]


class Subset(MemorySource):
    """The rows at some ascending positions of another source, copied when a column is first asked for."""

    def __init__(self, parent: Source, positions: Indices) -> None:
        super().__init__(parent.names, len(positions))
        self.parent, self.positions = parent, positions
        self.unnamed, self.inputs, self.subset = parent.unnamed, parent.inputs, parent.subset
        self.frames = parent.frames.taking(positions)
        self._fetched: dict[str, Column] = {}
        self._choices: Choices | None = None

    def row_numbers(self, positions: Indices) -> Indices:
        return self.parent.row_numbers(self.positions[positions])

    def row_label(self, number: int) -> object:
        return self.parent.row_label(number)

    def places(self, numbers: Indices) -> list[str]:
        return self.parent.places(numbers)

    def account(self) -> Account:
        return self.parent.account()

    def whole(self) -> Any:
        whole = self.parent.whole()
        return whole[self.positions] if isinstance(whole, pl.DataFrame) else whole.iloc[self.positions]

    def chunk(self, request: Request) -> Chunk:
        if lacking := {name: role for name, role in request.items() if (name, role) not in self._converted}:
            positions = self.positions
            picked = self.parent.fold(lacking, lambda chunk: [_picked(chunk, positions)], add)
            whole = joined(picked)
            self._fetched, self._choices = dict(whole.columns), whole.choices
        return replace(super().chunk(request), choices=self._choices)

    def _column(self, name: str, role: Role) -> Column:
        return self._fetched[name]


def seeded_positions(rows: int, count: int) -> Indices:
    """A sample for a `Subset`, the same on every run."""
    return np.sort(np.random.default_rng(0).choice(rows, count, replace=False))


class View(Source):
    """The same rows as another source."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.names, self.unnamed, self.frames, self.inputs = source.names, source.unnamed, source.frames, source.inputs
        self.example, self.read_options, self.subset = source.example, source.read_options, source.subset
        self.streamed, self.rereadable, self.remote = source.streamed, source.rereadable, source.remote

    def row_numbers(self, positions: Indices) -> Indices:
        return self._source.row_numbers(positions)

    def row_label(self, number: int) -> object:
        return self._source.row_label(number)

    def places(self, numbers: Indices) -> list[str]:
        return self._source.places(numbers)

    def account(self) -> Account:
        return self._source.account()

    def whole(self) -> Any:
        return self._source.whole()

    def tables(self, as_text: bool) -> Iterator[pl.DataFrame]:
        return self._source.tables(as_text)


class Extended(View):
    """A source with one more column, which the caller gave as a sequence."""

    def __init__(self, source: Source, name: str, column: Column) -> None:
        super().__init__(source)
        self.names, self.unnamed = list(dict.fromkeys([*source.names, name])), {*source.unnamed, name}
        self.borrowed, self._name, self._extra = source.borrowed, name, column

    @cached_property
    def _rows(self) -> int:
        return int(self._source.fold({self._source.names[0]: "presence"}, lambda chunk: chunk.rows, add))

    def fold[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        if self._name not in request:
            return self._source.fold(request, step, merge)
        own, others = self._name, {name: role for name, role in request.items() if name != self._name}
        if "_rows" not in vars(self) and others:
            self._rows = self._source.fold(others, lambda chunk: chunk.rows, add)
        if self._rows != len(self._extra):
            raise DataError(f"{own.strip('()')} has {len(self._extra)} values, but the data have {self._rows} rows.")
        extra = in_role(self._extra, request[own])

        def extended(chunk: Chunk) -> State:
            column = extra.take(slice(chunk.start, chunk.start + chunk.rows))
            if chunk.choices is not None:
                column = blanked(column, chunk.choices != CHOSEN)
            return step(replace(chunk, columns={**chunk.columns, own: column}))

        return self._source.fold(others or {self._source.names[0]: "presence"}, extended, merge)


class Without(View):
    """A source in which some rows lack a value in one column, so that a fit leaves them out."""

    def __init__(self, source: Source, name: str, positions: Indices) -> None:
        super().__init__(source)
        self._name, self._positions = name, positions

    def fold[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        name, positions = self._name, self._positions

        def without(chunk: Chunk) -> State:
            rows = np.zeros(chunk.rows, bool)
            rows[positions[(positions >= chunk.start) & (positions < chunk.start + chunk.rows)] - chunk.start] = True
            return step(replace(chunk, columns={**chunk.columns, name: blanked(chunk.columns[name], rows)}))

        return self._source.fold(request, without if name in request else step, merge)


class _StreamedSubset(View):
    """The rows at some ascending positions of a source that is too large to copy."""

    def __init__(self, source: Source, positions: Indices) -> None:
        super().__init__(source)
        self._positions = positions

    def row_numbers(self, positions: Indices) -> Indices:
        return self._source.row_numbers(self._positions[positions])

    def fold[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        return self._source.fold(request, lambda chunk: step(_picked(chunk, self._positions)), merge)


def rows_at(source: Source, positions: Indices) -> Source:
    """The rows at some ascending positions, as data to fit or predict. Those of a stream stay a stream."""
    return _StreamedSubset(source, positions) if source.streamed else Subset(source, positions)


def _picked(chunk: Chunk, positions: Indices) -> Chunk:
    first, last = np.searchsorted(positions, [chunk.start, chunk.start + chunk.rows]).tolist()
    return replace(chunk.take(positions[first:last] - chunk.start), start=first)


class Absent(Source):
    """Stands for rows that are no longer at hand."""

    rereadable = False

    def __init__(self, names: Sequence[str], frames: Frames, reason: str) -> None:
        self.names, self.frames, self._reason = names, Frames(frames.pandas), reason

    def fold[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        raise DataError(self._reason)
