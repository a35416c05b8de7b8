"""The spellings of NumPy and patsy, which a formula reads and then prints as R's."""

import math
import re

from fitline.design.formula.functions import ELEMENTWISE

_MODULE = re.compile(r"(?:np|numpy|math)\.(?=\w)")
_IN_MODULES = {
    **{name: name for name in ELEMENTWISE},
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "absolute": "abs",
    "fabs": "abs",
    "minimum": "pmin",
    "maximum": "pmax",
    "where": "ifelse",
    "mean": "mean",
}
INFINITIES = dict.fromkeys(["Inf", "np.inf", "numpy.inf", "math.inf"], math.inf)
PI_SPELLINGS = ("np.pi", "numpy.pi", "math.pi")


def in_module(function: str) -> str | None:
    """What follows `np.` or the like."""
    prefix = _MODULE.match(function)
    return function[prefix.end() :] if prefix else None


def in_r(text: str) -> str:
    """A term's name, or a text that holds some, with its functions called as they are printed."""
    return re.sub(r"`[^`]*`|[\w.]+(?=\()", lambda word: r_name(word[0]), text)


def r_name(function: str) -> str:
    """The name under which a call is printed."""
    return "factor" if function == "C" else _IN_MODULES.get(in_module(function) or "", function)
