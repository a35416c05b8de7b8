"""The equation of one line of a plot, with its level and the other predictors' values put in."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from fitline.analysis.marginal.grid import Grid
from fitline.arrays import Vector
from fitline.data.numerals import rough
from fitline.design.bases.polynomial import Polynomial
from fitline.design.bases.table import bases_in
from fitline.design.formula.nodes import Node, column_names
from fitline.design.formula.parser import parse_expression
from fitline.design.scope import Scope
from fitline.fit.capabilities import Curved, LinearPredictor

DIGITS, MOST_DIGITS = 4, 15
CLOSE = 5e-3  # of the line's rise: a quadratic in years needs more digits than usual to come so near
EXACT = 1e-7
PLACES = 40


def line_equation(grid: Grid, name: str, setting: Mapping[str, Any]) -> str | None:
    """None if the line has no short one, as a spline has not."""
    fit = grid.fit
    left = fit.spec.formula.response.text.strip("`")
    chunk = grid.chunk({**setting, name: (np.linspace(*fit.span(name), PLACES), np.arange(PLACES))}, PLACES)
    if isinstance(fit, Curved):
        levels = {other: values[0] for other, (values, _) in setting.items() if other in grid.levels}
        return f"{left} = {_curve_that_gives(fit, levels, grid.rows(chunk).scope)}"
    if not isinstance(fit, LinearPredictor):
        return None
    with np.errstate(all="ignore"):
        line = fit.evaluate(grid.rows(chunk))[0]
        columns = _columns(grid, name, grid.rows(chunk).scope)
    right = _sum_that_gives(line, columns)
    if fit.family.link.name != "identity":
        left = f"{fit.family.link.name}(mean of {left})"
    return right and f"{left} = {right}"


def _curve_that_gives(fit: Curved, levels: Mapping[str, str], scope: Scope) -> str:
    """With as many digits as it needs: a growth rate that multiplies a year needs more than usual."""
    texts = [fit.curve_text(levels, partial(_number, digits=digits)) for digits in range(DIGITS, MOST_DIGITS + 1)]
    with np.errstate(all="ignore"):
        curve = scope.vector(parse_expression(texts[-1]))
        return next((text for text in texts if _is_close(scope.vector(parse_expression(text)), curve)), texts[0])


def _is_close(rounded: Vector, line: Vector) -> bool:
    allowed = CLOSE * np.ptp(line) + 1e-3 * CLOSE * np.abs(line).max()
    return bool(np.abs(rounded - line).max() <= allowed or np.ptp(line) == 0)


def _columns(grid: Grid, name: str, scope: Scope) -> dict[str, Vector]:
    """By their text, the functions of the predictor that the terms are multiples of."""
    formula, found = grid.fit.spec.formula, {"": np.ones(len(scope.positions))}
    for term in [*formula.terms, *((offset.children()[0],) for offset in formula.offsets)]:
        parts = [_functions(grid, node, scope).items() for node in term if name in column_names(node)]
        for factors in product(*parts) if parts else ():
            found[" × ".join(text for text, _ in factors)] = np.prod([values for _, values in factors], axis=0)
    return found


def _functions(grid: Grid, node: Node, scope: Scope) -> dict[str, Vector]:
    bases = [basis for basis in bases_in(node) if basis.call.text == node.text]
    if bases and isinstance(basis := bases[0], Polynomial):
        inner = basis.call.arguments["x"]
        text, values = inner.text.strip("`"), scope.vector(inner)
        base = text if inner.text.isidentifier() else f"({text})"
        return {text: values} | {f"{base}^{power}": values**power for power in range(2, basis.degree + 1)}
    if node.text in grid.numeric_variables or node.text not in {one.text for one in grid.fit.spec.formula.variables}:
        return {node.text.strip("`"): scope.vector(node)}
    return {}


def _sum_that_gives(line: Vector, columns: Mapping[str, Vector]) -> str | None:
    matrix = np.column_stack(list(columns.values()))
    if not (np.isfinite(line).all() and np.isfinite(matrix).all()):
        return None
    sizes, height = np.abs(matrix).max(axis=0) + np.finfo(float).tiny, np.abs(line).max()
    scaled = np.linalg.lstsq(matrix / sizes, line)[0]
    values = np.where(np.abs(scaled) < 1e-10 * height, 0, scaled) / sizes
    if np.abs(matrix @ values - line).max() > EXACT * height:
        return None
    for digits in range(DIGITS, MOST_DIGITS + 1):
        rounded = np.array([float(_number(value, digits)) for value in values])
        if _is_close(matrix @ rounded, line):
            break
    parts = [
        f"{'-' if value < 0 else '+'} {_number(abs(value), digits)}{f' × {text}' if text else ''}"
        for text, value in zip(columns, values, strict=True)
        if value
    ]
    whole = " ".join(parts) or "+ 0"
    return f"-{whole[2:]}" if whole.startswith("-") else whole[2:]


def _number(value: float, digits: int) -> str:
    return rough(value, digits).replace(",", "")
