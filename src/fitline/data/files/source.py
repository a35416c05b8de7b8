"""A file's table as a source."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import polars as pl

from fitline.arrays import Indices
from fitline.data import progress
from fitline.data.account import Account
from fitline.data.ahead import ahead
from fitline.data.cells.notation import Context, Notation
from fitline.data.cells.numbers import lenient_numbers
from fitline.data.cells.text import Cells
from fitline.data.columns import Chunk, Numbers, Request, Role, in_role
from fitline.data.files.formats import open_table
from fitline.data.files.layout import loose
from fitline.data.files.lines import RowLines
from fitline.data.files.origin import DataFile
from fitline.data.files.table import Part
from fitline.data.series import stored_column
from fitline.data.sources.agreement import PartedSource
from fitline.data.sources.shown import shown_tables
from fitline.data.sources.stored import Stored, StoredChunk
from fitline.errors import DataError, OptionError, nearest, quoted

Key = tuple[int, Role, bool]  # a position in the file, a role, and whether the column must come as text

HELD_BYTES = 300_000_000  # a larger file is read again for each pass
HELD_CELLS = 30_000_000  # and so is a packed one that turns out to have more values than this


class FileSource(PartedSource):
    """Reads the columns that are asked for, a part at a time, and holds on to them if the file is not too large."""

    def __init__(self, file: DataFile, sought: Collection[str] = ()) -> None:
        super().__init__()
        self.name = file.name
        self.table = table = open_table(file, sought)
        self._positions = list(table.header)
        self._titles = [name or f"column_{at + 1}" for at, name in table.header.items()]
        self.names: list[str] = list(self._titles)
        self.unnamed = {title for title, name in zip(self._titles, table.header.values(), strict=True) if not name}
        self._sought = set(sought)
        for name in sought:
            self._adopt(name)
        self.streamed, self.inputs = file.size > HELD_BYTES or not file.held, file.inputs
        self.read_options = file.options.given
        self._as_text, self._as_number = self._chosen(file.options.as_text), self._chosen(file.options.as_number)
        self._held: dict[Key, list[Stored]] = {}
        self._sizes: list[int] | None = None
        self._found, self._lines = Account(), RowLines()

    def _chosen(self, names: Iterable[str]) -> set[int]:
        positions = set()
        for name in names:
            found = {at for at, title in zip(self._positions, self._titles, strict=True) if loose(title) == loose(name)}
            if not found:
                hint = nearest(name, self._titles, "columns")
                raise OptionError(f"{self.table.title} has no column {quoted(name)}. {hint}")
            positions |= found
        return positions

    def require(self, names: Iterable[str]) -> None:
        names = list(names)
        for name in names:
            self._adopt(name)
        super().require(names)

    def _adopt(self, name: str) -> None:
        """Give the name to the one column that differs from it only in case or surrounding space."""
        if name not in self.names and re.fullmatch(r".* \(column \d+\)", name):  # as `describe` shows a repeated name
            for at, title in enumerate(self._titles):
                if name == f"{title} (column {self._positions[at] + 1})":
                    self.distinguish_names()
        if name not in self.names:
            alike = [at for at, own in enumerate(self.names) if loose(own) == loose(name) and own not in self._sought]
            if len({self.names[at] for at in alike}) == 1:
                for at in alike:
                    self.names[at] = name
        self._sought.add(name)

    def distinguish_names(self) -> None:
        for at, name in enumerate(titles := list(self.names)):
            if titles.count(name) > 1:
                self.names[at] = f"{name} (column {self._positions[at] + 1})"

    def account(self) -> Account:
        table = self.table
        renamed = [
            f"Took the column {quoted(title)} for {quoted(name)}."
            for title, name in zip(self._titles, self.names, strict=True)
            if title != name and loose(title) == loose(name)
        ]
        about = Account(f"{table.title}: {table.form}")
        return about.plus(table.skipped, [*table.remarks, *renamed], []).merge(self._found)

    @property
    def rows_read(self) -> int:
        """In the last complete pass."""
        return sum(self._sizes or [])

    def places(self, numbers: Indices) -> list[str]:
        if (lines := self._lines.at(numbers - 1)) is None:
            return super().places(numbers)
        pairs = zip(numbers.tolist(), lines.tolist(), strict=True)
        return ["" if line == number else f"{self.table.line_name} {line}" for number, line in pairs]

    def chunks(self, request: Request) -> Iterator[Chunk]:
        return self.chunks_one_by_one(request)

    def tables(self, as_text: bool) -> Iterator[pl.DataFrame]:
        self.distinguish_names()
        return shown_tables(self, self.names, as_text)

    def _fold_stored[State](
        self,
        request: Request | None,
        as_text: Collection[str],
        step: Callable[[StoredChunk], State],
        merge: Callable[[State, State], State],
    ) -> State:
        return reduce(merge, (map if self.streamed else ahead)(step, self.stored(request, as_text)))

    def stored(self, request: Request | None, as_text: Collection[str]) -> Iterator[StoredChunk]:
        if request is None:
            every: dict[str, Key] = {str(at): (at, "verbatim", True) for at in self._positions}
            parts = self._read(list(every.values()))
            return (StoredChunk(dict(zip(every, columns, strict=True)), rows) for columns, rows in parts)
        self.require(request)
        return self._stored({name: self._key(name, role, name in as_text) for name, role in request.items()})

    def _key(self, name: str, role: Role, as_text: bool) -> Key:
        position = self._positions[self.names.index(name)]
        if position in self._as_text and role != "verbatim":
            return position, "text", True
        may_be_parsed = role == "value" or (role == "shown" and position in self.table.measurements)
        return position, role, as_text or not may_be_parsed

    def _stored(self, keys: dict[str, Key]) -> Iterator[StoredChunk]:
        if not self.streamed:
            self._hold([key for key in keys.values() if key not in self._held])
        if self.streamed:
            parts = self._read(list(keys.values()))
        else:
            held = [self._held[key] for key in keys.values()]
            parts = (([column[at] for column in held], rows) for at, rows in enumerate(self._sizes or []))
        start = 0
        for columns, rows in parts:
            yield StoredChunk(dict(zip(keys, columns, strict=True)), rows, start)
            start += rows

    def _hold(self, keys: list[Key]) -> None:
        if not keys and self._sizes is not None:
            return
        parts, cells = [], 0
        for columns, rows in self._read(keys):
            parts.append(columns)
            if (cells := cells + rows * len(keys)) > HELD_CELLS and len(parts) > 1:
                self.streamed = True
                return
        for at, (position, role, as_text) in enumerate(keys):
            column = self._held[position, role, as_text] = [part[at] for part in parts]
            if all(isinstance(part, Cells) for part in column):
                self._held[position, role, True] = column

    def _read(self, keys: list[Key]) -> Iterator[tuple[list[Stored], int]]:
        """Each part's columns, and its number of rows."""
        sizes: list[int] = []
        found, start, lines = Account(), 0, RowLines()
        positions = sorted({position for position, _, _ in keys}) or self._positions[:1]
        for part in self.table.parts(positions, {position for position, _, as_text in keys if as_text}):
            if self._sizes is not None and self._sizes[len(sizes) : len(sizes) + 1] != [part.rows]:
                raise DataError(f"It is unclear which rows of {self.table.title} are observations. Remove its totals.")
            sizes.append(part.rows)
            if part.lines is not None:
                lines.add(start, part.lines)
            found = found.plus(part.skipped, [], part.doubts)
            yield [self._column(part, start, position, role) for position, role, _ in keys], part.rows
            progress.rows_read = start = start + part.rows
        self._sizes, self._found, self._lines = sizes, found, lines

    def _column(self, part: Part, start: int, position: int, role: Role) -> Stored:
        table, values, name = self.table, part.columns[position], self.names[self._positions.index(position)]
        notation = replace(table.notation, as_text=position in self._as_text, as_number=position in self._as_number)
        if role == "value" and position in part.unmeasured:
            raise DataError(part.unmeasured[position])
        if role in ("shown", "verbatim"):
            values = table.shown_column(position, values, role == "verbatim")
            if not notation.untyped or values.dtype not in (pl.String, pl.Float64):
                return values if role == "verbatim" else _without_codes(values, notation)
        if role == "verbatim":
            notation = replace(notation, na=())
            stored = stored_column(name, values, role, notation)
        else:
            stored = table.stored_column(position, name, values, role)
        if not isinstance(stored, pl.Series):
            return in_role(stored, role)
        exact = stored_column(name, part.stored[position], "value", Notation()) if position in part.stored else None
        place = partial(_place, table.title, table.place, part.lines, start)
        return Cells(name, stored, Context(notation, place), exact if isinstance(exact, Numbers) else None)


def _without_codes(values: pl.Series, notation: Notation) -> pl.Series:
    """A typed column with the user's marks for missing made null."""
    if not notation.na:
        return values
    if values.dtype.is_numeric():
        codes = lenient_numbers(pl.Series(notation.na), notation)
        is_code = np.isin(values.to_numpy(), codes.astype(np.float32) if values.dtype == pl.Float32 else codes)
    elif values.dtype in (pl.String, pl.Enum, pl.Categorical):
        is_code = values.cast(pl.String).is_in(notation.na).fill_null(False).to_numpy()
    else:
        return values
    return values.to_frame().select(pl.when(~pl.Series(is_code)).then(pl.first())).to_series()


def _place(title: str, of_line: Callable[[int], str], lines: Sequence[int] | None, start: int, at: int) -> str:
    return f"row {start + at + 1} ({title if lines is None else of_line(lines[at])})"
