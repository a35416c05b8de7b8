"""Which of the rows below a header are observations, however the rows are cut into parts."""

from collections.abc import Mapping, Sequence
from heapq import heappop, heappush

import numpy as np
import polars as pl

from fitline.data.account import EMPTY, LOWER_TABLE, NOTE, REPEAT, SUMMARY, Skipped
from fitline.data.cells.numbers import MISSING_MARKS, lenient_numbers
from fitline.data.files.layout import Layout, loose
from fitline.data.files.rows import VALUE, Cells, filled_cells, is_value, is_word, starts_note, starts_table
from fitline.data.files.summaries import is_label
from fitline.data.files.summary_rows import Batch, SummaryRows, find_summary_rows
from fitline.data.files.table import Part, Table
from fitline.errors import DataError


class RowFilter:
    """Goes through one table's rows in order, from the layout's first row, a part at a time."""

    def __init__(self, table: Table, layout: Layout, wanted: Sequence[int]) -> None:
        self.table, self.layout, self.wanted = table, layout, wanted
        self.watched = [at for at in wanted if at in layout.measured] or layout.measured[:1]
        self._row = layout.first_row
        self._ended = False
        # What has been skipped since the last observation.
        self._skipping = self._gap = False
        self._caption = ""
        # For each watched column.
        self._totals, self._counts = dict.fromkeys(self.watched, 0.0), dict.fromkeys(self.watched, 0)
        self._last_values: dict[int, list[float]] = {at: [] for at in self.watched}
        self._last_line = 0

    def expects_observations(self, rows: int) -> bool:
        """Whether each of the next rows is an observation if it looks like one."""
        reaches_next = self.layout.next_header is not None and self._row + rows > self.layout.next_header
        return not (self._skipping or self._ended or reaches_next)

    def is_observation(self, cells: Cells) -> bool:
        """Whether a row is one, when an observation comes before it."""
        return self._reason(cells, {}) is None

    def accept(self, frame: Mapping[int, pl.Series], lines: Sequence[int]) -> Part:
        """A part whose rows are known to be observations."""
        self._row += len(lines)
        self._remember(frame, lines)
        return Part(frame, len(lines), lines)

    def sift(
        self,
        frame: pl.DataFrame,
        lines: Sequence[int],
        following: Cells | None = None,
        summaries: SummaryRows | None = None,
    ) -> Part:
        """The observations among rows of stripped text, whose columns are named by position.

        Unless they are the whole table, give the row that follows them and the table's summaries.
        """
        own = frame.select(map(str, self.layout.header))
        reasons = self.reasons(own, lines, following or {})
        if summaries is None:
            summaries = find_summary_rows(lambda: [Batch(own, lines, reasons)], self.table, self.layout)
        numbers, doubts = np.asarray(lines, int), []
        for line in summaries.among(lines):
            if line in summaries.doubts:
                doubts.append(summaries.doubts[line])
            else:
                reasons[int(numbers.searchsorted(line))] = SUMMARY
        keep = np.ones(len(own), bool)
        keep[list(reasons)] = False
        kept = own.filter(keep) if reasons else own
        kept_lines = numbers[keep].tolist()
        self._remember({at: kept[str(at)] for at in self.watched}, kept_lines)
        skipped = [Skipped.of(lines[row], reasons[row], own.row(row)) for row in sorted(reasons)]
        return Part({at: kept[str(at)] for at in self.wanted}, len(kept), kept_lines, skipped, doubts)

    def reasons(self, frame: pl.DataFrame, lines: Sequence[int], following: Cells) -> dict[int, str]:
        """Why some of the next rows are no observations, apart from those that sum up others."""
        start, self._row = self._row, self._row + len(frame)
        if self._ended or frame.is_empty():
            return dict.fromkeys(range(len(frame)), LOWER_TABLE)

        def cells(row: int) -> Cells:
            return dict(zip(self.layout.header, frame.row(row), strict=True)) if row < len(frame) else following

        valued = [pl.col(str(at)).str.contains(VALUE) for at in self.layout.measured]
        odd = ~pl.any_horizontal(False, *valued)
        if 0 in self.layout.measured:
            odd |= pl.col("0").str.starts_with("#")
        waiting = frame.with_columns(odd=odd)["odd"].arg_true().to_list()
        next_header = -1 if self.layout.next_header is None else self.layout.next_header - start
        heappush(waiting, 0)
        if next_header > 0:
            heappush(waiting, next_header)
        reasons: dict[int, str] = {}
        done = -1
        while waiting and (row := heappop(waiting)) < len(frame):
            if row == done:
                continue
            done, found = row, cells(row)
            reason: str | None = LOWER_TABLE
            if row != next_header:
                reason = self._reason(found, cells(row + 1) if self._skipping else {})
            if reason == LOWER_TABLE:
                self._refuse_second_header(found, lines[row])
                self._ended = True
                return reasons | dict.fromkeys(range(row, len(frame)), LOWER_TABLE)
            self._refuse_unclear_start(reason, found, lines[row])
            self._note(reason, found)
            if reason:
                reasons[row] = reason
                heappush(waiting, row + 1)  # which may be a header even if it holds numbers
        return reasons

    def finish(self) -> None:
        """Refuse a last row that is the total of the others without saying so."""
        columns = [at for at in self.watched if self._counts[at] and np.isfinite(self._last_values[at][-1])]
        if columns and all(map(self._ends_in_total, columns)):
            raise DataError(
                f"The last row, {self.table.place(self._last_line)}, equals the total of the rows above it but is not "
                "labelled so. Delete it or label it Total. If it is an observation, move it up."
            )

    def _ends_in_total(self, at: int) -> bool:
        if self._counts[at] <= 4:
            return False
        before, last = np.nan_to_num(self._last_values[at]).tolist()
        others = self._totals[at] - last
        # In a series that doubles, each value is also about the total of those before it.
        return bool(abs(last - others) < 1e-3 * abs(others) > 2.5e-3 * abs(before))

    def _remember(self, frame: Mapping[int, pl.Series], lines: Sequence[int]) -> None:
        for at in self.watched:
            values = lenient_numbers(frame[at], self.table.notation)
            self._last_values[at] = [*self._last_values[at], *values[-2:]][-2:]
            with np.errstate(all="ignore"):
                if not np.isfinite(total := values.sum()):
                    values = values[np.isfinite(values)]
                    total = values.sum()
            self._totals[at] += float(total)
            self._counts[at] += len(values)
        if len(lines):
            self._last_line = lines[-1]

    def _note(self, reason: str | None, cells: Cells) -> None:
        self._skipping = reason is not None
        if reason == EMPTY:
            self._gap = True
        elif reason != NOTE:
            self._gap, self._caption = False, ""
        elif self._gap and not (text := filled_cells(cells.values())[0]).startswith("#"):
            self._caption = text

    def _reason(self, cells: Cells, following: Cells) -> str | None:
        """Why a row is no observation, or None if it is one, however many of its values are missing."""
        header, measured = self.layout.header, self.layout.measured
        filled = {at: cell for at, cell in cells.items() if cell}
        if not filled:
            return EMPTY
        if 0 in measured and cells[0].partition(" ")[0] == "#":
            return NOTE  # a comment, even if it holds numbers
        valued = any(is_value(filled.get(at, "")) for at in measured)
        if not valued and self._repeats(cells):
            return REPEAT
        first = next(iter(filled.values()))
        if not measured or first.lower() in MISSING_MARKS or first in self.table.notation.na:
            return None
        may_start = self._gap or (self._skipping and not valued)
        if may_start and starts_table(cells, following, measured, len(header), bool(self._caption)):
            return LOWER_TABLE
        if valued:
            return None
        misplaced = len(header) > 1 and any(is_word(filled.get(at, "")) for at in measured)
        alone = len(filled) == 1 and (self._skipping or first.count(" ") > 1 or misplaced)
        fragments = len(filled) > 1 and first.count(" ") > 1 and (self._skipping or ":" in first)  # cut at its commas
        return NOTE if starts_note(first) or alone or fragments else None

    def _repeats(self, cells: Cells) -> bool:
        """Whether the row is the header, or the units below it, once more."""
        if self._skipping and filled_cells(cells.values()) in self.layout.units:
            return True
        return all(loose(cells[at]) == loose(name) for at, name in self.layout.header.items() if name)

    def _refuse_unclear_start(self, reason: str | None, cells: Cells, line: int) -> None:
        """Below a gap and a caption, rows that neither continue the table nor plainly start another."""
        if not self._caption or self._caption in self.layout.titles:  # as on each page of a printout
            return
        unclear = reason == REPEAT
        if reason is None and not any(map(is_label, cells.values())):
            is_remark = starts_note(self._caption) and not self._caption.endswith(":")
            words = {cells[at] for at in self.layout.measured if cells[at].isalpha() and is_word(cells[at])}
            unclear = not is_remark or bool(words - set(self.table.notation.na))
        if unclear:
            raise DataError(
                f"A second table may start at {self.table.place(line)}, below a gap and a caption. Save each table "
                "in a file of its own or, if they are one, delete the caption or give it a column."
            )

    def _refuse_second_header(self, cells: Cells, line: int) -> None:
        names = {loose(self.layout.header[at]) for at in self.wanted}
        if len(names) > 1 and names <= set(map(loose, cells.values())):
            raise DataError(
                f"A second table with the same names starts at {self.table.place(line)}. "
                "Put the two under one header, or save each in a file of its own."
            )
