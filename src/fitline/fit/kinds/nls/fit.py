"""Curves whose formula is arithmetic on columns and parameters, fitted by least squares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.data.sources.source import Source
from fitline.design.formula import curve, meaning, shorthand
from fitline.design.formula.nodes import Node, column_names
from fitline.design.formula.random import has_random_terms
from fitline.design.formula.terms import Formula, mentioned_names, sides
from fitline.design.reader import Rows, Tally
from fitline.design.spec import PRECISION, DesignSpec
from fitline.errors import FormulaError, ModelError, OptionError, listing
from fitline.fit.capabilities import Combinations, Curved, Likelihood, VaryingParameter
from fitline.fit.kinds.nls import refits
from fitline.fit.kinds.nls.curve import Curve, arithmetic, inputs_formula
from fitline.fit.kinds.nls.estimation import fitted_fields
from fitline.fit.kinds.nls.level_ranges import LevelRanges, restored_ranges
from fitline.fit.kinds.nls.problem import Problem
from fitline.fit.kinds.nls.r_code import r_arguments
from fitline.fit.model import SavedFormula
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.r_code import r_syntax
from fitline.fit.registry import register
from fitline.fit.residuals import Linearised, Residuals, weighted
from fitline.fit.saving.state import State, require
from fitline.fit.spread.functions import VARIANCE, spread_named
from fitline.fit.summary import scatter_lines
from fitline.inference.estimates import Alternative, Estimates
from fitline.inference.goodness import criteria, log_likelihood
from fitline.inference.wald import FTest, added_squares
from fitline.spelling import option, option_name, profile_intervals

BETTER_FIT = 1e-4  # a refit that lowers the deviance by more has found another minimum


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class CurveFit(Curved, Likelihood, Combinations):
    """Its design holds the plain columns that the curve reads."""

    kind, title = "nls", "nonlinear least squares"
    takes = (
        Option("start", "a starting value.", dict, "NAME=VALUE"),
        Option("lower", "the lowest value of a parameter.", dict, "NAME=VALUE"),
        Option("upper", "the highest value of a parameter.", dict, "NAME=VALUE"),
        WEIGHTS,
        replace(VARIANCE, implies_kind=False),
    )

    curve: Curve
    values: Vector
    directions: Matrix  # the inverse of the derivatives' triangle
    rss: float
    steps: int
    start: Mapping[str, float] | None
    ranges: Sequence[LevelRanges] = ()
    equivalent: Vector | None = None  # other values that fit as well
    limit_rss: float | None = None  # lower squares at a limit that has no estimates

    @classmethod
    def fit(
        cls,
        formula: str,
        source: Source,
        start: Any = None,
        weights: Any = None,
        lower: Any = None,
        upper: Any = None,
        variance: Any = None,
        **_: Any,
    ) -> Any:
        if has_random_terms(formula):
            raise FormulaError("Random effects need lmer or glmer, and nls takes none. A logical 'or' goes inside I().")
        if variance is None:
            return cls(**fitted_fields(formula, source, start, weights, lower, upper))
        from fitline.fit.kinds.nls.spread import SpreadCurveFit

        if weights is not None:
            raise OptionError(
                f"{option_name('weights')} state the spread, and {option_name('variance')} estimates it. Give only "
                "one of them."
            )
        spread = spread_named(variance, source.names)
        return SpreadCurveFit.after(cls(**fitted_fields(formula, source, start, None, lower, upper, spread)), spread)

    @classmethod
    def class_for(cls, spec: DesignSpec, state: State) -> type[CurveFit]:
        from fitline.fit.kinds.nls.spread import SpreadCurveFit

        return SpreadCurveFit if state.has("spread") else cls

    @classmethod
    def sought_names(cls, formula: str, options: Mapping[str, Any]) -> tuple[str, ...]:
        """A name on the right may be a parameter, unless `start` lists those."""
        if isinstance(start := options.get("start"), dict):
            parameters = {*start, *shorthand.declared_parameters(sides(formula)[1])}
            return tuple(name for name in mentioned_names(formula) if name not in parameters)
        return tuple(column_names(sides(formula)[0]))

    @property
    def parameters(self) -> Sequence[str]:
        return self.curve.names

    def curve_text(self, levels: Mapping[str, str], number: Callable[[float], str]) -> str:
        return self.curve.text_with(self.values, levels, number)

    @property
    def at_bound(self) -> Mask:
        return self.curve.bounds.reached(self.values)

    @property
    def aliased(self) -> Mask:
        return np.zeros(self.rank, bool)

    @property
    def rank(self) -> int:
        return len(self.values)

    @property
    def sigma(self) -> float:
        return float(np.sqrt(self.rss / self.df_residual)) if self.df_residual else np.nan

    def own_options(self) -> dict[str, Any]:
        bounds = {name: values for name, values in self._given_bounds().items() if values}
        return {"start": self.start and dict(self.start), **bounds, **super().own_options()}

    def _given_bounds(self) -> dict[str, dict[str, float]]:
        return {"lower": dict(self.curve.lower), "upper": dict(self.curve.upper)}

    def _roots(self, directions: Matrix) -> Matrix:
        return self.errors.roots(directions) if self.errors else directions * (self.sigma or np.nan)

    def df_of(self, directions: Matrix) -> Vector | float:
        return self.errors.df_of(directions) if self.errors else self.df

    def _estimated(self, labels: Sequence[str], values: Vector, directions: Matrix) -> Estimates:
        errors = np.linalg.norm(self._roots(directions), axis=1)
        return Estimates(list(labels), values, errors, self.df_of(directions), shows_df=self.df_varies)

    def estimates(self) -> Estimates:
        found = self._estimated(self.parameters, self.values, self.directions)
        # The others keep the errors that they have while it is free, since the truth may lie just inside the bound.
        return replace(found, std_error=np.where(self.at_bound, np.nan, found.std_error), bounds=self.curve.bounds)

    def covariance(self) -> Matrix:
        roots = np.where(self.at_bound[:, None], np.nan, self._roots(self.directions))
        return np.asarray(roots @ roots.T)

    def combined(self, labels: Sequence[str], multipliers: Matrix, null: Vector, side: Alternative) -> Estimates:
        found = self._estimated(labels, multipliers @ self.values, self._tested(multipliers))
        return replace(found, null=null, alternative=side)

    def joint_test(self, multipliers: Matrix, null: Vector) -> FTest:
        directions, departures = self._tested(multipliers), multipliers @ self.values - null
        if self.errors:
            return self.errors.test(directions, departures)
        return FTest(added_squares(self._roots(directions), departures) / len(null), len(null), self.df)

    def _tested(self, multipliers: Matrix) -> Matrix:
        if stuck := list(compress(self.parameters, self.at_bound & multipliers.any(axis=0))):
            raise ModelError(
                f"A Wald test does not hold at a bound, as for {listing(stuck)}. Use {profile_intervals()}, or fit "
                "without the bound."
            )
        return np.asarray(multipliers @ self.directions)

    def profile_scales(self) -> Vector:
        return np.asarray(np.linalg.norm(self._roots(self.directions), axis=1))

    def scatter(self) -> float:
        self.require_own_errors()
        return self.sigma

    def glance(self) -> dict[str, Any]:
        rows = self.tally.used
        spread = {"sigma": self.sigma, "rmse": float(np.sqrt(self.rss / self.tally.total_weight)), "deviance": self.rss}
        return {
            **spread,
            "df_residual": self.df_residual,
            "nobs": rows,
            **criteria(self.log_likelihood, self.parameter_count, rows),
        }

    @property
    def log_likelihood(self) -> float:
        return float(log_likelihood(self.rss, self.tally.used, self.tally.log_weight))

    def deviance_gain(self, at: int, value: float) -> float:
        if not self.rss:
            return np.nan
        _, held = refits.when_held(self._problem(), self.values, self.directions * self.sigma, at, value)
        gain = (held - self.rss) / self.sigma**2
        if gain < -BETTER_FIT:
            raise ModelError(
                f"The curve fits better with {self.parameters[at]} at {value:g} than at its estimate. Fit it again "
                f"with that value in {option('start')}, or with no start."
            )
        return max(gain, 0.0)

    def predicted_without(self, position: int) -> float:
        return refits.predicted_without(self._problem(), self.values, position)

    def _problem(self) -> Problem:
        return Problem(self.verified(), self.curve, self._rounding)

    @property
    def _rounding(self) -> float:
        """About the rounding error of the residuals: each parameter's last digit moves the curve by so much."""
        derivatives = np.linalg.norm(np.linalg.inv(self.directions), axis=0)
        return PRECISION * float(self.sigma + derivatives @ np.abs(self.values))

    @property
    def coefficient_directions(self) -> Matrix:
        return self.directions

    def evaluate(self, rows: Rows) -> tuple[Vector, Vector]:
        found = self.curve.with_derivatives(self.values, rows)
        return found[-1], np.linalg.norm(self._roots(found[:-1].T @ self.directions), axis=1)

    def unsupported(self, rows: Rows) -> Mask:
        return np.asarray(np.any([one.beyond(rows) for one in self.ranges], axis=0))

    def known_span(self, name: str, setting: Mapping[str, Any]) -> tuple[float, float]:
        lows, highs = zip(self.span(name), *(one.span(name, setting) for one in self.ranges), strict=True)
        return max(lows), min(highs)

    def row_df(self, rows: Rows) -> Vector | float:
        slopes = self.curve.with_derivatives(self.values, rows)[:-1]
        return self.df_of(slopes.T @ self.directions)

    def linearised(self, rows: Rows) -> Linearised:
        found, observed = (
            self.curve.with_derivatives(self.values, rows),
            self.spec.response(rows.scope),
        )
        residuals = observed - found[-1] if self.rss else np.zeros(len(observed))
        basis = weighted(self.directions.T @ found[:-1], rows.weights)
        return Residuals.normal(observed, residuals, rows.weights).beside(basis)

    def varying_parameters(self) -> list[VaryingParameter]:
        return self.curve.varying_parameters()

    def method(self) -> str:
        bounds = self.curve.bounds_in_words()
        return f"{super().method()}, keeping {listing(bounds)}" if bounds else super().method()

    def notes(self) -> list[str]:
        if not self.rss:
            return [
                "The fit is exact, to within rounding, so there are no standard errors or tests.",
                *self._solution_notes(),
            ]
        return [
            "Standard errors and bands are approximate: they take the curve as linear in its parameters. Where the "
            f"data barely settle one, {profile_intervals()} is more reliable.",
            *self.error_notes(),
            *self._solution_notes(),
        ]

    def _solution_notes(self) -> list[str]:
        notes = []
        for name, value in compress(zip(self.parameters, self.values, strict=True), self.at_bound):
            notes.append(
                f"{name} is at its bound, {value:g}, where a standard error, a test and a Wald interval do not hold. "
                f"{profile_intervals()} gives its interval."
            )
        if self.equivalent is not None:
            values = zip(self.parameters, self.equivalent, strict=True)
            other = ", ".join(f"{name} = {value:.4g}" for name, value in values)
            notes.append(f"Another solution fits equally well: {other}. Give it in {option('start')} to get that one.")
        if self.limit_rss is not None:
            notes.append(
                f"This is the best fit that has estimates. The residual squares fall from {self.rss:.4g} to "
                f"{self.limit_rss:.4g}, which is within chance, at a limit of the curve such as a step or a line. The "
                "data say little about its shape."
            )
        return notes

    def summary_lines(self) -> list[str]:
        return scatter_lines(self)

    def r_call(self, arguments: str) -> str:
        return f"nls({r_arguments(self.curve, self.values, arguments, r_syntax(self))})"

    def state(self) -> dict[str, Any]:
        estimates = {"parameters": self.curve.symbols, "values": self.values, "directions": self.directions}
        others: dict[str, Any] = {"equivalent": self.equivalent, "limit_rss": self.limit_rss, **self._given_bounds()}
        others["ranges"] = [one.state() for one in self.ranges]
        return estimates | others | {"rss": self.rss, "steps": self.steps, "start": self.start}

    @classmethod
    def restored_formula(cls, saved: SavedFormula, state: State) -> tuple[Formula, Node | None]:
        parameters, right = state.texts("parameters"), sides(saved.text)[1]
        require(
            parameters and set(shorthand.indices(right)) <= set(parameters) <= set(column_names(arithmetic(right))),
            "parameters",
        )
        curve.fixed_parts(arithmetic(right), parameters)
        return inputs_formula(saved.text, parameters, meaning.PI in saved.columns), saved.weights

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        def numbers(name: str) -> dict[str, float]:
            return {key: state.part(name).number(key) for key in state.part(name).values} if state.has(name) else {}

        fitted = Curve(spec, state.texts("parameters"), numbers("lower"), numbers("upper"))
        parameters = fitted.names
        require(len(parameters) <= tally.used, "parameters")
        require({*fitted.lower, *fitted.upper} <= {*fitted.symbols, *parameters}, "bounds")
        return {
            "curve": fitted,
            "ranges": restored_ranges(state, fitted, len(tally.lowest)),
            "values": state.vector("values", len(parameters)),
            "directions": state.square("directions", len(parameters)),
            "rss": state.number("rss", low=0),
            "steps": state.count("steps"),
            "start": numbers("start") or None,
            "limit_rss": state.number("limit_rss", low=0) if state.has("limit_rss") else None,
            "equivalent": state.vector("equivalent", len(parameters)) if state.has("equivalent") else None,
        }
