"""A sheet's cells, each with the type that it has in the workbook."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitline.arrays import Indices, Vector
from fitline.data.cells.notation import Mark, Notation
from fitline.data.cells.numbers import readings
from fitline.data.cells.reading import PADDING
from fitline.data.levels import level_name

EMPTY, ERROR, TEXT, NUMBER, LOGICAL, DATE, DURATION, TIME = range(8)
_TYPES = {
    type(None): EMPTY,
    str: TEXT,
    float: NUMBER,
    int: NUMBER,
    bool: LOGICAL,
    dt.date: DATE,
    dt.datetime: DATE,
    dt.timedelta: DURATION,
    dt.time: TIME,
}
_DTYPES: dict[int, Any] = {LOGICAL: pl.Boolean, DURATION: pl.Duration("us"), TIME: pl.Time}
# A time of 24 hours or more comes as a date in the first year of the workbook's calendar, of which there are two.
_DAY_ZERO = {1900: dt.datetime(1899, 12, 31), 1904: dt.datetime(1904, 1, 1)}
_FALSE_LEAP_DAY = dt.datetime(1900, 3, 1)  # Excel counts a 29 February before it


@dataclass(frozen=True, slots=True)
class SheetColumn:
    cells: NDArray[np.object_]
    types: NDArray[np.int8]
    numbers: Vector  # NaN in cells of other types

    @classmethod
    def of(cls, cells: Sequence[Any]) -> SheetColumn:
        types = np.fromiter(map(_TYPES.get, map(type, cells), repeat(ERROR)), np.int8, len(cells))
        column = cls(np.fromiter(cells, object, len(cells)), types, np.full(len(cells), np.nan))
        column.numbers[types == NUMBER] = column.cells[types == NUMBER]
        texts = np.flatnonzero(types == TEXT)
        column.cells[texts] = [text.strip(PADDING) for text in column.cells[texts]]
        types[texts[column.cells[texts] == ""]] = EMPTY
        return column

    def take(self, rows: Indices) -> SheetColumn:
        return SheetColumn(self.cells[rows], self.types[rows], self.numbers[rows])

    def written(self) -> list[str]:
        """The cells that hold text."""
        texts: list[str] = self.cells[self.types == TEXT].tolist()
        return texts

    def decimal_mark(self, notation: Notation) -> Mark:
        """The mark of the numbers that were entered as text."""
        texts = [text for text in self.written() if ("," in text or "." in text) and text[-1].isdigit()]
        proven = readings(pl.Series(texts)).proven_mark() if texts else None
        return proven or notation.decimal or notation.usual_decimal

    def holds_amount(self, row: int) -> bool:
        if self.types[row] == TEXT:
            return bool(self.cells[row][-1].isdigit() and readings(pl.Series([self.cells[row]])).finite[0])
        return self.types[row] in (NUMBER, DURATION)

    def texts(self, mark: Mark = ".", error: str = "") -> pl.Series:
        """Every cell spelled plainly, with numbers in full."""
        spelled = pl.Series(self.numbers, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
        if mark == ",":
            spelled = spelled.str.replace(".", ",", literal=True)
        others = np.flatnonzero(self.types != NUMBER)
        texts, types = self.cells[others], self.types[others]
        texts[types == EMPTY], texts[types == ERROR] = "", error
        texts[types > NUMBER] = [_spelled(cell) for cell in texts[types > NUMBER]]
        return spelled.scatter(others, pl.Series(texts.tolist(), dtype=pl.String))

    def values(self) -> tuple[pl.Series, pl.Series | None]:
        """The column in its one type; or else as text, with the exact values of its commonest type. Errors are gaps."""
        column = self._with_one_type_of_time()
        counts = np.bincount(column.types, minlength=TIME + 1)
        if not counts[NUMBER:].any():
            return column.texts(), None
        commonest = NUMBER + int(counts[NUMBER:].argmax())
        exact = column._exact(commonest)
        if counts[commonest] < counts[TEXT:].sum():
            return column.texts(), exact
        return _as_integers_if_whole(exact) if commonest == NUMBER else exact, None

    def _exact(self, kind: int) -> pl.Series:
        if kind == NUMBER:
            return pl.Series(self.numbers, nan_to_null=True)
        cells = np.where(self.types == kind, self.cells, np.array(None))
        if kind != DATE:
            return pl.Series(cells.tolist(), dtype=_DTYPES[kind])
        if dt.datetime not in set(map(type, cells)):
            return pl.Series(cells.tolist(), dtype=pl.Date)
        return pl.Series([cell and _as_moment(cell) for cell in cells], dtype=pl.Datetime("us"))

    def _with_one_type_of_time(self) -> SheetColumn:
        """Times of day are durations where the column runs past 24 hours, or is partly formatted as durations."""
        if not (self.types >= DURATION).any():
            return self
        dates = np.flatnonzero(self.types == DATE)
        past_a_day = [row for row in dates if self.cells[row].year in _DAY_ZERO]
        if not past_a_day and DURATION not in self.types:
            return self
        cells, types = self.cells.copy(), self.types.copy()
        for row in [*past_a_day, *np.flatnonzero(types == TIME)]:
            cells[row], types[row] = _as_duration(cells[row]), DURATION
        return SheetColumn(cells, types, self.numbers)


def _as_integers_if_whole(numbers: pl.Series) -> pl.Series:
    values = numbers.drop_nulls().to_numpy()
    whole = np.all(np.abs(values) < 2**53) and np.array_equal(values, np.floor(values))
    return numbers.cast(pl.Int64) if whole else numbers


def _as_moment(day: dt.date) -> dt.datetime:
    return day if isinstance(day, dt.datetime) else dt.datetime.combine(day, dt.time())


def _as_duration(cell: dt.time | dt.date) -> dt.timedelta:
    if isinstance(cell, dt.time):
        return dt.datetime.combine(dt.date.min, cell) - dt.datetime.min
    moment = _as_moment(cell)
    late = moment.year == 1900 and moment >= _FALSE_LEAP_DAY
    return moment - _DAY_ZERO[moment.year] + dt.timedelta(days=1 if late else 0)


def _spelled(cell: Any) -> str:
    return level_name(np.timedelta64(cell) if isinstance(cell, dt.timedelta) else cell)
