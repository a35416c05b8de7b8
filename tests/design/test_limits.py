"""Both sides of the limits on a formula in docs/limits.md."""

import pytest
from helpers import assert_same_fit, noise, refused

import fitline as fl
from fitline.design.coding import code_terms
from fitline.design.formula.terms import expand

DATA = noise(100)


def test_length():
    assert_same_fit(fl.lm("y ~" + "x0".rjust(99_997), DATA), fl.lm("y ~ x0", DATA))
    with refused("100,001 characters"):
        fl.lm("y ~" + "x0".rjust(99_998), DATA)


def test_nesting():
    deepest = "(" * 49 + "x0" + ")" * 49  # the right side itself is the first level
    assert_same_fit(fl.lm(f"y ~ {deepest}", DATA), fl.lm("y ~ x0", DATA))
    with refused("nested"):
        fl.lm(f"y ~ ({deepest})", DATA)


def test_terms():
    names = [f"x{at}" for at in range(5001)]
    assert len(expand("y ~ 0 + .", names[:-1]).terms) == 5000
    with refused("too many terms"):
        expand("y ~ 0 + .", names)


def test_columns():
    formula, levels = expand("y ~ g", ()), [str(at) for at in range(5001)]
    assert code_terms(formula, {"g": levels[:-1]})[-1].columns.stop == 5000
    with refused("past the limit"):
        code_terms(formula, {"g": levels})


@pytest.mark.parametrize(("allowed", "beyond"), [(1, 0), (25, 26)])
def test_degree(allowed, beyond):
    assert len(fl.lm(f"y ~ poly(x0, {allowed})", DATA).coef) == allowed + 1
    with refused("whole number"):
        fl.lm(f"y ~ poly(x0, {beyond})", DATA)
