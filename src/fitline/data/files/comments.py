"""Lines that start with # above the data, one of which may hold the columns' names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from fitline.data.files.layout import SAMPLE_ROWS, WITHOUT_NAMES, Layout, NoHeader, find_layout, loose
from fitline.data.files.origin import DataFile
from fitline.data.files.rows import Record, filled_cells, is_sentence, is_value, is_word, looks_like_units
from fitline.errors import DataError


def layout_below_comments(head: Sequence[Record], names: Collection[str], file: DataFile, aligned: bool) -> Layout:
    """The layout of a text file, whose cells are `aligned` by spaces or else have a separator."""
    wanted, options = set(map(loose, names)), file.options
    comments, start = _comments(head, wanted, aligned)
    bare: list[Record] = [[] if at in comments else record for at, record in enumerate(head)]
    widths = Counter(len(record) for record in bare[start:][:SAMPLE_ROWS] if any(record))
    width = max(widths, key=widths.__getitem__, default=0)
    has_plain_header = any(len(one) >= max(width - 1, 2) and not is_sentence(one) for one in bare[:start] if any(one))
    if options.header and not has_plain_header and (row := _commented_header(comments, wanted, width)) is not None:
        bare[: row + 1] = [*([] for _ in range(row)), comments[row]]
        layout = find_layout(bare, names, file.name, True)
    else:
        try:
            layout = find_layout(bare, names, file.name, options.skip is not None, options.header)
        except NoHeader:
            if not comments:
                raise
            raise DataError(
                f"No comment above the numbers in {file.name} has one name for each of the {width} columns. "
                f"Write such a line, or {WITHOUT_NAMES}."
            ) from None
    first = layout.first_row
    for at in range(first, start):
        if any(bare[at]):
            break
        if at in comments:
            first = at + 1
    return replace(layout, first_row=first)


def _comments(head: Sequence[Record], wanted: set[str], aligned: bool) -> tuple[dict[int, Record], int]:
    """The comments without their mark, by row, and the first row of values, where they end."""
    comments: dict[int, Record] = {}
    for at, record in enumerate(head):
        if _is_comment(record, wanted, aligned):
            first = record[0].lstrip("#").strip()
            comments[at] = [first, *record[1:]] if first or not aligned else record[1:]
        elif any(map(is_value, record)) and not is_sentence(record):
            return comments, at
    return comments, next((at for at, record in enumerate(head) if any(record) and at not in comments), len(head))


def _is_comment(record: Record, wanted: set[str], aligned: bool) -> bool:
    if not record or not record[0].startswith("#") or not is_word(record[0]):
        return False
    first, others = record[0], filled_cells(record[1:])
    if re.fullmatch(r"#\w+", first) and others and 2 * sum(1 for cell in others if is_value(cell)) >= len(others):
        return False  # an observation with a label such as #12
    if aligned or not others:
        return True
    return first != "#" and not first.startswith("# of ") and loose(first) not in wanted


def _commented_header(comments: dict[int, Record], wanted: set[str], width: int) -> int | None:
    """The comment that has a name for each column: the one with the wanted names, or else the last but for units."""
    worded = [at for at, record in comments.items() if any(re.search(r"\w", cell) for cell in record)]
    fitting = [
        at
        for at in worded
        if len(record := comments[at]) == width
        and not any(is_value(cell) or cell in ("of", "the") or cell.endswith(":") for cell in record)
        and not is_sentence(record)
    ]
    matches = {at: len(wanted.intersection(map(loose, comments[at]))) for at in fitting}
    if any(matches.values()):
        return max(reversed(fitting), key=matches.__getitem__)
    if len(worded) > 1 and worded[-2] in fitting and looks_like_units(comments[worded[-1]]):
        bracketed = all(re.match(r"[(\[]", cell) for cell in comments[worded[-1]])
        if bracketed or not looks_like_units(comments[worded[-2]]):
            return worded[-2]
    return worded[-1] if worded and worded[-1] in fitting else None
