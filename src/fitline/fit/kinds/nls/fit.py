"""Curves whose formula is arithmetic on columns and parameters, fitted by least squares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from operator import add
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Matrix, Vector
from fitline.data.sources.source import Source
from fitline.design.formula import curve, meaning
from fitline.design.formula.nodes import Node, column, column_names, spelled
from fitline.design.formula.terms import Formula, mentioned_names, sides
from fitline.design.reader import Rows, Tally
from fitline.design.spec import PRECISION, DesignSpec
from fitline.errors import FormulaError, ModelError, OptionError, counted, listing, nearest, quoted
from fitline.fit.capabilities import Likelihood, Linearisation, Linearised
from fitline.fit.kinds.nls import starts
from fitline.fit.least_squares import LeastSquares, fit_design
from fitline.fit.model import Model, SavedFormula, weighted
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.registry import register
from fitline.fit.saving.state import State, require
from fitline.fit.summary import scatter_lines
from fitline.fit.weights import attach_weights
from fitline.inference.estimates import Estimates
from fitline.inference.goodness import criteria, log_likelihood
from fitline.linalg.marquardt import Minimum, identifiable, minimise

SEARCHED_ROWS = 200
PILOT_ROWS = 5000


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class CurveFit(Linearisation, Likelihood):
    """Its design holds the plain columns that the curve reads."""

    kind, title = "nls", "nonlinear least squares"
    takes = (Option("start", "a starting value.", dict, "NAME=VALUE"), WEIGHTS)

    parameters: Sequence[str]
    values: Vector
    directions: Matrix  # the inverse of the derivatives' triangle
    rss: float
    steps: int
    start: Mapping[str, float] | None

    @classmethod
    def fit(cls, formula: str, source: Source, start: Any = None, weights: Any = None, **_: Any) -> Self:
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
        fit, free = self.verified(), np.arange(self.rank) != at
        covariance = self.directions @ self.directions[at]
        values = self.values + covariance / covariance[at] * (value - self.values[at])

        def triangle_at(others: Vector) -> Matrix:
            values[free] = others
            whole = _triangle(fit, self.parameters, values)
            return np.asarray(np.linalg.qr(whole[:, np.append(free, True)], mode="r"))

        found = minimise(triangle_at, values[free], PRECISION * self.sigma, np.zeros(self.rank - 1, bool))
        return (found.rss - self.rss) / (self.sigma or np.nan) ** 2

    @property
    def coefficient_directions(self) -> Matrix:
        return self.directions

    def evaluate(self, rows: Rows) -> tuple[Vector, Vector]:
        found = _with_derivatives(self.formula, self.parameters, self.values, rows)
        return found[-1], np.linalg.norm(self._roots(found[:-1].T @ self.directions), axis=1)

    def row_df(self, rows: Rows) -> Vector | float:
        slopes = _with_derivatives(self.formula, self.parameters, self.values, rows)[:-1]
        return self.errors.df_of(slopes.T @ self.directions) if self.errors else self.df

    def linearised(self, rows: Rows) -> Linearised:
        found, observed = (
            _with_derivatives(self.formula, self.parameters, self.values, rows),
            self.spec.response(rows.scope),
        )
        residuals = observed - found[-1] if self.rss else np.zeros(len(observed))
        pearson = weighted(residuals, rows.weights)
        basis = weighted(self.directions.T @ found[:-1], rows.weights)
        return Linearised(
            predictor=found[-1],
            observed=observed,
            residuals=residuals,
            weights=rows.weights,
            pearson=pearson,
            deviance=pearson,
            basis=basis,
        )

    def notes(self) -> list[str]:
        if not self.rss:
            return ["The fit is exact, to within rounding, so there are no standard errors or tests."]
        return [
            "Standard errors and bands are approximate: they take the curve as linear in its parameters. Where the "
            "data barely settle one, confint(method='profile') is more reliable.",
            *self.error_notes(),
        ]

    def summary_lines(self) -> list[str]:
        return scatter_lines(self)

    def r_call(self, arguments: str) -> str:
        values = zip(self.parameters, self.values, strict=True)
        return (
            f"nls({arguments}, start = list({', '.join(f'{spelled(name)} = {value:.6g}' for name, value in values)}))"
        )

    def state(self) -> dict[str, Any]:
        estimates = {"parameters": self.parameters, "values": self.values, "directions": self.directions}
        return estimates | {"rss": self.rss, "steps": self.steps, "start": self.start}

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
        }


def _with_derivatives(formula: str, names: Sequence[str], values: Vector, rows: Rows) -> Matrix:
    """A row for the derivative by each parameter, and then the curve itself."""
    value, slopes = curve.evaluate(sides(formula)[1], rows.scope, dict(zip(names, values, strict=True)), names)
    found = np.empty((len(names) + 1, len(rows.scope.positions)))
    for at, each in enumerate([*(slopes[name] for name in names), value]):
        found[at] = each
    return found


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
    work, rounding = plain.on(source), float(plain.solution.triangle.rounding[plain.spec.size])
    work.fold(lambda rows: sum(len(rows.scope.finite(part)) for part in parts), add)  # names a row with a log of zero
    found = _best(work, names, given, min(rounding, PRECISION / plain.spec.precision[-1] * rounding))
    directions = np.ascontiguousarray(lapack.dtrtri(found.triangle[:-1, :-1])[0])
    rss = found.rss if np.sqrt(found.rss) > rounding and plain.tally.used > len(names) else 0.0
    chosen = start and {name: float(value) for name, value in start.items()}
    estimates = {"parameters": names, "values": found.values, "directions": directions}
    return plain.shared_fields() | estimates | {"rss": rss, "steps": found.steps, "start": chosen}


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


def _best(plain: LeastSquares, names: Sequence[str], given: Vector, rounding: float) -> Minimum:
    """From the given start, and from starts of our own where that is incomplete or leads nowhere."""
    right = sides(plain.formula)[1]
    sampled = plain.tally.used > 2 * PILOT_ROWS or plain.source.streamed
    linear, pilot = starts.linear_parameters(right, names), plain.thinned(PILOT_ROWS) if sampled else plain

    def descents(fit: LeastSquares, values: Vector, near: bool = False) -> list[Minimum]:
        tried = []
        for solved in [linear, np.zeros_like(linear)] if linear.any() else [linear]:
            tried.append(minimise(lambda at: _triangle(fit, names, at), values, rounding, solved, near))
            if tried[-1].converged and identifiable(tried[-1].triangle):
                break
        return tried

    def sound(tried: list[Minimum]) -> list[Minimum]:
        return sorted((one for one in tried if one.converged and identifiable(one.triangle)), key=lambda one: one.rss)

    tried = [] if np.isnan(given).any() else descents(pilot, given)
    for i, j in combinations(np.flatnonzero(~linear), 2) if sound(tried) else ():
        # Interchangeable terms, such as two exponentials, keep the order in which the start has their rates.
        if (given[i] - given[j]) * ((values := sound(tried)[0].values.copy())[i] - values[j]) < 0:
            values[[i, j]] = values[[j, i]]
            tried = sound(descents(pilot, values)) + tried
    if not sound(tried):
        few = plain.thinned(SEARCHED_ROWS)
        chunk = few.source.fold(plain.spec.reader.request, lambda chunk: chunk, lambda first, _: first)
        with np.errstate(all="ignore"):
            scope = plain.spec.reader.usable(chunk, slice(0, chunk.rows), plain.spec.learnt).scope
            fixed = given if np.isnan(given).any() else given * np.nan
            found = starts.search(right, names, fixed, scope, plain.spec.response(scope))
        tried += [one for values in found for one in descents(pilot, values)]
    if sampled and (near := sound(tried) or [one for one in tried if np.isfinite(one.rss)]):
        tried = descents(plain, near[0].values, near=True)
    lowest = min((one.rss for one in tried if np.isfinite(one.rss)), default=np.inf)
    if (good := sound(tried)) and good[0].rss <= lowest * (1 + 1e-6) + rounding**2:
        # Of equal minima, such as those that differ in a sign, the first comes from the most likely start.
        return next(
            one
            for one in tried
            if any(one is other for other in good) and one.rss <= good[0].rss * (1 + 1e-8) + rounding**2
        )
    if not np.isfinite(lowest):
        raise ModelError(
            "The curve is infinite or undefined at every start that was tried. Give other values in start=."
        )
    raise ModelError(
        f"The fit did not converge: the data do not settle {listing(names)}. Either two parameters do the same job, a "
        "name that was meant as a column is misspelt, or the best curve lies at a limit, as when the data never level "
        "off. Try a simpler curve, or other values in start=."
    )


def _triangle(fit: Model, names: Sequence[str], values: Vector) -> Matrix:
    upper = np.tri(len(names) + 1).T

    def reduced(columns: Matrix) -> Matrix:
        r = np.zeros((len(names) + 1, len(names) + 1))
        if columns.size:
            found = lapack.dgeqrf(columns, overwrite_a=True)[0][: len(r)]
            r[: len(found)] = found * upper[: len(found)]
        return r

    def step(rows: Rows) -> Matrix:
        found = _with_derivatives(fit.formula, names, values, rows)
        np.subtract(fit.spec.response(rows.scope), found[-1], out=found[-1])
        return reduced(weighted(found, rows.weights).T)

    return fit.fold(step, lambda first, second: reduced(np.vstack([first, second])), 8 * len(names) + 64)
