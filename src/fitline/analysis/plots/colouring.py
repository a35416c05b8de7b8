"""Any column of the data, as the colours of points."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.analysis.plots.marks import MISSING, NEUTRAL, Band, Key, Line, Mark, Panel, Points, Shading, Strands
from fitline.analysis.plots.scales import spans_decades
from fitline.arrays import Indices, Vector
from fitline.data.columns import DATED, Column, Labels, Numbers, joined
from fitline.data.levels import level_name
from fitline.data.sources.source import Source
from fitline.design.factors import LevelSet
from fitline.design.formula.nodes import column
from fitline.errors import DataError, quoted

MOST_KEYS = 20  # a longer legend is taller than its panel


@dataclass(frozen=True, slots=True)
class Variable:
    """A column as it is drawn: numbers, or positions among `levels`. NaN is a missing value."""

    name: str
    values: Vector
    levels: Sequence[str] | None = None
    dates: bool = False

    @classmethod
    def of(cls, name: str, given: Column) -> Variable:
        if isinstance(given, Numbers) and given.kind != "logical" and given.names is None:
            values = np.asarray(given.values[:], float)
            if np.isinf(values).any():
                raise DataError(f"Column {quoted(name)} has an infinite value. Correct it, or make it missing.")
            return cls(name, values, dates=given.kind in DATED)
        labels = given if isinstance(given, Labels) else Labels.of_numbers(given)
        levels = LevelSet.of(column(name), labels.take(np.flatnonzero(labels.codes >= 0)), limited=False).in_order()
        places = {level: at for at, level in enumerate(levels)}
        positions = np.array([*(places.get(level_name(one), np.nan) for one in labels.levels), np.nan])
        return cls(name, positions[labels.codes], levels)


def variables_of(source: Source, names: Sequence[str], factors: Collection[str] = ()) -> list[Variable]:
    """The columns `factors` have levels, even if they hold numbers."""
    source.require(names)
    chunk = joined(list(source.chunks({name: "labels" if name in factors else "value" for name in names})))
    return [Variable.of(name, chunk.columns[name]) for name in names]


def shading_of(variable: Variable, first: int = 0) -> tuple[Shading, list[Key]]:
    """The colours, which start at the group `first`, and the legend's entries."""
    values, known = variable.values, variable.values[~np.isnan(variable.values)]
    if not len(known):
        raise DataError(f"Column {quoted(variable.name)} has no values in these rows, so it cannot colour them.")
    missing = [Key(MISSING, "missing")] if len(known) < len(values) else []
    if variable.levels is None:
        log = not variable.dates and spans_decades(known)
        return Shading(variable.name, values, (known.min(), known.max()), variable.dates, log), missing
    counts = np.bincount(known.astype(np.intp), minlength=len(variable.levels))
    named, others = np.flatnonzero(counts), []
    if len(named) > MOST_KEYS:
        others = [Key(NEUTRAL, f"{len(named) - MOST_KEYS + 1:,} other levels")]
        named = np.sort(np.argsort(-counts, kind="stable")[: MOST_KEYS - 1])
    groups = np.append(np.full(len(counts), float(NEUTRAL)), np.nan)
    groups[named] = first + np.arange(len(named))
    keys = [Key(first + at, variable.levels[level]) for at, level in enumerate(named.tolist())]
    return Shading(variable.name, groups[np.nan_to_num(values, nan=-1).astype(np.intp)]), keys + others + missing


def coloured(panels: Sequence[Panel], variable: Variable, numbers: Indices) -> list[Panel]:
    """The points of rows with these numbers, coloured. Panels whose lines follow the column are so already."""
    others = [panel for panel in panels if panel.legend != variable.name]
    taken = [getattr(mark, "group", 0) for panel in others if panel.legend for mark in panel.marks]
    shading, keys = shading_of(variable, max(taken, default=-1) + 1)
    order, made = np.argsort(numbers), []
    for panel in panels:
        if panel.legend == variable.name or not any(isinstance(mark, Points) for mark in panel.marks):
            made.append(panel)
            continue
        marks: list[Mark] = []
        for mark in panel.marks:
            if isinstance(mark, Points) and mark.rows is not None:
                own = shading.values[order[np.searchsorted(numbers, mark.rows, sorter=order)]]
                marks.append(replace(mark, shading=replace(shading, values=own), always_dots=True))
                shading = replace(shading, with_bar=False)  # one serves all the panels
            else:
                marks.append(mark if panel.legend else _neutral(mark))
        legend = panel.legend
        if keys and legend:
            legend = f"{legend} (fit), {variable.name} (points)"
        elif keys:
            has_other_entries = any(getattr(mark, "label", "") for mark in marks)
            legend = f"{variable.name} (points)" if has_other_entries else variable.name
        made.append(replace(panel, marks=[*marks, *keys], legend=legend))
    return made


def _neutral(mark: Mark) -> Mark:
    """A line for all the rows must not pass for that of the first colour."""
    if isinstance(mark, Strands):
        return replace(mark, groups=np.full(len(mark.groups), NEUTRAL))
    return replace(mark, group=NEUTRAL) if isinstance(mark, Line | Band) else mark
