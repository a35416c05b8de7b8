"""A formula's curve on a design's rows: its parameters, one for each level where they are indexed, and their bounds."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.design.formula import curve, meaning, shorthand
from fitline.design.formula.nodes import Node, column, column_names, spelled
from fitline.design.formula.parser import parse_expression
from fitline.design.formula.terms import Formula, sides
from fitline.design.reader import Rows
from fitline.design.spec import DesignSpec
from fitline.errors import OptionError, nearest, quoted
from fitline.fit.capabilities import VaryingParameter
from fitline.fit.kinds.nls.shape import Shape
from fitline.linalg.bounds import Bounds
from fitline.spelling import option_name

type Codes = dict[str, Indices]  # each row's level, by the text of the factor

_WORD = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|[\w.]+\(?""")  # a function's name keeps its bracket, and so is no symbol


@dataclass(frozen=True, eq=False)
class Curve:
    """`symbols` are the parameters as the formula writes them, such as Vm. `names` has Vm[treated] in its place."""

    spec: DesignSpec
    symbols: Sequence[str]
    lower: Mapping[str, float] = field(default_factory=dict)  # by symbol or by name
    upper: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def written(self) -> Node:
        return sides(self.spec.formula.text)[1]

    @cached_property
    def shape(self) -> Shape:
        """That of the symbols."""
        return Shape(arithmetic(self.written), self.symbols, shorthand.positive_by_convention(self.written))

    @cached_property
    def factors(self) -> dict[str, Node]:
        """The design's variable by which each indexed symbol varies."""
        return {symbol: _factor(by) for symbol, by in shorthand.indices(self.written).items()}

    @cached_property
    def distinct_factors(self) -> list[Node]:
        return list({node.text: node for node in self.factors.values()}.values())

    def levels(self, symbol: str) -> Sequence[str]:
        return self.spec.levels[self.factors[symbol].text] if symbol in self.factors else ()

    @cached_property
    def names(self) -> list[str]:
        return [name for one in self.symbols for name in [f"{one}[{level}]" for level in self.levels(one)] or [one]]

    @cached_property
    def owners(self) -> Indices:
        """Each parameter's place among the symbols."""
        return np.repeat(np.arange(len(self.symbols)), [len(self.levels(symbol)) or 1 for symbol in self.symbols])

    @cached_property
    def firsts(self) -> Indices:
        """The place of each symbol's first parameter."""
        return np.searchsorted(self.owners, np.arange(len(self.symbols)))

    @cached_property
    def bounds(self) -> Bounds:
        found = Bounds(self.spread(self.lower, -np.inf, "lower"), self.spread(self.upper, np.inf, "upper"))
        for name, low, high in zip(self.names, *found, strict=True):
            if low >= high:
                raise OptionError(
                    f"The lower bound of {name}, {low:g}, must be below its upper bound, {high:g}. To fix a parameter, "
                    "write the number in its place."
                )
        return found

    def text_with(self, values: Vector, levels: Mapping[str, str], number: Callable[[float], str]) -> str:
        """The arithmetic, with the values at these levels of columns in place of the symbols."""
        texts = {}
        for symbol, place in zip(self.symbols, self.firsts.tolist(), strict=True):
            if symbol in self.factors:
                place += list(self.levels(symbol)).index(levels[column_names(self.factors[symbol])[0]])
            texts[spelled(symbol)] = f"({number(values[place])})" if values[place] < 0 else number(values[place])
        return _WORD.sub(lambda word: texts.get(word[0], word[0]), self.shape.node.text)

    def varying_parameters(self) -> list[VaryingParameter]:
        found = []
        for symbol, first in zip(self.symbols, self.firsts.tolist(), strict=True):
            if places := {level: at for at, level in enumerate(self.levels(symbol), first)}:
                found.append(VaryingParameter(symbol, column_names(self.factors[symbol])[0], places))
        return found

    def bounds_in_words(self) -> list[str]:
        limits = {"at least": self.lower, "at most": self.upper}
        return [f"{name} {side} {value:g}" for side, given in limits.items() for name, value in given.items()]

    def spread(self, given: Mapping[str, float], default: float, option: str) -> Vector:
        """A value for each parameter. One for Vm serves each level that has none of its own."""
        known = list(dict.fromkeys([*self.symbols, *self.names]))
        if unknown := [name for name in given if name not in known]:
            hint = nearest(unknown[0], known, "parameters")
            raise OptionError(
                f"{option_name(option)} names {quoted(unknown[0])}, but the curve has no such parameter. {hint}"
            )
        shared = [given.get(self.symbols[owner], default) for owner in self.owners]
        return np.array([given.get(name, value) for name, value in zip(self.names, shared, strict=True)], float)

    def with_derivatives(self, values: Vector, rows: Rows) -> Matrix:
        """A row for the derivative by each parameter, and then the curve itself."""
        codes = self.level_codes(rows)
        return self.by_parameter(self.by_symbol(values, rows, codes), codes)

    def level_codes(self, rows: Rows) -> Codes:
        return {node.text: self.spec.level_codes(node, rows.scope) for node in self.distinct_factors}

    def by_symbol(self, values: Vector, rows: Rows, codes: Codes) -> Matrix:
        """A row for the derivative by each symbol, at each row's own level, and then the curve itself."""
        own = {symbol: values[place] for symbol, place in zip(self.symbols, self._places(codes), strict=True)}
        value, slopes = curve.evaluate(self.shape.node, rows.scope, own, self.symbols)
        found = np.empty((len(self.symbols) + 1, len(rows.scope.positions)))
        for at, symbol in enumerate(self.symbols):
            found[at] = slopes[symbol]
        found[-1] = value
        return found

    def by_parameter(self, by_symbol: Matrix, codes: Codes) -> Matrix:
        """With each symbol's row dealt out to its levels, and the last row as it is."""
        if not codes:
            return by_symbol
        found, each = np.zeros((len(self.names) + 1, by_symbol.shape[1])), np.arange(by_symbol.shape[1])
        for place, row in zip([*self._places(codes), -1], by_symbol, strict=True):
            found[place, each] = row
        return found

    def _places(self, codes: Codes) -> list[Any]:
        """Those of each symbol's parameters: one for each row, if the symbol is indexed."""
        return [
            first + codes[self.factors[symbol].text] if symbol in self.factors else first
            for symbol, first in zip(self.symbols, self.firsts.tolist(), strict=True)
        ]


@lru_cache(maxsize=256)
def arithmetic(written: Node) -> Node:
    """The right side with named curves written out, and with no indices."""
    text = shorthand.written_out(written)
    return written if text == written.text else parse_expression(text)


def _factor(name: str) -> Node:
    return parse_expression(f"factor({spelled(name)})")


def inputs_formula(text: str, symbols: Sequence[str], has_pi: bool) -> Formula:
    """The formula whose terms are the plain columns that the curve reads, and the factors that index it."""
    response, right = sides(text)
    shorthand.refuse_outside_curves(response)
    names = [name for name in column_names(arithmetic(right)) if name not in symbols and (has_pi or name != meaning.PI)]
    inputs = (*map(column, names), *map(_factor, dict.fromkeys(shorthand.indices(right).values())))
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
