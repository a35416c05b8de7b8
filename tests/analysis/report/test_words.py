"""Findings in words."""

import numpy as np
import pytest

import fitline as fl
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.report.words import finding


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("Ozone ~ Temp", "Each further unit of Temp goes with 2.43 more Ozone, 95% CI 1.97 to 2.89."),
        ("Ozone ~ Wind", "5.55 less Ozone, 95% CI 4.18 to 6.92"),
        ("log10(Ozone) ~ Temp", "6.98% more Ozone"),  # R's slope for log(Ozone) is 0.0675
        ("Ozone ~ log(Wind)", "Each doubling of Wind goes with"),
        ("Ozone ~ poly(Wind, 2)", "The relation with Wind is curved."),
        ("Ozone ~ factor(Month)", "Having Month 7 rather than 5 goes with 35.5 more Ozone"),
        ("Ozone ~ Temp * factor(Month)", "Where Month is 8, each further unit of Temp"),
        ("Ozone ~ Day", "the direction is not settled"),
    ],
)
def test_the_finding_in_words(air, formula, expected):
    assert expected in " ".join(finding(Grid(fl.lm(formula, air)._fit), 0.95))


def test_a_narrow_interval_gets_enough_digits():
    x, noise = np.random.default_rng(0).normal(size=(2, 100))
    [sentence] = finding(Grid(fl.lm("y ~ x", {"x": x, "y": 2 * x + 1e-4 * noise})._fit), 0.95)
    low, _, high = sentence.removesuffix(".").split()[-3:]
    assert float(low) < float(high)
