"""`read`, `scan` and `describe`."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import fields
from typing import IO, Any, Literal

import polars as pl

from fitline.api.results import Result
from fitline.api.types import Data
from fitline.backends.sources import files_matching, source_of
from fitline.data import describe as describing
from fitline.data.account import LOWER_TABLE, SUMMARY
from fitline.data.cells.evidence import AMBIGUOUS_NUMBERS
from fitline.data.files.origin import DataFile, ReadOptions
from fitline.data.files.source import FileSource
from fitline.data.sources.frames import as_source, is_file
from fitline.errors import FitlineWarning, OptionError, listing, nearest, quoted
from fitline.render.data import description


def read(
    path: str | os.PathLike[str] | IO[Any],
    sheet: str | int | None = None,
    na: str | float | Sequence[str | float] | None = None,
    decimal: Literal[".", ","] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    date_format: str | None = None,
    *,
    header: bool = True,
    as_text: str | Sequence[str] = (),
    as_number: str | Sequence[str] = (),
) -> pl.DataFrame:
    """The table in a file, without its titles, units, notes and totals.

    `sheet` is a name or a number from 1, `na` lists further marks for missing, and `skip` counts the lines above the
    header. A column with stray text stays text, and a model that uses it is refused. So does one that would lose
    something as numbers, such as 02133; `as_text` and `as_number` name columns to be read one way or the other.
    """
    options = ReadOptions.checked(
        sheet=sheet,
        na=na,
        decimal=decimal,
        separator=separator,
        encoding=encoding,
        skip=skip,
        date_format=date_format,
        header=header,
        as_text=as_text,
        as_number=as_number,
    )
    if not isinstance(path, str) and not is_file(path):
        raise OptionError(f"read takes a path or an open file, not {type(path).__name__}.")
    source = as_source(DataFile(path, options) if is_file(path) else path)
    frame: pl.DataFrame = source.whole()
    account = source.account()
    notes = list(account.doubts)
    if left_out := [f"{one.line} ({one.reason})" for one in account.skipped if one.reason in (SUMMARY, LOWER_TABLE)]:
        notes.insert(0, f"Skipped line {listing(left_out)} of the file.")
    for name, doubt in source.left_as_text().items() if isinstance(source, FileSource) else ():
        if doubt == AMBIGUOUS_NUMBERS:  # once in a frame, the text would be read without what its file shows
            source.kinds({name: "value"})
        notes.append(f"Column {quoted(name)} stays text: {doubt}. For numbers, give as_number={name!r}.")
    for note in notes:
        warnings.warn(note, FitlineWarning, stacklevel=2)
    return frame


def scan(path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], **options: Any) -> Sequence[DataFile]:
    """A file, a pattern or several, with the options of `read`, to pass as a model's data.

    The model reads them as it does a plain path: only its own columns, found whatever their case.
    """
    known = [field.name for field in fields(ReadOptions)]
    if unknown := [name for name in options if name not in known]:
        raise OptionError(f"scan has no option {quoted(unknown[0])}. {nearest(unknown[0], known, 'options')}")
    paths: Sequence[Any] = path if isinstance(path, list | tuple) else [path]
    if not all(isinstance(one, str | os.PathLike) and is_file(one) for one in paths):
        raise OptionError("scan takes a file's path or pattern, or a list of them.")
    return files_matching(map(os.fspath, paths), ReadOptions.checked(**options))


def describe[Given = pl.DataFrame](data: Data[Given]) -> Result[Given]:
    """Each column's type, range and gaps, and anything that would make a model refuse it."""
    source = source_of(data)
    found = describing.describe(source)
    return Result(description(found, source), found.columns(), source)
