"""Curves whose formula is arithmetic on columns and parameters, fitted by least squares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.sources.source import Source
from fitline.design.formula import curve, meaning
from fitline.design.formula.nodes import Node, column, column_names, spelled
from fitline.design.formula.random import has_random_terms
from fitline.design.formula.terms import Formula, mentioned_names, sides
from fitline.design.reader import Rows, Tally
from fitline.design.spec import PRECISION, DesignSpec
from fitline.errors import FormulaError, ModelError, OptionError, counted, nearest, quoted
from fitline.fit.capabilities import Curved, Likelihood
from fitline.fit.kinds.nls import refits
from fitline.fit.kinds.nls.best import best_fit
from fitline.fit.kinds.nls.problem import Problem, with_derivatives
from fitline.fit.least_squares import fit_design
from fitline.fit.model import SavedFormula
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.registry import register
from fitline.fit.residuals import Linearised, Residuals, weighted
from fitline.fit.saving.state import State, require
from fitline.fit.summary import scatter_lines
from fitline.fit.weights import attach_weights
from fitline.inference.estimates import Estimates
from fitline.inference.goodness import criteria, log_likelihood

BETTER_FIT = 1e-4  # a refit that lowers the deviance by more has found another minimum


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class CurveFit(Curved, Likelihood):
    """Its design holds the plain columns that the curve reads."""

    kind, title = "nls", "nonlinear least squares"
    takes = (Option("start", "a starting value.", dict, "NAME=VALUE"), WEIGHTS)

    parameters: Sequence[str]
    values: Vector
    directions: Matrix  # the inverse of the derivatives' triangle
    rss: float
    steps: int
    start: Mapping[str, float] | None
    equivalent: Vector | None = None  # other values that fit as well
    limit_rss: float | None = None  # lower squares at a limit that has no estimates

    @classmethod
    def fit(cls, formula: str, source: Source, start: Any = None, weights: Any = None, **_: Any) -> Self:
        if has_random_terms(formula):
            raise FormulaError("Random effects need lmer or glmer, and nls takes none. A logical 'or' goes inside I().")
        return cls(**_least_squares(formula, source, start, weights))

    @classmethod
    def sought_names(cls, formula: str, options: Mapping[str, Any]) -> tuple[str, ...]:
        """A name on the right may be a parameter, unless `start` lists those."""
        if isinstance(start := options.get("start"), dict):
            return tuple(name for name in mentioned_names(formula) if name not in start)
        return tuple(column_names(sides(formula)[0]))

    @property
    def rank(self) -> int:
        return len(self.values)

    @property
    def sigma(self) -> float:
        return float(np.sqrt(self.rss / self.df_residual)) if self.df_residual else np.nan

    def options(self) -> dict[str, Any]:
        return {"start": self.start and dict(self.start), **super().options()}

    def _roots(self, directions: Matrix) -> Matrix:
        return self.errors.roots(directions) if self.errors else directions * (self.sigma or np.nan)

    def estimates(self) -> Estimates:
        errors = np.linalg.norm(self._roots(self.directions), axis=1)
        df = self.errors.df_of(self.directions) if self.errors else self.df
        return Estimates(list(self.parameters), self.values, errors, df, shows_df=self.df_varies)

    def covariance(self) -> Matrix:
        roots = self._roots(self.directions)
        return roots @ roots.T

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
        held = refits.squares_when_held(self._problem(), self.values, self.directions * self.sigma, at, value)
        gain = (held - self.rss) / self.sigma**2
        if gain < -BETTER_FIT:
            raise ModelError(
                f"The curve fits better with {self.parameters[at]} at {value:g} than at its estimate. Fit it again "
                "with that value in start=, or with no start."
            )
        return max(gain, 0.0)

    def predicted_without(self, position: int) -> float:
        return refits.predicted_without(self._problem(), self.values, position)

    def _problem(self) -> Problem:
        return Problem(self.verified(), self.parameters, self._rounding)

    @property
    def _rounding(self) -> float:
        """About the rounding error of the residuals: each parameter's last digit moves the curve by so much."""
        derivatives = np.linalg.norm(np.linalg.inv(self.directions), axis=0)
        return PRECISION * float(self.sigma + derivatives @ np.abs(self.values))

    @property
    def coefficient_directions(self) -> Matrix:
        return self.directions

    def evaluate(self, rows: Rows) -> tuple[Vector, Vector]:
        found = with_derivatives(self.formula, self.parameters, self.values, rows)
        return found[-1], np.linalg.norm(self._roots(found[:-1].T @ self.directions), axis=1)

    def row_df(self, rows: Rows) -> Vector | float:
        slopes = with_derivatives(self.formula, self.parameters, self.values, rows)[:-1]
        return self.errors.df_of(slopes.T @ self.directions) if self.errors else self.df

    def linearised(self, rows: Rows) -> Linearised:
        found, observed = (
            with_derivatives(self.formula, self.parameters, self.values, rows),
            self.spec.response(rows.scope),
        )
        residuals = observed - found[-1] if self.rss else np.zeros(len(observed))
        basis = weighted(self.directions.T @ found[:-1], rows.weights)
        return Residuals.normal(observed, residuals, rows.weights).beside(basis)

    def notes(self) -> list[str]:
        if not self.rss:
            return [
                "The fit is exact, to within rounding, so there are no standard errors or tests.",
                *self._other_fits(),
            ]
        return [
            "Standard errors and bands are approximate: they take the curve as linear in its parameters. Where the "
            "data barely settle one, confint(method='profile') is more reliable.",
            *self.error_notes(),
            *self._other_fits(),
        ]

    def _other_fits(self) -> list[str]:
        notes = []
        if self.equivalent is not None:
            values = zip(self.parameters, self.equivalent, strict=True)
            other = ", ".join(f"{name} = {value:.4g}" for name, value in values)
            notes.append(f"Another solution fits equally well: {other}. Give it in start= to get that one.")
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
        values = zip(self.parameters, self.values, strict=True)
        return (
            f"nls({arguments}, start = list({', '.join(f'{spelled(name)} = {value:.6g}' for name, value in values)}))"
        )

    def state(self) -> dict[str, Any]:
        estimates = {"parameters": self.parameters, "values": self.values, "directions": self.directions}
        others = {"equivalent": self.equivalent, "limit_rss": self.limit_rss}
        return estimates | others | {"rss": self.rss, "steps": self.steps, "start": self.start}

    @classmethod
    def restored_formula(cls, saved: SavedFormula, state: State) -> tuple[Formula, Node | None]:
        parameters, right = state.texts("parameters"), sides(saved.text)[1]
        require(parameters and set(parameters) <= set(column_names(right)), "parameters")
        curve.fixed_parts(right, parameters)
        return inputs_formula(saved.text, parameters, meaning.PI in saved.columns), saved.weights

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        parameters, start = state.texts("parameters"), None
        require(len(parameters) <= tally.used, "parameters")
        if state.has("start"):
            start = {name: state.part("start").number(name) for name in state.part("start").values}
        return {
            "parameters": parameters,
            "values": state.vector("values", len(parameters)),
            "directions": state.square("directions", len(parameters)),
            "rss": state.number("rss", low=0),
            "steps": state.count("steps"),
            "start": start,
            "limit_rss": state.number("limit_rss", low=0) if state.has("limit_rss") else None,
            "equivalent": state.vector("equivalent", len(parameters)) if state.has("equivalent") else None,
        }


def inputs_formula(text: str, parameters: Sequence[str], has_pi: bool) -> Formula:
    """The formula whose terms are the plain columns that the curve reads."""
    response, right = sides(text)
    inputs = tuple(
        column(name) for name in column_names(right) if name not in parameters and (has_pi or name != meaning.PI)
    )
    return Formula(
        text=f"{response.text} ~ {right.text}",
        response=response,
        intercept=True,
        terms=tuple((node,) for node in inputs),
        offsets=(),
        variables=inputs,
        removed=(),
        dotted=(),
    )


def _least_squares(formula: str, source: Source, start: Any, weights: Any) -> dict[str, Any]:
    right = sides(formula)[1]
    names = _parameters(right, source, start)
    parts = curve.fixed_parts(right, names)
    if learners := meaning.learners(*parts):
        raise FormulaError(f"A curve cannot hold {learners[0].text}. Write the number in its place.")
    source, weight = attach_weights(source, weights)
    inputs = inputs_formula(formula, names, meaning.PI in source.names)
    kinds = source.kinds(meaning.roles(inputs.variables))
    for part in parts:
        meaning.require_number(part, kinds, "The curve")
    plain = fit_design(inputs, weight, source)
    if plain.tally.used < len(names):
        raise ModelError(
            f"{counted(len(names), 'parameter')} cannot be estimated from {counted(plain.tally.used, 'row')}."
        )
    given = np.array([float((start or {}).get(name, np.nan)) for name in names])
    rounding = float(plain.solution.triangle.rounding[plain.spec.size])
    problem = Problem(plain.on(source), names, min(rounding, PRECISION / plain.spec.precision[-1] * rounding))
    found, equivalent, limit_rss = best_fit(problem, given)
    rss = found.rss if np.sqrt(found.rss) > rounding and plain.tally.used > len(names) else 0.0
    chosen = start and {name: float(value) for name, value in start.items()}
    estimates = {"parameters": names, "values": found.values, "directions": found.directions}
    others = {"equivalent": equivalent, "limit_rss": limit_rss}
    return plain.shared_fields() | estimates | others | {"rss": rss, "steps": found.steps, "start": chosen}


def _parameters(right: Node, source: Source, start: Any) -> list[str]:
    """Those in `start`, and every other name that is not a column."""
    if start is not None and not (
        isinstance(start, Mapping)
        and all(isinstance(value, Real) and np.isfinite(float(value)) for value in start.values())
    ):
        raise OptionError(f"start must give a number for each parameter, as in {{'a': 1, 'b': 0.5}}, not {start!r}.")
    mentioned = column_names(right)
    for name in start or {}:
        if name not in mentioned:
            raise OptionError(f"The curve has no parameter {quoted(name)}. {nearest(str(name), mentioned, 'names')}")
    names = list(
        dict.fromkeys([*(start or {}), *(name for name in mentioned if name not in {*source.names, meaning.PI})])
    )
    if not names:
        raise FormulaError("The curve has no parameter to estimate. Write one such as y ~ a * exp(b * x).")
    if set(mentioned) <= {*names, meaning.PI}:
        raise FormulaError(f"The curve uses no column of the data. {nearest(names[-1], source.names, 'columns')}")
    return names
