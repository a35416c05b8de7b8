"""An estimated spread in gls and nls, and several series."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from helpers import assert_columns, assert_same_fit, refused, words
from scipy import stats
from scipy.signal import lfilter

import fitline as fl
from fitline.cli import command

CASES = json.loads((Path(__file__).parents[2] / "reference" / "spread.json").read_text())
AT = pl.int_range(pl.len())
DATA = {
    "air": fl.dataset("airquality").with_columns(time=AT + 1),
    "iris": fl.dataset("iris"),
    "gappy": fl.dataset("sleepstudy").filter((AT % 7 != 3) & (AT >= 9)).sample(fraction=1, shuffle=True, seed=0),
}
RNG = np.random.default_rng(0)
X = RNG.uniform(1, 30, 300)
SITES = pl.DataFrame({"x": X, "site": ["a", "b", "c"] * 100}).with_columns(
    y=5 + 2 * X + RNG.normal(size=300) * np.tile([1, 3, 9], 100), mass=0.5 * X**2 * (1 + 0.1 * RNG.normal(size=300))
)


@pytest.mark.parametrize("case", CASES, ids=[case["call"] for case in CASES])
def test_the_fit_is_that_of_nlme_and_survives_saving(case, tmp_path):
    fit = eval(case["call"], {"fl": fl, **DATA})
    assert_columns(fit.tidy(), case["tidy"], case["rtol"])
    assert_columns(fit.glance(), case["glance"], case["rtol"])
    fit.save(tmp_path / "model.json")
    loaded, rows = fl.load(tmp_path / "model.json"), next(DATA[name] for name in DATA if name in case["call"])[:4]
    assert str(loaded.summary()) == str(fit.summary())
    assert loaded.predict(rows, "prediction").equals(fit.predict(rows, "prediction"))


def test_two_groups_give_the_test_of_welch_and_each_its_own_prediction_interval():
    a, b = RNG.normal(0, 1, 12), RNG.normal(2, 6, 5)
    fit = fl.gls("y ~ g", {"y": np.append(a, b), "g": ["a"] * 12 + ["b"] * 5}, variance="by(g)")
    welch = stats.ttest_ind(b, a, equal_var=False)
    assert_columns(fit.tidy()[1:], {"statistic": [welch.statistic], "df": [welch.df], "p_value": [welch.pvalue]}, 1e-4)
    assert_columns(fit.anova().tidy(), {"p_value": [welch.pvalue]}, 1e-4)
    upper = b.mean() + stats.t.ppf(0.975, 4) * b.std(ddof=1) * np.sqrt(1 + 1 / 5)
    assert_columns(fit.predict({"g": "b"}, "prediction"), {"upper": [upper]}, 1e-4)


def test_intervals_cover_with_few_rows_at_each_site():
    """With nlme's degrees of freedom, about 85% of these intervals cover."""
    rng, covered = np.random.default_rng(1), []
    for _ in range(400):
        x = rng.normal(size=24)
        row = fl.gls("y ~ x", {"x": x, "y": rng.normal(size=24), "g": np.arange(24) % 4}, variance="by(g)").tidy()
        covered.append(row["conf_low"][1] < 0 < row["conf_high"][1])
    assert 0.91 < np.mean(covered) < 0.98


def test_a_profile_of_independent_errors_is_the_likelihood_ratio():
    fit, plain = fl.gls("y ~ x", SITES)._fit, fl.lm("y ~ x", SITES)._fit
    assert fit.deviance_gain(1, 2.2) == pytest.approx(300 * np.log1p(plain.deviance_gain(1, 2.2) / 298))


@pytest.mark.parametrize(
    ("fit_of", "large", "small"),
    [(fl.gls, "y ~ x", "y ~ 1 + offset(2.2 * x)"), (fl.nls, "mass ~ a * x^b", "mass ~ a * x^2.2")],
)
def test_a_profile_estimates_the_spread_again(fit_of, large, small):
    free, held = (fit_of(formula, SITES, variance="power(x)")._fit.unrestricted() for formula in (large, small))
    ratio, gain = 2 * (free.log_likelihood - held.log_likelihood), free.deviance_gain(1, 2.2)
    assert (gain if fit_of is fl.gls else 300 * np.log1p(gain / 298)) == pytest.approx(ratio, rel=1e-6)


def test_residuals_and_checks_follow_the_spread():
    fit = fl.gls("y ~ x + site", SITES, variance="by(site)")
    assert fit.augment().group_by("site").agg(pl.col(".std_resid").std())[".std_resid"].to_list() == pytest.approx(
        [1] * 3, abs=0.02
    )
    for even, uneven in [
        (fl.gls("y ~ x + site", SITES), fit),
        (fl.nls("mass ~ a * x^b", SITES), fl.nls("mass ~ a * x^b", SITES, variance="power(x)")),
    ]:
        verdicts = [one.check().tidy().filter(assumption="constant_variance")["verdict"][0] for one in (even, uneven)]
        assert verdicts == ["concern", "ok"]


@pytest.mark.parametrize("count", [40, 5000])
def test_the_check_of_several_series_judges_their_innovations(count):
    shocks = np.random.default_rng(2).normal(size=(count, 30))
    t, tree = np.tile(np.arange(1.0, 7), count), np.repeat(np.arange(count), 6)
    data = {"t": t, "tree": tree, "y": t + t * lfilter([1], [1, -0.8], shocks)[:, -6:].ravel()}
    found = fl.gls("y ~ t", data, "t", "tree", "power(t)").check().tidy()
    assert dict(zip(found["assumption"], found["verdict"], strict=True))["independence"] == "ok"
    assert "concern" not in found["verdict"]


def test_a_series_has_residuals_in_units_of_its_spread():
    fit = fl.gls("y ~ x", SITES.with_row_index("t"), "t", variance="by(site)")
    found, stated = fit.augment().filter(site="c"), fit.glance()
    np.testing.assert_allclose(found[".std_resid"], found[".resid"] / (stated["sigma"][0] * stated["ratio_c"][0]))


def test_the_summary_of_a_fit_by_the_full_likelihood_states_its_sigma():
    sigma = np.sqrt(np.mean(fl.lm("y ~ x", SITES[:9]).augment()[".resid"].to_numpy() ** 2))
    assert f"error: {sigma:.4g} " in words(fl.gls("y ~ x", SITES[:9], reml=False).summary())


def test_a_check_offers_to_estimate_the_spread():
    assert 'variance="by(site)"' in str(fl.gls("y ~ x + site", SITES).check())


def test_a_plot_of_prediction_bands_needs_the_spread_among_the_predictors():
    with refused("by(site)", "formula"):
        fl.gls("y ~ x", SITES, variance="by(site)").plot(prediction=True)


def test_calibration_inverts_the_band_of_the_spread():
    fit = fl.nls("mass ~ a * x^b", SITES, variance="power(x)")
    found = fit.calibrate([2.0, 200.0]).tidy()
    assert_columns(fit.predict({"x": found["conf_low"]}, "prediction"), {"upper": [2.0, 200.0]}, 1e-8)
    with refused("by(site)", "confidence"):
        fl.gls("y ~ x", SITES, variance="by(site)").calibrate(20)


def test_new_rows_need_what_the_spread_follows():
    fit = fl.gls("y ~ x", SITES, variance="by(site)")
    assert fit.predict({"x": 3}, "confidence")["lower"][0] < 11.5
    with refused("by(site)", "site"):
        fit.predict({"x": 3}, "prediction")
    with refused("'d'", "level"):
        fit.predict({"x": 3, "site": "d"}, "prediction")
    with pytest.warns(fl.FitlineWarning, match="No interval for row 1"):
        found = fl.gls("mass ~ x", SITES, variance="power(x)").predict({"x": [0, 1]}, "prediction")
    assert found["lower"].is_null().to_list() == [True, False]


def test_the_units_of_a_power_change_only_sigma():
    fit = fl.gls("mass ~ I(x^2)", SITES, variance="power(x)")
    assert_same_fit(fl.gls("mass ~ I(x^2)", SITES, variance="power(x * 1e200)"), fit, 1e-6)
    assert "x^" in words(fit.summary())


@pytest.mark.parametrize(
    "fit_of",
    [
        lambda data, rule: fl.gls("y ~ x", data, variance=rule),
        lambda data, rule: fl.nls("y ~ a + b * x", data, variance=rule),
    ],
)
@pytest.mark.parametrize(
    ("change", "rule", "parts"),
    [
        ({"x": pl.when(AT == 4).then(0).otherwise("x")}, "power(x)", ["above zero", "row 5"]),
        ({"site": pl.when(AT == 4).then(pl.lit("d")).otherwise("site")}, "by(site)", ["only one", "'d'"]),
        (
            {"y": pl.when(pl.col("site") == "b").then(5 + 2 * pl.col("x")).otherwise("y")},
            "by(site)",
            ["no spread", "'b'"],
        ),
        ({"site": pl.lit("a")}, "by(site)", ["one level"]),
        ({"z": pl.lit(2.0)}, "power(z)", ["every row"]),
        ({}, "power(site)", ["site"]),
        ({}, "power(y)", ["own response"]),
        ({}, "by(x)", ["300 levels"]),
        ({}, "by(sight)", ["sight"]),
        ({}, "exp(x)", ["power(dbh)"]),
        ({}, "power(x) * by(site)", ["one rule"]),
    ],
)
def test_what_has_no_estimate_is_refused(fit_of, change, rule, parts):
    with refused(*parts):
        fit_of(SITES.with_columns(**change), rule)


def test_a_level_whose_values_are_all_alike_is_refused():
    with refused("no spread", "'b'"):
        fl.gls("y ~ g", {"y": [1, 2, 4, 0, 0, 0, 3, 9, 5], "g": list("aaabbbccc")}, variance="by(g)")


def test_series_need_times_of_their_own():
    gappy = DATA["gappy"]
    with refused("more than once", "groups="):
        fl.gls("Reaction ~ Days", gappy, "Days")
    with refused("one Subject", "rows 1 and"):
        fl.gls("Reaction ~ Days", pl.concat([gappy, gappy[:1]]), "Days", "Subject")
    with refused("ar1="):
        fl.gls("Reaction ~ Days", gappy, groups="Subject")
    with refused("only one row"):
        fl.gls("Reaction ~ Days", gappy.with_row_index("id"), "Days", "id")


def test_the_command_line_fits_and_predicts():
    def run(*arguments):
        return json.loads(CliRunner().invoke(command, [*arguments, "--json"], catch_exceptions=False).stdout)

    found = run("fit", "example:sleepstudy", "Reaction ~ Days", "--ar1", "Days", "--series", "Subject")["model"]
    assert found["phi"] == fl.gls("Reaction ~ Days", fl.dataset("sleepstudy"), "Days", "Subject").glance()["phi"][0]
    curve = run(
        "fit", "example:iris", "Petal.Width ~ a * Petal.Length^b", "--start", "b=1", "--variance", "by(Species)"
    )
    assert [row["term"] for row in curve["coefficients"]] == ["b", "a"] and "ratio_virginica" in curve["model"]
    [row] = run(
        "predict",
        "example:airquality",
        "Ozone ~ Temp",
        "--variance",
        "by(Month)",
        "--at",
        "Temp=70,Month=6",
        "--interval",
        "prediction",
    )
    fit = fl.gls("Ozone ~ Temp", DATA["air"], variance="by(Month)")
    assert row["upper"] == pytest.approx(fit.predict({"Temp": 70, "Month": 6}, "prediction")["upper"][0])
