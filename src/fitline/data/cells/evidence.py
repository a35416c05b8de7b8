"""What some cells show about their column, in a form that merges, and the reading that follows from it.

The reading depends on the merged evidence alone, and so not on how the table is cut into blocks or files.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import islice
from math import inf
from typing import Literal

import polars as pl

from fitline.data.cells.dates import YEAR_FIRST
from fitline.data.cells.notation import Dialect, Mark
from fitline.data.cells.numbers import majority, other_mark, readings
from fitline.data.cells.reading import NUMBER, TEXT, Reading
from fitline.data.columns import DATED, Kind, Role
from fitline.errors import DataError, quoted
from fitline.spelling import reading_option

# Each cell is of one sort. A limit is <0.5, an amount is 12 cm, and a gap is a mark for missing, such as n/a.
type Sort = Literal["number", "limit", "date", "time", "amount", "logical", "word", "gap"]
type Proofs = Counter[tuple[Dialect, Mark]]  # how many cells are numbers only with that mark

COUNTED_TEXTS = 200  # distinct texts are counted no further, so that the evidence of a huge column stays small
FEW_LEVELS = 8  # more distinct amounts than this, such as 12 cm, are measurements and not a factor's levels
FAR_LARGER = 50  # 1,234 among values like 1.5 is more likely a slip of the decimal mark than a thousand
AMBIGUOUS_NUMBERS = "its numbers read both ways"
PLOT_NUMBERS = "it may hold labels, in which 1.10 is not 1.1"


def some(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(islice(texts, COUNTED_TEXTS))


def merged[Key, Value](
    first: Mapping[Key, Value], second: Mapping[Key, Value], merge: Callable[..., Value]
) -> dict[Key, Value]:
    return {**first, **second, **{key: merge(first[key], second[key]) for key in first.keys() & second.keys()}}


@dataclass(frozen=True, slots=True)
class Count:
    rows: int
    texts: frozenset[str]

    def merge(self, other: Count) -> Count:
        return Count(self.rows + other.rows, some(self.texts | other.texts))


@dataclass(frozen=True, slots=True)
class WithMark:
    """The numbers as they read with one decimal mark. Grouped ones have thousands with it, and decimals without."""

    proofs: int
    grouped: int
    largest_grouped: float
    others: int
    largest_other: float
    has_fractions: bool

    def merge(self, other: WithMark) -> WithMark:
        return WithMark(
            proofs=self.proofs + other.proofs,
            grouped=self.grouped + other.grouped,
            largest_grouped=max(self.largest_grouped, other.largest_grouped),
            others=self.others + other.others,
            largest_other=max(self.largest_other, other.largest_other),
            has_fractions=self.has_fractions or other.has_fractions,
        )

    @property
    def largest_thousands(self) -> float:
        return FAR_LARGER * self.largest_other if self.others > self.grouped and self.has_fractions else inf


@dataclass(frozen=True, slots=True)
class Dates:
    read: Counter[str] = field(default_factory=Counter)  # rows, by the order of the parts
    differing: frozenset[tuple[str, str]] = frozenset()  # pairs of orders that disagree on some date
    firsts: frozenset[str] = frozenset()  # the first and the last parts of dates such as 24-02-20
    lasts: frozenset[str] = frozenset()
    typed: int = 0  # rows that were stored as dates

    def merge(self, other: Dates) -> Dates:
        return Dates(
            read=self.read + other.read,
            differing=self.differing | other.differing,
            firsts=self.firsts | other.firsts,
            lasts=self.lasts | other.lasts,
            typed=self.typed + other.typed,
        )

    def best_orders(self) -> tuple[str, ...]:
        """The order that reads most rows, and any that read as many in another way."""
        if not self.read:
            return (YEAR_FIRST,)
        # 24-02-20 could also start with its year. That is worth asking about only if the first part varies least.
        may_start_with_year = len(self.firsts) < len(self.lasts) or len(self.read) == 1
        orders = [order for order in sorted(self.read) if order != YEAR_FIRST or may_start_with_year]
        best, *rivals = [order for order in orders if self.read[order] == max(map(self.read.__getitem__, orders))]
        return best, *(rival for rival in rivals if (best, rival) in self.differing)


@dataclass(frozen=True, slots=True)
class Evidence:
    counts: Mapping[Sort, Count] = field(default_factory=dict)
    numbers: Mapping[tuple[Dialect, Mark], WithMark] = field(default_factory=dict)
    dates: Dates = field(default_factory=Dates)
    units: frozenset[str] = frozenset()  # of the amounts
    signs: frozenset[str] = frozenset()  # what some cell shows: one of the `SIGNS`, or that it is a time of some sort
    spellings: frozenset[str] = frozenset()  # of the numbers, as far as the role needs them
    untyped: bool = False
    decimal_given: bool = False
    as_number: bool = False

    @classmethod
    def of_typed(cls, kind: Kind, count: Count) -> Evidence:
        """Of a part whose cells all have a type, in a column that is text elsewhere."""
        if kind in DATED:
            signs = frozenset({"zone"} if kind == "instant" else ())
            return cls({"date": count}, dates=Dates(typed=count.rows), signs=signs)
        if kind == "time" or kind == "duration":
            return cls({"time": count}, signs=frozenset({"clock"} if kind == "time" else {"clock", "beyond a day"}))
        if kind == "text":
            return cls({"word": count})
        return cls({"logical" if kind == "logical" else "number": count})

    def merge(self, other: Evidence) -> Evidence:
        return Evidence(
            counts=merged(self.counts, other.counts, Count.merge),
            numbers=merged(self.numbers, other.numbers, WithMark.merge),
            dates=self.dates.merge(other.dates),
            units=some(self.units | other.units),
            signs=self.signs | other.signs,
            spellings=self.spellings | other.spellings,
            untyped=self.untyped or other.untyped,
            decimal_given=self.decimal_given or other.decimal_given,
            as_number=self.as_number or other.as_number,
        )

    @property
    def sorts(self) -> set[Sort]:
        return set(self.counts) - {"gap"}

    def evident_reading(self, role: Role) -> Reading | None:
        """A reading that holds for any table whose parts all have it, or None if the whole table must decide."""
        sorts = self.sorts
        if "word" in sorts and (role != "value" or sorts <= {"word", "logical"}):
            return TEXT
        if sorts == {"number"} and role == "value":
            return NUMBER if all(self._is_plain(dialect) for dialect, _ in self.numbers) else None
        if sorts == {"date"} and not self.dates.firsts and len(orders := self.dates.best_orders()) == 1:
            return self._date_reading(orders) if self._all_dates_read(orders[0]) and not self._mixes_zones else None
        if sorts in ({"logical"}, {"time"}) and (found := self.reading("", role)) != TEXT:
            return found
        return None

    def _is_plain(self, dialect: Dialect) -> bool:
        mark = dialect[0] or dialect[1]
        likely, other = self.numbers[dialect, mark], self.numbers[dialect, other_mark(mark)]
        return not (other.proofs or likely.grouped) and bool(dialect[0] or likely.proofs or not other.grouped)

    @property
    def lacks_decimal_proof(self) -> bool:
        """Whether the file's other columns should be asked for its decimal mark."""
        unproven = any(one.grouped and not self._proven_mark(self._proofs, key[0]) for key, one in self.numbers.items())
        return unproven and self.untyped and not self.decimal_given

    def reading(self, name: str, role: Role, other_columns: Proofs | None = None) -> Reading:
        """A column of mostly numbers is numbers as a value, so that its stray cells are refused, and else is text."""
        sorts = self.sorts
        if not sorts:
            return TEXT if "gap" in self.counts and len(self.counts["gap"].texts) > 1 else NUMBER
        if sorts == {"logical"}:  # a column of F alone is more likely a sex
            return TEXT if self.counts["logical"].texts in ({"F"}, {"T"}) else Reading("logical")
        if "number" in sorts and (self.as_number or self._are_most("number", "limit")):
            found = self._number_reading(other_columns or Counter())
            return found if role == "value" else self._as_labels_or_numbers(name, role, found)
        if "date" in sorts and self._are_most("date"):
            if self._mixes_zones and role == "value":
                raise DataError(
                    f"Column {quoted(name)} has times with a zone and times without one, which could be in any zone. "
                    "Give every time its zone, as in 2024-06-01 10:00+02:00, or none."
                )
            orders = self.dates.best_orders()
            is_clean = sorts == {"date"} and len(orders) == 1 and self._all_dates_read(orders[0])
            is_clean = is_clean and not self._mixes_zones
            return self._date_reading(orders) if is_clean or role == "value" else TEXT
        if "clock" in self.signs and self._are_most("time") and (sorts == {"time"} or role == "value"):
            return Reading("duration" if "beyond a day" in self.signs else "time")
        amounts: list[Sort] = ["number", "time", "amount"]
        if role == "value" and self._distinct(amounts) > FEW_LEVELS and len(self.units) <= 2:
            return self._number_reading(Counter()) if self._are_most(*amounts) else TEXT
        return TEXT

    def _date_reading(self, orders: tuple[str, ...]) -> Reading:
        return Reading("instant" if "zone" in self.signs else "date", date_orders=orders)

    @property
    def _mixes_zones(self) -> bool:
        return {"zone", "no zone"} <= self.signs

    def _all_dates_read(self, order: str) -> bool:
        return self.dates.read[order] + self.dates.typed == self.counts["date"].rows

    def _distinct(self, sorts: Iterable[Sort]) -> int:
        return sum(len(self.counts[sort].texts) for sort in sorts if sort in self.counts)

    def _are_most(self, *sorts: Sort) -> bool:
        """Whether these sorts outnumber the others, in rows or in distinct texts."""
        others = self.sorts - set(sorts)
        rows = [sum(self.counts[sort].rows for sort in side if sort in self.counts) for side in (sorts, others)]
        return rows[0] > rows[1] or self._distinct(sorts) > self._distinct(others)

    @property
    def _proofs(self) -> Proofs:
        return Counter({key: one.proofs for key, one in self.numbers.items()})

    @staticmethod
    def _proven_mark(proofs: Proofs, dialect: Dialect) -> Mark | None:
        return majority(proofs[dialect, "."], proofs[dialect, ","])

    def _number_reading(self, other_columns: Proofs) -> Reading:
        decimals = {dialect: self._decimal(dialect, other_columns) for dialect, _ in self.numbers}
        chosen = [self.numbers[dialect, mark] for dialect, mark in decimals.items() if mark]
        largest = reduce(WithMark.merge, chosen).largest_thousands if chosen else inf
        unlikely = {dialect: mark for dialect, mark in decimals.items() if mark != (dialect[0] or dialect[1])}
        return Reading("number", unlikely, largest_thousands=largest)

    def _decimal(self, dialect: Dialect, other_columns: Proofs) -> Mark | None:
        """From the column, or the user, or other columns, or other files; and only then from what is usual."""
        apparent, usual = dialect
        if own := self._proven_mark(self._proofs, dialect):
            return own
        if self.decimal_given:
            return apparent
        if beside := self._proven_mark(other_columns, dialect):
            return beside
        as_usual, other = self.numbers[dialect, usual], self.numbers[dialect, other_mark(usual)]
        if not as_usual.grouped and not other.grouped:
            return apparent or usual
        everywhere = self._proofs + other_columns
        if elsewhere := {self._proven_mark(everywhere, one) for one, _ in everywhere}:
            return elsewhere.pop() if len(elsewhere) == 1 else None
        beside_hundreds = not other.grouped and 100 <= as_usual.largest_other < 1000  # 1,234 beside 987
        return usual if beside_hundreds or not as_usual.grouped else None

    def _as_labels_or_numbers(self, name: str, role: Role, found: Reading) -> Reading:
        """The numbers, unless some cell is none or they would lose what the texts tell apart."""
        if None in found.decimals.values():
            return replace(TEXT, doubt=AMBIGUOUS_NUMBERS)
        if self.sorts != {"number"} or self._has_stray_numbers(found):
            return TEXT
        if self.as_number:
            return found
        if "long integer" in self.signs and "fraction" not in self.signs:
            return replace(TEXT, long_integers=role == "shown" and self.signs.isdisjoint({"leading zero", "no int64"}))
        if role == "shown" and "leading zero" in self.signs and "fraction" not in self.signs:
            return TEXT
        if role == "shown" and "measurement" not in self.signs and _are_numbered_plots(self.spellings):
            return replace(TEXT, doubt=PLOT_NUMBERS)
        if role == "labels":
            self._refuse_two_spellings(name, found)
        return found

    def _marks(self, found: Reading) -> dict[Dialect, Mark]:
        return {dialect: found.decimals.get(dialect) or dialect[0] or dialect[1] for dialect, _ in self.numbers}

    def _has_stray_numbers(self, found: Reading) -> bool:
        return any(
            self.numbers[dialect, other_mark(mark)].proofs
            or self.numbers[dialect, mark].largest_grouped > found.largest_thousands
            for dialect, mark in self._marks(found).items()
        )

    def _refuse_two_spellings(self, name: str, found: Reading) -> None:
        spellings = sorted(self.spellings, key=lambda text: (len(text), text))
        values = readings(pl.Series(spellings, dtype=pl.String))
        for mark in sorted(set(self._marks(found).values())):
            seen: dict[float, str] = {}
            for text, value in zip(spellings, values[mark].tolist(), strict=True):
                if seen.setdefault(value, text) != text:
                    raise DataError(
                        f"Column {quoted(name)} serves as labels, and spells one number in two ways: "
                        f"{quoted(seen[value])} and {quoted(text)}. To keep them apart, give "
                        f"{reading_option('as_text', name)}. To merge them, give {reading_option('as_number', name)}."
                    )


# What no numbering of plots has: a sign, an exponent, a leading 0 on either side of the point, or many digits.
MEASUREMENT = r"[^\d.]|^0?\.|\.0|\.\d{4}|\d{5}\."
SIGNS = {
    "measurement": MEASUREMENT,
    "fraction": r"[.,]",
    "leading zero": r"^0\d+$",
    "no int64": r"[^-\d]|\d{20}|9\d{18}",
    "long integer": r"^[-+]?\d{16,}$",  # float64 would merge such IDs
}


def is_measurement(text: str) -> bool:
    """Whether one cell shows that its column can be given back as numbers, if all its cells are numbers."""
    return re.fullmatch(r"-?\d*[.,]\d+", text) is not None and re.search(MEASUREMENT, text) is not None


def _are_numbered_plots(spellings: Iterable[str]) -> bool:
    """Whether a text such as 2.10 stands beside one such as 2.9. Measurements have one width, or no final zeros."""
    parts = [text.split(".") for text in spellings if re.fullmatch(r"\d+\.\d+", text)]
    widths = {(block, len(plot)) for block, plot in parts}
    return any(plot.endswith("0") and (block, width) in widths for block, plot in parts for width in range(len(plot)))
