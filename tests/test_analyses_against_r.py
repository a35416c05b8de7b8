"""Diagnostics, questions and the further models against R's answers, from reference/analyses.R."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, assert_prints
from scipy import stats

import fitline as fl
from fitline.analysis.diagnostics.cases import cases_of
from fitline.analysis.plots.diagnostics import Diagnostics
from fitline.inference import tukey

R = json.loads((Path(__file__).parent / "reference" / "analyses.json").read_text())


@pytest.mark.parametrize("case", R["cases"], ids=lambda case: case["call"])
def test_call(case, air):
    names = {name: fl.dataset(name) for name in ("penguins", "sparrows", "iris")}
    air = air.with_row_index("time", 1).with_columns(hot=(pl.col("Temp") > 80).cast(int))
    result = eval(case["call"], {"fl": fl, "air": air, **names})
    assert case["expected"] or case["lines"]
    assert_columns(result, dict(case["expected"]), case["rtol"])
    assert_prints(result, case["lines"])


def test_smoother_is_lowess(air):
    smoother = Diagnostics(cases_of(fl.lm("Ozone ~ Temp", air)._fit)).residuals().marks[-1]
    np.testing.assert_allclose(smoother.y, R["lowess"], atol=1e-6)


@pytest.mark.parametrize(("count", "df"), [(3, 1), (3, 4), (5, 19), (12, 25), (60, 300), (4, np.inf)])
def test_studentized_range(count, df):
    t = np.array([0.2, 1.5, 3, 4.5])
    np.testing.assert_allclose(tukey.p_values(t, count, df), stats.studentized_range.sf(t * 2**0.5, count, df), 1e-6)
    assert stats.studentized_range.cdf(tukey.critical(0.9, count, df) * 2**0.5, count, df) == pytest.approx(0.9)
    far = tukey.p_values(np.array([30.0]), count, df)[0] / (2 * stats.t.sf(30, df))
    assert 1 <= far <= count * (count - 1) / 2 * (1 + 1e-6)  # between one test's p-value and Bonferroni's
