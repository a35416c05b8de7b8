"""All findings on a mixed model's rows and groups, with each symptom put behind its cause."""

from dataclasses import replace

from fitline.analysis.check.curvature import CONFIRMING_LEVEL
from fitline.analysis.check.examination import CURVE, FUNNEL
from fitline.analysis.check.finding import OF_SHAPE, Finding, put_behind
from fitline.analysis.check.interactions import suspicion
from fitline.analysis.check.mixed.counts import Simulation
from fitline.analysis.check.mixed.effects import random_effects
from fitline.analysis.check.mixed.influence import Influential, influential_groups
from fitline.analysis.check.mixed.rows import GroupedDependence, GroupedExamination
from fitline.analysis.check.mixed.slopes import random_slopes, with_slope
from fitline.analysis.check.zeros import ZEROS, zeros_among_counts
from fitline.analysis.diagnostics.cases import Cases, LinearisedCases
from fitline.analysis.diagnostics.discrete import is_discrete
from fitline.analysis.fitting import fitted
from fitline.fit.mixed.conditional import Conditional, working
from fitline.fit.passes.keys import Groups

SLOPE, SCATTER = "the missing random slope", "overdispersion"


def mixed_findings(cases: LinearisedCases, view: Conditional, order: str | None, groups: Groups) -> dict[str, Finding]:
    fit, seen = view.mixed, _examined(cases, order, groups)
    pulling = influential_groups(fit)
    found = seen.findings | {
        "random_slopes": random_slopes(seen),
        "random_effects": random_effects(fit),
        "influential_groups": pulling.finding,
    }
    if found["linearity"].concern and (cause := _feigning_a_curve(seen, found["random_slopes"], pulling)):
        found["linearity"] = found["linearity"].behind(suspicion(found["linearity"]), cause)

    def defer(cause: str, words: str, *symptoms: str) -> None:
        put_behind(found, cause, words, symptoms)

    if is_discrete(fit.family):
        simulation = Simulation(seen)
        zeros = simulation.zeros() if fit.family.of_trials else zeros_among_counts(cases)
        found |= {"constant_variance": simulation.dispersion(), "zeros": zeros}
        for curve in OF_SHAPE:
            defer(curve, CURVE, "constant_variance", "zeros")
        defer("random_slopes", SLOPE, "constant_variance", "zeros")
        if fit.family.of_trials:  # their simulation does not allow for overdispersion
            defer("constant_variance", SCATTER, "zeros")
        defer("zeros", ZEROS, "constant_variance", "outliers", "influence", "influential_groups", "random_effects")
        defer("constant_variance", SCATTER, "outliers", "influence", "influential_groups")
    elif seen.funnel and "ends of" in seen.funnel.where:
        defer("random_slopes", SLOPE, "constant_variance")
    defer("random_slopes", SLOPE, "independence", "normality", "outliers", "influence", "influential_groups")
    for curve in OF_SHAPE:
        defer(curve, CURVE, "random_effects", "influential_groups")
    defer("constant_variance", SCATTER if is_discrete(fit.family) else FUNNEL, "random_effects", "influential_groups")
    defer("outliers", "an outlying row", "random_effects", "influential_groups")
    defer("influence", "an influential row", "influential_groups")
    return found


def _examined(cases: Cases, order: str | None = None, groups: Groups = None) -> GroupedExamination:
    view = cases.fit
    assert isinstance(cases, LinearisedCases) and isinstance(view, Conditional)
    rows = working(view.mixed, cases.rows())
    return GroupedExamination(cases, view, rows, GroupedDependence(cases, order, groups, view=view, rows=rows))


def _feigning_a_curve(seen: GroupedExamination, slopes: Finding, pulling: Influential) -> str:
    """The other concern without which the residuals do not bend, if there is one."""
    cases, fit = seen.cases, seen.view.mixed
    if slopes.concern:
        wider = fitted(with_slope(fit, slopes.grouping, str(slopes.term)), fit.source).on(fit.source)
        if not _examined(cases.of(wider.examined() or wider)).findings["linearity"].concern:
            return SLOPE
    if pulling.finding.concern:
        others = cases.typical & (seen.rows.codes[pulling.factor] != pulling.level)
        if not _examined(replace(cases, typical=others)).findings["linearity"].p_value < CONFIRMING_LEVEL:
            return "one influential group"
    return ""
