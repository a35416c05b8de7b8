"""The caller's data, in any of the accepted forms, as a source."""

import io
import os
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from fitline.data.arrow import column_of
from fitline.data.columns import Column, Request, Role
from fitline.data.examples import EXAMPLE_PREFIX, dataset
from fitline.data.files.origin import DataFile
from fitline.data.files.source import FileSource
from fitline.data.output import Frames, typed
from fitline.data.series import is_from, to_column, to_stored
from fitline.data.sources.source import MemorySource, Source
from fitline.data.sources.stored import Stored, StoredChunk
from fitline.data.sources.views import Extended
from fitline.errors import DataError


class FrameSource(MemorySource):
    """A frame of any library, or a mapping of columns."""

    borrowed = True

    def __init__(self, frame: Any, keys: list[Any], rows: int | None, frames: Frames = Source.frames) -> None:
        super().__init__([str(key) for key in keys], rows)
        self.frame, self.frames = frame, frames
        self._keys = dict(zip(self.names, keys, strict=True))
        self._stored: dict[tuple[str, Role], Stored] = {}

    def _values(self, name: str) -> Any:
        return self.frame[self._keys[name]]

    def _column(self, name: str, role: Role) -> Column:
        return to_column(name, self._values(name), role)

    def stored(self, request: Request | None, as_text: Collection[str]) -> Iterator[StoredChunk]:
        request = request or {}
        self.require(request)
        for name, role in request.items():
            if (name, role) not in self._stored:
                self._stored[name, role] = to_stored(name, self._values(name), role)
        columns = {name: self._stored[name, role] for name, role in request.items()}
        yield StoredChunk(columns, self._checked_rows(columns))

    def whole(self) -> Any:
        if isinstance(self.frame, pl.DataFrame) or self.frames.index is not None:
            return self.frame
        if not isinstance(self.frame, Mapping):
            return pl.from_arrow(self.frame)
        columns = {name: _as_given(name, self.frame[key]) for name, key in self._keys.items()}
        self._checked_rows(columns)
        return self.frames.converted(pl.DataFrame(columns))

    def tables(self, as_text: bool) -> Iterator[pl.DataFrame]:
        whole = self.whole()
        yield whole if isinstance(whole, pl.DataFrame) else pl.from_pandas(whole)


class _PolarsSource(FrameSource):
    def _values(self, name: str) -> Any:
        return self.frame.get_column(name)


class _ArrowSource(FrameSource):
    def _values(self, name: str) -> Any:
        return column_of(self.frame, self._keys[name])


def _as_given(name: str, values: Any) -> pl.Series:
    try:
        return pl.Series(name, values, nan_to_null=True)
    except TypeError, ValueError, OverflowError, pl.exceptions.PolarsError:  # values of several types
        return typed(name, to_column(name, values, "shown"))


def as_source(data: Any, sought: Collection[str] = ()) -> Source:
    """A source for `data`. It holds a shallow copy, so later assignments to the caller's frame do not reach it.

    The `sought` names tell which sheet and row of a file hold the header.
    """
    if isinstance(data, Source):
        return data
    if isinstance(data, pl.DataFrame):
        return _PolarsSource(data.clone(), data.columns, data.height)
    if is_from("pandas", data, "DataFrame"):
        return FrameSource(data.copy(deep=False), data.columns.tolist(), len(data), Frames(True, data.index))
    if is_from("pyarrow", data, "Table", "RecordBatch"):
        return _ArrowSource(data, data.schema.names, data.num_rows)
    if isinstance(data, Mapping):
        return FrameSource(dict(data), list(data), None)
    if isinstance(data, str) and data.startswith(EXAMPLE_PREFIX):
        source = as_source(dataset(name := data.removeprefix(EXAMPLE_PREFIX)))
        source.example = name
        return source
    if is_file(data):
        data = DataFile(data)
    if isinstance(data, DataFile):
        return FileSource(data, sought)
    raise DataError(
        f"The data must be a table of pandas, polars, pyarrow or Dask, a dict of columns, a path, or several tables "
        f"or paths, not {type(data).__name__}."
    )


def is_file(data: Any) -> bool:
    return not data.startswith(EXAMPLE_PREFIX) if isinstance(data, str) else isinstance(data, os.PathLike | io.IOBase)


def with_sequence(source: Source, name: str, values: Any, role: Role = "value") -> Source:
    """The source with `values`, one for each row, as a further column."""
    index = source.frames.index
    if index is not None and is_from("pandas", values, "Series") and not values.index.equals(index):
        raise DataError(
            f"The index of {name.strip('()')} differs from the data's, so it is unclear which value belongs to which "
            "row. Align the two, or pass .to_numpy() to match them by position."
        )
    if not source.rereadable:
        raise DataError(f"With data that can be read only once, {name.strip('()')} must be one of their columns.")
    column = to_column(name, values, role)
    return Extended(source, name, column.take(np.arange(len(column))))  # a copy, which the caller cannot change
