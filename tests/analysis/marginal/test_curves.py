"""A curve's derivative, and where it is said to rise or fall."""

import datetime

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import fitline as fl
from fitline.analysis.marginal.curves import Curve
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.marginal.spans import Spans
from fitline.analysis.report.words import finding


def curve_of(fit, name="x", **context):
    return Curve(spans=Spans(Grid(fit._fit), name), context=context, fixed={}, level=0.95)


def test_the_slope_is_the_derivative_even_among_crowded_knots():
    rng = np.random.default_rng(0)
    x = np.append(0, rng.lognormal(sigma=2.5, size=300))
    fit = fl.lm("y ~ ns(x, 6)", {"x": x, "y": np.log1p(x) + rng.normal(size=301)})
    knots, at = np.quantile(x, np.linspace(0, 1, 7)), [0.05, 0.5, 3.0, 100.0]
    exact = CubicSpline(knots, np.asarray(fit.predict({"x": knots})["fit"]), bc_type="natural")
    assert fit.slopes("x", at={"x": at}).tidy()["estimate"].to_list() == pytest.approx(exact(at, 1), rel=1e-4)


def test_a_spline_without_knots_has_the_slopes_of_a_polynomial(air):
    at = {"Wind": [4, 12]}
    spline, cubic = (fl.lm(f"Ozone ~ {term}", air) for term in ("bs(Wind)", "poly(Wind, 3)"))
    for name in ("estimate", "conf_low", "conf_high"):
        expected = list(cubic.slopes("Wind", at=at).tidy()[name])
        assert list(spline.slopes("Wind", at=at).tidy()[name]) == pytest.approx(expected, rel=1e-5)
    assert len(cubic.slopes("Wind").tidy()) == 1 and len(spline.slopes("Wind").tidy()) >= 10
    with pytest.raises(fl.FitlineError, match="Ask for the slope of Wind"):
        spline.slopes("bs(Wind)")


def test_the_test_of_a_curve_is_that_of_its_term(air):
    fit = fl.lm("Ozone ~ Temp + ns(Wind, 3)", air)
    assert curve_of(fit, "Wind").p_value == pytest.approx(list(fit.anova().tidy()["p_value"])[1], rel=1e-6)


def test_flat_parts_are_rarely_said_to_rise_or_fall():
    rng, wrong, found = np.random.default_rng(1), np.zeros(2), 0
    for _ in range(100):
        x, noise = rng.uniform(size=150), rng.normal(size=150)
        wrong[0] += bool(curve_of(fl.lm("y ~ ns(x, 6)", {"x": x, "y": noise})).stretches)
        bent = curve_of(fl.lm("y ~ ns(x, 6)", {"x": x, "y": 50 * np.maximum(x - 0.6, 0) ** 2 + noise})).stretches
        wrong[1] += any(not one.rises or one.start < 0.5 for one in bent)
        found += any(one.rises and one.end > 0.9 for one in bent)
    assert wrong.max() <= 8 and found >= 95


def test_each_level_is_described_within_its_own_rows():
    fit = fl.lm("Petal.Length ~ Species * ns(Sepal.Length, 2)", fl.dataset("iris"))
    words = " ".join(finding(Grid(fit._fit), 0.95))
    assert "For Species = setosa, as Sepal.Length went from 4.3 to 5.8, Petal.Length showed no clear change" in words
    table = fit.slopes("Sepal.Length").tidy()
    assert max(x for x, kind in zip(table["Sepal.Length"], table["Species"], strict=True) if kind == "setosa") <= 5.8
    assert len(fit.slopes("Sepal.Length").plot().axes) == 3


def test_dates_stay_dates():
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in range(200)]
    y = 0.1 * np.arange(200) + np.random.default_rng(0).normal(size=200) / 10
    fit = fl.lm("y ~ ns(day, 3)", {"day": days, "y": y})
    assert finding(Grid(fit._fit), 0.95) == [
        "As day went from 2020-01-01 to 2020-07-18, y rose by about 20 (p < 0.001)."
    ]
    table = fit.slopes("day", at={"day": ["2020-03-01", days[100]]}).tidy()
    assert table["day"].to_list() == ["2020-03-01", "2020-04-10"]
    assert table["estimate"].to_list() == pytest.approx([0.1, 0.1], abs=0.002)
    assert fit.slopes("day").tidy()["day"][0].startswith("2020-01")
