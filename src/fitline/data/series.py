"""One column of pandas, polars, pyarrow or NumPy, or a plain sequence, as numbers or labels."""

import datetime as dt
import sys
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitline.data.cells.notation import Context, Notation
from fitline.data.cells.numbers import blank_codes
from fitline.data.cells.reading import Cells
from fitline.data.columns import EPOCH, MICROSECONDS_A_DAY, Column, Labels, NumberKind, Numbers, Role
from fitline.data.levels import level_name
from fitline.errors import DataError, quoted


def is_from(library: str, value: object, *classes: str) -> bool:
    """Whether `value` is of one of the library's classes, without importing a library that the user has not."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, name) for name in classes))


def stored_column(name: str, values: Any, role: Role, notation: Notation) -> Column | pl.Series:
    """The column, sharing the caller's memory where it can, or its text, which is yet to be read."""
    stored = _stored(name, values, role)
    if isinstance(stored, pl.Series) or not notation.na:
        return stored
    if isinstance(stored, Numbers):
        return Numbers(blank_codes(stored.values[:], notation), stored.kind)
    missing = [code for code, level in enumerate(stored.levels) if level_name(level) in notation.na]
    return replace(stored, codes=np.where(np.isin(stored.codes, missing), -1, stored.codes))


def to_column(name: str, values: Any, role: Role = "value", context: Context | None = None) -> Column:
    context = context or Context()
    stored = stored_column(name, values, role, context.notation)
    if isinstance(stored, pl.Series):
        cells = Cells(name, stored, context)
        return cells.column(cells.reading(role))
    return stored


def _stored(name: str, values: Any, role: Role) -> Column | pl.Series:
    if isinstance(values, pl.Series):
        return _of_polars(name, values, role)
    if isinstance(values, np.ndarray):
        return _of_numpy(name, values, role)
    if is_from("pandas", values, "Series", "Index", "Categorical"):
        return _of_pandas(name, values, role)
    if is_from("pyarrow", values, "Array", "ChunkedArray"):
        return _of_arrow(name, values, role)
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise DataError(f"Column {quoted(name)} must be a sequence of values, not {type(values).__name__}.")
    return _of_objects(name, list(values), role)


@dataclass(frozen=True, slots=True)
class _PolarsSlices:
    """Converts a block at a time, since nulls and chunks force a copy."""

    series: pl.Series

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        part = self.series[rows]
        return (part.cast(pl.Float64) if part.has_nulls() and not part.dtype.is_float() else part).to_numpy()


@dataclass(frozen=True, slots=True)
class _PandasSlices:
    array: Any

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return np.asarray(self.array[rows].to_numpy(float, na_value=np.nan))


def _of_polars(name: str, series: pl.Series, role: Role) -> Column | pl.Series:
    dtype = series.dtype
    if dtype in (pl.Float64, pl.Float32, pl.Int64, pl.UInt64, pl.Int32):
        kind: NumberKind = "float32" if dtype == pl.Float32 else "number"
        if role in ("labels", "text") and dtype.is_integer() and series.has_nulls():  # long IDs would merge as floats
            present = Labels.of_numbers(Numbers(series.drop_nulls().to_numpy()))
            codes = np.full(len(series), -1)
            codes[series.is_not_null().to_numpy()] = present.codes
            return Labels(codes, present.levels, kind="coded")
        shared = series.n_chunks() == 1 and not series.has_nulls()
        return Numbers(series.to_numpy() if shared else _PolarsSlices(series), kind)
    if dtype.is_numeric() or dtype == pl.Null:
        return _of_polars(name, series.cast(pl.Float64), role)
    if dtype == pl.Boolean:
        return Numbers(_PolarsSlices(series.cast(pl.UInt8)), "logical")
    if isinstance(dtype, pl.Datetime):
        return _of_numpy(name, series.dt.replace_time_zone(None).to_numpy(), role)
    if dtype in (pl.Date, pl.Duration):
        return _of_numpy(name, series.to_numpy(), role)
    if dtype == pl.Time:
        return Numbers(series.cast(pl.Duration("ns")).to_numpy() / np.timedelta64(1, "D"), "time")
    if dtype == pl.String:
        return series
    if dtype in (pl.Enum, pl.Categorical):
        return Labels.of_texts(series)
    if dtype == pl.Object:
        return _of_objects(name, series.to_list(), role)
    raise _unusable(name, dtype)


def _of_numpy(name: str, array: NDArray[Any], role: Role) -> Column | pl.Series:
    if array.ndim != 1:
        raise DataError(f"Column {quoted(name)} must have one dimension, but its shape is {array.shape}.")
    kind = array.dtype.kind
    if kind in "OUT" or isinstance(array, np.ma.MaskedArray):
        return _of_objects(name, array.tolist(), role)
    if kind in "fiub":
        return Numbers(array, "logical" if kind == "b" else "float32" if array.dtype == np.float32 else "number")
    if kind == "M":
        return Numbers((array.astype("datetime64[us]") - EPOCH) / np.timedelta64(1, "us") / MICROSECONDS_A_DAY, "date")
    if kind == "m":
        return Numbers(array / np.timedelta64(1, "D"), "duration")
    raise _unusable(name, array.dtype)


def _of_pandas(name: str, series: Any, role: Role) -> Column | pl.Series:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _of_numpy(name, series.to_numpy(), role)
    array = getattr(series, "array", series)
    if isinstance(dtype, pd.CategoricalDtype):
        levels = _of_pandas(name, array.categories, "text") if array.categories.dtype.kind in "fiubM" else None
        if not isinstance(levels, Numbers):
            return Labels(array.codes, [level_name(level) for level in array.categories], ordered=True)
        coded = Labels.of_numbers(levels)
        return Labels(array.codes, [coded.levels[code] for code in coded.codes], ordered=True, kind="coded")
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return _of_arrow(name, array.__arrow_array__(), role)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _of_numpy(name, array.tz_localize(None).to_numpy(), role)
    if dtype.kind in "fb" or (dtype.kind in "iu" and role == "value"):
        single = getattr(dtype, "numpy_dtype", None) == np.float32
        if single:
            return _of_numpy(name, array.to_numpy(np.float32, na_value=np.nan), role)
        return Numbers(_PandasSlices(array), "logical" if dtype.kind == "b" else "number")
    return _of_objects(name, array.to_numpy(object, na_value=None).tolist(), role)


def _of_arrow(name: str, array: Any, role: Role) -> Column | pl.Series:
    import pyarrow as pa

    if not pa.types.is_dictionary(array.type):
        return _of_polars(name, pl.Series(pl.from_arrow(array, rechunk=False)), role)
    if isinstance(array, pa.ChunkedArray):
        array = array.unify_dictionaries().combine_chunks()
    codes = array.indices.cast(pa.int32()).fill_null(-1).to_numpy()
    kind: Any = (
        "text"
        if pa.types.is_string(array.type.value_type) or pa.types.is_large_string(array.type.value_type)
        else "coded"
    )
    return Labels(codes, array.dictionary.to_pylist(), ordered=True, kind=kind)


def _of_objects(name: str, values: list[Any], role: Role) -> Column | pl.Series:
    types = set(map(type, values))
    if types <= {float, int} and (role == "value" or float in types):
        return Numbers(_floats(name, values))
    if types != {str}:
        values = [None if _is_missing(value) else value for value in values]
        types = set(map(type, values)) - {type(None)}

    def all_are(*classes: type) -> bool:
        return all(issubclass(kind, classes) for kind in types)

    if types and all_are(bool, np.bool_):
        return Numbers(_floats(name, values), "logical")
    if types == {int} and role != "value" and all(value is None or abs(value) < 2**63 for value in values):
        return _of_polars(name, pl.Series(values, dtype=pl.Int64), role)
    if all_are(Real, Decimal, np.bool_):
        return Numbers(_floats(name, values))
    if all_are(dt.date, np.datetime64):
        local = [value.replace(tzinfo=None) if isinstance(value, dt.datetime) else value for value in values]
        return _of_numpy(name, np.array(local, "datetime64[us]"), role)
    if all_are(dt.timedelta):
        return _of_numpy(name, np.array(values, "timedelta64[us]"), role)
    if not all_are(str):
        if odd := [kind for kind in types if issubclass(kind, Iterable | complex) and not issubclass(kind, str)]:
            raise _unusable(name, odd[0].__name__)
        values = [None if value is None else _as_text(value) for value in values]
    return _of_polars(name, pl.Series(values, dtype=pl.String), role)


def _as_text(value: object) -> str:
    return repr(float(value)) if isinstance(value, float) and value % 1 else level_name(value)


def _floats(name: str, values: list[Any]) -> NDArray[np.float64]:
    try:
        return np.array(values, dtype=float)
    except OverflowError:
        raise DataError(f"Column {quoted(name)} holds a number too large for float64. Rescale it.") from None


def _is_missing(value: object) -> bool:
    if type(value).__name__ in ("NAType", "NaTType", "NoneType"):
        return True
    return isinstance(value, float | np.floating | Decimal | np.datetime64) and bool(value != value)


def _unusable(name: str, dtype: object) -> DataError:
    return DataError(f"Column {quoted(name)} holds {dtype}. A model needs numbers, text, Booleans or dates.")
