"""A least-squares fit worked through with its own numbers, and what each line of its summary means."""

from fitline.analysis.report.worked import LineSums, line_sums
from fitline.data.numerals import p_clause, rough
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


def explanation(fit: LeastSquares) -> Document:
    sums = line_sums(fit)
    steps = _line(fit, sums) if sums else _coefficients(fit)
    steps += _squares(fit) + (_tests(fit, sums) if fit.solution.rss else [(fit.notes()[-1], [])])
    document: Document = [f"How {fit.formula} was fitted"]
    if fit.spec.reader.weights:
        document += [
            "",
            Prose("Every mean and sum below is weighted, and n in a mean stands for the sum of the weights."),
        ]
    for number, (words, lines) in enumerate(steps, 1):
        document += ["", Prose(f"{number}. {words}"), *(f"     {line}" for line in lines)]
    document += ["", "What the summary says"]
    return document + [part for meaning in _MEANINGS for part in ("", Prose(meaning))]


def _line(fit: LeastSquares, sums: LineSums) -> list[tuple[str, list[str]]]:
    names = f"Here x is {fit.spec.names[-1]} and y is {fit.spec.formula.response.text}, in n = {fit.tally.used:,} rows."
    xx, xy, mean_x, mean_y = map(_number, (sums.xx, sums.xy, sums.mean_x, sums.mean_y))
    slope = _number(fit.solution.coefficients[-1])
    best = "The line that makes the sum of squared residuals smallest"
    if not fit.spec.formula.intercept:
        sums_lines = [f"Sxx = sum of x^2 = {xx}", f"Sxy = sum of x y = {xy}"]
        return [
            (f"{names} The line is forced through the origin.", sums_lines),
            (f"{best}:", [f"slope = Sxy / Sxx = {xy} / {xx} = {slope}"]),
        ]
    intercept = (
        f"intercept = mean y - slope * mean x = {mean_y} - {slope} * {mean_x} = {_number(fit.solution.coefficients[0])}"
    )
    return [
        (f"{names} Start with their means.", [f"mean x = {mean_x}", f"mean y = {mean_y}"]),
        (
            "Sum the squares and products of the distances from the means.",
            [f"Sxx = sum of (x - mean x)^2 = {xx}", f"Sxy = sum of (x - mean x)(y - mean y) = {xy}"],
        ),
        (f"{best} passes through both means.", [f"slope = Sxy / Sxx = {xy} / {xx} = {slope}", intercept]),
    ]


def _coefficients(fit: LeastSquares) -> list[tuple[str, list[str]]]:
    words = (
        f"Each of the n = {fit.tally.used:,} rows has a value in each column of the model matrix X. The coefficients b "
        "that make the sum of squared residuals smallest solve the equations X'X b = X'y."
    )
    pairs = list(zip(fit.spec.names, fit.solution.coefficients, strict=True))[:MOST_TERMS]
    return [(words, [f"{name} = {_number(value)}" for name, value in pairs])]


def _squares(fit: LeastSquares) -> list[tuple[str, list[str]]]:
    found, left = fit.goodness, fit.solution.rss
    explained, total = _number(found.explained), _number(found.explained + left)
    about = "mean y" if found.centred else "0"
    lines = [
        f"total = sum of (y - {about})^2 = {total}",
        f"explained = sum of (fitted - {about})^2 = {explained}",
        f"residual = sum of (y - fitted)^2 = {_number(left)}",
        f"R-squared = explained / total = {explained} / {total} = {_number(found.columns['r_squared'])}",
    ]
    words = "The total sum of squares splits into a part that the fit explains and a residual part."
    if not found.centred:
        words += (
            " Without an intercept they are measured from zero, so this R-squared is not comparable with that of a "
            f"model that has one. Measured from the mean, it is {_number(found.centred_r_squared)}."
        )
    return [(words, lines)]


def _tests(fit: LeastSquares, sums: LineSums | None) -> list[tuple[str, list[str]]]:
    s, df, found, overall = _number(fit.sigma), fit.df_residual, fit.estimates(), fit.goodness.overall
    scatter = [
        f"df = n - {fit.rank} = {df:,}",
        f"s = sqrt(residual / df) = sqrt({_number(fit.solution.rss)} / {df:,}) = {s}",
    ]
    errors = [f"SE({name}) = {_number(error)}" for name, error in zip(found.terms, found.std_error, strict=True)][
        :MOST_TERMS
    ]
    words = "Each standard error is s times the root of its entry on the diagonal of the inverse of X'X."
    if fit.errors:
        words = f"These standard errors do not come from s: they are {fit.errors.label}."
    elif sums:
        words, errors = (
            "The standard errors follow from s.",
            [f"SE(slope) = s / sqrt(Sxx) = {s} / sqrt({_number(sums.xx)}) = {_number(found.std_error[-1])}"],
        )
        if fit.spec.formula.intercept:
            errors.append(f"SE(intercept) = s * sqrt(1/n + (mean x)^2 / Sxx) = {_number(found.std_error[0])}")
    each = zip(found.terms, found.estimate, found.std_error, found.statistic, found.p_value, strict=True)
    ts = [f"{name}: t = {_number(b)} / {_number(se)} = {_number(t)}, {p_clause(p)}" for name, b, se, t, p in each][
        :MOST_TERMS
    ]
    steps = [
        ("Each coefficient uses up a degree of freedom. The rest estimate the scatter.", scatter),
        (words, errors),
        (f"Each t is an estimate over its standard error, judged on {fit.df:,} degrees of freedom.", ts),
    ]
    if overall.df and not fit.errors:
        f = f"F = ({_number(fit.goodness.explained)} / {overall.df}) / ({_number(fit.solution.rss)} / {df:,})"
        f += f" = {_number(overall.statistic)}"
        meaning = "F compares the explained and the residual squares, each per degree of freedom."
        if sums:
            meaning += " With one predictor it is the slope's t squared."
        steps.append((meaning, [f"{f}, {p_clause(overall.p_value)}"]))
    return steps
