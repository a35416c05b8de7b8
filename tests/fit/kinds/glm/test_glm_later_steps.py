"""What follows from a GLM that is in the limit, near an edge, or has other errors."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import fitline as fl

RANDOM = np.random.default_rng(1)
DATA = pl.DataFrame(
    {
        "g": list("abc") * 16,
        "x": RANDOM.normal(size=48),
        "plot": np.repeat(np.arange(12), 4),
        "n": RANDOM.poisson(4, 48),
    }
).with_columns(no_a=pl.col("n") * (pl.col("g") != "a"), no_c=pl.col("n") * (pl.col("g") != "c"))


@pytest.mark.parametrize(("response", "other", "sign"), [("no_c", "a", -1), ("no_a", "c", 1)])
def test_an_infinite_coefficient_has_one_profile_limit(response, other, sign):
    events = DATA.filter(pl.col("g") == other)[response].sum()
    ratio = np.expm1(stats.chi2.ppf(0.95, 1) / (2 * events))  # the gain is 2 events log(1 + ratio)
    limits = fl.glm(f"{response} ~ g", DATA, "poisson").confint(method="profile").row(2)[1:]
    assert limits == pytest.approx(sorted([sign * np.inf, -sign * np.log(ratio)]), rel=1e-5)


@pytest.mark.parametrize(("response", "empty"), [("no_a", "a"), ("no_c", "c")])
def test_the_equation_in_the_limit_is_that_of_the_other_rows(response, empty):
    whole = fl.glm(f"{response} ~ x + g", DATA, "poisson").equation()
    rest = fl.glm(f"{response} ~ x + g", DATA.filter(pl.col("g") != empty), "poisson").equation()
    assert whole == f"{rest}, except that the mean is 0 where g is '{empty}'"


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(("family", "link", "measured"), [("poisson", "identity", 1.0), ("gamma", "inverse", 60.0)])
def test_calibration_inverts_the_band_past_an_impossible_mean(family, link, measured, direction):
    data = pl.DataFrame({"x": direction * np.arange(1.0, 11), "n": [1, 1, 4, 3, 7, 8, 8, 12, 11, 15]})
    fit = fl.glm("n ~ x", data, family, link)
    (intercept, slope), covariance = fit.tidy()["estimate"], fit.vcov().to_numpy()
    target, cutoff = (measured, stats.norm.ppf(0.975)) if link == "identity" else (1 / measured, stats.t.ppf(0.975, 8))

    def excess(x):
        return abs(intercept + slope * x - target) - cutoff * np.sqrt([1, x] @ covariance @ [1, x])

    expected = [optimize.brentq(excess, (target - intercept) / slope, end) for end in (-1e3, 1e3)]
    found = fit.calibrate([measured], interval="confidence").tidy()
    assert found.select("conf_low", "conf_high").row(0) == pytest.approx(expected)


@pytest.mark.parametrize("options", [{"kind": "HC3"}, {"kind": "cluster", "by": "plot"}])
def test_anova_uses_the_other_errors(options):
    fit = fl.glm("n ~ g + x", DATA, "poisson").with_errors(**options)
    assert fit.anova().tidy()["p_value"][2] == pytest.approx(fit.tidy()["p_value"][3])
    assert "Den Df" in str(fit.anova())


def test_an_earlier_term_is_tested_as_in_the_last_weighted_least_squares_step():
    fit = fl.glm("n ~ g + x", DATA, "poisson")
    mean = fit.fitted().to_numpy()
    working = DATA.with_columns(z=np.log(mean) + DATA["n"].to_numpy() / mean - 1, w=mean)
    expected = fl.lm("z ~ g + x", working, weights="w").with_errors("cluster", by="plot").anova().tidy()
    found = fit.with_errors("cluster", by="plot").anova().tidy()
    assert list(found["p_value"][1:]) == pytest.approx(list(expected["p_value"][:2]), rel=1e-5)


def test_an_infinite_estimate_has_no_degrees_of_freedom(tmp_path):
    fit = fl.glm("no_c ~ g + x", DATA, "poisson").with_errors("cluster", by="plot")
    fit.save(tmp_path / "fit.json")
    for one in (fit, fl.load(tmp_path / "fit.json")):
        assert np.isnan(one.tidy()["df"].to_numpy()).tolist() == [False, False, True, False]


def test_a_penalized_fit_refuses_other_errors():
    with pytest.raises(fl.ModelError, match="far too small"):
        fl.glm("no_c ~ g", DATA, "poisson", firth=True).with_errors("HC3")
