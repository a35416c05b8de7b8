"""Other terms: curves, interactions and centred predictors."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from fitline.analysis.check.candidates.smooths import inner_variable, smoothed, surfaces
from fitline.analysis.check.candidates.subject import FEW_VARIABLES, Candidate, Subject
from fitline.analysis.check.curvature import FITTED
from fitline.analysis.check.finding import Finding
from fitline.design.formula.nodes import Call, Name, Node, column_names
from fitline.design.formula.terms import rewritten, sides, term_label
from fitline.errors import listing
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import Likelihood
from fitline.fit.recipe import Recipe

MOST_SMOOTHS = 15
FEW_VALUES = 8  # a variable with no more may as well have a mean for each


def named_interaction(subject: Subject, finding: Finding) -> Iterator[Candidate]:
    if finding.test == "interaction":
        label = ":".join(finding.terms)
        yield Candidate(f"the interaction {label}", subject.rewritten(added=(label,)), preferred=True)


def interactions(subject: Subject, finding: Finding) -> Iterator[Candidate]:
    formula = subject.formula
    if formula.additive or len(formula.variables) > FEW_VARIABLES or finding.test == "interaction":
        return
    present = {frozenset(term) for term in formula.terms}
    for pair in combinations(formula.variables, 2):
        involved = finding.term in (FITTED, *(node.text for node in pair))
        if involved and frozenset(pair) not in present and column_names(pair[0]) != column_names(pair[1]):
            yield Candidate(f"the interaction {term_label(pair)}", subject.rewritten(added=(term_label(pair),)))


def polynomials(subject: Subject, finding: Finding) -> Iterator[Candidate]:
    yield from _curves(subject, subject.suspects(finding), "a square term", "poly", 2)
    yield from _curves(subject, subject.suspects(finding)[:1], "a cubic term", "poly", 3)
    plain = [node.text for node in subject.numeric if isinstance(node, Name) and subject.distinct(node) > 2]
    if 1 < len(plain) == len(subject.formula.terms) <= FEW_VARIABLES and not subject.formula.additive:
        squares = {name: f"poly({name}, 2)" for name in plain}
        yield Candidate(f"square terms in {listing(plain)}", subject.rewritten(renamed=squares))


def free_curves(subject: Subject, finding: Finding) -> Iterator[Candidate]:
    """Those that assume no shape."""
    likeliest = subject.suspects(finding)[:1]
    for node in subject.parametric(likeliest):
        if isinstance(node, Name) and subject.distinct(node) <= FEW_VALUES:
            yield Candidate(f"a mean for each value of {node.text}", _replacing(subject, node, f"factor({node.text})"))
            return
    yield from _curves(subject, likeliest, "a spline of 5 columns", "ns", 5)
    yield from _smooths(subject, finding)
    yield from _curves(subject, likeliest, "a spline of 9 columns", "ns", 9)


def curves_on_scale(subject: Subject, finding: Finding, scale: Candidate) -> Iterator[Candidate]:
    """A steep curve with a funnel may yield to neither a further term nor another scale alone."""
    response = sides(scale.recipe.formula)[0].text
    for node in subject.parametric(subject.suspects(finding)[:1]):
        if not subject.formula.additive and subject.distinct(node) > FEW_VALUES:
            inner = inner_variable(node).text
            shapes = {"the log of": f"log({inner})"} if subject.is_positive(node) else {}
            shapes |= {"a square term in": f"poly({inner}, 2)", "a spline in": f"ns({inner}, 5)"}
            for shape, text in shapes.items():
                words = f"{scale.description}, with {shape} {inner}"
                yield Candidate(words, _replacing(subject, node, text, response))


def _curves(subject: Subject, nodes: list[Node], words: str, function: str, size: int) -> Iterator[Candidate]:
    for node in nodes:
        inner = inner_variable(node)
        if not subject.formula.additive and subject.distinct(node) > size:
            yield Candidate(f"{words} in {inner.text}", _replacing(subject, node, f"{function}({inner.text}, {size})"))


def _replacing(subject: Subject, node: Node, text: str, response: str = "") -> Recipe:
    """With the text for every variable that is made of the node's columns. Random slopes stay as they are."""
    alike = [other for other in subject.formula.variables if column_names(other) == column_names(node)]
    return subject.rewritten(
        response, {other.text: text for other in alike if other.text not in subject.fit.spec.levels}
    )


def _smooths(subject: Subject, finding: Finding) -> Iterator[Candidate]:
    fit, cases, every = subject.fit, subject.cases, subject.parametric(subject.numeric)
    if not isinstance(fit, Likelihood) or fit.family.quasi or subject.recipe.errors:
        return
    ways = [smoothed(fit, cases, [node]) for node in subject.parametric(subject.suspects(finding))]
    if 1 < len(every) <= MOST_SMOOTHS:
        ways.append(smoothed(fit, cases, every))
    ways += [smoothed(fit, cases, [node for node in every if node.text == finding.term], k) for k in (20, 40)]
    for way in ways:
        for words, formula in way:
            yield from subject.as_kind(words, "gam", formula)
    if len(every) == 2 and list(subject.formula.terms) == [(node,) for node in every]:
        names = [inner_variable(node).text for node in every]
        surface = subject.rewritten(renamed=dict.fromkeys((node.text for node in every), f"te({', '.join(names)})"))
        yield from subject.as_kind(f"a surface over {listing(names)}", "gam", surface.formula)
    if isinstance(fit, Additive) and finding.term == FITTED and len(fit.smooths) <= FEW_VARIABLES:
        yield from (Candidate(words, recipe) for words, recipe in surfaces(fit))


def centred(subject: Subject) -> Iterator[Candidate]:
    formula = subject.formula
    used = [name for term in formula.terms for name in column_names(*term)]
    renamed = {}
    for node in formula.variables:
        columns = [part for part in node.walk() if isinstance(part, Name)]
        if node.text in subject.fit.spec.levels or len(columns) != 1:
            continue
        [column], raw = columns, isinstance(node, Call) and "raw" in node.arguments
        power = node.text.startswith(f"I({column.text}^")
        if raw or ((power or node is column) and used.count(column.name) > 1):
            start = node.text.index(column.text, node.text.find("(") + 1 if node is not column else 0)
            renamed[node.text] = node.text[:start] + node.text[start:].replace(column.text, f"center({column.text})", 1)
    if renamed and formula.intercept:
        yield Candidate("centred predictors", subject.rewritten(renamed=renamed))


def without_term(subject: Subject, finding: Finding) -> Iterator[Candidate]:
    """Which of several like terms should go is for the user to say, so this is a guess."""
    terms = subject.formula.terms
    for term in terms:
        contained = any(set(term) < set(other) for other in terms)
        if term_label(term) == finding.term and not contained:
            kept = replace(subject.formula, terms=tuple(other for other in terms if other is not term))
            recipe = replace(subject.recipe, formula=rewritten(kept))
            yield Candidate(f"the model without {finding.term}, if the other terms can stand for it", recipe, True)
