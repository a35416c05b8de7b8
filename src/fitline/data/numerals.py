"""Numbers written as R writes them."""

import math
import sys
from collections.abc import Iterable

EPSILON = sys.float_info.epsilon
STORED_DIGITS = 15  # the most that float64 always holds


def format_numbers(values: Iterable[float], digits: int, missing: str = "NA") -> list[str]:
    """The values in one notation, with the fewest decimals that show each to `digits` significant digits.

    Fixed notation is chosen unless scientific notation is narrower.
    """
    values = [value + 0.0 for value in values]  # adding zero turns -0 into 0
    finite = [value for value in values if math.isfinite(value)]
    shapes = [_shape(value, digits) for value in finite]
    decimals = max([0] + [needed - 1 - exponent for needed, exponent in shapes])
    fixed, scientific = f".{decimals}f", f".{max([1] + [needed for needed, _ in shapes]) - 1}e"
    chosen = min(fixed, scientific, key=lambda spec: max((len(format(value, spec)) for value in finite), default=0))
    special = {math.inf: "Inf", -math.inf: "-Inf"}
    return [format(value, chosen) if math.isfinite(value) else special.get(value, missing) for value in values]


def format_number(value: float, digits: int = STORED_DIGITS) -> str:
    """One value, as `format_numbers` writes it."""
    return format_numbers([value], digits)[0]


def _shape(value: float, digits: int) -> tuple[int, int]:
    """How many of `digits` significant digits the value needs, and its power of ten."""
    mantissa, exponent = f"{abs(value):.{digits - 1}e}".split("e")
    return max(len(mantissa.replace(".", "").rstrip("0")), 1), int(exponent)


def rough(value: float, digits: int = 3) -> str:
    """For a sentence: few digits, with commas between thousands, and an exponent only where it must."""
    if not math.isfinite(value) or not 1e-5 <= abs(value) < 1e12:
        return "NA" if math.isnan(value) else f"{value + 0.0:.{digits}g}"
    return f"{value:,.{max(digits - 1 - _shape(value, digits)[1], 0)}f}"


def significant(value: float, digits: int = 4) -> str:
    """One value as C's %g writes it."""
    return "NA" if math.isnan(value) else f"{value:.{digits}g}"


def short(value: float) -> str:
    """Four significant digits, as in the lines of R's summaries."""
    return format_number(float(f"{value:.4g}"), 7)


def p_values(values: Iterable[float], digits: int, missing: str = "NA") -> list[str]:
    """Large and small p-values each in a notation of their own, and a bound for those lost in rounding."""
    values = list(values)
    cells = [missing] * len(values)
    for low, high in (1e-4, math.inf), (EPSILON, 1e-4):
        rows = [row for row, value in enumerate(values) if low <= value < high]
        for row, text in zip(rows, format_numbers([values[row] for row in rows], digits), strict=True):
            cells[row] = text
    widest = max((len(cell) for cell, value in zip(cells, values, strict=True) if value >= EPSILON), default=0)
    bound_digits = max(1, min(digits - 2, widest - 7) if 0 < widest < digits + 4 else digits - 2)
    bound = ("<" if bound_digits == 1 and widest <= 6 else "< ") + format_number(EPSILON, bound_digits)
    return [bound if value < EPSILON else cell for cell, value in zip(cells, values, strict=True)]


def p_clause(p_value: float) -> str:
    [text] = p_values([p_value], 4)
    return f"p-value {text}" if text.startswith("<") else f"p-value = {text}"


def p_in_words(p_value: float) -> str:
    """For a sentence."""
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.{3 if p_value < 0.1 else 2}f}"


def degrees(df: float, missing: str = "NA") -> str:
    """Degrees of freedom, which are whole unless they were estimated."""
    return missing if df != df else f"{df:.2f}".removesuffix(".00")
