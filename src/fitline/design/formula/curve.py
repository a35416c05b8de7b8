"""The right side of a nonlinear formula: its value and its exact derivatives, by the chain rule over its tree."""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from fitline.design.formula.functions import ELEMENTWISE, OPERATORS
from fitline.design.formula.nodes import Call, Chain, Name, Node, Prefixed, column_names
from fitline.design.scope import Scope
from fitline.errors import FormulaError

type Slopes = dict[str, Any]  # by parameter; one that is absent is zero

_ONE = 1.0  # a parameter's slope by itself, which spares a product over the rows
_SMALLEST = float(np.finfo(float).tiny)  # below this, a number lacks some of its digits

_DERIVATIVES: dict[str, Callable[[Any], Any]] = {
    "log": lambda x: 1 / x,
    "log2": lambda x: 1 / (x * np.log(2)),
    "log10": lambda x: 1 / (x * np.log(10)),
    "log1p": lambda x: 1 / (1 + x),
    "sqrt": lambda x: 0.5 / np.sqrt(x),
    "abs": np.sign,
    "sin": np.cos,
    "cos": lambda x: -np.sin(x),
    "tan": lambda x: 1 + np.tan(x) ** 2,
    "asin": lambda x: 1 / np.sqrt(1 - x * x),
    "acos": lambda x: -1 / np.sqrt(1 - x * x),
    "atan": lambda x: 1 / (1 + x * x),
}


@lru_cache(maxsize=4096)
def _names(node: Node) -> frozenset[str]:
    return frozenset(column_names(node))


def fixed_parts(node: Node, parameters: Collection[str]) -> list[Node]:
    """The largest parts without a parameter. Refuses a parameter where the curve has no derivative."""
    if _names(node).isdisjoint(parameters):
        return [node]
    smooth = (
        (isinstance(node, Call) and node.function in (*ELEMENTWISE, "I") and len(node.arguments) == 1)
        or (isinstance(node, Chain) and set(node.operators) <= OPERATORS.keys())
        or (isinstance(node, Prefixed) and node.operator != "!")
    )
    if not smooth and not isinstance(node, Name):
        raise FormulaError(f"A parameter cannot stand in {node.text}: the curve must be a smooth function of it.")
    return [part for child in node.children() for part in fixed_parts(child, parameters)]


def evaluate(node: Node, scope: Scope, values: Mapping[str, Any], wanted: Collection[str]) -> tuple[Any, Slopes]:
    """The value for each row, and its derivatives by the `wanted` parameters."""
    if _names(node).isdisjoint(values):
        return scope.vector(node), {}
    if isinstance(node, Name):
        return values[node.name], {node.name: _ONE} if node.name in wanted else {}
    value, slopes = evaluate(node.children()[0], scope, values, wanted)
    if isinstance(node, Chain):
        for operator, operand in node.steps():
            right, right_slopes = evaluate(operand, scope, values, wanted)
            left, value = value, OPERATORS[operator](value, right)
            if slopes or right_slopes:
                slopes = _still_where_infinite(value, _combined(operator, left, right, value, slopes, right_slopes))
    elif isinstance(node, Call) and node.function != "I":
        argument, value = value, ELEMENTWISE[node.function](value)
        if slopes:
            derivative = value if node.function == "exp" else _DERIVATIVES[node.function](argument)
            slopes = _still_where_infinite(value, _scaled(slopes, derivative))
    elif isinstance(node, Prefixed) and node.operator == "-":
        return -value, _negated(slopes)
    return value, slopes


def _combined(operator: str, left: Any, right: Any, value: Any, of_left: Slopes, of_right: Slopes) -> Slopes:
    """The slopes of an operation's value, from those of its sides. A side that has none costs nothing."""
    if operator == "-":
        of_right = _negated(of_right)
    elif operator == "*":
        of_left, of_right = _scaled(of_left, right), _scaled(of_right, left)
    elif operator == "/":
        of_left = of_left and _scaled(of_left, 1 / right)
        of_right = of_right and _scaled(of_right, -value / right)
    elif operator == "^":
        of_left = of_left and _scaled(of_left, right * _next_lower_power(left, right, value))
        of_right = of_right and _scaled(of_right, np.where(value == 0, 0.0, value * np.log(left)))
    return of_left | {name: of_left[name] + slope if name in of_left else slope for name, slope in of_right.items()}


def _next_lower_power(base: Any, exponent: Any, power: Any) -> Any:
    """A quotient is much quicker than a second power, and as good unless the first is at an end of the range."""
    if np.all((power >= _SMALLEST) & (power < np.inf)):
        return power / base
    return np.asarray(base) ** (exponent - 1)


def _negated(slopes: Slopes) -> Slopes:
    return {name: -slope for name, slope in slopes.items()}


def _still_where_infinite(value: Any, slopes: Slopes) -> Slopes:
    """At a dose of zero, k/x is infinite whatever k is, so a curve that has a limit there does not move with k."""
    infinite = np.isinf(value)
    if not infinite.any():
        return slopes
    return {name: np.where(infinite, 0.0, slope) for name, slope in slopes.items()}


def _scaled(slopes: Slopes, factor: Any) -> Slopes:
    if all(slope is _ONE for slope in slopes.values()):
        return dict.fromkeys(slopes, factor)
    if np.isfinite(factor).all():
        return {name: slope * factor for name, slope in slopes.items()}
    # At a dose of zero, (x/k)^h does not depend on k, although the power's own slope is infinite there.
    return {name: np.where(slope == 0, 0.0, slope * factor) for name, slope in slopes.items()}


def is_linear(node: Node, parameters: Collection[str]) -> bool:
    """Whether the expression is a sum of these parameters, each times something free of them, and a free part."""
    if _names(node).isdisjoint(parameters) or isinstance(node, Name):
        return True
    if isinstance(node, Call) and node.function != "I":
        return False
    holding = [at for at, child in enumerate(node.children()) if not _names(child).isdisjoint(parameters)]
    if isinstance(node, Chain) and node.operators[0] not in "+-":
        operator = ("*", *node.operators)[holding[0]]
        if len(holding) > 1 or operator != "*" or node.operators[0] == "^":
            return False
    return all(is_linear(node.children()[at], parameters) for at in holding)
