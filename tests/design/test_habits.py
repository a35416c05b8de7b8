"""The functions and spellings that people bring from R, NumPy and patsy."""

import json
from pathlib import Path

import pytest

import fitline as fl

AIR = fl.dataset("airquality")
FROM_R = json.loads((Path(__file__).parents[1] / "reference" / "habits.json").read_text())["formulas"]


@pytest.mark.parametrize("formula", FROM_R)
def test_terms_and_estimates_are_those_of_r(formula, tmp_path):
    fit = fl.lm(formula, AIR)
    assert list(fit.coef) == list(FROM_R[formula])
    assert fit.coef == pytest.approx(FROM_R[formula], rel=1e-9)
    assert fl.lm(formula, [AIR[:70], AIR[70:]]).coef == pytest.approx(FROM_R[formula], rel=1e-9)
    fit.save(tmp_path / "fit.json")
    again = fl.load(tmp_path / "fit.json").predict(AIR[:4])["fit"]
    assert again.to_list() == pytest.approx(fit.fitted()[:4].to_list())


@pytest.mark.parametrize(
    ("given", "in_r"),
    [
        ("np.log(Ozone) ~ numpy.sqrt(Wind) + C(Month)", "log(Ozone) ~ sqrt(Wind) + factor(Month)"),
        ("Ozone ~ C(Month, Treatment(reference=7))", "Ozone ~ factor(Month, ref = 7)"),
        ("Ozone ~ C(Month, Treatment('7')) + np.square(Wind)", 'Ozone ~ factor(Month, ref = "7") + I(Wind^2)'),
        (
            "Ozone ~ np.power(Temp - 50, 1/2) + np.sin(np.pi * Day/31)",
            "Ozone ~ I((Temp - 50)^(1/2)) + sin(pi * Day/31)",
        ),
        ("Ozone ~ np.where(Day > 9, np.maximum(Temp, 70), 0)", "Ozone ~ ifelse(Day > 9, pmax(Temp, 70), 0)"),
        ("Ozone ~ cut(Temp, [0, 80, np.inf])", "Ozone ~ cut(Temp, c(0, 80, Inf))"),
    ],
)
def test_a_python_spelling_is_the_r_one(given, in_r):
    fit = fl.lm(given, AIR)
    assert fit.formula == in_r
    assert fit.coef == fl.lm(in_r, AIR).coef


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Ozone ~ cut(Temp, c(60, 80, 100))", "Temp is 59 in row 8, which is in no interval"),
        ("Ozone ~ cut(Temp, c(57, 80, 100))", "include.lowest=TRUE"),
        ("Ozone ~ cut(Temp, c(60, 80, 100), labels=FALSE)", "in no interval"),
        ("Ozone ~ cut(log(Temp - 60), c(-9, 2, 9))", "needs positive values, but row 8"),
        ("Ozone ~ cut(Temp, c(0, 80, 100), labels=c('a'))", "2 intervals"),
        ("Ozone ~ cut(Temp, c(0, 0, 100))", "distinct breaks"),
        ("Ozone ~ cut(Temp)", "distinct breaks"),
        ("Ozone ~ ifelse(Day > 3, 'a', 1)", "either numbers or labels"),
        ("Ozone ~ ifelse(Day > 3, 1)", "takes x, yes and no"),
        ("Ozone ~ ifelse(Day > 3, log(Temp - 60), sqrt(-Day))", r"sqrt\(-Day\) needs"),
        ("Ozone ~ ifelse(is.na(Solar.R), 0, Solar.R)", "only in subset"),
        ("Ozone ~ C(Month, Sum)", "treatment coding only"),
        ("Ozone ~ I(60 < Temp < 80)", "chains comparisons"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(fl.FitlineError, match=message):
        fl.lm(formula, AIR)


def test_a_number_of_intervals_is_frozen_in_the_fit():
    fit = fl.lm("Ozone ~ 0 + cut(Temp, 4)", AIR)
    means = list(FROM_R["Ozone ~ 0 + cut(Temp, 4)"].values())
    assert fit.predict({"Temp": [60, 61, 95]})["fit"].to_list() == pytest.approx([means[0], means[0], means[3]])
    with pytest.raises(fl.DataError, match="The fitted rows set them"):
        fit.predict({"Temp": 110})
    with pytest.raises(fl.FormulaError, match="each group other intervals"):
        fl.lm_by("Ozone ~ cut(Temp, 2)", AIR, "Month")


def test_a_term_is_found_by_its_python_spelling():
    fit = fl.lm("Ozone ~ np.log(Temp) + C(Month)", AIR)
    assert fit.coef["np.log(Temp)"] == fit.coef["log(Temp)"]
    assert fit.test("np.log(Temp) = 0").tidy()["p_value"][0] == pytest.approx(fit.p_values["log(Temp)"])
    assert fit.slopes("np.log(Temp)").tidy()["estimate"][0] == pytest.approx(fit.coef["log(Temp)"])
    assert fit.means("C(Month)").tidy().equals(fit.means("Month").tidy())


@pytest.mark.parametrize("formula", [formula for formula in FROM_R if "~ 0 + cut(Temp," in formula])
def test_the_means_of_intervals_are_their_coefficients(formula):
    means = fl.lm(formula, AIR).means("Temp").tidy()
    assert means["estimate"].to_list() == pytest.approx(list(FROM_R[formula].values()))
