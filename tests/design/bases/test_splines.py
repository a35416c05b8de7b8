"""Splines have R's knots and columns, and keep them wherever the fit goes."""

import numpy as np
import polars as pl
import pytest

import fitline as fl

NEW = {"Wind": [0, 9, 30]}  # below, within and above the data


# R 4.5, with library(splines): coef(lm(Ozone ~ TERM, airquality))[1:2], and predict at NEW
@pytest.mark.parametrize(
    ("term", "first", "predicted"),
    [
        ("ns(Wind)", [87.436326, -131.54113], [96.872895, 46.914589, -69.654792]),
        ("ns(Wind, 2)", [129.13781, -193.86952], [153.64219, 39.05932, 63.867212]),
        ("ns(Wind, df = 5)", [138.79269, -103.52901], [167.03314, 35.203066, 12.289673]),
        ("bs(Wind)", [150.80372, -165.05188], [200.28778, 38.000301, -57.168221]),
        ("bs(Wind, 6)", [109.93368, 23.72544], [63.386059, 34.670646, 144.79334]),
        ("bs(Wind, df = 4, degree = 1)", [137.95948, -88.893822], [164.47167, 36.363259, 6.0439707]),
        ("bs(Wind, knots = c(12, 8), degree = 2)", [143.45336, -66.061696], [181.60983, 36.865492, 5.4208541]),
    ],
)
def test_against_r(air, term, first, predicted, tmp_path):
    fl.lm(f"Ozone ~ {term}", list(air.iter_slices(20))).save(tmp_path / "fit.json")
    for fit in fl.lm(f"Ozone ~ {term}", air), fl.load(tmp_path / "fit.json"):
        assert list(fit.coef.values())[:2] == pytest.approx(first, rel=1e-7)
        assert fit.predict(NEW)["fit"].to_list() == pytest.approx(predicted, rel=1e-7)


def test_a_knot_that_ties_put_on_an_end_moves_inward(air):
    fit = fl.lm("Ozone ~ ns(Z, 5)", air.with_columns(Z=pl.col("Temp").clip(78, 86)))
    assert list(fit.coef.values())[:2] == pytest.approx([19.857143, 32.733811], rel=1e-7)  # R 4.5


@pytest.mark.parametrize("term", ["ns(Wind, 3)", "bs(Wind, 4)"])
def test_each_group_has_its_own_knots(air, term):
    together = fl.lm_by(f"Ozone ~ {term}", air, by="Month").predict(NEW | {"Month": 9})
    alone = fl.lm(f"Ozone ~ {term}", air.filter(pl.col("Month") == 9)).predict(NEW)
    assert together["fit"].to_list() == pytest.approx(alone["fit"].to_list())


def test_a_spline_is_the_remedy_for_a_curve_that_no_cubic_follows():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 300)
    data = {"x": x, "y": np.sin(6 * x) + 0.2 * rng.normal(size=300)}
    assert "~ s(x" in fl.lm("y ~ x", data).check()["linearity"].remedies[0].code
    assert "~ ns(x" in fl.rlm("y ~ x", data).check()["linearity"].remedies[0].code  # which has no additive form


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("bs(Wind, 2)", "from 3 to"),
        ("ns(Wind, 2.5)", "whole number"),
        ("ns(Wind, 4, knots = c(8, 12))", "make 3 columns"),
        ("ns(Wind, knots = c(8, Temp))", "must be numbers"),
        ("ns(Wind, knots = c(8, 50))", "between 1.7 and 20.7"),
        ("ns(Wind * 0, 3)", "distinct values"),
        ("ns(Wind, degree = 2)", "takes x, df and knots"),
        ("c(Wind, Temp)", "lists values"),
    ],
)
def test_refusals(air, term, words):
    with pytest.raises(fl.FitlineError, match=words):
        fl.lm(f"Ozone ~ {term}", air)
