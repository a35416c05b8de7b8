"""Every submodel, ranked."""

import numpy as np
import polars as pl
import pytest
from helpers import refused, words
from selection_results import DATA, R

import fitline as fl
from fitline.design.formula.terms import rewritten
from fitline.render.reproduce import r_lines

ODD = DATA.with_columns(sum=pl.col("x") + pl.col("z"), h=(pl.col("g") % 2).cast(str), big=pl.col("z") + 1e7)
GAPS = DATA.with_columns(z=pl.when(pl.col("t") > 6).then("z"))


@pytest.mark.parametrize(
    ("name", "fit"),
    [
        ("lm", lambda: fl.lm("y ~ x * f", DATA, weights=DATA["w"])),
        ("glm", lambda: fl.glm("yes ~ x * f", DATA, family="binomial")),
        ("negative_binomial", lambda: fl.glm("count ~ x * f", DATA, family="negative_binomial")),
        ("gls", lambda: fl.gls("y ~ x * f", DATA, ar1="t")),
        ("variance", lambda: fl.gls("y ~ x * f", DATA, variance="power(x)")),
        ("lmer", lambda: fl.lmer("y ~ x * f + (1 | g)", DATA)),
    ],
)
def test_the_ranking_is_that_of_r(name, fit):
    found = fit().select()
    assert found.tidy()["aicc"].to_list() == pytest.approx(R[f"select_{name}"], rel=1e-7)
    assert type(found.best) is type(fit())
    assert list(found.best.coef) == list(fl.lm(found.tidy()["model"][0].split(" + (")[0], DATA).coef)


@pytest.mark.parametrize(
    "right",
    [
        "x * f * h",
        "x + z + sum + f",
        "f / x + big + poly(t, 2)",
        "0 + x + z + t",
        "0 + f + h + x",
        "f:x + f:h + z",
        "factor(g) + h + x",
    ],
)
def test_each_row_is_that_of_the_submodel_fitted_alone(right):
    found = fl.lm(f"y ~ {right}", ODD, weights="w").select().tidy()
    alone = fl.compare(*(fl.lm(formula, ODD, weights="w") for formula in found["model"])).tidy()
    assert found.columns == alone.columns and found["aicc"].is_sorted()
    for name in "df", "aicc", "weight":
        np.testing.assert_allclose(found[name], alone[name], rtol=1e-7, atol=1e-12)


def test_marginality_and_keep_say_which_models_there_are():
    fit = fl.lm("y ~ x * f + z + offset(t)", DATA)
    assert len(fit.select().tidy()) == 10 and "y ~ offset(t)" in fit.select().tidy()["model"]
    assert set(fit.select("f : x").tidy()["model"]) == {f"y ~ x + f + {z}x:f + offset(t)" for z in ("", "z + ")}
    assert len(fl.lm("y ~ x * f * h", ODD).select().tidy()) == 19  # Dedekind's number, less the empty model
    with refused("no term", "zz"):
        fit.select(["x", "zz"])


@pytest.mark.parametrize(
    "fit",
    [
        lambda: fl.lm("y ~ x + z", GAPS),
        lambda: fl.lm("y ~ x + z", iter([GAPS[:30], GAPS[30:]])),
        lambda: fl.glm("y ~ x + z", GAPS, family="gamma", link="log"),
        lambda: fl.lmer("y ~ x + z + (1 | g)", GAPS, reml=False),
        lambda: fl.gls("y ~ x + z", GAPS, variance="power(x)", reml=False),
        lambda: fl.gam("y ~ s(x) + z", GAPS),
    ],
)
def test_the_best_keeps_the_rows_of_the_whole_model_and_its_warning(fit, tmp_path):
    found = fit().select()
    found.best.save(tmp_path / "best.json")
    for best in found.best, fl.load(tmp_path / "best.json"):
        assert "z" not in best.coef and best.glance()["nobs"][0] == 66
        assert best.glance()["aic"][0] == pytest.approx(found.tidy()["aic"][0])
        assert "p-values after selection are too small" in words(best.summary())
        assert len(best.predict({"x": [2.0], "g": [1]})) == 1
    assert "p-values after selection are too small" in words(found.summary())


def test_a_saved_linear_model_can_still_select(tmp_path):
    fit = fl.lm("y ~ z:f + x * f + scale(t) + z", DATA)
    fit.save(tmp_path / "whole.json")
    assert fl.load(tmp_path / "whole.json").select("x:f").best.coef == pytest.approx(fit.select("x:f").best.coef)


def test_what_cannot_be_ranked_is_refused():
    wide = pl.DataFrame(np.random.default_rng(0).uniform(1, 2, (60, 20)))
    with refused("262,144", "keep="):
        fl.lm("column_0 ~ .", wide).select()
    with refused("4,096", "keep="):
        fl.glm("column_0 ~ .", wide, family="gamma").select()
    assert len(fl.lm("column_0 ~ .", wide).select(wide.columns[3:]).tidy()) == 4
    with refused("fits exactly"):
        fl.lm("sum ~ x + z + f", ODD).select()
    with refused("no likelihood"):
        fl.glm("count ~ x", DATA, family="quasipoisson").select()
    with refused("other standard errors"):
        fl.lm("y ~ x", DATA).with_errors("HC3").select()


def test_a_rewritten_formula_keeps_the_rows_of_the_best():
    best = fl.lm("y ~ x + z", GAPS).select().best
    assert fl.lm(rewritten(best._fit.spec.formula, "log(y)"), GAPS).glance()["nobs"][0] == 66
    assert "z" in fl.lm(rewritten(best._fit.spec.formula, added=["z"]), GAPS).coef


def test_the_r_lines_of_an_additive_model_keep_the_rows_of_the_best():
    assert "data$y[is.na(data$z)] <- NA" in r_lines(fl.gam("y ~ s(x) + z", GAPS).select().best._fit)
