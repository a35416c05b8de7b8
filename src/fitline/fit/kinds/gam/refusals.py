"""The data for which an additive model has no finite estimates."""

from dataclasses import replace

from fitline.design.bases.table import smooths_in
from fitline.design.formula.terms import Formula, Term
from fitline.errors import ModelError
from fitline.fit.kinds.glmer.refusals import without_groups
from fitline.fit.least_squares import LeastSquares, fit_design
from fitline.inference.families import Family


def require_no_separation(start: LeastSquares, family: Family) -> None:
    """No penalty holds back the parametric terms, or the straight part of a smooth."""
    if family.limits:
        without_groups(fit_design(_straightened(start.spec.formula), start.spec.reader.weights, start.source), family)


def _straightened(formula: Formula) -> Formula:
    terms: dict[tuple[str, ...], Term] = {}
    for term in formula.terms:
        parts = [term]
        for smooth in smooths_in(term[0]):
            lines = [node for margin in smooth.margins if margin.basis != "cc" for node in margin.operands]
            parts = [(node, *term[1:]) for node in lines]
        terms |= {tuple(node.text for node in part): part for part in parts}
    variables = {node.text: node for term in terms.values() for node in term}
    removed = (*formula.removed, *formula.variables)  # which keeps the rows the same
    return replace(formula, terms=tuple(terms.values()), variables=tuple(variables.values()), removed=removed)


def not_converged(family: Family) -> ModelError:
    if family.limits:
        return ModelError(
            "The fit did not converge. This happens under separation, where a curve or the groups mark off the rows "
            "without events exactly. Lower k, or simplify the formula."
        )
    return ModelError(
        "The fit did not converge. This happens where the terms fit the response almost exactly. Lower k, or simplify "
        "the formula."
    )
