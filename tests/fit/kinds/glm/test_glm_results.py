"""What the results of a generalized linear model say and draw."""

import numpy as np
import polars as pl
import pytest

import fitline as fl

rng = np.random.default_rng(0)
X, G = rng.uniform(0, 4, 120), np.repeat(list("abc"), 40)
MEAN = np.exp(1 + 0.5 * X + (G == "c"))
DATA = pl.DataFrame(
    {"x": X, "g": G, "n": rng.poisson(MEAN * rng.gamma(2, 0.5, 120)), "y": rng.random(120) < MEAN / (MEAN + 10)}
)


def test_every_result_of_an_overdispersed_fit_says_so():
    fit, curve = fl.glm("n ~ x * g", DATA, "poisson"), fl.glm("n ~ x", DATA, "poisson")
    results = [fit.test("x = 0"), fit.means("g"), fit.means("g").pairs(), fit.slopes("x", "g"), fit.anova()]
    results += [fit.ratios(), fit.vcov(), fl.table(fit), curve.calibrate(10, interval="confidence")]
    assert [str(result).count("overdispersed") for result in results] == [1] * len(results)
    for frame in fit.tidy, fit.confint, lambda: fit.predict(interval="confidence"):
        with pytest.warns(fl.FitlineWarning, match="overdispersed"):
            frame()
    assert "overdispersed" not in str(fl.glm("n ~ x * g", DATA, "quasipoisson").means("g"))


def test_an_impossible_prediction_is_missing_and_an_impossible_limit_is_the_end():
    fit = fl.glm("n ~ x", {"x": range(8), "n": [30, 27, 22, 19, 16, 11, 8, 5]}, "poisson", "identity")
    with pytest.warns(fl.FitlineWarning, match="row 2: there the identity link"):
        near, beyond = fit.predict({"x": [8, 20]}, interval="confidence").select("fit", "lower", "upper").rows()
    assert near[1] == 0 < near[0] < near[2]
    assert np.isnan(np.array(beyond, float)).all()
    assert np.isnan(np.array(fit.means("x", at={"x": [1, 20]}).tidy()["response"], float)).tolist() == [False, True]


def test_a_risk_is_never_above_one():
    fit = fl.glm("cbind(yes, no) ~ x", {"x": [0, 1, 2], "yes": [2, 4, 8], "no": [18, 16, 12]}, "binomial", "log")
    with pytest.warns(fl.FitlineWarning, match="row 2: there the log link"):
        found = fit.predict({"x": [3, 4]}, interval="confidence")
    assert found.select("fit", "upper").row(0) == pytest.approx((0.8, 1))


@pytest.mark.parametrize(
    ("fit", "label"),
    [
        (fl.glm("n ~ x + g", DATA, "quasipoisson"), "Mean of n,"),
        (fl.lm("log(n + 1) ~ x + g", DATA), "Median of n,"),
    ],
)
def test_means_are_drawn_on_the_scale_of_the_data(fit, label):
    means = fit.means("g")
    [axes] = means.plot().axes
    assert axes.get_xlabel().startswith(label)
    assert list(axes.lines[0].get_xdata()) == pytest.approx(means.tidy()["response"].to_list())


@pytest.mark.parametrize(("formula", "family", "top"), [("n ~ x + g", "poisson", np.inf), ("y ~ x + g", "binomial", 1)])
def test_adjusted_points_are_possible_responses(formula, family, top):
    drawn = np.concatenate(
        [line.get_ydata() for axes in fl.glm(formula, DATA, family).plot("g").axes for line in axes.lines]
    )
    assert len(drawn) >= len(DATA)
    assert 0 <= drawn.min() <= drawn.max() <= top
