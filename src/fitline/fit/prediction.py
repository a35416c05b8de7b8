"""Predictions for new rows."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.data.output import Frames
from fitline.data.sources.agreement import restarting
from fitline.data.sources.source import Source
from fitline.design.formula.nodes import Constant, Name, Node, column_names
from fitline.design.reader import Rows
from fitline.errors import FitlineWarning, ModelError, check_choice, check_level, listing, quoted
from fitline.fit.mixed.averaging import averaged_mean
from fitline.fit.mixed.fit import Mixed
from fitline.fit.mixed.new_rows import at_new_rows
from fitline.fit.model import Model
from fitline.fit.passes.new_rows import Evaluator, beyond_range, evaluate_new_rows
from fitline.fit.recipe import GIVEN
from fitline.fit.smearing import SmearedMean, smeared_mean
from fitline.fit.spread.fit import EstimatedErrors, spread_of
from fitline.fit.weights import attach_weights
from fitline.inference.estimates import t_interval
from fitline.spelling import option, python_only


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
    new_group: np.ma.MaskedArray[Any, Any] | None = None  # where groups were looked up

    def columns(self) -> dict[str, Any]:
        found = {name: getattr(self, name) for name in ("fit", "std_error", "lower", "upper", "extrapolated")}
        return found if self.new_group is None else found | {"new_group": self.new_group}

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
    *,
    to_edge: bool = False,
    random: bool = False,
) -> Predictions:
    """With `to_edge`, an impossible mean is the nearest possible one, and keeps what is possible of its interval.

    With `random`, a mixed model uses the effects of the groups that it knows.
    """
    check_choice("interval", interval, (None, "confidence", "prediction"))
    check_choice("back_transform", back_transform, (None, "median", "mean"))
    check_level(level)
    df = fit.interval_df() if interval else np.inf
    if back_transform:
        _require_way_back(fit, back_transform)
    scatter = fit.scatter() if interval == "prediction" else 0.0
    weighs = interval == "prediction" or (back_transform == "mean" and fit.family.normal)
    source, weight = new_weights(fit.spec.reader.weights, source, weights) if weighs else (source, None)
    if isinstance(fit, Mixed):
        at = _with_groups(fit, source, weight, interval=interval, level=level, random=random)
    else:
        at = _without_groups(fit, source, weight, interval=interval, level=level, df=df, scatter=scatter)
    predictor, std_error, limits = at.predictor, at.std_error, at.limits
    impossible = np.flatnonzero(fit.family.impossible(predictor) & (not to_edge))
    for values in predictor, std_error, *limits:
        values[impossible] = np.nan
    with np.errstate(all="ignore"):
        estimate, slope = fit.family.mean(predictor)
        ends = [fit.family.mean(limit)[0] for limit in limits]
        if back_transform == "median" or (back_transform and interval == "prediction"):
            ends = [fit.transform.back(end) for end in ends]
        if back_transform == "median":
            estimate, slope = fit.transform.back(estimate), slope * fit.transform.slope(estimate)
        elif back_transform and at.mean:
            smeared = at.mean()
            estimate, std_error, slope = smeared.estimate, smeared.std_error, np.ones(len(estimate))
            ends = smeared.limits if interval == "confidence" else ends
    if np.ndim(slope):
        std_error, ends = std_error * np.abs(slope), [np.minimum(*ends), np.maximum(*ends)]
    found = predictions(
        estimate, std_error, lower=ends[0], upper=ends[1], beyond=at.beyond, frames=source.frames, explained=impossible
    )
    if len(impossible):
        found.notes.append(
            f"No prediction for row {listing(impossible[:10] + 1, len(impossible))}: there the {fit.family.link.name} "
            f"link gives a mean that a {fit.family.name} response cannot have. Try another link."
        )
    if interval == "prediction" and (spread := spread_of(fit)):
        unbounded = np.flatnonzero(np.isnan(found.lower) & ~np.isnan(found.fit))
        if len(unbounded):
            found.notes.append(
                f"No interval for row {listing(unbounded[:10] + 1, len(unbounded))}: there {spread.text} gives no "
                "spread, as where a value is missing, zero or negative."
            )
    if interval:
        found.notes.extend(fit.cautions())
    if at.new_group is None:
        return found
    return replace(found, new_group=np.ma.masked_array(at.new_group, np.isnan(at.beyond)))


class _OnScale(NamedTuple):
    """New rows on the scale of the predictor."""

    predictor: Vector
    std_error: Vector
    limits: tuple[Vector, Vector]
    beyond: Vector
    mean: Callable[[], SmearedMean] | None  # on the scale of the data, if that is not the mean at the predictor
    new_group: Mask | None = None


def _without_groups(
    fit: Model, source: Source, weight: Node | None, *, interval: str | None, level: float, df: Any, scatter: float
) -> _OnScale:
    predictor, std_error, beyond, weights = _evaluate(fit, source, weight)
    if interval == "prediction" and isinstance(fit, EstimatedErrors):
        weights, df = fit.at_new_rows(source, weights)
    elif interval and fit.df_varies:
        evaluator = Evaluator(lambda rows: [np.asarray(fit.row_df(rows))], learnt=fit.spec.learnt)
        df = evaluate_new_rows(fit.spec, source, lambda _: evaluator, count=1, weight=None)[0]
    limits = interval_limits(
        predictor, std_error, interval=interval, level=level, df=df, scatter=scatter, weights=weights
    )

    def mean() -> SmearedMean:
        own = weights
        if interval != "prediction" and isinstance(fit, EstimatedErrors):
            own = fit.at_new_rows(source, weights)[0]
        return smeared_mean(fit, predictor, std_error, weights=own, df=df, level=level)

    return _OnScale(predictor, std_error, limits, beyond=beyond, mean=mean if fit.transform.steps else None)


def _with_groups(
    fit: Mixed, source: Source, weight: Node | None, *, interval: str | None, level: float, random: bool
) -> _OnScale:
    at = at_new_rows(fit, source, weight, random)
    variance = at.of_observation if interval == "prediction" else at.error
    mean = partial(averaged_mean, fit, at, level if interval == "confidence" else None)
    spread, df = (np.sqrt(variance.value), variance.df) if interval else (np.nan, np.inf)
    return _OnScale(
        predictor=at.predictor,
        std_error=np.sqrt(at.error.value),
        limits=t_interval(at.predictor, spread, df, level),
        beyond=at.beyond,
        mean=mean if fit.transform.steps or not fit.family.normal else None,
        new_group=at.new_group if random else None,
    )


def interval_limits(
    estimate: Vector, std_error: Vector, *, interval: str | None, level: float, df: Any, scatter: Any, weights: Vector
) -> tuple[Vector, Vector]:
    """Missing if no interval is wanted. `scatter` is the standard deviation of a new observation of weight 1."""
    spread = np.hypot(std_error, scatter / np.sqrt(weights)) if interval == "prediction" else std_error
    return t_interval(estimate, spread if interval else np.nan, df, level)


def predictions(
    estimate: Vector,
    std_error: Vector,
    lower: Vector,
    upper: Vector,
    beyond: Vector,
    frames: Frames,
    explained: Indices | None = None,
) -> Predictions:
    """`beyond` is 1 where a row is extrapolated, and missing where it lacks a predictor.

    The caller itself says why the rows `explained` have no estimate.
    """
    notes, undetermined = [], np.flatnonzero(np.isnan(estimate) & ~np.isnan(beyond))
    if explained is not None and len(explained):
        undetermined = np.setdiff1d(undetermined, explained)
    if len(undetermined):
        notes.append(
            f"No prediction for row {listing(undetermined[:10] + 1, len(undetermined))}: the fitted rows do not "
            "determine a value there, as where terms are aliased."
        )
    extrapolated = np.ma.masked_array(beyond == 1, np.isnan(beyond))
    return Predictions(
        fit=estimate,
        std_error=std_error,
        lower=lower,
        upper=upper,
        extrapolated=extrapolated,
        frames=frames,
        notes=notes,
    )


def _require_way_back(fit: Model, wanted: str) -> None:
    response, transform = fit.spec.formula.response.text, fit.transform
    if not transform.steps and not isinstance(transform.base, Name) and not fit.family.of_trials:
        raise ModelError(f"{response} is not a log, root, reciprocal or arcsine of one thing, so it has no way back.")
    if wanted == "mean" and "reciprocal" in transform.names:
        raise ModelError(
            f"With normal errors in {response}, the mean of its reciprocal does not exist. Use "
            f"{option('back_transform', 'median')}."
        )
    if wanted == "mean" and transform.steps and not fit.family.normal:
        raise ModelError("Smearing needs errors that add to the mean, which a GLM's do not. Use 'median'.")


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
        "A weighted fit's prediction interval, or back-transformed mean, needs the new rows' weights. Pass "
        f"{python_only('weights=')}{column}."
    )


def _evaluate(fit: Model, source: Source, weight: Node | None) -> Matrix:
    """For each row: the fit, its standard error, whether it is extrapolated, and its weight."""

    def values(rows: Rows) -> list[Any]:
        beyond = beyond_range(fit.spec, rows.scope, lowest=fit.tally.lowest, highest=fit.tally.highest)
        beyond |= fit.unsupported(rows)
        return [*fit.evaluate(rows), beyond]

    evaluator = Evaluator(values, learnt=fit.spec.learnt)
    return evaluate_new_rows(fit.spec, source, lambda _: evaluator, count=3, weight=weight)
