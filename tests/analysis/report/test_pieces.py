"""Sentences on thresholds, subsets and inner interactions. The data are made with known effects."""

import re

import numpy as np
import pytest

import fitline as fl
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.report.words import finding
from fitline.render.methods import methods

X = np.tile(np.arange(21.0), 4)
NOISE = np.repeat([-0.1, 0.1, -0.2, 0.2], 21)  # it sums to zero at each x, so the estimates are exact


def said(fit):
    return " ".join(finding(Grid(fit._fit), 0.95))


@pytest.mark.parametrize(
    ("term", "mean", "expected"),
    [
        ("ifelse(x > 18, 1, 0)", 3 * (X > 18), ["higher by 3.00 for x > 18 than for x ≤ 18"]),
        ("I(x < 4)", 3 * (X < 4), ["lower by 3.00 for x ≥ 4 than for x < 4"]),
        ("I(x > 0)", 3 * (X > 0), ["higher by 3.00 for x > 0 than for x = 0"]),
        ("I(x == 7)", 3 * (X == 7), ["higher by 3.00 for x = 7 than for x < 7 or x > 7"]),
        ("I(x >= 5 & x < 9)", 3 * ((X >= 5) & (X < 9)), ["higher by 3.00 for 5 ≤ x < 9 than for x < 5 or x ≥ 9"]),
        ("pmax(x - 17, 0)", 2 * np.maximum(X - 17, 0), ["x < 17, the model allowed no slope", "x > 17, each.* 2.00"]),
        ("pmin(x, 17)", 2 * np.minimum(X, 17), ["x < 17, each.*an increase of 2.00", "x > 17, the model allowed no"]),
        ("abs(x - 3)", 2 * abs(X - 3), ["x < 3, each[^.]*a decrease of 2.00", "x > 3, each[^.]*an increase of 2.00"]),
        ("x + I(x > 9)", X - 5 * (X > 9), ["an increase of 1.00", "x = 9 from below[^.]*a decrease of 5.00"]),
        ("pmax(x / 10 - 1.9, 0)", np.maximum(X - 19, 0), ["in pieces.*The table of coefficients describes them.$"]),
    ],
)
def test_a_threshold_is_described_on_each_side(term, mean, expected):
    text = said(fl.lm(f"y ~ {term}", {"x": X, "y": mean + NOISE}))
    assert all(re.search(pattern, text) for pattern in expected), text


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("ifelse(y > 10, 1, 0)", "an increase of .* in the odds that y > 10 \\("),
        ("ifelse(y > 10, 0, 1)", "a decrease of .* in the odds that y > 10 was false"),
        ("ifelse(y > 10, 'big', 'small')", "a decrease of .* in the odds that y > 10 was false"),
    ],
)
def test_an_outcome_made_by_ifelse_is_named_by_its_condition(response, expected):
    assert re.search(expected, said(fl.glm(f"{response} ~ x", {"x": X, "y": X + 30 * NOISE}, family="binomial")))


def test_an_inner_interaction_is_tested_wherever_zero_lies():
    rng = np.random.default_rng(1)
    rows = {name: rng.normal(size=90) for name in "xy"} | {"a": rng.choice(["u", "v"], 90), "g": np.arange(90) % 9}
    rows |= {"b": rng.choice(["p", "q"], 90), "y": rows["y"] + rows["g"]}

    def tests(fit):
        return re.findall(r"interaction: [^)]*\)[^)]*", said(fit))

    assert tests(fl.gls("y ~ a * b * x", rows)) == tests(fl.lm("y ~ a * b * x", rows))
    here, moved = (tests(fl.lmer("y ~ a * b * x + (1 | g)", rows | {"x": rows["x"] + by})) for by in (0, 5))
    assert len(here) == 4
    assert here == moved


def test_the_methods_say_which_rows_were_chosen():
    text = methods(fl.lm("y ~ x", {"x": X, "y": X + NOISE}, subset="x > 10")._fit, 0.95)
    assert "restricted to those with x > 10 (40 of the 84 observations)" in text


def test_a_report_with_extra_zeros_has_a_table_of_terms(tmp_path):
    rng = np.random.default_rng(2)
    counts = rng.poisson(np.exp(1 + X / 20)) * (rng.uniform(size=84) > 0.3)
    fl.glm("n ~ x", {"x": X, "n": counts}, family="poisson", zeros="~ x").report(tmp_path / "report.html")
    assert "Type II tests" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_slope_is_given_on_each_side_of_its_partners_threshold():
    z = np.random.default_rng(3).normal(size=21)[X.astype(int)] + np.repeat([0, 0, 1, 1], 21)
    text = said(fl.lm("y ~ z * I(x > 17)", {"x": X, "z": z, "y": np.where(X > 17, -2, 3) * z + NOISE}))
    assert re.search(r"For x ≤ 17, each[^.]*an increase of 3.00.*For x > 17, each[^.]*a decrease of 2.00", text)
