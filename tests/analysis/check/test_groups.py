"""Independence among named groups, against the fits that have a term for each group."""

import numpy as np
import polars as pl
import pytest
from helpers import refused

import fitline as fl
from fitline.analysis.check.verdicts import examined_cases, findings
from fitline.analysis.diagnostics.cases import cases_of

FORMULA, BOTH = "y ~ variety + dose + block", ("block", "variety")


def split_plot(seed, plots=1.0, blocks=0.0):
    rng, (block, variety, dose) = np.random.default_rng(seed), np.indices((6, 3, 4)).reshape(3, -1)
    plot = 3 * block + variety
    y = dose + plots * rng.normal(size=18)[plot] + blocks * rng.normal(size=6)[block] + rng.normal(size=72)
    labels = {"block": [f"b{one}" for one in block], "variety": [f"v{one}" for one in variety]}
    return pl.DataFrame({"y": y, "dose": dose, "plot": plot, "w": rng.uniform(0.8, 1.2, 72), **labels})


def subjects(seed, count=20, between=0.0, slopes=0.0):
    rng, subject = np.random.default_rng(seed), np.repeat(np.arange(count), 10)
    centre, own = rng.normal(size=count)[subject], rng.normal(size=len(subject))
    slope = 1 + slopes * rng.normal(size=count)[subject]
    y = slope * own + (1 + between) * centre + rng.normal(size=count)[subject] + rng.normal(size=len(subject))
    return pl.DataFrame({"y": y, "x": centre + own, "subject": subject})


def independence(model, groups):
    return findings(model._fit, examined_cases(model._fit), None, groups)["independence"]


@pytest.mark.parametrize("weights", [None, "w"])
def test_the_statistic_is_that_of_adding_the_groups(weights):
    data = split_plot(1, plots=1.5)
    small, large = (fl.lm(formula, data, weights=weights) for formula in (FORMULA, "y ~ dose + factor(plot)"))
    expected = (63 * small._fit.sigma**2 - 53 * large._fit.sigma**2) / 10 / large._fit.sigma**2
    for groups in "plot", BOTH, ("block", "plot"):
        found = independence(small, groups)
        assert (found.verdict, found.statistic) == ("concern", pytest.approx(expected))
        assert "F(10, 53)" in found.message


def test_several_columns_lead_to_the_mixed_model():
    found = fl.lm(FORMULA, split_plot(1)).check(groups=list(BOTH))["independence"]
    assert "(1 | block:variety)" in found.remedies[0].code


def test_level_and_power_in_split_plots():
    def concerns(plots):
        return sum(independence(fl.lm(FORMULA, split_plot(seed, plots)), BOTH).concern for seed in range(40))

    assert concerns(0) <= 2
    assert concerns(1.5) >= 34


def test_blocks_and_plots_are_told_apart():
    def alike(**spreads):
        return independence(fl.lm("y ~ variety + dose", split_plot(2, **spreads)), BOTH).groupings

    assert alike(plots=0, blocks=3) == ("block",)
    assert alike(plots=2, blocks=0) == ("block:variety",)
    assert alike(plots=1.5, blocks=6) == ("block:variety", "block")


def test_groups_that_the_model_has_are_allowed_for():
    assert independence(fl.lm(FORMULA, split_plot(0)), "block").verdict == "ok"


def test_bad_columns_are_named():
    data = split_plot(0).with_columns(gappy=pl.when(pl.col("plot") > 0).then("plot"))
    with refused("plt"):
        fl.lm(FORMULA, data).check(groups=["block", "plt"])
    with refused("gappy", "row 1"):
        fl.lm(FORMULA, data).check(groups=["block", "gappy"])


def test_a_slope_between_groups_is_not_that_within_them():
    data = subjects(0, between=-4)
    found = independence(fl.lm("y ~ x", data).with_errors("cluster", by="subject"), "subject")
    assert (found.verdict, found.test, found.terms) == ("concern", "within and between", ("x",))
    within = fl.lm("y ~ x + factor(subject)", data).coef["x"]
    between = fl.lm("y ~ x", data.group_by("subject").mean()).coef["x"]
    assert f"but {within:.1f} among rows with the same subject, and {between:.1f} between" in found.message
    assert "stand" not in found.message.replace("standard", "")


def test_slopes_that_vary_are_told_from_levels_that_do():
    assert independence(fl.lm("y ~ x", subjects(1, slopes=0.8)), "subject").test == "random slopes"
    assert independence(fl.lm("y ~ x", subjects(1)), "subject").test == "F test among groups"


def test_a_sample_gives_the_test_of_all_rows():
    fit = fl.lm("y ~ x", subjects(3, count=100))._fit
    whole, sampled = (findings(fit, cases_of(fit, most), None, "subject")["independence"] for most in (1000, 300))
    assert sampled.statistic == pytest.approx(whole.statistic)
