"""A first look at columns, before any model: one, two, or every pair of several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from operator import add
from typing import Any

import numpy as np

from fitline.analysis.correlation import correlation_matrix
from fitline.analysis.diagnostics.cases import SAMPLED_ROWS
from fitline.analysis.plots.colouring import Variable, shading_of, variables_of
from fitline.analysis.plots.marks import (
    MISSING,
    NEUTRAL,
    Bars,
    Intervals,
    Key,
    Mark,
    Panel,
    Points,
    Scale,
    Shading,
    Sheet,
)
from fitline.analysis.plots.scales import checked_log, on_log_scale
from fitline.arrays import Vector
from fitline.data.sources.source import Source
from fitline.data.sources.views import Subset, seeded_positions
from fitline.errors import DataError, OptionError, counted, listing, quoted

MOST_COLUMNS = 10
BINS = 15
JITTER = 0.22


def first_look(source: Source, columns: Sequence[str] | None, color: str | None = None, log: Any = "none") -> Sheet:
    given = [*([] if columns is None else columns), *([] if color is None else [color])]
    if others := [name for name in given if not isinstance(name, str)]:
        raise OptionError(f"A column is chosen by its name, which is text, not by {type(others[0]).__name__}.")
    names = _usual_columns(source, color) if columns is None else list(dict.fromkeys(columns))
    if not names:
        raise OptionError("There is no column to plot. Name at least one.")
    if len(names) > MOST_COLUMNS:
        raise OptionError(f"{len(names)} columns make too many panels. Name at most {MOST_COLUMNS} of them.")
    source.require(names)
    rows, drawn, notes = source.fold({names[0]: "presence"}, lambda chunk: chunk.rows, add), source, []
    if rows > SAMPLED_ROWS and len(names) > 1:
        drawn = Subset(source, seeded_positions(rows, SAMPLED_ROWS))
        notes.append(f"Drawn from a seeded sample of {SAMPLED_ROWS:,} rows; r uses all {rows:,}.")
    read = variables_of(drawn, names if color is None else [*names, color])
    variables = read[: len(names)]
    if empty := [one.name for one in variables if np.isnan(one.values).all()]:
        raise DataError(f"Column {quoted(empty[0])} has no values to plot.")
    if gaps := [f"{one.name} in {counted(count, 'row')}" for one in variables if (count := _missing(one))]:
        notes.append(f"Missing, and not drawn: {listing(gaps)}.")
    shading, keys = (None, []) if color is None else shading_of(read[-1])
    look = _Look(source, variables, _logged(variables, checked_log(log)), shading, keys, notes)
    panels = look.panels()
    if any(one.levels for one in variables) and not all(one.levels for one in variables):
        notes.append("Bars: the median and quartiles.")
    return Sheet(panels, " ".join(dict.fromkeys(notes)), matrix=len(names) > 2)


def _usual_columns(source: Source, color: str | None) -> list[str]:
    """The numeric ones, if they make a pair."""
    kinds = source.kinds(dict.fromkeys([name for name in source.names if name not in source.unnamed], "value"))
    names = [name for name in kinds if name != color] or list(kinds)
    numeric = [name for name in names if kinds[name] not in ("text", "coded")]
    return numeric if len(numeric) > 1 else names


def _missing(variable: Variable) -> int:
    return int(np.count_nonzero(np.isnan(variable.values)))


def _logged(variables: Sequence[Variable], log: str) -> set[str]:
    if log in ("", "auto"):
        return set()
    if len(variables) > 2 and log != "xy":
        raise OptionError("Among several columns each is on both axes, so log must be 'xy'.")
    chosen = variables if len(variables) > 2 else compress(variables, ["x" in log, "y" in log])
    if not (found := {one.name for one in chosen if one.levels is None and not one.dates}):
        raise OptionError("A log axis needs a column of numbers on it, not dates, levels or a count of rows.")
    return found


@dataclass(frozen=True)
class _Look:
    source: Source
    variables: Sequence[Variable]
    logged: set[str]
    shading: Shading | None
    keys: Sequence[Key]
    notes: list[str]  # the panels add to them

    def panels(self) -> list[Panel | None]:
        first, *others = self.variables
        if not others:
            if self.shading and self.shading.limits:
                name = self.shading.name
                raise OptionError(f"The numbers of {name} can colour points, not bars. Plot it as a second column.")
            return [self._keyed(self._histogram(first))]
        if len(others) == 1:
            return [self._keyed(self._pair(first, others[0], with_bar=True))]
        made: list[Panel | None] = []
        for i, y in enumerate(self.variables):
            for j, x in enumerate(self.variables):
                labels: Any = {"x_label": x.name if i == len(others) else "", "y_label": y.name if j == 0 < i else ""}
                if j < i:
                    made.append(replace(self._pair(x, y, with_bar=False), **labels))
                else:
                    made.append(replace(self._histogram(x), title=x.name, y_ticks=[], **labels) if i == j else None)
        if self.shading:  # in an empty corner, where it takes no room from the data
            shading = replace(self.shading, values=np.zeros(0))
            made[len(others)] = self._keyed(
                Panel("", "", [Points(np.zeros(0), np.zeros(0), shading=shading)], bare=True)
            )
        return made

    def _keyed(self, panel: Panel) -> Panel:
        if not self.shading or not self.keys:
            return panel
        return replace(panel, marks=[*panel.marks, *self.keys], legend=self.shading.name)

    def _histogram(self, variable: Variable) -> Panel:
        values, log = variable.values, variable.name in self.logged
        known = values > 0 if log else ~np.isnan(values)
        if log and not known.any():
            raise OptionError(f"A log axis needs positive values, but {variable.name} has none.")
        if log and (low := int(np.count_nonzero(values <= 0))):
            self.notes.append(f"Not in the histogram: {counted(low, 'row')} where {variable.name} is 0 or less.")
        if variable.levels:
            edges = np.arange(len(variable.levels) + 1) - 0.5
        elif log:
            edges = np.exp(np.histogram_bin_edges(np.log(values[known]), BINS))
        else:
            edges = _round_edges(values[known])
        values, marks, base = np.clip(values, edges[0], edges[-1]), list[Mark](), np.zeros(len(edges) - 1)
        groups = np.nan_to_num(self.shading.values, nan=MISSING) if self.shading and not self.shading.limits else None
        for group in [None] if groups is None else [key.group for key in self.keys]:
            heights = np.histogram(values[known if group is None else known & (groups == group)], edges)[0]
            marks.append(Bars(edges, heights.astype(float), group, base))
            base = base + heights
        return Panel(variable.name, "rows", marks, x_ticks=variable.levels, dates=variable.dates, x_scale=Scale(log))

    def _pair(self, x: Variable, y: Variable, with_bar: bool) -> Panel:
        shading = self.shading and replace(self.shading, with_bar=with_bar)
        marks: list[Mark] = [Points(_placed(x, 0), _placed(y, 1), shading=shading, always_dots=bool(shading))]
        if bool(x.levels) != bool(y.levels):
            marks.append(_quartiles(x, y) if x.levels else replace(_quartiles(y, x), sideways=True))
        panel = Panel(x.name, y.name, marks, x_ticks=x.levels, y_ticks=y.levels, dates=x.dates, y_dates=y.dates)
        if not x.levels and not y.levels:
            found = self._correlations[x.name, y.name]
            unlogged = ", unlogged" if self.logged & {x.name, y.name} else ""
            panel = replace(panel, title=f"r = {found:z.2f}{unlogged}" if np.isfinite(found) else "")
        if x.name in self.logged:
            panel, notes = on_log_scale(panel, "x", x.name)
            self.notes.extend(notes[:1])
        if y.name in self.logged:
            panel, notes = on_log_scale(panel, "y", y.name)
            self.notes.extend(notes[:1])
        return panel

    @cached_property
    def _correlations(self) -> dict[tuple[str, str], float]:
        found = correlation_matrix(self.source, "pearson", [one.name for one in self.variables if not one.levels])
        return {(found.names[i], found.names[j]): float(value) for (i, j), value in np.ndenumerate(found.values)}


def _round_edges(values: Vector) -> Vector:
    """Bins of whole numbers each span equally many, or some would stand out only for their width."""
    low, high = values.min(), values.max()
    if np.any(values % 1) or high - low > 1e9:
        return np.histogram_bin_edges(values, BINS)
    width = np.ceil((high - low + 1) / BINS)
    return np.asarray(low - 0.5 + width * np.arange((high - low) // width + 2))


def _placed(variable: Variable, seed: int) -> Vector:
    if not variable.levels:
        return variable.values
    return variable.values + np.random.default_rng(seed).uniform(-JITTER, JITTER, len(variable.values))


def _quartiles(factor: Variable, numbers: Variable) -> Intervals:
    known = ~np.isnan(factor.values + numbers.values)
    order = np.argsort(factor.values[known])
    levels, starts = np.unique(factor.values[known][order], return_index=True)
    each = np.split(numbers.values[known][order], starts)[1:]
    median, low, high = np.array([np.quantile(own, [0.5, 0.25, 0.75]) for own in each]).reshape(-1, 3).T
    return Intervals(levels, median, low, high, NEUTRAL)
