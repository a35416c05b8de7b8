"""The summary of a model, in R's layout wherever R has one."""

import numpy as np

from fitline.analysis.marginal.spline_terms import spline_terms, spline_test
from fitline.data.numerals import format_numbers
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import Coefficients, LinearPredictor
from fitline.fit.least_squares import LeastSquares
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model
from fitline.fit.summary import call_text, summary_notes
from fitline.render import numbers
from fitline.render.additive import smooths_table
from fitline.render.mixed import random_part
from fitline.render.models import curves_table
from fitline.render.privacy import Privacy
from fitline.render.results import SUMMARY_DIGITS, estimates_table, named_values
from fitline.render.table import WIDTH, Document, Prose, Table, notes


def summary(fit: Coefficients) -> Document:
    document: Document = ["Call:", call_text(fit), ""]
    if isinstance(fit, LeastSquares):
        document += _residuals(fit)
    title, estimates = "Coefficients:", fit.estimates()
    if isinstance(fit, Mixed):
        document += random_part(fit)
        title = "Fixed effects, with Satterthwaite's degrees of freedom:" if fit.family.normal else "Fixed effects:"
    if not isinstance(fit, LinearPredictor):
        document.append("Parameters:")
    elif aliased := (fit.aliased[: len(estimates.terms)] & np.isnan(estimates.estimate)).sum():
        document.append(f"{title} ({aliased} not defined because of singularities)")
    else:
        document.append(title)
    if fit.has_errors:
        document += estimates_table(estimates)
        document += curves_table(fit, [spline_test(fit, term) for term in spline_terms(fit)])
        if isinstance(fit, Additive):
            document += ["", *smooths_table(fit, fit.smooth_tests())]
    else:
        document.append(
            Table(["", "Estimate"], [estimates.terms, format_numbers(estimates.estimate, SUMMARY_DIGITS)], "<>")
        )
    return document + closing(fit)


def closing(fit: Model) -> Document:
    """What follows the coefficients."""
    found = summary_notes(fit)
    if doubts := fit.source.account().doubts:
        privacy = Privacy(fit.source, fit.spec.reader.request)
        found = [privacy.doubt(note) if note in doubts else note for note in found]
    lines: Document = [Prose(line) if len(line) > WIDTH else line for line in fit.summary_lines()]
    return ["", *lines, *notes(found)]


def _residuals(fit: LeastSquares) -> Document:
    low, high = fit.tally.weight_range
    title, values = "Weighted Residuals:" if low != high else "Residuals:", fit.quartiles.values
    if not fit.df_residual:
        return [title, f"ALL {fit.tally.used} residuals are 0: no residual degrees of freedom!", ""]
    if not values:
        return []
    shown = numbers.zapped(values.values(), SUMMARY_DIGITS + 1) if "Median" in values else list(values.values())
    return [title, *named_values(list(values), shown, SUMMARY_DIGITS), ""]
