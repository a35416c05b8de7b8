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
        # R indexes by a factor's codes, so the levels need their order.
        symbol, by = column_names(call.arguments["x"])[0], column_names(call.arguments["by"])[0]
        levels = ", ".join(json.dumps(str(level), ensure_ascii=False) for level in curve.levels(symbol))
        return f"{spelled(symbol)}[factor({spelled(by)}, c({levels}))]"

    response, rest = arguments.split(" ~ ", 1)[0], arguments[arguments.rindex(", data = data") :]
    starts = []
    for symbol, own in zip(curve.symbols, np.split(values, curve.firsts[1:]), strict=True):
        starts.append(f"{spelled(symbol)} = {_vector(own)}")
    text = f"{response} ~ {shorthand.written_out(curve.written, indexed)}{rest}, start = list({', '.join(starts)})"
    if curve.bounds.limited.any():
        text += f', algorithm = "port", lower = {_vector(curve.bounds.lower)}, upper = {_vector(curve.bounds.upper)}'
    return text


def _vector(values: Vector) -> str:
    numbers = ", ".join(f"{value:.6g}".replace("inf", "Inf") for value in values)
    return numbers if len(values) == 1 else f"c({numbers})"
