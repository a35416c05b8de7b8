import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, assert_prints, words
from mixed_results import OATS, SLEEP, R, example, fitted

import fitline as fl

GROWTH = "Reaction ~ Days + (Days | Subject)"
SHARES = ["icc", "r_squared_marginal", "r_squared_conditional"]


@pytest.mark.parametrize("case", R["fits"])
def test_variances_and_effects_are_lme4s(case):
    fit = fitted(case)
    found = fit.variances().tidy()
    assert_columns(found, {"std_dev": case["std_dev"]}, 1e-4)
    correlations = [value for name in found.columns[4:] for value in found[name].drop_nulls()]
    assert correlations == pytest.approx(case["correlations"], abs=1e-4)
    for name, values in case["effects"].items():
        assert fit.random_effects().tidy()[name].to_list() == pytest.approx(values, abs=1e-3)


def test_groups_come_by_falling_levels_and_levels_are_sorted():
    fit = fl.lmer("yield ~ nitro + (1 | Block) + (1 | Block:Variety)", OATS.reverse())
    assert fit.variances().tidy()["group"].to_list() == ["Block:Variety", "Block", "Residual"]
    levels = fit.random_effects().tidy()["level"].to_list()
    assert levels[:2] == ["I:Golden Rain", "I:Marvellous"] and levels[-6:] == ["I", "II", "III", "IV", "V", "VI"]


def test_the_caterpillar_plot_ranks_the_levels():
    effects = fl.lmer(GROWTH, SLEEP).random_effects()
    ranked = effects.tidy().filter(term="Days").sort("estimate", descending=True)["level"].to_list()
    assert [label.get_text() for label in effects.plot().axes[1].get_yticklabels()] == ranked


def test_shares_follow_their_definition():
    fit, days = fl.lmer(GROWTH, SLEEP), SLEEP["Days"].to_numpy()
    table = fit.variances().tidy()
    first, slope, residual = table["std_dev"]
    random = np.mean(first**2 + 2 * table["corr_(Intercept)"][1] * first * slope * days + (slope * days) ** 2)
    fixed = np.var(fit.coef["Days"] * days, ddof=1)
    total = fixed + random + residual**2
    expected = random / (random + residual**2), fixed / total, (fixed + random) / total
    assert fit.glance().select(SHARES).row(0) == pytest.approx(expected)


def test_shares_depend_on_neither_coding_nor_the_unit_of_weights():
    first = fl.lmer("yield ~ Variety + (1 | Block)", OATS, weights="w")
    second = fl.lmer("yield ~ 0 + Variety + (1 | Block)", OATS, weights=OATS["w"] * 100)
    assert first.glance().select(SHARES).row(0) == pytest.approx(second.glance().select(SHARES).row(0), rel=1e-4)


def test_the_summary_reads_like_lmertests():
    lines = [
        "REML criterion at convergence: 1743.6",
        "Groups Name Variance Std.Dev. Corr",
        "Days 35.07 5.922 0.07",
        "Residual 654.94 25.592",
        "Number of obs: 180, groups: Subject, 18",
        "Days 10.467 1.546 17 6.771 3.26e-06 ***",
    ]
    assert_prints(fl.lmer(GROWTH, example("sleepstudy")).summary(), lines)
    assert_prints(fl.lmer(GROWTH, example("sleepstudy"), reml=False).summary(), ["1763.9 1783.1 -876.0 1751.9 174"])


def test_a_sound_fit_has_no_note_though_its_slope_is_far_from_zero():
    assert "Note" not in words(fl.lmer(GROWTH, SLEEP.with_columns(pl.col("Days") + 1e6)).summary())


def test_a_variance_of_zero_is_named():
    fit = fl.lmer("y ~ 1 + (1 | g)", {"y": [1.0, 2, 6, 2, 3, 4, 0, 4, 5], "g": list("aaabbbccc")})
    assert "The variance of (Intercept) by g is estimated as zero" in words(fit.summary())


def test_a_perfect_correlation_is_named():
    x, size = np.tile([0.0, 1, 2, 3], 6), np.repeat(np.arange(6.0), 4)
    scatter = np.tile([1, -1, -1, 1], 6) * 0.3  # it moves no group's line
    fit = fl.lmer("y ~ x + (x | g)", {"y": size * (5 - x) + scatter, "x": x, "g": size})
    assert "The correlation of (Intercept) and x by g is estimated as -1" in words(fit.variances())


@pytest.mark.parametrize(
    ("term", "note"),
    [
        ("(odd | Subject)", "Within each level of Subject there is only one value of oddodd"),
        ("(0 + odd | Subject)", "No level of Subject has both oddeven and oddodd"),
    ],
)
def test_a_slope_that_is_constant_within_groups_is_named(term, note):
    assert note in words(fl.lmer(f"Reaction ~ Days + {term}", SLEEP).summary())


@pytest.mark.parametrize(
    ("term", "is_noted"),
    [
        ("(phase || Subject)", True),
        ("(0 + phase | Subject) + (1 | Subject:phase)", True),
        ("(Days | Subject) + (1 | Subject:phase)", False),
        ("(0 + phase | Subject)", False),
        ("(Days || Subject)", False),
    ],
)
def test_variances_that_can_be_shared_out_in_any_way_are_noted(term, is_noted):
    assert ("is arbitrary" in words(fl.lmer(f"Reaction ~ Days + {term}", SLEEP).variances())) == is_noted


def test_an_intercept_without_variance_is_exactly_zero_beside_an_independent_slope():
    rng, group, year = np.random.default_rng(0), np.repeat(np.arange(12), 4), np.tile([2008, 2010, 2012, 2014], 12)
    y = rng.normal(size=12)[group] * year / 1000 + np.tile([1, -1, -1, 1], 12) * rng.normal(size=12)[group] / 10
    fit = fl.lmer("y ~ year + (year || g)", {"y": y + (year - 2011) * y / 2000, "year": year, "g": group})
    assert fit.variances().tidy()["variance"][0] == 0
    assert not fit.random_effects().tidy().filter(term="(Intercept)")["estimate"].to_numpy().any()


def test_labels_that_hold_colons_keep_their_levels_apart():
    data = {"y": [1.0, 2, 5, 7, 3, 3], "a": ["x:y", "x:y", "x", "x", "z", "z"], "b": ["1", "1", "y:1", "y:1", "2", "2"]}
    levels = fl.lmer("y ~ (1 | a:b)", data).random_effects().tidy()["level"]
    assert set(levels) == {"'x:y':'1'", "'x':'y:1'", "'z':'2'"}


def test_limits_that_the_full_likelihood_pulls_down_are_noted():
    split_plot = fl.lmer("yield ~ Variety * factor(nitro) + (1 | Block/Variety)", OATS)
    assert "Residual lie too low" in words(split_plot.variances(level=0.95))
    assert "too low" not in words(fl.lmer(GROWTH, SLEEP).variances(level=0.95))
