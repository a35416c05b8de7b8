"""The layout of an additive model's results, which is mgcv's."""

from collections.abc import Sequence

import numpy as np

from fitline.data.output import Columns
from fitline.fit.additive.fit import Additive
from fitline.fit.additive.significance import SmoothTest
from fitline.render import numbers
from fitline.render.results import SUMMARY_DIGITS, tested
from fitline.render.table import Document


def smooth_columns(tests: Sequence[SmoothTest]) -> Columns:
    values = {name: np.array([getattr(test, name) for test in tests]) for name in ("edf", "statistic", "p_value")}
    return {"term": [test.term for test in tests], **values}


def smooths_table(fit: Additive, tests: Sequence[SmoothTest]) -> Document:
    shown = {"edf": [test.edf for test in tests], "Ref.df": [test.df for test in tests]}
    if fit.df_varies:
        shown["Den.df"] = [test.df_residual for test in tests]
    shown["F" if fit.family.estimates_dispersion else "Chi.sq"] = [test.statistic for test in tests]
    table = tested(
        rows=[test.term for test in tests],
        header=[*shown, "p-value"],
        columns=[numbers.rounded(values, SUMMARY_DIGITS - 1, SUMMARY_DIGITS, "NA") for values in shown.values()],
        p=[test.p_value for test in tests],
        digits=SUMMARY_DIGITS - 1,
        missing="NA",
    )
    return ["Approximate significance of smooth terms:", *table]
