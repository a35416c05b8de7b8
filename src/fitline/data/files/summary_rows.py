"""The rows of a table that sum up others, judged on all of its rows and columns."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fitline.arrays import Mask, Matrix, Vector
from fitline.data.cells.notation import Mark
from fitline.data.cells.numbers import readings
from fitline.data.files.layout import Layout
from fitline.data.files.rows import Cells, is_value
from fitline.data.files.summaries import LABEL, Tally, Verdict, is_companion, is_label, judge
from fitline.data.files.table import Table
from fitline.errors import DataError, quoted

LEVEL_ROWS = 1000  # a label that fails this often to sum anything up needs no further look
DOUBTED_ROWS = 5  # and one that fails this often is not worth a remark


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive rows of stripped text, in columns named by position."""

    frame: pl.DataFrame
    lines: Sequence[int]
    skipped: Mapping[int, str]  # the rows that are empty, notes and the like


@dataclass(frozen=True, slots=True)
class SummaryRows:
    lines: Sequence[int] = ()  # in order: the summaries, and the rows that are kept in spite of their label
    doubts: Mapping[int, str] = field(default_factory=dict)  # about the latter

    def among(self, lines: Sequence[int]) -> Sequence[int]:
        if not len(lines):
            return ()
        return self.lines[bisect_left(self.lines, lines[0]) : bisect_right(self.lines, lines[-1])]


@dataclass(slots=True)
class _Labelled:
    line: int
    position: int  # among the rows that are not skipped
    rows_above: int  # that have no label
    label: str
    cells: Cells
    values: Vector
    verdict: Verdict = "observation"


def find_summary_rows(batches: Callable[[], Iterable[Batch]], table: Table, layout: Layout) -> SummaryRows:
    """`batches` goes through the table anew at each call, so that no more than one batch is held."""
    search = _Search(batches, table, layout)
    for batch in batches():
        search.judge_by_rows_above(batch)
    search.judge_by_all_rows()
    return search.result()


class _Search:
    def __init__(self, batches: Callable[[], Iterable[Batch]], table: Table, layout: Layout) -> None:
        self.batches, self.table, self.layout = batches, table, layout
        self.found: list[_Labelled] = []
        self.misses: Counter[str] = Counter()
        self.all_rows, self.since_summary, self.since_gap = self._tally(), self._tally(), self._tally()
        self.rows = self.unlabelled_rows = 0
        self._after_summary = self._after_gap = False
        self._mark = table.notation.decimal

    def judge_by_rows_above(self, batch: Batch) -> None:
        numbers, (unlabelled, labelled) = self._numbers(batch.frame), self._kinds(batch)
        positions = self.rows + np.cumsum(unlabelled | labelled)
        self.rows += int(np.sum(unlabelled | labelled))
        labels = self._labels(batch.frame, labelled)
        start = 0
        for row in sorted([*labels, *batch.skipped]):
            if row in labels and self.misses[labels[row]] >= LEVEL_ROWS:
                continue
            self._add(numbers[start:row][unlabelled[start:row]])
            start = row
            if row in batch.skipped:
                self._after_gap = True
                continue
            cells = dict(zip(self.layout.header, batch.frame.row(row), strict=True))
            position, values = int(positions[row]), numbers[row].copy()
            one = _Labelled(
                line=batch.lines[row],
                position=position,
                rows_above=self.unlabelled_rows,
                label=labels[row],
                cells=cells,
                values=values,
            )
            self.found.append(one)
            one.verdict = self._judge(one, [self.since_summary, self.all_rows, self.since_gap])
            if one.verdict == "summary":
                self._after_summary |= not is_companion(one.label)
            else:
                self.misses[one.label] += 1
        self._add(numbers[start:][unlabelled[start:]])

    def judge_by_all_rows(self) -> None:
        """A summary may also stand above its rows, or name their group, as 'east Total' does."""
        undecided = [one for one in self.found if one.verdict != "summary" and self.misses[one.label] < LEVEL_ROWS]
        groups = self._group_tallies({group for one in undecided for group in self._named_groups(one)})
        for one in undecided:
            named = [groups[group] for group in self._named_groups(one) if group in groups]
            verdict = self._judge(one, [self.all_rows, *named])
            if verdict != "observation":
                one.verdict = verdict
            if verdict == "summary":
                self.misses[one.label] -= 1

    def result(self) -> SummaryRows:
        uses = Counter(one.label for one in self.found)
        # A label whose rows mostly sum nothing up is a level of a factor, and a row of it that does is a coincidence.
        levels = {label for label, count in uses.items() if 2 * self.misses[label] >= count > 1}
        levels |= {label for label, count in self.misses.items() if count >= LEVEL_ROWS}
        judged = [one for one in self.found if one.label not in levels]
        summaries = {one.position for one in judged if one.verdict == "summary" and not is_companion(one.label)}
        summaries |= {
            one.position
            for one in judged
            if one.verdict == "summary" and one.position + 1 in summaries  # n above Mean
        }
        for one in self.found:
            at_foot = one.rows_above == self.unlabelled_rows
            belongs = one.label not in levels and (one.verdict == "summary" or is_companion(one.label))
            if one.position - 1 in summaries and (at_foot or belongs):
                summaries.add(one.position)
        doubts = {}
        for one in self.found:
            if one.position in summaries or is_companion(one.label):
                continue
            where = f"The row at {self.table.place(one.line)} is labelled {quoted(one.label)}"
            few = self.misses[one.label] < DOUBTED_ROWS
            if one.verdict == "wrong" and (one.label not in levels or (summaries and few)):
                raise DataError(
                    f"{where}, but its values are not quite that of the other rows. Delete or update the row, or "
                    "rename it if it is an observation."
                )
            if one.label not in levels or (summaries and few):
                doubts[one.line] = f"{where}, but was kept: its values do not sum up the others."
        return SummaryRows([one.line for one in self.found if one.position in summaries or one.line in doubts], doubts)

    def _tally(self) -> Tally:
        return Tally(len(self.layout.measured))

    def _add(self, rows: Matrix) -> None:
        if not len(rows):
            return
        if self._after_summary:
            self.since_summary = self._tally()
        if self._after_gap:
            self.since_gap = self._tally()
        self._after_summary = self._after_gap = False
        self.unlabelled_rows += len(rows)
        for tally in self.all_rows, self.since_summary, self.since_gap:
            tally.add(rows)

    def _judge(self, one: _Labelled, tallies: Sequence[Tally]) -> Verdict:
        return judge(one.label, one.values, [one.cells[at] for at in self.layout.measured], tallies)

    def _kinds(self, batch: Batch) -> tuple[Mask, Mask]:
        """The rows without a summary's label, and those with one."""
        kept = np.ones(len(batch.frame), bool)
        kept[list(batch.skipped)] = False
        labelled = batch.frame.select(pl.any_horizontal(pl.all().str.contains(LABEL))).to_series().to_numpy()
        return kept & ~labelled, kept & labelled

    def _labels(self, frame: pl.DataFrame, labelled: Mask) -> dict[int, str]:
        """Each labelled row's label. One that counts on its own comes before one such as N."""
        rows = zip(np.flatnonzero(labelled).tolist(), frame.filter(labelled).iter_rows(), strict=True)
        return {
            row: min(filter(is_label, cells), key=lambda label: bool(is_companion(label)), default="")
            for row, cells in rows
        }

    def _named_groups(self, one: _Labelled) -> set[tuple[int, str]]:
        """The columns of labels, each with every word of the row that may be one of them."""
        texts = [at for at in self.layout.header if at not in self.layout.measured]
        cells = [cell for at, cell in one.cells.items() if at in texts or not is_value(cell)]
        words = {word for cell in cells for word in (cell, *cell.split()) if word and not is_label(word)}
        return {(at, word) for at in texts for word in words}

    def _group_tallies(self, groups: set[tuple[int, str]]) -> dict[tuple[int, str], Tally]:
        if not groups:
            return {}
        tallies: dict[tuple[int, str], Tally] = defaultdict(self._tally)
        for batch in self.batches():
            numbers, (unlabelled, _) = self._numbers(batch.frame), self._kinds(batch)
            for at in {at for at, _ in groups}:
                words = [word for column, word in groups if column == at]
                rows = batch.frame.select(word=str(at)).with_row_index("row").filter(unlabelled)
                for word, members in rows.filter(pl.col("word").is_in(words)).group_by("word").agg("row").iter_rows():
                    tallies[at, word].add(numbers[members])
        return tallies

    def _numbers(self, frame: pl.DataFrame) -> Matrix:
        """The measured columns, with NaN for all but finite numbers. No cell's value depends on its batch."""
        if not self.layout.measured:
            return np.empty((len(frame), 0))
        texts = self._measured_cells(frame)
        numbers = texts.cast(pl.Float64, strict=False).to_numpy(writable=True)
        unread = np.isnan(numbers) if self._mark == "." else np.ones(len(numbers), bool)
        found = readings(texts.filter(unread))
        if self._mark is None and found.ambiguous.any():
            self._mark = self._proven_mark()
        numbers[unread] = np.where(found.ambiguous, found[self._mark or "."], np.fmin(found.point, found.comma))
        numbers[np.isinf(numbers)] = np.nan
        return numbers.reshape(len(self.layout.measured), len(frame)).T

    def _measured_cells(self, frame: pl.DataFrame) -> pl.Series:
        return pl.concat([frame[str(at)] for at in self.layout.measured])

    def _proven_mark(self) -> Mark:
        points = commas = 0
        for batch in self.batches():
            found = readings(self._measured_cells(batch.frame))
            points += int(np.sum(found.finite & np.isnan(found.comma)))
            commas += int(np.sum(found.finite & np.isnan(found.point)))
        if points == commas:
            return self.table.notation.usual_decimal
        return "." if points > commas else ","
