"""The terms that may be dropped."""

import polars as pl
import pytest
from helpers import assert_columns, refused, words
from selection_results import DATA, R

import fitline as fl


def test_the_tests_are_those_of_r():
    assert_columns(fl.lm("y ~ x * f + z", DATA, weights="w").drop1().tidy(), R["drop_lm"])
    assert_columns(fl.glm("count ~ x * f + z", DATA, family="poisson").drop1().tidy(), R["drop_glm"], 1e-6)
    assert_columns(fl.lmer("y ~ x * f + z + (1 | g)", DATA).drop1().tidy(), R["drop_lmer"], 1e-4)


def test_each_negative_binomial_model_has_its_own_theta():
    found = fl.glm("count ~ x + f", DATA, family="negative_binomial").drop1().tidy()
    assert found["statistic"].to_list() == pytest.approx(R["negative_binomial"], rel=1e-6)


@pytest.mark.parametrize("fit", [fl.lm, lambda formula, data: fl.glm(formula, data, family="gamma", link="log")])
def test_a_term_that_others_span_has_no_test(fit):
    data = DATA.with_columns(b=(pl.col("f") == "b").cast(int))
    found = fit("y ~ b + f + x", data).drop1().tidy()
    expected = fl.anova(fit("y ~ b + x", data), fit("y ~ f + x", data)).tidy()["p_value"][1]
    assert found["df"].to_list() == [0, 1, 1] and found["p_value"].to_list()[:2] == [None, pytest.approx(expected)]


def test_other_errors_give_wald_tests():
    for fit in fl.lm("y ~ x + z", DATA), fl.glm("count ~ x + z", DATA, family="poisson"):
        robust = fit.with_errors("HC3")
        assert robust.drop1().tidy()["p_value"].to_list() == pytest.approx(robust.tidy()["p_value"].to_list()[1:])


def test_an_additive_model_has_the_tests_of_its_anova():
    fit = fl.gam("y ~ s(x) + f * z", DATA)
    expected = fit.anova().tidy().filter(pl.col("term").is_in(["f:z", "s(x)"]))
    assert fit.drop1().tidy().rows() == expected.rows()


def test_an_intercept_is_not_dropped():
    with refused("no term that may be dropped"):
        fl.lm("y ~ 1", DATA).drop1()


def test_both_parts_of_a_model_with_extra_zeros_are_tested():
    found, known = fl.glm("sparse ~ x", DATA, family="poisson", zeros="~ z").drop1().tidy(), R["zeros"]
    gains = [2 * (known["whole"] - known[smaller]) for smaller in ("flat", "constant")]
    assert_columns(found, {"term": ["x", "zero_z"], "df": [1, 1], "statistic": gains}, 1e-6)


def test_a_factor_in_the_place_of_the_intercept_is_tested_against_zero():
    assert "test of f asks whether all its levels are zero" in words(fl.lm("y ~ 0 + f + x", DATA).drop1())
    assert "no intercept" not in words(fl.lm("y ~ f + x", DATA).drop1())
