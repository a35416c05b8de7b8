"""How a column of text is to be read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf

from fitline.data.cells.notation import Dialect, Mark
from fitline.data.columns import Kind

PADDING = " \t\r\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"
LOGICALS = {"TRUE": 1.0, "True": 1.0, "true": 1.0, "T": 1.0, "FALSE": 0.0, "False": 0.0, "false": 0.0, "F": 0.0}


@dataclass(frozen=True, slots=True)
class Reading:
    kind: Kind
    # None where the mark matters and nothing settles it. Dialects that are not listed have their likely mark.
    decimals: Mapping[Dialect, Mark | None] = field(default_factory=dict)
    date_orders: tuple[str, ...] = ()  # more than one if the dates read both ways
    long_integers: bool = False  # text that is exact as 64-bit integers, though not as floats
    largest_thousands: float = field(default=inf, compare=False)  # beyond it, 1,234 is a slip for 1.234
    doubt: str = field(default="", compare=False)  # why numbers were left as text, if the user may not expect it


NUMBER, TEXT = Reading("number"), Reading("text")
