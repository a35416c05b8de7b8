"""The labels of groups: slips among the fitted ones, and how those of new rows find them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import or_
from typing import Any

import numpy as np
import polars as pl

from fitline.arrays import Indices
from fitline.data.columns import Chunk, Column, Labels, in_role
from fitline.data.levels import CodeLabel, level_name, level_number
from fitline.data.similar_labels import bare_form, refuse_similar_labels
from fitline.data.sources.source import Source
from fitline.design.formula.nodes import Call, column_names, spelled
from fitline.design.formula.terms import Formula, is_bar, sides
from fitline.design.grouping import Grouping
from fitline.errors import DataError, quoted

ROUNDING = 1e-14  # numbers that are further apart have different names


def is_text(values: pl.Series) -> bool:
    return values.dtype in (pl.String, pl.Enum)


def kept_apart(formula: Formula) -> set[str]:
    """The grouping columns that are written in factor(), whose labels are meant as they are spelled."""
    groupings = [node.operands[1] for node in sides(formula.text)[1].walk() if is_bar(node)]
    calls = [node for grouping in groupings for node in grouping.walk() if isinstance(node, Call)]
    return set(column_names(*calls))


def refuse_slips(formula: Formula, source: Source, keys: Sequence[pl.DataFrame]) -> None:
    """Refuse labels that would split one group in two."""
    for name, values in {column.name: column for frame in keys for column in frame}.items():
        if values.dtype.is_float():
            _refuse_rounding(name, np.unique(values.to_numpy()))
        elif is_text(values) and name not in kept_apart(formula):
            labels = values.unique(maintain_order=True).to_list()
            refuse_similar_labels(source, name, spelled(name), labels, takes_tolower=False)


def _refuse_rounding(name: str, ascending: np.ndarray) -> None:
    for at in np.flatnonzero(np.diff(ascending) < ROUNDING * np.abs(ascending[1:])):
        low, high = ascending[at : at + 2].tolist()
        if level_name(low) == level_name(high):
            raise DataError(
                f"Column {quoted(name)} has labels that differ only by rounding: {low!r} and {high!r}. "
                "Round the column to merge them."
            )


def stored_codes(source: Source, name: str) -> dict[str, str]:
    """The code behind each label, if the column is a labelled variable."""

    def of_chunk(chunk: Chunk) -> dict[str, str]:
        labels = chunk.columns[name]
        levels = labels.levels if isinstance(labels, Labels) else []
        return {str(level): level_name(level.code) for level in levels if isinstance(level, CodeLabel)}

    return source.fold({name: "labels"}, of_chunk, or_)


def _plain_levels(values: pl.Series) -> list[Any]:
    """In the types that `level_name` spells alike, whichever column they came from."""
    zoned = isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone
    if values.dtype in (pl.Date, pl.Datetime, pl.Duration, pl.Float32) and not zoned:
        return list(values.to_numpy())
    return values.to_list()


class LabelIndex:
    """Finds labels among those of one grouping column, whatever their types: 16, 16.0 and "16" are the same."""

    def __init__(self, fitted: pl.Series, codes: Mapping[str, str], exact: bool) -> None:
        """`codes` are those behind a labelled variable's labels. With `exact`, a similar label is just another."""
        self._name, self._fitted, self._exact = fitted.name, fitted.unique(maintain_order=True), exact
        self._by_name = {level_name(level): at for at, level in enumerate(_plain_levels(self._fitted))}
        self._by_code = {code: self._by_name[label] for label, code in codes.items() if label in self._by_name}

    def of_keys(self, keys: pl.Series) -> Indices:
        return np.array([self._by_name[level_name(level)] for level in _plain_levels(keys)], np.intp)

    def of_rows(self, column: Column, start: int) -> Indices:
        """Each row's position among the distinct labels, or -1 if its label is new or missing."""
        labels = in_role(column, "labels")
        assert isinstance(labels, Labels)
        if labels.kind == "text":
            levels = labels.levels
        else:
            levels = _plain_levels(Grouping.of({self._name: labels}).keys.to_series())
        places = np.full(len(levels) + 1, -1)
        for code in np.unique(labels.codes[labels.codes >= 0]).tolist():
            places[code] = self._place(levels[code])
            if places[code] < 0 and (similar := self._by_form.get(bare_form(level_name(levels[code])))):
                raise DataError(
                    f"Row {start + int(np.argmax(labels.codes == code)) + 1} has {self._name} = "
                    f"{quoted(levels[code])}, which differs only in case, spacing or form from the fitted group "
                    f"{quoted(similar)}. Correct it, or give a new group a name of its own."
                )
        return np.asarray(places.take(labels.codes))

    def _place(self, level: Any) -> int:
        name, is_spelled = level_name(level), isinstance(level, str)
        if self._by_code and not is_spelled:  # a number is always a code
            return self._by_code.get(name, -1)
        if name in self._by_name:
            return self._by_name[name]
        if isinstance(level, CodeLabel) and not self._by_code:
            return self._place(level.code)
        if is_spelled and self._fitted.dtype.is_numeric():
            number = level_number(level)
            return self._by_name.get(level_name(number), -1) if abs(number) < 2**53 else -1
        if isinstance(level, int | float | np.floating) and is_text(self._fitted):
            return self._by_number.get(name, -1)
        return -1 if isinstance(level, CodeLabel) else self._by_code.get(name, -1)

    @cached_property
    def _by_number(self) -> dict[str, int]:
        """The labels such as 007 that alone spell their number."""
        numbers = {at: level_number(name) for name, at in self._by_name.items()}
        uses = Counter(numbers.values())
        return {level_name(number): at for at, number in numbers.items() if math.isfinite(number) and uses[number] == 1}

    @cached_property
    def _by_form(self) -> dict[str, str]:
        return {bare_form(name): name for name in self._by_name} if is_text(self._fitted) and not self._exact else {}
