"""A least-squares fit worked through with its own numbers, and what each line of its summary means."""

import numpy as np

from fitline.analysis.marginal.spline_terms import CurveTest, curve_tests, single_columns, stands_alone
from fitline.analysis.report.worked import LineSums, line_sums
from fitline.data.numerals import p_clause, rough
from fitline.errors import counted
from fitline.fit.least_squares import LeastSquares
from fitline.render.table import Document, Prose

MOST_TERMS = 12
_MEANINGS = (
    "Residuals: each is the observed value minus the fitted one, so a point above the line has a positive residual. "
    "Normality is asked of these, not of the response or the predictors.",
    "Estimate: how much the mean response differs for one more unit of the term, with the other terms fixed. For a "
    "level of a factor, it is the difference from the first level. The intercept is the mean where every term is zero. "
    "None of these shows a cause.",
    "Std. Error: how far the estimate would typically move if the study were repeated.",
    "t value and Pr(>|t|): the estimate in standard errors, and how often a t this far from zero would arise if the "
    "true coefficient were zero. That is not the chance that it is zero.",
    "Residual standard error: the typical distance of a point from the fit, in the units of the response.",
    "R-squared: the share of the response's variation that the fit accounts for. The adjusted form charges for each "
    "term. A high value does not show that the model is right: look at the residuals.",
    "F-statistic: tests all the terms together against a model with none of them.",
    "Intervals: a confidence interval is about the mean response, and shrinks with more data. A prediction interval is "
    "about one new observation, and can never be narrower than the scatter.",
)


def _number(value: float) -> str:
    return rough(value, 5)


def _sum_of(fit: LeastSquares) -> str:
    return "sum of w" if fit.spec.reader.weights else "sum of"


def _products(fit: LeastSquares) -> str:
    """What multiplies X and y in the normal equations."""
    return "X'W" if fit.spec.reader.weights else "X'"


def _least(fit: LeastSquares) -> str:
    return f"the {'weighted ' if fit.spec.reader.weights else ''}sum of squared residuals smallest"


def _mean(fit: LeastSquares, name: str, value: str) -> str:
    formula = f" = (sum of w {name}) / (sum of w)" if fit.spec.reader.weights else ""
    return f"mean {name}{formula} = {value}"


def explanation(fit: LeastSquares) -> Document:
    sums = line_sums(fit)
    steps = _line(fit, sums) if sums else _coefficients(fit)
    steps += _squares(fit) + (_tests(fit, sums) if fit.solution.rss else [(fit.notes()[-1], [])])
    document: Document = [f"How {fit.formula} was fitted"]
    if fit.spec.reader.weights:
        document += ["", Prose("Each row counts by its weight w, and s is the scatter of a row whose weight is 1.")]
    if fit.spec.formula.offsets:
        document += ["", Prose("Below, y and the fitted values are those less the offset.")]
    for number, (words, lines) in enumerate(steps, 1):
        document += ["", Prose(f"{number}. {words}"), *(f"     {line}" for line in lines)]
    document += ["", "What the summary says"]
    return document + [part for meaning in _MEANINGS for part in ("", Prose(meaning))]


def _line(fit: LeastSquares, sums: LineSums) -> list[tuple[str, list[str]]]:
    names = f"Here x is {fit.spec.names[-1]} and y is {fit.spec.formula.response.text}, in n = {fit.tally.used:,} rows."
    xx, xy, mean_x, mean_y = map(_number, (sums.xx, sums.xy, sums.mean_x, sums.mean_y))
    slope = _number(fit.solution.coefficients[-1])
    best, sum_of = f"The line that makes {_least(fit)}", _sum_of(fit)
    if not fit.spec.formula.intercept:
        sums_lines = [f"Sxx = {sum_of} x^2 = {xx}", f"Sxy = {sum_of} x y = {xy}"]
        return [
            (f"{names} The line is forced through the origin.", sums_lines),
            (f"{best}:", [f"slope = Sxy / Sxx = {xy} / {xx} = {slope}"]),
        ]
    intercept = (
        f"intercept = mean y - slope * mean x = {mean_y} - {slope} * {mean_x} = {_number(fit.solution.coefficients[0])}"
    )
    means = [_mean(fit, "x", mean_x), _mean(fit, "y", mean_y)]
    if fit.spec.reader.weights:
        means.insert(0, f"sum of w = {_number(fit.tally.total_weight)}")
    return [
        (f"{names} Start with their means.", means),
        (
            "Sum the squares and products of the distances from the means.",
            [f"Sxx = {sum_of} (x - mean x)^2 = {xx}", f"Sxy = {sum_of} (x - mean x)(y - mean y) = {xy}"],
        ),
        (f"{best} passes through both means.", [f"slope = Sxy / Sxx = {xy} / {xx} = {slope}", intercept]),
    ]


def _coefficients(fit: LeastSquares) -> list[tuple[str, list[str]]]:
    words = (
        f"Each of the n = {fit.tally.used:,} rows has a value in each column of the model matrix X. The coefficients b "
        f"that make {_least(fit)} solve the equations {_products(fit)}X b = {_products(fit)}y."
    )
    if fit.spec.reader.weights:
        words += " W is the matrix with the weights on its diagonal."
    if fit.aliased.any():
        words += " The aliased columns are left out of X."
    single = single_columns(fit, 0.95)
    lines = [f"{name} = {_number(value)}" for name, value in zip(single["term"], single["estimate"], strict=True)]
    curves = [f"{test.term}: {counted(int(test.df), 'coefficient')} of one curve" for test in curve_tests(fit)]
    return [(words, lines[:MOST_TERMS] + curves)]


def _squares(fit: LeastSquares) -> list[tuple[str, list[str]]]:
    found, left = fit.goodness, fit.solution.rss
    explained, total = _number(found.explained), _number(found.explained + left)
    about = "mean y" if found.centred else "0"
    lines = [
        f"total = {_sum_of(fit)} (y - {about})^2 = {total}",
        f"explained = {_sum_of(fit)} (fitted - {about})^2 = {explained}",
        f"residual = {_sum_of(fit)} (y - fitted)^2 = {_number(left)}",
        f"R-squared = explained / total = {explained} / {total} = {_number(found.columns['r_squared'])}",
    ]
    words = "The total sum of squares splits into a part that the fit explains and a residual part."
    if found.centred and fit.spec.reader.weights:
        words += " Here mean y is (sum of w y) / (sum of w)."
    if not found.centred:
        words += (
            " Without an intercept they are measured from zero, so this R-squared is not comparable with that of a "
            f"model that has one. Measured from the mean, it is {_number(found.centred_r_squared)}."
        )
    return [(words, lines)]


def _curve_test(test: CurveTest) -> str:
    return f"{test.term}: {test.symbol} = {_number(test.statistic)} on {test.df:g} df, {p_clause(test.p_value)}"


def _tests(fit: LeastSquares, sums: LineSums | None) -> list[tuple[str, list[str]]]:
    s, df, found, overall = _number(fit.sigma), fit.df_residual, fit.estimates(), fit.goodness.overall
    scatter = [
        f"df = n - {fit.rank} = {df:,}",
        f"s = sqrt(residual / df) = sqrt({_number(fit.solution.rss)} / {df:,}) = {s}",
    ]
    shown = np.flatnonzero(stands_alone(fit))[:MOST_TERMS]
    errors = [f"SE({found.terms[at]}) = {_number(found.std_error[at])}" for at in shown]
    words = f"Each standard error is s times the root of its entry on the diagonal of the inverse of {_products(fit)}X."
    judged = "its own" if fit.df_varies else f"{fit.df:,}"
    if fit.errors:
        words = f"These standard errors do not come from s: they are {fit.errors.label}."
    elif sums:
        words, errors = (
            "The standard errors follow from s.",
            [f"SE(slope) = s / sqrt(Sxx) = {s} / sqrt({_number(sums.xx)}) = {_number(found.std_error[-1])}"],
        )
        if fit.spec.formula.intercept:
            count = "(sum of w)" if fit.spec.reader.weights else "n"
            errors.append(f"SE(intercept) = s * sqrt(1/{count} + (mean x)^2 / Sxx) = {_number(found.std_error[0])}")
    ts = [
        f"{found.terms[at]}: t = {_number(found.estimate[at])} / {_number(found.std_error[at])} = "
        f"{_number(found.statistic[at])}, {p_clause(found.p_value[at])}"
        for at in shown
    ]
    steps = [
        ("Each coefficient uses up a degree of freedom. The rest estimate the scatter.", scatter),
        (words, errors),
        (f"Each t is an estimate over its standard error, judged on {judged} degrees of freedom.", ts),
    ]
    if curves := [_curve_test(test) for test in curve_tests(fit)]:
        steps.append(("A spline's coefficients mean nothing singly, so one F tests them together.", curves))
    if overall.df and not fit.errors:
        f = f"F = ({_number(fit.goodness.explained)} / {overall.df}) / ({_number(fit.solution.rss)} / {df:,})"
        f += f" = {_number(overall.statistic)}"
        meaning = "F compares the explained and the residual squares, each per degree of freedom."
        if sums:
            meaning += " With one predictor it is the slope's t squared."
        steps.append((meaning, [f"{f}, {p_clause(overall.p_value)}"]))
    return steps
