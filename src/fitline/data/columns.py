"""The two kinds of column that models see, whatever library or file they came from."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitline.arrays import Indices, Mask
from fitline.data.forks import require_threads
from fitline.data.value_labels import ValueLabels

type NumberKind = Literal["number", "float32", "logical", "date", "instant", "duration", "time", "labelled"]
type Kind = NumberKind | Literal["text", "coded"]  # "coded" labels were numbers, dates or Booleans

# How a column is wanted: as what it holds; as a factor's labels; as labels with text kept as text, even where it
# looks like numbers; only for which rows are missing; to be shown, typed where that loses nothing; or as it is stored.
type Role = Literal["value", "labels", "text", "presence", "shown", "verbatim"]
type Request = Mapping[str, Role]

type Choices = NDArray[np.int8]  # for each row, whether a subset's condition holds: 1, 0, or -1 where it is missing

CHOSEN, UNDECIDED = 1, -1
HOLDS: dict[Kind, str] = {
    "number": "numbers",
    "float32": "numbers",
    "logical": "TRUE and FALSE",
    "date": "dates",
    "instant": "times with a zone",
    "duration": "numbers",
    "time": "numbers",
    "labelled": "numbers",
    "text": "text",
    "coded": "categories",
}
DATED: tuple[NumberKind, ...] = ("date", "instant")  # an instant has a time zone, and is held in UTC
IN_DAYS: tuple[NumberKind, ...] = (*DATED, "duration", "time")
EPOCH = np.datetime64("1970-01-01T00:00:00", "us")
MICROSECONDS_A_DAY = 86_400e6
FEW_ROWS = 3000  # Python hashes so many texts before polars has planned its query


class Sliceable(Protocol):
    """A NumPy array, or something that turns slices of itself into one."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice, /) -> NDArray[Any]: ...


@dataclass(frozen=True, slots=True)
class Numbers:
    """Numbers of any dtype, NaN where missing. Booleans are 0 and 1. Dates, durations and times of day count days."""

    values: Sliceable
    kind: NumberKind = "number"
    names: ValueLabels | None = None  # what the numbers are called as levels

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: slice | Indices) -> Numbers:
        values = self.values[rows] if isinstance(rows, slice) else self.values[:].take(rows)
        return Numbers(values, self.kind, self.names)


@dataclass(frozen=True, slots=True)
class Labels:
    """A level for each row, as a position in `levels`, or -1 where missing."""

    codes: NDArray[np.signedinteger[Any]]
    levels: Any  # a list or an array
    ordered: bool = False  # whether `levels` are in the column's own order, and not to be sorted
    kind: Literal["text", "coded"] = "text"

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: slice | Indices) -> Labels:
        return Labels(self.codes[rows], self.levels, self.ordered, self.kind)

    @classmethod
    def of_texts(cls, texts: pl.Series) -> Labels:
        """A level for each distinct text, or each category of an Enum."""
        ordered = isinstance(texts.dtype, pl.Enum)
        if not ordered and len(texts) <= FEW_ROWS:
            places: dict[str | None, int] = {None: -1}
            return cls(
                np.array([places.setdefault(one, len(places) - 1) for one in texts.to_list()], np.intp),
                list(places)[1:],
            )
        if not ordered:
            texts = _as_enum(texts.cast(pl.String))
        physical = texts.to_physical()
        codes = (physical.cast(pl.Int32).fill_null(-1) if texts.has_nulls() else physical).to_numpy().astype(np.int32)
        return cls(codes, texts.dtype.categories.to_list(), ordered)  # type: ignore[attr-defined]

    @classmethod
    def of_numbers(cls, numbers: Numbers) -> Labels:
        """A level for each distinct value."""
        values = numbers.values[:]
        if numbers.names is not None:
            return cls(numbers.names.positions(values), numbers.names.levels, ordered=True)
        codes, levels = ranked(values)
        return cls(codes, _as_levels(levels, numbers.kind), kind="coded")


type Column = Numbers | Labels


def _as_levels(values: NDArray[Any], kind: NumberKind) -> NDArray[Any]:
    """Numbers in the type that they stand for, which gives a level its name."""
    if kind == "logical":
        return values.astype(bool)
    if kind not in IN_DAYS:
        return values
    spans: NDArray[Any] = np.rint(values * MICROSECONDS_A_DAY).astype("timedelta64[us]")
    if kind == "duration":
        return spans
    moments: NDArray[Any] = EPOCH + spans
    if kind == "instant":  # without its zone, midnight in Berlin would pass for 23:00 of the day before
        return np.array([moment.replace(tzinfo=dt.UTC) for moment in moments.tolist()], object)
    return moments if kind == "date" else np.array([moment.time() for moment in moments.tolist()], object)


def _as_enum(texts: pl.Series) -> pl.Series:
    """A sample usually has every level, which saves one of the two passes that hash the texts."""

    def cast(levels: pl.Series) -> pl.Series:
        require_threads()
        query = texts.to_frame().lazy().select(pl.first().cast(pl.Enum(levels.drop_nulls()), strict=False))
        return query.collect(engine="streaming").to_series()

    sampled = texts.gather_every(len(texts) // FEW_ROWS | 1).unique()
    if len(sampled) < FEW_ROWS // 8 and (found := cast(sampled)).null_count() == texts.null_count():
        return found
    return cast(texts.unique())


def ranked(values: NDArray[Any]) -> tuple[Indices, NDArray[Any]]:
    """Each value's position among the sorted distinct ones, or -1 for NaN, and those values."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (np.nan, np.nan)
    if max(-low, high) < 2**52 and high - low < 4 * len(values):  # counting beats sorting
        offsets = values.astype(np.intp, copy=False)
        if values.dtype.kind != "f" or np.array_equal(offsets, values):
            offsets = offsets - int(low) if low else offsets
            present = np.zeros(int(high - low) + 1, bool)
            present[offsets] = True
            codes = offsets if present.all() else (np.cumsum(present) - 1).take(offsets)
            return codes, (np.flatnonzero(present) + int(low)).astype(values.dtype)
    distinct = pl.Series(values).unique().sort().to_numpy()  # hashing beats NumPy's sort on few levels
    levels = distinct[distinct == distinct]
    codes = np.searchsorted(levels, values)
    if len(levels) < len(distinct):
        codes[codes == len(levels)] = -1
    return codes, levels


def in_role(column: Column, role: Role) -> Column:
    if isinstance(column, Labels) or role in ("value", "shown", "verbatim"):
        return column
    if role == "presence":
        return Labels(-np.isnan(column.values[:]).astype(np.int8), ["present"])
    return Labels.of_numbers(column)


def blanked(column: Column, rows: Mask) -> Column:
    """A copy in which these rows are missing."""
    if isinstance(column, Labels):
        return replace(column, codes=np.where(rows, np.int8(-1), column.codes))
    values, kept = column.values[:], ~rows
    with np.errstate(invalid="ignore"):  # 0/0 is the NaN; np.where would branch on each row, and take twice as long
        factors = np.divide(kept, kept, dtype=np.result_type(values, np.nan))
    return replace(column, values=np.multiply(values, factors, out=factors))


@dataclass(frozen=True, slots=True)
class Chunk:
    """Consecutive rows of the requested columns. `start` counts the rows that come before them."""

    columns: Mapping[str, Column]
    rows: int
    start: int = 0
    choices: Choices | None = None  # rows that a subset did not choose have no values

    def choices_at(self, rows: slice | Indices) -> Choices | None:
        return None if self.choices is None else self.choices[rows]

    def take(self, rows: Indices) -> Chunk:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Chunk(columns, len(rows), choices=self.choices_at(rows))


def joined(chunks: Sequence[Chunk]) -> Chunk:
    """The rows of all the chunks as one."""
    if len(chunks) == 1:
        return chunks[0]
    columns = {name: _joined([chunk.columns[name] for chunk in chunks]) for name in chunks[0].columns}
    whole = Chunk(columns, sum(chunk.rows for chunk in chunks))
    if all(chunk.choices is None for chunk in chunks):
        return whole
    choices = [np.full(chunk.rows, CHOSEN, np.int8) if chunk.choices is None else chunk.choices for chunk in chunks]
    return replace(whole, choices=np.concatenate(choices))


def detached(chunk: Chunk, rows: Indices) -> Chunk:
    """Some rows to keep, without the texts that only the others have."""
    taken = chunk.take(rows)
    return replace(taken, columns={name: _joined([column]) for name, column in taken.columns.items()})


def _joined(parts: Sequence[Column]) -> Column:
    numeric = [part for part in parts if isinstance(part, Numbers)]
    if len(numeric) == len(parts):
        names = ValueLabels.united([part.names for part in numeric])
        return Numbers(np.concatenate([part.values[:] for part in numeric]), numeric[0].kind, names)
    labelled = [part if isinstance(part, Labels) else Labels.of_numbers(part) for part in parts]
    places: dict[Any, int] = {}
    codes = []
    for part in labelled:
        used = np.arange(len(part.levels)) if part.ordered else np.unique(part.codes[part.codes >= 0])
        new = np.full(len(part.levels) + 1, -1)
        new[used] = [places.setdefault(part.levels[code], len(places)) for code in used]
        codes.append(new.take(part.codes))
    fullest = max(labelled, key=lambda part: len(part.levels))
    return Labels(np.concatenate(codes), list(places), all(part.ordered for part in labelled), fullest.kind)
