"""Names, text and expressions as R must have them to compute what we did."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from fitline.data.columns import DATED, Kind
from fitline.data.levels import CodeLabel, level_name, level_number
from fitline.design.formula import comparisons, meaning
from fitline.design.formula.functions import INDEX
from fitline.design.formula.nodes import RESERVED, Call, Chain, Constant, Name, Node, Prefixed
from fitline.design.formula.parser import parse_expression

_RESERVED = {*RESERVED, "Inf", "NaN", "NA_real_", "NA_integer_", "NA_character_", "NA_complex_"}
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_SIGNS = {"/": "/", ":": ":", "^": "^", "||": " | "}


def r_text(text: str) -> str:
    def escaped(char: str) -> str:
        return _ESCAPES.get(char, char if char.isprintable() else f"\\U{{{ord(char):x}}}")

    return f'"{"".join(map(escaped, text))}"'


def r_texts(texts: Iterable[str]) -> str:
    return f"c({', '.join(map(r_text, texts))})"


def _is_plain(name: str) -> bool:
    letters = all(char.isalpha() or char in "0123456789._" for char in name)
    return letters and bool(re.match(r"\.?[^\W\d_]", name)) and name not in _RESERVED


def _plain(name: str) -> str:
    words = "".join(char if char.isalpha() or char in "0123456789" else " " for char in name).split()
    return joined if _is_plain(joined := "_".join(words)) else f"x{joined}"


@dataclass(frozen=True, kw_only=True)
class RSyntax:
    """For a table whose columns have these `kinds`, once its `factors` are made. Dates count days there too."""

    kinds: Mapping[str, Kind]
    levels: Mapping[str, Sequence[str]]  # of the design's variables
    gaps: Collection[str]  # the columns with missing values
    labels_in: Callable[[str], Sequence[Any]]  # a column's own levels, which know their codes
    computed: Sequence[Call] = ()  # those that become columns before the fit
    ordered: Collection[str] = ()

    @cached_property
    def renamed(self) -> dict[str, str]:
        """nlme, mgcv and others fail on a name in backticks, so such a column gets a plain one."""
        names: dict[str, str] = {}
        for name in self.kinds:
            if not _is_plain(name):
                new = _plain(name)
                while new in self.kinds or new in names.values():
                    new += "_"
                names[name] = new
        return names

    def name(self, column: str) -> str:
        return self.renamed.get(column, column if _is_plain(column) else _plain(column))

    def holds_labels(self, column: str) -> bool:
        return self.kinds.get(column) in ("text", "coded")

    @cached_property
    def factors(self) -> dict[str, str]:
        """For each column that becomes a factor before the fit, the variable whose levels it takes."""
        found: dict[str, str] = {}
        for node in map(parse_expression, self.levels):
            if isinstance(node, Name) and self.holds_labels(node.name):
                found[node.name] = node.text
            elif _is_factor(node) and isinstance(inner := node.children()[0], Name) and self.holds_labels(inner.name):
                found.setdefault(inner.name, node.text)
        return found

    def factor(self, values: str, variable: str) -> str:
        """The levels are spelled out, since R would sort them by its locale."""
        return f"{'ordered' if variable in self.ordered else 'factor'}({values}, {r_texts(self.levels[variable])})"

    def columns_to_compute(self) -> dict[str, str]:
        """Each new column's expression."""
        plain = replace(self, computed=())
        return {self._computed_name(call): plain.expression(call) for call in self.computed}

    def _computed_name(self, call: Call) -> str:
        texts = [one.text for one in self.computed]
        return f"{_plain(call.text)}.{texts.index(call.text) + 1}"

    def expression(self, node: Node) -> str:
        match node:
            case Name():
                return self.name(node.name)
            case Constant(value=bool() as flag):
                return "TRUE" if flag else "FALSE"
            case Constant(value=str() as text):
                return r_text(text)
            case Prefixed(operator="("):
                return f"({self.expression(node.operand)})"
            case Prefixed():
                return node.operator + self.expression(node.operand)
            case Chain():
                return self._chain(node)
            case Call() if any(node.text == call.text for call in self.computed):
                return self._computed_name(node)
            case Call():
                return self._call(node)
        return node.text

    def _chain(self, chain: Chain) -> str:
        texts = list(map(self.expression, chain.operands))
        if len(texts) == 2 and chain.operators[0] in ("%in%", "==", "!=", "<", "<=", ">", ">="):
            left, right = chain.operands
            texts = [self._as_held(left, right) or texts[0], self._as_held(right, left) or texts[1]]
            if chain.operators[0] in ("==", "!=") and any(text.startswith('c("') for text in texts):
                column, labels = texts if isinstance(left, Name) else texts[::-1]  # 1 equals both "1" and "01"
                return f"({'!' if chain.operators[0] == '!=' else ''}{column} %in% {labels})"
        signs = (_SIGNS.get(sign, f" {sign} ") for sign in chain.operators)
        return texts[0] + "".join(sign + text for sign, text in zip(signs, texts[1:], strict=True))

    def _as_held(self, node: Node, other: Node) -> str | None:
        """Values that are spelled out, as the column that they are compared with holds them."""
        values = comparisons.listed(node)
        if values is None or not isinstance(other, Name):
            return None
        if dated := comparisons.dated_kind(other, self.kinds):
            numbers = [comparisons.days(one, other, dated) if isinstance(one, str) else float(one) for one in values]
        elif self.kinds.get(other.name) == "float32":
            numbers = [float(np.float32(level_number(one))) for one in values]
        elif self.holds_labels(other.name):
            return _one_or_several([r_text(level_name(level)) for level in self._matched(other, values)], values)
        elif any(isinstance(one, str) for one in values):
            labelled = self.kinds.get(other.name) == "labelled"
            numbers = list(map(level_number, self._matched(other, values) if labelled else values))
        else:
            return None
        return _one_or_several([repr(number) for number in numbers if math.isfinite(number)], values)

    def _matched(self, column: Name, values: Sequence[comparisons.Value]) -> list[Any]:
        """A level may be asked for by its label, its code or its number."""
        levels = self.labels_in(column.name)
        return list(compress(levels, comparisons.levels_among(levels, values)))

    def _codes(self, node: Node, values: str) -> str:
        """The codes of a labelled column, or else the numbers that the labels spell."""
        levels = self.labels_in(node.name) if isinstance(node, Name) else ()
        if not any(isinstance(level, CodeLabel) for level in levels):
            return f"as.character({values})"
        codes = ", ".join(f"{level_number(level):.15g}" for level in levels)
        return f"c({codes})[match({values}, {r_texts(levels)})]"

    def _number(self, node: Node, level: Any) -> float:
        """The number that a numeric column holds in the rows of this level."""
        if isinstance(node, Name) and self.kinds.get(node.name) in DATED:
            try:
                return level_number(np.datetime64(level.removesuffix("+00:00")))
            except ValueError:
                return math.nan
        return level_number(level)

    def _call(self, call: Call) -> str:
        inner = call.arguments.get("x", call)
        if _is_factor(call):
            return self._factor_call(call, inner)
        if call.function == INDEX:  # R goes by the factor's codes
            by = parse_expression(f"factor({call.arguments['by'].text})")
            return f"{self.expression(inner)}[{self.expression(by)}]"
        words = [self._argument(call, name) for name in call.arguments]
        match call.function:
            case "center":
                return f"scale({words[0]}, scale = FALSE)"
            case "mean":
                words.append("na.rm = TRUE")
            case "as.numeric" if meaning.yields(inner, self.kinds) == "labels":
                words = [self._codes(inner, words[0])]
            case "ifelse" if meaning.yields(call, self.kinds) == "labels":  # R would take a factor's codes
                words = [self.expression(inner), *(self._as_text(call.arguments[name]) for name in ("yes", "no"))]
            case "poly" if any(isinstance(part, Name) and part.name in self.gaps for part in inner.walk()):
                # R's poly refuses missing values, unless it is given its coefficients.
                complete = ", ".join([f"na.omit({words[0]})", *words[1:]])
                words.append(f'coefs = attr(poly({complete}), "coefs")')
        text = f"{call.function}({', '.join(words)})"
        is_text = call.text in self.levels and call.function != "cut" and meaning.yields(call, self.kinds) == "labels"
        return self.factor(text, call.text) if is_text else text

    def _as_text(self, node: Node) -> str:
        return self.expression(node) if isinstance(node, Constant) else f"as.character({self.expression(node)})"

    def _argument(self, call: Call, name: str) -> str:
        node = call.arguments[name]
        named = name == "raw" or (name != "x" and f"{name} = {node.text}" in call.text)
        return f"{name} = {self.expression(node)}" if named else self.expression(node)

    def _factor_call(self, call: Call, inner: Node) -> str:
        values = self.expression(inner)
        if call.text not in self.levels or (isinstance(inner, Name) and self.factors.get(inner.name) == call.text):
            return f"factor({values})"
        if meaning.yields(inner, self.kinds) != "number":
            return self.factor(values, call.text)
        function = "ordered" if call.text in self.ordered else "factor"
        if meaning.reference(call) is None:
            return f"{function}({values})"
        numbers = [self._number(inner, level) for level in self.levels[call.text]]
        return f"{function}({values}, c({', '.join(f'{number:.15g}' for number in numbers)}))"


def _one_or_several(texts: Sequence[str], asked: Sequence[Any]) -> str | None:
    if len(asked) > 1 or len(texts) > 1:
        return f"c({', '.join(texts)})"
    return texts[0] if texts else None


def _is_factor(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "factor"
