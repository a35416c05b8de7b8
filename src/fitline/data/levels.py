"""The names and the order of a factor's levels."""

import datetime as dt
import math
import unicodedata
from typing import Any, Self

import numpy as np
import polars as pl

from fitline.data.numerals import format_number

# Unicode's default collation puts these, in this order, before digits and letters.
_MARKS = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_SORTS_AS = str.maketrans(
    {mark: chr(rank) for rank, mark in enumerate(_MARKS)} | {"æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ł": "l"}
)


class CodeLabel(str):
    """A level of a labelled variable, which remembers the code that it stands for."""

    code: float | str

    def __new__(cls, name: str, code: float | str) -> Self:
        label = super().__new__(cls, name)
        label.code = code
        return label

    def __getnewargs__(self) -> tuple[str, float | str]:  # type: ignore[override]
        return str(self), self.code


def level_name(level: Any) -> str:
    """A level as R spells it in term names."""
    if isinstance(level, CodeLabel):
        return level
    if isinstance(level, bool | np.bool_):
        return "TRUE" if level else "FALSE"
    if isinstance(level, np.float32):
        level = float(str(level))  # 0.1, not 0.100000001490116
    if isinstance(level, float):
        return _number_name(level)
    if isinstance(level, np.datetime64):
        return str(np.datetime_as_string(level, unit="auto")).replace("T", " ")
    if isinstance(level, np.timedelta64):
        return _clock_name(int(level / np.timedelta64(1, "us")))
    return str(level)


def _number_name(number: float) -> str:
    """Whole numbers are spelled in full, unless R's fifteen digits tell them apart from all others."""
    if number.is_integer() and (abs(number) < 2**53 or float(format_number(number)) != number):
        return str(int(number))
    return format_number(number)


def _clock_name(microseconds: int) -> str:
    """A duration spelled as a time of day is, with as many hours as it takes."""
    seconds, fraction = divmod(abs(microseconds), 10**6)
    sign = "-" if microseconds < 0 else ""
    name = f"{sign}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{name}.{fraction:06}" if fraction else name


def level_number(level: Any) -> float:
    """A labelled level's code, or the number that a level is or spells. NaN if there is none."""
    if isinstance(level, CodeLabel):
        level = level.code
    if isinstance(level, dt.datetime) and level.tzinfo:
        return level.timestamp() / 86_400
    if isinstance(level, dt.time):
        level = np.datetime64(f"1970-01-01T{level}")
    if isinstance(level, np.datetime64):
        level = level - np.datetime64(0, "D")
    if isinstance(level, np.timedelta64):
        return float(level / np.timedelta64(1, "D"))
    try:
        return math.nan if "_" in str(level) else float(level)  # Python reads 1_2 as 12
    except ValueError:
        return math.nan


def level_order(level: Any) -> tuple[Any, ...]:
    """A sort key: text as in an English dictionary, letters first, then accents, then case; the rest by value."""
    if isinstance(level, CodeLabel):
        return level_order(level.code)
    if not isinstance(level, str):
        return (0, level)
    accented = unicodedata.normalize("NFKD", level.casefold())
    letters = "".join(char for char in accented if not unicodedata.combining(char))
    return (1, letters.translate(_SORTS_AS), accented, level.swapcase())


def text_sort_keys(texts: pl.Series) -> list[pl.Series]:
    """Columns that sort many texts as `level_order` does, which treats each character by itself."""
    orders = {char: level_order(char)[1:] for char in set(texts.str.join("").item())}
    keys = []
    for sorts_as in zip(*orders.values(), strict=True):
        changed = {char: other for char, other in zip(orders, sorts_as, strict=True) if other != char}
        keys.append(texts.str.replace_many(list(changed), list(changed.values())) if changed else texts)
    return keys or [texts]
