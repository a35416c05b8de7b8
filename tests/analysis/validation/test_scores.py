"""Scores and augmented frames of new rows."""

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, refused, words
from test_contract import DATA, KINDS, TREES

import fitline as fl


@pytest.mark.parametrize("kind", [*KINDS, *TREES])
def test_the_fitted_rows_as_new_ones_give_the_residuals(kind, tmp_path):
    fit = (KINDS | TREES)[kind](DATA)
    fit.save(tmp_path / "fit.json")
    own, loaded = fit.augment(), fl.load(tmp_path / "fit.json")
    np.testing.assert_allclose(loaded.augment(DATA)[".resid"], own[".resid"], atol=1e-8)
    errors = own["y"] - own[".fitted"].exp() if fit.formula.startswith("log(") else own[".resid"]
    assert_columns(loaded.score(DATA).tidy(), {"rmse": [(errors**2).mean() ** 0.5], "mae": [errors.abs().mean()]}, 1e-7)


def test_new_rows_need_no_response_and_keep_their_index():
    new = DATA.select("x").to_pandas()[5:9]
    fit = fl.lm("y ~ x", DATA)
    found = fit.augment(new)
    assert list(found) == ["x", ".fitted"]
    assert found[".fitted"].equals(fit.predict(new)["fit"])
    assert fit.augment({"x": 3, "y": [1, 2]})[".resid"].diff()[1] == pytest.approx(1)
    with refused("no column 'y'", "predict"):
        fit.score(new)


def test_rows_that_cannot_be_scored_are_named():
    fit = fl.lm("y ~ x + g", DATA)
    assert "missing value: 7 rows (4, 21," in words(fit.score(DATA))
    with refused("Row 2", "'elm'"):
        fit.score({"x": 1, "y": 1, "g": ["oak", "elm"]})
    with refused("nothing to score"):
        fit.score(DATA.filter(pl.col("y").is_null()))
    with refused("no value for new row 2"):
        fl.lm("y ~ x + u", DATA.with_columns(u=2 * pl.col("x"))).score({"y": 1, "x": 2, "u": [4, 5]})


def test_a_zero_can_be_scored_against_a_log_model():
    fit = fl.lm("log(y) ~ x", DATA)
    expected = fit.predict({"x": 2}, back_transform="median")["fit"]
    assert_columns(fit.score({"x": 2, "y": 0}).tidy(), {"bias": -expected})


def test_a_binomial_response_is_a_share():
    fit = fl.glm("cbind(count, 20 - count) ~ x", DATA, "binomial")
    errors = DATA["count"] / 20 - fit.predict()["fit"]
    assert_columns(fit.score(DATA).tidy(), {"mae": [errors.abs().mean()]})
    with refused("cannot be 1.5", "row 2"):
        fit.score({"x": 1, "count": [3, 30]})


@pytest.mark.parametrize("labels", [["yes", "no", "maybe"], ["Yes"], ["No", "Yes"], [0, 1]])
def test_other_labels_do_not_count_as_failures(labels):
    with refused("'yes'"):
        fl.glm("alive ~ x", DATA, "binomial").score({"x": 1, "alive": labels})


def test_rows_without_groups_are_of_new_ones():
    fit, new = fl.lmer("y ~ x + (1 | g)", DATA), DATA.select("x", "y")
    found = fit.score(new)
    np.testing.assert_allclose(found.predictions()["predicted"], fit.predict(new, random=False)["fit"])
    assert "count as new" in words(found)


def test_new_rows_that_can_be_read_only_once():
    fit = fl.lm("y ~ x", DATA)
    assert_columns(fit.score(iter([DATA[:50], DATA[50:]])).tidy(), fit.score(DATA).tidy().to_dict())


def test_the_plot_has_the_held_out_rows():
    found = fl.lm("log(y) ~ x", DATA).cross_validate()
    points = found._sheet().panels[0].marks[0]
    np.testing.assert_allclose(points.y, DATA["y"].drop_nulls())
    assert found.plot().axes[0].get_ylabel() == "Observed y"


def test_an_infinite_prediction_is_named():
    found = fl.lm("1/y ~ x", DATA).score({"x": [2, 100], "y": 5})
    assert found.tidy()["rmse"][0] == np.inf
    assert "infinite for row 2" in words(found)


def test_a_mean_follows_the_spread():
    fit = fl.gls("log(y) ~ x", DATA, variance="power(w)")
    found = fit.score(DATA, back_transform="mean").predictions()
    np.testing.assert_allclose(found["predicted"], fit.predict(DATA, back_transform="mean")["fit"])
