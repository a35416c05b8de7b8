"""Predictions for new rows."""

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, refused, words

import fitline as fl


def test_back_transformed_limits_stay_in_range_and_in_order(air):
    root = fl.lm("sqrt(Ozone) ~ Temp", air).predict({"Temp": 57}, "prediction", back_transform="median")
    assert root["lower"][0] == 0 < root["upper"][0]
    reciprocal = fl.lm("1/Ozone ~ Temp", air)
    found = reciprocal.predict({"Temp": 80}, "prediction", back_transform="median")
    assert 0 < found["lower"][0] < found["fit"][0] < found["upper"][0] == np.inf
    with refused("does not exist"):
        reciprocal.predict({"Temp": 80}, back_transform="mean")


def test_an_aliased_fit_predicts_only_what_it_determines(plots):
    fit = fl.lm("y ~ x + twice", plots.with_columns(twice=2 * pl.col("x")))
    assert "twice is aliased" in words(fit.summary())
    with pytest.warns(fl.FitlineWarning, match="row 2"):
        found = fit.predict({"x": 2, "twice": [4, 4.001]})
    assert_columns(found, {"fit": [fl.lm("y ~ x", plots).predict({"x": 2})["fit"][0], None]})
    with refused("twice", "aliased"):
        fit.test("twice = 0")
    with refused("type=2"):
        fit.anova(3)


def test_extrapolation_and_missing_predictors(air):
    found = fl.lm("Ozone ~ Temp", air).predict({"Temp": [57, 56, None, 98]})  # 56 occurs only where Ozone is missing
    assert found["extrapolated"].to_list() == [False, True, None, True]
    assert found["fit"].is_null().to_list() == [False, False, True, False]
    assert len(fl.lm("Ozone ~ 1", air).predict({"Temp": [1, 2]})) == 2


def test_prediction_weights_can_be_given_three_ways(plots):
    fit = fl.lm("y ~ x", plots, "w")
    from_column = fit.predict({"x": [5], "w": [2]}, "prediction")
    assert from_column.equals(fit.predict({"x": [5]}, "prediction", weights=[2]))
    assert from_column.equals(fit.predict({"x": [5]}, "prediction", weights=2))
