"""The predictor's columns averaged over the cells of a grid, and their derivatives."""

from collections.abc import Mapping, Sequence
from itertools import compress, product
from math import prod
from typing import Any

import numpy as np

from fitline.analysis.marginal import nested
from fitline.analysis.marginal.grid import Grid, limited, picks_at
from fitline.analysis.marginal.spline_terms import curved_names
from fitline.arrays import Indices, Mask, Matrix
from fitline.errors import OptionError
from fitline.fit.capabilities import LinearPredictor
from fitline.spelling import method_name

SLOPE_STEP = 1e-4  # of a predictor's size; a central difference is then right to about eight digits


def averaged(grid: Grid, kept: Mapping[str, Sequence[Any]], fixed: Mapping[str, Sequence[Any]]) -> Matrix:
    """For each of the cells of `kept`, the predictor's column, averaged over those of all the rest."""
    fit = grid.fit
    assert isinstance(fit, LinearPredictor)
    rest = {name: fixed.get(name) or grid.values(name) for name in fit.spec.predictors if name not in kept}
    axes = {**kept, **rest}
    positions = np.flatnonzero(_exists(grid, axes))
    if not limited(len(positions), fit.spec.width):
        raise OptionError("The levels that were chosen never occur together, since the factors are nested.")
    rows = grid.rows(grid.picked(axes, positions))
    with np.errstate(all="ignore"):
        design = fit.predictor_columns(rows)
    averaged_nests = [nest for nest in grid.nests if nest.inner in map(grid.factors.get, rest)]
    weights = nested.shares(averaged_nests, _level_codes(grid, axes, positions), len(positions))
    cells = np.flatnonzero(_exists(grid, kept))
    filled, starts = np.unique(positions // prod(map(len, rest.values())), return_index=True)
    result = np.full((len(design), len(cells)), np.nan)
    totals = np.add.reduceat(design * weights, starts, axis=1)
    result[:, np.searchsorted(cells, filled)] = totals / np.add.reduceat(weights, starts)
    return result


def gradient(
    grid: Grid, variable: str, kept: Mapping[str, Sequence[Any]], fixed: Mapping[str, Sequence[Any]]
) -> Matrix:
    """The derivative of `averaged` by a column, or by a variable such as log(x)."""
    name, spec = grid.column(variable), grid.fit.spec
    if name in grid.levels:
        raise OptionError(f"{name} is a factor, so it has no slope. Compare its levels with {method_name('means')}.")
    (low, high), values = grid.fit.span(name), np.array(kept.get(name) or fixed.get(name) or [grid.mean(name)])
    if name not in kept and len(values) > 1:
        raise OptionError(f"For the slope at several values of {name}, name it in by as well.")
    size = high - low or 1.0
    step = SLOPE_STEP * np.minimum(size, np.where(values, np.abs(values), np.inf) if low > 0 else np.inf)
    if isinstance(grid.fit, LinearPredictor) and name in curved_names(grid.fit):
        # Knots may lie close together, above all at the low end of a skewed column.
        finer = SLOPE_STEP * np.clip(np.abs(values - low), SLOPE_STEP * size, size / 100)
        step = np.maximum(np.minimum(step, finer), np.spacing(np.abs(values)))
    ends = [list(values + sign * step) for sign in (-1, 1)]
    below, above = (averaged(grid, {**kept, name: end}, fixed) for end in ends)
    if variable != name and variable in grid.numeric_variables:
        node = next(node for node in spec.formula.variables if node.text == variable)
        others = {other: grid.values(other)[:1] for other in spec.predictors if other != name}
        ends = [list(grid.rows(grid.crossed({name: end, **others})).scope.finite(node)[0]) for end in ends]
    shape = [len(values) if other == name else 1 for other in {**kept, name: values}]
    run = np.subtract(ends[1], ends[0]).reshape(shape) + np.zeros(
        [len(one) for one in {**kept, name: ends[0]}.values()]
    )
    return np.asarray((above - below) / run.ravel()[_exists(grid, {**kept, name: ends[0]})])


def existing_cells(grid: Grid, axes: Mapping[str, Sequence[Any]]) -> list[tuple[Any, ...]]:
    """The combinations that exist: a nested factor's levels go only with their own outer ones."""
    return list(compress(product(*axes.values()), _exists(grid, axes)))


def _level_codes(grid: Grid, axes: Mapping[str, Sequence[Any]], positions: Indices) -> dict[str, Indices]:
    picks, codes = picks_at(axes, positions), {}
    for name in axes.keys() & grid.factors.keys():
        place = {level: at for at, level in enumerate(grid.levels[name])}
        codes[grid.factors[name]] = np.array([place[level] for level in axes[name]])[picks[name]]
    return codes


def _exists(grid: Grid, axes: Mapping[str, Sequence[Any]]) -> Mask:
    rows = limited(prod(map(len, axes.values())), len(axes) if grid.nests else grid.fit.spec.width)
    return nested.existing(grid.nests, _level_codes(grid, axes, np.arange(rows)), rows)
