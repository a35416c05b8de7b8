"""Linear models whose errors have an estimated spread or correlation, by restricted or full maximum likelihood."""

import sys
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.numerals import format_number, short
from fitline.data.sources.source import Source
from fitline.design.formula.nodes import Node, column
from fitline.design.formula.terms import rewritten, sides
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import DataError, ModelError, OptionError, check_choice, quoted
from fitline.fit.capabilities import Likelihood, SerialErrors
from fitline.fit.design_fit import DerivedFit
from fitline.fit.kinds.gls.problem import Problem
from fitline.fit.kinds.gls.series import carried, gaps_of
from fitline.fit.least_squares import LeastSquares, expanded, fit_design
from fitline.fit.model import Model
from fitline.fit.options import REML, Option
from fitline.fit.r_code import r_syntax
from fitline.fit.registry import register
from fitline.fit.residuals import Linearised
from fitline.fit.saving.state import State
from fitline.fit.spread.fit import EstimatedErrors, restored_spread_fields
from fitline.fit.spread.functions import VARIANCE, as_factor, further_columns, spread_named
from fitline.fit.spread.search import innovations, kept_rows
from fitline.inference.goodness import criteria
from fitline.inference.wald import FTest
from fitline.spelling import option


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class GlsFit(DerivedFit, EstimatedErrors, Likelihood):
    kind, title = "gls", "generalized least squares"
    r_drops_rows_first = True
    takes = (
        Option("ar1", "the column of times.", metavar="COLUMN"),
        Option("groups", "with --ar1, the column that tells the series apart.", metavar="COLUMN", flag="series"),
        VARIANCE,
        replace(REML, implies_kind=False),
    )
    has_leverage = False

    scale: float
    log_lik: float
    reml: bool = True

    @classmethod
    def fit(
        cls,
        formula: str,
        source: Source,
        ar1: Any = None,
        groups: Any = None,
        variance: Any = None,
        reml: Any = True,
        **_: Any,
    ) -> Any:
        check_choice("reml", reml, (True, False))
        terms, spread = expanded(formula, source), None if variance is None else spread_named(variance, source.names)
        start = fit_design(terms, None, source, further_columns(terms, _series_nodes(ar1, groups), spread))
        if ar1 is not None and ar1 not in start.spec.reader.slots:
            raise DataError(f"Column {quoted(ar1)} must hold numbers or dates, to tell how far apart the rows are.")
        spread = spread and spread.learnt(start.on(source))
        estimated = (len(spread.values) if spread else 0) + (0 if ar1 is None else 2)
        if not start.solution.rss or start.df_residual <= estimated:
            raise ModelError("Too little scatter is left to estimate how the errors spread or are correlated. Use lm.")
        return _solved(start, Problem.of(start.on(source), spread, ar1, groups), ar1, groups, bool(reml))

    @property
    def restricted(self) -> bool:  # type: ignore[override]
        return self.reml

    @property
    def sigma(self) -> float:
        return self.scale

    def scatter(self) -> float:
        self.require_own_errors()
        return self.scale

    def in_coordinates(self, directions: Matrix) -> Matrix:
        assert self.root is not None
        return np.asarray(directions @ self.root / self.scale)

    def df_of(self, directions: Matrix) -> Vector | float:
        if self.precision is None or self.errors:
            return super().df_of(directions)
        return self.precision.of_each(self.covariance_roots(directions))

    def wald_test(self, directions: Matrix, values: Vector) -> FTest:
        test = super().wald_test(directions, values)
        if self.precision is None or self.errors or not len(values):
            return test
        return replace(test, df_residual=self.precision.of_all(self.covariance_roots(directions)))

    def row_roots(self, rows: Rows) -> Matrix:
        block = self.shifted_block(rows, with_response=False)
        return self.covariance_roots(block.combine(self.solution.shifted_directions).T)

    def linearised(self, rows: Rows) -> Linearised:
        found = self.on_least_squares_basis(self.weighed(rows))
        return replace(found, basis=self.in_coordinates(found.basis.T).T)

    @property
    def coefficient_directions(self) -> Matrix:
        return self.in_coordinates(self.solution.directions)

    @property
    def log_likelihood(self) -> float:
        return self.log_lik

    @property
    def parameter_count(self) -> float:
        return super().parameter_count + (len(self.spread.values) if self.spread else 0)

    @property
    def _series(self) -> tuple[str | None, str | None]:
        """The columns of times and of groups."""
        return None, None

    @cached_property
    def _problem(self) -> Problem:
        return Problem.of(self.verified().plain, self.spread, *self._series)

    def unrestricted(self) -> GlsFit:
        return self._by_full_likelihood if self.reml else self

    @cached_property
    def _by_full_likelihood(self) -> GlsFit:
        problem = Problem.of(self.verified().plain, self.spread, *self._series)
        return _solved(self.plain, problem, *self._series, reml=False)

    def deviance_gain(self, at: int, value: float) -> float:
        start = self.least_squares
        held = self._problem.held(start.directions[at], (value - start.coefficients[at]) / np.sqrt(start.rss))
        deviance = held.maximum(restricted=False).deviance + self.tally.used * np.log(start.rss)
        return max(float(deviance + 2 * self.unrestricted().log_lik), 0.0)

    def own_options(self) -> dict[str, Any]:
        (time, groups), rule = self._series, self.spread and self.spread.text
        given = {"ar1": time, "groups": groups, "variance": rule, "reml": None if self.reml else False}
        return {name: value for name, value in given.items() if value is not None}

    def _error_words(self) -> list[str]:
        return [self.spread.words()] if self.spread else []

    def method(self) -> str:
        words = f"{self.title} ({'REML' if self.reml else 'maximum likelihood'})"
        if errors := self._error_words():
            words += f" with {' and '.join(errors)}"
        return words + super().method().removeprefix(self.title)

    @property
    def _counted_rows(self) -> int:
        return self.df_residual if self.reml else self.tally.used

    @property
    def _stated_sigma(self) -> float:
        """That which maximises the likelihood. As in R, standard errors always use the one over n - p."""
        return self.scale * float(np.sqrt(self.df_residual / self._counted_rows))

    def glance(self) -> dict[str, Any]:
        return {
            **self.spread_glance(self._stated_sigma),
            "df_residual": self.df_residual,
            "nobs": self.tally.used,
            **criteria(self.log_lik, self.parameter_count, self._counted_rows),
        }

    def summary_lines(self) -> list[str]:
        log_lik, aic = (format_number(self.glance()[name], 7) for name in ("log_lik", "aic"))
        scatter = replace(self, scale=self._stated_sigma).spread_lines()
        return [*scatter, f"{'Restricted log' if self.reml else 'Log'} likelihood: {log_lik},  AIC: {aic}"]

    def r_call(self, arguments: str) -> str:
        if (formula := self.spec.formula).offsets:  # nlme takes none
            left = " - ".join(r_syntax(self).expression(node) for node in (formula.response, *formula.offsets))
            right = r_syntax(self).expression(sides(rewritten(replace(formula, offsets=())))[1])
            arguments = f"I({left}) ~ {right}{arguments[arguments.rindex(', data = data') :]}"
        if self.spread:
            arguments += f", weights = {self.spread.r_call(r_syntax(self))}"
        if not self.reml:
            arguments += ', method = "ML"'
        return f"nlme::gls({arguments}, na.action = na.omit)"

    def state(self) -> dict[str, Any]:
        return (
            super().state() | self.spread_state() | {"scale": self.scale, "log_lik": self.log_lik, "ml": not self.reml}
        )

    @classmethod
    def class_for(cls, spec: DesignSpec, state: State) -> type[Model]:
        return SerialFit if state.has("time") else IndependentFit

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        fields = super().restored_fields(state, spec, tally)
        return fields | {
            **restored_spread_fields(state, spec, tally.used, fields["least_squares"].rank),
            "scale": state.number("scale", low=sys.float_info.min),
            "log_lik": state.number("log_lik"),
            "reml": not (state.has("ml") and state.flag("ml")),
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class IndependentFit(GlsFit):
    """Weighted least squares, at the estimated weights."""

    has_leverage = True

    def notes(self) -> list[str]:
        return super().notes() + self.error_notes() + self.precision_notes("spread")


@dataclass(frozen=True, eq=False, kw_only=True)
class SerialFit(GlsFit, SerialErrors):
    time: str
    series: str | None
    correlation: float  # of rows that are `spacing` apart
    spacing: float

    @property
    def phi(self) -> float:
        """The correlation of rows one unit of time apart."""
        return float(np.copysign(abs(self.correlation) ** (1 / self.spacing), self.correlation))

    @property
    def _series(self) -> tuple[str | None, str | None]:
        return self.time, self.series

    @property
    def parameter_count(self) -> float:
        return super().parameter_count + 1

    def innovations(self, residuals: Vector, times: Vector, series: Indices) -> Vector:
        return innovations(residuals, carried(self.correlation, gaps_of(times, series) / self.spacing))

    def unassumed(self) -> Collection[str]:
        return ("influence",)

    def notes(self) -> list[str]:
        return super().notes() + self.precision_notes("errors' covariance" if self.spread else "correlation")

    def _error_words(self) -> list[str]:
        return [f"AR(1) errors{self._within}", *super()._error_words()]

    @property
    def _within(self) -> str:
        return f" within each {self.series}" if self.series else ""

    def glance(self) -> dict[str, Any]:
        return {"phi": self.phi, **super().glance()}

    def summary_lines(self) -> list[str]:
        line = f"Correlation of errors one unit of {self.time} apart{self._within} (Phi): {short(self.phi)}"
        return [line, *super().summary_lines()]

    def r_call(self, arguments: str) -> str:
        form = " | ".join(r_syntax(self).name(name) for name in self._series if name)
        # R's corAR1 needs whole times, and its search stalls at zero unless some of them are 1 apart.
        structure = "corAR1" if self.spacing == 1 or self.correlation <= 0 else "corCAR1"
        return super().r_call(f"{arguments}, correlation = nlme::{structure}(form = ~ {form})")

    def state(self) -> dict[str, Any]:
        errors = {"time": self.time, "series": self.series, "correlation": self.correlation, "spacing": self.spacing}
        return super().state() | errors

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        return super().restored_fields(state, spec, tally) | {
            "time": state.text("time", spec.reader.slots),
            "series": state.text("series", spec.kinds) if state.has("series") else None,
            "correlation": state.number("correlation", low=-1, high=1),
            "spacing": state.number("spacing", low=sys.float_info.min),
        }


def _series_nodes(ar1: object, groups: object) -> list[Node]:
    if ar1 is None and groups is None:
        return []
    if not isinstance(ar1, str):
        raise OptionError(
            f"A series needs the name of the column that holds each row's time, as in {option('ar1', 'year')}."
        )
    if groups is None:
        return [column(ar1)]
    if not isinstance(groups, str) or groups == ar1:
        raise OptionError(
            "groups must name the column that tells the series apart, as in "
            f"{option('groups', 'tree', flag='--series')}."
        )
    return [column(ar1), as_factor(column(groups))]


def _solved(start: LeastSquares, problem: Problem, time: str | None, groups: str | None, reml: bool) -> GlsFit:
    found, solution = problem.maximum(reml), start.solution
    r, unit = found.triangle, np.sqrt(solution.rss)
    root = lapack.dtrtri(r[:-1, :-1])[0]
    scale = float(r[-1, -1] * unit / np.sqrt(start.df_residual))
    log_lik = -found.deviance / 2 - kept_rows(r, start.tally.used, reml) * np.log(unit)
    if reml:
        log_lik -= np.log(solution.triangle.r.diagonal()[: solution.size][solution.kept]).sum()
    fields = {
        "predictor": solution.predictor_of(solution.effects + root @ r[:-1, -1] * unit),
        "root": np.ascontiguousarray(root * scale),
        "scale": scale,
        "log_lik": float(log_lik),
        "reml": reml,
        "spread": found.spread,
        "precision": problem.precision(found, reml),
    }
    if found.peak is None or problem.steps is None:
        return IndependentFit.after(start, **fields)
    series = {"time": time, "series": groups, "correlation": found.peak.correlation, "spacing": problem.steps.spacing}
    return SerialFit.after(start, **fields, **series)
