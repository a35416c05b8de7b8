"""Generalized least squares with first-order autoregressive errors, by restricted maximum likelihood."""

from __future__ import annotations

import sys
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Matrix, Vector
from fitline.data.columns import ranked
from fitline.data.numerals import format_number, short
from fitline.data.sources.source import Source
from fitline.design.formula.nodes import spelled
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import DataError, ModelError, OptionError, quoted
from fitline.fit.capabilities import Likelihood, SerialErrors
from fitline.fit.design_fit import DerivedFit
from fitline.fit.least_squares import LeastSquares, expanded, fit_design
from fitline.fit.options import Option
from fitline.fit.passes.keys import in_order
from fitline.fit.registry import register
from fitline.fit.residuals import Linearised
from fitline.fit.saving.state import State
from fitline.fit.summary import scatter_lines
from fitline.inference.goodness import criteria
from fitline.inference.wald import FTest
from fitline.linalg.block import self_products

REACH = 8.0  # the correlation is sought within ±tanh of this, which is 1 less 2e-7
NUDGE = 1e-4
WIDEST_ERROR = 2.0  # of the correlation's inverse tanh, where the likelihood is flat


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class SerialFit(DerivedFit, SerialErrors, Likelihood):
    kind, title = "gls", "generalized least squares with AR(1) errors"
    takes = (Option("ar1", "the column of times.", metavar="COLUMN"),)
    restricted = True

    time: str
    correlation: float  # of rows that are `spacing` apart
    spacing: float
    scale: float
    log_lik: float
    # How the log of the covariance, in the coordinates of `root`, changes over a standard error of the correlation.
    drift: Matrix | None = None

    @classmethod
    def fit(cls, formula: str, source: Source, ar1: Any = None, **_: Any) -> Self:
        if not isinstance(ar1, str):
            raise OptionError("gls needs the name of the column that holds each row's time, as in ar1='year'.")
        start = fit_design(expanded(formula, source), None, source, {ar1: "value"})
        return cls.after(start, time=ar1, **_restricted_maximum(start, ar1))

    @property
    def sigma(self) -> float:
        return self.scale

    @property
    def phi(self) -> float:
        """The correlation of rows one unit of time apart."""
        return float(np.copysign(abs(self.correlation) ** (1 / self.spacing), self.correlation))

    @property
    def df_varies(self) -> bool:
        return self.drift is not None

    def df_of(self, directions: Matrix) -> Vector | float:
        if self.drift is None:
            return super().df_of(directions)
        roots = self.covariance_roots(directions)
        with np.errstate(invalid="ignore"):
            changes = np.sum(roots @ self.drift * roots, axis=1) / np.sum(roots**2, axis=1)
        return np.asarray(self._satterthwaite(np.nan_to_num(changes) ** 2))

    def wald_test(self, directions: Matrix, values: Vector) -> FTest:
        test = super().wald_test(directions, values)
        if self.drift is None or not len(values):
            return test
        basis = np.linalg.qr(self.covariance_roots(directions).T)[0]
        df = self._satterthwaite(np.sum((basis.T @ self.drift @ basis) ** 2) / len(values))
        return replace(test, df_residual=float(df))

    def _satterthwaite(self, variance: Any) -> Any:
        """The degrees of freedom of a variance whose log has this much `variance` from the correlation."""
        return np.maximum(2 / (2 / self.df_residual + variance), 1.0)

    def notes(self) -> list[str]:
        notes = super().notes()
        if self.drift is not None:
            notes.append(
                "Tests and intervals have Satterthwaite's degrees of freedom, which allow for the correlation being "
                "estimated. R's nlme takes it as known."
            )
        return notes

    def options(self) -> dict[str, Any]:
        return {"ar1": self.time}

    def scatter(self) -> float:
        return self.scale

    def innovations(self, residuals: Vector, times: Vector) -> Vector:
        carried = _carried(self.correlation, np.diff(times) / self.spacing)
        later = (residuals[..., 1:] - carried * residuals[..., :-1]) / np.sqrt(1 - carried**2)
        return np.concatenate([residuals[..., :1], later], axis=-1)

    def glance(self) -> dict[str, Any]:
        counts = {"df_residual": self.df_residual, "nobs": self.tally.used}
        return {
            "phi": self.phi,
            "sigma": self.scale,
            **counts,
            **criteria(self.log_lik, self.parameter_count, self.df_residual),
        }

    def linearised(self, rows: Rows) -> Linearised:
        return self.on_least_squares_basis(rows)

    @property
    def coefficient_directions(self) -> Matrix:
        return self.solution.directions

    @property
    def log_likelihood(self) -> float:
        return self.log_lik

    @property
    def parameter_count(self) -> float:
        return super().parameter_count + 1

    def deviance_gain(self, at: int, value: float) -> float:
        """With the correlation held too, since the restricted likelihood does not compare the two models."""
        found = self.estimates()
        return float(((found.estimate[at] - value) / found.std_error[at]) ** 2)

    def unassumed(self) -> Collection[str]:
        return ("influence",)

    def summary_lines(self) -> list[str]:
        log_lik, aic = (format_number(self.glance()[name], 7) for name in ("log_lik", "aic"))
        return [
            f"Correlation of errors one unit of {self.time} apart (Phi): {short(self.phi)}",
            *scatter_lines(self),
            f"Restricted log likelihood: {log_lik},  AIC: {aic}",
        ]

    def r_call(self, arguments: str) -> str:
        correlation = f"nlme::corAR1(form = ~ {spelled(self.time)})"
        return f"nlme::gls({arguments}, correlation = {correlation}, na.action = na.omit)"

    def state(self) -> dict[str, Any]:
        errors = {"time": self.time, "correlation": self.correlation, "spacing": self.spacing, "scale": self.scale}
        return super().state() | errors | {"log_lik": self.log_lik, "drift": self.drift}

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        fields = super().restored_fields(state, spec, tally)
        return fields | {
            "drift": state.square("drift", fields["least_squares"].rank) if state.has("drift") else None,
            "time": state.text("time", spec.reader.slots),
            "correlation": state.number("correlation", low=-1, high=1),
            "spacing": state.number("spacing", low=sys.float_info.min),
            "scale": state.number("scale", low=0),
            "log_lik": state.number("log_lik"),
        }


def _carried(correlation: float, gaps: Vector) -> Vector:
    return np.asarray(correlation ** np.rint(gaps) if correlation < 0 else correlation**gaps)


class _Series:
    """Rows in order of time, reduced to a few for each distinct gap, so that trying a correlation costs little."""

    def __init__(self, vectors: Matrix, gaps: Vector) -> None:
        width = len(vectors)
        self.first, self.rows = vectors[:, :1], vectors.shape[1]
        codes, self.distinct = ranked(gaps)
        self.counts = np.bincount(codes)
        pairs = np.empty((2 * width, len(gaps)))  # differences keep their digits where the correlation is near 1
        np.subtract(vectors[:, 1:], vectors[:, :-1], out=pairs[:width])
        pairs[width:] = vectors[:, :-1]
        frequent = self.counts > max(20 * width, len(gaps) / 200)
        rare = ~frequent[codes]
        parts, part_gaps = [pairs.compress(rare, axis=1)], [gaps[rare]]
        for code in np.flatnonzero(frequent):
            values, axes = np.linalg.eigh(
                self_products(pairs if len(frequent) == 1 else pairs.compress(codes == code, axis=1))
            )
            parts.append(axes * np.sqrt(np.maximum(values, 0)))
            part_gaps.append(np.full(2 * width, self.distinct[code]))
        self.changes, self.earlier = np.split(np.hstack(parts), 2)
        self.gaps = np.concatenate(part_gaps)

    def factor(self, correlation: float) -> tuple[Matrix, float]:
        """The triangle of the whitened rows, and the restricted log likelihood up to the design's own determinant."""
        carried = _carried(correlation, self.gaps)
        whitened = (self.changes + (1 - carried) * self.earlier) / np.sqrt(1 - carried**2)
        r, failed = lapack.dpotrf(self_products(whitened) + self.first @ self.first.T)
        if failed:
            return r, -np.inf
        df = self.rows - (len(r) - 1)
        spread = self.counts @ np.log1p(-(_carried(correlation, self.distinct) ** 2))
        fit = df * (np.log(2 * np.pi * r[-1, -1] ** 2 / df) + 1)
        return r, float(-(fit + spread) / 2 - np.log(r.diagonal()[:-1]).sum())


def _drift(series: _Series, best: Matrix, ends: Vector) -> Matrix:
    """Half the change in the log of the covariance between two correlations, relative to the `best` triangle's."""
    logs = []
    for correlation in ends:
        r, log_lik = series.factor(correlation)
        if not np.isfinite(log_lik):
            r = best
        root = best[:-1, :-1] @ lapack.dtrtri(r[:-1, :-1])[0] * r[-1, -1] / best[-1, -1]
        axes, lengths, _ = np.linalg.svd(root)
        logs.append(axes * np.log(lengths**2) @ axes.T)
    return np.asarray((logs[1] - logs[0]) / 2)


def _restricted_maximum(start: LeastSquares, ar1: str) -> dict[str, Any]:
    from scipy.optimize import minimize_scalar

    if ar1 not in start.spec.reader.slots:
        raise DataError(f"Column {quoted(ar1)} must hold numbers or dates, to tell how far apart the rows are.")
    if not start.solution.rss or start.df_residual < 3:
        raise ModelError("Too little scatter is left to estimate how the errors are correlated. Use lm.")
    work, solution = start.on(start.source), start.solution

    def vectors(rows: Rows) -> Matrix:
        recipes = np.hstack([solution.shifted_directions, solution.residual_recipe / np.sqrt(solution.rss)])
        return work.shifted_block(rows).combine(recipes)

    columns, times, _ = in_order(work, ar1, vectors)
    gaps = np.diff(times)
    if not gaps.all():
        raise DataError(
            f"Each row needs its own time, but {ar1} is {times[int(gaps.argmin())]:g} more than once. For several "
            "series, fit each by itself, or use clustered errors."
        )
    # A negative correlation has a meaning only over whole numbers of steps.
    steps = gaps / gaps.min()
    regular = bool(np.all(np.abs(steps - np.rint(steps)) < 1e-6))
    whole = not regular and bool(np.all(gaps % 1 == 0))
    spacing = float(gaps.min() if regular else np.median(gaps))
    if whole:
        spacing = float(np.gcd.reduce(gaps.astype(np.int64)))
    if whole and np.median(gaps) > 100 * spacing:
        whole, spacing = False, float(np.median(gaps))
    series = _Series(columns, np.rint(gaps / spacing) if regular or whole else gaps / spacing)
    grid = np.linspace(-REACH, REACH, 33)[0 if regular or whole else 16 :]
    best = int(np.argmax([series.factor(np.tanh(value))[1] for value in grid]))
    if abs(grid[best]) > REACH - 1:
        raise ModelError(
            "The fit did not converge: the errors wander without returning, so their correlation runs to 1. "
            "Model the changes from one time to the next instead."
        )
    bounds = grid[max(best - 1, 0)], grid[best + 1]
    found = minimize_scalar(lambda value: -series.factor(np.tanh(value))[1], bounds=bounds, options={"xatol": 1e-6})
    # Comparing heights finds a flat maximum to only half the digits; the vertex of a parabola finds the rest.
    before, here, after = (series.factor(np.tanh(max(found.x + step, grid[0])))[1] for step in (-NUDGE, 0, NUDGE))
    vertex = NUDGE * (after - before) / (2 * (2 * here - before - after) or np.nan)
    correlation = float(np.tanh(found.x + (vertex if abs(vertex) < NUDGE < found.x - grid[0] else 0)))
    r, log_lik = series.factor(correlation)
    error = max((2 * here - before - after) / NUDGE**2, WIDEST_ERROR**-2) ** -0.5
    ends = np.tanh(np.clip([found.x - error, found.x + error], grid[0], grid[-1]))
    root, unit = lapack.dtrtri(r[:-1, :-1])[0], np.sqrt(solution.rss)
    scale = float(r[-1, -1] * unit / np.sqrt(start.df_residual))
    lengths = solution.triangle.r.diagonal()[: solution.size][solution.kept]
    log_lik -= float(np.log(lengths).sum() + start.df_residual * np.log(unit))
    return {
        "predictor": solution.predictor_of(solution.effects + root @ r[:-1, -1] * unit),
        "root": np.ascontiguousarray(root * scale),
        "correlation": correlation,
        "spacing": spacing,
        "scale": scale,
        "log_lik": log_lik,
        "drift": _drift(series, r, ends),
    }
