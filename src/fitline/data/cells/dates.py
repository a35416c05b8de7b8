"""Dates in ISO, day-first, month-first and month-name spellings as days from 1970, and clock times as days."""

import numpy as np
import polars as pl

from fitline.arrays import Vector
from fitline.data.columns import MICROSECONDS_A_DAY
from fitline.errors import OptionError, quoted
from fitline.spelling import option_name

_MONTH_NAMES = "january february march april may june july august september october november december".split()
MONTHS = {name[:end]: number for number, name in enumerate(_MONTH_NAMES, 1) for end in (3, None)} | {"sept": 9}
CENTURY_PIVOT = 69  # two-digit years run from 1969 to 2068, as in R

_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
    r"(?<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"(?:(?<joined>[a-z]{3})|[-/., ]+(?<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+)(?<c>\d{4}|\d{1,2})"
    r"(?:[t ,]+(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))? *(?<half>[ap]m)?"
    r" *(?:z|utc|gmt|(?<zone_hours>[-+]\d\d):?(?<zone_minutes>\d\d)?)?)?$"
)
_CLOCK = r"(?i)^(?<sign>-)?(?<hour>\d{1,4}):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:[.,]\d+)?))? ?(?<half>[ap]m)?$"
YEAR_FIRST = "%Y-%m-%d"
# Which part is the year, the month and the day.
_ORDERS = {YEAR_FIRST: ("a", "b", "c"), "%d/%m/%Y": ("c", "b", "a"), "%m/%d/%Y": ("c", "a", "b")}


def date_readings(texts: pl.Series, date_format: str | None) -> dict[str, Vector]:
    """Each text's day in each order of the parts, NaN where it is no date. An order goes by a format that has it."""
    if date_format is not None:
        return {date_format: _formatted(texts, date_format)}
    parts = texts.str.to_lowercase().str.extract_groups(_DATE).struct.unnest()
    parts = parts.with_columns(b=pl.coalesce("joined", "b"))
    numbers = {name: parts[name].cast(pl.Float64, strict=False).to_numpy() for name in parts.columns}
    digits = {name: parts[name].str.len_bytes().to_numpy() for name in "ac"}
    named = {name: parts[name].replace_strict(MONTHS, default=None, return_dtype=pl.Float64) for name in "ab"}
    time, found = _time_of_day(numbers, parts["half"]), {}
    for order, (year, month, day) in _ORDERS.items():
        years = numbers[year]
        century = np.where(years < CENTURY_PIVOT, 2000, 1900)
        years = np.select([digits[year] == 4, digits[year] == 2], [years, years + century], np.nan)
        found[order] = _days(years, np.fmax(numbers[month], named[month].to_numpy()), numbers[day]) + time
    # A date that starts with its year or names its month says its own order, and may stand among the others.
    certain = np.where(digits["a"] == 4, found[YEAR_FIRST], np.nan)
    for order, part in ("%d/%m/%Y", "b"), ("%m/%d/%Y", "a"):
        certain = np.where(named[part].is_not_null().to_numpy() & np.isnan(certain), found[order], certain)
    return {order: np.where(np.isnan(certain), days, certain) for order, days in found.items()}


def clock_readings(texts: pl.Series) -> Vector:
    """Each text such as 9:10, 9:10 pm or 36:00:00 in days, NaN where it is no time."""
    parts = texts.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second = (
        parts[name].str.replace(",", ".").cast(pl.Float64).to_numpy() for name in ("hour", "minute", "second")
    )
    seconds = _full_hours(hour, parts["half"].str.to_lowercase()) * 3600 + minute * 60 + np.nan_to_num(second)
    seconds = np.where(parts["sign"].is_null().to_numpy(), seconds, -seconds)
    # 45:30 is more likely minutes and seconds than hours and minutes.
    return np.asarray(np.where(np.isnan(second) & (hour > 24), np.nan, seconds / 86_400))


def _full_hours(hour: Vector, half: pl.Series) -> Vector:
    return np.where(half.is_null().to_numpy(), hour, hour % 12 + 12 * half.eq_missing("pm").to_numpy())


def _formatted(texts: pl.Series, date_format: str) -> Vector:
    try:
        moments = texts.str.to_datetime(date_format, time_unit="us", strict=False)
    except pl.exceptions.PolarsError:
        raise OptionError(
            f"{option_name('date_format')} {quoted(date_format)} is not a format such as '%d/%m/%Y'."
        ) from None
    # %Y would take 24 for the year 24.
    return np.asarray(
        np.where(moments.dt.year().to_numpy() >= 100, moments.to_physical().to_numpy() / MICROSECONDS_A_DAY, np.nan)
    )


def _days(year: Vector, month: Vector, day: Vector) -> Vector:
    valid = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(int).astype("datetime64[M]")
    first, following = (
        start.astype("datetime64[D]").astype(float) for start in (months, months + np.timedelta64(1, "M"))
    )
    return np.asarray(np.where(valid & (day <= following - first), first + day - 1, np.nan))


def _time_of_day(numbers: dict[str, Vector], half: pl.Series) -> Vector:
    """As a share of a day, in UTC where the text gives an offset."""
    hour, minute, second, zone, zone_minutes = (
        np.nan_to_num(numbers[name]) for name in ("hour", "minute", "second", "zone_hours", "zone_minutes")
    )
    valid = (hour <= 24) & (minute < 60) & (second < 61)
    seconds = (_full_hours(hour, half) - zone) * 3600 + (minute - np.copysign(zone_minutes, zone)) * 60 + second
    return np.where(valid, seconds / 86_400, np.nan)
