"""The tests and measures of additive models, against mgcv's from reference/additive_results.R."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import refused

import fitline as fl

REFERENCE = Path(__file__).parents[2] / "reference"
DATA = pl.read_csv(REFERENCE / "additive_results.csv")
CASES = json.loads((REFERENCE / "additive_results.json").read_text())


@pytest.mark.filterwarnings("ignore:The data are overdispersed")
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['formula']}, {case['family']}")
def test_as_mgcv(case):
    link, weights = "log" if case["family"] == "gamma" else None, "w" if case["weighted"] else None
    fit = fl.gam(case["formula"], DATA, case["family"], link, weights)
    smooths, glance = fit.smooths().tidy(), fit.glance().to_dicts()[0]
    assert smooths["edf"].to_list() == pytest.approx(case["edf"], 1e-3)
    assert [test.df for test in fit._fit.smooth_tests()] == pytest.approx(case["ref_df"], 1e-3)
    assert glance["deviance_explained"] == pytest.approx(case["deviance_explained"][0], 1e-3)
    assert glance["log_lik"] == pytest.approx(case["log_lik"][0], abs=1e-3)
    # The correction's second term depends on the basis in which the smooth is written.
    assert glance["aic"] == pytest.approx(case["aic"][0], abs=0.7)
    if not isinstance(fit, fl.GammFit):  # which has Satterthwaite's degrees of freedom
        if case["family"] == "gamma":  # whose reference has fewer degrees of freedom than mgcv's
            assert smooths["statistic"].to_list() == pytest.approx(case["statistic"], 0.03)
            assert (smooths["p_value"].to_numpy() > case["p_value"]).all()
        else:
            assert smooths["p_value"].to_list() == pytest.approx(case["p_value"], rel=0.01, abs=1e-6)
        assert fit.tidy()["p_value"].to_list() == pytest.approx(case["parametric_p"], rel=0.01, abs=0)


def test_a_straight_smooth_has_the_tests_of_a_linear_model():
    straight, linear = fl.gam("y ~ f * x + s(z)", DATA), fl.lm("y ~ f * x + z", DATA)
    assert straight.smooths().tidy()["edf"][0] == pytest.approx(1, abs=1e-4)
    expected = dict(linear.anova(2).tidy().select("term", "p_value").rows())
    found = fl.anova(straight).tidy()["p_value"].to_list()
    assert found == pytest.approx([expected[term] for term in ("f", "x", "f:x", "z")], 1e-3)
    compared = fl.compare(straight, linear).tidy()
    for name in "df", "r_squared", "aic", "loo_rmse":
        assert compared[name][0] == pytest.approx(compared[name][1], 1e-3)


@pytest.mark.parametrize("random", ["(1 | plot)", "(1 | plot) + (1 | month)", "(x | plot)"])
def test_a_straight_smooth_has_the_variances_and_errors_of_lmer(random):
    straight, linear = fl.gam(f"y ~ x + s(z) + {random}", DATA), fl.lmer(f"y ~ x + z + {random}", DATA)
    [smooth] = straight._fit.smooth_tests()
    assert smooth.edf == pytest.approx(1, abs=1e-4)
    assert smooth.statistic == pytest.approx(linear.tidy()["statistic"][2] ** 2, 1e-3)
    for ask in (
        lambda fit: fit.variances().tidy()["std_dev"],
        lambda fit: fit.random_effects().tidy()["estimate"],
        lambda fit: fit.predict(DATA, "confidence").select("fit", "std_error"),
        lambda fit: fit.predict(DATA, "confidence", random=False).select("fit", "std_error"),
    ):
        np.testing.assert_allclose(ask(straight), ask(linear), atol=1e-3)


@pytest.mark.parametrize("random", ["(1 | plot)", "(1 | plot) + (1 | month)"])
def test_off_the_boundary_a_straight_smooth_has_the_intervals_of_lmer(random):
    straight, linear = fl.gam(f"y ~ x + s(z) + {random}", DATA), fl.lmer(f"y ~ x + z + {random}", DATA)
    assert straight.tidy()["df"][1] == pytest.approx(linear.tidy()["df"][1], 1e-2)
    for ask in (
        lambda fit: fit.predict(DATA, "prediction")["upper"],
        lambda fit: fit.predict(DATA, "confidence", random=False)["upper"],
    ):
        np.testing.assert_allclose(ask(straight), ask(linear), atol=1e-3)


def test_a_variance_at_its_boundary_is_not_taken_as_known():
    centred = DATA.with_columns(pl.col("z") - pl.col("z").mean())  # as a smooth is, so that the intercepts agree
    straight, linear = fl.gam("y ~ x + s(z) + (x | plot)", centred), fl.lmer("y ~ x + z + (x | plot)", centred)
    np.testing.assert_allclose(straight.tidy()["std_error"], linear.tidy()["std_error"][:2], 1e-3)
    assert straight.tidy()["df"][1] < DATA["plot"].n_unique() < linear.tidy()["df"][1]


def test_what_cannot_be_compared_is_refused():
    small, large = fl.lm("y ~ x", DATA), fl.gam("y ~ s(x)", DATA)
    with refused("does not hold its level", "anova()"):
        fl.anova(small, large)


@pytest.mark.parametrize(
    ("formula", "family", "words"),
    [
        ("y ~ s(x, by = f)", "gaussian", "add f to the formula"),
        ("y ~ x + s(x)", "gaussian", "part of s(x) is already in an earlier term"),
        ("f ~ s(x)", "binomial", "the chance that f is"),
        ("w ~ s(x)", "negative_binomial", "Theta is estimated as infinite"),
        ("count ~ s(x)", "poisson", "overdispersed"),
    ],
)
def test_notes_outlive_saving(formula, family, words, tmp_path):
    fit = fl.gam(formula, DATA, family)
    fit.save(tmp_path / "model.json")
    assert words in " ".join(str(fit).split())
    assert str(fl.load(tmp_path / "model.json").summary()) == str(fit.summary())


def test_sampled_knots_are_noted_and_an_ordinary_fit_has_no_notes():
    x, noise = np.random.default_rng(0).normal(size=(2, 2500))
    assert "sample of the distinct values" in " ".join(str(fl.gam("y ~ s(x)", {"x": x, "y": x + noise})).split())
    assert "Note" not in str(fl.gam("y ~ f + s(x, by = f)", DATA).summary())


@pytest.mark.parametrize("formula", ["y ~ s(x) + s(z) + te(month, w, k = 3)", "y ~ 0 + s(x, by = z) + s(z, k = 14)"])
def test_more_coefficients_than_rows_are_saved(formula, tmp_path):
    fit = fl.gam(formula, DATA[:20])
    fit.save(tmp_path / "model.json")
    loaded = fl.load(tmp_path / "model.json")
    assert fit._fit.rank > 20
    assert loaded.predict(DATA, "prediction").equals(fit.predict(DATA, "prediction"))
    assert str(loaded.anova()) == str(fit.anova())


@pytest.mark.slow
def test_what_varies_between_few_groups_keeps_its_level():
    rng, group, p_values = np.random.default_rng(0), np.arange(80) % 8, []
    for _ in range(200):
        y = rng.normal(size=8)[group] + rng.normal(size=80)
        data = {"y": y, "treated": group % 2, "height": rng.random(8)[group], "group": group}
        p_values.append(fl.gam("y ~ treated + s(height, k = 4) + (1 | group)", data).anova().tidy()["p_value"])
    assert np.mean(np.array(p_values) < 0.05, axis=0).max() <= 0.08


def test_the_family_is_named_as_the_reason_for_no_prediction_interval():
    with refused("negative", "interval='confidence'"):
        fl.gam("count ~ s(x)", DATA, "negative_binomial").predict(DATA, "prediction")


def test_the_unit_of_a_gamma_models_weights_does_not_change_its_aic():
    data = DATA.with_columns(size=pl.col("y").exp(), tenfold=10 * pl.col("w"))
    fit, rescaled = (fl.gam("size ~ s(x)", data, "gamma", "log", weights) for weights in ("w", "tenfold"))
    assert rescaled.glance()["aic"][0] == pytest.approx(fit.glance()["aic"][0], 1e-5)
    assert "do not compare" in " ".join(str(fit.summary()).split())
    assert "do not compare" not in " ".join(str(fl.gam("size ~ s(x)", data, "gamma", "log").summary()).split())
