"""The functions that a formula may call, other than the bases."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fitline.design.formula.named_curves import NAMED_CURVES

INDEX = "["  # the function of the call that stands for Vm[state]

ELEMENTWISE: dict[str, Callable[[Any], Any]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
}

EXTREMES: dict[str, Callable[[Any, Any], Any]] = {"pmin": np.minimum, "pmax": np.maximum}  # of two or more values

# Every function's first parameter is x, and only that one is required, except by a named curve and ifelse.
PARAMETERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys([*ELEMENTWISE, "I", "offset", "tolower", "as.numeric", "as.character"], ("x",)),
    "log": ("x", "base"),
    "factor": ("x", "ref"),
    "as.factor": ("x",),
    "ifelse": ("x", "yes", "no"),
    "is.na": ("x",),
    **dict.fromkeys(EXTREMES, ("x",)),
    "cbind": ("x", "failures"),
    **{name: ("x", *curve.parameters) for name, curve in NAMED_CURVES.items()},
}

_POSITIVE = "needs positive values"
DOMAINS = {
    "log": _POSITIVE,
    "log2": _POSITIVE,
    "log10": _POSITIVE,
    "log1p": "needs values above -1",
    "sqrt": "needs values of zero or more",
    "asin": "needs values from -1 to 1",
    "acos": "needs values from -1 to 1",
}

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": lambda base, power: np.asarray(base) ** power,  # unlike np.power, ** has fast paths for squares
}

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&": np.logical_and,
    "|": np.logical_or,
    "||": np.logical_or,
}
