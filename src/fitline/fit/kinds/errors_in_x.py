"""Lines for an x that is measured with error: the standardised major axis, and Deming's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Real
from operator import add
from typing import Any, NamedTuple

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.sources.source import Source
from fitline.design.reader import Rows
from fitline.errors import ModelError, OptionError, check_level
from fitline.fit.design_fit import DerivedFit, Errors, LinearFit, fit_linear
from fitline.inference.estimates import Estimates, t_interval, t_p_value

UNRELATED = 1e-12  # a correlation below this is rounding, and gives the line no direction


class Spreads(NamedTuple):
    """Sums of squares and products about the means; `left` is what least squares leaves of y's."""

    xx: Any
    xy: Any
    yy: Any
    left: Any


@dataclass(frozen=True, slots=True)
class _AxisEstimates(Estimates):
    """The slope is tested by the correlation, and has Pitman's (1939) limits, which never take in zero."""

    correlation_t: float = np.nan

    @property
    def statistic(self) -> Vector:
        return np.array([self.estimate[0] / self.std_error[0], self.correlation_t])

    def interval(self, level: float) -> tuple[Vector, Vector]:
        low, high = t_interval(self.estimate, self.std_error, self.df, level)
        slope = self.estimate[1]
        margin = (high[1] - slope) / abs(slope)
        low[1], high[1] = sorted(slope * (np.hypot(1, margin) + sign * margin) for sign in (-1, 1))
        return low, high


@dataclass(frozen=True, eq=False)
class AxisFit(DerivedFit):
    @property
    def spreads(self) -> Spreads:
        return _spreads(self.plain)

    @property
    def sigma(self) -> float:
        """Of the vertical distances from the line."""
        return float(np.sqrt(_vertical_squares(self.spreads, self.predictor[1]) / self.df_residual))

    def glance(self) -> dict[str, Any]:
        plain = self.plain.glance()
        return {"r_squared": plain["r_squared"], "sigma": self.sigma} | {
            name: plain[name] for name in ("p_value", "df_residual", "nobs")
        }


@dataclass(frozen=True, eq=False)
class MajorAxisFit(AxisFit):
    kind, title = "sma", "standardised major axis regression"

    tested_slope: float | None

    def options(self) -> dict[str, Any]:
        return {"slope": self.tested_slope}

    def estimates(self) -> Estimates:
        found, correlation_t = super().estimates(), self.plain.estimates().statistic[1]
        return _AxisEstimates(found.terms, found.estimate, found.std_error, found.df, correlation_t=correlation_t)

    def slope_test(self, slope: Any, level: float = 0.95) -> dict[str, Any]:
        """Under the given slope, distances from the line are uncorrelated with distances along it (Pitman 1939)."""
        check_level(level)
        if not (isinstance(slope, Real) and np.isfinite(float(slope)) and slope):
            raise OptionError(f"The slope to test must be a number other than zero, such as 0.75, not {slope!r}.")
        xx, xy, yy, left = self.spreads
        given = float(slope)
        statistic = (yy - given**2 * xx) / (2 * given) * np.sqrt(self.df_residual / (xx * (left or np.nan)))
        p_value = t_p_value(statistic, self.df_residual)
        if given * xy < 0:  # the axis test cannot tell a slope from its negative, but the correlation can
            p_value = min(p_value, self.plain.estimates().p_value[1])
        columns = {name: values[1:] for name, values in self.estimates().columns(level).items()}
        tested = {"statistic": np.array([statistic]), "p_value": np.array([p_value])}
        return columns | tested | {"null_value": [given], "df": [self.df_residual]}


@dataclass(frozen=True, eq=False)
class DemingFit(AxisFit):
    kind, title = "deming", "Deming regression"

    variance_ratio: float

    def options(self) -> dict[str, Any]:
        return {"variance_ratio": self.variance_ratio}

    def notes(self) -> list[str]:
        ratio = f"{self.variance_ratio:g}"
        return [
            f"The errors in y are taken to have {ratio} times the variance of those in x.",
            "Standard errors are from the jackknife.",
        ]


def _spreads(start: LinearFit) -> Spreads:
    r = start.solution.triangle.r
    return Spreads(r[1, 1] ** 2, r[1, 1] * r[1, 2], r[1, 2] ** 2 + r[2, 2] ** 2, r[2, 2] ** 2)


def _vertical_squares(spreads: Spreads, slope: float) -> float:
    return float(spreads.left + spreads.xx * (slope - spreads.xy / spreads.xx) ** 2)


def _line(formula: str, source: Source) -> LinearFit:
    start = fit_linear(formula, source)
    spec = start.spec
    if not spec.formula.intercept or spec.size != 2 or spec.levels or spec.formula.offsets:
        raise ModelError("This line relates two measurements. Write the formula as y ~ x, or log(y) ~ log(x).")
    spreads = _spreads(start)
    if start.df_residual < 1 or start.rank < 2 or spreads.xy**2 <= UNRELATED**2 * spreads.xx * spreads.yy:
        raise ModelError("The line needs three rows or more in which x and y both vary and are correlated.")
    return start


def _through_the_means(start: LinearFit, slope: float, root: Matrix) -> tuple[Errors, Vector]:
    """`root` is that of the covariance of the line's height at the mean of x, and its slope."""
    r, effects = start.solution.triangle.r, start.solution.effects
    predictor = np.array([(effects[0] - r[0, 1] * slope) / r[0, 0], slope])
    return Errors(r.diagonal()[:2, None] * root, start.df_residual), predictor


def fit_major_axis(formula: str, source: Source, slope: float | None = None) -> MajorAxisFit:
    """With the standard errors of Warton and others (2006)."""
    start = _line(formula, source)
    spreads, df = _spreads(start), start.df_residual
    found = float(np.copysign(np.sqrt(spreads.yy / spreads.xx), spreads.xy))
    variances = [_vertical_squares(spreads, found) / df / start.tally.used, spreads.left / spreads.xx / df]
    fit = MajorAxisFit.after(start, *_through_the_means(start, found, np.diag(np.sqrt(variances))), None)
    return fit if slope is None else replace(fit, tested_slope=fit.slope_test(slope)["null_value"][0])


def _deming_slope(xx: Any, xy: Any, yy: Any, ratio: float) -> Any:
    excess = yy - ratio * xx
    root = np.hypot(excess, 2 * np.sqrt(ratio) * xy)
    with np.errstate(all="ignore"):  # of the two forms, take the one that adds
        return np.where(excess > 0, (excess + root) / (2 * xy), 2 * ratio * xy / (root - excess))


def fit_deming(formula: str, source: Source, variance_ratio: Any = 1.0) -> DemingFit:
    if not (isinstance(variance_ratio, Real) and 0 < float(variance_ratio) < np.inf):
        raise OptionError(f"variance_ratio must be a positive number, not {variance_ratio!r}.")
    start, ratio = _line(formula, source), float(variance_ratio)
    (xx, xy, yy, _), count = _spreads(start), start.tally.used
    slope, work = float(_deming_slope(xx, xy, yy, ratio)), start.on(source)

    def left_out(rows: Rows) -> Matrix:
        found = work.linearised(rows)
        x = found.basis[1] * np.sqrt(xx)
        y, grown = x * xy / xx + found.residuals, count / (count - 1)
        slopes = _deming_slope(xx - grown * x * x, xy - grown * x * y, yy - grown * y * y, ratio)
        changes = np.array([np.ones(len(x)), (slopes * x - y) / (count - 1), slopes - slope])
        return np.asarray(changes @ changes.T)

    sums = work.fold(left_out, add, 12)
    covariance = (sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / count) * (count - 1) / count
    root = np.full((2, 2), np.nan)
    if start.solution.rss and np.isfinite(covariance).all():
        sizes = np.sqrt(covariance.diagonal())
        values, vectors = np.linalg.eigh(covariance / np.outer(sizes, sizes))
        root = sizes[:, None] * vectors * np.sqrt(np.maximum(values, 0))
    return DemingFit.after(start, *_through_the_means(start, slope, root), ratio)
