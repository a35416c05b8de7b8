"""Limits, penalties and the log link. R has glm at epsilon = 1e-13, and brglm2 with type = "MPL_Jeffreys"."""

import numpy as np
import polars as pl
import pytest
from helpers import words

import fitline as fl

DATA = pl.DataFrame(
    {
        "g": np.repeat(list("abcd"), 8),
        "h": list("uv") * 16,
        "x": np.round(np.sin(np.arange(1, 33) * 1.7) * 2, 2),
        "n": [0] * 8 + [1, 3, 0, 2, 5, 1, 0, 2] + [4, 2, 6, 3, 1, 7, 2, 4] + [2, 0, 1, 0, 4, 0, 3, 0],
        "y": [0, 1, 1, 0, 1, 0, 0, 1] + [0] * 8 + [1, 1, 0, 1, 0, 1, 1, 0] + [1] * 8,
    }
)
INF, NAN = np.inf, np.nan


def close(found, expected, rtol=1e-6):
    np.testing.assert_allclose(np.array(list(found), float), expected, rtol=rtol)


def totals(fit):
    return fit.glance().select("deviance", "null_deviance", "aic").row(0)


def test_an_empty_reference_level_leaves_the_rest_as_in_r():
    fit = fl.glm("n ~ g + x", DATA, "poisson")
    close(fit.tidy()["estimate"], [-INF, INF, INF, INF, -0.006279441224])
    close(fit.tidy()["std_error"], [NAN] * 4 + [0.099065134865])
    close(totals(fit), [36.915583961, 78.264327176, 97.702479880])
    close(fit.anova().tidy()["residual_deviance"], [78.2643272, 36.9196025, 36.9155840])
    means = fit.means("g")
    close(means.tidy()["estimate"], [-INF, 0.5601735428, 1.2874181197, 0.2219941289])
    close(means.pairs().tidy()["std_error"], [NAN] * 3 + [0.325815477966, 0.414918310669, 0.366894820241])
    close(fit.test("gb - gc = 0").tidy()["estimate"], [-0.7272445769])
    assert means.tidy()["response"][0] == 0
    assert fit.fitted()[:8].to_list() == fit.predict()["fit"][:8].to_list() == [0] * 8
    assert np.isnan(np.array(fit.test("gb = 0", "x = 0").tidy()["p_value"], float)).all()
    assert "no events where g is 'a', so" in words(fit.summary())


def test_the_dispersion_is_that_of_r():
    close(fl.glm("n ~ g + x", DATA, "quasipoisson").tidy()["std_error"][4:], [0.11002695373])


def test_an_empty_cell_is_named_beside_an_empty_level():
    fit = fl.glm("n ~ g * h + x", DATA, "poisson")
    close(
        [fit.coef["x"], fit.coef["hv"], *totals(fit)], [-0.0027696717026, NAN, 22.458226211, 78.264327176, 91.2451221]
    )
    assert "where g is 'a' and g is 'd' with h is 'v', so" in words(fit.summary())
    assert "singularities" not in words(fit.summary())


@pytest.mark.parametrize(
    ("link", "slope", "std_error", "deviance"),
    [
        ("logit", 0.0467719912703, 0.35950473616, 21.658419909),
        ("probit", 0.028950368808, 0.22377918279, 21.658595001),
        ("cloglog", 0.030461868576, 0.24430003483, 21.659796567),
    ],
)
def test_levels_without_events_and_with_only_events(link, slope, std_error, deviance):
    fit = fl.glm("y ~ x + g", DATA, "binomial", link)
    close([fit.coef["x"], fit.tidy()["std_error"][1], totals(fit)[0]], [slope, std_error, deviance], 1e-5)
    assert (fit.coef["gb"], fit.coef["gd"]) == (-INF, INF)
    assert fit.predict({"g": ["b", "d"], "x": 9})["fit"].to_list() == [0, 1]


def test_a_level_that_is_empty_only_without_another():
    data = {"g": list("aabbbbbb"), "h": list("uvuuuuvv"), "y": [1, 1, 0, 1, 1, 0, 0, 0]}
    fit = fl.glm("y ~ g + h", data, "binomial")
    close(fit.fitted(), [1, 1, 0.5, 0.5, 0.5, 0.5, 0, 0])
    close(fit.predict()["fit"], fit.fitted())


def test_a_column_of_zeros_and_ones_is_a_factor():
    fit = fl.glm("n ~ x + first", DATA.with_columns(first=(pl.col("g") == "a").cast(int)), "poisson")
    close(fit.coef.values(), [*fl.glm("n ~ x", DATA[8:], "poisson").coef.values(), -INF])


def test_one_light_row_among_heavy_ones_is_found():
    data = {"g": list("aabbc"), "yes": [30_000, 30_100, 50_000, 50_100, 0], "no": [70_000, 69_900, 50_000, 49_900, 1]}
    assert fl.glm("cbind(yes, no) ~ g", data, "binomial").coef["gc"] == -INF


def test_further_separation_is_refused_by_its_own_term():
    data = DATA.with_columns(y=(pl.col("x") > 0) & (pl.col("g") != "b"))
    with pytest.raises(fl.ModelError, match=r"separation.*\bx\b.*firth=True"):
        fl.glm("y ~ g + x", data, "binomial")


@pytest.mark.parametrize(("formula", "family"), [("n ~ g * x", "quasipoisson"), ("y ~ x + g", "binomial")])
def test_everything_works_on_a_limit(formula, family, tmp_path):
    fit = fl.glm(formula, DATA, family)
    fit.save(tmp_path / "fit.json")
    streamed = fl.glm(formula, [DATA[:11], DATA[11:]], family)
    for other in fl.load(tmp_path / "fit.json"), streamed:
        close(other.tidy()["estimate"], np.array(fit.tidy()["estimate"], float))
        close(other.predict(DATA)["fit"], fit.fitted())
    close(fit.augment()[".fitted"], fit.fitted())
    assert fit.augment()[".hat"].sum() == pytest.approx(6 if family == "quasipoisson" else 3)
    assert fit.check()["linearity"].verdict == "ok"
    assert all(figure.axes for figure in (fit.plot(), fit.plot_diagnostics("all"), fit.plot_coefficients()))
    fit.report(tmp_path / "report.html")
    assert "no events" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("link", "estimates", "std_error", "expected"),
    [
        ("logit", [0.0337179530318, -2.751236731826], 1.64845485629, [23.659239324, 44.236453264, 33.659239324]),
        ("probit", [0.019955934957, -1.70484702066], 0.89597493906, [23.114746385, 44.236376622, 33.114746385]),
        ("cloglog", [0.018674959001, -2.496950242677], 1.51676240576, [23.274039543, 44.241218927, 33.274039543]),
    ],
)
def test_firth_is_as_in_brglm2(link, estimates, std_error, expected, tmp_path):
    fit = fl.glm("y ~ x + g", DATA, "binomial", link, firth=True)
    close([*fit.tidy()["estimate"][1:3], fit.tidy()["std_error"][2], *totals(fit)], [*estimates, std_error, *expected])
    fit.save(tmp_path / "fit.json")
    assert str(fl.load(tmp_path / "fit.json").summary()) == str(fit.summary())


def test_firth_for_counts():
    fit = fl.glm("n ~ g + x", DATA, "poisson", firth=True)
    close([fit.coef["gb"], *totals(fit)], [3.3660365252398, 38.008476045, 78.269014699, 98.795371964])


def test_firths_anova_tests_the_penalized_likelihood():
    fit = fl.glm("y ~ g + x", DATA, "binomial", firth=True)
    assert fit.anova().tidy()["deviance"][-1] == pytest.approx(fit._fit.deviance_gain(4, 0))
    with pytest.raises(fl.OptionError, match="firth=True is for"):
        fl.glm("y ~ x", DATA, "quasibinomial", firth=True)


def test_relative_risks():
    fit = fl.glm("y ~ x + h", DATA, "binomial", "log")
    close(fit.tidy()["estimate"], [-0.690535070912, -0.018725161274, 0.112462639152], 1e-5)
    close(fit.tidy()["std_error"], [0.24951616610, 0.11636335934, 0.33353318125], 1e-5)
    assert "relative risk" in str(fit.ratios())
    close(fl.glm("y ~ g", DATA[:24], "binomial", "log").coef.values(), [np.log(4 / 8), -INF, np.log(5 / 4)])
    with pytest.raises(fl.ModelError, match="exactly 1"):
        fl.glm("y ~ g", DATA, "binomial", "log")


@pytest.mark.parametrize(
    ("formula", "family", "link"),
    [("y ~ g", "binomial", link) for link in ("logit", "probit", "cloglog")] + [("n ~ g", "poisson", "log")],
)
@pytest.mark.parametrize("value", [-6.0, 0.3, 2.0])
def test_a_held_intercept_costs_only_its_own_level(formula, family, link, value):
    fit = fl.glm(formula, DATA, family, link)._fit
    observed = DATA[formula[0]][:8].to_numpy().astype(float)
    held, own = fit.family.mean(np.full(8, value))[0], np.full(8, max(observed.mean(), 1e-300))
    expected = np.sum(fit.family.deviance(observed, held) - fit.family.deviance(observed, own))
    assert fit.deviance_gain(0, value) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("value", [-200.0, -15.0, 3.0, 40.0])
def test_a_held_slope_far_from_its_estimate(value):
    x, n = DATA["x"].to_numpy(), DATA["n"].to_numpy()
    fit = fl.glm("y ~ x", DATA, "binomial")._fit
    sign = 2 * DATA["y"].to_numpy() - 1
    intercepts = np.linspace(-2.1, 2.1, 200_001)[:, None] * abs(value)
    least = 2 * np.logaddexp(0, -sign * (intercepts + value * x)).sum(axis=1).min()
    assert fit.deviance_gain(1, value) == pytest.approx(least - fit.totals.deviance, rel=1e-6)
    counts, log_shares = fl.glm("n ~ x", DATA, "poisson")._fit, lambda b: b * x - np.logaddexp.reduce(b * x)
    expected = 2 * n @ (log_shares(counts.estimates().estimate[1]) - log_shares(value / 4))
    assert counts.deviance_gain(1, value / 4) == pytest.approx(expected, rel=1e-6)


def test_no_means_go_with_a_chance_above_one():
    assert fl.glm("y ~ h", DATA, "binomial", "log")._fit.deviance_gain(0, 0.1) == INF
