"""Numbers with either decimal mark, thousands separators and typographic signs."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fitline.arrays import Mask, Vector
from fitline.data.cells.notation import Mark, Notation

LIMIT = r"^[<>≤≥~]=? ?-?[\d.,]+$"  # such as <0.05
MISSING_MARKS = frozenset(
    "na n/a n.a. n.a n/d nan -nan null none <na> missing - -- --- – — − . .. ... … ? * ** *** **** \\n "
    "#n/a #na #div/0! #value! #ref! #name? #num! #null! #nv #n/d #n/b #wert! #¡div/0! #valor! #valeur!".split()
)
_SPACES = " '’\u00a0\u2009\u202f"
_MAY_BE_NUMBER = rf"(?i)^\s*[-+−–‐]?([\d.,{_SPACES}]*(e[-+−–‐]?\d*)?|inf(inity)?)\s*$"


@dataclass(frozen=True, slots=True)
class Readings:
    """Each text as a number, with a decimal point and with a decimal comma; NaN where it is none."""

    point: Vector
    comma: Vector

    def __getitem__(self, mark: Mark) -> Vector:
        return self.point if mark == "." else self.comma

    @property
    def finite(self) -> Mask:
        finite: Mask = np.isfinite(self.point) | np.isfinite(self.comma)
        return finite

    @property
    def ambiguous(self) -> Mask:
        ambiguous: Mask = np.isfinite(self.point) & np.isfinite(self.comma) & (self.point != self.comma)
        return ambiguous

    def proves(self, mark: Mark) -> Mask:
        """The texts that are numbers only with this decimal mark."""
        proves: Mask = np.isfinite(self[mark]) & np.isnan(self[other_mark(mark)])
        return proves

    def grouped(self, mark: Mark) -> Mask:
        """The ambiguous texts that have thousands with this decimal mark."""
        return self.ambiguous & (np.abs(self[mark]) > np.abs(self[other_mark(mark)]))

    def proven_mark(self) -> Mark | None:
        return majority(int(self.proves(".").sum()), int(self.proves(",").sum()))


def majority(points: int, commas: int) -> Mark | None:
    """The decimal mark that has more proofs."""
    if not points and not commas:
        return None
    return "." if points >= commas else ","


def other_mark(mark: Mark) -> Mark:
    return "," if mark == "." else "."


def _as_number(mark: Mark) -> pl.Expr:
    text, separator = pl.first().str.strip_chars().str.replace_all("[−–‐]", "-"), f"[{other_mark(mark)}{_SPACES}]"
    grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({separator}\d{{2,3}})*{separator}\d{{3}}([{mark}]\d*)?$")
    # Groups of two digits occur in India, but only in front, as in 1,23,456.
    grouped &= ~text.str.contains(rf"\d{{3}}{separator}\d{{2}}{separator}")
    bare = pl.when(grouped).then(text.str.replace_all(separator, "")).otherwise(text)
    if mark == ",":
        bare = pl.when(~bare.str.contains(".", literal=True)).then(bare.str.replace(",", ".", literal=True))
    return bare.cast(pl.Float64, strict=False).alias(mark)


_BOTH = [_as_number("."), _as_number(",")]


def readings(texts: pl.Series) -> Readings:
    point, comma = np.full((2, len(texts)), np.nan)
    possible = texts.str.contains(_MAY_BE_NUMBER).fill_null(False)  # a twentieth of the cost of reading them
    if possible.any():
        both, rows = texts.filter(possible).to_frame().select(_BOTH), possible.to_numpy()
        point[rows], comma[rows] = both["."].to_numpy(), both[","].to_numpy()
    return Readings(point, comma)


def plain_numbers(texts: pl.Series, notation: Notation) -> tuple[Vector, pl.Series] | None:
    """The values that are written as a program writes them, and the other texts. None if that cannot be the way."""
    if notation.likely_decimal != ".":
        return None
    if not next(filter(None, texts[:20].to_list()), "").lstrip("-")[:1].isdigit():
        return None
    values = texts.cast(pl.Float64, strict=False)
    all_read = values.null_count() == texts.null_count()
    return values.to_numpy(), texts[:0] if all_read else texts.filter(values.is_null()).drop_nulls()


def plain_integers(texts: pl.Series) -> Vector | None:
    """The values, if each text is the one shortest spelling of a whole number that float64 holds exactly."""
    if not all(text.lstrip("-").isdigit() for text in texts[:20].to_list() if text is not None):
        return None
    integers = texts.cast(pl.Int64, strict=False)
    if not integers.count() or integers.null_count() != texts.null_count():
        return None
    present = integers.drop_nulls().to_numpy()
    largest, sizes = max(-int(present.min()), int(present.max())), np.abs(present)
    shortest = len(present) + np.count_nonzero(present < 0)
    shortest += sum(np.count_nonzero(sizes >= 10**power) for power in range(1, len(str(largest))))
    if largest >= 10**15 or texts.str.len_bytes().cast(pl.Int64).sum() != shortest:
        return None
    return integers.cast(pl.Float64).to_numpy()


def lenient_numbers(values: pl.Series, notation: Notation) -> Vector:
    """The numbers among the values, with NaN for the rest."""
    if values.dtype != pl.String:
        return values.to_numpy()
    if (plain := plain_numbers(values, notation)) and not (len(plain[1]) and plain[1].str.contains(r"\d").any()):
        return plain[0]
    found = readings(values)
    return found[found.proven_mark() or notation.likely_decimal]


def blank_codes(values: Vector, notation: Notation) -> Vector:
    """The values with the user's numeric codes for missing made NaN, so that -999 also finds -999.0."""
    if not notation.na:
        return values
    codes = lenient_numbers(pl.Series(notation.na), notation).astype(np.result_type(values, np.float32))
    coded = np.isin(values, codes)
    return np.where(coded, np.nan, values) if coded.any() else values
