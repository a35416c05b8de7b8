"""Text → syntax tree, with R's precedence. Nothing is ever handed to Python to evaluate."""

import json
import math
import re
from typing import NamedTuple

from fitline.data.numerals import format_number
from fitline.design import limits
from fitline.design.bases.table import BASES
from fitline.design.formula.functions import INDEX, PARAMETERS
from fitline.design.formula.named_curves import NAMED_CURVES
from fitline.design.formula.nodes import NAME, Call, Chain, Constant, Name, Node, Prefixed, fault, spelled
from fitline.errors import FormulaError, listing, nearest, quoted

_TOKEN = re.compile(
    rf"""(?P<space>\s+)
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<name>{NAME})
      | (?P<backticked>`(?:[^`\\]|\\.)*`)
      | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<operator>%in%|\*\*|\|\||[<>=!]=|[-+*/:^~(),=<>&|!])
      | (?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_LEVELS = [("|", "||"), ("&",), ("<", "<=", ">", ">=", "==", "!="), ("+", "-"), ("*", "/"), ("%in%",), (":",), ("^",)]
_PRECEDENCE = {operator: rank for rank, operators in enumerate(_LEVELS) for operator in operators}
_PREFIX_PRECEDENCE = {"!": _PRECEDENCE["<"], "-": _PRECEDENCE["^"], "+": _PRECEDENCE["^"]}
_UNSPACED = ("/", ":", "^")
_LOGICALS = {"TRUE": True, "FALSE": False, "True": True, "False": False}
_NAME_HINT = "A column name with spaces or signs goes in backticks, as in `tree height`."


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def parse_formula(text: str) -> tuple[Node, Node]:
    """The two sides of `response ~ terms`."""
    parser = _Parser(text)
    if parser.token.text == "~":
        raise fault(text, parser.token.start, "The formula needs a response before the ~, as in y ~ x.")
    response = parser.expression()
    parser.expect("~", "A formula has the form y ~ x, with a ~ after the response.")
    terms = parser.expression()
    parser.expect("", "Expected an operator such as + here.")
    return response, terms


def parse_expression(text: str) -> Node:
    """One expression, such as `1/x^2`."""
    parser = _Parser(text)
    node = parser.expression()
    parser.expect("", "Expected an operator such as + here.")
    return node


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > limits.FORMULA_LENGTH:
            raise FormulaError(
                f"The formula has {len(text):,} characters, and the limit is {limits.FORMULA_LENGTH:,}. "
                "A dot stands for all other columns, as in y ~ ."
            )
        self.text, self.depth = text, 0
        found = [_Token(match.lastgroup or "", match[0], match.start()) for match in _TOKEN.finditer(text)]
        self.tokens = [_Token("end", "", len(text.rstrip()))]
        self.tokens += [
            _Token(kind, "^" if word == "**" else word, at) for kind, word, at in found[::-1] if kind != "space"
        ]

    @property
    def token(self) -> _Token:
        return self.tokens[-1]

    def expect(self, text: str, message: str) -> None:
        if self.token.text != text:
            raise self.unexpected(message)
        self.tokens.pop()

    def unexpected(self, message: str) -> FormulaError:
        kind, text, start = self.token
        if kind == "stray":
            message = f"This {text} is never closed." if text in "`'\"" else f"Unexpected {quoted(text)}. {_NAME_HINT}"
        elif kind in ("name", "number"):
            message += f" {_NAME_HINT}"
        return fault(self.text, start, message)

    def expression(self, lowest: int = 0) -> Node:
        self.depth += 1
        if self.depth > limits.NESTING:
            raise fault(self.text, self.token.start, f"The formula is nested more than {limits.NESTING} deep.")
        node = self.operand()
        while (rank := _PRECEDENCE.get(self.token.text, -1)) >= lowest:
            operands, operators, words = [node], [], [node.text]
            while _PRECEDENCE.get(self.token.text) == rank:
                operator = self.tokens.pop().text
                operands.append(self.expression(rank if operator == "^" else rank + 1))  # powers group from the right
                operators.append(operator)
                words += [operator if operator in _UNSPACED else f" {operator} ", operands[-1].text]
            node = Chain("".join(words), node.start, tuple(operands), tuple(operators))
        self.depth -= 1
        return node

    def operand(self) -> Node:
        kind, text, start = self.token
        if kind in ("end", "stray") or (kind == "operator" and text != "(" and text not in _PREFIX_PRECEDENCE):
            raise self.unexpected("Expected a column name, a number or a function here.")
        self.tokens.pop()
        if text == "(":
            inner = self.expression()
            self.expect(")", "Expected a closing ) here.")
            return Prefixed(f"({inner.text})", start, "(", inner)
        if kind == "operator":
            inner = self.expression(_PREFIX_PRECEDENCE[text])
            return Prefixed(text + inner.text, start, text, inner)
        if kind == "number":
            value = float(text.removesuffix("L"))
            if math.isinf(value):
                raise fault(self.text, start, "This number is too large.")
            return Constant(text if text.endswith("L") else format_number(value), start, value)
        if kind != "name":
            content = re.sub(r"\\([\\`'\"])", r"\1", text[1:-1])
            if kind == "string":
                return Constant(json.dumps(content, ensure_ascii=False), start, content)
            return self.maybe_indexed(Name(spelled(content), start, content))
        if self.token.text == "(":
            return self.call(text, start)
        if text in _LOGICALS:
            return Constant(text.upper(), start, _LOGICALS[text])
        return self.maybe_indexed(Name(text if text == "." else spelled(text), start, text))

    def maybe_indexed(self, name: Name) -> Node:
        """The name, or a parameter for each level of a column, as in `Vm[state]`."""
        if self.token.text != "[":
            return name
        bracket = self.tokens.pop()
        by = self.expression() if self.token.kind in ("name", "backticked") else name
        inner = by.arguments["x"] if isinstance(by, Call) and by.function == "factor" and len(by.arguments) == 1 else by
        if by is name or not isinstance(inner, Name) or self.token.text != "]":
            raise fault(self.text, bracket.start, f"Brackets hold one column, as in the curve Vm[state]. {_NAME_HINT}")
        self.tokens.pop()
        return Call(f"{name.text}[{inner.text}]", name.start, INDEX, {"x": name, "by": inner})

    def several(self) -> Node:
        """One expression, or some in R's `c()`."""
        if self.token.text != "c" or self.tokens[-2].text != "(":
            return self.expression()
        start, items = self.tokens.pop().start, list[Node]()
        while self.token.text == ("," if items else "("):
            self.tokens.pop()
            items.append(self.expression())
        self.expect(")", "Expected a comma or a closing ) here.")
        text = f"c({', '.join(item.text for item in items)})"
        return Call(text, start, "c", {str(at): item for at, item in enumerate(items)})

    def call(self, function: str, start: int) -> Call:
        basis = BASES.get(function)
        if basis is None and function not in PARAMETERS:
            known = {"ln": "log", "C": "factor", "np.log": "log", "as.factor": "factor", "relevel": "factor"}
            hint = nearest(known.get(function, function), [*PARAMETERS, *BASES], "functions")
            raise fault(self.text, start, f"There is no function {quoted(function)}. {hint} {_NAME_HINT}")
        parameters, flags, lists = (
            (basis.parameters, basis.flags, basis.lists) if basis else (PARAMETERS[function], (), ())
        )
        named, unnamed, words = {}, [], []
        while self.token.text in ("(", ","):
            self.tokens.pop()
            if self.token.kind == "name" and self.tokens[-2].text == "=":
                keyword = self.tokens.pop()
                self.tokens.pop()
                if keyword.text not in parameters or keyword.text in named:
                    hint = " To compare, write ==." if keyword.text not in parameters else ""
                    raise fault(self.text, keyword.start, f"{function}() takes {listing(parameters)}, once each.{hint}")
                named[keyword.text] = self.several() if keyword.text in lists else self.expression()
                words.append(f"{keyword.text} = {named[keyword.text].text}")
            else:
                unnamed.append(self.expression())
                words.append(unnamed[-1].text)
            if self.token.text == "(":
                break
        self.expect(")", "Expected a comma or a closing ) here.")
        free = [name for name in parameters if name not in named]
        arguments = dict(zip(free, unnamed, strict=False)) | named
        required = parameters if function in NAMED_CURVES else ("x",)
        if len(unnamed) > len(free) or not arguments.keys() >= set(required):
            raise fault(self.text, start, f"{function}() takes {listing(parameters)}.")
        for name in arguments.keys() & flags:  # R's abbreviations, where no column can be meant
            if (short := arguments[name]).text in ("T", "F"):
                arguments[name] = Constant(short.text, short.start, short.text == "T")
        return Call(f"{function}({', '.join(words)})", start, function, arguments)
