"""Each column's type, range and gaps."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Mask
from fitline.data.columns import CHOSEN, IN_DAYS, Chunk, Column, Kind, Labels, Request
from fitline.data.levels import level_name
from fitline.data.sources.source import Source

KEPT = 1000  # rows and levels, so that the profile of a huge column stays small


def could_be_code(value: float) -> bool:
    """Whether people write this value for missing: -9, 99, -999, 9999.9, -8888 and the like."""
    return bool(re.fullmatch(r"-9|-?99+(\.9+)?|-?(888+|777+)|-3276[78]", f"{value:.7g}"))


@dataclass(frozen=True, slots=True)
class Places:
    count: int
    rows: list[int]  # the first of them, from 1

    @classmethod
    def of(cls, where: Mask, start: int) -> Places:
        rows = np.flatnonzero(where)
        return cls(len(rows), (rows[:KEPT] + start + 1).tolist())

    def merge(self, other: Places) -> Places:
        return Places(self.count + other.count, (self.rows + other.rows)[:KEPT])


@dataclass(frozen=True, slots=True)
class Profile:
    kind: Kind
    rows: int
    missing: Places
    levels: frozenset[str] = frozenset()
    ordinary: tuple[float, float] = (np.inf, -np.inf)  # the range without `codes`
    codes: Mapping[float, Places] | None = None  # extreme values that could be codes

    @classmethod
    def of(cls, column: Column, start: int, among: Mask | bool = True) -> Profile:
        """Only the rows `among` can count as missing."""
        if isinstance(column, Labels):
            present = np.flatnonzero(np.bincount(column.codes + 1)[1:])[: KEPT + 1]
            levels = frozenset(level_name(column.levels[code]) for code in present)
            return cls(column.kind, len(column), Places.of((column.codes < 0) & among, start), levels)
        values = np.asarray(column.values[:], float)
        codes: dict[float, Places] = {}
        rest = values
        while True:
            ordinary = float(np.fmin.reduce(rest, initial=np.inf)), float(np.fmax.reduce(rest, initial=-np.inf))
            if column.kind in IN_DAYS or not (ends := list(filter(could_be_code, set(ordinary)))):
                break
            codes |= {code: Places.of(values == code, start) for code in ends}
            rest = rest[~np.isin(rest, ends)]
        return cls(
            column.kind,
            rows=len(column),
            missing=Places.of(np.isnan(values) & among, start),
            ordinary=ordinary,
            codes=codes,
        )

    def merge(self, other: Profile) -> Profile:
        codes = dict(self.codes or {})
        for code, places in (other.codes or {}).items():
            codes[code] = codes[code].merge(places) if code in codes else places
        ordinary = min(self.ordinary[0], other.ordinary[0]), max(self.ordinary[1], other.ordinary[1])
        levels = self.levels if len(self.levels) > KEPT else self.levels | other.levels
        return Profile(
            self.kind,
            rows=self.rows + other.rows,
            missing=self.missing.merge(other.missing),
            levels=levels,
            ordinary=ordinary,
            codes=codes,
        )

    @property
    def range(self) -> tuple[float, float]:
        codes = list(self.codes or {})
        low, high = min([self.ordinary[0], *codes]), max([self.ordinary[1], *codes])
        return (low, high) if low <= high else (np.nan, np.nan)

    @property
    def suspects(self) -> dict[float, Places]:
        """The codes that lie further from the other values than those spread, or that alone are negative."""
        low, high = self.ordinary
        return {
            code: places
            for code, places in (self.codes or {}).items()
            if low < high and (max(low - code, code - high) > high - low or code < -9 < 0 <= low)
        }


def profiles(source: Source, request: Request) -> dict[str, Profile]:
    def step(chunk: Chunk) -> dict[str, Profile]:
        among = True if chunk.choices is None else chunk.choices == CHOSEN
        return {name: Profile.of(column, chunk.start, among) for name, column in chunk.columns.items()}

    return source.fold(request, step, lambda a, b: {name: a[name].merge(b[name]) for name in a})
