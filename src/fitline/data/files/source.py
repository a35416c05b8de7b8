"""A file's table as a source."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial, reduce

import polars as pl

from fitline.data import progress
from fitline.data.account import Account
from fitline.data.ahead import ahead
from fitline.data.cells.notation import AmbiguousDates, Context
from fitline.data.cells.reading import FEW_LEVELS, NUMBER, TEXT, Cells, Reading
from fitline.data.columns import Chunk, Column, Kind, Request, Role, in_role
from fitline.data.files.formats import open_table
from fitline.data.files.layout import loose
from fitline.data.files.origin import DataFile
from fitline.data.files.table import Part
from fitline.data.series import to_column
from fitline.data.source import Source, State
from fitline.errors import DataError, quoted

HELD_BYTES = 300_000_000  # a larger file is read again for each pass
HELD_CELLS = 30_000_000  # and so is a packed one that turns out to have more values than this


class FileSource(Source):
    """Reads the columns that are asked for, a part at a time, and holds on to them if the file is not too large."""

    def __init__(self, file: DataFile, sought: Collection[str] = ()) -> None:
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
        self._readings: dict[tuple[int, Role], Reading | None] = {}
        self._held: dict[tuple[int, Role], list[Column]] = {}
        self._sizes: list[int] | None = None
        self._found = Account()

    def require(self, names: Iterable[str]) -> None:
        names = list(names)
        for name in names:
            self._adopt(name)
        super().require(names)

    def _adopt(self, name: str) -> None:
        """Give the name to the one column that differs from it only in case or surrounding space."""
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

    def kinds(self, request: Request) -> dict[str, Kind]:
        return {name: column.kind for name, column in next(self.chunks(request)).columns.items()}

    def fold(self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]) -> State:
        return reduce(merge, (map if self.streamed else ahead)(step, self.chunks(request)))

    def chunks(self, request: Request) -> Iterator[Chunk]:
        self.require(request)
        keys = {name: (self._positions[self.names.index(name)], role) for name, role in request.items()}
        start = 0
        for columns, rows in self.columns(list(keys.values())):
            yield Chunk(dict(zip(keys, columns, strict=True)), rows, start)
            start += rows

    def columns(self, keys: list[tuple[int, Role]]) -> Iterator[tuple[list[Column], int]]:
        """Each part's columns, by position in the file and role, and its number of rows."""
        lacking = [key for key in keys if key not in self._held]
        if not self.streamed and (lacking or self._sizes is None):
            parts, cells = [], 0
            for columns, rows in self._read(lacking):
                parts.append(columns)
                if (cells := cells + rows * len(lacking)) > HELD_CELLS and len(parts) > 1:
                    self.streamed = True
                    break
            else:
                self._held |= {key: [part[at] for part in parts] for at, key in enumerate(lacking)}
        if self.streamed:
            yield from self._read(keys)
            return
        for index, rows in enumerate(self._sizes or []):
            yield [self._held[key][index] for key in keys], rows

    def _parts(self, positions: Collection[int], as_text: Collection[int]) -> Iterator[tuple[Part, Context]]:
        start = 0
        for part in self.table.parts(sorted(positions) or self._positions[:1], as_text):
            yield part, Context(self.table.notation, partial(self._place, part, start))
            progress.rows_read = start = start + part.rows

    def _read(self, keys: list[tuple[int, Role]]) -> Iterator[tuple[list[Column], int]]:
        sizes: list[int] = []
        found = Account()
        as_text = {at for at, role in keys if role != "value" and (role != "shown" or at not in self.table.fractional)}
        as_text |= {key[0] for key in keys if self._readings.get(key, NUMBER) != NUMBER}
        for part, context in self._parts({at for at, _ in keys}, as_text):
            if self._sizes is not None and self._sizes[len(sizes) : len(sizes) + 1] != [part.rows]:
                raise DataError(f"It is unclear which rows of {self.table.title} are observations. Remove its totals.")
            sizes.append(part.rows)
            found = found.plus(part.skipped, [], part.doubts)
            yield [self._column(key, part.columns[key[0]], context) for key in keys], part.rows
        self._sizes, self._found = sizes, found

    def _column(self, key: tuple[int, Role], values: pl.Series, context: Context) -> Column:
        (position, role), name = key, self.names[self._positions.index(key[0])]
        if values.dtype != pl.String and values.null_count() == len(values) and context.notation.untyped:
            values = values.cast(pl.String)
        if values.dtype != pl.String:
            if self._readings.setdefault(key, NUMBER) in (NUMBER, None):
                stored = self.table.stored_column(position, name, values, role)
                return in_role(
                    to_column(name, stored, role, context) if isinstance(stored, pl.Series) else stored, role
                )
            values = values.cast(pl.String).str.strip_suffix(".0")
        cells = Cells(name, values, context)
        if key not in self._readings:
            self._readings[key] = self._settled(name, position, role, cells)
        elif (
            (self._readings[key], role) == (TEXT, "value")
            and len(cells.labels.levels) > FEW_LEVELS
            and cells.reading(role) == NUMBER
        ):
            raise DataError(
                f"Column {quoted(name)} starts with text, but holds numbers from {context.place(0)} or soon "
                "after. List its marks for missing with na= in fl.read, or --na, or write factor() around it."
            )
        return in_role(cells.column(self._readings[key]), role)

    def _settled(self, name: str, position: int, role: Role, first: Cells) -> Reading | None:
        """The first part's reading or, if that is empty or reads both ways, that of a later part."""
        doubt = None
        try:
            if (found := first.reading(role)) is not None:
                return found
        except AmbiguousDates as error:
            doubt = error
        for part, context in self._parts([position], [position]):
            try:
                if (found := Cells(name, part.columns[position], context).reading(role)) is not None:
                    return found
            except AmbiguousDates as error:
                doubt = doubt or error
        if doubt:
            raise doubt
        return None

    def _place(self, part: Part, start: int, at: int) -> str:
        where = self.table.title if part.lines is None else self.table.place(part.lines[at])
        return f"row {start + at + 1} ({where})"
