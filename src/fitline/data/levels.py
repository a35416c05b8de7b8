"""The names and the order of a factor's levels."""

import unicodedata
from typing import Any

import numpy as np

from fitline.data.numerals import format_number

# Unicode's default collation puts these, in this order, before digits and letters.
_MARKS = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_SORTS_AS = str.maketrans(
    {mark: chr(rank) for rank, mark in enumerate(_MARKS)} | {"æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ł": "l"}
)


def level_name(level: Any) -> str:
    """A level as R spells it in term names."""
    if isinstance(level, bool | np.bool_):
        return "TRUE" if level else "FALSE"
    if isinstance(level, np.float32):
        level = float(str(level))  # 0.1, not 0.100000001490116
    if isinstance(level, float):
        return str(int(level)) if level.is_integer() and abs(level) < 2**53 else format_number(level)
    if isinstance(level, np.datetime64):
        return str(np.datetime_as_string(level, unit="auto")).replace("T", " ")
    if isinstance(level, np.timedelta64):
        return _clock_name(int(level / np.timedelta64(1, "us")))
    return str(level)


def _clock_name(microseconds: int) -> str:
    """A duration spelled as a time of day is, with as many hours as it takes."""
    seconds, fraction = divmod(abs(microseconds), 10**6)
    sign = "-" if microseconds < 0 else ""
    name = f"{sign}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{name}.{fraction:06}" if fraction else name


def level_order(level: Any) -> tuple[Any, ...]:
    """A sort key: text as in an English dictionary, letters first, then accents, then case; the rest by value."""
    if not isinstance(level, str):
        return (0, level)
    accented = unicodedata.normalize("NFKD", level.casefold())
    letters = "".join(char for char in accented if not unicodedata.combining(char))
    return (1, letters.translate(_SORTS_AS), accented, level.swapcase())
