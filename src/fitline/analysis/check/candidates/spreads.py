"""Remedies that let the spread change: a fitted variance, weights and other standard errors."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fitline.analysis.check.candidates.smooths import inner_variable
from fitline.analysis.check.candidates.subject import Candidate, Subject
from fitline.analysis.check.finding import Finding
from fitline.design.formula.nodes import Node, column, column_names
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import Curved, Deviances
from fitline.fit.least_squares import LeastSquares
from fitline.fit.options import WEIGHTS
from fitline.fit.spread.functions import VARIANCE


def _along(subject: Subject, finding: Finding) -> list[Node]:
    if finding.term in subject.cases.factors:
        return []
    named = [node for node in subject.numeric if node.text == finding.term]
    return named or subject.most_related(np.abs(subject.cases.found.pearson), degree=1)


def _power_rule(subject: Subject, node: Node) -> str:
    """Where a variable reaches zero, a power of its exponential gives a spread that grows by a steady factor."""
    values, columns = subject.cases.scope.vector(node), [column(name) for name in column_names(node)]
    if len(columns) == 1 and subject.is_positive(columns[0]):
        return f"power({columns[0].text})"
    if values.min() > 0:
        return f"power({node.text})"
    unit = 10 ** int(np.log10(max(np.abs(values).max(), 1)))  # keeps the exponential in range
    return f"power(exp({node.text}))" if unit == 1 else f"power(exp({node.text}/{unit}))"


def fitted_variances(subject: Subject, finding: Finding) -> Iterator[Candidate]:
    fit, factors = subject.fit, list(subject.cases.factors)
    if finding.term in factors:
        rules = [f"by({finding.term})"]
    else:
        rules = [_power_rule(subject, inner_variable(node)) for node in _along(subject, finding)]
        rules += [f"by({name})" for name in factors[:2] if finding.term not in subject.cases.variables]
    for rule in rules:
        words = f"an estimated spread, {rule}"
        if VARIANCE.name in (option.name for option in fit.takes):
            if not subject.recipe.options.get("weights"):
                yield Candidate(words, subject.with_options(variance=rule))
        elif isinstance(fit, LeastSquares) and not fit.source.streamed and not subject.recipe.errors:
            yield from subject.as_kind(words, "gls", variance=rule)


def weights(subject: Subject, finding: Finding) -> Iterator[Candidate]:
    options = subject.recipe.options
    if WEIGHTS not in subject.fit.takes or options.get("weights") or options.get("variance"):
        return
    if not subject.fit.family.normal:
        return
    positive = [node for node in map(inner_variable, _along(subject, finding)) if subject.is_positive(node)]
    for node in positive[:1]:
        for form in ("{}", "{}^2") if finding.falling else ("1/{}", "1/{}^2"):
            text = form.format(node.text)
            yield Candidate(f"weights of {text}", subject.with_options(weights=text))


def splines_with_errors(subject: Subject) -> Iterator[Candidate]:
    """A smooth has no errors that allow for an uneven spread, and a spline that is as supple has."""
    fit = subject.fit
    if not isinstance(fit, Additive) or not fit.family.normal or subject.formula.random:
        return
    bases = [smooth.basis for smooth in fit.smooths]
    if all(basis.by is None and len(basis.operands) == 1 and basis.margins[0].period is None for basis in bases):
        renamed = {basis.call.text: f"ns({basis.operands[0].text}, {basis.margins[0].k})" for basis in bases}
        formula = subject.rewritten(renamed=renamed).formula
        for found in subject.as_kind("splines for the smooths, with robust standard errors", "lm", formula):
            yield found._replace(recipe=replace(found.recipe, errors={"kind": "HC3"}))


def other_errors(subject: Subject, kind: str, **options: str | None) -> Iterator[Candidate]:
    recipe = subject.recipe
    lacks_them = any(recipe.options.get(name) for name in ("variance", "zeros", "firth"))
    if isinstance(subject.fit, LeastSquares | Deviances | Curved) and not lacks_them:
        words = {"HC3": "robust", "cluster": "clustered", "HAC": "HAC"}[kind]
        yield Candidate(f"{words} standard errors", replace(recipe, errors={"kind": kind, **options}))
