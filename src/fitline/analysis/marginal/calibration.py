"""The x that a measured y points to on a standard curve, with the interval that inverts the curve's band."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from numbers import Integral, Real
from typing import Any

import numpy as np

from fitline.analysis.marginal.grid import Grid
from fitline.analysis.marginal.spans import Spans
from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.data.numerals import rough
from fitline.design.formula.nodes import column_names
from fitline.errors import ModelError, OptionError, check_choice, listing
from fitline.fit.model import Model
from fitline.fit.spread.fit import spread_of
from fitline.spelling import option, option_name

STANDARDS = 257
OUTWARD = np.geomspace(1e-3, 1e8, 120)  # in spans of the standards; a limit beyond this is none
BITS, PROBES = 55, 256  # the precision of a crossing, and how many points each step towards it may try


@dataclass(frozen=True, slots=True)
class Calibration:
    fit: Model
    name: str
    level: float
    columns: dict[str, Any]
    notes: list[str]


def calibrate(
    fit: Model, measured: Any, level: float, interval: str, replicates: int, weight: float | None, at: Any = None
) -> Calibration:
    """From the curve of each combination of levels, or of those in `at`."""
    check_choice("interval", interval, ("prediction", "confidence"))
    grid, wanted = Grid(fit), _measurements(measured)
    if len(grid.numeric) != 1:
        raise ModelError("Calibration needs a curve with one numeric predictor, such as absorbance ~ concentration.")
    [name] = grid.numeric
    weights, axes = _weights(fit, name, interval, replicates, weight), grid.levels | grid.settings(at)
    if name in axes:
        raise OptionError(
            f"{option_name('at')} chooses the levels whose curves are read, and {name} is what is read from them."
        )
    parts, notes, spans = [], [], Spans(grid, name)
    for levels in product(*axes.values()):
        setting = dict(zip(axes, levels, strict=True))
        where = f"For {listing([f'{factor} = {one}' for factor, one in setting.items()])}: " if setting else ""
        try:
            found, remarks = _read(spans, setting, wanted, level, interval, weights)
        except ModelError as error:
            raise ModelError(f"{where}{error}") from None
        labels = {f"{factor}_level" if factor in found else factor: one for factor, one in setting.items()}
        parts.append({factor: [str(one)] * len(wanted) for factor, one in labels.items()} | found)
        notes += [where + remark for remark in remarks]
    columns = {key: _joined([part[key] for part in parts]) for key in parts[0]}
    return Calibration(fit, name, level, columns, notes + fit.cautions())


def _joined(parts: list[Any]) -> Any:
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else [label for part in parts for label in part]


def _read(
    spans: Spans, setting: dict[str, Any], wanted: Vector, level: float, interval: str, weights: Any
) -> tuple[dict[str, Any], list[str]]:
    """The columns and the notes for one curve."""
    grid, name, held = spans.grid, spans.name, {factor: ([one], 0) for factor, one in setting.items()}
    low, high = spans.where(setting)
    if not low < high:  # these levels take the curve's shape from the others
        low, high = grid.fit.span(name)

    def band(xs: Vector) -> Matrix:
        # Where the fitted mean is impossible the true one need not be, so the band goes on.
        chunk = grid.chunk(held | {name: (xs, np.arange(len(xs)))}, len(xs))
        return grid.predicted(chunk, interval, level, weights, to_edge=True)

    below = np.union1d(low - (high - low) * OUTWARD, np.geomspace(1e-12, 1, 60)[:-1] * low if low > 0 else [])
    xs = np.concatenate([below, np.linspace(low, high, STANDARDS), high + (high - low) * OUTWARD])
    curves = band(xs)
    ends = curves[0, [len(below), len(below) + STANDARDS - 1]]
    sign = 1.0 if ends[1] > ends[0] else -1.0
    branch = _branch(sign * curves[0], len(below))
    xs, curves, target = xs[branch], sign * curves[:, branch], sign * wanted
    upper, lower = (2, 1) if sign > 0 else (1, 2)
    estimate = _crossing(lambda x: sign * band(x)[0], xs, curves[0], target)
    unreached, no_band = np.isinf(estimate), np.isnan(curves[1:]).all()
    # The lower limit is the upper one of the curve turned by half a circle.
    last, again_above = _upper_limit(lambda x: sign * band(x)[lower], xs, curves[lower], target, estimate)
    turned, again_below = _upper_limit(
        lambda x: -sign * band(-x)[upper], -xs[::-1], -curves[upper, ::-1], -target, -estimate
    )
    first = -turned
    beyond = (wanted < ends.min()) | (wanted > ends.max())
    estimate[unreached] = np.nan
    first[(first == np.inf) | (last == -np.inf) | no_band | np.isnan(wanted)] = np.nan
    last[np.isnan(first)] = np.nan
    notes = []
    for rows, what in (
        (np.isinf(first) | np.isinf(last), f"The curve is too flat, for its scatter, to bound {name} at {{}}."),
        (
            beyond & ~unreached,
            f"{{}} lies beyond the standards, whose curve runs from {rough(ends[0])} to {rough(ends[1])}.",
        ),
        (
            again_above | again_below,
            "The interval is the stretch around the estimate. Further off, the band widens and takes in {} again.",
        ),
        (unreached, "The curve never reaches {}."),
    ):
        if rows.any():
            notes.append(listing(map(rough, wanted[rows][:10]), int(rows.sum())).join(what.rsplit("{}", 1)))
    if no_band:
        notes.append("The fit has no scatter, so there is no interval.")
    columns = {"measured": wanted, "estimate": estimate, "conf_low": first, "conf_high": last, "extrapolated": beyond}
    return columns, notes


def _measurements(measured: Any) -> Vector:
    try:
        values = np.array(measured, float, ndmin=1)
    except TypeError, ValueError:
        values = np.zeros((0, 0))
    if values.ndim != 1 or np.isinf(values).any():
        raise OptionError("calibrate takes measured values of the response, such as [0.5, 0.62].")
    return values


def _weights(fit: Model, name: str, interval: str, replicates: int, weight: float | None) -> Any:
    """Those of a mean of the replicates."""
    if not (isinstance(replicates, Integral) and replicates > 0) or not (
        weight is None or (isinstance(weight, Real) and weight > 0)
    ):
        raise OptionError(
            f"{option_name('replicates')} must be a whole number above zero, and "
            f"{option_name('weight')} a number above zero."
        )
    if interval == "confidence":
        return None
    try:
        fit.scatter()
    except ModelError as error:
        way_out = option("interval", "confidence")
        cause = str(error).removesuffix(f" Use {way_out}.")
        raise ModelError(f"{cause} For the x at which the mean is y, use {way_out}.") from None
    if (spread := spread_of(fit)) and spread.columns != [name]:
        raise ModelError(
            f"The spread follows {spread.text}, which a measurement alone does not tell. Use "
            f"{option('interval', 'confidence')}, or fit a curve to those standards that share the measurement's "
            "spread."
        )
    if (own := fit.spec.reader.weights) is None or weight is not None:
        return float(replicates * (weight or 1))
    if column_names(own) != [name]:
        raise ModelError(f"A weighted curve needs the weight of the new measurement. Pass {option('weight')}.")
    return f"({own.text}) * {replicates}"


def _branch(rising: Vector, start: int) -> slice:
    """The stretch around the standards in which the curve never turns back."""
    breaks = np.flatnonzero(~(rising[1:] >= rising[:-1]))
    if np.any((breaks >= start) & (breaks < start + STANDARDS - 1)) or rising[start] == rising[start + STANDARDS - 1]:
        raise ModelError("The curve is flat or turns back among the standards, so a measurement points to no single x.")
    return slice(breaks[breaks < start].max(initial=-1) + 1, breaks[breaks >= start].min(initial=len(rising)) + 1)


def _upper_limit(
    edge: Callable[[Vector], Vector], xs: Vector, edges: Vector, targets: Vector, estimates: Vector
) -> tuple[Vector, Mask]:
    """The x at which the band's lower edge first passes each target after its estimate, and whether it falls back.

    With no estimate to start from, the limit is the last x at which the edge is below the target.
    """

    def closed(values: Vector) -> Vector:
        return np.where(np.isnan(values), np.inf, values)  # where there is no band, it takes in nothing

    edges = closed(edges)
    lowest_onward = np.minimum.accumulate(edges[::-1])[::-1]
    after = np.searchsorted(lowest_onward, targets)
    reached, origins = np.isfinite(estimates), np.searchsorted(xs, estimates)
    for origin in np.unique(origins[reached]):
        rows = reached & (origins == origin)
        after[rows] = origin + np.searchsorted(np.maximum.accumulate(edges[origin:]), targets[rows])
    limits = _refined(lambda x: closed(edge(x)), xs, after, targets)
    return limits, np.append(lowest_onward, np.inf)[after] < targets


def _crossing(curve: Callable[[Vector], Vector], xs: Vector, values: Vector, targets: Vector) -> Vector:
    """The first x at which the curve reaches each target; infinite if that lies before or after all of `xs`."""
    at = np.searchsorted(np.maximum.accumulate(np.nan_to_num(values, nan=-np.inf, posinf=np.inf)), targets)
    return _refined(curve, xs, at, targets)


def _refined(curve: Callable[[Vector], Vector], xs: Vector, at: Indices, targets: Vector) -> Vector:
    """The crossing of each target between `xs[at - 1]` and `xs[at]`; infinite if `at` lies at either end."""
    low, high = xs[np.maximum(at - 1, 0)], xs[np.minimum(at, len(xs) - 1)]
    parts, each = max(PROBES // max(len(targets), 1), 2), np.arange(len(targets))
    for _ in range(int(np.ceil(BITS / np.log2(parts)))):
        cuts = np.linspace(low, high, parts + 1)
        reached = curve(cuts[1:-1].ravel()).reshape(parts - 1, len(targets)) >= targets
        first = np.vstack([reached, np.ones(len(targets), bool)]).argmax(axis=0)
        low, high = cuts[first, each], cuts[first + 1, each]
    return np.select([np.isnan(targets), at == 0, at == len(xs)], [np.nan, -np.inf, np.inf], high)
