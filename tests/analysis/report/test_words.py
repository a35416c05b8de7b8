"""Findings in words. Their numbers are R's, or those of the fit's own tables, which are tested against R."""

import datetime
import html
import re

import numpy as np
import pytest

import fitline as fl
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.report.words import finding
from fitline.data.numerals import p_in_words
from fitline.fit.labelling import labelling

NUMBER = r"[−+]?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?"


def said(fit, labels=None):
    return finding(Grid(fit._fit), 0.95, labelling(labels, fit._fit))


def numbers(text, after):
    found = re.findall(NUMBER, re.sub(r"95% CI|χ²", "", text.split(after, 1)[1]))
    return [float(one.replace(",", "").replace("−", "-")) for one in found]


def row(table, key, column="term"):
    return next(one for one in table.to_dicts() if one[column] == key)


def limits(one):
    return np.array([one["estimate"], one["conf_low"], one["conf_high"]])


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    x, effort, noise = rng.uniform(size=240), rng.uniform(1, 9, 240), rng.normal(size=240)
    kind, block = np.tile(["oak", "ash", "elm"], 80), np.repeat(list("ABCD"), 60)
    shift = np.tile([0, 0.5, 1], 80)
    counts = rng.poisson(effort * np.exp(x + shift))
    dead = rng.binomial(10, 1 / (1 + np.exp(1 - x)))
    return {
        "x": x,
        "effort": effort,
        "kind": kind,
        "block": block,
        "plot": np.repeat(np.arange(20), 12),
        "y": 3 * x + 2 * shift + noise + np.repeat(rng.normal(size=20), 12),
        "fan": 6 * x * shift + noise,
        "n": counts,
        "seen": counts * (rng.uniform(size=240) > x * 0.7),
        "dead": dead,
        "alive": 10 - dead,
    }


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("Ozone ~ Temp", "increase of 1 in Temp was associated with an increase of 2.43 in Ozone (95% CI 1.97 to 2.89"),
        ("Ozone ~ Wind", "a decrease of 5.55 in Ozone (95% CI 4.18 to 6.92; t(114) = −8.04, p < 0.001)"),
        ("log10(Ozone) ~ Temp", "an increase of 6.98% in Ozone"),  # R's slope for log(Ozone) is 0.0675
        ("Ozone ~ log(Wind)", "Each doubling of Wind was associated with"),
        ("Ozone ~ log(Temp)", "Each increase of 10% in Temp"),
        ("Ozone ~ poly(Wind, 2)", "was fitted as a curve (whole curve: F(2, 113) ="),
        ("Ozone ~ factor(Month)", "differences in Ozone among the levels of Month (F(4, 111) = 8.54, p < 0.001)"),
        ("Ozone ~ 0 + factor(Month)", "among the levels of Month (F(4, 111) = 8.54, p < 0.001)"),
        ("Ozone ~ Day", "There was no clear change in Ozone with each increase of 1 in Day (estimate −0.0499,"),
    ],
)
def test_the_finding_in_words(air, formula, expected):
    assert expected in " ".join(said(fl.lm(formula, air)))


def test_slopes_that_do_not_clearly_differ_are_not_listed():
    fit = fl.lm("body_mass ~ flipper_len * species + sex", fl.dataset("penguins"))
    first, slope, *_ = said(fit)
    assert "did not clearly differ" in first and "F(2, 326) = 2.55, p = 0.080" in first
    expected = 10 * limits(fit.slopes("flipper_len").tidy().to_dicts()[0])
    assert numbers(slope, "with an increase of")[:3] == pytest.approx(expected, rel=5e-3)


def test_slopes_that_differ_are_each_given(rows):
    fit = fl.lm("fan ~ x * kind", rows)
    first, slopes = said(fit)
    assert first.startswith("The slope of fan on x differed between the levels of kind")
    expected = 0.1 * limits(row(fit.slopes("x", by="kind").tidy(), "elm", "kind"))
    assert numbers(slopes.split("kind = elm")[1], "with an increase of")[:3] == pytest.approx(expected, rel=5e-3)


@pytest.mark.filterwarnings("ignore:.*overdispersed")
@pytest.mark.parametrize(
    "fitted",
    [
        lambda rows: fl.lm("y ~ block + kind + x", rows),
        lambda rows: fl.lm("y ~ block + kind + x", rows).with_errors("HC3"),
        lambda rows: fl.glm("n ~ block + kind + x", rows, family="poisson"),
        lambda rows: fl.glm("n ~ block + kind + x", rows, family="quasipoisson"),
        lambda rows: fl.glm("n ~ block + kind + x", rows, family="negative_binomial"),
        lambda rows: fl.glm("seen ~ block + kind + x", rows, family="poisson", zeros="~ x"),
        lambda rows: fl.gls("y ~ block + kind + x", rows, variance="by(kind)"),
        lambda rows: fl.lmer("y ~ block + kind + x + (1 | plot)", rows),
        lambda rows: fl.glmer("n ~ block + kind + x + (1 | plot)", rows, family="poisson"),
    ],
)
def test_a_factor_has_the_test_of_the_table_and_blocks_come_last(rows, fitted):
    fit = fitted(rows)
    table, (kind, slope, block, *_) = fit.anova(type=2).tidy(), said(fit)
    for text, term in (kind, "kind"), (block, "block"):
        statistic = float(re.search(rf"\) = ({NUMBER})", text)[1].replace(",", ""))
        expected = row(table, term)
        chi_square_as_f = fit._fit.kind == "glmer" and "(F(" in text
        assert statistic == pytest.approx(expected["statistic"] / (expected["df"] if chi_square_as_f else 1), abs=0.006)
        assert p_in_words(expected["p_value"]) in text
    assert block.startswith("The model also allowed for block (")
    step = 0.1 * limits(row(fit.tidy(), "x"))
    expected = step if fit._fit.family.normal else 100 * np.expm1(step)
    assert numbers(slope, "with an increase of")[:3] == pytest.approx(expected, rel=5e-3)


def test_the_furthest_levels_have_the_interval_of_pairs(rows):
    fit = fl.lm("y ~ kind + x", rows)
    expected = limits(row(fit.means("kind").pairs().tidy(), "elm - oak", "contrast"))
    assert numbers(said(fit)[0], "higher by")[:3] == pytest.approx(expected, rel=5e-3)


@pytest.mark.filterwarnings("ignore:.*overdispersed")
def test_extra_zeros_have_their_own_odds(rows):
    fit = fl.glm("seen ~ kind + offset(log(effort))", rows, family="poisson", zeros="~ x")
    [text] = [one for one in said(fit) if "odds of an extra zero" in one]
    expected = 100 * np.expm1(0.1 * limits(fit.tidy().to_dicts()[-1]))
    assert numbers(text, "with an increase of")[:3] == pytest.approx(expected, rel=5e-3)


def test_an_offset_makes_a_rate_and_is_no_part_of_a_slope(rows):
    fit = fl.glm("n ~ kind + x + effort + offset(log(effort))", rows, family="poisson")
    [text] = [one for one in said(fit) if "1 in effort" in one]
    assert "the rate of n per unit of effort" in text
    expected = 100 * np.expm1(limits(row(fit.tidy(), "effort")))
    assert numbers(text, "estimate")[:3] == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize(
    ("scale", "words", "step"),
    [(1, "0.1", 0.1), (20, "1", 1), (3e-4, "0.0001", 1e-4), (5e6, "1,000,000", 1e6), (5e-9, "1e-09", 1e-9)],
)
def test_the_step_suits_the_range(rows, scale, words, step):
    fit = fl.lm("y ~ x", {"x": rows["x"] * scale, "y": rows["y"]})
    [text] = said(fit)
    assert text.startswith(f"Each increase of {words} in x ")
    assert numbers(text, "with an increase of")[:3] == pytest.approx(step * limits(row(fit.tidy(), "x")), rel=5e-3)


@pytest.mark.parametrize(("span", "words", "step"), [(20, "one week", 7), (2000, "one year", 365.25)])
def test_dates_step_by_the_calendar(rows, span, words, step):
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(int(span * x)) for x in rows["x"]]
    fit = fl.lm("y ~ day", {"day": days, "y": rows["y"]})
    assert numbers(said(fit)[0], f"{words} in day")[:3] == pytest.approx(
        step * limits(row(fit.tidy(), "day")), rel=5e-3
    )


def test_two_counts_are_named_as_outcomes_and_by_their_labels(rows):
    fit = fl.glm("cbind(dead, alive) ~ x", rows, family="binomial")
    assert "in the odds of dead rather than alive (" in said(fit)[0]
    text = said(fit, {"dead": "death", "alive": "survival", "x": "dose"})[0]
    assert "0.1 in dose" in text and "the odds of death rather than survival" in text


def test_a_parameter_by_level_has_the_test_of_its_difference(rows):
    fit = fl.nls("n ~ a[kind] * exp(b * x)", rows)
    expected = fit.test(["`a[ash]` = `a[elm]`", "`a[ash]` = `a[oak]`"]).tidy()["statistic"][0]
    assert numbers(said(fit)[0], ") =")[0] == pytest.approx(expected, abs=0.006)


def test_a_major_axis_is_given_by_its_slope(rows):
    fit = fl.sma("y ~ x", rows, slope=2)
    line, test = said(fit)
    assert numbers(line, "to x was")[:3] == pytest.approx(limits(row(fit.tidy(), "x")), rel=5e-3)
    assert test.startswith("The slope differed from 2 (t(238) =")


def test_a_narrow_interval_gets_enough_digits():
    x, noise = np.random.default_rng(0).normal(size=(2, 100))
    [sentence] = said(fl.lm("y ~ x", {"x": x, "y": 2 * x + 1e-4 * noise}))
    estimate, low, high = numbers(sentence, "with an increase of")[:3]
    assert low < estimate < high


def test_the_methods_name_the_intervals_the_groups_and_the_failures(rows, tmp_path):
    fit = fl.lmer("n ~ x + (1 | plot)", rows)
    fit.report(tmp_path / "report.html")
    [text] = re.findall(r"We fitted .*?fitline \d", html.unescape((tmp_path / "report.html").read_text()))
    assert "grouped by plot (20 groups, each with a random intercept)" in text and "t distribution" in text
    assert re.search(r"raised concerns about [^.]*normality", text)
