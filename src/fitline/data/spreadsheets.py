"""Frames made ready for CSV: every value has a text, and no text runs as a formula."""

import json
from datetime import timedelta
from typing import Any

import polars as pl

_FORMULA_START = r"^(\s*[-=+@]|[\t\r])"
_SIGNED_NUMBER = r"^ *[-+]([0-9]+([.,][0-9]+)*[.,]?|[.,][0-9]+)([eE][-+]?[0-9]+)? *$"


def for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with an apostrophe before each text that a spreadsheet would run as a formula."""
    columns = [_writable(column) for column in frame]
    frame = pl.DataFrame([_guarded(column) if column.dtype == pl.String else column for column in columns])
    return frame.rename(dict(zip(frame.columns, _guarded(pl.Series(frame.columns, dtype=pl.String)), strict=True)))


def _guarded(texts: pl.Series) -> pl.Series:
    runs = texts.str.contains(_FORMULA_START) & ~texts.str.contains(_SIGNED_NUMBER)
    return ("'" + texts).zip_with(runs, texts).alias(texts.name)


def _writable(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.BaseExtension):
        column = column.ext.storage()
    if column.dtype in (pl.Enum, pl.Categorical):
        return column.cast(pl.String)
    if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary, pl.Object):
        texts = [None if value is None else _text(value) for value in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    return column


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_text)
    if isinstance(value, timedelta):
        return _clock(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def _clock(duration: timedelta) -> str:
    """Hours, minutes and seconds, as a spreadsheet writes a duration."""
    sign = "-" if duration < timedelta(0) else ""
    hours, rest = divmod(abs(duration), timedelta(hours=1))
    return sign + str(hours) + str(rest).removeprefix("0")
