"""Where the table lies among the first rows of a file: its header, its columns and its first observation."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

from fitline.data.cells.numbers import MISSING_MARKS
from fitline.data.cells.reading import PADDING
from fitline.data.files.summaries import is_label
from fitline.errors import DataError

Record: TypeAlias = Sequence[str]

HEAD_ROWS = 1000  # the header must lie within so many rows of the top, or of those skipped
SAMPLE_ROWS = 30
UNIT_ROWS = 3

# A number, a limit, a date or a time, however well it is spelled. Python and polars both read this pattern.
VALUE = r"^\s*[-+−–<>≤≥]?[.,]?\d[-\d.,'’/:T\s]*([eE][-+]?\d+|%|Z)?\s*$"
is_value = re.compile(VALUE).match
_is_unit = re.compile(
    r"(?i)[(\[].*[)\]]|.*[%°/²³^].*|[kcdmnuµμ]?(m[23]?|g|l|s|mol|pa|v|w|j)|ha|t|h|min|ppm|ppb|days?|years?|yrs?|units?"
).fullmatch


@dataclass(frozen=True, slots=True)
class Layout:
    header_row: int  # the same as first_row in a table without a header
    first_row: int  # after any rows of units
    header: dict[int, str]
    measured: list[int]  # the columns that hold values rather than labels
    fields: int  # in the header's row
    beside: list[int]  # columns that belong to something else


def tidy_name(cell: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"\s*[\r\n]\s*", " ", cell.strip(PADDING)))


def loose(name: str) -> str:
    """What is left of a name apart from its case and the space around it."""
    return tidy_name(name).casefold()


def is_word(cell: str) -> bool:
    return bool(cell) and not is_value(cell) and cell.lower() not in MISSING_MARKS


def find_layout(
    head: Sequence[Record], names: Collection[str], title: str, header_first: bool, has_header: bool = True
) -> Layout:
    """The table that has `names`, in records whose cells are stripped. With `header_first`, nothing lies above it."""
    filled = [at for at, record in enumerate(head) if any(record)]
    if not filled:
        raise DataError(f"{title} is empty.")
    if not has_header:
        return _unnamed_layout(head, filled)
    wanted = {loose(name) for name in names}
    row = filled[0] if header_first else _header_row(head, filled, wanted, title)
    header = [tidy_name(cell) for cell in head[row]]
    below = [head[at] for at in filled if at > row]
    kept, beside = _columns(header, below, wanted)
    measured = [at for at in kept if _is_measured(at, below[: UNIT_ROWS + SAMPLE_ROWS]) or _is_measured(at, below)]
    first = row + 1
    for at in [at for at in filled if at > row][:UNIT_ROWS]:
        if not _is_units(head[at], kept, measured, head[at + 1 :]):
            break
        first = at + 1
    return Layout(row, first, {at: _cell(header, at) for at in kept}, measured, len(header), beside)


def _unnamed_layout(head: Sequence[Record], filled: list[int]) -> Layout:
    rows = [head[at] for at in filled]
    width = max(map(len, rows))
    measured = [at for at in range(width) if _is_measured(at, rows)]
    return Layout(filled[0], filled[0], {at: f"V{at + 1}" for at in range(width)}, measured, width, [])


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
            if matches > 1 or not any(map(is_value, cells)) or at == filled[0]:
                scores[at] = matches
            if matches == len(wanted) > 1:
                return at
    likely = _likely_header(head, filled)
    if scores and scores.get(likely or 0, 0) < max(scores.values()):
        return max(scores, key=lambda at: (scores[at], sum(map(bool, head[at]))))
    if likely is None:
        raise DataError(
            f"{title} has no row of column names above its numbers. Add one, or give the number of lines above it "
            "with skip= in fl.read, or --skip."
        )
    return likely


def _likely_header(head: Sequence[Record], filled: list[int]) -> int | None:
    """The row of words that best covers the first run of observations."""
    body = [head[at] for at in filled[len(filled) // 2 :][:SAMPLE_ROWS]]
    uses = Counter(at for record in body for at, cell in enumerate(record) if cell)
    used = [at for at, count in uses.items() if 2 * count >= len(body)] or list(uses)
    measured = [at for at in used if _is_measured(at, body)]

    def covers(record: Record) -> bool:  # a column of row names has no name
        return sum(1 for at in used if _cell(record, at)) >= max(len(used) - 1 - len(used) // 4, min(len(used), 2))

    def observes(record: Record) -> bool:
        cells = [_cell(record, at) for at in measured]
        return sum(1 for cell in cells if is_value(cell)) > sum(map(is_word, cells))

    candidates: list[int] = []
    for index, at in enumerate(filled):
        if not measured:
            candidates = [at] if covers(head[at]) else []
        elif not observes(head[at]):
            candidates += [at] if covers(head[at]) else []
            continue
        following = [head[later] for later in filled[index : index + 3]]
        if candidates and (not measured or not any(covers(one) and _all_words(one) for one in following)):
            return max(
                candidates[-1 - UNIT_ROWS :],
                key=lambda at: (len(set(head[at]) - {""}), not _looks_like_units(head[at]), at),
            )
    first = next((at for at in filled if covers(head[at])), filled[0])
    values = [cell for cell in head[first] if is_value(cell)]
    named_by_years = any(map(is_word, head[first])) and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in values)
    return first if named_by_years else None


def _all_words(record: Record) -> bool:
    cells = [cell for cell in record if cell]
    return all(map(is_word, cells)) and len(set(cells)) == len(cells)


def _looks_like_units(record: Record) -> bool:
    cells = [cell for cell in record if cell]
    return 2 * sum(1 for cell in cells if _is_unit(cell)) >= len(cells)


def _is_units(record: Record, kept: list[int], measured: list[int], below: Sequence[Record]) -> bool:
    """Words where values belong, and nothing that an observation further down also has."""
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
