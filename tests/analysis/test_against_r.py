"""Diagnostics, questions and the further models against R's answers, from reference/analyses.R."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, assert_prints

import fitline as fl
from fitline.analysis.diagnostics.cases import cases_of
from fitline.analysis.plots.diagnostics import Diagnostics

R = json.loads((Path(__file__).parents[1] / "reference" / "analyses.json").read_text())


@pytest.mark.parametrize("case", R["cases"], ids=lambda case: case["call"])
@pytest.mark.filterwarnings("ignore:The data are overdispersed")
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
