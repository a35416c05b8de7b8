"""Cross-validation equals fitting each fold by hand."""

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, noise, refused, words
from test_contract import DATA, KINDS, TREES

import fitline as fl
from fitline.analysis.validation.folds import _evenly

COMPLETE = DATA.drop_nulls()
LEAST_SQUARES = [
    ("y ~ x + z * g", None),
    ("log(y) ~ 0 + x + offset(z / 9)", "w"),
    ("y ~ x + I(2 * x)", "1/x"),
    ("y ~ I(x + 1e5) + I((x + 1e2)^2)", None),
    ("y ~ 1", None),
]


def by_hand(fit_to, data, folds):
    predicted = np.full(len(data), np.nan)
    for fold in np.unique(folds):
        fit = fit_to(data.filter(folds != fold))
        back = "median" if fit.formula.startswith("log(") else None
        predicted[folds == fold] = fit.predict(data.filter(folds == fold), back_transform=back)["fit"]
    return predicted


def assert_as_by_hand(fit_to, data, **options):
    found = fit_to(data).cross_validate(**options)
    rows = found.predictions()
    square = (rows["error"] ** 2).mean()
    assert found.tidy()["r_squared"][0] == pytest.approx(1 - square / rows["observed"].var(ddof=0), 1e-9)
    np.testing.assert_allclose(rows["predicted"], by_hand(fit_to, data, rows["fold"].to_numpy()), 1e-8)


@pytest.mark.parametrize("kind", [*KINDS, *TREES])
def test_every_kind_learns_all_anew_in_each_fold(kind):
    assert_as_by_hand((KINDS | TREES)[kind], COMPLETE, folds=3)


@pytest.mark.parametrize("options", [{}, {"folds": "all"}, {"groups": "site"}, {"folds": "all", "groups": "site"}])
@pytest.mark.parametrize(("formula", "weights"), LEAST_SQUARES)
def test_least_squares_needs_no_refits(formula, weights, options):
    assert_as_by_hand(lambda data: fl.lm(formula, data, weights), COMPLETE, **options)


def test_many_rows_in_several_blocks():
    assert_as_by_hand(lambda data: fl.lm("y ~ .", data), pl.DataFrame(noise(120_000, 6)), folds=3)


@pytest.mark.parametrize("folds", [5, "all"])
def test_a_row_of_nearly_full_leverage_keeps_its_digits(folds):
    data = pl.DataFrame(noise(30)).with_columns(pl.col("x0").replace(noise(30)["x0"][4], 1e7))
    assert_as_by_hand(lambda rows: fl.lm("y ~ x0", rows), data, folds=folds)


def test_measures_are_pooled_on_the_scale_of_the_data_and_unweighted():
    found = fl.lm("log(y) ~ x", DATA, "w").cross_validate(4)
    assert found.predictions()["fold"].is_null().to_list() == DATA["y"].is_null().to_list()
    observed = COMPLETE["y"].to_numpy()
    errors = observed - found.predictions()["predicted"].drop_nulls().to_numpy()
    square = np.mean(errors**2)
    expected = {"rmse": square**0.5, "mae": np.abs(errors).mean(), "bias": errors.mean()}
    expected["r_squared"] = 1 - square / observed.var()
    assert found.tidy().columns == list(expected)
    assert_columns(found.tidy(), {name: [value] for name, value in expected.items()})


def test_the_mean_removes_the_bias_of_a_log():
    data = noise(4000)
    fit = fl.lm("log(y) ~ x0", data | {"y": np.exp(data["y"])})
    assert fit.cross_validate().tidy()["bias"][0] == pytest.approx(np.exp(0.5) - 1, abs=0.1)
    assert fit.cross_validate(back_transform="mean").tidy()["bias"][0] == pytest.approx(0, abs=0.01)


def test_groups_stay_whole_and_a_mixed_model_takes_them_as_new():
    found = fl.lmer("y ~ x + (1 | site)", COMPLETE).cross_validate(3, "site")
    rows = found.predictions()
    assert rows.group_by(COMPLETE["site"]).agg(pl.col("fold").n_unique())["fold"].max() == 1
    held = rows["fold"] == 1
    line = fl.lmer("y ~ x + (1 | site)", COMPLETE.filter(~held)).predict(COMPLETE.filter(held), random=False)
    np.testing.assert_allclose(rows["predicted"].filter(held), line["fit"])
    assert f"new group, with no effect of its own: {len(COMPLETE)} rows" in words(found)


def test_groups_and_weights_as_sequences_with_pandas():
    frame = DATA.to_pandas().set_index(np.arange(120)[::-1])
    found = fl.rlm("y ~ x", frame, frame["w"]).cross_validate(4, frame["site"])
    named = fl.rlm("y ~ x", DATA.reverse(), "w").cross_validate(4, "site")
    assert_columns(found.tidy(), named.tidy().to_dict(), 1e-7)
    assert found.predictions().index.equals(frame.index)


@pytest.mark.parametrize("kind", ["lm", "lm with clusters", "glm", "lmer"])
def test_a_stream_gives_what_a_frame_does(kind):
    pieces = [DATA[:2], DATA[2:70], DATA[70:]]
    expected = KINDS[kind](DATA).cross_validate(3, "site").tidy().to_dict()
    assert_columns(KINDS[kind](pieces).cross_validate(3, "site").tidy(), expected, 1e-6)


@pytest.mark.parametrize("units", [23, 60_007])
def test_folds_are_even_and_follow_the_seed(units):
    first, again, other = (_evenly(units, 10, np.random.default_rng(seed)) for seed in (0, 0, 1))
    assert np.ptp(np.bincount(first, minlength=10)) == 1
    assert np.array_equal(first, again)
    assert np.mean(first == other) < 0.4


def test_no_fold_is_dropped():
    rare = COMPLETE.with_columns(lone=pl.int_range(pl.len()) == 6)
    with refused("lone = 'TRUE'", "row 7"):
        fl.lm("y ~ x + lone", rare).cross_validate("all")
    with refused("no prediction for row 7"):
        fl.lm("y ~ x + lone", rare.cast({"lone": pl.Float64})).cross_validate()
    with refused("g = 'ash'", "random term"):
        fl.tree("y ~ x + g", rare).cross_validate(groups="g")
    with refused("fails without row 1", "poly(x, 2)"):
        fl.lm("y ~ poly(x, 2)", {"x": [1, 2, 2, 3, 3], "y": [1, 3, 2, 5, 4]}).cross_validate("all")


@pytest.mark.parametrize("folds", [3, "all"])
@pytest.mark.parametrize("fit_to", [fl.lm, fl.rlm])
@pytest.mark.parametrize("value", [0.5, np.nan])
def test_changed_data_are_refused(fit_to, folds, value):
    data = noise(50)
    fit = fit_to("y ~ x0", data)
    data["y"][3] = value
    with refused("changed"):
        fit.cross_validate(folds)


def test_bad_options():
    fit = fl.lm("x ~ z", DATA)
    for folds in 1, 2.5, True, "loo", [1, 2]:
        with refused("folds must be"):
            fit.cross_validate(folds)
    with refused("seed must be"):
        fit.cross_validate(seed=-1)
    with refused("y is missing in row 4"):
        fit.cross_validate(groups="y")
    with refused("'site'"):
        fit.cross_validate(groups="sites")
    with refused("at least two groups"):
        fit.cross_validate(groups=["a"] * 120)


@pytest.mark.parametrize("response", ["scale(y)", "I(y - mean(y))", "I(y / mean(y))"])
def test_a_response_that_learns_its_unit_is_scored_in_one_unit(response):
    fit = fl.lm(f"{response} ~ x", DATA)
    found, plain = fit.cross_validate(3), fl.lm("y ~ x", DATA).cross_validate(3)
    assert_columns(found.tidy(), {"r_squared": plain.tidy()["r_squared"]})
    observed = np.asarray(fit.fitted()) + np.asarray(fit.residuals())
    np.testing.assert_allclose(found.predictions()["observed"].drop_nulls(), observed[~np.isnan(observed)], atol=1e-9)


def test_a_response_that_no_unit_restores_is_refused():
    with refused("another quantity in each fold"):
        fl.lm("abs(y - mean(y)) ~ x", DATA).cross_validate(3)


def test_groups_are_one_column():
    with refused("names one column", "groups='site'"):
        fl.lm("y ~ x", DATA).cross_validate(groups=["site", "g"])
