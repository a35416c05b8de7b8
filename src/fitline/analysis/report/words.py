"""A fit's finding in paragraphs, with what was asked first. They say what goes with what, and claim no cause."""

import re
from collections.abc import Iterator
from itertools import islice

from fitline.analysis.marginal.curves import Curve
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.marginal.spans import Spans
from fitline.analysis.marginal.spline_terms import curved_names
from fitline.analysis.report.curve_words import of_curve
from fitline.analysis.report.effect_words import of_factor, of_number
from fitline.analysis.report.effects import Effects, effects_of
from fitline.analysis.report.evidence import bracketed
from fitline.analysis.report.interaction_words import interactions, of_interaction
from fitline.analysis.report.parameter_words import of_line, of_parameters
from fitline.analysis.report.scales import quantity_of
from fitline.analysis.report.surface_words import is_shared, of_surface, surfaces
from fitline.design.formula.nodes import column_names
from fitline.errors import FitlineError, capitalised, listing
from fitline.fit.capabilities import Coefficients, LinearPredictor, Symmetric
from fitline.fit.labelling import UNLABELLED, Labelling
from fitline.fit.mixed.fit import Mixed

MOST_CONTEXTS, MOST_PARAGRAPHS = 6, 12
# Nothing in a formula marks a factor as part of the design, so its name must. A miss costs one more sentence.
DESIGN_FACTOR = re.compile(
    r"(block|blk|rep|replicate|batch|subject|subj|id|plot|row|col|column|plate|tray|bench|litter|pair|stratum)"
    r"s?[ _.]?(id|no|pos|\d)?",
    re.IGNORECASE,
)


def finding(grid: Grid, level: float, labels: Labelling = UNLABELLED) -> list[str]:
    fit = grid.fit
    if isinstance(fit, Symmetric):
        return list(of_line(fit, level, labels))
    if not isinstance(fit, Coefficients):
        return []
    parts = effects_of(grid, level, labels) if isinstance(fit, LinearPredictor) else []
    if not any(map(_names, parts)):
        return [*of_parameters(fit, level, labels), *fit.cautions()]
    paragraphs, closing = list[str](), list[str]()
    for part in parts:
        own = list(islice(_paragraphs(part, grid), MOST_PARAGRAPHS + 1))
        paragraphs += own[:MOST_PARAGRAPHS]
        if len(own) > MOST_PARAGRAPHS:
            closing = ["The tables give the rest."]
    remarks = " ".join([*_qualifications(parts[0]), *closing])
    return [text for text in (*paragraphs, remarks, " ".join(fit.cautions())) if text]


def _names(effects: Effects) -> list[str]:
    """A column that is only in a random term has no effect on the population."""
    spec = effects.grid.fit.spec
    names = column_names(*sorted((node for term in spec.formula.terms for node in term), key=lambda node: node.start))
    return [name for name in names if name in spec.predictors]


def _design_factors(effects: Effects) -> list[str]:
    names, grid = _names(effects), effects.grid
    found = [
        name
        for name in names
        if name in grid.levels
        and DESIGN_FACTOR.fullmatch(name)
        and name not in effects.nested
        and not effects.partners(name)
    ]
    return found if len(found) < len(names) else []


def _qualifications(effects: Effects) -> Iterator[str]:
    design = _design_factors(effects)
    fit, asked = effects.fit, [name for name in _names(effects) if name not in design]
    together = asked and all(name in effects.partners(asked[0]) for name in asked[1:])
    if len(asked) > 1 and not together:
        yield "Each estimate is adjusted for the other predictors in the model."
    if fit.family.link.name == "inverse":
        yield "An increase in the reciprocal is a decrease in the mean."
    if isinstance(fit, Mixed) and fit.family.link.name != "identity":
        yield "These comparisons are within a group, or between groups that are otherwise alike."


def _paragraphs(effects: Effects, whole: Grid) -> Iterator[str]:
    design, crossed = _design_factors(effects), interactions(effects)
    curved = [] if effects.prefix else curved_names(effects.fit)  # only the counts' curves are followed
    names = [name for name in _names(effects) if name not in design]
    within: dict[str, list[str]] = {name: effects.grid.outers(name) for name in names}
    only_contexts: set[str] = set()
    for one in crossed:
        yield of_interaction(effects, one)
        if one.matters:
            within[one.focus] = list(dict.fromkeys([*within[one.focus], *one.others]))
            only_contexts.update(name for name in one.others if name not in one.outers or not effects.has_term({name}))
    leading = [one.focus for one in crossed] + [name for one in crossed for name in one.others]
    for name in dict.fromkeys([*leading, *names]):
        if name in only_contexts and not within[name] and name not in curved:
            continue
        if name in only_contexts:  # it must not be averaged over a partner that it depends on
            within[name] += [one.focus for one in crossed if one.matters and name in one.others]
        alike = [other for one in crossed if one.focus == name and not one.matters for other in one.others]
        try:
            if name not in curved:
                sentences = list(_of_column(effects, name, list(dict.fromkeys(within[name]))))
            else:
                sentences = list(
                    _of_curved(effects, whole, name, [other for other in alike if other not in within[name]])
                )
        except FitlineError:  # a term may be undefined where the others are at their means
            sentences = [f"The table of coefficients describes {effects.label(name)}."]
        if sentences:
            yield " ".join(sentences)
    if design:
        each = [effects.label(name) + bracketed(effects.test_of((name,))) for name in design]
        yield f"The model{' of the extra zeros' if effects.prefix else ''} also allowed for {listing(each)}."


def _of_column(effects: Effects, name: str, within: list[str]) -> Iterator[str]:
    describe = of_factor if name in effects.grid.levels else of_number
    contexts = list(islice(effects.contexts(within), MOST_CONTEXTS + 1))
    if len(contexts) > MOST_CONTEXTS:  # the first few would be an arbitrary choice
        if not effects.has_term({name}):
            return
        if not effects.grid.outers(name):
            yield from describe(effects, name, {})
        else:
            yield f"The model also allowed for {effects.label(name)}{bracketed(effects.test_of((name,)))}."
        return
    for context in contexts:
        yield from describe(effects, name, context)


def _of_curved(effects: Effects, whole: Grid, name: str, alike: list[str]) -> Iterator[str]:
    """A curve is that of the whole prediction. A surface is described under its first variable.

    `alike` are the partners on which the curve does not clearly depend.
    """
    fit, labels = effects.fit, effects.labels
    net = name not in column_names(*fit.spec.formula.offsets)
    effects = Effects(fit, whole, quantity_of(fit, labels, net), labels, effects.level, effects.tests)
    every = surfaces(fit, name)
    own = [one for one in every if column_names(*one.basis.operands)[0] == name]
    for smooth in own:
        context = {
            by: smooth.level if by in whole.levels else effects.low_and_high(by)[-1]
            for by in (column_names(smooth.basis.by) if smooth.basis.by else [])
        }
        yield capitalised(effects.where(context) + of_surface(effects, smooth, context))
    # A map has no direction along which to follow it.
    sliced = any(len(one.basis.margins) == 2 for one in own) and len(effects.partners(name)) == 1
    if every and not (sliced or any(is_shared(one, fit, name) for one in every)):
        return
    over = [other for other in alike if len(whole.values(other)) > 1]
    averaging = f"averaged over the levels of {listing(map(effects.label, over))}, " if over else ""
    spans, contexts = Spans(whole, name), effects.contexts([one for one in effects.partners(name) if one not in over])
    for context in islice(contexts, MOST_CONTEXTS):
        curve = Curve(spans=spans, context=context, fixed=effects.fixed(*context, *over), level=effects.level)
        if curve.span[0] < curve.span[1]:
            yield capitalised(effects.where(context) + averaging + of_curve(curve, effects))
    if next(contexts, None):
        yield "The plots show the other curves."
