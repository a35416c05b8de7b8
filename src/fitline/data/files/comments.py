"""Lines that start with #, one of which may hold the columns' names."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from fitline.data.account import EMPTY, NOTE
from fitline.data.files.layout import SAMPLE_ROWS, Layout, NoHeader, find_layout, loose, without_names
from fitline.data.files.origin import DataFile
from fitline.data.files.rows import Record, filled_cells, is_sentence, is_value, is_word, looks_like_units
from fitline.data.files.table import Part, Table
from fitline.errors import DataError


def layout_below_comments(head: Sequence[Record], names: Collection[str], file: DataFile, aligned: bool) -> Layout:
    """The layout of a text file, whose cells are `aligned` by spaces or else have a separator."""
    wanted, options = set(map(loose, names)), file.options
    comments, start = _comments(head, wanted, aligned)
    bare: list[Record] = [[] if at in comments else record for at, record in enumerate(head)]
    widths = Counter(len(record) for record in bare[start:][:SAMPLE_ROWS] if any(record))
    width = max(widths, key=widths.__getitem__, default=0)
    marked = [filled_cells(record) for record in bare[:start] if record and record[0] == "#"]
    if options.header and widths and any(len(cells) == max(widths) + 1 for cells in marked):
        raise DataError(
            f"The header of {file.name} starts with # and has one field more than its rows. If # marks a comment, "
            "remove the separator after it. If it names a column, remove the last name, which has no values."
        )
    has_plain_header = any(len(one) >= max(width - 1, 2) and not is_sentence(one) for one in bare[:start] if any(one))
    if options.header and not has_plain_header and (row := _commented_header(comments, wanted, width)) is not None:
        bare[: row + 1] = [*([] for _ in range(row)), comments[row]]
        layout = find_layout(bare, names, file.name, header_first=True)
    else:
        try:
            layout = find_layout(bare, names, file.name, options.skip is not None, options.header)
        except NoHeader:
            if not comments:
                raise
            raise DataError(
                f"No comment above the numbers in {file.name} has one name for each of the {width} columns. Write "
                f"such a line, or {without_names()}."
            ) from None
    first = layout.first_row
    for at in range(first, start):
        if any(bare[at]):
            break
        if at in comments:
            first = at + 1
    return replace(layout, first_row=first)


class LowerComments:
    """Watches, a part at a time, for rows below a gap and a comment that gives the columns other names."""

    def __init__(self, table: Table, aligned: bool) -> None:
        self.table, self.aligned = table, aligned
        self._gap_ends = -1  # the last line of a gap and the notes below it
        self._header_line: int | None = None

    def check(self, part: Part, records: Sequence[Record], lines: Sequence[int]) -> None:
        for skipped in part.skipped:
            if skipped.reason == EMPTY or (skipped.reason == NOTE and skipped.line == self._gap_ends + 1):
                self._gap_ends = skipped.line
                if self._header_line is None and self._renames(records[bisect_left(lines, skipped.line)]):
                    self._header_line = skipped.line
        if self._header_line is not None and part.lines and part.lines[-1] > self._header_line:
            raise DataError(
                f"A second table may start at {self.table.place(self._header_line)}, with its names in a comment. "
                "Save each table in a file of its own or, if they are one, delete the comment."
            )

    def _renames(self, record: Record) -> bool:
        comments, _ = _comments([record], set(), self.aligned)
        names = [loose(name) for name in self.table.header.values()]
        return _commented_header(comments, set(), len(names)) is not None and list(map(loose, comments[0])) != names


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
