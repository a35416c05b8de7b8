"""An additive model in words, tables and R."""

import re

import numpy as np
import pytest

import fitline as fl
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.report.words import finding
from fitline.render.reproduce import r_lines


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    x, z, noise = rng.uniform(size=400), rng.uniform(size=400), rng.normal(size=400) / 10
    month, kind = rng.integers(1, 13, 400), rng.choice(["a", "b"], 400)
    return {
        "x": x,
        "z": z,
        "month": month,
        "kind": kind,
        "plot": rng.integers(0, 20, 400),
        "season": np.cos((month - 7) * np.pi / 6) + noise,
        "split": np.where(kind == "a", 2 * x, 0) + noise,
        "hill": -8 * ((x - 0.3) ** 2 + (z - 0.6) ** 2) + noise,
    }


def words(formula, rows):
    return " ".join(finding(Grid(fl.gam(formula, rows)._fit), 0.95))


def test_a_cycle_has_a_peak_and_a_trough(rows):
    text = words("season ~ s(month, bs='cc', period=12)", rows)
    peak, trough = map(float, re.findall(r"near ([\d.]+)", text))
    assert peak == pytest.approx(7, abs=0.3) and trough == pytest.approx(1, abs=0.3) and "by about 2.0" in text


def test_each_level_has_its_own_words(rows):
    text = words("split ~ kind + s(x, by=kind)", rows)
    assert re.search(r"For kind = a, as x went from \S+ to \S+, split rose by about 2.0", text)
    assert re.search(r"For kind = b, as x went from \S+ to \S+, split showed no clear change", text)


def test_a_surface_peaks_where_the_truth_does(rows):
    x, z = re.search(r"peaked near x = ([\d.]+) and z = ([\d.]+)", words("hill ~ s(x, z)", rows)).groups()
    assert (float(x), float(z)) == pytest.approx((0.3, 0.6), abs=0.08)


def test_a_surface_is_not_said_to_change_along_a_variable_that_does_nothing(rows):
    assert words("season ~ te(x, month)", rows).count("season showed no clear change") == 2


def test_the_slope_of_a_smooth_is_the_derivative_of_its_predictions(rows):
    fit = fl.gam("hill ~ s(x) + s(z)", rows)
    below, above = fit.predict({"x": [0.699, 0.701], "z": [0.5, 0.5]})["fit"]
    assert fit.slopes("x", at={"x": 0.7}).tidy()["estimate"][0] == pytest.approx((above - below) / 0.002, rel=1e-4)


def test_tables_and_tests_know_a_smooth_only_as_a_whole(rows):
    fit = fl.gam("split ~ kind + s(x, by=kind)", rows)
    table = fl.table(fit).tidy()
    assert table["term"].to_list() == ["(Intercept)", "kindb", "s(x):kinda", "s(x):kindb"]
    assert table["p_value"].to_list()[2:] == fit.smooths().tidy()["p_value"].to_list()
    assert fit.test("kindb = 0").tidy()["p_value"][0] == pytest.approx(table["p_value"][1], abs=0)
    with pytest.raises(fl.FitlineError):
        fit.test("`s(x, by = kind).1:kinda` = 0")


def test_the_report_writes_periods_and_random_terms_as_mgcv_does(rows, tmp_path):
    fit = fl.gam("season ~ s(month, bs='cc', period=12) + (1 | plot)", rows)
    call = 's(month, bs = "cc") + s(plot_group, bs = "re"), data = data, knots = list(month = c(1, 13))'
    assert call in r_lines(fit._fit)
    fit.report(tmp_path / "report.html")
    assert "a cyclic cubic regression spline (k = 10, period 12)" in (tmp_path / "report.html").read_text()


def test_a_bound_of_one_is_not_given_as_a_p_value(rows):
    text = words("season ~ te(x, month) + s(x, by=z)", rows)
    assert "season showed no clear change." in text and "p = 1" not in text
