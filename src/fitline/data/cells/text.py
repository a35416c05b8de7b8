"""A column of text, or a part of one: its evidence, and its values under a reading."""

import re
import unicodedata
from collections import Counter
from functools import cached_property
from itertools import compress, permutations
from typing import get_args

import numpy as np
import polars as pl

from fitline.arrays import Mask, Vector
from fitline.data.cells import advice, numbers
from fitline.data.cells.dates import MONTHS, clock_readings, date_readings
from fitline.data.cells.evidence import SIGNS, Count, Dates, Evidence, Sort, WithMark, some
from fitline.data.cells.notation import Context, Mark
from fitline.data.cells.reading import LOGICALS, NUMBER, PADDING, TEXT, Reading
from fitline.data.columns import FEW_ROWS, Column, Labels, Numbers, Role, in_role, ranked
from fitline.errors import DataError, counted, quoted
from fitline.spelling import reading_option

_MAY_BE_VALUE = re.compile(
    rf"(?im)^(?:[^\w\n]{{0,3}}\d|(?:{'|'.join(MONTHS)}|[a-z]{{3,9}},)\W+\w+\W+\d|[a-z]{{3}} \d+ )"
)
_AMOUNT = r"^[$€£¥(]? ?[-+−]?[\d.,:]*\d ?([%‰)$€£*]+|°.?|\p{L}[\p{L}/²³]*[23]?)?$"
_ZONE = r"(?i):\d\d(\.\d+)? *([ap]m)? *(z|utc|gmt|[-+]\d\d:?(\d\d)?)$"
_PROVES_POINT = r"\.(\d\d?|\d{4,})$|^-?0\."


class Cells:
    """The rules look at each distinct text once. `exact` has the values of the cells that a workbook stored typed."""

    def __init__(self, name: str, texts: pl.Series, context: Context, exact: Numbers | None = None) -> None:
        self.name, self.texts, self.context, self.notation = name, texts, context, context.notation
        self._exact_by_row = exact
        self._evidence: dict[Role, Evidence] = {}
        self._columns: dict[Role, tuple[Reading, Column]] = {}

    def __len__(self) -> int:
        return len(self.texts)

    def alone(self, role: Role) -> Column:
        """The column, where these cells are all that it has."""
        return self.column(self.evident_reading(role) or self.evidence(role).reading(self.name, role), role)

    def evident_reading(self, role: Role) -> Reading | None:
        """As `Evidence.evident_reading`. Plain numbers show it without being hashed."""
        if self.is_text_by_role(role):
            return TEXT
        if role != "value" and self._starts_with_word():
            return TEXT
        if self._plain_integers is not None:
            return NUMBER
        if role in ("value", "presence") and self._plain_numbers is not None and self._has_plain_point:
            return NUMBER
        return self.evidence(role).evident_reading(role)

    def _starts_with_word(self) -> bool:
        """One word makes a column text, which spares hashing a long one of names or IDs."""
        if len(self) <= FEW_ROWS or self._exact_by_row is not None:
            return False
        first = [text for text in self.texts[:20].to_list() if text and text[0].isalpha()]
        return bool(first) and "word" in Cells(self.name, pl.Series(first), self.context)._sorts

    def is_text_by_role(self, role: Role) -> bool:
        notation = self.notation
        if role == "labels" and not notation.untyped:
            return not notation.as_number
        return role == "text" or notation.as_text

    def evidence(self, role: Role) -> Evidence:
        if role not in self._evidence:
            self._evidence[role] = self._gathered(role)
        return self._evidence[role]

    def column(self, reading: Reading, role: Role) -> Column:
        known = self._columns.get(role)
        if known is None or known[0] is not reading:
            known = self._columns[role] = reading, in_role(self._read(reading), role)
        return known[1]

    def proofs(self) -> tuple[int, int, int]:
        """The cells that prove a decimal point, those that prove a comma, and how far numbers outnumber the rest."""
        texts = self.texts
        if self._exact_by_row is not None:
            texts = texts.filter(np.isnan(self._exact_by_row.values[:]))
        found = numbers.readings(texts.filter(texts != ""))
        surplus = 2 * int(found.finite.sum()) + len(self.texts) - len(texts) - len(found.finite)
        return int(found.proves(".").sum()), int(found.proves(",").sum()), surplus

    def _read(self, reading: Reading) -> Column:
        if reading.kind == "text":
            return self.labels
        if reading.kind == "date" or reading.kind == "instant":
            return Numbers(self._date_values(reading.date_orders), reading.kind)
        if reading.kind in ("time", "duration"):
            return Numbers(self._by_row(self._times, "times"), reading.kind)
        if reading.kind == "logical":
            values = np.array([LOGICALS.get(level, np.nan) for level in self._distinct.levels])
            return Numbers(self._by_row(values, "TRUE and FALSE"), "logical")
        return Numbers(numbers.blank_codes(self._number_values(reading), self.notation))

    @cached_property
    def labels(self) -> Labels:
        """The texts without padding, and with each accented letter stored in one way."""
        raw = Labels.of_texts(self.texts)
        cleaned = [unicodedata.normalize("NFC", level.strip(PADDING)) for level in raw.levels]
        missing = self.notation.missing_labels
        if cleaned == raw.levels and missing.isdisjoint(cleaned):
            return raw
        kept = {level: code for code, level in enumerate(dict.fromkeys(one for one in cleaned if one not in missing))}
        return Labels(np.array([*(kept.get(level, -1) for level in cleaned), -1]).take(raw.codes), list(kept))

    @cached_property
    def _distinct(self) -> Labels:
        """The labels, with a typed cell apart from a text that is spelled like it."""
        labels = self.labels
        if self._exact_by_row is None:
            return labels
        typed = ~np.isnan(self._exact_by_row.values[:])
        codes, pairs = ranked(np.where(labels.codes < 0, np.nan, 2 * labels.codes + typed))
        return Labels(codes, [labels.levels[int(pair) // 2] for pair in pairs])

    def _with_exact(self, values: Vector, *kinds: str) -> Vector:
        """The values of the distinct texts, with those of typed cells of these kinds in their place."""
        if self._exact_by_row is None or self._exact_by_row.kind not in kinds:
            return values
        exact = np.full(len(values) + 1, np.nan)
        exact[self._distinct.codes] = self._exact_by_row.values[:]
        return np.where(np.isnan(exact[:-1]), values, exact[:-1])

    @cached_property
    def _levels(self) -> pl.Series:
        return pl.Series(self._distinct.levels, dtype=pl.String)

    @cached_property
    def _counts(self) -> Vector:
        return np.bincount(self._distinct.codes + 1, minlength=len(self._distinct.levels) + 1)[1:].astype(float)

    @cached_property
    def _gaps(self) -> Mask:
        return np.array([level.lower() in numbers.MISSING_MARKS for level in self._distinct.levels], bool)

    @cached_property
    def _plain_numbers(self) -> Vector | None:
        """The values, if they are all written as a program writes them, or empty."""
        found = numbers.plain_numbers(self.texts, self.notation)
        if self.notation.date_format or not found or (len(found[1]) and (found[1] != "").any()):
            return None
        return found[0] if self._exact_by_row is None else None

    @cached_property
    def _has_plain_point(self) -> bool:
        if self.notation.decimal or self.texts[:200].str.contains(_PROVES_POINT).any():
            return True
        return not self.texts.str.contains(".", literal=True).any()

    @cached_property
    def _plain_integers(self) -> Vector | None:
        return None if self.notation.date_format else numbers.plain_integers(self.texts)

    @cached_property
    def _readings(self) -> numbers.Readings:
        found = numbers.readings(self._levels)
        return numbers.Readings(self._with_exact(found.point, "number"), self._with_exact(found.comma, "number"))

    @cached_property
    def _dates(self) -> dict[str, Vector]:
        found = date_readings(self._levels, self.notation.date_format)
        return {order: self._with_exact(days, "date") for order, days in found.items()}

    @cached_property
    def _times(self) -> Vector:
        return self._with_exact(clock_readings(self._levels), "time", "duration")

    @cached_property
    def _sorts(self) -> dict[Sort, Mask]:
        """Which distinct texts are of each sort that occurs. Costly tests are spared once no text is left."""
        levels, left = self._distinct.levels, ~self._gaps
        found: dict[Sort, Mask] = {"gap": self._gaps}
        order: list[Sort] = ["logical", "word"]
        if self.notation.date_format:
            order = ["date", "number", "limit", "time", "amount", *order]
        elif _MAY_BE_VALUE.search("\n".join(levels)):
            order = ["number", "limit", "time", "date", "amount", *order]
        for sort in order:
            if left.any():
                found[sort] = left & self._could_be(sort)
                left = left & ~found[sort]
        return {sort: which for sort, which in found.items() if which.any()}

    def _could_be(self, sort: Sort) -> Mask:
        match sort:
            case "number":
                return self._readings.finite
            case "limit" | "amount":
                return self._levels.str.contains(numbers.LIMIT if sort == "limit" else _AMOUNT).to_numpy()
            case "time":
                return np.isfinite(self._times)
            case "date":
                is_date: Mask = np.isfinite(np.fmax.reduce(list(self._dates.values())))
                return is_date
            case "logical":
                return np.array([self.notation.untyped and level in LOGICALS for level in self._distinct.levels], bool)
        return np.ones(len(self._distinct.levels), bool)

    def _gathered(self, role: Role) -> Evidence:
        notation, levels = self.notation, self._distinct.levels
        if self.is_text_by_role(role):
            return Evidence({"word": Count(len(self), some(levels))})
        sorts = self._sorts
        counts = {
            sort: Count(int(self._counts[which].sum()), some(dict.fromkeys(compress(levels, which.tolist()))))
            for sort, which in sorts.items()
        }
        signs, spellings, marks = self._time_signs(), frozenset[str](), {}
        if "number" in sorts:
            marks = {(notation.dialect, mark): self._with_mark(mark) for mark in get_args(Mark.__value__)}
        if "number" in sorts and role != "value":
            spelled = self._levels.filter(sorts["number"])
            signs |= {sign for sign, pattern in SIGNS.items() if spelled.str.contains(pattern).any()}
            if role == "labels":
                spellings = frozenset(spelled.to_list())
            elif role == "shown" and "fraction" in signs and "measurement" not in signs:
                spellings = frozenset(spelled.filter(spelled.str.contains(".", literal=True)).to_list())
        units = {""} if sorts.keys() & {"number", "time"} else set()
        if "amount" in sorts:
            units |= set(self._levels.filter(sorts["amount"]).str.replace_all(r"[-+−\d.,: ]", "").unique())
        return Evidence(
            counts=counts,
            numbers=marks,
            dates=self._date_evidence() if "date" in sorts else Dates(),
            units=some(units),
            signs=frozenset(signs),
            spellings=spellings,
            untyped=notation.untyped,
            decimal_given=notation.decimal_given,
            as_number=notation.as_number,
        )

    def _with_mark(self, mark: Mark) -> WithMark:
        found, is_number = self._readings, self._sorts["number"]
        sizes, grouped = np.abs(found[mark]), found.grouped(mark) & is_number
        others = np.isfinite(sizes) & ~grouped & is_number
        return WithMark(
            proofs=int(self._counts[found.proves(mark) & is_number].sum()),
            grouped=int(self._counts[grouped].sum()),
            largest_grouped=float(sizes[grouped].max(initial=0)),
            others=int(self._counts[others].sum()),
            largest_other=float(sizes[others].max(initial=0)),
            has_fractions=bool((sizes[others] % 1).any()),
        )

    def _date_evidence(self) -> Dates:
        dates = {order: days[self._sorts["date"]] for order, days in self._dates.items()}
        rows = self._counts[self._sorts["date"]]
        short = self._levels.str.extract_groups(r"^(\d\d?)[-/.]\d\d?[-/.](\d\d?)\b").struct.unnest().drop_nulls()
        return Dates(
            read=Counter({order: int(rows[np.isfinite(days)].sum()) for order, days in dates.items()}) + Counter(),
            differing=frozenset(
                (order, rival)
                for order, rival in permutations(dates, 2)
                if np.any(np.isfinite(dates[order]) & (dates[order] != dates[rival]))
            ),
            firsts=frozenset(short[:, 0]),
            lasts=frozenset(short[:, 1]),
        )

    def _time_signs(self) -> set[str]:
        signs = set()
        if "date" in self._sorts:
            dates = self._levels.filter(self._sorts["date"])
            zoned = dates.str.contains(_ZONE)
            if zoned.any():
                signs.add("zone")
            if (dates.str.contains(":", literal=True) & ~zoned).any():
                signs.add("no zone")
        if "time" not in self._sorts:
            return signs
        which = self._sorts["time"]
        if not self._levels.filter(which).str.contains(r"^1:\d\d$").all():  # 1:10, 1:20 and 1:50 are dilutions
            signs.add("clock")
        if np.any((self._times[which] < 0) | (self._times[which] >= 1)):
            signs.add("beyond a day")
        return signs

    def _number_values(self, reading: Reading) -> Vector:
        if self._plain_integers is not None:
            return self._plain_integers
        mark = reading.decimals.get(self.notation.dialect, self.notation.likely_decimal)
        if mark == "." and self._plain_numbers is not None:
            return self._plain_numbers
        found = self._readings
        if mark is None and found.ambiguous.any():
            at, text = self._first(found.ambiguous)
            raise DataError(
                f"In column {quoted(self.name)}, {self.context.place(at)} is {quoted(text)}, and nothing shows "
                f"whether that is a fraction or thousands. Name the decimal mark with {reading_option('decimal')}."
            )
        mark = mark or self.notation.likely_decimal
        slips = found.grouped(mark) & (np.abs(found[mark]) > reading.largest_thousands)
        return self._by_row(np.where(slips, np.nan, found[mark]), "numbers")

    def _date_values(self, orders: tuple[str, ...]) -> Vector:
        best, *rivals = orders or self._dates.keys()
        values = self._by_row(self._dates[best], "dates")
        for rival in rivals:
            if (differing := np.isfinite(self._dates[best]) & (self._dates[rival] != self._dates[best])).any():
                raise self._both_ways(differing, best, rival)
        return values

    def _by_row(self, values: Vector, holds: str) -> Vector:
        stray = np.isnan(values) & ~self._gaps
        if stray.any():
            raise self._stray(stray, holds)
        return np.asarray(np.append(values, np.nan).take(self._distinct.codes))

    def _first(self, levels: Mask) -> tuple[int, str]:
        at = int(np.append(levels, False).take(self._distinct.codes).argmax())
        return at, self._distinct.levels[self._distinct.codes[at]]

    def _stray(self, levels: Mask, holds: str) -> DataError:
        (at, text), others = self._first(levels), int(self._counts[levels].sum()) - 1
        more = f", and {counted(others, 'more row')} cannot be read either" if others else ""
        return DataError(
            f"Column {quoted(self.name)} holds {holds}, but {self.context.place(at)} is {quoted(text)}{more}. "
            f"{advice.for_stray(text, holds)}. If it means missing, list it with {reading_option('na')}. If the "
            "values are labels, write factor() around the name."
        )

    def _both_ways(self, levels: Mask, order: str, rival: str) -> DataError:
        at, text = self._first(levels)
        code = self._distinct.codes[at]
        days = [np.datetime64(int(np.nan_to_num(self._dates[one][code])), "D") for one in (order, rival)]
        formats = advice.date_formats(text, (order, rival))
        return DataError(
            f"The dates in column {quoted(self.name)} read both ways: {self.context.place(at)} is {quoted(text)}, "
            f"which could be {days[0]} or {days[1]}. Give {reading_option('date_format', formats[0])}. For the other "
            f"order, the format is {formats[1]!r}."
        )
