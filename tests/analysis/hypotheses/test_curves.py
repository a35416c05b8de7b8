"""F tests between curves."""

import pytest
from helpers import refused
from selection_results import DATA, R

import fitline as fl


def model(right):
    return fl.nls(f"y ~ {right}", DATA) if "a" in right.replace("factor", "") else fl.lm(f"y ~ {right}", DATA)


@pytest.mark.parametrize("small", ["a * x", "0 + x"])
def test_the_f_test_is_that_of_r(small):
    for fits in (model(small), model("a * x^b")), (model("a * x^b"), model(small)):
        assert fl.anova(*fits).tidy().select("statistic", "p_value").row(1) == pytest.approx(R["curves"], rel=1e-6)


@pytest.mark.parametrize(
    ("small", "large", "df"),
    [
        ("a * x^b", "exp(a + b * log(x) + c * x)", 1),
        ("a * x^b", "a[f] * x^b", 2),
        ("a[f] * x^b", "a[f] * x^b[f]", 2),
        ("1", "a * exp(b * x)", 1),
        ("a * w^b", "factor(w)", 2),
    ],
)
def test_nesting_is_found_however_the_curves_are_written(small, large, df):
    assert fl.anova(model(small), model(large)).tidy()["df"][1] == df


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ("a * x^b", "a * exp(b * x) + c * z"),
        ("a * x^b", "a * exp(b * x)"),
        ("a * x^b", "poly(x, 3)"),
        ("a * x", "a * x / (b - x)"),
        ("a * x", "a * x + b * exp(c * z)"),
    ],
)
def test_other_curves_limits_and_undetermined_parameters_are_refused(small, large):
    fits = model(small), model(large)
    with refused("not nested"):
        fl.anova(*fits)
