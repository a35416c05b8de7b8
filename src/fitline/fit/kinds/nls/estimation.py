"""From a formula, the caller's options and the rows to a curve's least-squares estimates."""

from typing import Any

import numpy as np

from fitline.data.sources.source import Source
from fitline.design.formula import curve, meaning
from fitline.design.formula.terms import sides
from fitline.design.spec import PRECISION
from fitline.errors import FormulaError, ModelError, counted
from fitline.fit.kinds.nls import asked
from fitline.fit.kinds.nls.best import best_fit
from fitline.fit.kinds.nls.curve import Curve, arithmetic, inputs_formula
from fitline.fit.kinds.nls.level_ranges import level_ranges
from fitline.fit.kinds.nls.problem import Problem
from fitline.fit.least_squares import fit_design
from fitline.fit.spread.functions import Spread, further_columns
from fitline.fit.weights import attach_weights


def fitted_fields(
    formula: str, source: Source, start: Any, weights: Any, lower: Any, upper: Any, spread: Spread | None = None
) -> dict[str, Any]:
    """Those of a `CurveFit`. A `spread` only adds its columns to those that a row must have."""
    right, start = sides(formula)[1], asked.numbers_by_name("start", start)
    lower, upper = asked.numbers_by_name("lower", lower, -np.inf), asked.numbers_by_name("upper", upper, np.inf)
    symbols = asked.symbols_of(right, source, start)
    parts = curve.fixed_parts(arithmetic(right), symbols)
    if learners := meaning.learners(*parts):
        raise FormulaError(f"A curve cannot hold {learners[0].text}. Write the number in its place.")
    source, weight = attach_weights(source, weights)
    inputs = inputs_formula(formula, symbols, meaning.PI in source.names)
    kinds = source.kinds(meaning.roles(inputs.variables))
    for part in parts:
        meaning.require_number(part, kinds, "The curve")
    plain = fit_design(inputs, weight, source, further_columns(inputs, [], spread))
    fitted = Curve(plain.spec, symbols, lower, upper)
    names, given = fitted.names, asked.starting_values(fitted, start)
    if plain.tally.used < len(names):
        raise ModelError(
            f"{counted(len(names), 'parameter')} cannot be estimated from {counted(plain.tally.used, 'row')}."
        )
    rounding = float(plain.solution.triangle.rounding[plain.spec.size])
    problem = Problem(plain.on(source), fitted, min(rounding, PRECISION / plain.spec.precision[-1] * rounding))
    found, equivalent, limit_rss = best_fit(problem, given)
    rss = found.rss if np.sqrt(found.rss) > rounding and plain.tally.used > len(names) else 0.0
    estimates = {"curve": fitted, "values": found.values, "directions": found.directions}
    others = {"equivalent": equivalent, "limit_rss": limit_rss, "ranges": level_ranges(problem.model, fitted)}
    return plain.shared_fields() | estimates | others | {"rss": rss, "steps": found.steps, "start": start or None}
