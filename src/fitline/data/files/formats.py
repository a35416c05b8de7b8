"""Which reader a file needs, by its first bytes, since extensions are often wrong."""

import re
from collections.abc import Collection

from fitline.data.files.origin import DataFile
from fitline.data.files.table import Table
from fitline.errors import DataError, OptionError

_SIGNATURES = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "workbook",
    (b"PAR1",): "Parquet",
    (b"ARROW1",): "Arrow",
    (b"\xff\xff\xff\xff",): "Arrow stream",
    (b"$FL2", b"$FL3"): "SPSS",
    (b"<stata_dta>", *(bytes([release, order, 1]) for release in range(110, 116) for order in (1, 2))): "Stata",
    (b"\0" * 12 + b"\xc2\xea\x81\x60",): "SAS",
    (b"HEADER RECORD*******LIB",): "SAS transport",
    (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml", b"{\\rtf"): "document",
    (b'{"', b"[{", b"{\n", b"[\n"): "document",
}
# A column may be called PAR1, but these formats never go on as lines of plain cells.
_NAME_LIKE = ("Parquet", "Arrow", "SPSS")
_is_plain_text = re.compile(rb"(?=.*?[,;|\s])[^\0-\x08\x0e-\x1f]*").fullmatch


def open_table(file: DataFile, names: Collection[str]) -> Table:
    """The table in the file that has these names."""
    with file.open() as stream:
        start = stream.read(256)
    form = next((form for signatures, form in _SIGNATURES.items() if start.startswith(signatures)), "text")
    if form in _NAME_LIKE and _is_plain_text(start):
        form = "text"
    if form == "document":
        raise DataError(f"{file.name} is a document or a picture, not a table. Export the table as CSV or xlsx.")
    if form == "workbook":
        from fitline.data.files.workbook import open_workbook

        return open_workbook(file, names)
    if file.options.sheet is not None:
        raise OptionError(f"{file.name} is not a workbook, so it has no sheets.")
    if form == "text":
        from fitline.data.files.delimited import DelimitedTable

        return DelimitedTable(file, names)
    from fitline.data.files.typed import TypedTable

    return TypedTable(file, form)
