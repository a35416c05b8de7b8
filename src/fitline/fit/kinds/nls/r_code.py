"""R's call for a fitted curve."""

import json

import numpy as np

from fitline.arrays import Vector
from fitline.design.formula import shorthand
from fitline.design.formula.nodes import Call, column_names, spelled
from fitline.fit.kinds.nls.curve import Curve


def r_arguments(curve: Curve, values: Vector, arguments: str) -> str:
    """The formula, data and weights with the curve in R's terms, followed by the start and the bounds."""

    def indexed(call: Call) -> str:
        symbol = column_names(call.arguments["x"])[0]
        return f"{spelled(symbol)}[{_factor(curve, symbol)}]"

    starts = []
    for symbol, own in zip(curve.symbols, np.split(values, curve.firsts[1:]), strict=True):
        starts.append(f"{spelled(symbol)} = {_vector(own)}")
    text = f"{_with_right(arguments, shorthand.written_out(curve.written, indexed))}, start = list({', '.join(starts)})"
    if curve.bounds.limited.any():
        text += f', algorithm = "port", lower = {_vector(curve.bounds.lower)}, upper = {_vector(curve.bounds.upper)}'
    return text


def gnls_arguments(curve: Curve, values: Vector, arguments: str) -> str:
    """The same for gnls, which takes a model for each parameter, and no bounds."""
    models = [
        f"{spelled(symbol)} ~ {_factor(curve, symbol)} - 1" if symbol in curve.factors else f"{spelled(symbol)} ~ 1"
        for symbol in curve.symbols
    ]
    text = _with_right(arguments, shorthand.written_out(curve.written))
    return f"{text}, params = list({', '.join(models)}), start = {_vector(values)}"


def _with_right(arguments: str, right: str) -> str:
    response, rest = arguments.split(" ~ ", 1)[0], arguments[arguments.rindex(", data = data") :]
    return f"{response} ~ {right}{rest}"


def _factor(curve: Curve, symbol: str) -> str:
    """R goes by a factor's codes, so the levels need their order."""
    [by] = column_names(curve.factors[symbol])
    levels = ", ".join(json.dumps(str(level), ensure_ascii=False) for level in curve.levels(symbol))
    return f"factor({spelled(by)}, c({levels}))"


def _vector(values: Vector) -> str:
    numbers = ", ".join(f"{value:.6g}".replace("inf", "Inf") for value in values)
    return numbers if len(values) == 1 else f"c({numbers})"
