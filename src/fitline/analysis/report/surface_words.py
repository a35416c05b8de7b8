"""A surface in words: where, among the rows, it is highest and lowest."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fitline.analysis.marginal.grid import Grid
from fitline.analysis.report.effects import Effects
from fitline.analysis.report.scales import about
from fitline.arrays import Vector
from fitline.data.numerals import p_in_words
from fitline.design.formula.nodes import column, column_names
from fitline.design.reader import Rows
from fitline.errors import listing
from fitline.fit.additive.fit import Additive
from fitline.fit.additive.significance import smooth_test
from fitline.fit.additive.terms import SmoothTerm
from fitline.fit.model import Model

MOST_PLACES = 2000


def surfaces(fit: Model, name: str) -> list[SmoothTerm]:
    """The smooths of several variables that take in this column."""
    smooths = fit.smooths if isinstance(fit, Additive) else []
    return [one for one in smooths if len(one.basis.operands) > 1 and name in column_names(*one.basis.operands)]


def is_shared(smooth: SmoothTerm, fit: Model, name: str) -> bool:
    """Whether another term takes in this column too."""
    others = [term for term in fit.spec.terms if term.label != smooth.term.label]
    return name in column_names(*(part.variable for term in others for part in term.parts))


def of_surface(effects: Effects, smooth: SmoothTerm, context: Mapping[str, Any]) -> str:
    """It starts in lower case, to follow the words that say which surface this is."""
    grid, quantity, level = effects.grid, effects.quantity, effects.level
    fit, names = grid.fit, column_names(*smooth.basis.operands)
    assert isinstance(fit, Additive)
    p_value = smooth_test(fit, smooth).p_value
    listed = listing(map(effects.label, names))
    over, test = f"over {listed} together, {quantity.name}", p_in_words(p_value)
    if not p_value < 1 - level and any(is_shared(smooth, fit, name) for name in names):
        return f"the surface over {listed} added nothing clear to their other terms ({test})."
    if not p_value < 1 - level:
        return f"{over} showed no clear change ({test})."
    places = _places(grid, smooth, names)
    count = len(places[names[0]])
    held = {name: ([context.get(name, grid.values(name)[0])], 0) for name in fit.spec.predictors if name not in names}
    chunk = grid.chunk(held | {name: (values, np.arange(count)) for name, values in places.items()}, count)
    columns = fit.predictor_columns(grid.rows(chunk))
    heights = fit.predictor_at([smooth.label] * count, columns - columns[:, :1]).estimate
    highest, lowest = (
        listing([f"{effects.label(name)} = {grid.roughly(name, places[name][at])}" for name in names])
        for at in (np.nanargmax(heights), np.nanargmin(heights))
    )
    return (
        f"{over} changed ({test}). Within the data, {quantity.noun} peaked near {highest}, "
        f"above the low near {lowest} by {about(quantity, np.nanmax(heights) - np.nanmin(heights))}."
    )


def _places(grid: Grid, smooth: SmoothTerm, names: list[str]) -> dict[str, Vector]:
    """Only where there are rows, since the corners of a surface are often empty."""
    fit, by = grid.fit.verified(), smooth.basis.by

    def step(rows: Rows) -> list[Any]:
        own = np.ones(rows.tally.used, bool)
        if by is not None and smooth.level is not None:
            own = fit.spec.level_codes(by, rows.scope) == list(fit.spec.levels[by.text]).index(smooth.level)
        return [own, *(rows.scope.vector(column(name)).copy() for name in names)]

    own, *values = (fit if fit.tally.used <= MOST_PLACES else fit.thinned(MOST_PLACES)).per_row(step)
    if not own.any():
        own, *values = fit.per_row(step)
    return {name: one[own] for name, one in zip(names, values, strict=True)}
