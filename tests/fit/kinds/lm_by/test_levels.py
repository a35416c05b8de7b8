"""Each group has the columns of its own levels, and groups are sorted as levels are."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

import fitline as fl
from fitline.data.levels import level_order
from fitline.design.grouping import key_order


def sites(count, rows_each=20):
    """Plots are nested in sites, species are partly shared, and both halves are everywhere."""
    rng, rows = np.random.default_rng(0), count * rows_each
    site = rng.permutation(np.arange(rows) // rows_each)
    return pl.DataFrame(
        {
            "site": [f"s{one}" for one in site],
            "plot": [f"p{one}-{rng.integers(2 + one % 3)}" for one in site],
            "species": ["abcdef"[one % 4 + rng.integers(3)] for one in site],
            "half": rng.choice(["east", "west"], rows),
            "x": rng.normal(size=rows),
            "y": rng.normal(size=rows),
            "w": rng.uniform(0.5, 2, rows),
        }
    )


def assert_same_numbers(found, expected):
    for name in expected.select(pl.selectors.numeric()).columns:
        np.testing.assert_allclose(found[name].to_numpy(), expected[name].to_numpy(), 1e-7, 1e-10, err_msg=name)


@pytest.mark.parametrize(
    "terms",
    ["x + plot", "0 + plot", "x * plot + half", "plot * species", "x:species", "poly(x, 2) + plot", "I(x + 1e5):plot"],
)
@pytest.mark.parametrize(("weights", "streamed"), [(None, False), ("w", True)])
def test_each_group_equals_lm_with_its_own_levels(terms, weights, streamed):
    data = sites(8, 30)
    fits = fl.lm_by(f"y ~ {terms}", list(data.iter_slices(50)) if streamed else data, "site", weights)
    tidy, glance, predicted = fits.tidy(), fits.glance(), fits.predict(data, "prediction")
    for site in fits:
        alone = fl.lm(f"y ~ {terms}", data.filter(site=site), weights)
        assert tidy.filter(site=site)["term"].to_list() == list(alone.coef) == list(fits[site].coef)
        assert_same_numbers(tidy.filter(site=site), alone.tidy())
        assert_same_numbers(glance.filter(site=site), alone.glance())
        assert_same_numbers(predicted.filter(data["site"] == site), alone.predict(data.filter(site=site), "prediction"))


def test_memory_follows_each_groups_own_columns():
    data = sites(2000)
    assert data["plot"].n_unique() > 5000  # more than one design may have
    tracemalloc.start()
    try:
        tidy = fl.lm_by("y ~ x + plot", data, "site").tidy()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 50e6
    assert len(tidy) == data["plot"].n_unique() + 2000
    assert_same_numbers(tidy.filter(site="s1234"), fl.lm("y ~ x + plot", data.filter(site="s1234")).tidy())


def test_another_groups_level_has_no_prediction():
    fits = fl.lm_by("y ~ x + plot", sites(3), "site")
    with pytest.warns(fl.FitlineWarning, match="row 2"):
        found = fits.predict({"site": "s0", "x": 0, "plot": ["p0-1", "p1-1"]})
    assert found["fit"].is_null().to_list() == [False, True]
    with pytest.raises(fl.FitlineError, match="a level that the fitted rows do not have"):
        fits.predict({"site": "s0", "x": 0, "plot": "nowhere"})


def test_groups_that_lm_would_refuse_get_its_reason():
    data = sites(4).filter((pl.col("site") != "s0") | (pl.col("plot") == "p0-0"))
    data = data.with_columns(y=pl.when(pl.col("site") != "s1").then("y"))
    reasons = fl.lm_by("y ~ x + plot", data, "site").glance()["reason"].to_list()
    assert reasons == ["plot has only one level in this group.", "The group has no usable rows.", None, None]
    reasons = fl.lm_by("y ~ factor(species, ref='b')", sites(4), "site").glance()["reason"].to_list()
    assert [reason is not None and "asks for a level" in reason for reason in reasons] == [False, False, True, True]


def test_aliases_limit_predictions_as_in_lm():
    data = sites(2).with_columns(z=pl.when(pl.col("site") == "s0").then(2 * pl.col("x") + 1).otherwise("w"))
    new = {"site": ["s0", "s0", "s1"], "x": 1.0, "z": [3.0, 3.001, 3.001]}
    with pytest.warns(fl.FitlineWarning, match="row 2:"):
        found = fl.lm_by("y ~ x + z", data, "site").predict(new)
    assert found["fit"][0] == pytest.approx(fl.lm("y ~ x", data.filter(site="s0")).predict({"x": 1.0})["fit"][0])


def test_values_overwritten_after_the_fit_are_refused():
    data = {name: column.to_numpy().copy() for name, column in sites(3).to_dict().items()}
    fits = fl.lm_by("y ~ x + plot", data, "site")
    assert len(fits.predict()) == 60
    assert len(fits["s1"].coef) == 4
    data["y"][np.argmax(data["site"] == "s1")] += 1e-6
    for later in fits.predict, lambda: fits["s1"]:
        with pytest.raises(fl.FitlineError, match="have changed"):
            later()


def test_groups_are_sorted_as_in_a_dictionary():
    expected = ["_z", "10", "apple", "Apple", "Banana", "eagle", "Éclair", "elm", "Øst", "oval", "Zebra"]
    data = {"g": sorted(expected) * 3, "y": np.random.default_rng(0).normal(size=33)}
    assert list(fl.lm_by("y ~ 1", data, "g")) == expected
    assert [term.removeprefix("factor(g)") for term in fl.lm("y ~ 0 + factor(g)", data).coef] == expected


def test_keys_and_levels_have_one_order():
    rng, alphabet = np.random.default_rng(0), list("aAbeEéÉsSßæÆøØİ\u0131Σσς _-.,~19²ﬁ中\u0301")
    texts = sorted({"".join(rng.choice(alphabet, rng.integers(0, 4))) for _ in range(5000)})
    found = [level_order(texts[at]) for at in key_order(pl.DataFrame({"k": texts}))]
    assert found == sorted(map(level_order, texts))
