"""The algebra of formulas: which terms the right-hand side stands for, and in what order."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import or_
from typing import TypeGuard

from fitline.design import limits
from fitline.design.formula.nodes import (
    Call,
    Chain,
    Constant,
    Name,
    Node,
    Prefixed,
    column,
    column_names,
    fault,
    spelled,
)
from fitline.design.formula.parser import parse_formula
from fitline.design.formula.shorthand import refuse_outside_curves
from fitline.errors import FormulaError

type Term = tuple[Node, ...]
type _Terms = dict[int, None]  # an ordered set of terms, each a bit set of variables

_parse = lru_cache(maxsize=256)(parse_formula)


@dataclass(frozen=True, slots=True, eq=False)
class Formula:
    text: str
    response: Node
    intercept: bool
    terms: tuple[Term, ...]
    offsets: tuple[Node, ...]
    variables: tuple[Node, ...]  # those that the terms use
    removed: tuple[Node, ...]  # those that the formula names, or a dot includes, but no term uses
    dotted: tuple[str, ...]  # the columns that a dot chose from, if there is one
    random: tuple[RandomTerm, ...] = ()  # `variables` holds theirs too, but not their groups
    additive: bool = False  # whether it may hold smooths
    zeros: Formula | None = None  # that of the chance of an extra zero; `variables` holds its own too


@dataclass(frozen=True, slots=True, eq=False)
class RandomTerm:
    """The coefficients of `design` vary by the combinations of `groups`, with any correlations."""

    design: Formula
    groups: tuple[Name, ...]

    @property
    def text(self) -> str:
        terms = ["1" if self.design.intercept else "0", *map(term_label, self.design.terms)]
        return f"({' + '.join(terms)} | {term_label(self.groups)})"


def is_bar(node: Node) -> TypeGuard[Chain]:
    return isinstance(node, Chain) and node.operators[0] in ("|", "||")


def as_written(term: Term) -> Term:
    """The term without the variable that its smooth already names in `by`."""
    return term[:1] if term and isinstance(term[0], Call) and "by" in term[0].arguments else term


def term_label(term: Term) -> str:
    return ":".join(variable.text for variable in as_written(term))


@lru_cache(maxsize=256)
def _mentions(text: str) -> tuple[tuple[str, ...], bool]:
    response, right = _parse(text)
    names = column_names(response, right)
    return tuple(name for name in names if name != "."), "." in names


def mentioned_names(text: str) -> tuple[str, ...]:
    """The names that the formula spells out."""
    if not isinstance(text, str):
        raise FormulaError(f"The formula comes first and is text, such as 'y ~ x', not {type(text).__name__}.")
    return _mentions(text)[0]


def expand(text: str, columns: Sequence[str]) -> Formula:
    """The formula's terms. A dot stands for those of `columns` that the response does not use."""
    return _expand(text, tuple(columns) if _mentions(text)[1] else ())


@lru_cache(maxsize=256)
def _expand(text: str, columns: tuple[str, ...]) -> Formula:
    response, right = _parse(text)
    refuse_outside_curves(response, right)
    in_response = set(column_names(response))
    if not in_response or "." in in_response:
        raise fault(text, response.start, "The response must name a column. Backticks, not quotes, go around a name.")
    expansion = _Expansion(text, [name for name in columns if name not in in_response])
    masks = sorted(expansion.terms(right), key=int.bit_count)
    nodes = [node for _, node in expansion.variables.values()]
    offsets = tuple(node for node in nodes if isinstance(node, Call) and node.function == "offset")
    terms = [tuple(nodes[at] for at in _set_bits(mask)) for mask in masks]
    for term in terms:
        for variable in term:
            if variable in offsets and len(term) > 1:
                raise fault(text, variable.start, "An offset cannot be part of an interaction.")
            if variable.text == response.text:
                raise fault(text, variable.start, f"The response {response.text} cannot also be a predictor.")
    used = {variable for term in terms for variable in term}
    if removed_offsets := [offset for offset in offsets if offset not in used]:
        raise fault(text, removed_offsets[0].start, "An offset cannot be removed. To subtract one, write offset(-x).")
    return Formula(
        text=f"{response.text} ~ {right.text}",
        response=response,
        intercept=expansion.intercept,
        terms=tuple(term for term in terms if term[0] not in offsets),
        offsets=offsets,
        variables=tuple(node for node in nodes if node in used and node not in offsets),
        removed=tuple(node for node in nodes if node not in used),
        dotted=columns,
    )


def sides(text: str) -> tuple[Node, Node]:
    """The two sides as expressions, for a formula whose right side is arithmetic."""
    mentioned_names(text)
    return _parse(text)


def rewritten(
    formula: Formula, response: str = "", renamed: Mapping[str, str] | None = None, added: Sequence[str] = ()
) -> str:
    """The text of a formula with another response, with variables replaced, or with further terms, such as 1."""
    terms = [":".join((renamed or {}).get(node.text, node.text) for node in as_written(term)) for term in formula.terms]
    terms = list(dict.fromkeys(terms))
    terms += [term for term in added if term != "1"] + [offset.text for offset in formula.offsets]
    terms += [term.text for term in formula.random]
    origin = [] if formula.intercept or "1" in added else ["0"]
    text = f"{response or formula.response.text} ~ {' + '.join(origin + terms) or 1}"
    # A subtracted column costs the rows in which it is missing, so it stays to keep the rows the same.
    used = column_names(formula.response, *formula.variables)
    subtracted = [spelled(name) for name in column_names(*formula.removed) if name not in used]
    return " - ".join([text, *(name for name in subtracted if name not in terms)])


def _set_bits(mask: int) -> Iterable[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


class _Expansion:
    def __init__(self, text: str, dotted: list[str]) -> None:
        self.text, self.dotted = text, dotted
        self.variables: dict[str, tuple[int, Node]] = {}
        self.intercept = True
        self.pairs = 0

    def terms(self, node: Node, adding: bool = True) -> _Terms:
        match node:
            case Constant(value=value):
                if isinstance(value, str):
                    raise fault(self.text, node.start, "Backticks, not quotes, go around a column's name.")
                if value not in (0, 1):
                    raise fault(self.text, node.start, "Only 0 and 1 can be terms. Arithmetic goes inside I().")
                self.intercept = (value == 1) == adding
                return {}
            case Name(text="."):
                self.count(len(self.dotted))
                return self.bounded(self.variable(column(name)) for name in self.dotted)
            case Prefixed(operator="(" | "+"):
                return self.terms(node.operand, adding)
            case Prefixed(operator="-"):
                self.terms(node.operand, not adding)
                return {}
            case Chain(operators=("+" | "-", *_)):
                return self.sum(node, adding)
            case Chain(operators=("^",)):
                return self.power(node, adding)
            case Chain(operators=("*" | "/" | ":" | "%in%", *_)):
                return self.product(node, adding)
            case Chain(operators=("|" | "||", *_)):
                raise fault(self.text, node.start, "Random effects need lmer or glmer. A logical 'or' goes inside I().")
            case Chain() | Prefixed():
                raise self.needs_wrapping(node, "A comparison is not a term")
        return {self.variable(node): None}

    def variable(self, node: Node) -> int:
        return self.variables.setdefault(node.text, (1 << len(self.variables), node))[0]

    def sum(self, node: Chain, adding: bool) -> _Terms:
        terms = self.terms(node.operands[0], adding)
        for operator, operand in node.steps():
            if operator == "+":
                terms.update(self.terms(operand, adding))
                self.count(0, len(terms))
            else:
                for term in self.terms(operand, not adding):
                    terms.pop(term, None)
        return terms

    def product(self, node: Chain, adding: bool) -> _Terms:
        if any(isinstance(operand, Constant) and not isinstance(operand.value, str) for operand in node.operands):
            raise self.needs_wrapping(node, "Outside I(), * and / combine terms and do no arithmetic")
        left = self.terms(node.operands[0], adding)
        for operator, operand in node.steps():
            right = self.terms(operand, adding)
            if len(left) == 1 and left == right:
                raise fault(
                    self.text, node.start, f"A term crossed with itself is that term. Write I({operand.text}^2)."
                )
            if operator == ":":
                left = self.crossed(left, right)
            elif operator == "*":
                left = self.bounded([*left, *right, *self.crossed(left, right)])
            elif operator == "/":
                left = self.bounded([*left, *self.crossed([reduce(or_, left, 0)], right)])
            else:
                left = self.crossed(left, [reduce(or_, right, 0)])
        return left

    def power(self, node: Chain, adding: bool) -> _Terms:
        terms = base = self.terms(node.operands[0], adding)
        order = node.operands[1]
        if len(base) <= 1 and node.operands[0].text != ".":
            raise self.needs_wrapping(node, "Outside I(), ^ crosses terms and raises nothing to a power")
        if not (isinstance(order, Constant) and isinstance(order.value, float) and order.value % 1 == 0 < order.value):
            raise fault(self.text, order.start, "The order of interactions must be a whole number, as in (a + b)^2.")
        for _ in range(min(int(order.value), len(base)) - 1):
            terms = self.crossed(base, terms)
        return terms

    def crossed(self, left: Sequence[int] | _Terms, right: Sequence[int] | _Terms) -> _Terms:
        self.count(len(left) * len(right))
        return self.bounded(a | b for a in left for b in right)

    def bounded(self, masks: Iterable[int]) -> _Terms:
        terms: _Terms = {}
        for mask in masks:
            terms[mask] = None
            if len(terms) > limits.TERMS:
                self.count(0, len(terms))
        return terms

    def count(self, pairs: int, terms: int = 0) -> None:
        self.pairs += pairs
        if self.pairs > limits.TERM_PAIRS or terms > limits.TERMS:
            raise FormulaError(
                f"The formula expands to too many terms; the limit is {limits.TERMS:,}. "
                "Use + in place of *, or bound the order of interactions, as in (a + b + c)^2."
            )

    def needs_wrapping(self, node: Node, reason: str) -> FormulaError:
        return fault(self.text, node.start, f"{reason}. Write I({node.text}).")
