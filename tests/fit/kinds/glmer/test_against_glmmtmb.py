"""The reference values are from tests/reference/glmer.R."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fitline as fl

TESTS = Path(__file__).parents[3]
DATA = pl.read_csv(TESTS / "fixtures/grouped.csv")
CASES = json.loads((TESTS / "reference/glmer.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['family']}, {case['link']}: {case['formula']}")
def test_fit_is_that_of_glmmtmb(case):
    fit = fl.glmer(case["formula"], DATA, case["family"], case["link"], case["weights"])
    table, glance = fit.tidy(), fit.glance()
    assert glance["log_lik"][0] == pytest.approx(case["log_lik"], abs=1e-5)
    assert glance["aic"][0] == pytest.approx(case["aic"], abs=2e-5)
    np.testing.assert_allclose(table["std_error"], case["std_error"], rtol=5e-4)
    np.testing.assert_allclose((table["estimate"].to_numpy() - case["estimate"]) / case["std_error"], 0, atol=1e-3)
    np.testing.assert_allclose(fit.variances().tidy()["std_dev"].sort(), case["std_dev"], rtol=5e-4)
    effects = fit.random_effects().tidy()["estimate"]
    np.testing.assert_allclose([effects.min(), effects.max()], case["effect_range"], rtol=2e-3)
    own = "theta" if case["family"] == "negative_binomial" else "sigma"
    assert glance[own][0] == pytest.approx(case["sigma"], rel=5e-4)


def test_fixed_effects_far_from_those_without_groups():
    data = pl.read_csv(TESTS / "fixtures/large_counts_by_year.csv")
    fit = fl.glmer("y ~ x + w + (x || g)", data, "poisson")
    assert fit.glance()["log_lik"][0] == pytest.approx(-467.3847902, abs=1e-5)
    np.testing.assert_allclose(fit.variances().tidy()["std_dev"], [161.7511658, 0.09330563], rtol=1e-3)
