"""One fit for each group."""

import polars as pl
import pytest
from helpers import assert_columns, assert_same_fit, refused

import fitline as fl


@pytest.mark.parametrize(
    "formula", ["y ~ x + z", "y ~ 0 + x", "y ~ x * g", "y ~ poly(x, 2)", "y ~ I(x + 1e4) + I((x + 1e4)^2)"]
)
@pytest.mark.parametrize("weights", [None, "w"])
def test_each_group_equals_lm_on_its_rows(plots, formula, weights):
    data = plots.filter((pl.col("site") != "s03") | (pl.col("g") != "ash"))  # one group lacks the reference level
    fits = fl.lm_by(formula, data, "site", weights)
    assert list(fits) == sorted(set(data["site"])) == fits.glance()["site"].to_list()
    for site in fits:
        alone, own = fl.lm(formula, data.filter(site=site), weights), pl.col("site") == site
        assert_same_fit(fits[site], alone)
        for found, expected in (fits.tidy(), alone.tidy()), (fits.glance(), alone.glance()):
            assert_columns(found.filter(own), expected.to_dict(as_series=False), 1e-8)
        band = alone.predict(data.filter(own), "prediction").drop("extrapolated").to_dict(as_series=False)
        assert_columns(fits.predict(data.filter(own), "prediction"), band, 1e-7)


def test_degenerate_groups_get_a_reason_and_the_others_go_on():
    data = {"k": [*"aaabccc", None], "j": [1] * 8, "x": [1, 2, 3, 1, 2, 2, 2, 5], "y": [1, 3, 4, 1, 1, 2, 3, 5]}
    fits = fl.lm_by("y ~ x", data, ["k", "j"])
    slopes = fits.tidy().filter(term="x")
    assert slopes["estimate"].to_list() == [pytest.approx(1.5), None, None]
    assert slopes["reason"].is_null().to_list() == [True, False, False]
    assert "1 row with no group" in str(fits)
    assert fits["a", 1].coef["x"] == pytest.approx(1.5)
    with refused("no group"):
        fits["z", 1]
    with refused("not fitted"):
        fits.predict({"k": "z", "j": 1, "x": 1})
