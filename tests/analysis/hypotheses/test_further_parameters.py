"""Ratio tests of extra zeros, and of the errors' own parameters."""

import pytest
from helpers import refused
from scipy.stats import chi2
from selection_results import DATA, R

import fitline as fl


def counts(zeros, right="x"):
    return fl.glm(f"sparse ~ {right}", DATA, family="poisson", zeros=zeros)


def test_extra_zeros_are_tested_at_their_boundary_and_their_terms_are_not():
    found, known = fl.anova(counts(None), counts("~ 1"), counts("~ z")).tidy(), R["zeros"]
    gains = 2 * (known["constant"] - known["plain"]), 2 * (known["whole"] - known["constant"])
    assert found["p_value"].to_list()[1:] == pytest.approx([chi2.sf(gains[0], 1) / 2, chi2.sf(gains[1], 1)], 1e-5, 0)


def test_zeros_that_are_not_nested_are_refused():
    with refused("zeros='~ 1' first"):
        fl.anova(counts(None), counts("~ z"))
    for large in counts("~ f"), counts(None, "x * f"):
        with refused("not nested"):
            fl.anova(counts("~ z"), large)


def test_a_spread_is_tested_by_maximum_likelihood():
    spread = fl.gls("y ~ x", DATA, variance="power(x)")
    found = fl.anova(fl.lm("y ~ x", DATA), spread).tidy()
    assert found.select("df", "statistic").row(1) == pytest.approx((1, R["spread"]), rel=1e-6)
    for other in fl.gls("y ~ x", DATA, variance="by(f)"), fl.gls("y ~ x + f", DATA, ar1="t"), fl.lm("y ~ x * f", DATA):
        with refused("not nested"):
            fl.anova(spread, other)
