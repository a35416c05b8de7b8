"""Everything that a report shows, gathered from one fit."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from fitline.analysis.check.remedies import Check, check
from fitline.analysis.covariance.sensitivity import Sensitivity, sensitivity
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.analysis.hypotheses.anova import AnovaTable, anova_table
from fitline.analysis.hypotheses.terms import TermTable, deviance_tests
from fitline.analysis.marginal import means
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.marginal.pairs import pairs
from fitline.analysis.marginal.ratios import ratios
from fitline.analysis.marginal.spline_terms import curved_names, stands_alone
from fitline.analysis.mixed.anova import TermTests, term_tests
from fitline.analysis.mixed.effects import caterpillar, random_effects
from fitline.analysis.plots.choice import diagnostics_of, effects_for
from fitline.analysis.plots.diagnostics import Diagnostics
from fitline.analysis.plots.labelled import labelled
from fitline.analysis.plots.marks import Panel
from fitline.analysis.plots.view import Asked
from fitline.analysis.report import words
from fitline.analysis.selection.dropping import tests_of_both_parts
from fitline.design.formula.nodes import column_names
from fitline.errors import ModelError, check_level
from fitline.fit.additive.fit import Additive
from fitline.fit.audit import Audit, audit
from fitline.fit.capabilities import (
    Coefficients,
    Deviances,
    Likelihood,
    LinearPredictor,
    RobustWeights,
)
from fitline.fit.labelling import UNLABELLED, Labelling
from fitline.fit.least_squares import LeastSquares
from fitline.fit.mixed.fit import Mixed

PICTURES = {
    "linearity": "residuals",
    "basis_size": "residuals",
    "constant_variance": "scale_location",
    "normality": "qq",
    "independence": "order",
    "outliers": "standardized",
    "influence": "leverage",
    "random_effects": "random_effects",
    "influential_groups": "groups",
}
MOST_LEVELS, MOST_PAIRED, MOST_UNUSUAL = 30, 8, 10
MOST_SENSITIVE = 60  # with more coefficients, a table of each under five methods helps nobody


@dataclass(frozen=True, slots=True)
class Contents:
    fit: Coefficients
    level: float
    sentences: list[str]
    effects: list[Panel | None]
    ratios: dict[str, Any] | None
    anova: AnovaTable | TermTable | TermTests | None
    marginals: list[tuple[str, dict[str, Any], list[str]]]
    check: Check
    pictures: dict[str, list[Panel | None]]
    sensitivity: Sensitivity | None
    unusual: dict[str, Any] | None
    audit: Audit
    random_effects: list[Panel | None]
    labels: Labelling


def report_contents(
    fit: Coefficients, level: float, order: Any, groups: Any, labels: Labelling = UNLABELLED
) -> Contents:
    check_level(level)
    checked = check(fit, order, groups)
    fit = cast(Coefficients, checked.fit)
    cases, grid = checked.cases.of(fit), Grid(fit)
    scatters, diagnostics = fit.sigma > 0, diagnostics_of(cases, checked.order)
    pictures = {
        name: labelled(diagnostics.sheet(plot).panels, labels)
        for name, plot in PICTURES.items()
        if scatters and diagnostics.applies(plot)
    }
    effects: list[Panel | None] = []
    with suppress(ModelError):
        effects += effects_for(fit)(cases, grid, level, asked=Asked("auto")).sheet().panels
    anova: AnovaTable | TermTable | TermTests | None = None
    survives = None
    if isinstance(fit, LeastSquares):
        anova = anova_table(fit, type=1 if len(fit.spec.formula.terms) < 2 else 2, total=False)
        survives = sensitivity(fit, None, level, checked.cases) if scatters and fit.rank <= MOST_SENSITIVE else None
    elif isinstance(fit, Deviances):
        anova = deviance_tests(fit, type=2) if fit.spec.formula.terms else None
    elif isinstance(fit, Likelihood) and fit.spec.formula.zeros:
        anova = tests_of_both_parts(fit)
    elif isinstance(fit, Mixed) and fit.spec.formula.terms and not isinstance(fit, Additive):
        anova = term_tests(fit, type=2, at_zero=False)
    return Contents(
        fit=fit,
        level=level,
        sentences=words.finding(grid, level, labels),
        effects=labelled(effects, labels),
        ratios=_single_ratios(fit, level),
        anova=anova,
        marginals=_marginals(grid, level),
        check=checked,
        pictures=pictures,
        sensitivity=survives,
        unusual=_unusual(diagnostics, checked) if scatters else None,
        audit=audit(fit),
        random_effects=labelled(_caterpillars(fit), labels),
        labels=labels,
    )


def _single_ratios(fit: Coefficients, level: float) -> dict[str, Any] | None:
    """The curves have a table of their own."""
    count = int(stands_alone(fit).sum())
    only_baseline = count <= int(fit.spec.formula.intercept) and bool(curved_names(fit))
    if only_baseline or not fit.family.ratio_name:
        return None
    return {name: values[:count] for name, values in ratios(fit, level).items()}


def _caterpillars(fit: Coefficients) -> list[Panel | None]:
    if not isinstance(fit, Mixed):
        return []
    varying = [one for one in random_effects(fit) if one.std_error.any()]
    return list(caterpillar(varying, fit.family.link.name).panels)


def _marginals(grid: Grid, level: float) -> list[tuple[str, dict[str, Any], list[str]]]:
    fit, tables = grid.fit, []
    if not (isinstance(fit, LinearPredictor) and fit.has_errors):
        return []
    crossed = [column_names(*term) for term in fit.spec.formula.terms]
    for name in (name for name in grid.factors if len(grid.levels[name]) <= MOST_LEVELS):
        with suppress(ModelError):  # too many combinations of levels
            each = [means.means(grid, factors=name, by=None, at=None, level=level)]
            each += [
                means.slopes(grid, x, name, None, level)
                for x in grid.numeric
                if x not in curved_names(fit) and any({x, name} <= set(term) for term in crossed)
            ]
            for found in each:
                tables.append((f"The {found.quantity}, by {name}", found.columns(), found.notes()))
                if len(grid.levels[name]) <= MOST_PAIRED:
                    paired = pairs(found)
                    tables.append((f"Differences in the {found.quantity}", paired.columns, paired.remarks))
    return tables


def _unusual(diagnostics: Diagnostics, checked: Check) -> dict[str, Any] | None:
    """The rows that a finding names, and then those with the largest residuals beyond 2.5."""
    cases, scores = diagnostics.cases, diagnostics.scores
    fit, found = cases.fit, cases.found
    named = np.isin(cases.numbers, [row for one in checked.findings.values() for row in one.rows])
    sizes = np.nan_to_num(np.abs(scores))
    rows = np.lexsort([-sizes, ~named])[: min(np.count_nonzero(named | (sizes > 2.5)), MOST_UNUSUAL)]
    if not len(rows):
        return None
    columns = {
        "row": cases.numbers,
        "observed": found.observed,
        "fitted": found.observed - found.residuals,
        "std_resid": scores,
    }
    if isinstance(cases, LinearisedCases) and cases.fit.has_leverage:
        columns |= {"leverage": cases.influence.hat, "cooks_distance": cases.influence.cooks_distance}
    if isinstance(fit, RobustWeights):
        columns["weight"] = fit.robust_weights(found.pearson)
    shown: dict[str, Any] = {name: values[rows] for name, values in columns.items()}
    places = fit.source.places(shown["row"])
    return {"row": shown["row"], "place": places} | shown if any(places) else shown
