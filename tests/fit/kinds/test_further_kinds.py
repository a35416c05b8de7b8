"""What is particular to each further kind of model, and to the questions after a fit."""

import numpy as np
import polars as pl
import pytest
from helpers import assert_same_fit, refused, words

import fitline as fl

X = np.arange(1.0, 13)
NOISE = np.random.default_rng(0).normal(size=12)


@pytest.mark.parametrize(
    ("family", "data"),
    [
        ("binomial", {"x": X, "y": X > 6}),
        ("binomial", {"x": [1, 2, 3, 3, 4, 5], "y": [0, 0, 0, 1, 1, 1]}),
        ("binomial", {"x": list("aaaabbbb"), "y": [0, 0, 0, 0, 1, 1, 1, 1]}),
        ("poisson", {"x": [1, 2, 3, 4, 4, 4], "y": [0, 0, 0, 2, 3, 1]}),
    ],
)
def test_separation_is_refused(family, data):
    with refused("separation", "x", "firth=True"):
        fl.glm("y ~ x", data, family)


def test_binomial_forms_agree():
    counts = pl.DataFrame({"x": [1, 2, 3], "yes": [1, 3, 4], "no": [4, 2, 2], "n": [5, 5, 6]})
    each = {"x": np.repeat([1, 2, 3, 1, 2, 3], [1, 3, 4, 4, 2, 2]), "y": ["yes"] * 8 + ["no"] * 8}
    fit = fl.glm("cbind(yes, no) ~ x", counts, "binomial")
    assert_same_fit(fit, fl.glm("y ~ x", each, "binomial"), 1e-6)
    assert_same_fit(fit, fl.glm("I(yes/n) ~ x", counts, "binomial", weights="n"), 1e-6)
    assert fit.ratios().tidy()["estimate"][1] == pytest.approx(np.exp(fit.coef["x"]))
    half = fit.calibrate(0.5, interval="confidence").tidy()["estimate"][0]
    assert half == pytest.approx(-fit.coef["(Intercept)"] / fit.coef["x"])


def test_a_large_glm_solves_its_score_equations():
    rng = np.random.default_rng(1)
    x = rng.normal(size=150_000)
    residuals = fl.glm("y ~ x", {"x": x, "y": rng.poisson(np.exp(x))}, "poisson").residuals().to_numpy()
    np.testing.assert_allclose([residuals.sum(), residuals @ x], 0, atol=1e-5)


@pytest.mark.parametrize(
    ("fit", "parts"),
    [
        (lambda: fl.glm("y ~ x", {"x": X, "y": X / 2}, "poisson"), ["whole counts", "row 1"]),
        (lambda: fl.glm("y ~ x", {"x": X, "y": X}, "binomial"), ["row 2"]),
        (lambda: fl.glm("y ~ x", {"x": X, "y": X}), ["family"]),
        (lambda: fl.nls("y ~ a * b * x", {"x": X, "y": X + NOISE}), ["did not converge"]),
        (lambda: fl.gls("y ~ x", {"x": X // 2, "y": NOISE}, "x"), ["more than once"]),
        (lambda: fl.sma("y ~ x + z", {"x": X, "z": X**2, "y": NOISE}), ["y ~ x"]),
        (lambda: fl.anova(*[fl.rlm("y ~ x", {"x": X, "y": NOISE})] * 2), ["Huber"]),
    ],
)
def test_what_does_not_apply_is_refused(fit, parts):
    with refused(*parts):
        fit()


def test_interchangeable_terms_keep_the_order_of_the_start():
    x = np.linspace(0, 300, 30)
    data = {"x": x, "y": 0.4 + 2 * np.exp(-0.013 * x) - 1.5 * np.exp(-0.022 * x)}
    fit = fl.nls("y ~ c + a * exp(-r * x) + b * exp(-s * x)", data, {"c": 50, "a": 150, "b": -100, "r": 1, "s": 2})
    assert fit.coef == pytest.approx({"c": 0.4, "a": 2, "b": -1.5, "r": 0.013, "s": 0.022})


def test_a_robust_fit_shows_the_rows_that_it_weighted_down(air):
    fit = fl.rlm("Ozone ~ Temp", air)
    assert fit.weighted_down()["row"][0] == 117
    assert "row 117" in words(fit.summary())


def test_cross_validation_shrinks_noise_but_not_signal():
    rng = np.random.default_rng(2)
    data = {f"x{k}": rng.normal(size=40) for k in range(10)}
    noise, signal = (
        fl.ridge("y ~ .", data | {"y": size * sum(data.values()) + rng.normal(size=40)}) for size in (0, 9)
    )
    assert noise.glance()["effective_df"][0] < 6 < 10.5 < signal.glance()["effective_df"][0]
