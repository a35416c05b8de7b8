"""The smeared mean's standard error and interval."""

import numpy as np
import pytest
from helpers import assert_columns
from scipy import stats

import fitline as fl


@pytest.mark.parametrize("response", ["log(y)", "sqrt(y)", "I(-log10(y + 1))"])
def test_without_predictors_it_is_the_sample_mean_with_its_error(response):
    y = np.random.default_rng(0).lognormal(1, 0.6, 80)
    found = fl.lm(f"{response} ~ 1", {"y": y}).predict(interval="confidence", back_transform="mean")[:1]
    assert_columns(found, {"fit": [y.mean()], "std_error": [stats.sem(y)]})
    assert found["upper"][0] - y.mean() > y.mean() - found["lower"][0] > 1.5 * stats.sem(y)


@pytest.mark.slow
def test_the_error_is_the_spread_over_repeated_studies():
    rng, x, found = np.random.default_rng(0), np.linspace(0, 1, 200), []
    for _ in range(400):
        fit = fl.lm("log(y) ~ x", {"x": x, "y": rng.lognormal(x, 1.2)})
        found.append(fit.predict({"x": 0.5}, "confidence", back_transform="mean").row(0)[:4])
    estimate, std_error, low, high = np.array(found).T
    assert np.sqrt(np.mean(std_error**2)) == pytest.approx(estimate.std(), rel=0.1)
    assert 0.90 < np.mean((low < np.exp(0.5 + 0.72)) & (np.exp(0.5 + 0.72) < high)) < 0.98


def test_a_root_at_zero_has_finite_limits(air):
    found = fl.lm("sqrt(Ozone) ~ Temp", air).predict({"Temp": [20, 48, 49, 50]}, "confidence", back_transform="mean")
    assert ((found["lower"] > 0) & (found["lower"] < found["fit"]) & (found["fit"] < found["upper"])).all()
    assert found["upper"].max() < 10


def test_a_saved_model_gives_the_same_interval(air, tmp_path):
    fit = fl.lm("log(Ozone) ~ Temp", air)
    fit.save(tmp_path / "model.json")
    fresh, loaded = (
        one.predict({"Temp": 70}, "confidence", back_transform="mean")
        for one in (fit, fl.load(tmp_path / "model.json"))
    )
    assert fresh.equals(loaded)
