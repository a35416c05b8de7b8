"""Where a fitted curve clearly rises or falls, as the band of its derivative shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from scipy import special

from fitline.analysis.marginal.averages import averaged, gradient
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.marginal.spans import Spans
from fitline.arrays import Indices, Matrix, Vector
from fitline.design.bases.table import smooths_in
from fitline.design.formula.nodes import Name, column_names
from fitline.fit.additive.fit import Additive
from fitline.fit.additive.significance import smooth_test
from fitline.fit.additive.terms import SmoothTerm
from fitline.fit.capabilities import LinearPredictor
from fitline.inference.estimates import Estimates

POINTS = 200
CROWDED = 0.1  # with the mean in so small a first share of the range, most of the curve's detail lies there
ROUNDING = 1e-11  # a column that changes by less than this share of its size is constant
DEPENDENT = 1e-8  # a singular value below this share of the largest is rounding


@dataclass(frozen=True, slots=True)
class Stretch:
    start: float
    end: float
    rises: bool


@dataclass(frozen=True)
class Curve:
    """The predictor along one column, with the columns of `context` at one value each."""

    spans: Spans
    context: Mapping[str, Any]
    fixed: Mapping[str, list[Any]]
    level: float

    @property
    def grid(self) -> Grid:
        return self.spans.grid

    @property
    def name(self) -> str:
        return self.spans.name

    @property
    def fit(self) -> LinearPredictor:
        assert isinstance(self.grid.fit, LinearPredictor)
        return self.grid.fit

    @cached_property
    def span(self) -> tuple[float, float]:
        chosen = {name: values[0] for name, values in self.fixed.items() if len(values) == 1} | dict(self.context)
        low, high = self.spans.where({name: chosen[name] for name in self.grid.partners(self.name) if name in chosen})
        return low, high if self.period is None else min(high, low + self.period)

    @cached_property
    def period(self) -> float | None:
        """The length of the cycle, if the whole curve repeats itself."""
        periods = {
            margin.period if isinstance(margin.operands[0], Name) else None
            for one in self._smooths
            for margin in one.basis.margins
            if self.name in column_names(*margin.operands)
        }
        formula = self.fit.spec.formula
        others = [node for term in formula.terms for node in term if not smooths_in(node)]
        return periods.pop() if len(periods) == 1 and self.name not in column_names(*others) else None

    @cached_property
    def edges(self) -> Vector:
        """Of the small steps into which the span is cut."""
        low, high = self.span
        shares = np.linspace(0, 1, POINTS + 1)
        if self.grid.fit.source.rereadable and 0 < self.grid.mean(self.name) - low < CROWDED * (high - low):
            shares = np.expm1(shares * np.log(1000)) / 999
        return np.append(low + (high - low) * shares[:-1], high)

    @property
    def x(self) -> Vector:
        return (self.edges[:-1] + self.edges[1:]) / 2

    def _along(self, values: Any) -> dict[str, list[Any]]:
        return {name: [value] for name, value in self.context.items()} | {self.name: list(values)}

    def columns_at(self, values: Any) -> Matrix:
        return averaged(self.grid, self._along(values), self.fixed)

    def estimated(self, columns: Matrix) -> Estimates:
        return self.fit.predictor_at([self.name] * columns.shape[1], columns)

    @cached_property
    def _gradient(self) -> Matrix:
        return gradient(self.grid, self.name, self._along(self.x), self.fixed)

    @cached_property
    def slopes(self) -> Estimates:
        return self.estimated(self._gradient)

    @property
    def is_absent(self) -> bool:
        """As where the curve is multiplied by zero."""
        return not self._gradient.any()

    def change(self, start: float, end: float) -> float:
        return float(self.estimated(np.diff(self.columns_at([start, end]))).estimate[0])

    @cached_property
    def p_value(self) -> float:
        """Of the hypothesis that this curve is flat."""
        if not self.fit.has_errors or np.isnan(self.slopes.std_error).all():
            return np.nan
        columns = self.columns_at(self.x)[: self.fit.spec.size]
        changes = np.diff(columns)
        changes[self.fit.aliased | (np.ptp(columns, axis=1) <= ROUNDING * np.abs(columns).max(axis=1))] = 0
        each = []
        if isinstance(self.fit, Additive):
            each = [self._smooth_p_value(one) for one in self._smooths if changes[one.columns].any()]
            changes[self.fit.parametric_count :] = 0
        if changes.any():
            each.append(self._joint_p_value(changes))
        return float(np.minimum(len(each) * np.min(each), 1)) if each else np.nan  # by Bonferroni's bound

    @property
    def _smooths(self) -> list[SmoothTerm]:
        smooths = self.fit.smooths if isinstance(self.fit, Additive) else []
        return [one for one in smooths if self.name in column_names(one.basis.call)]

    def _smooth_p_value(self, smooth: SmoothTerm) -> float:
        assert isinstance(self.fit, Additive)
        whole = smooth_test(self.fit, smooth).p_value
        if column_names(*smooth.basis.operands) == [self.name] and smooth.shape.means is not None:
            return whole
        # Such a smooth may matter only through its other variables.
        return max(whole, float(np.nanmin(self._exceedances)))

    def _joint_p_value(self, changes: Matrix) -> float:
        sizes = np.linalg.norm(changes, axis=1, keepdims=True)
        vectors, values, _ = np.linalg.svd(changes / np.where(sizes, sizes, 1), full_matrices=False)
        multipliers = (sizes * vectors[:, values > DEPENDENT * values[0]]).T
        return self.fit.joint_test(multipliers, np.zeros(len(multipliers))).p_value

    @property
    def varies(self) -> bool:
        return bool(self.p_value < 1 - self.level)

    @cached_property
    def directions(self) -> Indices:
        """For each step, 1 or -1 where a band that holds along the whole curve leaves out zero, and otherwise 0.

        Pointwise intervals would find a rise or a fall somewhere in many a flat part of a curve.
        """
        if not self.varies:
            return np.zeros(POINTS, np.intp)
        return np.where(self._exceedances < 1 - self.level, np.sign(self.slopes.estimate), 0).astype(np.intp)

    @cached_property
    def _exceedances(self) -> Vector:
        found = self.slopes
        known = np.isfinite(found.std_error)
        steps = np.diff(self._gradient[:, known] / found.std_error[known])
        length = float(np.nansum(self.estimated(steps).std_error))
        return _exceedance(np.abs(found.statistic), found.df, length)

    def extremes(self) -> tuple[float, float]:
        """Where the curve is highest, and where it is lowest."""
        columns = self.columns_at(self.x)
        heights = self.estimated(columns - columns[:, :1]).estimate
        return self.rounded_edge(int(np.nanargmax(heights))), self.rounded_edge(int(np.nanargmin(heights)))

    @cached_property
    def stretches(self) -> list[Stretch]:
        found = []
        for direction, run in groupby(range(POINTS), lambda step: self.directions[step]):
            steps = list(run)
            start, end = self.rounded_edge(steps[0]), self.rounded_edge(steps[-1] + 1)
            if direction and start < end:
                found.append(Stretch(start, end, rises=bool(direction > 0)))
        return found

    def rounded_edge(self, at: int) -> float:
        """To no more digits than the steps resolve. The ends of the data stay as they are."""
        if at in (0, POINTS):
            return float(self.edges[at])
        decimals = -int(np.floor(np.log10(4 * (self.edges[at + 1] - self.edges[at]))))
        return float(np.clip(round(float(self.edges[at]), decimals), *self.span))


def _exceedance(statistic: Vector, df: Any, length: float) -> Vector:
    """At most the chance that |t| passes a value anywhere on a curve of this length on the sphere (Naiman 1986)."""
    with np.errstate(invalid="ignore"):
        exponent = np.where(np.isinf(df), statistic**2, df * np.log1p(statistic**2 / df))
    return np.asarray(2 * special.stdtr(df, -statistic) + length / np.pi * np.exp(-exponent / 2))


def round_values(low: float, high: float) -> list[float]:
    """Some ten to twenty round numbers between the two."""
    if not low < high:
        return [low]
    power = int(np.floor(np.log10((high - low) / 20)))
    step = next(size * 10.0**power for size in (1, 2, 5, 10) if high - low <= 20 * size * 10.0**power)
    counts = range(int(np.floor(low / step)), int(np.ceil(high / step)) + 1)
    return [value for count in counts if low < (value := round(count * step, -power)) < high]
