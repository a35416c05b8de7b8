"""A few rows against a curve, what rows do to the fit, and what only looks like either."""

import numpy as np
import pytest

import fitline as fl
from fitline.analysis.check.projection import Projection
from fitline.analysis.check.trimmed import joint_shift, rows_apart


def cooks_distance(fit):
    return fit.check().tidy().filter(assumption="influence")["statistic"].item()


def far_cluster(seed=0):
    """The first six rows lie together, far along x and far below the line."""
    rng = np.random.default_rng(seed)
    x, g = rng.uniform(0, 10, 50), np.array(list("abcd"))[np.arange(50) % 4]
    g[-2:] = "e"
    y = x + rng.normal(size=50)
    x[:6], y[:6] = rng.normal(18, 0.3, 6), rng.normal(3, 0.5, 6)
    return {"x": x, "g": g, "y": y + 3 * (g == "a")}


@pytest.mark.parametrize("seed", range(3))
def test_a_far_cluster_is_no_curve(seed):
    check = fl.lm("y ~ x + g", far_cluster(seed)).check()
    assert sorted(check["outliers"].rows) == [1, 2, 3, 4, 5, 6]
    assert check["outliers"].verdict == "concern" and check["influence"].verdict == "concern"
    assert check["linearity"].verdict == "ok"
    assert "Together, rows 1, 2, 3, 4, 5 and 6 pull" in check["influence"].message


def test_a_run_of_years_in_another_unit():
    year = np.arange(24.0)
    calls = 5 + year + np.random.default_rng(0).normal(size=24)
    calls[14:20] *= 7
    check = fl.lm("calls ~ year", {"year": year, "calls": calls}).check()
    assert sorted(check["outliers"].rows) == [15, 16, 17, 18, 19, 20]
    assert "linearity" not in check.concerns


def test_the_numbers_are_those_of_a_fit_without_the_rows():
    data = far_cluster()
    design, y = np.column_stack([np.ones(50), data["x"]]), data["y"] - 3 * (data["g"] == "a")
    whole = Projection.of(np.linalg.qr(design)[0].T, y, np.ones(50, bool))
    apart = rows_apart(whole)
    assert sorted(apart.rows) == list(range(6))
    without, rss = np.linalg.lstsq(design[6:], y[6:])[:2]
    own = design[apart.rows]
    variances = rss / 42 * (1 + np.diag(own @ np.linalg.inv(design[6:].T @ design[6:]) @ own.T))
    assert apart.t == pytest.approx((y[apart.rows] - own @ without) / np.sqrt(variances))
    moved = design @ (np.linalg.lstsq(design, y)[0] - without)
    assert joint_shift(whole, apart.rows) @ whole.basis == pytest.approx(moved, abs=1e-5)


@pytest.mark.parametrize("shape", [np.exp, np.square, np.log, lambda x: 1 / x, lambda x: np.exp(3 * x)])
def test_a_curve_stays_a_curve(shape):
    x = np.linspace(0.2, 4, 25)
    y = shape(x) + 0.03 * shape(x).std() * np.random.default_rng(0).normal(size=25)
    assert fl.lm("y ~ x", {"x": x, "y": y}).check().concerns[0] == "linearity"


def test_a_gross_row_is_an_outlier_beside_a_faint_bend():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 200)
    y = x + 0.045 * (x - 5) ** 2 + rng.normal(size=200)
    x[0], y[0] = 40, -30
    check = fl.lm("y ~ x", {"x": x, "y": y}).check()
    assert check["outliers"].verdict == "concern" and check["outliers"].rows[0] == 1


def test_a_row_that_moves_the_fit_is_named_whatever_the_verdict():
    x = np.append(np.linspace(0, 1, 20), 3)
    y = np.append(np.resize([1.0, -1, -1, 1], 20), 4)
    fit = fl.lm("y ~ x", {"x": x, "y": y})
    found = fit.check()["influence"]
    assert (found.verdict, found.rows) == ("ok", (21,))
    assert cooks_distance(fit) == pytest.approx(fit.augment()[".cooksd"][20])
    assert cooks_distance(fit) > 1
    assert "No single row" not in found.message


def test_a_frequency_has_the_influence_of_one_case():
    table = {"x": np.repeat([0.0, 1, 2, 3], 2), "y": np.tile([0, 1], 4), "n": [80, 20, 60, 40, 45, 55, 20, 80]}
    cases = {name: np.repeat(table[name], table["n"]) for name in "xy"}
    fit = fl.glm("y ~ x", table, family="binomial", weights="n")
    found = fit.check()["influence"]
    distances = fl.glm("y ~ x", cases, family="binomial").augment()[".cooksd"]
    assert (found.verdict, found.rows) == ("ok", ())
    assert cooks_distance(fit) == pytest.approx(distances.max(), rel=1e-4)


def test_overdispersion_makes_no_outliers_and_hides_no_gross_one():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=150)
    wide = fl.glm("y ~ x", {"x": x, "y": rng.poisson(rng.gamma(4, 10 * np.exp(x)))}, family="poisson").check()
    assert wide.concerns == ["constant_variance"]
    assert not wide["outliers"].rows and not wide["influence"].rows
    y = rng.poisson(5 * np.exp(x))
    y[9] = 90
    assert fl.glm("y ~ x", {"x": x, "y": y}, family="poisson").check()["outliers"].rows == (10,)


def test_a_funnel_about_the_right_curve_is_no_bend():
    rng = np.random.default_rng(1)
    for _ in range(8):
        x = rng.lognormal(3, 0.55, 300)
        data = {"x": x, "y": 0.1 * x**2.4 * rng.lognormal(0, 0.25, 300)}
        check = fl.nls("y ~ a * x^b", data, start={"a": 0.1, "b": 2.4}).check()
        assert "constant_variance" in check.concerns and "linearity" not in check.concerns
