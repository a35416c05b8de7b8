"""The report: the values of `analysis.report_contents`, laid out as one page."""

from itertools import chain
from typing import Any

import numpy as np

from fitline.analysis.hypotheses.anova import AnovaTable
from fitline.analysis.hypotheses.terms import TermTable
from fitline.analysis.marginal.spline_terms import curve_notes, curve_tests, single_columns, stands_alone
from fitline.analysis.mixed.anova import TermTests
from fitline.analysis.report.contents import Contents
from fitline.analysis.report.records import records
from fitline.fit.capabilities import Coefficients
from fitline.fit.mixed.fit import Mixed
from fitline.render import data, findings, mixed, models, reproduce, results, summaries
from fitline.render.methods import group_counts, methods
from fitline.render.pages import page
from fitline.render.pages.labelled import of_levels, of_terms
from fitline.render.pages.parts import INCHES, WIDE_INCHES, html_of, pictures_of
from fitline.render.selection import term_table
from fitline.render.table import Document, notes

LONGEST_EQUATION = 8  # in terms


def report(found: Contents, provenance: str = "") -> bytes:
    """`provenance` says how the model was chosen, if that was not by its user."""
    fit, check, labels = found.fit, found.check, found.labels
    coefficients = single_columns(fit, found.level)
    tables: dict[str, Any] = {
        "coefficients": results.frame(coefficients if fit.has_errors else dict(list(coefficients.items())[:2]), 4)
        + models.curves_table(fit, curve_tests(fit))
        + notes(curve_notes(fit))
        + summaries.closing(fit),
        "ratios": found.ratios and results.frame(found.ratios, 4),
        "anova": found.anova and _anova(found.anova),
        "variances": [mixed.variances_table(fit)] if isinstance(fit, Mixed) else None,
    }
    tables = {name: document and of_terms(document, labels) for name, document in tables.items()}
    tables |= {
        "sensitivity_notes": found.sensitivity and notes(found.sensitivity.notes),
        "unusual": found.unusual and results.frame(found.unusual, 4),
        "audit": data.audit(found.audit, fit.source),
    }
    sensitivity = findings.sensitivity_by_term(found.sensitivity) if found.sensitivity else {}
    effects = pictures_of(found.effects, WIDE_INCHES if len(found.effects) == 1 else INCHES)
    pictures = {name: pictures_of(panels, INCHES) for name, panels in found.pictures.items()}
    plotted = {row for one in chain(effects, *pictures.values()) for row in one["rows"]}
    return page(
        "report.html",
        fit=fit,
        heading=labels.term(fit.formula),
        found=found,
        check=check,
        words=findings,
        ending=findings.ending(check),
        provenance=provenance,
        groups=labels.phrase(group_counts(fit)),
        equation=models.equation(fit, "text", 4, labels) if _equation_length(fit) <= LONGEST_EQUATION else "",
        tables={name: document and html_of(document) for name, document in tables.items()},
        marginals=[
            (labels.phrase(title), html_of(of_levels(results.frame(columns, 4) + notes(remarks), labels)))
            for title, columns, remarks in found.marginals
        ],
        effects=effects,
        random_effects=pictures_of(found.random_effects, INCHES),
        pictures=pictures,
        records=records(check.cases, plotted),
        sensitivity={labels.term(term): html_of(of_levels(document, labels)) for term, document in sensitivity.items()},
        methods=f"{methods(fit, found.level, check, labels)} {provenance}".strip(),
        python=reproduce.python_lines(fit, check.order, check.groups, found.level),
        r=reproduce.r_lines(fit),
    )


def _equation_length(fit: Coefficients) -> int:
    return int(np.sum(stands_alone(fit) & ~np.isnan(fit.estimates().estimate))) + len(curve_tests(fit))


def _anova(table: AnovaTable | TermTable | TermTests) -> Document:
    if isinstance(table, TermTests):
        return mixed.anova(table)
    return results.anova(table) if isinstance(table, AnovaTable) else term_table(table)
