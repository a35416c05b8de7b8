"""Columns of numbers, rounded as R rounds them in its model tables."""

import math
from collections.abc import Iterable

from fitline.data.numerals import format_numbers

STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
LEGEND = "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"


def rounded(values: Iterable[float], decimals: int, digits: int, missing: str = "NA") -> list[str]:
    return format_numbers([round(float(value), decimals) for value in values], digits, missing)


def zapped(values: Iterable[float], digits: int) -> list[float]:
    """The values with no decimal place beyond the `digits` significant digits of the largest."""
    values = [float(value) for value in values]
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    decimals = math.floor(max(0, digits - math.log10(largest)) + 0.5) if largest else digits
    return [round(value, decimals) for value in values]


def estimates_with_errors(estimate: Iterable[float], std_error: Iterable[float], digits: int) -> list[list[str]]:
    """Both columns in one notation, with `digits` digits of the smallest value among them."""
    both = [*estimate, *std_error]
    smallest = min((abs(value) for value in both if value and math.isfinite(value)), default=1)
    cells = rounded(both, max(1, digits - 1 - math.floor(math.log10(smallest))), digits)
    return [cells[: len(both) // 2], cells[len(both) // 2 :]]


def stars(values: Iterable[float]) -> list[str]:
    return [next((mark for limit, mark in STARS if value <= limit), "") for value in values]
