"""The data with the fitted line: a panel for each predictor, on the scale of the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from fitline.analysis.diagnostics.cases import Cases
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.plots.colouring import Variable, coloured, variables_of
from fitline.analysis.plots.equations import line_equation
from fitline.analysis.plots.marks import NEUTRAL, Band, Intervals, Line, Mark, Panel, Points, Sheet, Stems
from fitline.analysis.plots.view import PARTIAL, Asked, View
from fitline.arrays import Indices, Matrix, Vector
from fitline.data.columns import DATED, Chunk
from fitline.data.numerals import rough
from fitline.design.bases.smooths import Smooth
from fitline.design.bases.splines import Spline
from fitline.design.bases.table import bases_in
from fitline.design.formula.nodes import column_names
from fitline.errors import ModelError, OptionError, check_level, listing
from fitline.fit.model import Model
from fitline.fit.spread.fit import spread_of
from fitline.spelling import method_name, option

MOST_COLOURS = 8
MOST_PANELS = 12
CURVE_POINTS = 200
POINTS_A_COLUMN = 12  # of a basis, each column of which may add a bend


def response_label(fit: Model) -> str:
    """What the predictions are of, on the scale of the data."""
    name = fit.transform.base.text.strip("`")
    if fit.family.success is not None:
        return f"chance that {name} is {fit.family.success}"
    if fit.family.of_trials and name.startswith("cbind("):
        return f"share of {fit.spec.formula.response.children()[0].text.strip('`')}"
    return name


@dataclass(frozen=True)
class Effects:
    shown: ClassVar[str] = "predictors"

    cases: Cases
    grid: Grid
    level: float = 0.95
    prediction: bool = False
    residuals: bool = False
    asked: Asked = field(default=Asked(), kw_only=True)

    @cached_property
    def view(self) -> View:
        return View(self.cases, self.grid, self.asked)

    @cached_property
    def codes(self) -> dict[str, Indices]:
        """Each row's level, for the columns that are factors."""
        return {name: self.cases.factors[text] for name, text in self.grid.factors.items()}

    @cached_property
    def numeric(self) -> list[str]:
        used = column_names(*self.grid.fit.spec.formula.variables)
        return [name for name in self.grid.numeric if name in used]

    @cached_property
    def colour(self) -> str | None:
        """The first factor with few levels, other than the one that must be the axis."""
        factors = list(self.codes)[0 if self.numeric else 1 :]
        return self._first_with_few_levels(factors)

    def _first_with_few_levels(self, factors: Sequence[str]) -> str | None:
        """The factor that the caller chose for the colours goes before the others."""
        if self.asked.color in self.codes and (self.numeric or len(self.codes) > 1):
            factors = [self.asked.color, *factors]
        return next((name for name in factors if len(self.grid.levels[name]) <= MOST_COLOURS), None)

    @property
    def y_label(self) -> str:
        return response_label(self.grid.fit)

    def sheet(self, x: str | Sequence[str] | None = None) -> Sheet:
        check_level(self.level)
        fit = self.grid.fit
        if not isinstance(self.asked.color, str | None):
            raise OptionError(f"color takes the name of a column. For the colours themselves, use {option('colors')}.")
        if self.prediction and (spread := spread_of(fit)) and not set(spread.columns) <= set(fit.spec.predictors):
            raise ModelError(
                f"The spread follows {spread.text}, which the formula does not use, so there is no one prediction "
                f"band to draw. Plot without it, or use {method_name('predict')} on rows that have that column."
            )
        notes = [self.cases.plot_note] if self.cases.sampled else []
        if x is None:
            panels = list(islice(self.usual_panels(), MOST_PANELS + 1))
            if len(panels) > MOST_PANELS:
                panels.pop()
                notes.append(f"The first {MOST_PANELS} {self.shown} are shown; choose others with {option('x')}.")
        else:
            names = [self.grid.column(name) for name in ([x] if isinstance(x, str) else x)]
            panels = list(self.panels_along(names)) if set(names) <= {*self.numeric, *self.codes} else []
        if not panels:
            raise ModelError(
                f"There is no predictor to plot against. {method_name('plot_diagnostics')} shows the residuals."
            )
        panels, of_scales = self.view.applied(panels, self.y_label)
        if self.asked.color is not None:
            panels = coloured(panels, self._variable(self.asked.color), self.cases.numbers)
        return Sheet(panels, " ".join(notes + of_scales + self.grid.fit.cautions()))

    def _variable(self, name: str) -> Variable:
        if name in self.codes:
            return Variable(name, self.codes[name].astype(float), self.grid.levels[name])
        return variables_of(self.cases.subset.source, [name], self._groupings)[0]

    @property
    def _groupings(self) -> list[str]:
        """The columns that tell groups apart, although they may hold numbers."""
        return []

    def usual_panels(self) -> Iterator[Panel]:
        return self.panels_along([*self.numeric, *(name for name in self.codes if name != self.colour)])

    def panels_along(self, names: Sequence[str]) -> Iterator[Panel]:
        return map(self.panel, names)

    def panel(self, name: str) -> Panel:
        colour = None if self.colour == name else self.colour
        held = self.held(name, colour)
        x, points, fitted = self._points(name, colour, held)
        marks: list[Mark] = [Stems(x, fitted, points.y), points] if self.residuals else [points]
        for group, label in enumerate(self.grid.levels[colour] if colour else [""]):
            own = self.codes[colour] == group if colour else np.ones(len(x), bool)
            setting = held | ({colour: ([label], 0)} if colour else {})
            if own.any():
                marks += (self._means if name in self.codes else self._curves)(name, setting, own, group, label)
        if self.grid.fit.compares_methods and name in self.numeric:
            along = self.view.extended(name, self.along(name, x), CURVE_POINTS)
            marks.append(Line(along, along, "identity", NEUTRAL, "line of identity"))
        hint = self._hint(self.in_words(held)) if held else ""
        ticks = self.grid.levels.get(name)
        return Panel(name, self.y_label, marks, hint=hint, x_ticks=ticks, dates=self.dated(name), legend=colour or "")

    def dated(self, name: str) -> bool:
        return self.grid.fit.spec.kinds[name] in DATED and name not in self.grid.levels

    def in_words(self, held: dict[str, Any]) -> str:
        shown = [f"{name} = {self._value_in_words(name, value)}" for name, ([value], _) in held.items()]
        return listing(shown) if len(shown) < 4 else "fixed values of the other predictors"

    def _value_in_words(self, name: str, value: Any) -> str:
        """A year or a latitude is large beside its range, and three digits would not place it."""
        if name in self.grid.levels or self.dated(name):
            return self.grid.shown(name, value)
        low, high = self.grid.fit.span(name)
        return self.grid.shown(name, value) if abs(value) > 10 * (high - low) else rough(value)

    def _hint(self, settings: str) -> str:
        if self._moves_points:
            return f"{PARTIAL}, at {settings}."
        return f"The rows as observed; the fit at {settings}."

    @property
    def _moves_points(self) -> bool:
        """Whether rows are adjusted to the held predictors. An outcome such as yes or no has no adjusted form."""
        return not self.grid.fit.family.of_trials

    def _fitted_at(self, chunk: Chunk) -> Vector:
        """The mean of each of the cases, had its predictors been those of the chunk."""
        return np.asarray(self.grid.predicted(chunk, as_fitted=True)[0])

    def _adjusted(self, fitted: Vector) -> Vector:
        """Each row's response, had its mean been the given one."""
        found = self.cases.found
        if self.grid.fit.family.normal:
            return fitted + found.residuals
        # Counts and amounts keep their ratio to the mean, so that none falls below zero.
        own = found.observed - found.residuals
        return fitted * np.divide(found.observed, own, out=np.zeros(len(own)), where=own > 0)

    def held(self, *varying: str | None) -> dict[str, tuple[Sequence[Any], Any]]:
        """The other predictors: numbers at their mean, and factors at their first level that has a finite predictor."""
        grid = self.grid
        others = [name for name in grid.fit.spec.predictors if name not in varying]
        return {name: ([self._usual_level(name) if name in grid.levels else grid.mean(name)], 0) for name in others}

    def _usual_level(self, name: str) -> Any:
        """At a level without events, every other predictor's line would lie flat at zero."""
        first = (
            self.codes[name][self.cases.informative].min()
            if name in self.codes and not self.cases.informative.all()
            else 0
        )
        return self.grid.levels[name][first]

    def _dodge(self, group: Any) -> Any:
        count = len(self.grid.levels[self.colour]) if self.colour else 1
        return (group - (count - 1) / 2) * 0.7 / count

    def _points(self, name: str, colour: str | None, held: dict[str, Any]) -> tuple[Vector, Points, Vector]:
        fit, found, count = self.grid.fit, self.cases.found, len(self.cases.positions)
        fitted, groups = found.observed - found.residuals, self.codes[colour] if colour else None
        y = found.observed
        if held and self._moves_points:
            own = {one: self.cases.chunk.columns[one] for one in (name, colour) if one}
            chunk = Chunk({**self.grid.chunk(held, count).columns, **own}, count)
            fitted = self._fitted_at(chunk)
            y = self._adjusted(fitted)
        if name in self.codes:
            width = 0.15 / (len(self.grid.levels[colour]) if colour else 1)
            x = self.codes[name] + np.random.default_rng(0).uniform(-width, width, count)
            x = x if groups is None else x + self._dodge(groups)
        else:
            x = self.cases.column(name)
        return (
            x,
            Points(x, fit.transform.back(y), self.cases.numbers, groups=groups, typical=self.cases.typical),
            fit.transform.back(fitted),
        )

    def line(self, name: str, setting: dict[str, Any], values: Vector, interval: str | None) -> tuple[Vector, Matrix]:
        """From the lowest to the highest of the values, and on to the axis's limits if those were chosen."""
        xs = self.view.extended(name, self.along(name, values), CURVE_POINTS)
        chunk = self.grid.chunk(setting | {name: (xs, np.arange(len(xs)))}, len(xs))
        return xs, self.grid.predicted(chunk, interval, self.level)

    def along(self, name: str, values: Vector) -> Vector:
        """Where a curve over these values is worked out."""
        low, high = values.min(), values.max()
        xs = self.view.evenly(name, low, high, CURVE_POINTS)
        if 0 < 50 * low < high and not self.view.log_x(name):  # a log bends sharply near zero
            xs = np.union1d(xs, np.geomspace(low, high, CURVE_POINTS))
        return np.union1d(xs, bent) if len(bent := self.bends(name, low, high)) else xs

    def bends(self, name: str, low: float, high: float) -> Vector:
        """Points that follow a spline or a smooth. They crowd where the column's values do, as its knots do."""
        variables = [node for node in self.grid.fit.spec.formula.variables if name in column_names(node)]
        sizes = [len(basis.suffixes) for basis in bases_in(*variables) if isinstance(basis, Spline | Smooth)]
        if not sizes:
            return np.zeros(0)
        shares, values = np.linspace(0, 1, POINTS_A_COLUMN * (max(sizes) + 1)), self.cases.column(name)
        distinct = np.unique(values)
        found = [low + shares * (high - low), np.quantile(values, shares), np.quantile(distinct, shares)]
        return np.unique(np.clip(found, low, high))

    def _curves(self, name: str, setting: dict[str, Any], own: Any, group: int, label: str) -> list[Mark]:
        whole = self.cases.sampled and own.all()
        values = np.array(self.grid.fit.span(name)) if whole else self.cases.column(name)[own]
        xs, (fitted, low, high) = self.line(name, setting, values, self._confidence)
        is_whole_model = not setting and self.grid.fit.spec.formula.zeros is None
        wanted = self.asked.equation and (label or is_whole_model)
        equation = line_equation(self.grid, name, setting) if wanted else None
        line = Line(xs, fitted, group=group, label=label, equation=equation or "")
        marks = self.view.dashed(line, self.along(name, values))
        named = self.prediction and not label
        if self._confidence:
            marks.append(Band(xs, low, high, group, label=f"{100 * self.level:g}% confidence" if named else ""))
        if self.prediction:
            low, high = self.line(name, setting, values, "prediction")[1][1:]
            marks.append(
                Band(
                    x=xs,
                    low=low,
                    high=high,
                    group=group,
                    faint=True,
                    label=f"{100 * self.level:g}% prediction" if named else "",
                )
            )
        return marks

    def _means(self, name: str, setting: dict[str, Any], own: Any, group: int, label: str) -> list[Mark]:
        present = np.arange(len(self.grid.levels[name])) if own.all() else np.unique(self.codes[name][own])
        chunk = self.grid.chunk(setting | {name: (self.grid.levels[name], present)}, len(present))
        found = self.grid.predicted(chunk, "prediction" if self.prediction else self._confidence, self.level)
        return [
            Intervals(
                at=present + (self._dodge(group) if label else 0.0),
                estimate=found[0],
                low=found[1],
                high=found[2],
                group=group,
                label=label,
            )
        ]

    @property
    def _confidence(self) -> str | None:
        return "confidence" if self.grid.fit.has_intervals else None


def overlaid(each: Sequence[Effects], labels: Sequence[str]) -> Sheet:
    """The lines of several fits of the same rows, along each predictor that they share."""
    first, panels, notes = each[0], [], [each[0].cases.plot_note]
    for name in (
        name
        for name in dict.fromkeys(name for one in each for name in one.numeric)
        if all(name in one.numeric or not one.grid.fit.spec.predictors for one in each)
    ):
        scales = _shared_log(each, name)
        lines = [replace(one, asked=Asked(scales)) for one in each]
        cases = (owner := next(one for one in each if name in one.numeric)).cases
        x, observed = owner.cases.column(name), owner.grid.fit.transform.back(cases.found.observed)
        marks: list[Mark] = [Points(x, observed, cases.numbers, typical=cases.typical)]
        for group, (one, label) in enumerate(zip(lines, labels, strict=True)):
            along = name if name in one.numeric else None
            xs, found = one.line(name, one.held(name), x, None) if along else (x, one.grid.predicted(Chunk({}, len(x))))
            marks.append(Line(xs, found[0], group=group, label=label))
        hint = "Other predictors are at their mean or first level." if any(one.held(name) for one in each) else ""
        panel = Panel(name, first.y_label, marks, hint=hint, dates=owner.dated(name))
        [panel], more = replace(owner, asked=Asked(scales)).view.applied([panel], first.y_label)
        panels.append(panel)
        notes += more
    if not panels:
        raise ModelError("The fits share no numeric predictor, so their lines cannot be overlaid. Plot each by itself.")
    return Sheet(panels[:MOST_PANELS], " ".join(dict.fromkeys(notes)).strip())


def _shared_log(each: Sequence[Effects], name: str) -> str:
    """The axes that any of the fits would have on a log scale by itself."""
    views = [View(one.cases, one.grid, Asked("auto")) for one in each]
    across = "x" if any(view.log_x(name) for view in views) else ""
    return f"{across}y" if any(view.log_y for view in views) else across


def titled(sheet: Sheet, equation: str, share: float) -> Sheet:
    """With R², if there is one, and with the model's equation unless the lines have their own."""
    first = sheet.panels[0]
    stated = [mark for mark in first.marks if isinstance(mark, Line) and mark.equation] if first else []
    parts = [line.equation for line in stated[:1] if not line.label] if stated else [equation]
    title = ",  ".join([*parts, f"R² = {share:.3f}"] if np.isfinite(share) else parts)
    return replace(sheet, panels=[first and replace(first, title=title), *sheet.panels[1:]])
