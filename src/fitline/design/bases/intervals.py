"""`cut`: a factor of intervals, with the breaks and the labels that R gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from fitline.arrays import Indices, Vector
from fitline.data.levels import level_name
from fitline.design import limits
from fitline.design.bases.basis import Basis, flag
from fitline.design.formula.comparisons import listed
from fitline.design.formula.nodes import Call
from fitline.errors import FormulaError, counted

LABEL_DIGITS = 3  # R's, which it raises until the breaks can be told apart
MARGIN = 1000  # equal intervals reach beyond the data by this part of their range


@dataclass(frozen=True, slots=True)
class Extent:
    low: float
    high: float

    def merge(self, other: Extent) -> Extent:
        return Extent(min(self.low, other.low), max(self.high, other.high))

    def take(self, rows: Indices | int) -> Extent:
        return self


@dataclass(frozen=True, kw_only=True)
class Cut(Basis[Extent]):
    """Its column is the number of each value's interval, from 1, and is missing outside the breaks."""

    parameters = ("x", "breaks", "labels", "include.lowest", "right", "dig.lab")
    flags = ("include.lowest", "right")
    lists = ("breaks", "labels")

    count: int
    given: tuple[float, ...] | None
    labels: tuple[str, ...] | None
    numbered: bool  # whether labels=FALSE asks for the intervals' numbers in place of a factor
    right: bool
    closed: bool  # whether the outer break on the open side belongs to its interval
    digits: int

    @classmethod
    def of(cls, call: Call) -> Self:
        breaks = _numbers(call, "breaks")
        if len(breaks) == 1 and breaks[0] in range(2, limits.COLUMNS):
            count, given = int(breaks[0]), None
        elif len(breaks) == len(set(breaks)) > 1:
            count, given = len(breaks) - 1, tuple(sorted(breaks))
        else:
            raise FormulaError(
                f"{call.text} needs distinct breaks, as in c(0, 10, Inf), or a number of intervals of 2 or more."
            )
        labels = listed(call.arguments["labels"]) or [] if "labels" in call.arguments else None
        numbered = labels is not None and len(labels) == 1 and labels[0] is False
        if labels is not None and not numbered and len(labels) != count:
            raise FormulaError(f"{call.text} makes {counted(count, 'interval')}, so labels needs as many, in c().")
        digits = _numbers(call, "dig.lab") if "dig.lab" in call.arguments else [LABEL_DIGITS]
        if len(digits) != 1 or digits[0] not in range(1, 18):
            raise FormulaError(f"dig.lab in {call.text} must be a whole number from 1 to 17.")
        return cls(
            call,
            count=count,
            given=given,
            labels=tuple(map(level_name, labels)) if labels and not numbered else None,
            numbered=numbered,
            right=flag(call, "right", default=True),
            closed=flag(call, "include.lowest", default=False),
            digits=int(digits[0]),
        )

    @property
    def learns(self) -> bool:
        return self.given is None

    def learn(self, values: Vector) -> Extent:
        return Extent(float(values.min(initial=np.inf)), float(values.max(initial=-np.inf)))

    def shortfall(self, state: Extent) -> str | None:
        if state.low < state.high:
            return None
        return f"{self.call.text} needs several distinct values of {self.operands[0].text}."

    def stacked(self, states: Sequence[Extent | None]) -> Extent:
        raise FormulaError(f"{self.call.text} would give each group other intervals. List the breaks in c().")

    def breaks(self, learnt: Mapping[str, Any]) -> Vector:
        if self.given is not None:
            return np.array(self.given)
        seen = learnt[self.call.text]
        breaks: Vector = np.linspace(seen.low, seen.high, self.count + 1)
        breaks[[0, -1]] += np.array([-1, 1]) * (seen.high - seen.low) / MARGIN
        return breaks

    def columns(self, values: Vector, learnt: Mapping[str, Extent]) -> Vector:
        breaks = self.breaks(learnt)
        numbers = np.searchsorted(breaks, values, side="left" if self.right else "right")
        if self.closed:
            numbers[values == breaks[0]] = 1
            numbers[values == breaks[-1]] = self.count
        return np.where((numbers >= 1) & (numbers <= self.count), numbers, np.nan)

    def levels(self, learnt: Mapping[str, Any]) -> list[str]:
        if self.labels is not None:
            return list(self.labels)
        breaks = self.breaks(learnt) + 0.0
        for digits in range(self.digits, 18):
            ends = [f"{end:.{digits}g}".replace("-inf", "-Inf").replace("inf", " Inf") for end in breaks]
            if len(set(ends)) == len(ends):
                break
        names = [f"({low},{high}]" if self.right else f"[{low},{high})" for low, high in pairwise(ends)]
        if self.closed and self.right:
            names[0] = f"[{names[0][1:]}"
        elif self.closed:
            names[-1] = f"{names[-1][:-1]}]"
        return names

    def typical(self, low: float, high: float, learnt: Mapping[str, Any]) -> dict[str, float]:
        """For each level that values from `low` to `high` can have, one such value."""
        ends = np.clip(self.breaks(learnt), low, high)
        middles = (ends[:-1] + ends[1:]) / 2
        levels, numbers = self.levels(learnt), self.columns(middles, learnt)
        return {levels[int(at) - 1]: float(one) for at, one in zip(numbers, middles, strict=True) if at > 0}

    def outside(self, row: int, value: float, learnt: Mapping[str, Any]) -> str:
        """Why a row has no interval."""
        low, *_, high = self.breaks(learnt)
        if value in (low, high):
            way_out = "Add include.lowest=TRUE to take in that end."
        elif self.given is None:
            way_out = "The fitted rows set them. To go beyond, list the breaks in c(), which may hold -Inf and Inf."
        else:
            way_out = "Widen them, with -Inf or Inf if need be, or leave out such rows."
        return (
            f"{self.operands[0].text} is {value:g} in row {row}, which is in no interval of {self.call.text}: "
            f"the breaks run from {low:g} to {high:g}. {way_out}"
        )

    def to_json(self, state: Extent) -> dict[str, Any]:
        return {"low": state.low, "high": state.high}

    def from_json(self, saved: Mapping[str, Any]) -> Extent:
        state = Extent(float(saved["low"]), float(saved["high"]))
        if self.shortfall(state) or not np.isfinite(state.high - state.low):
            raise ValueError(f"the range is not that of {self.call.text}")
        return state


def _numbers(call: Call, option: str) -> list[float]:
    """Empty unless the option lists numbers alone."""
    values = listed(call.arguments[option]) or [] if option in call.arguments else []
    numbers = [value for value in values if isinstance(value, float)]
    return numbers if len(numbers) == len(values) else []
