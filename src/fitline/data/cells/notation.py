"""What is known about how some text was written, and where it stands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

type Mark = Literal[".", ","]
# The apparent and the usual decimal mark. Files that differ in these may come from different programs.
type Dialect = tuple[Mark | None, Mark]


@dataclass(frozen=True, slots=True)
class Notation:
    na: tuple[str, ...] = ()  # the user's own marks for missing
    decimal: Mark | None = None  # the apparent mark: as given, or as the file's first rows show
    usual_decimal: Mark = "."
    date_format: str | None = None
    untyped: bool = False  # a file has only text, whereas a frame could have held a Boolean or a number
    decimal_given: bool = False
    as_text: bool = False  # the user says that the column holds labels
    as_number: bool = False  # the user says that the column's texts stand for their numbers

    @property
    def dialect(self) -> Dialect:
        return self.decimal, self.usual_decimal

    @property
    def likely_decimal(self) -> Mark:
        return self.decimal or self.usual_decimal

    @property
    def missing_labels(self) -> set[str]:
        """Fewer than the marks for a missing number, since "none" or "-" may be a level."""
        return {"", "NA", *self.na}


def _plain_row(at: int) -> str:
    return f"row {at + 1}"


@dataclass(frozen=True, slots=True)
class Context:
    notation: Notation = Notation()
    place: Callable[[int], str] = _plain_row  # a position in the column, in words
