"""What a cell or a row looks like: a value, a word, a sentence, or the header of another table."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from fitline.data.cells.numbers import MISSING_MARKS

type Record = Sequence[str]
type Cells = Mapping[int, str]

# A number, a limit, a date or a time, however well it is spelled. Python and polars both read this pattern.
VALUE = r"^\s*[-+−–<>≤≥]?[.,]?\d[-\d.,'’/:T\s]*([eE][-+]?\d+|%|Z)?\s*$"
is_value = re.compile(VALUE).match
is_unit = re.compile(
    r"(?i)[(\[].*[)\]]|.*[%°/²³^].*|[kcdmnuµμ]?(m[23]?|g|l|s|mol|pa|v|w|j)|ha|t|h|min|ppm|ppb|days?|years?|yrs?|units?"
    r"|deg ?[cfk]?|hours"
).fullmatch
starts_note = re.compile(r"(?i)(notes?|sources?|nb|n\.b|legend|comments?)\b|[#*†‡]|//|.*:$|[-=_`]{3}").match
# Words that join others in a sentence, and name nothing when they stand alone.
LINKING_WORDS = frozenset("the of and are is was were with for from by in that this than after has have".split())


def is_word(cell: str) -> bool:
    return bool(cell) and not is_value(cell) and cell.lower() not in MISSING_MARKS


def filled_cells(cells: Iterable[str]) -> tuple[str, ...]:
    return tuple(cell for cell in cells if cell)


def all_words(record: Iterable[str]) -> bool:
    """Whether the cells are words, and no two the same."""
    cells = filled_cells(record)
    return all(map(is_word, cells)) and len(set(cells)) == len(cells)


def looks_like_units(record: Record) -> bool:
    cells = filled_cells(record)
    if cells[:2] == ("TS", "RN"):  # a Campbell logger's units for its timestamp and record number
        return True
    return are_field_formats(cells) or 2 * sum(1 for cell in cells if is_unit(cell)) >= len(cells)


def are_field_formats(record: Record) -> bool:
    """Whether the cells are widths and types, such as 15s 20d 14n, which the USGS writes below its header."""
    cells = filled_cells(record)
    return all(re.fullmatch(r"\d+[sdn]", cell) for cell in cells) and len({cell[-1] for cell in cells}) > 1


def is_sentence(record: Iterable[str]) -> bool:
    """Whether the cells are prose that was cut at its spaces or commas."""
    cells = filled_cells(record)
    words = " ".join(cells).split()
    if len(words) < 4:
        return False
    if len(LINKING_WORDS.intersection(cells)) > 1:
        return True
    runs_on = cells[0][0].isupper() and all(cell[0].islower() for cell in cells[1:])
    return runs_on and bool(re.search(r"[^\W\d_]{3}[.!]$", words[-1])) and not LINKING_WORDS.isdisjoint(words)


def starts_table(cells: Cells, following: Cells, measured: Collection[int], width: int, captioned: bool) -> bool:
    """Whether a row after a gap is the header of another table than the one above, which has `width` columns."""
    filled = {at: cell for at, cell in cells.items() if cell}
    below = {at for at, cell in following.items() if is_value(cell)}
    if len(filled) < 2 or not below:
        return False
    misplaced = sum(1 for at in measured if is_word(filled.get(at, "")))
    if all_words(filled.values()):
        if is_sentence(filled.values()) or not (captioned or below <= set(filled)):
            return False
        return misplaced > 1 or len(filled) < width > 2 or (captioned and misplaced > 0)
    # The columns of a plate, or of a table of years, are numbered.
    numbers = {at: cell for at, cell in filled.items() if is_value(cell)}
    if not _count_up(list(numbers.values())) or (len(numbers) < 3 and not captioned):
        return False
    if misplaced or any(is_word(following.get(at, "")) for at in measured):
        return True
    lacks_corner = any(cell for at, cell in following.items() if at < min(filled))
    all_fractions = not any(following.get(at, "0").isdigit() for at in numbers)
    return (captioned or lacks_corner) and all_fractions


def _count_up(cells: Sequence[str]) -> bool:
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in cells):
        return False
    return [int(cell) for cell in cells] == list(range(int(cells[0]), int(cells[0]) + len(cells)))
