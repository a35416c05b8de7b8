"""Standard errors other than the classical ones."""

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, refused, words
from scipy import signal

import fitline as fl


def test_sensitivity(air):
    found = fl.lm("Ozone ~ Temp", air).sensitivity()
    table = {row["method"].split()[0]: row for row in found.tidy().to_dicts()}
    assert "positive and significant at the 5% level throughout" in words(found)
    rows = [int(word.strip(",")) - 1 for word in table["without"]["method"].split() if word[0].isdigit()]
    without = fl.lm("Ozone ~ Temp", air.filter(~pl.int_range(pl.len()).is_in(rows)))
    assert 116 in rows
    assert table["without"]["estimate"] == pytest.approx(without.coef["Temp"])
    assert table["bootstrap"]["std_error"] == pytest.approx(table["robust"]["std_error"], rel=0.1)
    assert "does not hold" in words(fl.lm("y4 ~ x4", "example:anscombe").sensitivity("x4"))
    with refused("Temp"):
        fl.lm("Ozone ~ Temp", air).sensitivity("Tmep")


def test_other_errors_reach_every_result(air):
    plain = fl.lm("Ozone ~ Temp", air)
    robust = plain.with_errors("HC3")
    t = robust.tidy()["statistic"][1]
    assert t != pytest.approx(plain.tidy()["statistic"][1])
    assert robust.anova().tidy()["statistic"][0] == pytest.approx(t**2) == robust.glance()["statistic"][0]
    assert robust.predict({"Temp": 0})["std_error"][0] == pytest.approx(robust.tidy()["std_error"][0])
    assert plain.with_errors("bootstrap", seed=1).tidy().equals(plain.with_errors("bootstrap", seed=1).tidy())
    with refused("one common variance"):
        robust.predict({"Temp": 80}, "prediction")


@pytest.mark.parametrize("kind", ["HC0", "HC1", "HC2", "HC3", "HAC", "bootstrap"])
def test_a_level_with_one_row_has_no_error(kind):
    data = {"g": ["a", "b"] * 20 + ["c"], "y": np.random.default_rng(0).normal(size=41)}
    fit = fl.lm("y ~ g", data).with_errors(kind)
    assert np.isnan(fit.tidy()["std_error"].to_numpy()).tolist() == [False, False, True]
    assert np.isnan(fit.means("g").tidy()["conf_low"].to_numpy()).tolist() == [False, False, True]
    assert "single row" in str(fit.summary())


def test_hac_intervals_cover_on_a_correlated_trend():
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        y = signal.lfilter([1], [1, -0.8], rng.normal(size=198))[100:]
        covered.append(fl.lm("y ~ t", {"y": y, "t": np.arange(98)}).with_errors("HAC").tidy()["p_value"][1] > 0.05)
    assert np.mean(covered) > 0.88


def test_hac_errors_of_a_long_series_approach_the_long_run_variance_from_any_chunks():
    rows, phi = 30_000, 0.6
    data = pl.DataFrame({"y": signal.lfilter([1], [1, -phi], np.random.default_rng(0).normal(size=rows))})
    whole = fl.lm("y ~ 1", data).with_errors("HAC").tidy()["std_error"][0]
    assert whole == pytest.approx(1 / (1 - phi) / rows**0.5, rel=0.15)  # three of its own standard errors
    chunked = fl.lm("y ~ 1", list(data.iter_slices(777))).with_errors("HAC").tidy()["std_error"][0]
    assert chunked == pytest.approx(whole, rel=1e-9)


def test_a_glm_and_a_curve_have_the_sandwich_of_their_derivatives():
    rng = np.random.default_rng(2)
    x = rng.uniform(size=60)
    data, design = {"x": x, "y": rng.poisson(np.exp(1 + x))}, np.column_stack([np.ones(60), x])
    for fit, power in (fl.glm("y ~ x", data, family="poisson"), 1), (fl.nls("y ~ exp(a + b * x)", data), 2):
        mean = np.exp(design @ fit.tidy()["estimate"].to_numpy())
        pulls = np.linalg.solve(design.T * mean**power @ design, design.T * mean ** (power - 1) * (data["y"] - mean))
        assert_columns(fit.with_errors("HC0").tidy(), {"std_error": np.linalg.norm(pulls, axis=1).tolist()})


@pytest.mark.parametrize("options", [{"kind": "HC3"}, {"kind": "cluster", "by": "plot"}, {"kind": "bootstrap"}])
def test_a_level_without_events_leaves_the_other_errors_as_they_are(options):
    rng = np.random.default_rng(0)
    data = pl.DataFrame({"g": [*"ab" * 30, *"c" * 10], "plot": np.arange(70) % 7, "x": rng.normal(size=70)})
    data = data.with_columns(y=np.append(rng.poisson(3, 60), np.zeros(10)))
    whole, rest = (fl.glm("y ~ x + g", rows, family="poisson").with_errors(**options) for rows in (data, data[:60]))
    found, expected = whole.tidy()["std_error"].to_numpy(), rest.tidy()["std_error"].to_numpy()
    assert found[:3] == pytest.approx(expected, rel=0.1 if options["kind"] == "bootstrap" else 1e-6)
    assert np.isnan(found[3]) and np.isnan(whole.test("gb = 0", "gc = 0").tidy()["p_value"].to_numpy()[0])
