"""Tests of types 2 and 3 for deviances."""

import polars as pl
import pytest
from helpers import assert_columns
from selection_results import DATA, R

import fitline as fl

RESPONSES = {"binomial": "yes", "poisson": "count", "quasipoisson": "count", "gamma": "y"}


@pytest.mark.parametrize("type", [2, 3])
@pytest.mark.parametrize("family", RESPONSES)
def test_the_tests_are_those_of_car(family, type):
    fit = fl.glm(f"{RESPONSES[family]} ~ x * f + z + offset(log(w) / 40)", DATA, family=family)
    assert_columns(fit.anova(type).tidy(), R[family][str(type)], 1e-6)


@pytest.mark.parametrize("type", [2, 3])
@pytest.mark.parametrize("options", [{}, {"firth": True}, {"link": "cloglog"}])
def test_the_last_term_has_its_sequential_test(options, type):
    separated = DATA.with_columns(yes=pl.when(pl.col("f") == "c").then(0).otherwise("yes"))
    found = fl.glm("yes ~ f + x", separated, family="binomial", **options).anova(type).tidy()
    expected = fl.glm("yes ~ x + f", separated, family="binomial", **options).anova().tidy()
    assert found["statistic"][0] == pytest.approx(expected["statistic"][-1], rel=1e-6)


@pytest.mark.parametrize("type", [2, 3])
def test_other_errors_give_wald_tests(type):
    fit = fl.glm("count ~ x * z", DATA, family="poisson").with_errors("HC3")
    assert fit.anova(type).tidy()["p_value"][-1] == pytest.approx(fit.tidy()["p_value"][-1])
