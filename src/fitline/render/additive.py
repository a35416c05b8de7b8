"""The layout of an additive model's results, which is mgcv's."""

from collections.abc import Sequence

import numpy as np

from fitline.data.numerals import degrees
from fitline.data.output import Columns
from fitline.fit.additive.fit import Additive
from fitline.fit.additive.significance import SmoothTest
from fitline.fit.notes import row_notes
from fitline.fit.summary import call_text
from fitline.inference.wald import FTest
from fitline.render import numbers, results
from fitline.render.results import SUMMARY_DIGITS, f_values, tested
from fitline.render.table import Document, Table, notes

TEST_COLUMNS = ("df", "df_residual", "statistic", "p_value")


def smooth_columns(tests: Sequence[SmoothTest]) -> Columns:
    values = {name: np.array([getattr(test, name) for test in tests]) for name in ("edf", "statistic", "p_value")}
    return {"term": [test.term for test in tests], **values}


def smooths_table(fit: Additive, tests: Sequence[SmoothTest]) -> Document:
    shown = {"edf": [test.edf for test in tests], "Ref.df": [test.df for test in tests]}
    if fit.df_varies or any(test.df_residual < fit.df for test in tests):
        shown["Den.df"] = [test.df_residual for test in tests]
    shown[_statistic_name(fit)] = [test.statistic for test in tests]
    table = tested(
        rows=[test.term for test in tests],
        header=[*shown, "p-value"],
        columns=[numbers.rounded(values, SUMMARY_DIGITS - 1, SUMMARY_DIGITS, "NA") for values in shown.values()],
        p=[test.p_value for test in tests],
        digits=SUMMARY_DIGITS - 1,
        missing="NA",
    )
    return ["Approximate significance of smooth terms:", *table]


def brief(fit: Additive) -> Document:
    """The printed fit."""
    estimates, document = fit.estimates(), ["Call:", call_text(fit)]
    labels, edfs = [one.label for one in fit.smooths], [fit.column_edfs[one.columns].sum() for one in fit.smooths]
    return [
        *(results.fit(call_text(fit), estimates, []) if fit.parametric_count else document),
        "",
        "Effective degrees of freedom:",
        Table(["", "edf"], [labels, [f"{edf:z.2f}" for edf in edfs]], "<>"),
        *notes(fit.notes() + row_notes(fit)),
    ]


def term_columns(fit: Additive, parametric: dict[str, FTest]) -> Columns:
    tests: list[FTest | SmoothTest] = [*parametric.values(), *(smooths := fit.smooth_tests())]
    found = {name: np.array([getattr(test, name) for test in tests], float) for name in TEST_COLUMNS}
    if not fit.family.estimates_dispersion:
        found["statistic"][: len(parametric)] *= found["df"][: len(parametric)]
    return {"term": [*parametric, *(test.term for test in smooths)], **found}


def terms_table(fit: Additive, columns: Columns) -> Document:
    table = tested(
        rows=list(columns["term"]),
        header=["Df", "Den Df", _statistic_name(fit), "p-value"],
        columns=[
            *([degrees(df, "") for df in columns[name]] for name in ("df", "df_residual")),
            f_values(columns["statistic"]),
        ],
        p=columns["p_value"],
        digits=SUMMARY_DIGITS,
        missing="",
    )
    return [
        "Type II Wald tests, which are approximate for smooths",
        "",
        f"Response: {fit.spec.formula.response.text}",
        *table,
    ]


def _statistic_name(fit: Additive) -> str:
    return "F" if fit.family.estimates_dispersion else "Chi.sq"
