"""The quick way through a block of text whose rows are all observations of the same shape.

polars parses it. Each guard here gives up on a block that the row filter might read in another way.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitline.data.cells.notation import Mark, Notation
from fitline.data.cells.reading import PADDING
from fitline.data.files.layout import SAMPLE_ROWS, Layout
from fitline.data.files.observations import RowFilter
from fitline.data.files.rows import VALUE, Record
from fitline.data.files.summaries import CACHED_BYTES

type Bits = NDArray[np.uint64]

_COMMENT = re.compile(rb'\n[ "]*#(?![A-Z])')  # unlike #N/A

CACHED_WORDS = 1 << 13


@dataclass(frozen=True, slots=True)
class Shape:
    separator: str
    schema: Mapping[str, type[pl.DataType]]
    decimal: Mark | None
    spare: list[int]  # past the header's end, where rows end in a separator


def shape(body: Sequence[Record], layout: Layout, separator: str, notation: Notation) -> Shape | None:
    """What most of the first rows lead one to expect, or None if they are short."""
    widths = Counter(len(record) for record in body[:SAMPLE_ROWS])
    if (width := max(widths, key=widths.__getitem__, default=0)) < layout.fields:
        return None
    sample = [record for record in body[:SAMPLE_ROWS] if len(record) == width]
    mark = notation.decimal or notation.usual_decimal
    plain = re.compile(rf"(-?\d{{0,15}}([{mark}]\d+)?([eE][-+]?\d+)?|NA)").fullmatch
    numeric = {at for at in layout.measured if all(plain(record[at]) for record in sample)}
    if notation.date_format or mark == separator:
        numeric = set()
    schema = {str(at): pl.Float64 if at in numeric else pl.String for at in range(width)}
    return Shape(separator, schema, notation.decimal, list(range(layout.fields, width)))


def parse(
    block: bytes, shape: Shape | None, wanted: Collection[int], as_text: Collection[int]
) -> dict[int, pl.Series] | None:
    """The columns, or None unless each line is one row of the shape. This needs nothing from earlier blocks."""
    if shape is None or not block:
        return None
    if not block.endswith(b"\n"):
        block += b"\n"  # or polars would overlook a separator too many at the very end
    needed, each_row = sorted({*wanted, *shape.spare}), len(shape.schema) - 1
    separators, ends = _places(block, shape.separator)
    every_column, quoted = len(needed) == len(shape.schema), b'"' in block
    even = (quoted or not every_column) and _alike_on_each_line(separators, ends, each_row)
    if not (even or quoted or every_column) or _has_lone_return(block):
        return None
    if shape.separator == " " and _is_padded(block):
        return None
    # polars notices a row with too many fields if it reads every column, and then the total shows one with too few.
    frame = _parsed(block, shape, needed if even else None, set(needed) - set(as_text))
    if frame is None or len(frame) != np.bitwise_count(ends).sum():
        return None
    if not even:
        in_cells = _in_cells(frame, shape.separator) if quoted else 0
        if np.bitwise_count(separators).sum() != len(frame) * each_row + in_cells:
            return None
    columns = {at: frame.get_column(str(at)) for at in needed}
    if any(columns[at].str.len_bytes().sum() for at in shape.spare):
        return None
    texts = [column for column in columns.values() if column.dtype == pl.String]
    if quoted and any(column.str.contains(r'^ +"').any() for column in texts):
        return None  # polars keeps such quotes
    return {at: columns[at] if columns[at].dtype == pl.String else columns[at].rechunk() for at in wanted}


def all_observations(
    block: bytes, shape: Shape | None, row_filter: RowFilter, columns: Mapping[int, pl.Series]
) -> bool:
    """Whether the row filter would keep every row. Only those without a value need a look."""
    watched = [columns[at] for at in row_filter.watched or columns]
    if shape is None or not row_filter.expects_observations(len(watched[0])):
        return False
    if 0 in row_filter.layout.measured and b"#" in block and _COMMENT.search(b"\n" + block):
        return False
    if any(column.dtype != pl.String and not column.has_nulls() and column.is_finite().all() for column in watched):
        return True
    valued = [column.str.contains(VALUE) if column.dtype == pl.String else column.is_finite() for column in watched]
    rows = np.flatnonzero(~np.logical_or.reduce([column.fill_null(False).to_numpy() for column in valued]))
    if not len(rows):
        return True
    lines = block.split(b"\n")
    distinct = (line.decode() for line in {lines[row] for row in rows})
    try:
        records = list(csv.reader(distinct, delimiter=shape.separator, skipinitialspace=True))
    except csv.Error:
        return False
    return all(
        len(record) == len(shape.schema)
        and row_filter.is_observation({at: record[at].strip(PADDING) for at in row_filter.layout.header})
        for record in records
    )


def _in_cells(frame: pl.DataFrame, separator: str) -> int:
    counts = frame.select(pl.col(pl.String).str.count_matches(separator, literal=True).sum())
    return int(sum(map(pl.Series.item, counts)))


def _places(block: bytes, separator: str) -> tuple[Bits, Bits]:
    """Where the separators stand and where the lines end, with one bit for each byte."""
    data = np.frombuffer(block, np.uint8)
    separators, ends = np.zeros((2, len(data) // 64 + 1), "<u8")
    for start in range(0, len(data), CACHED_BYTES):
        for bits, character in (separators, separator), (ends, "\n"):
            packed = np.packbits(data[start : start + CACHED_BYTES] == ord(character), bitorder="little")
            bits.view(np.uint8)[start // 8 : start // 8 + len(packed)] = packed
    return separators, ends


def _alike_on_each_line(separators: Bits, ends: Bits, each_line: int) -> bool:
    """Whether each line has so many separators. Counting bits is several times quicker than listing the places."""
    surplus = np.bitwise_count(separators).astype(np.int32) - each_line * np.bitwise_count(ends).astype(np.int32)
    due = surplus - np.cumsum(surplus, dtype=np.int32)  # in each word, to make up for the words before it
    pieces = (slice(start, start + CACHED_WORDS) for start in range(0, len(ends), CACHED_WORDS))
    return all(_meets(due[piece], separators[piece], ends[piece], each_line) for piece in pieces)


def _meets(due: np.ndarray, separators: Bits, ends: Bits, each_line: int) -> bool:
    while ends.any():  # each round takes the first line end that is left in each word
        due += each_line
        up_to_end = ends ^ (ends - 1)
        if np.any((np.bitwise_count(separators & up_to_end) != due) & (ends != 0)):
            return False
        ends = ends & ~up_to_end
    return True


def _is_padded(block: bytes) -> bool:
    """Whether some white space is more than one space between two cells, in which polars would see an empty cell."""
    blank = np.frombuffer(block, np.uint8) <= ord(" ")
    pairs = int(np.count_nonzero(blank[1:] & blank[:-1]))
    return b"\t" in block or bool(blank[0]) or pairs > (block.count(b"\r\n") if b"\r" in block else 0)


def _has_lone_return(block: bytes) -> bool:
    """A carriage return without a line feed ends a line too, but not for polars."""
    if b"\r" not in block:
        return False
    data = np.frombuffer(block, np.uint8)
    return bool((data[np.flatnonzero(data[:-1] == ord("\r")) + 1] != ord("\n")).any())


def _parsed(block: bytes, shape: Shape, columns: list[int] | None, typed: set[int]) -> pl.DataFrame | None:
    # Unless the point is known to be the decimal mark, polars must not take that in 1.234 for one.
    # A comma that is not known to be the mark makes it fail, and so the numbers come as text.
    for numeric in [set()] if shape.decimal != "." and b"." in block else [typed, set()]:
        schema = {name: dtype if at in numeric else pl.String for at, (name, dtype) in enumerate(shape.schema.items())}
        try:
            return pl.read_csv(
                block,
                has_header=False,
                schema=schema,
                columns=columns,
                separator=shape.separator,
                quote_char='"' if b'"' in block else None,
                decimal_comma=shape.decimal == "," != shape.separator,
                null_values="NA" if numeric and b"N" in block else None,  # a tenth of the time goes into this check
            )
        except pl.exceptions.PolarsError:
            continue
    return None
