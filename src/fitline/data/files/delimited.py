"""Text with separators: CSV, TSV and columns aligned by spaces."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

import polars as pl

from fitline.data.ahead import ahead
from fitline.data.cells.evidence import is_measurement
from fitline.data.cells.notation import Mark
from fitline.data.cells.numbers import readings
from fitline.data.cells.reading import PADDING
from fitline.data.files import regular
from fitline.data.files.comments import LowerComments, layout_below_comments
from fitline.data.files.layout import HEAD_ROWS, SAMPLE_ROWS
from fitline.data.files.observations import RowFilter
from fitline.data.files.origin import DataFile
from fitline.data.files.quotes import swallows_rows
from fitline.data.files.rows import Cells, Record, is_unit, is_value, is_word
from fitline.data.files.summaries import has_summary_word
from fitline.data.files.summary_rows import Batch, SummaryRows, find_summary_rows
from fitline.data.files.table import Part, Table, above_the_data, beside_the_data
from fitline.data.files.text import CELL_BYTES, Text
from fitline.errors import DataError, counted, listing, quoted

BLOCK_BYTES = 1 << 22
HEAD_STEP_BYTES = 1 << 14
SNIFFED_LINES = 16
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_LINE_END = re.compile(rb"\r\n?|\n")
_proves_point = re.compile(r"[-+−]?(\d*\.(\d\d?|\d{4,})|(0?|\d{4,})\.\d+|\d*\.\d+[eE][-+]?\d+)").fullmatch
_is_status = re.compile(r"(?i)\(?(provisional|preliminary|estimated|revised|final|approved|ok)\)?").fullmatch
_starts_with_moment = re.compile(r"\d+[-/.]\w+[-/.]\d+ \d\d?:\d\d").match

csv.field_size_limit(max(csv.field_size_limit(), CELL_BYTES))


class DelimitedTable(Table):
    def __init__(self, file: DataFile, names: Collection[str]) -> None:
        self.file, self.title, options = file, file.name, file.options
        self._text = Text(file)
        lines = self._head_lines(None)
        declared = re.fullmatch(r'"?sep=(.)"?\W*', lines[0]) if lines else None
        above = max(options.skip or 0, bool(declared))
        self.separator = options.separator or (declared[1] if declared else _separator(lines[above:]))
        if any('"' in line for line in lines):
            lines = self._head_lines(self.separator)
        head, starts = self._records(lines[above:], above + 1)
        if options.header:
            self._name_the_row_names(head, starts, lines)
        self.layout = layout = layout_below_comments(head, names, file, self.separator == " ")
        self.header, self._header_line = layout.header, starts[layout.header_row]
        self._first_line = starts[layout.first_row] if layout.first_row < len(starts) else len(lines) + 1
        body = head[layout.first_row : layout.next_header]
        usual: Mark = "," if self.separator == ";" else "."
        self.notation = replace(options.notation, decimal=options.decimal or self._decimal(body), usual_decimal=usual)
        self.skipped, self.remarks = above_the_data(layout, head, starts), beside_the_data(layout)
        self.form = self._form()
        self._shape = regular.shape(body, layout, self.separator, self.notation)
        self._summaries: SummaryRows | None = None  # sought once, when a word such as Total is first met
        self.measurements = {
            at for at in layout.measured if any(is_measurement(row[at]) for row in body[:SAMPLE_ROWS] if at < len(row))
        }

    def parts(self, wanted: Sequence[int], as_text: Collection[int]) -> Iterator[Part]:
        row_filter, line = RowFilter(self, self.layout, wanted), self._first_line
        needed, comments = {*wanted, *row_filter.watched}, LowerComments(self, self.separator == " ")

        def parse(cut: tuple[bytes, bytes]) -> tuple[bytes, bytes, bool, dict[int, pl.Series] | None]:
            worded = self._summaries is None and any(map(has_summary_word, cut))
            return *cut, worded, regular.parse(cut[0], self._shape, needed, as_text)

        for block, following, worded, columns in ahead(parse, self._body()):
            if worded and self._summaries is None:
                self._summaries = find_summary_rows(self._batches, self, self.layout)
            summaries = self._summaries or SummaryRows()
            lines = range(line, line + (len(columns[wanted[0]]) if columns else 0))
            if (
                columns
                and not summaries.among(lines)
                and regular.all_observations(block, self._shape, row_filter, columns)
            ):
                part = row_filter.accept(columns, lines)
                line += part.rows
            else:
                records, starts = self._block_records(block, line)
                part = row_filter.sift(self._frame(records), starts, self._cells(following), summaries)
                part = self._with_lengths_checked(part, records, starts)
                comments.check(part, records, starts)
                line += len(_LINE_END.findall(block))
            self.form = self._form()  # the first text that shows the encoding may come late
            yield part
        row_filter.finish()

    def _batches(self) -> Iterator[Batch]:
        """Every column as text, summaries and all."""
        row_filter, line = RowFilter(self, self.layout, []), self._first_line
        for block, following in self._body():
            lines: Sequence[int]
            if columns := regular.parse(block, self._shape, self.header, self.header):
                frame = pl.DataFrame(list(columns.values())).select(pl.all().fill_null("").str.strip_chars(PADDING))
                lines = range(line, line + len(frame))
                line += len(frame)
            else:
                records, lines = self._block_records(block, line)
                frame = self._frame(records)
                line += len(_LINE_END.findall(block))
            yield Batch(frame, lines, row_filter.reasons(frame, lines, self._cells(following)))

    def _form(self) -> str:
        facts = [f"{self._text.encoding} text separated by {SEPARATORS.get(self.separator, quoted(self.separator))}"]
        if self.notation.decimal == ",":
            facts.append("with decimal commas")
        facts.append(f"the header on line {self._header_line}" if self.file.options.header else "without a header")
        return ", ".join(facts)

    def _body(self) -> Iterator[tuple[bytes, bytes]]:
        """At least one block, from the first observation on, each with the line that follows it."""
        any_block = False
        for cut in self._text.blocks(BLOCK_BYTES, self.separator, self._first_line - 1):
            any_block = True
            yield cut
        if not any_block:
            yield b"", b""

    def _head_lines(self, separator: str | None) -> list[str]:
        lines: list[str] = []
        for block, _ in self._text.blocks(HEAD_STEP_BYTES, separator):
            lines += io.StringIO(block.decode(), newline=None)
            uncommented = sum(1 for line in lines if not line.startswith("#"))
            # After a gap there may be a larger table, which is worth a longer look.
            enough = HEAD_ROWS // 5 if all(line.strip(",; \t\n") for line in lines) else 2 * HEAD_ROWS
            if uncommented > (self.file.options.skip or 0) + enough or len(lines) > 100 * HEAD_ROWS:
                break
        return lines

    def _block_records(self, block: bytes, first_line: int) -> tuple[list[list[str]], list[int]]:
        return self._records(list(io.StringIO(block.decode(), newline=None)), first_line)

    def _records(self, lines: Sequence[str], first_line: int) -> tuple[list[list[str]], list[int]]:
        """The stripped cells of each record, and the line on which it starts."""
        if self.separator == " ":
            lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        records: list[list[str]] = []
        starts = [first_line]
        try:
            for record in reader:
                start = starts[-1] - first_line
                if reader.line_num > start + 1 and swallows_rows(lines[start : reader.line_num], self.separator):
                    raise csv.Error
                starts.append(first_line + reader.line_num)
                records.append([cell.strip(PADDING) for cell in record])
        except csv.Error:
            raise DataError(
                f"A quotation mark at {self.place(starts[-1])} is not closed, and takes in the rows after "
                "it. Close it or remove it."
            ) from None
        return records, starts[:-1]

    def _cells(self, line: bytes) -> Cells:
        records, _ = self._records([_LINE_END.split(line)[0].decode()], 1)
        return {at: cell for at, cell in enumerate(records[0]) if at in self.header}

    def _frame(self, records: Sequence[Record]) -> pl.DataFrame:
        width = self.layout.fields
        columns = list(islice(zip_longest(*records, [""] * width, fillvalue=""), width))
        return pl.DataFrame([pl.Series(str(at), columns[at][:-1], pl.String) for at in self.header])

    def _name_the_row_names(self, head: list[list[str]], starts: list[int], lines: list[str]) -> None:
        """R's write.table gives its row names no header cell."""
        rows = [at for at, record in enumerate(head) if any(record)]
        body = [head[at] for at in rows[1 : SAMPLE_ROWS + 1]]
        if not body or head[rows[0]][0].startswith("#") or any(len(one) != len(head[rows[0]]) + 1 for one in body):
            return
        quoted_as_by_r = lines[starts[rows[1]] - 1].startswith('"')
        # With commas, a further field is as likely to come from decimal commas, and with spaces from a remark.
        remarked = self.separator == " " and len({record[-1] for record in body}) == 1 and is_word(body[0][-1])
        marked = quoted_as_by_r or not (self.separator == "," or (remarked and body[0][0] != "1"))
        distinct = len({record[0] for record in body}) == len(body)
        if marked and distinct and any(record[-1] for record in body) and any(map(is_value, body[0])):
            ends_in_status = any(_is_status(record[-1]) for record in body)
            starts_with_moment = self.separator == " " and _starts_with_moment(" ".join(body[0]))
            if not quoted_as_by_r and (ends_in_status or starts_with_moment):
                raise DataError(
                    f"The header at {self.place(starts[rows[0]])} has one name fewer than the rows have fields, and "
                    "it is unclear which column has none. Give each a name, and count a date and its time as two."
                )
            head[rows[0]].insert(0, "")

    def _decimal(self, body: Sequence[Record]) -> Mark | None:
        """The mark that the first rows' numbers show, if they show one."""
        cells = [record[at] for record in body[:200] for at in self.layout.measured if at < len(record)]
        if self.separator != ";" and not any("," in cell for cell in cells):
            return "." if self.separator == "," or any(map(_proves_point, cells)) else None
        return readings(pl.Series(cells, dtype=pl.String)).proven_mark()

    def _with_lengths_checked(self, part: Part, records: Sequence[Record], lines: Sequence[int]) -> Part:
        width, last_named = self.layout.fields, max((at for at, name in self.header.items() if name), default=0)
        skipped, short = {one.line for one in part.skipped}, []
        for line, record in zip(lines, records, strict=True):
            if len(record) == width or line in skipped:
                continue
            if len(record) > width and record[last_named + 1] and not self._ends_in_remark(record):
                raise self._wrong_length(line, record)
            if len(record) <= last_named:
                if self.separator == " ":
                    raise self._wrong_length(line, record)
                short.append(line)
        if not short:
            return part
        doubt = f"The header has more fields than line {listing(short)}, so the last values there count as missing."
        return replace(part, doubts=[*part.doubts, doubt])

    def _ends_in_remark(self, record: Record) -> bool:
        """Whether words such as Provisional follow a row of aligned text whose values all stand in their places."""
        width, measured = self.layout.fields, self.layout.measured
        if (
            self.separator != " "
            or width - 1 not in measured
            or any(record[at].isalpha() for at in measured if is_word(record[at]))
        ):
            return False
        return bool(re.match(r"#|\(?[^\W\d_]{3}", record[width])) and not is_unit(record[width].strip("()"))

    def _wrong_length(self, line: int, record: Record) -> DataError:
        advice = "Put a value that holds the separator in quotes, and check for a decimal comma."
        if self.separator == " ":
            advice = "Between spaces, a missing value must be written NA, and a label with a space needs quotes."
        return DataError(
            f"The row at {self.place(line)} has {counted(len(record), 'field')}, but the table has "
            f"{self.layout.fields}: {quoted(self.separator.join(record))}. {advice}"
        )


def _separator(lines: Sequence[str]) -> str:
    from clevercsv import Sniffer

    uncommented = [line for line in lines if not line.startswith("#")]
    if len(uncommented) > 1:
        lines = uncommented
    # Rows from the top and from further down, so that a long preamble does not decide.
    sample = "".join([*lines[: SNIFFED_LINES // 4], *lines[SNIFFED_LINES // 4 :][-SNIFFED_LINES:]])
    dialect = Sniffer().detect(sample.replace("\0", ""), delimiters=list(SEPARATORS))
    return (dialect and dialect.delimiter) or "\t"  # one column
