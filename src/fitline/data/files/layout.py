"""Where the table lies among the first rows of a file: its header, its columns and its first observation."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from fitline.data.cells.reading import PADDING
from fitline.data.files.rows import (
    Record,
    all_words,
    are_field_formats,
    filled_cells,
    is_sentence,
    is_value,
    is_word,
    looks_like_units,
    starts_note,
    starts_table,
)
from fitline.data.files.summaries import is_label
from fitline.errors import DataError
from fitline.spelling import reading_option

HEAD_ROWS = 1000  # the header must lie within so many rows of the top, or of those skipped
SAMPLE_ROWS = 30
UNIT_ROWS = 3


class NoHeader(DataError):
    """No row names the columns."""


@dataclass(frozen=True, slots=True)
class Layout:
    header_row: int  # the same as first_row in a table without a header
    first_row: int  # after any rows of units
    header: dict[int, str]
    measured: list[int]  # the columns that hold values rather than labels
    fields: int  # in the header's row
    beside: list[int]  # columns that belong to something else
    next_header: int | None = None  # of another table, if one starts within the first rows
    titles: Collection[str] = ()  # how each row above the header starts
    units: Collection[Record] = ()  # the filled cells of each row of units


def tidy_name(cell: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"\s*[\r\n]\s*", " ", cell.strip(PADDING)))


def loose(name: str) -> str:
    """What is left of a name apart from its case and the space around it."""
    return tidy_name(name).casefold()


def without_names() -> str:
    return f"read the columns as V1, V2 and so on with {reading_option('header', False)}"


def find_layout(
    head: Sequence[Record], names: Collection[str], title: str, header_first: bool, has_header: bool = True
) -> Layout:
    """The table that has `names`, in records whose cells are stripped. With `header_first`, nothing lies above it."""
    filled = [at for at, record in enumerate(head) if any(record)]
    if not filled:
        raise DataError(f"{title} is empty.")
    if not has_header:
        return _unnamed_layout(head, filled, header_first)
    wanted = {loose(name) for name in names}
    row = filled[0] if header_first else _header_row(head, filled, wanted, title)
    header = [tidy_name(cell) for cell in head[row]]
    own, next_header = _extent(head, [at for at in filled if at >= row])
    below = [head[at] for at in own[1:]]
    kept, beside = _columns(header, below, wanted)
    measured = [at for at in kept if _is_measured(at, below[: UNIT_ROWS + SAMPLE_ROWS]) or _is_measured(at, below)]
    first = row + 1
    for at in own[1:][:UNIT_ROWS]:
        if not _is_units(head[at], kept, measured, head[at + 1 :]):
            break
        first = at + 1
    titles = {filled_cells(head[at])[0] for at in filled if at < row}
    units = {filled_cells(head[at]) for at in range(row + 1, first)}
    names_by_place = {at: _cell(header, at) for at in kept}
    return Layout(
        header_row=row,
        first_row=first,
        header=names_by_place,
        measured=measured,
        fields=len(header),
        beside=beside,
        next_header=next_header,
        titles=titles,
        units=units,
    )


def _unnamed_layout(head: Sequence[Record], filled: list[int], header_first: bool) -> Layout:
    """The table has as many columns as most of its rows, and starts at the first row that is no title."""
    widths = Counter(len(head[at]) for at in filled)
    usual = max(widths, key=lambda width: (widths[width], width))
    first = filled[0]
    if not header_first:
        first = next((at for at in filled if not _is_title(head[at], usual)), first)
    own, next_header = _extent(head, [at for at in filled if at >= first])
    rows = [head[at] for at in own]
    width = max(usual, len(rows[0]))
    columns = [at for at in range(width) if any(_cell(record, at) for record in rows)]
    measured = [at for at in columns if _is_measured(at, rows)]
    header = {at: f"V{at + 1}" for at in range(columns[-1] + 1)}
    return Layout(
        header_row=first,
        first_row=first,
        header=header,
        measured=measured,
        fields=width,
        beside=[],
        next_header=next_header,
    )


def _is_title(record: Record, width: int) -> bool:
    cells = filled_cells(record)
    return is_sentence(cells) or (
        len(cells) == 1 < width and is_word(cells[0]) and (len(record) < width or " " in cells[0])
    )


def _extent(head: Sequence[Record], rows: list[int]) -> tuple[list[int], int | None]:
    """The filled rows of the table that starts with the first of `rows`, and the header of the next table."""
    if rows[-1] - rows[0] < len(rows):  # another table needs a gap
        return rows, None
    seen: set[Record] = set()
    measured: set[int] = set()
    gap: int | None = None  # the first of the rows after a gap, while they are captions
    width = len(filled_cells(head[rows[0]]))
    for index, at in enumerate(rows):
        record, cells = head[at], filled_cells(map(str.casefold, head[at]))
        if gap is None and measured and at > rows[index - 1] + 1:
            gap = index
        if gap is not None and cells not in seen and not starts_note(cells[0]):
            following = dict(enumerate(head[at + 1])) if at + 1 < len(head) else {}
            if starts_table(dict(enumerate(record)), following, measured, width, index > gap):
                return rows[:gap], at
        if index <= UNIT_ROWS and not measured:
            seen.add(cells)
        if len(cells) > 1 or gap is None:
            gap = None
            if index and len(measured) < len(record):
                measured |= {place for place, cell in enumerate(record) if place not in measured and is_value(cell)}
    return rows, None


def _largest_table(head: Sequence[Record], filled: list[int]) -> list[int]:
    """Of tables one below the other, the rows of that with most values."""
    tables = []
    start: int | None = filled[0]
    while start is not None:
        own, start = _extent(head, [at for at in filled if at >= start])
        tables.append(own)
    if len(tables) == 1:
        return filled
    # A grid with numbered columns, such as a plate's results, has no names to offer.
    named = [rows for rows in tables if _likely_header(head, rows) is not None] or tables
    return max(named, key=lambda rows: sum(1 for at in rows for cell in head[at] if is_value(cell)))


def _cell(record: Record, at: int) -> str:
    return record[at] if at < len(record) else ""


def _is_measured(at: int, records: Sequence[Record]) -> bool:
    """Whether values outweigh words, of which a few may be units or notes."""
    cells = [record[at] for record in records if at < len(record) and record[at]]
    values = sum(1 for cell in cells if is_value(cell))
    return values > 0 and (2 * values >= len(cells) or values >= len(set(filter(is_word, cells))) - 1)


def _header_row(head: Sequence[Record], filled: list[int], wanted: set[str], title: str) -> int:
    scores = {}
    for at in filled if wanted else []:
        cells = [cell for cell in head[at] if cell]
        if matches := len(wanted.intersection(map(str.casefold, cells))) or sum(
            loose(cell) in wanted for cell in cells if not cell.isascii() or "\n" in cell
        ):
            if is_sentence(cells):
                continue
            if matches > 1 or not any(map(is_value, cells)) or at == filled[0]:
                scores[at] = matches
            if matches == len(wanted) > 1:
                return at
    likely = _likely_header(head, _largest_table(head, filled))
    if scores and scores.get(likely or 0, 0) < max(scores.values()):
        return max(scores, key=lambda at: (scores[at], sum(map(bool, head[at]))))
    if likely is None:
        raise NoHeader(
            f"{title} has no row of column names above its numbers. Add one, give the number of lines above it with "
            f"{reading_option('skip')}, or {without_names()}."
        )
    return likely


def _likely_header(head: Sequence[Record], filled: list[int]) -> int | None:
    """The row of words that best covers the first run of observations."""
    body = [head[at] for at in filled[len(filled) // 2 :][:SAMPLE_ROWS]]
    uses = Counter(at for record in body for at, cell in enumerate(record) if cell)
    used = [at for at, count in uses.items() if 2 * count >= len(body)] or list(uses)
    measured = [at for at in used if _is_measured(at, body)]

    def covers(record: Record) -> bool:  # a column of row names has no name
        if is_sentence(record):
            return False
        return sum(1 for at in used if _cell(record, at)) >= max(len(used) - 1 - len(used) // 4, min(len(used), 2))

    def observes(record: Record) -> bool:
        cells = [_cell(record, at) for at in measured]
        return sum(1 for cell in cells if is_value(cell)) > sum(map(is_word, cells))

    def merit(at: int) -> tuple[int, bool, bool, int]:
        """A first observation with a word for a value, such as "lost", covers the columns as well as the header.

        Its values are no names, so it counts one less: the header may have a blank or a repeated name.
        """
        cells = head[at][: max(used) + 1]
        names, only_names = len(set(cells) - {""}), _has_only_names(cells)
        return names if only_names else names - 1, only_names, not looks_like_units(head[at]), at

    candidates: list[int] = []
    for index, at in enumerate(filled):
        if not measured:
            candidates = [at] if covers(head[at]) else []
        elif not observes(head[at]):
            if covers(head[at]):
                candidates.append(at)
            continue
        following = [head[later] for later in filled[index : index + 3]]
        if candidates and (not measured or not any(covers(one) and all_words(one) for one in following)):
            return max(candidates[-1 - UNIT_ROWS :], key=merit)
    first = next((at for at in filled if covers(head[at])), filled[0])
    named_by_years = any(map(is_word, head[first])) and _has_only_names(head[first])
    return first if named_by_years and not is_sentence(head[first]) else None


def _has_only_names(record: Record) -> bool:
    """Of all values, only a year is likely to name a column."""
    return all(re.fullmatch(r"(19|20)\d\d", cell) for cell in record if is_value(cell))


def _is_units(record: Record, kept: list[int], measured: list[int], below: Sequence[Record]) -> bool:
    """Words where values belong, and nothing that an observation further down also has."""
    if are_field_formats(record):
        return True
    cells = [_cell(record, at) for at in measured]
    if not any(map(is_word, cells)) or any(
        re.match(r"[-+−<>≤≥]?[.,]?\d(?!$|[/^]|0\^)|[02-9]$", cell) for cell in cells
    ):
        return False
    if cells.count("1") >= sum(map(is_word, cells)):  # a 1 is the unit of a ratio, but only among other units
        return False
    words = [(at, cell) for at in kept if is_word(cell := _cell(record, at))]
    observations = [other for other in below[:200] if any(is_value(_cell(other, at)) for at in measured)]
    return not any(_cell(other, at) == word for other in observations for at, word in words)


def _columns(header: Record, below: Sequence[Record], wanted: set[str]) -> tuple[list[int], list[int]]:
    """The table's columns and the others. Empty columns divide them into runs, of which some may be side tables."""
    width = max(map(len, [header, *below]))
    occupied = [at for at in range(width) if _cell(header, at) or any(_cell(record, at) for record in below)]
    runs = [[at for _, at in run] for _, run in groupby(enumerate(occupied), lambda pair: pair[1] - pair[0])]
    named = [run for run in runs if any(_cell(header, at) for at in run)]
    if len(named) > 1:
        valued = [record for record in below if any(map(is_value, record)) and not any(map(is_label, record))]
        rows = [{row for row, record in enumerate(valued) if any(_cell(record, at) for at in run)} for run in named]
        has = [wanted.intersection(loose(_cell(header, at)) for at in run) for run in named]
        main = max(range(len(named)), key=lambda at: (len(has[at]), len(rows[at]) * len(named[at])))
        named = [
            run
            for run, its_rows, its_names in zip(named, rows, has, strict=True)
            if its_names - has[main]
            or (its_names == has[main] and its_names)
            or (not its_names & has[main] and _same_rows(its_rows, rows[main]))
        ]
    kept = [at for run in named for at in run if at < len(header)]
    return kept, sorted(set(occupied) - set(kept))


def _same_rows(first: set[int], second: set[int]) -> bool:
    return max(first, default=0) == max(second, default=0) or len(first ^ second) <= len(first | second) / 10
