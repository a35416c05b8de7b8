"""One column of pandas, polars, pyarrow or NumPy, or a plain sequence, as numbers or labels."""

import datetime as dt
import math
import sys
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitline.data.cells.notation import Context, Notation
from fitline.data.cells.numbers import blank_codes, readings
from fitline.data.cells.text import Cells
from fitline.data.columns import (
    EPOCH,
    FEW_ROWS,
    IN_DAYS,
    MICROSECONDS_A_DAY,
    Column,
    Labels,
    NumberKind,
    Numbers,
    Role,
    in_role,
)
from fitline.data.levels import level_name
from fitline.errors import DataError, quoted

EXACT_INTEGERS = 2**53
_NAMING = ("labels", "text")  # the roles in which a value is a name, and must keep every digit
_WIDE_INTEGERS = (pl.Int128, pl.UInt128)
_OF_FRAMES = Notation()


def is_from(library: str, value: object, *classes: str) -> bool:
    """Whether `value` is of one of the library's classes, without importing a library that the user has not."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, name) for name in classes))


def stored_column(name: str, values: Any, role: Role, notation: Notation) -> Column | pl.Series:
    """The column, sharing the caller's memory where it can, or its text, which is yet to be read."""
    stored = _stored(name, values, role)
    if isinstance(stored, pl.Series) or not notation.na:
        return stored
    return without_listed(in_role(stored, role) if role in _NAMING else stored, notation)


def without_listed(column: Column, notation: Notation) -> Column:
    """The column with the user's marks for missing made missing."""
    if isinstance(column, Numbers):
        if column.kind in IN_DAYS:  # a code such as 0 does not mean midnight
            return column
        return replace(column, values=blank_codes(column.values[:], notation))
    missing = np.array([level_name(level) in notation.na for level in column.levels], bool)
    if column.kind == "coded" and (levels := np.asarray(column.levels)).dtype.kind in "fiu":
        missing |= np.isnan(blank_codes(levels, notation)) & (np.abs(levels) < EXACT_INTEGERS)
    return replace(column, codes=np.where(np.append(missing, True)[column.codes], -1, column.codes))


def categories(name: str, codes: NDArray[Any], levels: Any, ordered: bool) -> Labels:
    """A column given as positions among `levels`, or -1. The levels may be of any type, repeat or be missing."""
    stored = _stored(name, levels, "labels")
    named = Labels.of_texts(stored) if isinstance(stored, pl.Series) else in_role(stored, "labels")
    assert isinstance(named, Labels)
    declared = np.array([code for code in dict.fromkeys(named.codes.tolist()) if code >= 0], np.intp)
    if len(declared) < len(named.codes):
        places = np.full(len(named.levels) + 1, -1)
        places[declared] = np.arange(len(declared))
        codes = np.append(places[named.codes], -1)[codes]
    return Labels(codes, [named.levels[code] for code in declared], ordered, named.kind)


def to_stored(name: str, values: Any, role: Role) -> Column | Cells:
    stored = stored_column(name, values, role, _OF_FRAMES)
    return Cells(name, stored, Context()) if isinstance(stored, pl.Series) else in_role(stored, role)


def to_column(name: str, values: Any, role: Role = "value") -> Column:
    stored = stored_column(name, values, role, _OF_FRAMES)
    return Cells(name, stored, Context()).alone(role) if isinstance(stored, pl.Series) else stored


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
        if part.has_nulls():
            part = part if part.dtype.is_float() else part.cast(pl.Float64)
            # `to_numpy` fills nulls slowly, and `fill_null` runs a query, which would hang in a forked child.
            if len(part) > FEW_ROWS:
                part = part.zip_with(part == part, pl.Series([np.nan], dtype=part.dtype))
        return part.to_numpy()


@dataclass(frozen=True, slots=True)
class _PandasSlices:
    array: Any

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return np.asarray(self.array[rows].to_numpy(float, na_value=np.nan))


def _of_polars(name: str, series: pl.Series, role: Role) -> Column | pl.Series:
    dtype = series.dtype
    if type(dtype) is pl.Float64 and series.n_chunks() == 1 and not series.has_nulls():  # the commonest by far
        return Numbers(series.to_numpy())
    if isinstance(dtype, pl.Decimal) or dtype in _WIDE_INTEGERS:
        if role in _NAMING:
            return _exact_labels(series.to_list())
    elif dtype.is_integer() and role in _NAMING and series.has_nulls():  # long IDs would merge as floats
        present = Labels.of_numbers(Numbers(series.drop_nulls().to_numpy()))
        codes = np.full(len(series), -1)
        codes[series.is_not_null().to_numpy()] = present.codes
        return Labels(codes, present.levels, kind="coded")
    if dtype in (pl.Float64, pl.Float32, pl.Int64, pl.UInt64, pl.Int32):
        kind: NumberKind = "float32" if dtype == pl.Float32 else "number"
        shared = series.n_chunks() == 1 and not series.has_nulls()
        return Numbers(series.to_numpy() if shared else _PolarsSlices(series), kind)
    if dtype.is_numeric() or dtype == pl.Null:
        return _of_polars(name, series.cast(pl.Float64), role)
    if dtype == pl.Boolean:
        return Numbers(_PolarsSlices(series.cast(pl.UInt8)), "logical")
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:  # NumPy gets instants in UTC
        return _moments(series.to_numpy(), "instant")
    if dtype in (pl.Datetime, pl.Date, pl.Duration):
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
    if kind == "b":
        return Numbers(array, "logical")
    if kind in "fiu":
        return Numbers(array, "float32" if array.dtype == np.float32 else "number")
    if kind == "M":
        return _moments(array, "date")
    if kind == "m":
        return Numbers(array / np.timedelta64(1, "D"), "duration")
    raise _unusable(name, array.dtype)


def _moments(array: NDArray[Any], kind: NumberKind) -> Numbers:
    return Numbers((array.astype("datetime64[us]") - EPOCH) / np.timedelta64(1, "us") / MICROSECONDS_A_DAY, kind)


def _of_pandas(name: str, series: Any, role: Role) -> Column | pl.Series:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _of_numpy(name, series.to_numpy(), role)
    array = getattr(series, "array", series)
    if isinstance(dtype, pd.CategoricalDtype):
        levels = array.categories
        if isinstance(levels, pd.IntervalIndex | pd.PeriodIndex) or levels.inferred_type.startswith("mixed"):
            levels = [level_name(level) for level in levels]
        return categories(name, array.codes, levels, ordered=True)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return _of_arrow(name, array.__arrow_array__(), role)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _moments(array.tz_convert(None).to_numpy(), "instant")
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
    return categories(name, codes, array.dictionary, array.type.ordered)


def _of_objects(name: str, values: list[Any], role: Role) -> Column | pl.Series:
    types = set(map(type, values))
    if types <= {float, int} and (role == "value" or int not in types):
        return Numbers(_floats(name, values))
    if types != {str}:
        values = [None if _is_missing(value) else value for value in values]
        types = set(map(type, values)) - {type(None)}

    def all_are(*classes: type) -> bool:
        return all(issubclass(kind, classes) for kind in types)

    if types and all_are(bool, np.bool_):
        return Numbers(_floats(name, values), "logical")
    if types and all_are(dt.timedelta, np.timedelta64):
        return _of_numpy(name, np.array(values, "timedelta64[us]"), role)
    if all_are(Real, Decimal, np.bool_):
        return _exact_labels(values) if types and role in _NAMING else Numbers(_floats(name, values))
    if all_are(dt.date, np.datetime64):
        return _of_datetimes(name, values)
    if all_are(dt.time):
        if any(value and value.tzinfo for value in values):
            raise DataError(f"Column {quoted(name)} has times of day with a zone. Add their dates, or remove the zone.")
        return _of_polars(name, pl.Series(values, dtype=pl.Time), role)
    if not all_are(str):
        if odd := [kind for kind in types if issubclass(kind, Iterable | complex) and not issubclass(kind, str)]:
            raise _unusable(name, odd[0].__name__)
        values = _as_texts(values, role)
    return _of_polars(name, pl.Series(values, dtype=pl.String), role)


def _exact_labels(numbers: list[Any]) -> Labels:
    """A level for each distinct number. Whole ones do not pass through floats, in which long IDs would merge."""
    distinct = {number: _plain_number(number) for number in set(numbers) if number is not None}
    levels = sorted(set(distinct.values()))
    places = {level: code for code, level in enumerate(levels)}
    codes = {number: places[level] for number, level in distinct.items()} | {None: -1}
    return Labels(np.array([codes[number] for number in numbers], np.intp), levels, kind="coded")


def _plain_number(number: Any) -> int | float:
    if isinstance(number, np.float32):
        number = float(str(number))  # 0.1, not 0.100000001490116
    whole = isinstance(number, Integral) or (math.isfinite(number) and number == int(number))
    return int(number) if whole else float(number)


def _of_datetimes(name: str, moments: list[Any]) -> Numbers:
    zoned = [getattr(moment, "tzinfo", None) is not None for moment in moments if moment is not None]
    if not any(zoned):
        return _moments(np.array(moments, "datetime64[us]"), "date")
    if not all(zoned):
        raise DataError(f"Column {quoted(name)} has times with a time zone and times without. Give all of them one.")
    in_utc = [moment and moment.astimezone(dt.UTC).replace(tzinfo=None) for moment in moments]
    return _moments(np.array(in_utc, "datetime64[us]"), "instant")


def _as_texts(values: list[Any], role: Role) -> list[str | None]:
    """Beside texts that may have a decimal comma, a number is spelled without a point, which could mean thousands."""
    found = readings(pl.Series([value for value in values if isinstance(value, str)], dtype=pl.String))
    pointless = role == "value" and bool(np.any(np.isfinite(found.comma) & (found.comma != found.point)))
    return [None if value is None else _as_text(value, pointless) for value in values]


def _as_text(value: object, pointless: bool) -> str:
    if not isinstance(value, float | np.floating | Decimal) or not math.isfinite(value) or value == int(value):
        return level_name(value)
    if not pointless:
        return str(value)
    sign, digits, exponent = Decimal(str(value)).as_tuple()
    return f"{'-' if sign else ''}{''.join(map(str, digits))}e{exponent}"


def _floats(name: str, values: list[Any]) -> NDArray[np.float64]:
    try:
        return np.array(values, dtype=float)
    except OverflowError:
        raise DataError(f"Column {quoted(name)} holds a number too large for float64. Rescale it.") from None


def _is_missing(value: object) -> bool:
    if type(value).__name__ in ("NAType", "NaTType", "NoneType"):
        return True
    return isinstance(value, float | np.floating | Decimal | np.datetime64 | np.timedelta64) and bool(value != value)


def _unusable(name: str, dtype: object) -> DataError:
    return DataError(f"Column {quoted(name)} holds {dtype}. A model needs numbers, text, Booleans or dates.")
