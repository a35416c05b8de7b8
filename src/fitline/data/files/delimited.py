"""Text with separators: CSV, TSV and columns aligned by spaces."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import IO, Any

import polars as pl

from fitline.data.ahead import ahead
from fitline.data.cells.notation import Mark
from fitline.data.cells.numbers import readings
from fitline.data.cells.reading import PADDING
from fitline.data.files import regular
from fitline.data.files.layout import HEAD_ROWS, SAMPLE_ROWS, Record, find_layout, is_value
from fitline.data.files.origin import DataFile
from fitline.data.files.sieve import Sieve
from fitline.data.files.table import Part, Table, above_the_data, beside_the_data
from fitline.errors import DataError, counted, listing, quoted

BLOCK_BYTES = 1 << 23
HEAD_BYTES = 1 << 16
SNIFFED_LINES = 16
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_BINARY = re.compile(r"[\0-\x08\x0e-\x1a\ufffd]")
_LINE_END = re.compile(rb"\r\n?|\n")

csv.field_size_limit(max(csv.field_size_limit(), BLOCK_BYTES))


class DelimitedTable(Table):
    def __init__(self, file: DataFile, names: Collection[str]) -> None:
        self.file, self.title, options = file, file.name, file.options
        with file.open() as stream:
            start = stream.read(HEAD_BYTES)
        self.encoding = options.encoding or _decoded(start)[1]
        wide = self.encoding.startswith(("utf-16", "utf-32"))
        # Blocks are cut at line feeds, which these lack. Latin-1 hands each byte through as it is.
        self._recoding = self.encoding if wide or options.encoding else None if b"\n" in start else "latin-1"
        lines = self._head_lines()
        declared = re.fullmatch(r'"?sep=(.)"?\W*', lines[0]) if lines else None
        above = max(options.skip or 0, bool(declared))
        self.separator = options.separator or (declared[1] if declared else _separator(lines[above:]))
        head, starts = self._records(lines[above:], above + 1)
        self._name_the_row_names(head, starts, lines)
        self.layout = layout = find_layout(head, names, self.title, options.skip is not None, options.header)
        self.header = layout.header
        self._first_line = starts[layout.first_row] if layout.first_row < len(starts) else len(lines) + 1
        body = head[layout.first_row :]
        usual: Mark = "," if self.separator == ";" else "."
        self.notation = replace(options.notation, decimal=options.decimal or self._decimal(body), usual_decimal=usual)
        self.skipped, self.remarks = above_the_data(layout, head, starts), beside_the_data(layout)
        between = SEPARATORS.get(self.separator, quoted(self.separator))
        comma = ", with decimal commas" * (self.notation.decimal == ",")
        self.form = (
            f"{self.encoding} text separated by {between}{comma}, the header on line {starts[layout.header_row]}"
        )
        self._shape = regular.shape(body, layout, self.separator, self.notation)
        self.fractional = {at for at in layout.measured if body and at < len(body[0]) and "." in body[0][at]}

    def parts(self, wanted: Sequence[int], as_text: Collection[int]) -> Iterator[Part]:
        sieve, line = Sieve(self, self.layout, wanted), self._first_line
        shape, needed = self._shape, {*wanted, *sieve.watched}

        def parse(block: bytes) -> tuple[bytes, regular.Parsed | None]:
            return block, regular.parse(block, shape, needed, as_text) if shape and sieve.plain else None

        blocks = self._body()  # a caller that wants only the columns' types stops after the first
        for block, parsed in chain([parse(next(blocks))], ahead(parse, blocks)):
            if shape and parsed and sieve.plain and regular.holds_only_observations(block, parsed, shape, sieve):
                part = sieve.accept(parsed.columns, range(line, line + len(parsed.columns[wanted[0]])))
                line += part.rows
            else:
                part = self._sifted(block, line, sieve)
                line += len(_LINE_END.findall(block))
            yield part
        sieve.finish()

    def _blocks(self, size: int) -> Iterator[bytes]:
        """The file in blocks of whole records."""
        with self.file.open() as raw:
            stream: IO[Any] = io.TextIOWrapper(raw, self._recoding) if self._recoding else raw
            while block := _whole_lines(stream, size):
                quote = '"' if self._recoding else b'"'
                inside = quote in block and block.count(quote) % 2
                further: list[Any] = []
                while inside and len(further) < HEAD_ROWS:  # beyond that, the quote is a stray one, as in 5" pipe
                    further.append(stream.readline())
                    inside ^= further[-1].count(quote) % 2
                block += block[:0].join(further)
                yield (
                    block.encode("utf-8" if self._recoding == self.encoding else "latin-1") if self._recoding else block
                )

    def _body(self) -> Iterator[bytes]:
        """At least one block, from the first observation on."""
        above, any_block = self._first_line - 1, False
        for block in self._blocks(BLOCK_BYTES):
            ends = [end.end() for end in islice(_LINE_END.finditer(block), above)]
            above -= len(ends)
            if not above and (block := block[max(ends, default=0) :]):
                any_block = True
                yield block
        if not any_block:
            yield b""

    def _head_lines(self) -> list[str]:
        lines: list[str] = []
        for block in self._blocks(HEAD_BYTES):
            text = _decoded(block)[0]
            if len(_BINARY.findall(text[:1000])) > 100:
                raise DataError(f"{self.title} is not a table in a format that fitline reads, such as CSV or xlsx.")
            lines += io.StringIO(text.removeprefix("\ufeff"), newline=None)
            if len(lines) > (self.file.options.skip or 0) + HEAD_ROWS // 5:
                break
        return lines

    def _records(self, lines: Iterable[str], first_line: int) -> tuple[list[list[str]], list[int]]:
        """The stripped cells of each record, and the line on which it starts."""
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        records, starts = [], [first_line]
        try:
            for record in reader:
                starts.append(first_line + reader.line_num)
                if starts[-1] > starts[-2] + 1 and self._swallows_rows(record):
                    raise csv.Error
                records.append([cell.strip(PADDING) for cell in record])
        except csv.Error:
            raise DataError(
                f"A quotation mark at {self.place(starts[len(records)])} is not closed, and takes in the rows after "
                "it. Close it or remove it."
            ) from None
        return records, starts[:-1]

    def _swallows_rows(self, record: Record) -> bool:
        """Whether a cell of several lines holds what look like observations."""
        for cell in record:
            *ended, last = [line.split(self.separator) for line in cell.split("\n")]
            fields = [field for line in (*ended, last) for field in line]
            as_wide = self.separator != " " or not last[0]
            if ended and as_wide and len(fields) >= max(len(record), 2) + len(ended) and any(map(is_value, fields)):
                return True
        return False

    def _name_the_row_names(self, head: list[list[str]], starts: list[int], lines: list[str]) -> None:
        """R's write.table gives its row names no header cell."""
        rows = [at for at, record in enumerate(head) if any(record)]
        body = [head[at] for at in rows[1 : SAMPLE_ROWS + 1]]
        if not body or any(len(record) != len(head[rows[0]]) + 1 for record in body):
            return
        # With commas, a further field is as likely to come from decimal commas, unless it is quoted as R quotes it.
        marked = self.separator != "," or lines[starts[rows[1]] - 1].startswith('"')
        distinct = len({record[0] for record in body}) == len(body)
        if marked and distinct and any(record[-1] for record in body) and any(map(is_value, body[0])):
            head[rows[0]].insert(0, "")

    def _decimal(self, body: Sequence[Record]) -> Mark | None:
        """The mark that the first rows' numbers show, if they show one."""
        cells = [record[at] for record in body[:200] for at in self.layout.measured if at < len(record)]
        if self.separator != ";" and not any("," in cell for cell in cells):
            return "." if any(re.search(r"\.(\d\d?|\d{4,})$|^0\.", cell) for cell in cells) else None
        return readings(pl.Series(cells, dtype=pl.String)).proven_mark()

    def _sifted(self, block: bytes, first_line: int, sieve: Sieve) -> Part:
        records, lines = self._records(io.StringIO(_decoded(block)[0], newline=None), first_line)
        width, last_named = self.layout.fields, max(at for at, name in self.header.items() if name)
        columns = list(islice(zip_longest(*records, [""] * width, fillvalue=""), width))
        frame = pl.DataFrame([pl.Series(str(at), columns[at][:-1], pl.String) for at in self.header])
        part = sieve.sift(frame, lines)
        skipped, short = {one.line for one in part.skipped}, []
        for line, record in zip(lines, records, strict=True):
            if len(record) == width or line in skipped:
                continue
            too_long = len(record) > width and record[last_named + 1]
            if too_long or (len(record) <= last_named and self.separator == " "):
                raise self._wrong_length(line, record)
            short += [line] * (len(record) <= last_named)
        if not short:
            return part
        doubt = f"The header has more fields than line {listing(short)}, so the last values there count as missing."
        return replace(part, doubts=[*part.doubts, doubt])

    def _wrong_length(self, line: int, record: Record) -> DataError:
        advice = "Put a value that holds the separator in quotes, and check for a decimal comma."
        if self.separator == " ":
            advice = "Between spaces, a missing value must be written NA, and a label with a space needs quotes."
        return DataError(
            f"The row at {self.place(line)} has {counted(len(record), 'field')}, but the header has "
            f"{self.layout.fields}: {quoted(self.separator.join(record))}. {advice}"
        )


def _whole_lines(stream: IO[Any], size: int) -> Any:
    if not isinstance(stream, io.BufferedReader):
        return stream.read(size) + stream.readline()
    start = stream.tell()  # finding the end first saves a copy of the block
    stream.seek(start + size)
    size += len(stream.readline())
    stream.seek(start)
    return stream.read(size)


def _decoded(data: bytes) -> tuple[str, str]:
    from bs4.dammit import UnicodeDammit

    if not data:  # which the library reports as a failure
        return "", "utf-8"

    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    return found.unicode_markup or "", found.original_encoding or "utf-8"


def _separator(lines: Sequence[str]) -> str:
    from clevercsv import Sniffer

    # Rows from the top and from further down, so that a long preamble does not decide.
    sample = "".join([*lines[: SNIFFED_LINES // 4], *lines[SNIFFED_LINES // 4 :][-SNIFFED_LINES:]])
    dialect = Sniffer().detect(sample.replace("\0", ""), delimiters=list(SEPARATORS))
    return (dialect and dialect.delimiter) or "\t"  # one column
