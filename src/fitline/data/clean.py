"""The columns as a model sees them, in a table that any program reads; and whether a file already is one."""

import csv
import io
import re
from collections.abc import Iterator
from operator import or_
from pathlib import Path
from typing import Any

import polars as pl

from fitline.data.columns import CHOSEN, Chunk, Column, Labels, Numbers, Request
from fitline.data.files.origin import KEPT_BYTES
from fitline.data.output import typed
from fitline.data.sources.source import Source

MISSING = ("", "NA")
_FIELD = r'(?:"(?:[^"\\\r\0]|"")*+"|[^",\\\r\n\0]*+)'
_is_strict_csv = re.compile(rf"(?:{_FIELD}(?:,|\r?\n))*+{_FIELD}").fullmatch
_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"


def clean_tables(source: Source, request: Request) -> Iterator[pl.DataFrame]:
    """A frame for each chunk. Labels are the names of their levels, and dates and durations count days."""
    for chunk in source.chunks(request):
        table = pl.DataFrame([_plain(name, chunk.columns[name]) for name in request])
        yield table if chunk.choices is None else table.filter(chunk.choices == CHOSEN)


def _plain(name: str, column: Column) -> pl.Series:
    if isinstance(column, Labels):
        return typed(name, column).cast(pl.String)
    if column.kind == "logical":
        return typed(name, column).cast(pl.String).str.to_uppercase()
    return typed(name, Numbers(column.values[:].astype(float)))


def labels_in(source: Source, request: Request, name: str) -> list[Any]:
    """The levels of one of the requested columns."""

    def of_chunk(chunk: Chunk) -> dict[Any, None]:
        column = chunk.columns[name]
        return dict.fromkeys((column if isinstance(column, Labels) else Labels.of_numbers(column)).levels)

    return list(source.fold({name: request[name]}, of_chunk, or_)) if source.rereadable else []


def reads_plainly(path: Path, source: Source, request: Request) -> bool:
    """Whether the file is strict CSV in UTF-8, whose cells in these columns are just what the source gives."""
    cells = _strict_columns(path)
    if cells is None or not all(name in cells for name in request):
        return False
    ours = pl.concat(clean_tables(source, request), how="vertical_relaxed")
    return all(_spells(pl.Series(cells[name], dtype=pl.String), ours[name]) for name in request)


def _strict_columns(path: Path) -> dict[str, list[str]] | None:
    """None where a reader would have anything to guess, or the file is too large to compare at no cost."""
    try:
        if not path.is_file() or path.stat().st_size > KEPT_BYTES:
            return None
        text = path.read_bytes().decode()
        if text.startswith("\ufeff") or not _is_strict_csv(text):
            return None
        header, *rows = csv.reader(io.StringIO(text, newline=""))
    except OSError, ValueError, csv.Error:
        return None
    sound_names = len(set(header)) == len(header) and all(name == name.strip() != "" for name in header)
    if not sound_names or any(len(row) != len(header) for row in rows):
        return None
    return {name: [row[at] for row in rows] for at, name in enumerate(header)}


def _spells(cells: pl.Series, values: pl.Series) -> bool:
    cells = cells.replace(list(MISSING), None)
    if values.dtype == pl.String:
        return cells.equals(values)
    return bool(cells.str.contains(_NUMBER).all()) and cells.cast(pl.Float64).equals(values.cast(pl.Float64))
