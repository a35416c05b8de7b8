"""The residual plots. Each says what a sound fit looks like."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from fitline.analysis.diagnostics.cases import EXTREME_ROWS, Cases, LinearisedCases
from fitline.analysis.diagnostics.discrete import is_discrete, quantile_residuals
from fitline.analysis.plots.added import added_variables
from fitline.analysis.plots.effects import MOST_PANELS
from fitline.analysis.plots.guides import QQ_POINTS, binned_shares, normal_quantiles, smooth
from fitline.analysis.plots.marks import Band, Bars, Level, Line, Mark, Panel, Points, Sheet, Stems
from fitline.arrays import Vector
from fitline.data.columns import DATED
from fitline.errors import ModelError, check_choice, counted
from fitline.fit.capabilities import (
    SerialErrors,
    with_leverage,
)
from fitline.fit.least_squares import LeastSquares
from fitline.fit.passes.keys import in_order

USUAL = ("residuals", "standardized", "scale_location", "qq", "cooks", "leverage")
OF_GROUPS = ("random_effects", "groups")
ON_REQUEST = ("histogram", "boxplot", "predictors", "order", "observed", "added_variable", *OF_GROUPS)
NAMED_ROWS = 3
QUANTILE = "Quantile residual"


@dataclass(frozen=True)
class Diagnostics:
    usual: ClassVar[Sequence[str]] = USUAL

    cases: Cases
    order_by: str | None = None

    def sheet(self, which: str | Sequence[str] | None) -> Sheet:
        fit = self.cases.fit
        if not fit.sigma > 0:
            raise ModelError(
                "The fit is exact, or has no residual degrees of freedom, so there are no residuals to plot."
            )
        every = [name for name in (*USUAL, *ON_REQUEST) if self.applies(name)]
        names = every if which == "all" else which
        if names is None:
            names = [name for name in every if name in self.usual]
        panels = []
        for name in [names] if isinstance(names, str) else names or [""]:
            check_choice("which", name, (*USUAL, *ON_REQUEST))
            if not self.applies(name):
                raise ModelError(f"The plot {name!r} does not apply to {fit.title}, or to this formula.")
            with np.errstate(all="ignore"):
                found = getattr(self, name)()
            panels += found if isinstance(found, list) else [found]
        notes = [self.cases.plot_note]
        if any(QUANTILE.lower() in panel.y_label.lower() or panel.x_label == QUANTILE for panel in panels):
            notes.append("Quantile residuals are randomized, with a fixed seed, and are normal if the model is right.")
        if exact := np.count_nonzero(~self.cases.informative):
            notes.append(f"An infinite predictor, which cannot be drawn, fits {counted(int(exact), 'row')} exactly.")
        return Sheet(panels, " ".join(filter(None, notes)))

    def applies(self, name: str) -> bool:
        fit = self.cases.fit
        if name in ("cooks", "leverage"):
            return with_leverage(fit) is not None
        if name in OF_GROUPS:
            return False
        if name == "added_variable":
            return isinstance(fit, LeastSquares) and fit.rank > fit.spec.formula.intercept
        return name != "predictors" or bool(fit.spec.formula.variables)

    @property
    def _linearised(self) -> LinearisedCases:
        assert isinstance(self.cases, LinearisedCases)
        return self.cases

    @cached_property
    def scores(self) -> Vector:
        cases = self.cases
        if with_leverage(cases.fit):
            return self._linearised.influence.standardized
        return cases.found.deviance / cases.fit.sigma

    @cached_property
    def _quantiles(self) -> Vector | None:
        """Other residuals of counts and shares fall in bands, and look faulty however sound the model is."""
        return quantile_residuals(self.cases)

    @property
    def _shown(self) -> Vector:
        return self.scores if self._quantiles is None else self._quantiles

    @property
    def _standardized(self) -> str:
        return "Standardized residual" if self._quantiles is None else QUANTILE

    def _if_normal(self, hint: str) -> str:
        if self._quantiles is None and is_discrete(self.cases.fit.family):
            return "A sound fit of this family need not look normal or even."
        return hint

    @cached_property
    def _predictor(self) -> Vector:
        return np.where(self.cases.informative, self.cases.found.predictor, np.nan)

    @property
    def _deviance(self) -> Vector:
        return self.cases.found.deviance if self._quantiles is None else self._quantiles

    @property
    def _residual(self) -> str:
        if not self.cases.fit.family.normal:
            return "Deviance residual" if self._quantiles is None else QUANTILE
        return "Residual" if self.cases.found.weights is None else "Weighted residual"

    @property
    def _fitted(self) -> str:
        fit = self.cases.fit
        return f"Fitted {fit.spec.formula.response.text.strip('`')}" if fit.family.normal else "Linear predictor"

    def _points(self, x: Vector, y: Vector, sizes: Vector | None = None) -> Points:
        sizes = np.nan_to_num(np.abs(self._shown if sizes is None else sizes))
        named = np.argsort(-sizes, kind="stable")[:NAMED_ROWS].tolist()
        return Points(x, y, self.cases.numbers, named, typical=self.cases.typical)

    def _trend(self, x: Vector, y: Vector) -> list[Mark]:
        # Robustness would take the rarer of two outcomes for outliers.
        smoother = smooth(x[self.cases.typical], y[self.cases.typical], 3 if self.cases.fit.family.normal else 0)
        return [self._points(x, y), *smoother]

    def residuals(self) -> Panel:
        marks = [Level(0, solid=True), *self._trend(self._predictor, self._deviance)]
        return Panel(
            self._fitted, self._residual, marks, "Residuals against fitted", "Sound: a flat smoother, close to zero."
        )

    def standardized(self) -> Panel:
        marks: list[Mark] = [
            Level(0, solid=True),
            Level(-2),
            Level(2),
            self._points(self._predictor, self._shown),
        ]
        return Panel(
            self._fitted, self._standardized, marks, f"{self._standardized}s", "Sound: about 95% lie within ±2."
        )

    def scale_location(self) -> Panel:
        marks = self._trend(self._predictor, np.sqrt(np.abs(self._shown)))
        return Panel(
            self._fitted,
            f"√|{self._standardized.lower()}|",
            marks,
            "Scale–location",
            self._if_normal("Sound: a flat smoother, so an even spread."),
        )

    def qq(self) -> Panel:
        cases, scores, total = self.cases, self._shown, self.cases.fit.tally.used
        rows = np.flatnonzero(cases.typical & np.isfinite(scores))
        order, normal, envelope, line = normal_quantiles(scores[rows], total if cases.sampled else 0)
        rows = rows[order]
        if cases.sampled:  # the most extreme rows have a known rank among all
            outer = np.argsort(-np.nan_to_num(np.abs(scores)))[:EXTREME_ROWS]
            if self._quantiles is not None:  # chance has a part in these, so only the farthest rank is known
                outer = outer[np.abs(scores[outer]) > -special.ndtri(1 / total)]
            above = scores[outer] > 0
            beyond = special.ndtri((np.where(above, np.cumsum(above), np.cumsum(~above)) - 0.5) / total)
            inner = ~np.isin(rows, outer)
            rows, normal = np.append(rows[inner], outer), np.append(normal[inner], np.where(above, -beyond, beyond))
        named = np.argsort(-np.abs(scores[rows]))[:NAMED_ROWS].tolist()
        marks: list[Mark] = [
            envelope,
            line,
            Points(normal, scores[rows], cases.numbers[rows], named, always_dots=True),
        ]
        return Panel(
            "Normal quantile",
            self._standardized,
            marks,
            "Normal Q–Q",
            self._if_normal("Sound: nearly all points inside the envelope."),
        )

    def cooks(self) -> Panel:
        distances, x = self._linearised.influence.cooks_distance, self.cases.numbers.astype(float)
        top = np.argsort(-np.nan_to_num(distances), kind="stable")[:QQ_POINTS]
        tips = top[:NAMED_ROWS]
        marks: list[Mark] = [
            Stems(x[top], np.zeros(len(top)), distances[top]),
            Points(x[tips], distances[tips], self.cases.numbers[tips], range(len(tips))),
        ]
        return Panel("Row", "Cook's distance", marks, "Cook's distance", "Sound: no bar near 1, or far above the rest.")

    def leverage(self) -> Panel:
        found = self._linearised.influence
        hat = np.linspace(0, min(1.1 * found.hat.max(), 1), 201)[1:]
        contours = [
            Line(hat, sign * np.sqrt(distance * found.rank * (1 - hat) / hat), "guide", label=f"{distance:g}")
            for distance in (0.5, 1)
            for sign in (-1, 1)
        ]
        marks: list[Mark] = [
            Level(0, solid=True),
            self._points(found.hat, self.scores, found.cooks_distance),
            *contours,
        ]
        alone = self.cases.numbers[found.hat == 1]
        hint = (
            f"Row {alone[0]} has leverage 1, and cannot be drawn."
            if len(alone)
            else "Sound: no point past a dashed Cook's contour."
        )
        return Panel("Leverage", "Standardized residual", marks, "Residuals against leverage", hint)

    def histogram(self) -> Panel:
        values = self._deviance[self.cases.typical]
        heights, edges = np.histogram(values, int(np.clip(2 * len(values) ** (1 / 3), 5, 60)), density=True)
        sd, x = values.std(), np.linspace(min(edges[0], -3 * values.std()), max(edges[-1], 3 * values.std()), 200)
        bell = Line(x, np.exp(-(((x - values.mean()) / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi)), "smooth")
        return Panel(
            self._residual,
            "Density",
            [Bars(edges, heights), bell],
            "Histogram",
            self._if_normal("Sound: close to the bell curve."),
        )

    def boxplot(self) -> Panel:
        values = self._deviance
        low, middle, high = np.quantile(values[self.cases.typical], [0.25, 0.5, 0.75])
        inside = (values >= low - 1.5 * (high - low)) & (values <= high + 1.5 * (high - low))
        beyond = ~inside & np.isfinite(values)
        outside = np.flatnonzero(beyond)[np.argsort(-np.abs(values[beyond]))][:QQ_POINTS]
        marks: list[Mark] = [
            Stems(np.zeros(2), np.array([low, high]), np.array([values[inside].min(), values[inside].max()])),
            Band(np.array([-0.2, 0.2]), np.full(2, low), np.full(2, high)),
            Line(np.array([-0.2, 0.2]), np.full(2, middle)),
            Points(
                np.zeros(len(outside)),
                values[outside],
                self.cases.numbers[outside],
                range(min(len(outside), NAMED_ROWS)),
            ),
        ]
        return Panel(
            "", self._residual, marks, "Box plot", "Sound: symmetric about zero, few points outside.", x_ticks=[""]
        )

    def predictors(self) -> list[Panel]:
        cases, values, hint = self.cases, self._deviance, "Sound: no curve and no funnel."
        panels = [
            Panel(
                name,
                self._residual,
                [Level(0, solid=True), *self._trend(x, values)],
                f"Residuals against {name}",
                hint,
                dates=cases.fit.spec.kinds.get(name) in DATED,
            )
            for name, x in list(cases.variables.items())[:MOST_PANELS]
        ]
        for name, codes in cases.factors.items():
            marks: list[Mark] = [
                Level(0, solid=True),
                self._points(codes + np.random.default_rng(0).uniform(-0.15, 0.15, len(codes)), values),
            ]
            panels.append(
                Panel(
                    x_label=name,
                    y_label=self._residual,
                    marks=marks,
                    title=f"Residuals by {name}",
                    hint="Sound: a like spread in each.",
                    x_ticks=cases.fit.spec.levels[name],
                )
            )
        return panels[:MOST_PANELS]

    def order(self) -> Panel:
        cases, x, name = self.cases, self.cases.numbers.astype(float), self.order_by
        if name is None and isinstance(cases.fit, SerialErrors):
            name = cases.fit.time
        if name:
            [at], times, _ = in_order(cases.subset, name, lambda rows: rows.scope.indices[None].astype(float))
            x[at.astype(np.intp)] = times
        marks = [Level(0, solid=True), *self._trend(x, self._deviance)]
        dates = bool(name) and cases.subset.source.kinds({str(name): "value"})[str(name)] in DATED
        return Panel(
            (name or "Row").strip("()"),
            self._residual,
            marks,
            "Residuals in order",
            "Sound: no runs, waves or drift.",
            dates=dates,
        )

    def observed(self) -> Panel:
        found, name = self.cases.found, self.cases.fit.spec.formula.response.text.strip("`")
        fitted = found.observed - found.residuals
        ends = np.array([fitted.min(), fitted.max()])
        marks: list[Mark] = [self._points(fitted, found.observed), Line(ends, ends)]
        typical, unweighted = self.cases.typical, self.cases.fit.spec.reader.weights is None
        shares = binned_shares(fitted[typical], found.observed[typical]) if unweighted else []
        return Panel(
            f"Fitted {name}",
            f"Observed {name}",
            [*marks, *shares],
            "Observed against fitted",
            "Sound: the binned shares follow the line." if shares else "Sound: an even scatter along the line.",
        )

    def added_variable(self) -> list[Panel]:
        fit, found, panels = self.cases.fit, self._linearised.found, []
        assert isinstance(fit, LeastSquares)
        for name, direction, slope in added_variables(fit)[:MOST_PANELS]:
            x = direction @ found.basis
            ends = np.array([x.min(), x.max()])
            marks: list[Mark] = [self._points(x, slope * x + found.pearson), Line(ends, slope * ends)]
            labels = (f"{one}, given the rest" for one in (name, fit.spec.formula.response.text))
            panels.append(
                Panel(
                    next(labels),
                    next(labels),
                    marks,
                    f"Added variable: {name}",
                    "Sound: many points support the slope.",
                )
            )
        return panels
