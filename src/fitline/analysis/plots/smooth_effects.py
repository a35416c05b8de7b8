"""The plot of an additive model: curves, varying slopes and surfaces, and then the parametric terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fitline.analysis.plots.effects import CURVE_POINTS, MOST_COLOURS, POINTS_A_COLUMN, Effects
from fitline.analysis.plots.grouped_effects import GroupedEffects
from fitline.analysis.plots.marks import Band, Level, Line, Mark, Panel, Points, Rug, Stems, Strands
from fitline.analysis.plots.surfaces import TOO_FAR, SurfacePlot
from fitline.arrays import Mask, Matrix, Vector
from fitline.data.columns import Chunk
from fitline.design.formula.nodes import Name, Node, column_names
from fitline.fit.additive.fit import Additive
from fitline.fit.additive.terms import SmoothTerm

MOST_POINTS = 5000  # along a curve that goes through many cycles
RUG_MARKS = 300


@dataclass(frozen=True)
class SmoothEffects(Effects):
    shown = "panels"

    by: str | None = None  # the factor whose levels have their own curves in the panel at hand

    @property
    def additive(self) -> Additive:
        assert isinstance(self.grid.fit, Additive)
        return self.grid.fit

    @cached_property
    def smooths(self) -> list[SmoothTerm]:
        """One for each of the formula's, however many levels it has."""
        return list({one.basis.call.text: one for one in self.additive.smooths}.values())

    @cached_property
    def colour(self) -> str | None:
        """A factor that has smooths of its own colours only those, since its levels may cover different ranges."""
        return self.by or self._first_with_few_levels([name for name in self.codes if name not in self._by_factors])

    @cached_property
    def _by_factors(self) -> set[str]:
        return set(filter(None, map(self._factor, self.smooths)))

    def _factor(self, smooth: SmoothTerm) -> str | None:
        by = smooth.basis.by
        return next((name for name, text in self.grid.factors.items() if by and text == by.text), None)

    def _axes(self, smooth: SmoothTerm) -> list[str]:
        """The column behind each of its variables, or none if it cannot be drawn along columns alone."""
        names = [column_names(node) for node in smooth.basis.operands]
        axes = [own[0] for own in names if len(own) == 1 and own[0] in self.numeric]
        return axes if len(set(axes)) == len(names) else []

    def usual_panels(self) -> Iterator[Panel]:
        curves: dict[str, None] = {}
        apart = [one for one in self.smooths if len(self._axes(one)) > 1 or self._is_slope(one)]
        for smooth in self.smooths:
            if smooth not in apart:
                curves |= dict.fromkeys(name for name in column_names(*smooth.basis.operands) if name in self.numeric)
        yield from self._curve_panels(list(curves))
        for smooth in apart:
            yield from self._surface(smooth).panels() if len(self._axes(smooth)) > 1 else [self._slope_panel(smooth)]
        # Prediction bands and residuals need the response on an axis.
        drawn = {name for one in apart for name in self._axes(one) if not (self.prediction or self.residuals)}
        numbers = [name for name in self.numeric if name not in curves and name not in drawn]
        yield from self._curve_panels(numbers)
        shown = set(self._by_factors)
        if self.colour and any(not self._factors_along(name) for name in [*curves, *numbers]):
            shown.add(self.colour)
        yield from (self.panel(name) for name in self.codes if name not in shown)

    def panels_along(self, names: Sequence[str]) -> Iterator[Panel]:
        for name in names:
            yield from self._curve_panels([name])
            yield from (
                self._slope_panel(one) for one in self.smooths if self._is_slope(one) and self._axes(one) == [name]
            )

    def _factors_along(self, name: str) -> list[str]:
        return [other for other in self.grid.partners(name) if other in self._by_factors]

    def _curve_panels(self, names: Sequence[str]) -> Iterator[Panel]:
        for name in names:
            if not (factors := self._factors_along(name)):
                yield self.panel(name)
            for factor in factors:
                panel, levels = replace(self, by=factor).panel(name), self.grid.levels[factor]
                if len(levels) <= MOST_COLOURS:
                    yield panel
                    continue
                for at in np.unique(self.codes[factor]):
                    marks = _of_level(panel.marks, int(at), self.codes[factor] == at)
                    yield replace(panel, marks=marks, title=f"{factor} = {levels[at]}", legend="")

    def held(self, *varying: str | None) -> dict[str, tuple[Sequence[Any], Any]]:
        """A smooth is a guess far from its rows, so means that lie there give way to the nearest row."""
        held = super().held(*varying)
        for smooth in self.smooths:
            names, factor = self._axes(smooth), self._factor(smooth)
            if not names or not held.keys() >= set(names):
                continue
            places = np.column_stack([self.cases.column(name) for name in names])
            sides = np.ptp(places, axis=0)
            if factor in held:
                places = places[self.codes[factor] == self.grid.levels[factor].index(held[factor][0][0])]
            distances = np.linalg.norm((places - [held[name][0][0] for name in names]) / sides, axis=1)
            if len(places) and distances.min() > TOO_FAR:
                held |= {name: ([value], 0) for name, value in zip(names, places[distances.argmin()], strict=True)}
        return held

    def _periods(self, name: str) -> list[float]:
        margins = [margin for one in self.smooths for margin in one.basis.margins]
        return [one.period for one in margins if one.period and _is_column(one.operands[0], name)]

    def _ends(self, name: str, values: Vector) -> Vector:
        """A cycle is drawn whole, up to where it begins again."""
        if periods := self._periods(name):
            low, high = self.additive.span(name)
            return np.array([low, max(high, low + min(periods))])
        return np.array([values.min(), values.max()])

    def along(self, name: str, values: Vector) -> Vector:
        low, high = ends = self._ends(name, values)
        xs = super().along(name, ends)
        if (periods := self._periods(name)) and (cycles := (high - low) / min(periods)) > 2:
            columns = max(len(one.columns) for one in self.smooths if name in self._axes(one))
            return np.linspace(low, high, min(max(int(cycles * columns * POINTS_A_COLUMN), len(xs)), MOST_POINTS))
        return xs

    def _is_slope(self, smooth: SmoothTerm) -> bool:
        """Whether it multiplies a number."""
        return smooth.basis.by is not None and smooth.level is None and bool(self._axes(smooth))

    def _slope_label(self, smooth: SmoothTerm) -> str:
        assert smooth.basis.by is not None
        link, response = self.additive.family.link.name, self.additive.spec.formula.response.text.strip("`")
        scale = response if link == "identity" else f"{link}({self.y_label})"
        part = "part of the " if self._acts_otherwise(smooth) else ""
        return f"{part}slope of {scale} on {smooth.basis.by.text.strip('`')}"

    def _acts_otherwise(self, smooth: SmoothTerm) -> bool:
        """Whether the number is also in an interaction or a curve, so that the smooth is not its whole slope."""
        by = smooth.basis.by
        assert by is not None
        counted = {by.text, *(one.basis.call.text for one in self._sharing_slope(smooth))}
        others = [term for term in self.additive.spec.formula.terms if any(node.text not in counted for node in term)]
        operands = [node for one in self._sharing_slope(smooth) for node in one.basis.operands]
        used = column_names(*operands, *(node for term in others for node in term))
        return not set(used).isdisjoint(column_names(by))

    def _slope_columns(self, smooth: SmoothTerm, chunk: Chunk) -> Matrix:
        """What each coefficient adds to the slope: through this smooth, others by that number, and the number's own."""
        spec, scope, by = self.additive.spec, self.grid.rows(chunk).scope, smooth.basis.by
        assert by is not None
        found = np.zeros((spec.size, chunk.rows))
        for one in self._sharing_slope(smooth):
            values = np.array([scope.finite(node)[0] for node in one.basis.operands])
            found[one.columns] = one.basis.columns(values, {one.basis.call.text: one.shape})
        for term in spec.terms:
            if [part.variable.text for part in term.parts] == [by.text]:
                found[term.columns.start] = 1
        return found

    def _sharing_slope(self, smooth: SmoothTerm) -> list[SmoothTerm]:
        by = smooth.basis.by
        return [one for one in self.smooths if by and one.basis.by and one.basis.by.text == by.text]

    def _slopes(self, smooth: SmoothTerm, chunk: Chunk) -> Matrix:
        """With their limits."""
        fit, columns = self.additive, self._slope_columns(smooth, chunk)
        found = fit.combined([""] * chunk.rows, columns.T, np.zeros(chunk.rows), "two-sided")
        return np.array([found.estimate, *found.interval(self.level)])

    def _slope_panel(self, smooth: SmoothTerm) -> Panel:
        [name] = self._axes(smooth)
        values, held = self.cases.column(name), self.held(name)
        within = self.along(name, values)
        xs = self.view.extended(name, within, CURVE_POINTS)
        slope, low, high = self._slopes(smooth, self.grid.chunk(held | {name: (xs, np.arange(len(xs)))}, len(xs)))
        rug = np.unique(np.quantile(values, np.linspace(0, 1, RUG_MARKS), method="nearest"))
        others = column_names(*(node for one in self._sharing_slope(smooth) for node in one.basis.operands))
        settings = {other: held[other] for other in others if other != name}
        hint = f"At {self.in_words(settings)}." if settings else ""
        marks: list[Mark] = [Level(0), Rug(rug), *self.view.dashed(Line(xs, slope), within), Band(xs, low, high)]
        return Panel(name, self._slope_label(smooth), marks, hint=hint, dates=self.dated(name))

    def _surface(self, smooth: SmoothTerm) -> SurfacePlot:
        names, of_slope = self._axes(smooth), self._is_slope(smooth)
        estimated = partial(self._slopes, smooth) if of_slope else self.grid.predicted
        plain = all(isinstance(node, Name) for node in smooth.basis.operands)
        return SurfacePlot(
            effects=self,
            names=names,
            ends=np.array([self._ends(name, self.cases.column(name)) for name in names[:2]]),
            factor=self._factor(smooth),
            isotropic=len(smooth.basis.margins) == 1 and plain,
            quantity=self._slope_label(smooth) if of_slope else self.y_label,
            height_at=lambda chunk: estimated(chunk)[0],
            depends_on_others=not of_slope or len(self._sharing_slope(smooth)) > 1,
        )


@dataclass(frozen=True)
class GroupedSmoothEffects(SmoothEffects, GroupedEffects):
    """Curves have each group's own behind them. Surfaces and slopes are the population's."""


def _is_column(node: Node, name: str) -> bool:
    return isinstance(node, Name) and column_names(node) == [name]


def _of_level(marks: Sequence[Mark], level: int, rows: Mask) -> list[Mark]:
    """One level's part of a panel, in the first colour."""
    own: list[Mark] = []
    for mark in marks:
        match mark:
            case Points() if mark.rows is not None and mark.typical is not None:
                own.append(Points(mark.x[rows], mark.y[rows], mark.rows[rows], typical=mark.typical[rows]))
            case Stems():
                own.append(Stems(mark.x[rows], mark.start[rows], mark.end[rows]))
            case Line() | Band() if mark.group == level:
                own.append(replace(mark, group=0, label=""))
            case Strands() if len(lines := np.flatnonzero(mark.groups == level)):
                own.append(Strands([mark.lines[at] for at in lines.tolist()], np.zeros(len(lines), np.intp)))
    return own
