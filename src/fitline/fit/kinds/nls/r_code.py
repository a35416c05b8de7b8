"""R's call for a fitted curve."""

import numpy as np

from fitline.arrays import Vector
from fitline.design.formula import shorthand
from fitline.design.formula.nodes import Node
from fitline.design.formula.parser import parse_expression
from fitline.design.r_syntax import RSyntax
from fitline.fit.kinds.nls.curve import Curve


def r_arguments(curve: Curve, values: Vector, arguments: str, syntax: RSyntax) -> str:
    """The formula, data and weights with the curve in R's terms, followed by the start and the bounds."""

    starts = []
    for symbol, own in zip(curve.symbols, np.split(values, curve.firsts[1:]), strict=True):
        starts.append(f"{syntax.name(symbol)} = {_vector(own)}")
    text = _with_right(arguments, syntax.expression(_written_out(curve, indexed=True)))
    text += f", start = list({', '.join(starts)})"
    if curve.bounds.limited.any():
        text += f', algorithm = "port", lower = {_vector(curve.bounds.lower)}, upper = {_vector(curve.bounds.upper)}'
    return text


def gnls_arguments(curve: Curve, values: Vector, arguments: str, syntax: RSyntax) -> str:
    """The same for gnls, which takes a model for each parameter, and no bounds."""
    models = [
        f"{syntax.name(symbol)} ~ {syntax.expression(curve.factors[symbol])} - 1"
        if symbol in curve.factors
        else f"{syntax.name(symbol)} ~ 1"
        for symbol in curve.symbols
    ]
    text = _with_right(arguments, syntax.expression(_written_out(curve, indexed=False)))
    return f"{text}, params = list({', '.join(models)}), start = {_vector(values)}"


def _with_right(arguments: str, right: str) -> str:
    response, rest = arguments.split(" ~ ", 1)[0], arguments[arguments.rindex(", data = data") :]
    return f"{response} ~ {right}{rest}"


def _written_out(curve: Curve, indexed: bool) -> Node:
    """With each named curve as its formula, and with or without the parameters' indices."""
    return parse_expression(
        shorthand.written_out(curve.written, lambda call: call.text if indexed else call.arguments["x"].text)
    )


def _vector(values: Vector) -> str:
    numbers = ", ".join(f"{value:.10g}".replace("inf", "Inf") for value in values)
    return numbers if len(values) == 1 else f"c({numbers})"
