"""Quotation marks: where a quoted cell ends, and whether one was opened by mistake."""

import csv
import io
from collections.abc import Sequence
from itertools import chain

import numpy as np

from fitline.data.files.rows import is_value, is_word


def ends_in_quotes(block: bytes, separator: str) -> bool:
    """Whether lines that begin with a record end inside a quoted cell."""
    last = block.rfind(b'"')
    # A lone mark that starts no cell either closes one, or stands in one that is not quoted.
    if last < 0 or block[max(last - 1, 0) : last] not in b'"\r\n\t ' + separator.encode():
        return False
    data = np.frombuffer(block, np.uint8)
    marks = np.flatnonzero(data == ord('"'))
    opening = marks[2::2] if marks[0] == 0 else marks[::2]
    before = data[opening - 1]
    if ((before == ord(separator)) | (before == ord("\n")) | (before == ord('"'))).all():
        return len(marks) % 2 == 1
    # Some marks stand within a cell, as in 5" pipe, so counting them does not tell.
    text = block.decode("latin-1")
    lines = io.StringIO(text.replace("\t", " ") if separator == " " else text, newline=None)
    try:
        *_, last_record = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    except csv.Error:
        return False  # the reader of the block meets the same error, and knows its line
    return bool(last_record)


def swallows_rows(lines: Sequence[str], separator: str) -> bool:
    """Whether the lines of one record are rather several rows, joined by a stray quotation mark."""
    if sum(line.count('"') for line in lines) % 2:
        try:
            list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            return True
    first, *others = (line.replace('"', "").split(None if separator == " " else separator) for line in lines)
    return any(_alike(first, other) for other in others)


def _alike(first: Sequence[str], second: Sequence[str]) -> bool:
    if len(first) != len(second):
        return False
    pairs = [(one.strip(), other.strip()) for one, other in zip(first, second, strict=True)]
    clash = any((is_value(one) and is_word(other)) or (is_word(one) and is_value(other)) for one, other in pairs)
    return not clash and any(is_value(one) and is_value(other) for one, other in pairs)
