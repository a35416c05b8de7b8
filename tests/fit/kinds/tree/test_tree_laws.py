import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, noise, refused, words

import fitline as fl

_rng = np.random.default_rng(5)
DATA = pl.DataFrame(
    {
        "x": _rng.uniform(size=400),
        "z": _rng.uniform(size=400),
        "g": _rng.choice(list("abcd"), 400),
        "w": _rng.integers(1, 4, 400),
        "e": _rng.normal(size=400),
    }
).with_columns(y=3 * (pl.col("x") > 0.5) + 2 * (pl.col("x") > 0.5) * pl.col("g").is_in(["a", "c"]) + pl.col("e") / 2)
FORMULA = "y ~ x + z + g"


def test_the_default_finds_the_true_steps_by_the_one_standard_error_rule():
    fit = fl.tree(FORMULA, DATA)
    assert fit.tidy()["estimate"].to_list() == pytest.approx([0, 3, 5], abs=0.15)
    assert fit.tidy()["rule"][2].endswith(" and (g is a or c)")
    table = fit.pruning().tidy()
    best = table.sort("cv_error").row(0, named=True)
    within = table.filter(pl.col("cv_error") <= best["cv_error"] + best["cv_std_error"])
    assert table.filter("chosen")["leaves"].to_list() == [within["leaves"].min()] == [3]
    assert fl.tree(FORMULA, DATA, cp=fit.glance()["cp"][0]).tidy().equals(fit.tidy())


def test_noise_has_one_leaf():
    rng = np.random.default_rng(1)
    sets = ({"y": rng.normal(size=100), "x": rng.normal(size=100), "g": rng.integers(15, size=100)} for _ in range(60))
    assert np.mean([fl.tree("y ~ x + factor(g)", one).glance()["leaves"][0] == 1 for one in sets]) >= 0.9


def test_a_weight_acts_as_repeats():
    repeated = DATA[np.repeat(np.arange(400), DATA["w"])]
    options = {"cp": 0.002, "min_split": 2, "min_leaf": 1}
    expected = fl.tree(FORMULA, repeated, **options).predict(DATA)["fit"]
    assert_columns(fl.tree(FORMULA, DATA, weights="w", **options).predict(), {"fit": expected})


@pytest.mark.parametrize(
    ("formula", "weights"),
    [("I(1e-9 * y) ~ x + z + g", "w"), ("I(y + 1e6) ~ x + z + g", "w"), (FORMULA, "w * 1e12")],
)
def test_units_do_not_matter(formula, weights):
    expected = fl.tree(FORMULA, DATA, weights="w").pruning().tidy()
    found = fl.tree(formula, DATA, weights=weights).pruning().tidy()
    assert_columns(found, expected.drop("chosen").to_dict(), 1e-6)


def test_many_rows_on_threads_give_the_same_bits(monkeypatch):
    expected = fl.tree(FORMULA, DATA, weights="w").pruning().tidy()
    monkeypatch.setattr("fitline.fit.kinds.tree.validation.THREADED_CELLS", 0)
    monkeypatch.setattr("fitline.fit.kinds.tree.sample.CACHED_CELLS", 400)
    assert fl.tree(FORMULA, DATA, weights="w").pruning().tidy().equals(expected)


@pytest.mark.parametrize("weights", [None, "w"])
def test_sums_by_value_find_the_cuts_that_sorting_does(weights, monkeypatch):
    data = DATA.with_columns(pl.col("x").round(2))
    expected = fl.tree(FORMULA, data, cp=0, weights=weights)
    monkeypatch.setattr("fitline.fit.kinds.tree.sample.CACHED_CELLS", 100)
    monkeypatch.setattr("fitline.fit.kinds.tree.sample.FEW_VALUES", 200)
    found = fl.tree(FORMULA, data, cp=0, weights=weights)
    assert found.tidy().equals(expected.tidy())
    assert_columns(found.pruning().tidy(), expected.pruning().tidy().drop("chosen").to_dict())


def test_of_equal_splits_the_first_predictor_wins():
    data = DATA.with_columns(mirrored=-pl.col("x"))
    for first, second in ("x", "mirrored"), ("mirrored", "x"):
        found = fl.tree(f"y ~ {first} + {second}", data, cp=0.001).importance().tidy()
        assert (found["term"][0], found["splits"][1]) == (first, 0)


def test_neighbouring_floats_are_told_apart():
    data = {"x": [1.0] * 10 + [np.nextafter(1, 2)] * 10, "y": [0.1] * 10 + [0.7] * 10}
    assert fl.tree("y ~ x", data, cp=0).fitted().to_list() == pytest.approx(data["y"])


def test_a_level_that_a_split_never_met_goes_with_the_majority_and_is_extrapolated():
    data = {"x": [0] * 40 + [1] * 30, "g": list("a" * 10 + "b" * 10 + "c" * 20 + "a" * 10 + "b" * 20)}
    fit = fl.tree("y ~ x + g", data | {"y": [0] * 40 + [10] * 10 + [12] * 20}, cp=0.001)
    found = fit.predict({"x": [1, 1, 0, None], "g": ["c", "a", "c", "a"]})
    assert found["fit"].to_list() == [12, 10, 0, None]
    assert found["extrapolated"].to_list() == [True, False, False, None]
    with refused("'d'", "a level that the fitted rows do not have"):
        fit.predict({"x": 0, "g": "d"})


def test_rows_with_missing_values_are_left_out_and_counted():
    fit = fl.tree(FORMULA, DATA.with_columns(pl.when(pl.int_range(400) >= 5).then("z")))
    assert fit.tidy().equals(fl.tree(FORMULA, DATA[5:]).tidy())
    assert "Left out 5 of 400 rows for missing values: z in 5." in words(fit)


@pytest.mark.parametrize(
    ("make", "note"),
    [
        (lambda: fl.tree("y ~ x", DATA.with_columns(y=0.1)), "is constant"),
        (lambda: fl.tree("y ~ x", DATA[:12]), "A split needs 20 rows"),
        (lambda: fl.tree("y ~ x0", noise(200), cp=0.001), "a tree with 1 leaf predicts about as well"),
        (lambda: fl.tree("I(x + z) ~ x + z", pl.DataFrame(noise(4000, 2)).rename({"x0": "x", "x1": "z"})), "cp=0.0001"),
    ],
)
def test_notes(make, note, tmp_path):
    fit = make()
    fit.save(tmp_path / "tree.json")
    assert note in words(fit)
    assert str(fl.load(tmp_path / "tree.json")) == str(fit)


@pytest.mark.parametrize(
    ("ask", "parts"),
    [
        (lambda: fl.tree("g ~ x", DATA), ["numeric response", "g holds labels"]),
        (lambda: fl.tree("y ~ x * z", DATA), ["x:z", "x + z"]),
        (lambda: fl.tree("y ~ poly(x, 2)", DATA), ["several columns"]),
        (lambda: fl.tree("y ~ x + offset(z)", DATA), ["no offset"]),
        (lambda: fl.tree("y ~ x + (1 | g)", DATA), ["lmer"]),
        (lambda: fl.tree("y ~ 1", DATA), ["no predictor"]),
        (lambda: fl.tree("y ~ x", DATA[:1]), ["two usable rows"]),
        (lambda: fl.tree("I(y * 1e200) ~ x", DATA), ["Change units"]),
        (lambda: fl.tree("y ~ x", DATA, cp=5), ["cp must be a share"]),
        (lambda: fl.tree("y ~ x", DATA, min_leaf=0), ["min_leaf"]),
        (lambda: fl.tree("y ~ x", DATA.iter_slices(50)), ["in memory", "stream"]),
        (lambda: fl.tree("y ~ x", DATA).predict(interval="confidence"), ["far too sure"]),
        (lambda: fl.tree("y ~ x", DATA).confint(), ["confint does not apply"]),
        (lambda: fl.tree("y ~ x", DATA).check(), ["check does not apply", "pruning()"]),
        (lambda: fl.compare(fl.tree("y ~ x", DATA)), ["compare does not apply"]),
    ],
)
def test_refusals(ask, parts):
    with refused(*parts):
        ask()


def test_what_does_not_apply_is_absent():
    assert not any(hasattr(fl.tree("y ~ x", DATA), name) for name in ("coef", "check", "confint", "anything"))


@pytest.mark.parametrize(("count", "min_split"), [(20, 20), (21, 20), (22, 20), (15, 5), (100, 100)])
def test_a_clear_step_is_found_in_just_enough_rows_for_a_split(count, min_split):
    x = np.arange(count)
    fit = fl.tree("y ~ x", {"x": x, "y": 10.0 * (x >= count // 2) + np.sin(x) / 10}, min_split=min_split)
    assert fit.tidy()["estimate"].to_list() == pytest.approx([0, 10], abs=0.1)
