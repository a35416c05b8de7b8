"""Curves without starts, against R's self-starting ones on series from its datasets package."""

import numpy as np
import pytest
from helpers import refused, words

import fitline as fl

ORANGE = {"x": [118, 484, 664, 1004, 1231, 1372, 1582], "y": [33, 69, 111, 156, 172, 203, 203]}
PINE = {"x": [3, 5, 10, 15, 20, 25], "y": [4.79, 11.37, 30.21, 44.4, 55.82, 64.1]}
CENSUS = {
    "x": np.arange(1790, 1971, 10),
    "y": [3.93, 5.31, 7.24, 9.64, 12.9, 17.1, 23.2, 31.4, 39.8, 50.2, 62.9, 76, 92, 105.7,
          122.8, 131.7, 151.3, 179.3, 203.2],
}  # fmt: skip
SUBJECT_1 = {
    "x": [0, 0.25, 0.57, 1.12, 2.02, 3.82, 5.1, 7.03, 9.05, 12.12, 24.37],
    "y": [0.74, 2.84, 6.57, 10.5, 9.66, 8.58, 8.36, 7.47, 6.89, 5.94, 3.28],
}
SUBJECT_2 = {
    "x": [0, 0.27, 0.52, 1, 1.92, 3.5, 5.02, 7.03, 9, 12, 24.3],
    "y": [0, 1.72, 7.91, 8.31, 8.33, 6.85, 6.08, 5.4, 4.55, 3.01, 0.9],
}
DNASE = {
    "conc": np.repeat([0.04882812, 0.1953125, 0.390625, 0.78125, 1.5625, 3.125, 6.25, 12.5], 2),
    "density": np.array([17, 18, 121, 124, 206, 215, 377, 374, 614, 609, 1019, 1001, 1334, 1364, 1730, 1710]) / 1000,
}
BLANKS = {"conc": [0, 0, *DNASE["conc"]], "density": [0.01, 0.012, *DNASE["density"]]}
HILL = "density ~ bottom + (top - bottom) / (1 + (ec50 / conc)^hill)"


def deviance(fit):
    return fit.glance()["deviance"][0]


@pytest.mark.parametrize(
    ("formula", "data", "squares"),
    [
        ("y ~ A * exp(-b2 * b3^x)", ORANGE, 321.354407332),
        ("y ~ A / (1 + b * exp(-k * x))", CENSUS, 276.771420886),
        ("y ~ A * (1 - exp(-exp(lrc) * x))", PINE, 43.5238322525),
    ],
)
def test_a_curve_without_starts_reaches_the_squares_of_r(formula, data, squares):
    fit = fl.nls(formula, data)
    assert deviance(fit) == pytest.approx(squares)
    assert "limit" not in words(fit.summary())


def test_a_negative_base_is_kept_where_the_data_do_alternate():
    x = np.arange(12.0)
    assert fl.nls("y ~ a * r^x", {"x": x, "y": 3 * (-0.8) ** x}).coef == pytest.approx({"a": 3, "r": -0.8})


def test_a_limit_that_fits_a_little_better_is_named():
    fit = fl.nls("y ~ A / (1 + exp((m - x) / s))", SUBJECT_2)
    assert deviance(fit) == pytest.approx(69.4496819222)
    step = np.var(SUBJECT_2["y"][2:]) * 9  # through the first two rows, and level from there
    assert f"to {step:.4g}" in words(fit.summary())


def test_data_that_never_level_off_are_refused():
    with refused("did not converge"):
        fl.nls("y ~ A * (1 - exp(-exp(lrc) * x))", {"x": np.arange(1.0, 11), "y": np.arange(1.0, 11) ** 1.5})


def test_of_equal_solutions_the_one_without_negatives_is_given_and_the_other_named(tmp_path):
    fit = fl.nls(HILL, DNASE)
    assert fit.coef["hill"] > 0
    other = f"bottom = {fit.coef['top']:.4g}, top = {fit.coef['bottom']:.4g}"
    assert other in words(fit.summary())
    fit.save(tmp_path / "fit.json")
    assert other in words(fl.load(tmp_path / "fit.json").summary())


@pytest.mark.parametrize("start", [{"hill": -1}, {"bottom": 2, "top": 0, "ec50": 4, "hill": -1}])
def test_a_start_chooses_the_branch(start):
    assert fl.nls(HILL, DNASE, start).coef["hill"] < 0


@pytest.mark.parametrize("data", [SUBJECT_1, SUBJECT_2])
@pytest.mark.parametrize("factor", ["ka / (V * (ka - ke))", "ke * ka / (Cl * (ka - ke))"])
def test_absorption_is_the_faster_rate(data, factor):
    fit = fl.nls(f"y ~ 4 * {factor} * (exp(-ke * x) - exp(-ka * x))", data)
    assert fit.coef["ka"] > fit.coef["ke"] > 0
    assert f"ka = {fit.coef['ke']:.4g}" in words(fit.summary())


def test_like_terms_come_in_rising_order_and_a_phase_in_its_first_turn():
    x, noise = np.linspace(0, 10, 60), np.random.default_rng(0).normal(0, 0.001, 60)
    decay = fl.nls("y ~ a * exp(-r * x) + b * exp(-s * x)", {"x": x, "y": 5 * np.exp(-2 * x) + np.exp(-x / 4) + noise})
    assert decay.coef == pytest.approx({"a": 1, "r": 0.25, "b": 5, "s": 2}, rel=0.01)
    wave = fl.nls("y ~ a * sin(w * x + phase)", {"x": x, "y": -2 * np.sin(1.3 * x + 1) + noise})
    assert wave.coef == pytest.approx({"a": 2, "w": 1.3, "phase": 1 + np.pi}, rel=0.01)


def test_a_blank_takes_the_limit_of_the_curve():
    fit = fl.nls(HILL, BLANKS)
    assert fit.tidy()["std_error"].to_list() == pytest.approx([0.01019953, 0.08496374, 0.3661657, 0.03861804], rel=1e-4)
    assert fit.predict({"conc": [0]})["fit"][0] == pytest.approx(fit.coef["bottom"])
    in_logs = fl.nls("density ~ A + (B - A) / (1 + exp((m - log(conc)) / s))", BLANKS)
    assert [deviance(fit), deviance(in_logs)] == pytest.approx([0.00499516639774] * 2)
    with refused("log(conc)", "row 1"):
        fl.nls("density ~ a + b * log(conc)", BLANKS)


def test_calibration_gives_the_stretch_around_the_estimate():
    fit = fl.nls(HILL, DNASE, weights="1/conc")
    found = fit.calibrate([0.5])
    low, estimate, high = found.tidy().select("conf_low", "estimate", "conf_high").row(0)
    band = fit.predict({"conc": [low, high]}, "prediction")
    assert low < estimate < high < 1.4
    assert [band["upper"][0], band["lower"][1]] == pytest.approx([0.5, 0.5])
    assert "takes in 0.500 again" in words(found)


def test_the_leave_one_out_error_is_that_of_refits():
    demand = {"x": [1, 2, 3, 4, 5, 7], "y": [8.3, 10.3, 19, 16, 15.6, 19.8]}
    found = fl.compare(fl.nls("y ~ A * (1 - exp(-k * x))", demand), fl.lm("y ~ x", demand))
    assert found.tidy()["loo_rmse"][0] == pytest.approx(3.0021649042)


@pytest.mark.parametrize(
    ("formula", "data", "name", "value"),
    [
        ("y ~ 200 * (1 - exp(-{} * x))", ORANGE, "k", 0.01),
        ("y ~ {} / (1 + b * exp(-k * x))", CENSUS, "A", 5000),
        ("y ~ A / (1 + b * exp(-{} * x))", CENSUS, "k", 0.08),
        ("y ~ A / (1 + {} * exp(-k * x))", CENSUS, "b", 1e18),
        ("y ~ A * exp(-b2 * {}^x)", ORANGE, "b3", 0.9999),
    ],
)
def test_a_parameter_held_far_away_gives_the_fit_with_that_number_written_in(formula, data, name, value):
    fit = fl.nls(formula.format(name), data)
    if len(fit.coef) == 1:
        held = np.sum((data["y"] - 200 * (1 - np.exp(-value * np.array(data["x"])))) ** 2)
    else:
        held = deviance(fl.nls(formula.format(value), data))
    gain = fit._fit.deviance_gain(list(fit.coef).index(name), value)
    assert gain == pytest.approx((held - deviance(fit)) / fit._fit.sigma**2)


def test_a_held_fit_that_does_not_converge_is_refused():
    fit = fl.nls("y ~ A * (1 - exp(-exp(lrc) * x))", PINE)._fit
    assert fit.deviance_gain(0, 0) == pytest.approx((np.sum(np.square(PINE["y"])) - fit.rss) / fit.sigma**2)
    with refused("A held at 2"):
        fit.deviance_gain(0, 2)
