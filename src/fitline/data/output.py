"""Results as frames of the library that the data came in."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitline.arrays import Indices
from fitline.data.columns import DATED, MICROSECONDS_A_DAY, Chunk, Column, Labels
from fitline.data.forks import require_threads
from fitline.data.levels import level_name

type Values = NDArray[Any] | Sequence[Any] | pl.Series  # missing values are NaN in arrays and None in lists
type Columns = Mapping[str, Values]
SHORT = 2000


@dataclass(frozen=True, slots=True)
class Frames:
    """Makes polars or pandas frames. Per-row results keep the index of a pandas frame."""

    pandas: bool = False
    index: Any = None

    def label(self, position: int) -> object:
        """A row's in the index, or None."""
        if self.index is None or not 0 <= position < len(self.index):
            return None
        return self.index[position : position + 1].tolist()[0]

    def table(self, columns: Columns) -> Any:
        """A frame with rows of its own."""
        if not self.pandas:
            return _polars_frame(columns)
        import pandas as pd

        return pd.DataFrame({name: _pandas_values(values) for name, values in columns.items()}, copy=False)

    def converted(self, frame: pl.DataFrame) -> Any:
        """A polars frame in this library."""
        return self.per_row({column.name: column.to_numpy() for column in frame}) if self.pandas else frame

    def beside(self, frame: Any, columns: Columns) -> Any:
        """A frame of this library with further columns, which replace any of the same name."""
        if self.pandas:
            return frame.assign(**{name: _pandas_values(values) for name, values in columns.items()})
        require_threads()
        return frame.with_columns(self.table(columns).get_columns())

    def taking(self, positions: Indices) -> Frames:
        """The frames for some of the rows."""
        return Frames(self.pandas, None if self.index is None else self.index[positions])

    def per_row(self, columns: Columns) -> Any:
        """A frame with a row for each of the data's."""
        frame = self.table(columns)
        if self.index is not None:
            frame.index = self.index
        return frame


def typed(name: str, column: Column) -> pl.Series:
    """A column in the polars type that suits its values."""
    if isinstance(column, Labels):
        names = [level_name(level) for level in column.levels]
        dtype = pl.Enum(list(dict.fromkeys(names))) if column.ordered else pl.String
        return pl.Series(name, [*names, None], dtype).gather(np.where(column.codes < 0, len(names), column.codes))
    values = _polars_series(name, array := column.values[:])
    whole = array.dtype.kind == "f" and _all_whole(array[:50]) and _all_whole(array)
    if column.kind in DATED:
        moments = (values * MICROSECONDS_A_DAY).round().cast(pl.Int64).cast(pl.Datetime("us"))
        if column.kind == "instant":
            return moments.dt.replace_time_zone("UTC")
        return moments.dt.date() if whole else moments
    if column.kind in ("duration", "time"):
        microseconds = (values * MICROSECONDS_A_DAY).round().cast(pl.Int64)
        return (
            microseconds.cast(pl.Duration("us")) if column.kind == "duration" else (microseconds * 1000).cast(pl.Time)
        )
    if column.kind == "logical":
        return values.cast(pl.Boolean)
    return values.cast(pl.Int64) if whole and values.count() else values


def as_counts(values: NDArray[Any]) -> NDArray[Any]:
    """Floats as a column of integers, missing where they are NaN."""
    return np.ma.masked_array(np.nan_to_num(values).astype(int), np.isnan(values))


def _all_whole(values: NDArray[Any]) -> bool:
    return not (np.any(np.abs(values) >= 2**53) or np.any(np.floor(values) < values))


def as_frame(chunk: Chunk) -> pl.DataFrame:
    return pl.DataFrame([typed(name, column) for name, column in chunk.columns.items()])


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The frames one below the other. A column whose types do not widen to one becomes text."""
    if len(frames) == 1:
        return frames[0]
    dtypes: dict[str, set[pl.DataType]] = {}
    for frame in frames:
        for column in frame:
            dtypes.setdefault(column.name, set()).update([column.dtype] if column.count() else [])
    mixed = {name for name, found in dtypes.items() if len(found) > 1 and not _widen_exactly(found)}

    def conformed(column: pl.Series) -> pl.Series:
        if column.name in mixed:
            return column.cast(pl.String)
        return column if column.count() or not dtypes[column.name] else pl.Series(column.name, [None] * len(column))

    return pl.concat([pl.DataFrame(list(map(conformed, frame))) for frame in frames], how="diagonal_relaxed")


def _widen_exactly(dtypes: set[pl.DataType]) -> bool:
    return all(dtype.is_numeric() for dtype in dtypes) or all(dtype in (pl.Date, pl.Datetime) for dtype in dtypes)


def _polars_frame(columns: Columns) -> pl.DataFrame:
    """Making a series costs ten times as much as slicing one, so short columns of floats are cut from one."""
    floats = {name: one for name, one in columns.items() if type(one) is np.ndarray and one.dtype.char == "d"}
    rows = len(next(iter(floats.values()), ()))
    if not 0 < rows <= SHORT:
        return pl.DataFrame([_polars_series(name, values) for name, values in columns.items()])
    joined = _polars_series("", np.concatenate(list(floats.values())))
    cut = {name: joined.slice(at * rows, rows).alias(name) for at, name in enumerate(floats)}
    return pl.DataFrame([cut[name] if name in cut else _polars_series(name, one) for name, one in columns.items()])


def _polars_series(name: str, values: Values) -> pl.Series:
    if isinstance(values, np.ma.MaskedArray):
        series = pl.Series(name, values.data)
        return series.scatter(np.flatnonzero(values.mask), None) if np.ma.is_masked(values) else series
    if isinstance(values, np.ndarray) and values.dtype == object:
        return pl.Series(name, values.tolist(), pl.String)
    if isinstance(values, np.ndarray):
        # Sharing memory would be free, but turning NaN into null need only be paid for where there is one.
        gaps = values.dtype.kind == "f" and math.isnan(np.minimum.reduce(values, initial=0))
        return pl.Series(name, values, nan_to_null=gaps)
    return pl.Series(name, values)


def _pandas_values(values: Values) -> Any:
    import pandas as pd

    if isinstance(values, pl.Series):
        array = values.to_numpy(writable=True)
        zone = getattr(values.dtype, "time_zone", None)
        return pd.array(array).tz_localize("UTC").tz_convert(zone) if zone else array
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if not np.ma.is_masked(values):
        return values.data
    nullable = pd.array(values.data)
    nullable[np.ma.getmaskarray(values)] = pd.NA
    return nullable
