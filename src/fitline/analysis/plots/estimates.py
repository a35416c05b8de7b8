"""Plots of estimates with their intervals, and of the other results."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fitline.analysis.covariance.sensitivity import Sensitivity
from fitline.analysis.diagnostics.boxcox import BoxCox
from fitline.analysis.diagnostics.cases import cases_of
from fitline.analysis.marginal.calibration import Calibration
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.marginal.spline_terms import curve_tests, term_columns
from fitline.analysis.plots.effects import MOST_PANELS
from fitline.analysis.plots.level_curves import LevelCurves
from fitline.analysis.plots.marks import Intervals, Level, Line, Mark, Panel, Sheet
from fitline.data.numerals import p_in_words
from fitline.design.coding import INTERCEPT
from fitline.errors import capitalised
from fitline.fit.capabilities import (
    Coefficients,
    LinearPredictor,
)
from fitline.spelling import method_name


def forest(
    names: Sequence[str], columns: dict[str, Any], rows: Any, label: str, zero: bool = True, title: str = ""
) -> Panel:
    estimate, low, high = (np.asarray(columns[name])[rows] for name in ("estimate", "conf_low", "conf_high"))
    marks: list[Mark] = [Intervals(np.arange(len(estimate), dtype=float), estimate, low, high, sideways=True)]
    guides = [Level(0, upright=True)] if zero else []
    ticks = np.array(names)[rows].tolist()
    for at, value in enumerate(estimate):
        if np.isinf(value):  # it has no place on the axis
            ticks[at] = f"{ticks[at]} ({value:+})"
        elif np.isfinite(value) and np.isnan(low[at]) and not np.isnan(columns["conf_low"]).all():
            ticks[at] = f"{ticks[at]} (no interval)"  # a bare point would look exact
    return Panel(label, "", [*marks, *guides], title, y_ticks=ticks)


def with_interval(quantity: str, level: float) -> str:
    return f"{capitalised(quantity)}, with {100 * level:g}% interval"


def coefficients(fit: Coefficients, level: float, intercept: bool) -> Sheet:
    columns = term_columns(fit, level)
    tests = {test.term: test.p_value for test in curve_tests(fit)}
    columns["term"] = [_as_curve(name, tests[name]) if name in tests else name for name in columns["term"]]
    rows = [at for at, name in enumerate(columns["term"]) if intercept or name != INTERCEPT] or [0]
    label = with_interval("estimate", level) if fit.has_errors else "Estimate"
    if not isinstance(fit, LinearPredictor):  # a curve's parameters have unlike units
        return Sheet(
            [forest(names=columns["term"], columns=columns, rows=[at], label=label, zero=False) for at in rows]
        )
    remarks = [f"A curve has no single estimate: {method_name('plot')} draws it."] if tests else []
    return Sheet([forest(columns["term"], columns, rows, label)], " ".join(remarks + fit.cautions()))


def _as_curve(term: str, p_value: float) -> str:
    return f"{term}: a curve" if np.isnan(p_value) else f"{term}: a curve, {p_in_words(p_value)}"


def sensitivity(found: Sensitivity) -> Sheet:
    terms, label = np.array(found.columns["term"]), with_interval("estimate", found.level)
    shown = list(found.conclusions)[:MOST_PANELS]
    return Sheet(
        [
            _evidence(found, term)
            if term in found.curves
            else forest(found.columns["method"], found.columns, terms == term, label, title=term)
            for term in shown
        ]
    )


def _evidence(found: Sensitivity, term: str) -> Panel:
    """A curve's p-value by each method."""
    rows = np.array(found.columns["term"]) == term
    p_values = np.maximum(found.columns["p_value"][rows], np.finfo(float).tiny)
    places, missing = np.arange(len(p_values), dtype=float), np.full(len(p_values), np.nan)
    marks: list[Mark] = [
        Intervals(at=places, estimate=-np.log10(p_values), low=missing, high=missing, sideways=True),
        Level(-np.log10(1 - found.level), upright=True),
    ]
    hint, methods = "It is significant to the right of the line.", np.array(found.columns["method"])[rows].tolist()
    return Panel("−log10 p, for the whole term", "", marks, title=term, hint=hint, y_ticks=methods)


def boxcox(found: BoxCox) -> Sheet:
    x, y = np.array(found.profile.linspace(200), float)
    marks: list[Mark] = [Line(x, y), Level(found.cutoff), Level(found.estimate, upright=True, solid=True)]
    marks += [Level(limit, upright=True) for limit in (found.low, found.high) if np.isfinite(limit)]
    title, hint = (
        f"Box–Cox: λ = {found.estimate:z.2f}",
        f"Powers above the dashed line make the {100 * found.level:g}% interval.",
    )
    return Sheet([Panel(f"Power λ of {found.response}", "Log likelihood, less its maximum", marks, title, hint)])


def calibration(found: Calibration) -> Sheet:
    cases = cases_of(found.fit)
    grid = Grid(found.fit)
    effects = LevelCurves(cases, grid, found.level)
    curve = effects.panel(found.name)
    measured, estimate, low, high = (found.columns[name] for name in ("measured", "estimate", "conf_low", "conf_high"))
    read = Intervals(
        at=measured,
        estimate=estimate,
        low=low,
        high=high,
        group=len(grid.levels[effects.colour]) if effects.colour else 1,
        label=with_interval("read from the curve", found.level),
        sideways=True,
    )
    return Sheet(
        [replace(curve, marks=[*curve.marks, read])], " ".join([cases.plot_note, *found.fit.cautions()]).strip()
    )
