"""What every format gives: a table that is read in parts."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from fitline.data.account import EMPTY, Skipped
from fitline.data.cells.notation import Notation
from fitline.data.columns import Column, Role
from fitline.data.files.layout import Layout
from fitline.data.files.rows import Record
from fitline.data.series import stored_column
from fitline.errors import listing


@dataclass(frozen=True, slots=True)
class Part:
    """Consecutive observations of some columns, by position in the file."""

    columns: Mapping[int, pl.Series]
    rows: int
    lines: Sequence[int] | None = None  # where each row stands in the file
    skipped: Sequence[Skipped] = ()
    doubts: Sequence[str] = ()
    # For a column of text in which some cells have a type: their exact values, null in the other cells.
    stored: Mapping[int, pl.Series] = field(default_factory=dict)
    # Why a column may serve as labels or groups, but not as measurements.
    unmeasured: Mapping[int, str] = field(default_factory=dict)


class Table(ABC):
    header: Mapping[int, str]  # by position in the file; a name is empty where the file gives none
    notation: Notation
    title: str  # the file, and the sheet if there is one
    form: str  # how it was read, in words
    line_name = "line"  # as the program that shows the file calls it
    skipped: Sequence[Skipped] = ()  # above the first observation
    remarks: Sequence[str] = ()
    measurements: Collection[int] = ()  # the columns whose first rows prove that they hold no labels or IDs

    @abstractmethod
    def parts(self, wanted: Sequence[int], as_text: Collection[int]) -> Iterator[Part]:
        """The wanted columns, in at least one part. Text may come as numbers, unless it is wanted `as_text`."""

    def stored_column(self, position: int, name: str, values: pl.Series, role: Role) -> Column | pl.Series:
        """One of a part's columns in a role, or its text, which is yet to be read."""
        return stored_column(name, values, role, self.notation)

    def shown_column(self, position: int, values: pl.Series, written: bool) -> pl.Series:
        """One of a part's columns as the user should get it back, in Python or in a `written` file."""
        return values

    def place(self, line: int) -> str:
        return f"line {line} of {self.title}"


def above_the_data(layout: Layout, head: Sequence[Record], lines: Sequence[int]) -> list[Skipped]:
    def reason(at: int) -> str:
        if not any(head[at]):
            return EMPTY
        return "a title" if at < layout.header_row else "units"

    return [Skipped.of(lines[at], reason(at), head[at]) for at in range(layout.first_row) if at != layout.header_row]


def beside_the_data(layout: Layout) -> list[str]:
    places = listing(at + 1 for at in layout.beside)
    return [f"Left out what stands beside the table, in column {places}."] if places else []
