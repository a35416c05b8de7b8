"""Text → syntax tree, with R's precedence. Nothing is ever handed to Python to evaluate."""

import json
import math
import re
from typing import NamedTuple

from fitline.data.numerals import format_number
from fitline.design import limits
from fitline.design.bases.table import BASES
from fitline.design.formula.functions import EXTREMES, INDEX, PARAMETERS
from fitline.design.formula.named_curves import NAMED_CURVES
from fitline.design.formula.nodes import NAME, Call, Chain, Constant, Name, Node, Prefixed, fault, spelled
from fitline.design.formula.synonyms import INFINITIES, PI_SPELLINGS, in_module, r_name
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


def parse_expression(text: str, *, in_subset: bool = False) -> Node:
    """One expression, such as `1/x^2`."""
    parser = _Parser(text, in_subset)
    node = parser.expression()
    parser.expect("", "Expected an operator such as + here.")
    return node


class _Parser:
    def __init__(self, text: str, in_subset: bool = False) -> None:
        if len(text) > limits.FORMULA_LENGTH:
            raise FormulaError(
                f"The formula has {len(text):,} characters, and the limit is {limits.FORMULA_LENGTH:,}. "
                "A dot stands for all other columns, as in y ~ ."
            )
        self.text, self.depth, self.in_subset = text, 0, in_subset
        self.in_list = False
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
                if operator == "%in%" and self.at_list:
                    operands.append(self.several())
                else:  # powers group from the right
                    operands.append(self.expression(rank if operator == "^" else rank + 1))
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
        if text in PI_SPELLINGS:
            return Name("pi", start, "pi")
        if text in INFINITIES and self.in_list:
            return Constant("Inf", start, INFINITIES[text])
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

    @property
    def at_list(self) -> bool:
        return self.token.text == "[" or (self.token.text == "c" and self.tokens[-2].text == "(")

    def items(self, closing: str = ")") -> list[Node]:
        """The expressions from the bracket at hand to the closing one."""
        items = list[Node]()
        while not items or self.token.text == ",":
            self.tokens.pop()
            items.append(self.expression())
        self.expect(closing, f"Expected a comma or a closing {closing} here.")
        return items

    def several(self) -> Node:
        """One expression, or some in R's `c()` or Python's brackets."""
        if not self.at_list:
            return self.expression()
        start, bracketed, self.in_list = self.token.start, self.token.text == "[", True
        if not bracketed:
            self.tokens.pop()
        items, self.in_list = self.items("]" if bracketed else ")"), False
        text = f"c({', '.join(item.text for item in items)})"
        return Call(text, start, "c", {str(at): item for at, item in enumerate(items)})

    def call(self, function: str, start: int) -> Node:
        if function == "as.Date":
            match self.items():
                case [Constant(value=str() as date) as given]:
                    return Constant(f"as.Date({given.text})", start, date)
            raise fault(self.text, start, "as.Date() takes one date in quotes, as in as.Date('2024-06-30').")
        if in_module(function) in ("power", "pow", "square"):
            return self.power(function, start)
        if function == "is.na" and not self.in_subset:
            raise fault(self.text, start, "is.na() serves only in subset, as a row with a missing value is left out.")
        if function == "c":
            raise fault(self.text, start, "c() lists values after %in%, as in g %in% c('a', 'b'), or breaks or knots.")
        return self.known_call(r_name(function), start, from_patsy=function == "C")

    def power(self, function: str, start: int) -> Call:
        items = self.items() + ([Constant("2", start, 2.0)] if function.endswith("square") else [])
        if len(items) != 2:
            raise fault(self.text, start, f"{function}() has the wrong number of arguments. Write I(x^2).")
        base, exponent = (
            Prefixed(f"({item.text})", start, "(", item) if isinstance(item, Chain | Prefixed) else item
            for item in items
        )
        power = Chain(f"{base.text}^{exponent.text}", start, (base, exponent), ("^",))
        return Call(f"I({power.text})", start, "I", {"x": power})

    def treatment(self) -> dict[str, Node]:
        """The arguments of factor() for patsy's second argument of C()."""
        self.expect("Treatment", "C() has treatment coding only, as in C(g, Treatment(reference='b')).")
        if self.token.text != "(":
            return {}
        self.tokens.pop()
        if self.token.text == "reference" and self.tokens[-2].text == "=":
            del self.tokens[-2:]
        given = {} if self.token.text == ")" else {"ref": self.expression()}
        self.expect(")", "Expected a closing ) here.")
        return given

    def known_call(self, function: str, start: int, from_patsy: bool) -> Call:
        basis = BASES.get(function)
        if basis is None and function not in PARAMETERS:
            known = {"ln": "log", "relevel": "factor", "min": "pmin", "max": "pmax", "pd.cut": "cut"}
            hint = nearest(known.get(function, function), [*PARAMETERS, *BASES], "functions")
            raise fault(self.text, start, f"There is no function {quoted(function)}. {hint} {_NAME_HINT}")
        parameters, flags, lists = (
            (basis.parameters, basis.flags, basis.lists) if basis else (PARAMETERS[function], (), ())
        )
        named, unnamed, words = dict[str, Node](), list[Node](), list[str]()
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
            elif from_patsy and unnamed:
                reference = self.treatment()
                named |= reference
                words += [f"ref = {level.text}" for level in reference.values()]
            else:
                place = [name for name in parameters if name not in named][len(unnamed) :]
                unnamed.append(self.several() if place and place[0] in lists else self.expression())
                words.append(unnamed[-1].text)
            if self.token.text == "(":
                break
        self.expect(")", "Expected a comma or a closing ) here.")
        if function in EXTREMES:
            parameters = ("x", *(f"x{number}" for number in range(2, max(len(words), 2) + 1)))
        free = [name for name in parameters if name not in named]
        arguments = dict(zip(free, unnamed, strict=False)) | named
        required = parameters if function in (*NAMED_CURVES, *EXTREMES, "ifelse") else ("x",)
        if len(unnamed) > len(free) or not arguments.keys() >= set(required):
            raise fault(self.text, start, f"{function}() takes {listing(parameters)}.")
        for name in arguments.keys() & flags:  # R's abbreviations, where no column can be meant
            if (short := arguments[name]).text in ("T", "F"):
                arguments[name] = Constant(short.text, short.start, short.text == "T")
        meant = "factor" if function == "as.factor" else function
        return Call(f"{function}({', '.join(words)})", start, meant, arguments)
