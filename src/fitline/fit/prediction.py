"""Predictions for new rows."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.data.columns import DATED, HOLDS, Chunk, Kind
from fitline.data.output import Frames
from fitline.data.sources.agreement import restarting
from fitline.data.sources.source import Source
from fitline.design.formula import meaning
from fitline.design.formula.nodes import Constant, Name, Node, column_names
from fitline.design.reader import Reader
from fitline.design.scope import Scope
from fitline.errors import DataError, FitlineWarning, ModelError, check_choice, check_level, listing, quoted
from fitline.fit.model import Model
from fitline.fit.recipe import GIVEN
from fitline.fit.weights import attach_weights
from fitline.inference.estimates import t_interval
from fitline.linalg import threads


@dataclass(frozen=True, slots=True)
class Predictions:
    """A value for each new row, missing where the row lacks a predictor or the fit cannot determine it."""

    fit: Vector
    std_error: Vector
    lower: Vector
    upper: Vector
    extrapolated: np.ma.MaskedArray[Any, Any]
    frames: Frames
    notes: list[str]

    def columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("fit", "std_error", "lower", "upper", "extrapolated")}

    def warn(self) -> None:
        for note in self.notes:
            warnings.warn(note, FitlineWarning, stacklevel=3)


@restarting
def predict(
    fit: Model,
    source: Source,
    interval: str | None = None,
    level: float = 0.95,
    weights: Any = None,
    back_transform: str | None = None,
) -> Predictions:
    check_choice("interval", interval, (None, "confidence", "prediction"))
    check_choice("back_transform", back_transform, (None, "median", "mean"))
    check_level(level)
    df = fit.interval_df() if interval else np.inf
    if back_transform:
        _require_way_back(fit, back_transform)
    scatter = fit.scatter() if interval == "prediction" else 0.0
    weighs = interval == "prediction" or back_transform == "mean"
    source, weight = new_weights(fit.spec.reader.weights, source, weights) if weighs else (source, None)
    predictor, std_error, beyond, row_weights = _evaluate(fit, source, weight)
    spread = np.hypot(std_error, scatter / np.sqrt(row_weights)) if interval == "prediction" else std_error
    limits = t_interval(predictor, spread if interval else np.nan, df, level)
    with np.errstate(all="ignore"):
        estimate, slope = fit.family.mean(predictor)
        ends = [fit.family.mean(limit)[0] for limit in limits]
        if back_transform == "median" or (back_transform and interval == "prediction"):
            ends = [fit.transform.back(end) for end in ends]
        elif back_transform:
            ends = [_smeared(fit, end, row_weights)[0] for end in ends]
        if back_transform == "median":
            estimate, slope = fit.transform.back(estimate), slope * fit.transform.slope(estimate)
        elif back_transform:
            estimate, slope = _smeared(fit, estimate, row_weights)
    if np.ndim(slope):
        std_error, ends = std_error * np.abs(slope), [np.minimum(*ends), np.maximum(*ends)]
    return predictions(estimate, std_error, ends[0], ends[1], beyond, source.frames)


def predictions(
    estimate: Vector, std_error: Vector, lower: Vector, upper: Vector, beyond: Vector, frames: Frames
) -> Predictions:
    """`beyond` is 1 where a row is extrapolated, and missing where it lacks a predictor."""
    notes = []
    if len(undetermined := np.flatnonzero(np.isnan(estimate) & ~np.isnan(beyond))):
        notes.append(
            f"No prediction for row {listing(undetermined[:10] + 1, len(undetermined))}: the fitted rows do not "
            "determine a value there, as where terms are aliased."
        )
    extrapolated = np.ma.masked_array(beyond == 1, np.isnan(beyond))
    return Predictions(estimate, std_error, lower, upper, extrapolated, frames, notes)


def _require_way_back(fit: Model, wanted: str) -> None:
    response, transform = fit.spec.formula.response.text, fit.transform
    if not transform.steps and not isinstance(transform.base, Name):
        raise ModelError(f"{response} is not a log, root, reciprocal or arcsine of one thing, so it has no way back.")
    if wanted == "mean" and "reciprocal" in transform.names:
        raise ModelError(
            f"With normal errors in {response}, the mean of its reciprocal does not exist. Use back_transform='median'."
        )
    if wanted == "mean" and transform.steps and not fit.family.normal:
        raise ModelError("Smearing needs errors that add to the mean, which a GLM's do not. Use 'median'.")


def _smeared(fit: Model, values: Vector, weights: Vector) -> tuple[Vector, Vector]:
    """Duan's (1983) mean, of the way back from each value plus every residual, and its derivative."""
    transform = fit.transform
    if not transform.steps:
        return values, np.ones(len(values))
    values, mean, slope = transform.within_range(values), np.zeros(len(values)), np.zeros(len(values))
    for residual, count in zip(*fit.residual_law.quadrature(), strict=True):
        moved = values + (residual + fit.residual_law.mean) / np.sqrt(weights)
        mean += count / fit.residual_law.count * transform.continued(moved)
        slope += count / fit.residual_law.count * transform.slope(moved)
    return mean, slope


def repeat_scalars(new: Any) -> Any:
    """Lets a dict hold one value where all rows share it."""
    if not isinstance(new, Mapping):
        return new
    single = {name for name, values in new.items() if isinstance(values, str) or not isinstance(values, Iterable)}
    columns = {
        name: values if name in single or hasattr(values, "__len__") else list(values) for name, values in new.items()
    }
    rows = max((len(values) for name, values in columns.items() if name not in single), default=1)
    return {name: [values] * rows if name in single else values for name, values in columns.items()}


def new_weights(fitted: Node | None, source: Source, weights: Any) -> tuple[Source, Node | None]:
    if weights is not None or fitted is None:
        if isinstance(weights, int | float):
            return source, Constant("weights", 0, float(weights))
        return attach_weights(source, weights)
    needed = column_names(fitted)
    if set(needed) <= set(source.names):
        return source, fitted
    column = "" if GIVEN["weights"] in needed else f", or add {listing(map(quoted, needed))} to the new rows"
    raise ModelError(
        f"A weighted fit's prediction interval, or back-transformed mean, needs the new rows' weights. "
        f"Pass weights={column}."
    )


def _evaluate(fit: Model, source: Source, weight: Node | None) -> Matrix:
    """For each row: the fit, its standard error, whether it is extrapolated, and its weight."""
    spec = fit.spec
    request = dict(spec.predictors) or dict.fromkeys(source.names[:1], "presence")  # any column can count the rows
    weight_request = {} if weight is None else meaning.roles([weight])
    kinds = source.kinds(weight_request | request)
    reader = Reader(spec.predictors, kinds, None)
    weigher = Reader(weight_request, kinds, None)
    if weight is not None:
        meaning.require_number(weight, kinds, "weights")
        if unlearnt := [call.text for call in meaning.learners(weight) if call.text not in spec.learnt]:
            raise ModelError(f"The new rows' weights cannot use {unlearnt[0]}, which the fit's weights do not.")

    def step(chunk: Chunk, window: slice) -> list[Matrix]:
        result = np.full((4, window.stop - window.start), np.nan)
        result[3] = 1.0 if weight is None else checked_weights(weigher.every_row(chunk, window, spec.learnt), weight)
        rows = reader.usable(chunk, window, spec.learnt)
        if not rows.tally.used:
            return [result]
        require_same_kinds(spec.kinds, {name: kinds[name] for name in spec.predictors})
        estimate, std_error = fit.evaluate(rows)
        at = rows.scope.indices - chunk.start - window.start if rows.tally.incomplete else slice(None)
        result[0, at], result[1, at], result[2, at] = estimate, std_error, _beyond_range(fit, rows.scope)
        return [result]

    def over_windows(chunk: Chunk) -> list[Matrix]:
        return threads.fold(partial(step, chunk), add, threads.windows(0, chunk.rows, 2 * spec.width))

    parts = source.fold(weight_request | request, over_windows, add)
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def checked_weights(scope: Scope, weight: Node) -> Vector:
    """Missing where a row has no weight, or one of zero, which sets no bound on a new observation."""
    weights = scope.vector(weight)
    if (weights < 0).any():
        at = int(np.argmax(weights < 0))
        raise DataError(
            f"A weight cannot be negative, but that of new row {scope.positions[at] + 1} is {weights[at]:g}."
        )
    return np.where(weights > 0, weights, np.nan)


def require_same_kinds(fitted: Mapping[str, Kind], new: Mapping[str, Kind]) -> None:
    for name, kind in new.items():
        if HOLDS[kind] != HOLDS[fitted[name]] and fitted[name] not in ("text", "coded"):
            found = f"Column {quoted(name)} held {HOLDS[fitted[name]]} in the fit, but the new rows hold {HOLDS[kind]}."
            if kind in DATED and fitted[name] in DATED:
                found += " Give both a time zone, as in 2024-06-01 12:00+02:00, or neither."
            raise DataError(found)


def _beyond_range(fit: Model, scope: Scope) -> Mask:
    beyond = np.zeros(len(scope.positions), bool)
    for name, slot in scope.slots.items():
        if name not in fit.spec.reader.slots:  # codes that stand for the fit's labels
            continue
        at, values = fit.spec.reader.slots[name] - 1, scope.numbers[slot]
        if fit.spec.kinds[name] == "float32":  # 0.1 must not lie outside a range that ends at float32's 0.1
            values = values.astype(np.float32)
        beyond |= (values < fit.tally.lowest[at]) | (values > fit.tally.highest[at])
    return beyond
