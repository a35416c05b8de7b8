"""Linear hypotheses on the coefficients, such as `wt + 2*qsec = -3`, as rows of numbers.

One on a ratio or a power, such as `a/b = 2` or `exp(a - b) = 1`, is a linear one in other words.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.arrays import Vector
from fitline.design.formula.nodes import Call, Chain, Constant, Name, Node, Prefixed, fault
from fitline.design.formula.parser import parse_expression
from fitline.design.formula.synonyms import in_r
from fitline.errors import FormulaError, nearest, quoted
from fitline.spelling import option


@dataclass(frozen=True, slots=True)
class Ratio:
    """Each part has its multipliers, followed by its constant."""

    numerator: Vector
    denominator: Vector
    null: float = 1.0


@dataclass(frozen=True, slots=True)
class Power:
    base: float  # above 1
    exponent: Vector
    null: float = 1.0


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """`multipliers @ coefficients = value`."""

    text: str
    multipliers: Vector
    value: float
    quantity: Ratio | Power | None = None  # what the text names


def parse_hypotheses(text: str, names: Sequence[str]) -> list[Hypothesis]:
    """One hypothesis for each equation. Commas or semicolons separate them, and `a = b = 0` is two."""
    # Coefficient names may hold any character, so each is masked by a plain name of its length before parsing.
    found: dict[int, int] = {}
    spellings = {_squeezed(name.replace("`", "")): at for at, name in enumerate(names)}
    spellings |= {_squeezed(name): at for at, name in enumerate(names)}
    text = text if any(in_r(name) != name for name in names) else in_r(text)
    exact = {name: at for at, name in enumerate(names)}
    masked, at = "", 0
    while at < len(text):
        length, position = _longest_name(text, at, exact, spellings)
        if length:
            if names.count(names[position]) > 1:
                raise fault(text, at, f"More than one coefficient is named {names[position]}. Rename a column.")
            found[at] = position
        masked += "b" * length or text[at]
        at += length or 1
    hypotheses = []
    for clause in re.finditer(r"[^,;\n]+", masked):
        sides = [(clause.start() + side.start(), side[0]) for side in re.finditer(r"[^=]+", clause[0])]
        if re.search(r"[<>]|!=", clause[0]):
            raise FormulaError(
                f"A hypothesis is an equation. For a one-sided test, add {option('alternative', 'less')} or 'greater'."
            )
        if not sides or clause[0].strip().endswith("=") or clause[0].strip().startswith("="):
            raise fault(text, clause.end(), "A hypothesis has two sides, as in x = 2.")
        forms = [_side(text, start, side, found, names) for start, side in sides]
        words = [text[start : start + len(side)].strip() for start, side in sides]
        if len(forms) == 1:
            null = 0 if isinstance(forms[0], np.ndarray) else 1
            forms, words = [*forms, np.append(np.zeros(len(names)), null)], [*words, str(null)]
        for form, word in zip(forms[:-1], words[:-1], strict=True):
            hypotheses.append(_equation(f"{word} = {words[-1]}", form, forms[-1]))
    if not hypotheses:
        raise FormulaError("The hypothesis is empty. Write one such as x = 2.")
    return hypotheses


def _equation(text: str, left: Vector | Ratio | Power, right: Vector | Ratio | Power) -> Hypothesis:
    if not isinstance(right, np.ndarray) or (not isinstance(left, np.ndarray) and right[:-1].any()):
        raise FormulaError(f"{text} must be linear in the coefficients, or have a number on its right, as in a/b = 1.")
    quantity = None if isinstance(left, np.ndarray) else replace(left, null=float(right[-1]))
    if isinstance(left, Ratio):
        difference = left.numerator - right[-1] * left.denominator
        if np.linalg.matrix_rank(np.array([left.numerator, left.denominator])) < 2:
            difference = np.zeros(len(right))
    elif isinstance(left, Power):
        if right[-1] <= 0:
            raise FormulaError(f"{text} cannot hold, since a power is above zero.")
        difference = left.exponent - np.append(right[:-1], np.log(right[-1]) / np.log(left.base))
    else:
        difference = left - right
    if not difference[:-1].any() or not np.isfinite(difference).all():
        raise FormulaError(f"{text} says nothing that can be tested about a coefficient.")
    return Hypothesis(text, difference[:-1], 0.0 - float(difference[-1]), quantity)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _longest_name(text: str, at: int, exact: dict[str, int], spellings: dict[str, int]) -> tuple[int, int]:
    """The length and the coefficient of the longest name that starts here, with spacing and backticks optional."""
    if text[at].isspace() or (at and re.match(r"[\w.]", text[at - 1])):
        return 0, 0
    for end in range(min(len(text), at + 2 * max(map(len, exact)) + 2), at, -1):
        word = text[at:end]
        if word[-1].isspace() or re.match(r"[\w.]{2}", text[end - 1 : end + 1]):
            continue
        for position in (
            exact.get(word),
            spellings.get(_squeezed(word)),
            spellings.get(_squeezed(word.replace("`", ""))),
        ):
            if position is not None and word.count("`") % 2 == 0:
                return end - at, position
    return 0, 0


def _side(text: str, start: int, masked: str, found: dict[int, int], names: Sequence[str]) -> Vector | Ratio | Power:
    """One side's multipliers, followed by its constant; or a ratio or a power of such."""

    def unknown(at: int) -> FormulaError:
        word = re.match(r"[^\s=,;+*]*", text[at:])
        name = word[0] if word else ""
        return fault(text, at, f"There is no coefficient {quoted(name)}. {nearest(name, names, 'coefficients')}")

    def linear(node: Node) -> Vector:
        form = np.zeros(len(names) + 1)
        match node:
            case Name():
                form[found[start + node.start]] = 1
            case Constant(value=float() as value):
                form[-1] = value
            case Prefixed(operator="(" | "+" | "-"):
                form = linear(node.operand) * (-1 if node.operator == "-" else 1)
            case Chain(operators=("+" | "-" | "*" | "/", *_)):
                form = linear(node.operands[0])
                for operator, operand in node.steps():
                    form = combined(operator, form, linear(operand), operand)
            case _:
                raise not_linear(node.start)
        return form

    def combined(operator: str, left: Vector, right: Vector, operand: Node) -> Vector:
        if operator in "+-":
            return left + right if operator == "+" else left - right
        if not right[:-1].any():
            return np.asarray(left * right[-1] if operator == "*" else left / right[-1])
        if operator == "*" and not left[:-1].any():
            return np.asarray(right * left[-1])
        raise not_linear(operand.start)

    def not_linear(at: int) -> FormulaError:
        return fault(
            text,
            start + at,
            "A hypothesis must be linear in the coefficients, as in a + 2*b = 1, or be on a ratio: a/b, exp(a - b).",
        )

    for word in re.finditer(r"(?<![\w.])[^\W\d][\w.]*|`", masked):
        is_exp = word[0] == "exp" and masked[word.end() :].lstrip().startswith("(")
        if start + word.start() not in found and not is_exp:
            raise unknown(start + word.start())
    try:
        node = parse_expression(masked)
    except FormulaError:
        raise not_linear(len(masked) - len(masked.lstrip())) from None
    if any(isinstance(part, Name) and start + part.start not in found for part in node.walk()):
        raise not_linear(node.start)
    with np.errstate(all="ignore"):
        match node:
            case Call(function="exp"):
                return Power(np.e, linear(node.arguments["x"]))
            case Chain(operators=("^",), operands=(Constant(value=float() as base), exponent)) if base > 1:
                return Power(base, linear(exponent))
            case Chain(operators=(*before, "/"), operands=(*above, below)) if linear(below)[:-1].any():
                numerator = Chain("", node.start, tuple(above), tuple(before)) if before else above[0]
                return Ratio(linear(numerator), linear(below))
        return linear(node)
