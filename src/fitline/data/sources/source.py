"""Where rows come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Sized
from operator import add
from typing import Any

import polars as pl

from fitline.arrays import Indices
from fitline.data.account import Account
from fitline.data.columns import Chunk, Column, Kind, Request, Role, in_role
from fitline.data.output import Frames, as_frame, stacked
from fitline.data.paths import Input
from fitline.data.sources.stored import StoredChunk
from fitline.errors import DataError, FormulaError, nearest, quoted


class Source(ABC):
    """Rows that can be visited, a chunk at a time, as often as needed."""

    names: Sequence[str]
    unnamed: Collection[str] = ()  # names made up for columns that have none, which a dot in a formula leaves out
    frames: Frames = Frames()
    streamed = False  # whether each pass reads the rows anew
    borrowed = False  # whether the caller can still change the values
    rereadable = True  # whether the rows can be visited again after the fit
    remote = False  # whether steps run on other machines, so that their results must be small
    example: str | None = None  # its name, if this is one of the data sets that ship with fitline
    subset: str | None = None  # the condition outside which rows have no values
    read_options: Mapping[str, Any] = {}  # those of `read` that the caller set
    inputs: Sequence[Input] = ()  # the files that the rows come from, which no output may replace

    @abstractmethod
    def fold[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        """Apply `step` to each chunk, of which there is at least one, and merge the results in row order."""

    def fold_anywhere[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        """As `fold`, for a step that needs a chunk's `start` only to name a row in an error."""
        return self.fold(request, step, merge)

    def chunks(self, request: Request) -> Iterator[Chunk]:
        """The chunks one after another."""
        every: list[Chunk] = self.fold(request, lambda chunk: [chunk], add)
        return iter(every)

    def stored(self, request: Request | None, as_text: Collection[str]) -> Iterator[StoredChunk]:
        """The chunks with their text unread, for a table of which this is a piece. None asks for a file's every column.

        A file's numbers may come parsed, except those of the columns `as_text`.
        """
        return (StoredChunk(chunk.columns, chunk.rows, chunk.start) for chunk in self.chunks(request or {}))

    def row_numbers(self, positions: Indices) -> Indices:
        """The numbers by which the user knows the rows at these positions."""
        return positions + 1

    def row_label(self, number: int) -> object:
        """The label in a pandas index of the row that the user knows by this number, or None."""
        return self.frames.label(number - 1)

    def places(self, numbers: Indices) -> list[str]:
        """Where the rows that `row_numbers` calls so stand in their files; empty where the number says as much."""
        return [""] * len(numbers)

    def account(self) -> Account:
        """What was read and skipped. It is complete once a pass has ended."""
        return Account()

    def distinguish_names(self) -> None:
        """Number the columns that share a name, all of them, so that none is taken for the other."""
        self.require(self.names)

    def kinds(self, request: Request) -> dict[str, Kind]:
        """What each requested column holds."""
        return self.fold(request, _kinds, lambda first, _: first)

    def whole(self) -> Any:
        """Every column as it was given, in a new frame of the library that results come in."""
        return self.frames.converted(stacked(list(self.tables(as_text=False))))

    def tables(self, as_text: bool) -> Iterator[pl.DataFrame]:
        """Every column, a chunk at a time. With `as_text`, a file's text is not read at all."""
        self.distinguish_names()
        return map(as_frame, self.chunks(dict.fromkeys(self.names, "shown")))

    def require(self, names: Iterable[str]) -> None:
        """Refuse names that pick out no column, or several."""
        known = set(self.names)
        for name in names:
            if name not in known:
                raise FormulaError(f"The data have no column {quoted(name)}. {nearest(name, self.names, 'columns')}")
            if len(known) < len(self.names) and self.names.count(name) > 1:
                raise DataError(f"The data have more than one column named {quoted(name)}. Rename all but one.")


def _kinds(chunk: Chunk) -> dict[str, Kind]:
    return {name: column.kind for name, column in chunk.columns.items()}


class MemorySource(Source):
    """A table in memory: one chunk, whose columns are converted when first asked for."""

    def __init__(self, names: Sequence[str], rows: int | None) -> None:
        self.names = names
        self._rows = rows
        self._converted: dict[tuple[str, Role], Column] = {}

    @abstractmethod
    def _column(self, name: str, role: Role) -> Column:
        """One column, in whichever form is nearest to how it is stored."""

    def chunk(self, request: Request) -> Chunk:
        """All rows of the requested columns."""
        if wanted := [key for key in request.items() if key not in self._converted]:
            self.require(name for name, _ in wanted)
            for name, role in wanted:
                self._converted[name, role] = in_role(self._column(name, role), role)
        columns = {name: self._converted[name, role] for name, role in request.items()}
        return Chunk(columns, self._checked_rows(columns))

    def _checked_rows(self, columns: Mapping[str, Sized]) -> int:
        for name, column in columns.items():
            if self._rows is None:
                self._rows = len(column)
            if len(column) != self._rows:
                raise DataError(f"Column {quoted(name)} has {len(column)} values, but another has {self._rows}.")
        return self._rows or 0

    def fold[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        return step(self.chunk(request))
