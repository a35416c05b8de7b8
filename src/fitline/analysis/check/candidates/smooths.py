"""The remedies that change a model's smooths, or give it some."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from fitline.analysis.check.finer import enlarged
from fitline.analysis.diagnostics.cases import Cases
from fitline.design.bases.smooths import Smooth
from fitline.design.formula.nodes import Call, Node, column_names
from fitline.design.formula.terms import rewritten, term_label
from fitline.errors import listing
from fitline.fit.additive.fit import Additive
from fitline.fit.model import Model
from fitline.fit.recipe import Recipe

CURVES = ("poly", "ns", "bs")
USUAL_K = 10


def inner_variable(node: Node) -> Node:
    return node.arguments["x"] if isinstance(node, Call) and node.function in CURVES else node


def larger_k(fit: Additive, cases: Cases, labels: Sequence[str]) -> Iterator[tuple[str, Recipe]]:
    bases = {smooth.basis.call.text: smooth.basis for smooth in fit.smooths if smooth.label in labels}
    for growth in (2, 4, 8):
        sizes = {text: [one.k for one in enlarged(basis.margins, growth, cases)] for text, basis in bases.items()}
        renamed = {text: _with_k(bases[text], ks) for text, ks in sizes.items()}
        words = listing([f"k={_k_text(ks)} in {bases[text].label}" for text, ks in sizes.items()])
        yield words, replace(fit.recipe, formula=rewritten(fit.spec.formula, renamed=renamed))


def _k_text(sizes: Sequence[int]) -> str:
    return str(sizes[0]) if len(set(sizes)) == 1 else f"c({', '.join(map(str, sizes))})"


def _with_k(basis: Smooth, sizes: Sequence[int]) -> str:
    given = basis.call.arguments
    options = [f"{name}={given[name].text}" for name in ("bs", "by", "period") if name in given]
    arguments = [*(node.text for node in basis.operands), f"k={_k_text(sizes)}", *options]
    return f"{basis.call.function}({', '.join(arguments)})"


def without_one(fit: Additive, labels: Sequence[str]) -> Iterator[tuple[str, Recipe]]:
    formula, written = fit.spec.formula, {smooth.label: smooth.basis.call.text for smooth in fit.smooths}
    # Curves by a factor are centred, so without the factor its levels would be forced to one height.
    heights = {smooth.basis.by.text for smooth in fit.smooths if smooth.basis.by and smooth.level is not None}
    for text in dict.fromkeys(written.get(label, label) for label in labels):
        if text in heights:
            continue
        kept = tuple(term for term in formula.terms if term_label(term) != text)
        if any(term_label(term) in written.values() for term in kept):
            yield f"the model without {text}", replace(fit.recipe, formula=rewritten(replace(formula, terms=kept)))


def surfaces(fit: Additive) -> Iterator[tuple[str, Recipe]]:
    """One surface in the place of two plain curves."""
    plain = [one.basis for one in fit.smooths if one.basis.by is None and len(one.basis.operands) == 1]
    for pair in combinations([basis for basis in plain if basis.margins[0].period is None], 2):
        names = [basis.operands[0].text for basis in pair]
        renamed = {basis.call.text: f"te({', '.join(names)})" for basis in pair}
        formula = rewritten(fit.spec.formula, renamed=renamed)
        yield f"a surface over {listing(names)}", replace(fit.recipe, formula=formula)


def smoothed(fit: Model, cases: Cases, nodes: Sequence[Node], k: int = USUAL_K) -> Iterator[tuple[str, str]]:
    """A formula with a smooth for each variable that is a term by itself, and has the values for one."""
    formula, renamed, names = fit.spec.formula, dict[str, str](), list[str]()
    crossed = {name for term in formula.terms if len(term) > 1 for name in column_names(*term)}
    for node in nodes:
        inner, distinct = inner_variable(node), len(set(cases.variables[node.text].tolist()))
        if crossed.isdisjoint(column_names(node)) and distinct > (3 if k == USUAL_K else 2 * k):
            size = min(k, distinct)
            text = f"s({inner.text})" if size == USUAL_K else f"s({inner.text}, k={size})"
            alike = [other for other in formula.variables if column_names(other) == column_names(node)]
            renamed |= {other.text: text for other in alike if other.text not in fit.spec.levels}
            names.append(inner.text)
    if len(names) >= min(len(nodes), 2) > 0:
        words = f"a smooth of {listing(names)}" if k == USUAL_K else f"a smooth of {listing(names)} with k={k}"
        yield words, rewritten(formula, renamed=renamed)
