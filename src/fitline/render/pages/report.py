"""The report: the values of `analysis.report_contents`, laid out as one page."""

import json
import re
import threading
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from markupsafe import Markup

from fitline.analysis.hypotheses.anova import AnovaTable
from fitline.analysis.hypotheses.deviance import DevianceTable
from fitline.analysis.mixed.anova import TermTests
from fitline.analysis.plots.marks import Panel, Points, Sheet
from fitline.analysis.report.contents import Contents
from fitline.data.numerals import rough
from fitline.fit.mixed.fit import Mixed
from fitline.render import data, findings, mixed, models, reproduce, results, summaries
from fitline.render.figures import figure
from fitline.render.formats import as_html
from fitline.render.marks import dotted
from fitline.render.pages import page
from fitline.render.svg import as_svg
from fitline.render.table import Document, Table, for_others, notes

INCHES, WIDE_INCHES = (4.3, 3.3), (5.4, 3.8)
HEADINGS = {
    **{
        name: name.capitalize()
        for name in "term estimate statistic method contrast row observed fitted leverage weight".split()
    },
    "std_error": "Std. error",
    "p_value": "p",
    "conf_low": "CI from",
    "conf_high": "CI to",
    "std_resid": "Std. residual",
    "cooks_distance": "Cook's distance",
    "response": "On the data's scale",
    "response_low": "From",
    "response_high": "To",
}
_drawing = threading.Lock()  # the filters for warnings belong to the process


def report(found: Contents) -> bytes:
    fit, check = found.fit, found.check
    checked = [findings.spoken(name) for name, one in check.findings.items() if one.verdict != "not_checked"]
    coefficients = fit.estimates().columns(found.level)
    tables: dict[str, Any] = {
        "coefficients": results.frame(coefficients if fit.has_errors else dict(list(coefficients.items())[:2]), 4)
        + summaries.closing(fit),
        "ratios": found.ratios and results.frame(found.ratios, 4),
        "anova": found.anova and _anova(found.anova),
        "variances": [mixed.variances_table(fit)] if isinstance(fit, Mixed) else None,
        "sensitivity": found.sensitivity and findings.sensitivity(found.sensitivity),
        "unusual": found.unusual and results.frame(found.unusual, 4),
        "audit": data.audit(found.audit, fit.source),
    }
    return page(
        "report.html",
        fit=fit,
        found=found,
        check=check,
        words=findings,
        groups=reproduce.group_counts(fit),
        equation=models.equation(fit, "text", 4) if fit.rank <= 8 else "",
        tables={name: document and _html(document) for name, document in tables.items()},
        marginals=[
            (title, _html(results.frame(columns, 4) + notes(remarks))) for title, columns, remarks in found.marginals
        ],
        effects=_pictures(found.effects, WIDE_INCHES if len(found.effects) == 1 else INCHES),
        random_effects=_pictures(found.random_effects, INCHES),
        pictures={name: _pictures(panels, INCHES) for name, panels in found.pictures.items()},
        methods=reproduce.methods(fit, found.level, checked),
        python=reproduce.python_lines(fit),
        r=reproduce.r_lines(fit),
    )


def _anova(table: AnovaTable | DevianceTable | TermTests) -> Document:
    if isinstance(table, TermTests):
        return mixed.anova(table)
    return results.anova(table) if isinstance(table, AnovaTable) else results.deviance(table)


def _html(document: Document) -> Markup:
    def headed(table: Table) -> Table:
        return replace(table, header=[HEADINGS.get(name, name) for name in table.header])

    return Markup(as_html([headed(part) if isinstance(part, Table) else part for part in for_others(document)]))


def _pictures(panels: Iterable[Panel | None], inches: tuple[float, float]) -> list[dict[str, Any]]:
    with _drawing, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the browser draws the text, with its own fonts
        return [_picture(panel, inches) for panel in panels if panel]


def _picture(panel: Panel, inches: tuple[float, float]) -> dict[str, Any]:
    """The panel as SVG, and where in it each row's point lies."""
    made = figure(Sheet([panel]), inches=inches)
    if engine := made.get_layout_engine():
        engine.execute(made)
    made.set_layout_engine(None)  # or drawing would lay it out again
    svg = re.sub(r"\n\s+", " ", as_svg(made))
    spots = []
    for mark in panel.marks:
        if isinstance(mark, Points) and mark.rows is not None:
            at = dotted(mark)
            places = made.axes[0].transData.transform(np.column_stack([mark.x[at], mark.y[at]])) / made.bbox.size
            spots += [
                [round(1000 * x), round(1000 * (1 - y)), int(mark.rows[i]), rough(mark.y[i], 4)]
                for (x, y), i in zip(places.tolist(), at, strict=True)
            ]
    label = panel.title or f"{panel.y_label} against {panel.x_label}"
    return {
        "svg": Markup(svg),
        "spots": json.dumps(spots, separators=(",", ":")),
        "quantity": panel.y_label,
        "label": label,
    }
