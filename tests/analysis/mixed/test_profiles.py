import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, refused
from mixed_results import SLEEP, R, fitted

import fitline as fl


@pytest.mark.parametrize("case", R["fits"])
def test_limits_of_standard_deviations_are_lme4s(case):
    assert_columns(fitted(case).variances(0.95).tidy(), case["std_dev_limits"], 1e-3)


@pytest.mark.parametrize("weights", [None, "w"])
def test_a_coefficient_held_at_its_limit_loses_the_cutoff(weights):
    fit = fl.lmer("Reaction ~ Days + (Days | Subject)", SLEEP, weights=weights)
    for limit in fit.confint(method="profile").row(1)[1:]:
        held = fl.lmer(f"Reaction ~ offset({limit} * Days) + (Days | Subject)", SLEEP, weights=weights)
        assert fl.anova(held, fit).tidy()["p_value"][1] == pytest.approx(0.05, rel=1e-5)


# With weights, lme4's limits for a coefficient do not obey the law above.
@pytest.mark.parametrize("case", [case for case in R["fits"] if not case["weighted"][0]])
def test_limits_of_coefficients_are_lme4s(case):
    fit = fitted(case)
    found = fit.confint(method="profile")
    for side in ("conf_low", "conf_high"):  # lme4 interpolates, so its error follows the width
        assert np.all(np.abs(found[side].to_numpy() - case["limits"][side]) < 1e-3 * fit.tidy()["std_error"].to_numpy())


def test_a_slopes_limits_do_not_depend_on_its_origin():
    formula = "Reaction ~ Days + (Days | Subject)"
    near, far = (
        fl.lmer(formula, SLEEP.with_columns(pl.col("Days") + origin)).variances(0.9).tidy() for origin in (0, 2000)
    )
    assert_columns(far[1:], near[1:].select("conf_low", "conf_high").to_dict(as_series=False), 1e-4)
    assert far["conf_low"][0] < far["std_dev"][0] < far["conf_high"][0]


def test_a_variance_of_zero_has_an_upper_limit():
    data = {"y": [1.0, 2, 6, 2, 3, 4, 0, 4, 5], "g": list("aaabbbccc")}  # every group has the same mean
    found = fl.lmer("y ~ 1 + (1 | g)", data).variances(0.95).tidy().row(0, named=True)
    assert found["std_dev"] == found["conf_low"] == 0

    def deviance(between):
        within = np.linspace(1, 4, 100_000) ** 2
        return np.min(6 * np.log(within) + 3 * np.log(within + 3 * between**2) + 30 / within)

    assert deviance(found["conf_high"]) - deviance(0) == pytest.approx(3.841459, rel=1e-5)


def test_a_level_is_a_share():
    with refused("0.95"):
        fl.lmer("Reaction ~ Days + (1 | Subject)", SLEEP).variances(95)
