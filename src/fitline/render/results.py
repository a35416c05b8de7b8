"""The layout of each printed result, which is R's wherever R has one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fitline.analysis.correlation import PairTest
from fitline.analysis.hypotheses.anova import AnovaTable
from fitline.analysis.hypotheses.deviance import DevianceTable
from fitline.analysis.hypotheses.nested import Comparison
from fitline.analysis.hypotheses.ratio import RatioTests
from fitline.analysis.hypotheses.restrictions import HypothesisTest
from fitline.data.levels import level_name
from fitline.data.numerals import degrees, format_number, format_numbers, p_clause, p_values, rough
from fitline.inference.estimates import Estimates
from fitline.render import numbers
from fitline.render.table import WIDTH, Document, Table, notes

SUMMARY_DIGITS = 4
ANOVA_DIGITS = 5
_RELATIONS = {"two-sided": "not equal to", "less": "less than", "greater": "greater than"}
_CORRELATIONS = {
    "pearson": ("Pearson's product-moment correlation", "correlation", "cor"),
    "spearman": ("Spearman's rank correlation rho", "rho", "rho"),
    "kendall": ("Kendall's rank correlation tau", "tau", "tau"),
}


def named_values(names: Sequence[str], values: Iterable[float], digits: int, gap: int = 0) -> Document:
    """Names over values, in columns of one width, folded to fit the page."""
    cells = format_numbers(values, digits)
    width = max(map(len, [*names, *cells]))
    count = max(WIDTH // (width + 1 + gap), 1)
    tables: Document = []
    for start in range(0, len(names), count):
        header = [name.rjust(width + gap if at else width) for at, name in enumerate(names[start : start + count])]
        tables.append(Table(header, [[cell] for cell in cells[start : start + count]], ">" * len(header)))
    return tables


def fit(call: str, estimates: Estimates, remarks: list[str]) -> Document:
    coefficients = named_values(estimates.terms, estimates.estimate, SUMMARY_DIGITS, gap=1)
    return ["Call:", call, "", "Coefficients:", *coefficients, *notes(remarks)]


def estimates_table(estimates: Estimates) -> Document:
    digits = SUMMARY_DIGITS
    columns = numbers.estimates_with_errors(estimates.estimate, estimates.std_error, digits)
    columns.append(numbers.rounded(estimates.statistic, digits - 1, digits))
    letter = "z" if np.all(estimates.df == np.inf) else "t"
    tail = {"two-sided": "Pr(>|{}|)", "less": "Pr(<{})", "greater": "Pr(>{})"}[estimates.alternative]
    header = ["Estimate", "Std. Error", f"{letter} value", tail.format(letter)]
    if estimates.shows_df:
        header.insert(2, "df")
        columns.insert(2, [degrees(df) for df in estimates.df])
    return tested(
        rows=estimates.terms, header=header, columns=columns, p=estimates.p_value, digits=digits - 1, missing="NA"
    )


def tested(
    rows: Sequence[str], header: list[str], columns: list[list[str]], p: Iterable[float], digits: int, missing: str
) -> Document:
    """A table that ends in p-values, with stars and their legend if any is small."""
    marks, columns = numbers.stars(p), [list(rows), *columns, p_values(p, digits, missing)]
    align = "<" + ">" * len(header)
    if not any(marks):
        return [Table(["", *header], columns, align)]
    return [Table(["", *header, ""], [*columns, marks], align + "<"), "---", numbers.LEGEND]


def _squares(values: Iterable[float]) -> list[str]:
    return format_numbers(numbers.zapped(values, ANOVA_DIGITS), ANOVA_DIGITS, "")


def f_values(values: Iterable[float]) -> list[str]:
    return numbers.rounded(values, ANOVA_DIGITS - 1, ANOVA_DIGITS, "")


def anova(table: AnovaTable) -> Document:
    df = [str(count) for count in table.df]
    if table.type == 1:
        title, header = "Analysis of Variance Table", ["Df", "Sum Sq", "Mean Sq"]
        columns = [df, _squares(table.sumsq), _squares(table.meansq)]
    else:
        title, header = f"Anova Table (Type {'I' * table.type} tests)", ["Sum Sq", "Df"]
        columns = [_squares(table.sumsq), df]
    if table.df_residual is not None:
        header.append("Den Df")
        columns.append([degrees(df, "") for df in table.df_residual])
    columns.append(f_values(table.statistic))
    body = tested(
        rows=table.terms,
        header=[*header, "F value", "Pr(>F)"],
        columns=columns,
        p=table.p_value,
        digits=ANOVA_DIGITS - 1,
        missing="",
    )
    return [title, "", f"Response: {table.response}", *body, *notes(table.notes)]


def deviance(table: DevianceTable) -> Document:
    found, fit = table.columns(), table.fit
    header = ["Df", "Deviance", "Resid. Df", "Resid. Dev"]
    columns = [format_numbers(found["df"].astype(float).filled(np.nan), 15, ""), _squares(found["deviance"])]
    columns += [list(map(str, found["df_residual"])), format_numbers(found["residual_deviance"], ANOVA_DIGITS)]
    if fit.errors:
        header.append("Den Df")
        columns.append(["" if np.isnan(df) else degrees(df) for df in found["df_denominator"]])
    if fit.errors or fit.family.estimates_dispersion:
        header += ["F", "Pr(>F)"]
        columns.append(f_values(found["statistic"]))
    else:
        header.append("Pr(>Chi)")
    about = [f"Model: {fit.family.name}, link: {fit.family.link.name}", f"Response: {fit.spec.formula.response.text}"]
    body = tested(
        rows=table.terms, header=header, columns=columns, p=found["p_value"], digits=ANOVA_DIGITS - 1, missing=""
    )
    about.append("Terms added sequentially (first to last)")
    return ["Analysis of Deviance Table", "", *about, "", *body, *notes(table.notes)]


def comparison(table: Comparison) -> Document:
    rows = [str(number + 1) for number in range(len(table.formulas))]
    columns = [
        [str(count) for count in table.df_residual],
        format_numbers(table.rss, ANOVA_DIGITS),
        format_numbers(table.df, 15, ""),
        _squares(table.sumsq),
        f_values(table.statistic),
    ]
    header = ["Res.Df", "RSS", "Df", "Sum of Sq", "F", "Pr(>F)"]
    models = [f"Model {row}: {formula}" for row, formula in zip(rows, table.formulas, strict=True)]
    body = tested(rows, header, columns, p=table.p_value, digits=ANOVA_DIGITS - 1, missing="")
    return ["Analysis of Variance Table", "", *models, *body, *notes(table.notes)]


def ratio_tests(table: RatioTests) -> Document:
    found, rows = table.columns, [str(number + 1) for number in range(len(table.formulas))]
    columns = [list(map(str, found["parameters"]))]
    columns += [_with_decimals(found[name], 2) for name in ("aic", "bic", "log_lik")]
    columns += [f_values(found["statistic"]), format_numbers(found["df"].astype(float).filled(np.nan), 15, "")]
    name = "F" if table.are_f_tests else "Chisq"
    header = ["npar", "AIC", "BIC", "logLik", name, "Df", f"Pr(>{name})"]
    models = [f"Model {row}: {formula}" for row, formula in zip(rows, table.formulas, strict=True)]
    body = tested(rows, header, columns, p=found["p_value"], digits=ANOVA_DIGITS - 1, missing="")
    return ["Likelihood ratio tests", "", *models, *body, *notes(table.notes)]


def hypothesis(test: HypothesisTest) -> Document:
    document: Document = ["Linear hypothesis test", "", *estimates_table(test.each), ""]
    if joint := test.joint:
        statistic, df = format_number(joint.statistic, 5), degrees(joint.df_residual)
        document.append(f"All at once: F = {statistic} on {joint.df} and {df} DF, {p_clause(joint.p_value)}")
    else:
        low, high = format_numbers(np.ravel(test.each.interval(test.level)), SUMMARY_DIGITS)
        df = degrees(np.ravel(test.each.df)[0])
        document.append(f"{100 * test.level:g} percent confidence interval: {low} to {high}, on {df} DF")
    return document + notes(test.notes)


def pair_test(pair: PairTest) -> Document:
    test = pair.test
    title, quantity, symbol = _CORRELATIONS[pair.method]
    df = "" if test.df is None else f"df = {test.df}, "
    document: Document = [
        title,
        "",
        f"data:  {pair.names[0]} and {pair.names[1]}",
        f"{test.statistic_name} = {format_number(test.statistic, 5)}, {df}{p_clause(test.p_value)}",
        f"alternative hypothesis: true {quantity} is {_RELATIONS[pair.alternative]} 0",
    ]
    if not np.isnan(test.interval[0]):
        document += [
            f"{100 * pair.level:g} percent confidence interval:",
            " " + " ".join(format_numbers(test.interval, 7)),
        ]
    basis = [f"The p-value comes from {test.basis}."] if test.basis else []
    return [*document, "sample estimates:", *named_values([symbol], [test.estimate], 7), *notes(pair.notes + basis)]


def _with_decimals(values: np.ndarray, decimals: int) -> list[str]:
    return ["NA" if np.isnan(value) else f"{value:.{decimals}f}" for value in values]


def matrix(names: Sequence[str], values: np.ndarray, decimals: int | None, remarks: list[str]) -> Document:
    columns = [
        format_numbers(column, 7) if decimals is None else _with_decimals(column, decimals) for column in values.T
    ]
    return [Table(["", *names], [names, *columns], "<" + ">" * len(names)), *notes(remarks)]


def frame(columns: Mapping[str, Any], digits: int = 7) -> Document:
    """Plain columns, as R prints a data frame. With fewer digits, for reading, each number has its own notation."""
    cells, align = [], ""
    for name, column in columns.items():
        values = column.tolist() if isinstance(column, np.ndarray) else list(column)
        floats = [np.nan if value is None else value for value in values]
        if not all(isinstance(value, float) for value in floats):
            cells.append(["NA" if value is None else level_name(value) for value in values])
        elif digits >= 7:
            cells.append(format_numbers(floats, digits))
        else:
            cells.append([_for_reading(name, one, digits) for one in floats])
        align += "<" if any(isinstance(value, str) for value in values) else ">"
    return [Table(list(columns), cells, align)]


def _for_reading(name: str, value: float, digits: int) -> str:
    if name == "aic" and np.isfinite(value):  # only its differences count, however large it is
        return f"{value:,.1f}"
    return p_values([value], 3)[0] if name == "p_value" else rough(value, digits)
