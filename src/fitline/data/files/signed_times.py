"""Negative times in xlsx. Calamine gives -2:00 as 22:00, so the sign must come from the cell's bare number."""

import datetime as dt
import io
import zipfile
from typing import Any


def with_signs(rows: list[list[Any]], content: bytes, sheet: str) -> list[list[Any]]:
    """The first rows of the sheet, with each negative time as a duration."""
    from python_calamine import load_workbook

    if not any(dt.time in map(type, row) for row in rows) or not _has_negative_numbers(content):
        return rows
    book = load_workbook(_without_formats(content))
    bare = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(nrows=len(rows))
    return [list(map(_signed, row, numbers, strict=True)) for row, numbers in zip(rows, bare, strict=True)]


def _signed(cell: Any, number: Any) -> Any:
    if isinstance(cell, dt.time) and isinstance(number, float | int) and number < 0:
        return dt.timedelta(milliseconds=round(number * 86_400_000))
    return cell


def _has_negative_numbers(content: bytes) -> bool:
    if not content.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return any(b"v>-" in archive.read(name) for name in archive.namelist() if "worksheets/" in name)


def _without_formats(content: bytes) -> io.BytesIO:
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(copy, "w") as plain:
        for name in archive.namelist():
            if not name.lower().endswith("/styles.xml"):
                plain.writestr(name, archive.read(name))
    copy.seek(0)
    return copy
