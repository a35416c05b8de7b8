"""What the caller asks for, checked before any row is read: the parameters, their starts and their bounds."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from fitline.arrays import Vector
from fitline.data.sources.source import Source
from fitline.design.formula import meaning, shorthand
from fitline.design.formula.nodes import Node, column_names
from fitline.errors import FormulaError, OptionError, nearest, quoted
from fitline.fit.kinds.nls.curve import Curve


def numbers_by_name(option: str, given: Any, no_bound: float | None = None) -> dict[str, float]:
    """A value of `no_bound`, which is infinite, is left out."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(
        isinstance(value, Real) and (np.isfinite(float(value)) or value == no_bound) for value in given.values()
    ):
        raise OptionError(
            f"{option} must give a number for each parameter that it names, as in {{'a': 1, 'b': 0.5}}, not {given!r}."
        )
    return {str(name): float(value) for name, value in given.items() if value != no_bound}


def symbols_of(right: Node, source: Source, start: Mapping[str, float]) -> list[str]:
    """The parameters as the formula writes them: those in `start`, and every other name that is not a column."""
    indices, declared = shorthand.indices(right), shorthand.declared_parameters(right)
    mentioned = column_names(right)
    for name, by in indices.items():
        if by not in source.names:
            hint = nearest(by, source.names, "columns")
            if f"{name}[{by}]" in source.names:
                hint = f"A column name with brackets goes in backticks, as in `{name}[{by}]`."
            raise FormulaError(f"{name}[{by}] needs a column {quoted(by)} that holds each row's level. {hint}")
    started = []
    for name in start:
        symbol = name if name in mentioned else name.partition("[")[0]
        if symbol not in mentioned or symbol in indices.values():
            raise OptionError(f"The curve has no parameter {quoted(name)}. {nearest(name, mentioned, 'names')}")
        started.append(symbol)
    others = [name for name in mentioned if name in declared or name not in {*source.names, meaning.PI}]
    symbols = list(dict.fromkeys([*started, *others]))
    if not symbols:
        raise FormulaError("The curve has no parameter to estimate. Write one such as y ~ a * exp(b * x).")
    if set(mentioned) <= {*symbols, meaning.PI}:
        raise FormulaError(f"The curve uses no column of the data. {nearest(symbols[-1], source.names, 'columns')}")
    return symbols


def starting_values(curve: Curve, start: Mapping[str, float]) -> Vector:
    """Missing where there is none."""
    given = curve.spread(start, np.nan, "start")
    for name, value, low, high in zip(curve.names, given, *curve.bounds, strict=True):
        if value < low or value > high:
            raise OptionError(f"The start of {name}, {value:g}, lies outside its bounds, {low:g} to {high:g}.")
    return given
