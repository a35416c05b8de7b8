"""The summary of each kind of model, in R's layout wherever R has one."""

from typing import Any

import numpy as np

from fitline.data.numerals import format_number, format_numbers
from fitline.errors import counted, listing
from fitline.fit.design_fit import LinearFit
from fitline.fit.model import Model
from fitline.fit.summary import call_text, summary_notes
from fitline.render import numbers
from fitline.render.privacy import Privacy
from fitline.render.results import SUMMARY_DIGITS, estimates_table, named_values, p_clause
from fitline.render.table import Document, Prose, Table, notes


def summary(fit: Model) -> Document:
    document: Document = ["Call:", call_text(fit), ""]
    if isinstance(fit, LinearFit):
        document += _residuals(fit)
    estimates = fit.estimates()
    if fit.kind == "nls":
        document.append("Parameters:")
    elif aliased := np.isnan(estimates.estimate).sum():
        document.append(f"Coefficients: ({aliased} not defined because of singularities)")
    else:
        document.append("Coefficients:")
    if fit.has_errors:
        document += estimates_table(estimates)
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
    return ["", *_CLOSINGS[fit.kind](fit), *notes(found)]


def _residuals(fit: LinearFit) -> Document:
    low, high = fit.tally.weight_range
    title, values = "Weighted Residuals:" if low != high else "Residuals:", fit.quartiles.values
    if not fit.df_residual:
        return [title, f"ALL {fit.tally.used} residuals are 0: no residual degrees of freedom!", ""]
    if not values:
        return []
    shown = numbers.zapped(values.values(), SUMMARY_DIGITS + 1) if "Median" in values else list(values.values())
    return [title, *named_values(list(values), shown, SUMMARY_DIGITS), ""]


def _short(value: float) -> str:
    return format_number(float(f"{value:.4g}"), 7)


def _missing(fit: Model) -> Document:
    count = fit.tally.incomplete
    noun = "observations" if count > 1 else "observation"
    return [f"  ({count} {noun} deleted due to missingness)"] if count else []


def _scatter(fit: Model) -> Document:
    return [f"Residual standard error: {_short(fit.sigma)} on {fit.df_residual} degrees of freedom", *_missing(fit)]


def _least_squares(fit: Any) -> Document:
    found, overall = fit.goodness.columns, fit.goodness.overall
    if not overall.df:
        return _scatter(fit)
    r_squared, adjusted, statistic = (
        numbers.significant(found[name]).rjust(5) for name in ("r_squared", "adj_r_squared", "statistic")
    )
    [p_value] = numbers.p_values([overall.p_value], SUMMARY_DIGITS)
    return [
        *_scatter(fit),
        f"Multiple R-squared:  {r_squared},\tAdjusted R-squared:  {adjusted}",
        f"F-statistic: {statistic} on {overall.df} and {overall.df_residual} DF,  p-value: {p_value}",
    ]


def _generalized(fit: Any) -> Document:
    found = fit.glance()
    deviances = format_numbers([found["null_deviance"], found["deviance"]], 5)
    width, df_width = max(map(len, deviances)), len(str(found["df_null"]))
    family = "Gamma" if fit.family == "gamma" else fit.family
    return [
        f"(Dispersion parameter for {family} family taken to be {format_number(found['dispersion'], 7)})",
        "",
        f"    Null deviance: {deviances[0]:>{width}}  on {found['df_null']}  degrees of freedom",
        f"Residual deviance: {deviances[1]:>{width}}  on {fit.df_residual:>{df_width}}  degrees of freedom",
        *_missing(fit),
        f"AIC: {format_number(found['aic'], 5)}",
    ]


def _robust(fit: Any) -> Document:
    text = f"Weighted down: {fit.weighted_down:,} of {counted(fit.tally.used, 'row')}"
    if fit.weighted_down and fit.source.rereadable and not fit.source.streamed:
        found = fit.weighted_down_rows()
        text += ", most of all row " + listing(
            f"{row} ({weight:.2f})" for row, weight in zip(found["row"][:5], found["weight"], strict=False)
        )
    return [*_scatter(fit), Prose(text)]


def _shrunk(fit: Any) -> Document:
    found = fit.glance()
    lines = [f"R-squared: {_short(found['r_squared'])},  effective degrees of freedom: {_short(found['effective_df'])}"]
    if fit.cv_rmse >= 0:
        lines.append(f"Leave-one-out error: {_short(fit.cv_rmse)}")
    return [*lines, *_missing(fit)]


def _serial(fit: Any) -> Document:
    found = fit.glance()
    return [
        f"Correlation of errors one unit of {fit.time} apart (Phi): {_short(fit.phi)}",
        *_scatter(fit),
        f"Restricted log likelihood: {format_number(found['log_lik'], 7)},  AIC: {format_number(found['aic'], 7)}",
    ]


def _axis(fit: Any) -> Document:
    low, high = (_short(limit[1]) for limit in fit.estimates().interval(0.95))
    lines: Document = [f"95 percent confidence interval of the slope: {low} to {high}"]
    lines.append(f"R-squared: {_short(fit.glance()['r_squared'])}, from {counted(fit.tally.used, 'row')}")
    if getattr(fit, "tested_slope", None) is not None:
        lines.append(slope_line(fit.slope_test(fit.tested_slope)))
    return [*lines, *_missing(fit)]


def slope_line(test: dict[str, Any]) -> str:
    statistic = f"t = {format_number(test['statistic'][0], 5)} on {test['df'][0]} DF"
    return f"Test that the slope is {test['null_value'][0]:g}: {statistic}, {p_clause(test['p_value'][0])}"


_CLOSINGS = {
    "lm": _least_squares,
    "glm": _generalized,
    "nls": _scatter,
    "rlm": _robust,
    "ridge": _shrunk,
    "pcr": _shrunk,
    "gls": _serial,
    "sma": _axis,
    "deming": _axis,
}
