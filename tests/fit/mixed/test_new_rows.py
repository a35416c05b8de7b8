"""Predictions of mixed models, against Henderson's equations written out in full."""

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, refused
from scipy import integrate, special, stats

import fitline as fl

OATS, SLEEP = fl.dataset("oats"), fl.dataset("sleepstudy")


def crossed(rows=90):
    rng = np.random.default_rng(1)
    a, b, x = rng.integers(12, size=rows), rng.integers(7, size=rows), rng.uniform(0, 4, rows)
    line = 0.5 * x + rng.normal(size=12)[a] + rng.normal(size=7)[b] + 0.5 * rng.normal(size=12)[a] * (x - 2)
    columns = {
        "y": line + rng.normal(size=rows),
        "n": rng.poisson(np.exp(line / 2)),
        "yes": rng.random(rows) < special.expit(line - 1),
    }
    return pl.DataFrame({"a": a, "b": b, "x": x, "w": rng.uniform(1, 3, rows), **columns})


def random_design(fit, data):
    """The columns of independent effects of variance 1."""
    parts = []
    for group in fit._fit.groups:
        columns = (
            np.array([np.ones(len(data)), data["x"]])[: group.factor.width].T @ group.factor.uncentring @ group.root
        )
        name = group.factor.name
        parts += [columns * (data[name].to_numpy() == level)[:, None] for level in group.keys[name]]
    return np.hstack([np.ones((len(data), 1)), data["x"].to_numpy()[:, None], *parts])


@pytest.mark.parametrize("terms", ["(1 | a)", "(x | a)", "(1 | b) + (x | a)", "(x || a) + (x | b)"])
def test_known_groups_have_hendersons_errors_whether_or_not_they_met(terms):
    data = crossed()
    fit = fl.lmer(f"y ~ x + {terms}", data, "w")
    new = data.select("a").unique().join(data.select("b").unique(), how="cross").with_columns(x=3.5)
    assert len(data.select("a", "b").unique()) < len(new)
    design, wanted = random_design(fit, data), random_design(fit, new)
    weighted = design.T * data["w"].to_numpy() / fit._fit.sigma**2
    covariance = np.linalg.inv(weighted @ design + np.diag(np.arange(design.shape[1]) >= 2))
    expected = {
        "fit": wanted @ covariance @ weighted @ data["y"].to_numpy(),
        "std_error": np.sqrt(np.diag(wanted @ covariance @ wanted.T)),
    }
    assert_columns(fit.predict(new), expected, 1e-7)


def test_a_generalized_models_errors_are_near_those_of_its_working_model():
    data = crossed()
    fit = fl.glmer("n ~ x + (1 | b) + (1 | a)", data, "poisson")
    design, mean = random_design(fit, data), fit.fitted().to_numpy()
    covariance = np.linalg.inv(design.T * mean @ design + np.diag(np.arange(design.shape[1]) >= 2))
    expected = {"fit": mean, "std_error": mean * np.sqrt(np.diag(design @ covariance @ design.T))}
    assert_columns(fit.predict(), expected, 0.01)


def test_a_new_or_missing_group_gets_the_populations_line():
    fit = fl.lmer("Reaction ~ Days + (Days | Subject)", SLEEP)
    found = fit.predict({"Days": [1, 3, 3, None], "Subject": [308, 1, None, 308]}, "prediction")
    assert_columns(found[:3], {"fit": [273.3299282, 282.8069627, 282.8069627]}, 1e-5)  # lme4's
    assert found["new_group"].to_list() == [False, True, True, None]
    assert_columns(found[1], fit.predict({"Days": 3}, "prediction", random=False).to_dict(), 1e-12)
    with refused("Subject", "random=False"):
        fit.predict({"Days": 3})


def test_a_balanced_design_has_the_classical_interval_for_a_new_group():
    rng = np.random.default_rng(0)
    y = rng.normal(size=(6, 1)) * 100 + rng.normal(size=(6, 5))
    found = fl.lmer("y ~ 1 + (1 | g)", {"y": y.ravel(), "g": np.repeat(range(6), 5)}).predict({"g": 9}, "prediction")
    reach = stats.t.ppf(0.975, 5) * y.mean(axis=1).std(ddof=1) * np.sqrt(1 + 1 / 6)
    assert_columns(found, {"lower": [y.mean() - reach], "upper": [y.mean() + reach]}, 1e-3)


def test_a_new_plot_keeps_its_blocks_effect():
    fit = fl.lmer("yield ~ nitro + (1 | Block/Variety)", OATS)
    new = {"nitro": 0, "Block": ["I", "I", "VII"], "Variety": ["Victory", "other", "other"]}
    found, effects = fit.predict(new, "prediction"), fit.random_effects().tidy()
    block = effects.filter(group="Block", level="I")["estimate"][0]
    assert found["fit"][1] - found["fit"][2] == pytest.approx(block)
    assert found["new_group"].to_list() == [False, True, True]
    assert (found["upper"] - found["lower"]).diff().min() > 0


def test_a_variance_of_zero_predicts_as_least_squares():
    data = {"g": [1, 1, 2, 2, 3, 3] * 2, "y": [1.0, 3, 3, 1, 0, 4] * 2}
    found = fl.lmer("y ~ 1 + (1 | g)", data).predict({"g": [1, 9]}, "prediction")
    assert_columns(
        found, fl.lm("y ~ 1", data).predict({"g": [1, 9]}, "prediction").select("fit", "std_error").to_dict(), 1e-6
    )
    assert np.isfinite(found["upper"].to_numpy()).all()


@pytest.mark.parametrize(
    ("formula", "family", "inverse"), [("n", "poisson", np.exp), ("yes", "binomial", special.expit)]
)
def test_the_mean_averages_over_the_groups(formula, family, inverse):
    fit = fl.glmer(f"{formula} ~ x + (1 | a) + (1 | b)", crossed(), family)
    spread, line = np.sqrt(fit.variances().tidy()["variance"].sum()), fit.coef["(Intercept)"] + 4 * fit.coef["x"]
    mean = integrate.quad(lambda z: inverse(line + spread * z) * stats.norm.pdf(z), -15, 15)[0]
    found = fit.predict({"x": 4}, "confidence", random=False, back_transform="mean")
    assert found["lower"][0] < found["fit"][0] == pytest.approx(mean)
    assert found["upper"][0] > mean
    assert fit.predict({"x": 4}, random=False)["fit"][0] == pytest.approx(inverse(line))
    np.testing.assert_allclose(fit.predict(back_transform="mean")["fit"], fit.fitted())
    with refused("needs normal errors"):
        fit.predict(interval="prediction")


def test_the_mean_of_a_logged_response_is_lognormal():
    fit = fl.lmer("log(Reaction) ~ Days + (1 | Subject)", SLEEP)
    new, (between, within) = {"Days": 2, "Subject": [308, 1]}, fit.variances().tidy()["variance"]
    median, mean = (fit.predict(new, back_transform=way)["fit"] for way in ("median", "mean"))
    np.testing.assert_allclose(mean / median, np.exp([within / 2, (between + within) / 2]))


def test_rows_without_a_group_are_left_out_and_counted():
    data = SLEEP.with_columns(pl.when(pl.int_range(180) != 4).then("Subject"))
    fit = fl.lmer("Reaction ~ Days + (Days | Subject)", data)
    rows = fit.augment()
    assert rows[".fitted"].is_null().arg_true().to_list() == [4]
    np.testing.assert_allclose(
        rows[".fitted"] + rows[".resid"], np.where(np.arange(180) == 4, np.nan, data["Reaction"])
    )
    assert fit.audit().tidy().filter(kind="missing").select("column", "rows").rows() == [("Subject", [5])]
    assert fit.predict()["new_group"].arg_true().to_list() == [4]
