"""The slope of a curve over the whole range of its predictor."""

from dataclasses import replace
from typing import Any

from fitline.analysis.marginal.curves import Curve, round_values
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.marginal.means import Marginal, slopes
from fitline.analysis.marginal.spans import Spans
from fitline.analysis.marginal.spline_terms import curved_names
from fitline.data.columns import DATED
from fitline.errors import OptionError, listing
from fitline.fit.capabilities import LinearPredictor

MOST_DESCRIBED = 12


def slopes_or_derivative(grid: Grid, variable: str, by: Any, at: Any, level: float) -> Marginal:
    """One slope says little of a spline, so by default it has a row for each of many values."""
    fit, name, fixed = grid.fit, grid.column(variable), grid.settings(at)
    assert isinstance(fit, LinearPredictor)
    if name not in curved_names(fit) or name in grid.levels:
        return slopes(grid, variable, by, at, level)
    if variable != name and variable not in (f"`{name}`", *grid.numeric_variables):
        raise OptionError(f"{variable} has several columns. Ask for the slope of {name}.")
    if name in fixed or variable != name:
        return slopes(grid, variable, by, at, level)
    if not by:
        by = [other for other in grid.partners(name) if other in grid.levels and other not in fixed]
    values = round_values(*fit.span(name))
    if fit.spec.kinds[name] in DATED:
        texts = dict.fromkeys(grid.shown(name, value) for value in values)
        values = grid.settings({name: list(texts)})[name]
    found = slopes(grid, name, by, fixed | {name: values}, level)
    spans, curves, inside = Spans(grid, name), dict[tuple[Any, ...], Curve](), []
    for row, cell in enumerate(found.cells):
        context = dict(zip(found.keys, cell, strict=True))
        value = context.pop(name, values[0])
        curve = Curve(spans=spans, context=context, fixed=fixed, level=level)
        low, high = curves.setdefault(tuple(context.values()), curve).span
        if low <= value <= high:
            inside.append(row)
    drawn = [curve for curve in curves.values() if curve.span[0] < curve.span[1]]
    return replace(
        found,
        cells=[found.cells[row] for row in inside] or found.cells,
        combinations=found.combinations[:, inside or slice(None)],
        remarks=_described(drawn, level) + found.remarks,
        curves=drawn,
    )


def _described(curves: list[Curve], level: float) -> list[str]:
    if len(curves) > MOST_DESCRIBED or not any(curve.fit.has_errors for curve in curves):
        return []
    notes = []
    for curve in curves:
        grid, name = curve.grid, curve.name
        parts = [
            f"{'rises' if one.rises else 'falls'} from {grid.roughly(name, one.start)} to {grid.roughly(name, one.end)}"
            for one in curve.stretches
        ]
        where = listing([f"{other} is {grid.shown(other, value)}" for other, value in curve.context.items()] or [""])
        subject = f"Where {where}, the curve" if where else "The curve"
        notes.append(f"{subject} clearly {listing(parts)}." if parts else f"{subject} nowhere clearly rises or falls.")
    stricter = f"Each interval is for one value. A rise or fall is called clear by a wider {100 * level:g}% band"
    return [*notes, f"{stricter}, which holds along the whole curve at once."]
