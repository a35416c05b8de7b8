"""Cells that are merged over several rows of a sheet."""

import io
import zipfile
from typing import Any, NamedTuple
from xml.etree import ElementTree

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Span(NamedTuple):
    """A merged cell's first column, and its first and last row, all from 0. Its value stands in the first."""

    column: int
    top: int
    bottom: int


def is_open_document(content: bytes) -> bool:
    return content.startswith(b"PK") and "content.xml" in zipfile.ZipFile(io.BytesIO(content)).namelist()


def excel_spans(sheet: Any) -> list[Span]:
    return [Span(left, top, bottom) for (top, left), (bottom, _) in sheet.merged_cell_ranges if bottom > top]


def open_document_spans(content: bytes, sheet: str) -> list[Span]:
    """Calamine gives no merged ranges for this format."""
    document = zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
    if b"number-rows-spanned" not in document:
        return []
    tables = ElementTree.fromstring(document).iter(f"{_TABLE}table")
    rows = [row for table in tables if table.get(f"{_TABLE}name") == sheet for row in table.iter(f"{_TABLE}table-row")]
    spans, top = [], 0
    for row in rows:
        column = 0
        for cell in row:
            if (height := _count(cell, "rows-spanned")) > 1:
                spans.append(Span(column, top, top + height - 1))
            column += _count(cell, "columns-repeated")
        top += _count(row, "rows-repeated")
    return spans


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
