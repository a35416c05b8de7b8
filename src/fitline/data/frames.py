"""The caller's data, in any of the accepted forms, as a source."""

import io
import os
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import polars as pl

from fitline.data.arrow import column_of
from fitline.data.columns import Column, Role
from fitline.data.examples import EXAMPLE_PREFIX, dataset
from fitline.data.files.origin import DataFile
from fitline.data.files.source import FileSource
from fitline.data.output import Frames
from fitline.data.series import is_from, to_column
from fitline.data.source import MemorySource, Source
from fitline.data.views import Extended
from fitline.errors import DataError


class FrameSource(MemorySource):
    """A frame of any library, or a mapping of columns."""

    borrowed = True

    def __init__(self, frame: Any, keys: list[Any], rows: int | None, frames: Frames = Source.frames) -> None:
        super().__init__([str(key) for key in keys], rows)
        self.frame, self.frames = frame, frames
        self._keys = dict(zip(self.names, keys, strict=True))

    def _column(self, name: str, role: Role) -> Column:
        key = self._keys[name]
        is_arrow = is_from("pyarrow", self.frame, "Table", "RecordBatch")
        return to_column(name, column_of(self.frame, key) if is_arrow else self.frame[key], role)

    def whole(self) -> Any:
        if isinstance(self.frame, pl.DataFrame) or self.frames.index is not None:
            return self.frame
        return super().whole() if isinstance(self.frame, Mapping) else pl.from_arrow(self.frame)


def as_source(data: Any, sought: Collection[str] = ()) -> Source:
    """A source for `data`. It holds a shallow copy, so later assignments to the caller's frame do not reach it.

    The `sought` names tell which sheet and row of a file hold the header.
    """
    if isinstance(data, Source):
        return data
    if isinstance(data, pl.DataFrame):
        return FrameSource(data.clone(), data.columns, data.height)
    if is_from("pandas", data, "DataFrame"):
        return FrameSource(data.copy(deep=False), data.columns.tolist(), len(data), Frames(True, data.index))
    if is_from("pyarrow", data, "Table", "RecordBatch"):
        return FrameSource(data, data.schema.names, data.num_rows)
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
