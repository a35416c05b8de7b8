"""The paragraph that says how a model was fitted."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version

from fitline.analysis.check.remedies import Check
from fitline.analysis.marginal.spline_terms import curved_names
from fitline.analysis.report.evidence import term_test_name
from fitline.analysis.report.scales import quantity_of
from fitline.design.bases.smooths import Smooth
from fitline.design.formula.terms import term_label
from fitline.errors import counted, listing
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import (
    Coefficients,
    LinearPredictor,
    Symmetric,
)
from fitline.fit.labelling import UNLABELLED, Labelling
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model
from fitline.fit.passes.keys import key_names
from fitline.render import findings

SPLINES = {"tp": "thin-plate", "cr": "cubic", "cc": "cyclic cubic"}


EXAMINED = {
    "basis_size": "the size of the smooths' bases",
    "influence": "influential observations",
    "random_effects": "the distribution of the random effects",
    "zeros": "the number of zeros",
}


def methods(fit: Model, level: float, check: Check | None = None, labels: Labelling = UNLABELLED) -> str:
    tally = fit.tally
    sentences = [f"We fitted the model {fit.formula} to {counted(tally.used, 'observation')}, using {fit.method()}."]
    if fit.source.subset is not None:
        chosen = f"{tally.read - tally.excluded:,} of the {counted(tally.read, 'observation')}"
        sentences.append(f"The analysis was restricted to those with {fit.source.subset} ({chosen}).")
    if tally.weightless:
        sentences.append(f"We left out {counted(tally.weightless, 'observation')} of weight zero.")
    if tally.incomplete:
        sentences.append(f"We left out {counted(tally.incomplete, 'observation')} with missing values.")
    if isinstance(fit, Coefficients) and fit.spec.formula.offsets:
        sentences.append(f"With the offset, effects refer to {quantity_of(fit, labels).name}.")
    if isinstance(fit, Mixed):
        sentences.append(_grouping(fit, labels))
    if isinstance(fit, Additive):
        sentences.append(_additive_methods(fit))
    elif isinstance(fit, Mixed):
        sentences.append(_mixed_methods(fit))
    if isinstance(fit, Coefficients) and fit.has_errors:
        sentences += _inference(fit, level)
    if check:
        sentences += _assumptions(check)
    return " ".join([*sentences, f"The analysis used fitline {version('fitline')}."])


def _inference(fit: Coefficients, level: float) -> Iterator[str]:
    yield f"The {100 * level:g}% confidence intervals were {fit.interval_method()}, and tests were two-sided."
    if isinstance(fit, LinearPredictor) and any(len(levels) > 2 for levels in fit.spec.levels.values()):
        yield "Comparisons among more than two levels had Tukey's adjustment."
    if isinstance(fit, LinearPredictor) and not isinstance(fit, Symmetric) and fit.spec.formula.terms:
        yield f"Tests of whole terms were {term_test_name(fit)} of type II."
    if fit.varying_parameters():
        yield "A parameter's values for the levels were compared by a Wald test."
    if curved_names(fit):
        yield "We called a curve's rise or fall clear where a simultaneous band for its derivative left out zero."


def _assumptions(check: Check) -> Iterator[str]:
    def listed(names: Iterable[str]) -> str:
        *earlier, last = (EXAMINED.get(name, findings.spoken(name)) for name in names)
        return f"{', '.join(earlier)} and {last}" if earlier else last

    if examined := [name for name, one in check.findings.items() if one.verdict != "not_checked"]:
        outcome = f"raised concerns about {listed(check.concerns)}" if check.concerns else "raised no concern"
        yield f"We examined the fit for {listed(examined)}. These checks {outcome}."
    if check.groups and "independence" in examined:
        yield f"Independence was examined with the observations grouped by {listing(key_names(check.groups))}."
    assurance = findings.assurance(check)
    if assurance.unchecked:
        yield f"The checks did not cover {listed(assurance.unchecked)}."
    if examined and assurance.few_rows and not check.concerns:
        yield "With so few observations, a fault may have gone unseen."


def _grouping(fit: Mixed, labels: Labelling) -> str:
    each = []
    for group in fit.groups:
        effects = []
        for term in (one for one in fit.spec.formula.random if term_label(one.groups) == group.factor.name):
            if term.design.intercept:
                effects.append("a random intercept")
            effects += [f"a random effect of {labels.term(term_label(own))}" for own in term.design.terms]
        name = labels.term(group.factor.name)
        each.append(f"{name} ({counted(len(group.keys), 'group')}, each with {listing(effects) or 'random effects'})")
    return f"The observations were grouped by {' and by '.join(each)}."


def group_counts(fit: Model) -> str:
    groups = fit.groups if isinstance(fit, Mixed) else []
    return listing([f"{len(one.keys):,} levels of {one.factor.name}" for one in groups]) if groups else ""


def _additive_methods(fit: Additive) -> str:
    bases = {one.basis.label: _basis_words(one.basis) for one in fit.smooths}
    chosen = "Smoothing parameters and variances" if isinstance(fit, Mixed) else "Smoothing parameters"
    approximation = "" if fit.family.normal else " in Laplace's approximation"
    text = (
        f"For the smooths, {'; '.join(f'{label} was {words}' for label, words in bases.items())}. "
        f"{chosen} were estimated by restricted maximum likelihood (REML){approximation} (Wood 2011). "
        "Intervals used the Bayesian covariance, and the tests of smooths were approximate (Wood 2013)."
    )
    if sampled := list(dict.fromkeys(one.basis.label for one in fit.smooths if one.shape.sampled)):
        text += f" The knots of {listing(sampled)} came from a sample of the distinct values."
    return text


def _basis_words(basis: Smooth) -> str:
    each = []
    for margin in basis.margins:
        period = "" if margin.period is None else f", period {margin.period:g}"
        each.append(f"a {SPLINES[margin.basis]} regression spline (k = {margin.k}{period})")
    return each[0] if len(each) == 1 else f"a tensor product of {listing(each)}"


def _mixed_methods(fit: Mixed) -> str:
    if not fit.family.normal:
        return "The likelihood was maximised in Laplace's approximation."
    criterion = "restricted maximum likelihood (REML)" if fit.restricted else "maximum likelihood"
    return f"Variances were estimated by {criterion}, and degrees of freedom by Satterthwaite's method."
