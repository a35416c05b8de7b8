"""Formulas with smooths, as mgcv writes them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from fitline.design.bases.table import smooths_in
from fitline.design.formula.nodes import Node, column_names, fault
from fitline.design.formula.random import expand_mixed, has_random_terms
from fitline.design.formula.terms import Formula, Term, expand, sides
from fitline.errors import FormulaError


def has_smooths(text: str) -> bool:
    return bool(smooths_in(sides(text)[1]))


def expand_additive(text: str, columns: Sequence[str]) -> Formula:
    """The parametric terms and then the smooths, each of which is crossed with its `by` variable."""
    return _expand_additive(text, tuple(columns) if "." in column_names(sides(text)[1]) else ())


@lru_cache(maxsize=256)
def _expand_additive(text: str, columns: tuple[str, ...]) -> Formula:
    formula = expand_mixed(text, columns) if has_random_terms(text) else expand(text, columns)
    variables: dict[str, Node] = {node.text: node for node in formula.variables}
    elsewhere = [node for term in formula.random for node in term.design.variables]
    if misplaced := smooths_in(formula.response, *formula.offsets, *elsewhere):
        raise _not_alone(formula, misplaced[0].call)
    parametric, smooth = list[Term](), list[Term]()
    for term in formula.terms:
        if not (within := smooths_in(*term)):
            parametric.append(term)
            continue
        if len(term) > 1 or within[0].call.text != term[0].text:
            raise _not_alone(formula, within[0].call)
        if clash := [node for node in within[0].call.children() if node.text == formula.response.text]:
            raise FormulaError(f"The response {clash[0].text} cannot also be a predictor.")
        by = within[0].by
        smooth.append(term if by is None else (term[0], variables.setdefault(by.text, by)))
    if not smooth:
        raise FormulaError("The formula has no smooth, such as s(x). Add one, or use lm, glm, lmer or glmer.")
    return replace(formula, terms=(*parametric, *smooth), variables=tuple(variables.values()), additive=True)


def _not_alone(formula: Formula, smooth: Node) -> FormulaError:
    message = "A smooth is a term by itself. Write f + s(x, by=f) for a curve at each level, or te(x, z) for a surface."
    return fault(formula.text, max(formula.text.find(smooth.text), 0), message)
