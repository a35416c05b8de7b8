"""All findings on a mixed model's rows and groups, with each symptom put behind its cause."""

from __future__ import annotations

from fitline.analysis.check.examination import CURVE, FUNNEL
from fitline.analysis.check.finding import Finding
from fitline.analysis.check.mixed.counts import Simulation, is_discrete
from fitline.analysis.check.mixed.effects import random_effects
from fitline.analysis.check.mixed.influence import influential_groups
from fitline.analysis.check.mixed.rows import GroupedDependence, GroupedExamination
from fitline.analysis.check.mixed.slopes import random_slopes
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.fit.mixed.conditional import Conditional, working

SLOPE, SCATTER = "the missing random slope", "overdispersion"


def mixed_findings(
    cases: LinearisedCases, view: Conditional, order: str | None, groups: str | None
) -> dict[str, Finding]:
    fit, rows = view.mixed, working(view.mixed, cases.rows())
    seen = GroupedExamination(cases, view, rows, GroupedDependence(cases, order, groups, view=view, rows=rows))
    found = seen.findings | {
        "random_slopes": random_slopes(seen),
        "random_effects": random_effects(fit),
        "influential_groups": influential_groups(fit),
    }

    def defer(cause: str, words: str, *symptoms: str) -> None:
        for name in symptoms:
            if found[cause].concern and name in found and found[name].concern:
                found[name] = found[name].behind(found[name].seen or found[name].message.split(". ")[0], words)

    if is_discrete(fit.family):
        simulation = Simulation(seen)
        found |= {"constant_variance": simulation.dispersion(), "zeros": simulation.zeros()}
        defer("linearity", CURVE, "constant_variance", "zeros")
        defer("random_slopes", SLOPE, "constant_variance", "zeros")
        defer("constant_variance", SCATTER, "zeros", "outliers", "influence", "influential_groups")
        defer("zeros", "the excess of zeros", "outliers")
    elif seen.funnel and "ends of" in seen.funnel.where:
        defer("random_slopes", SLOPE, "constant_variance")
    defer("random_slopes", SLOPE, "independence", "normality", "outliers", "influence", "influential_groups")
    defer("linearity", CURVE, "random_effects", "influential_groups")
    defer("constant_variance", SCATTER if is_discrete(fit.family) else FUNNEL, "random_effects", "influential_groups")
    defer("outliers", "an outlying row", "random_effects", "influential_groups")
    defer("influence", "an influential row", "influential_groups")
    return found
