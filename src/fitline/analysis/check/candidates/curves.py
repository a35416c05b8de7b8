"""Remedies for a curve with parameters, whose right side is arithmetic and has no terms to change."""

from collections.abc import Iterator
from dataclasses import replace

from fitline.analysis.check.candidates.smooths import USUAL_K
from fitline.analysis.check.candidates.subject import FEW_VARIABLES, Candidate, Subject
from fitline.design.formula.terms import sides
from fitline.fit.recipe import Recipe


def both_sides(subject: Subject) -> Iterator[Candidate]:
    """The curve and its parameters keep their meaning, and only the errors change (Carroll and Ruppert 1984)."""
    response, curve = sides(subject.recipe.formula)
    low = subject.span(response)[0]
    if low >= 0 and not subject.recipe.options.get("variance"):
        functions = {"log": "log", "sqrt": "square root"} if low > 0 else {"sqrt": "square root"}
        for function, name in functions.items():
            formula = f"{function}({response.text}) ~ {function}({curve.text})"
            yield Candidate(f"the {name} of both sides", replace(subject.recipe, formula=formula))


def free_curve(subject: Subject) -> Iterator[Candidate]:
    terms = list(subject.cases.factors)
    for node in subject.numeric:
        size = min(subject.distinct(node), USUAL_K)
        smooth = f"s({node.text})" if size == USUAL_K else f"s({node.text}, k={size})"
        terms.append(smooth if size > 3 else node.text)
    if len(terms) <= FEW_VARIABLES:
        formula = f"{subject.formula.response.text} ~ {' + '.join(terms)}"
        recipe = Recipe("gam", formula, {name: subject.recipe.options.get(name) for name in ("weights", "subset")})
        yield Candidate("a smooth in the curve's place, if its parameters are not needed", recipe, doubtful=True)
