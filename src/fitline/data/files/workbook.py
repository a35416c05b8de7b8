"""Excel and OpenDocument workbooks."""

import io
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fitline.arrays import Indices
from fitline.data.cells.numbers import readings
from fitline.data.files.layout import HEAD_ROWS, find_layout, loose, tidy_name
from fitline.data.files.merged import Span, excel_spans, is_open_document, open_document_spans
from fitline.data.files.observations import RowFilter
from fitline.data.files.origin import DataFile
from fitline.data.files.sheet import SheetColumn
from fitline.data.files.signed_times import with_signs
from fitline.data.files.table import Part, Table, above_the_data, beside_the_data
from fitline.errors import DataError, FitlineWarning, OptionError, counted, listing, nearest, quoted
from fitline.spelling import reading_option

UNPACKED_BYTES = 2_000_000_000
HEAD_CELLS = 200_000
ERROR_CELL = "#N/A"  # how the rules of layout see any error, so that they take it for a missing value


@dataclass(frozen=True, slots=True)
class Sheet:
    """The rectangle of a sheet's cells that are in use, less the lines that the user skips."""

    name: str
    title: str
    content: bytes  # of the whole workbook
    cells: Any
    skipped: int  # of the rectangle's rows
    lines: range
    spans: Sequence[Span]  # by position among the rows that are left

    @classmethod
    def load(cls, file: DataFile, content: bytes, book: Any, name: str) -> Sheet:
        title = f"sheet {quoted(name)} of {file.name}"
        with _reporting(title, f"Save it again as xlsx or CSV, or choose another with {reading_option('sheet')}."):
            excel = not is_open_document(content)
            cells = book.get_sheet_by_name(name, load_merged_cells=excel)
            spans = excel_spans(cells) if excel else open_document_spans(content, name)
        top, left = cells.start or (0, 0)
        first = max(top, file.options.skip or 0)
        spans = [Span(span.column - left, span.top - first, span.bottom - first) for span in spans if span.top >= first]
        lines = range(first + 1, top + cells.height + 1)
        return cls(name=name, title=title, content=content, cells=cells, skipped=first - top, lines=lines, spans=spans)

    def __reduce__(self) -> tuple[Any, ...]:
        """A fit is pickled with its source, and calamine's cells cannot be."""
        return _reloaded, (self.name, self.title, self.content, self.skipped, self.lines, self.spans)

    def rows(self, count: int) -> list[list[Any]]:
        with _reporting(self.title):
            rows = self.cells.to_python(nrows=self.skipped + count, preserve_errors=True, empty_as_none=True)
            return with_signs(rows, self.content, self.name)[self.skipped :]


def _reloaded(name: str, title: str, content: bytes, skipped: int, lines: range, spans: Sequence[Span]) -> Sheet:
    from python_calamine import load_workbook

    cells = load_workbook(io.BytesIO(content)).get_sheet_by_name(name, load_merged_cells=False)
    return Sheet(name=name, title=title, content=content, cells=cells, skipped=skipped, lines=lines, spans=spans)


class SheetTable(Table):
    line_name = "sheet row"

    def __init__(self, file: DataFile, sheet: Sheet, names: Collection[str]) -> None:
        self.sheet, self.title, self.notation = sheet, sheet.title, file.options.notation
        rows = sheet.rows(min(HEAD_ROWS, max(HEAD_CELLS // max(sheet.cells.width, 1), 50)))
        columns = [SheetColumn.of(cells) for cells in zip(*rows, strict=True)]
        head = list(zip(*(column.texts(error=ERROR_CELL).to_list() for column in columns), strict=True))
        layout = find_layout(head, names, self.title, file.options.skip is not None, has_header=file.options.header)
        merged_names = {
            span.column: tidy_name(head[span.top][span.column])
            for span in sheet.spans
            if span.top < layout.header_row <= span.bottom and layout.header.get(span.column) == ""
        }
        self.layout = layout = replace(layout, header=layout.header | merged_names)
        self.header = layout.header
        self._sifted: Part | None = None
        self._spans = [span for span in sheet.spans if span.top >= layout.first_row and span.column in self.header]
        self.skipped = above_the_data(layout, head, sheet.lines)
        self.remarks = [*beside_the_data(layout), *self._merged_remarks()]
        below = np.arange(layout.first_row, len(head))
        commas = [text for at in layout.measured for text in columns[at].take(below).written() if "," in text]
        if commas and readings(pl.Series(commas)).proven_mark() == ",":  # then 3.750 may be text that means thousands
            self.notation = replace(self.notation, usual_decimal=",")
        self.form = f"the header on line {sheet.lines[layout.header_row]}" if file.options.header else "no header"

    def parts(self, wanted: Sequence[int], as_text: Collection[int]) -> Iterator[Part]:
        part = self._observations(wanted)
        rows = self._rows_of(part)
        columns, stored, unmeasured = {}, {}, {}
        for at in wanted:
            origins = self._origins(at)[rows]
            columns[at], exact = self._columns[at].take(origins).values()
            if exact is not None:
                stored[at] = exact
            if refusal := self._merged_amount(at, origins):
                unmeasured[at] = refusal
        yield replace(part, columns=columns, stored=stored, unmeasured=unmeasured)

    def _observations(self, wanted: Sequence[int]) -> Part:
        """Sifting looks at every column, so a wide sheet that is read column by column is sifted only once."""
        row_filter, first = RowFilter(self, self.layout, wanted), self.layout.first_row
        if self._sifted is None or len(wanted) > 1:
            self._sifted = row_filter.sift(self._texts[first:], self.sheet.lines[first:])
        else:
            rows = self._rows_of(self._sifted)
            row_filter.accept(
                {at: self._texts[str(at)].gather(rows) for at in row_filter.watched}, self._sifted.lines or []
            )
        row_filter.finish()
        return self._sifted

    def _rows_of(self, part: Part) -> Indices:
        return np.asarray(part.lines, np.intp) - self.sheet.lines.start

    @cached_property
    def _columns(self) -> dict[int, SheetColumn]:
        rows = self.sheet.rows(len(self.sheet.lines))
        return {at: SheetColumn.of([row[at] for row in rows]) for at in self.header}

    @cached_property
    def _texts(self) -> pl.DataFrame:
        """For the row filter, which reads a column with one decimal mark: numbers get that of the column's text."""
        return pl.DataFrame(
            {str(at): one.texts(one.decimal_mark(self.notation), ERROR_CELL) for at, one in self._columns.items()}
        )

    def _origins(self, position: int) -> Indices:
        """For each row, the one that holds its value in this column."""
        origins = np.arange(len(self.sheet.lines))
        for span in self._spans:
            if span.column == position:
                origins[span.top : span.bottom + 1] = span.top
        return origins

    def _merged_amount(self, position: int, origins: Indices) -> str | None:
        """The refusal of a column in which several observations share one number."""
        shared = np.unique(origins[1:][origins[1:] == origins[:-1]])
        row = next((row for row in shared.tolist() if self._columns[position].holds_amount(row)), None)
        if row is None:
            return None
        return (
            f"In column {quoted(self.header[position])}, the number at {self.place(self.sheet.lines[row])} is merged "
            f"over {counted(int(np.sum(origins == row)), 'row')}, but is one measurement. If it is a level or group, "
            "write factor() around the name. If it holds for each row, unmerge the cell and fill it in."
        )

    def _merged_remarks(self) -> list[str]:
        positions = sorted({span.column for span in self._spans})
        names = listing(quoted(self.header[at] or f"column_{at + 1}") for at in positions)
        return [f"In column {names}, a merged cell belongs to each row that it spans."] if positions else []


def open_workbook(file: DataFile, names: Collection[str]) -> Table:
    """The sheet that was asked for, or else the one that has the names."""
    from python_calamine import SheetTypeEnum, load_workbook

    with file.open() as stream:
        content = stream.read()
    with _reporting(file.name):
        _check_size(content, file.name)
        book = load_workbook(io.BytesIO(content))
    if file.options.sheet is not None:
        name = _named_sheet(file.options.sheet, book.sheet_names)
        return SheetTable(file, Sheet.load(file, content, book, name), names)
    # One that fails to load is refused, since it may be the one that is meant.
    sheets = [
        Sheet.load(file, content, book, one.name) for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet
    ]
    tables: list[SheetTable] = []
    failure = DataError(f"{file.name} has no sheets.")
    for sheet in reversed(sheets):
        try:
            tables.insert(0, SheetTable(file, sheet, names))
        except _Unreadable:
            raise
        except DataError as error:
            failure = error
    if not tables:
        raise failure
    wanted = set(map(loose, names))
    scores = [(len(wanted.intersection(map(loose, one.header.values()))), bool(one.layout.measured)) for one in tables]
    best = [table for table, score in zip(tables, scores, strict=True) if score == max(scores)]
    choice = f"{listing(quoted(table.sheet.name) for table in best)}. Choose one with {reading_option('sheet')}."
    if len(best) > 1 and wanted and max(scores)[0] == len(wanted):
        raise DataError(f"Several sheets of {file.name} have these columns: {choice}")
    if len(best) > 1 and not wanted:
        warnings.warn(f"Read the first of the sheets that hold a table: {choice}", FitlineWarning, stacklevel=2)
    return best[0]


def _named_sheet(wanted: str | int, sheets: list[str]) -> str:
    """By name, or by number from 1."""
    numbered = {str(number): name for number, name in enumerate(sheets, 1)}
    known = numbered if isinstance(wanted, int) else numbered | {loose(name): name for name in sheets}
    if found := known.get(loose(str(wanted))):
        return found
    hint = nearest(str(wanted), sheets, "sheets")
    raise OptionError(f"There is no sheet {quoted(wanted)}. {hint} Sheets are numbered from 1.")


def _check_size(content: bytes, name: str) -> None:
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > UNPACKED_BYTES:
            raise DataError(
                f"{name} unpacks to {size / 1e9:.1f} GB, and the limit is {UNPACKED_BYTES / 1e9:g} GB. Save it as CSV."
            )


class _Unreadable(DataError):
    """The workbook or one of its sheets cannot be loaded."""


@contextmanager
def _reporting(name: str, advice: str = "Save it again as xlsx or CSV.") -> Iterator[None]:
    import zlib
    from xml.etree.ElementTree import ParseError

    from python_calamine import CalamineError

    try:
        yield
    except DataError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, OSError, OverflowError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        if "Cell limit" in cause:
            advice = f"Delete any stray cells far from the table. {advice}"
        raise _Unreadable(f"{name} cannot be read as a workbook ({cause}). {advice}") from None
