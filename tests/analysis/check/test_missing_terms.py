"""Interactions that a model lacks, what only looks like one, and labels that were fitted as a slope."""

import numpy as np
import polars as pl
import pytest

import fitline as fl
from fitline.analysis.check.verdicts import examined_cases, findings


def rows(seed, response):
    rng = np.random.default_rng(seed)
    g, h, block = np.indices((2, 2, 6, 5)).reshape(4, -1)[:3]
    x, z, e = rng.normal(size=(3, 120))
    columns = {"x": x, "z": z, "near": x + z / 2, "g": g, "h": h, "block": block + 1, "dose": block + 1, "e": e}
    return pl.DataFrame(columns).with_columns(y=response)


def linearity(formula, data):
    fit = fl.lm(formula, data)._fit
    return findings(fit, examined_cases(fit), None, None)["linearity"]


x, z, g, h, e, near, block = map(pl.col, ["x", "z", "g", "h", "e", "near", "block"])
ADDED = "y ~ x + z + factor(g) + factor(h)"


@pytest.mark.parametrize(
    ("product", "terms"),
    [(1.2 * x * g, ("x", "factor(g)")), (0.7 * x * z, ("x", "z")), (2.5 * g * h, ("factor(g)", "factor(h)"))],
)
def test_an_interaction_is_named_with_its_own_test(product, terms):
    data = rows(1, x + z + g + product + e)
    found = linearity(ADDED, data)
    assert (found.verdict, found.test, found.terms) == ("concern", "interaction", terms)
    wider = fl.lm(f"{ADDED} + {':'.join(terms)}", data)
    assert found.statistic == pytest.approx(wider.tidy()["statistic"][-1] ** 2)
    assert wider.check()["linearity"].verdict == "ok"


@pytest.mark.parametrize(
    ("formula", "response"),
    [
        (ADDED, x + z + g + e),
        ("y ~ x + near", x + x**2 / 2 + near + e),
        (ADDED, (x / 2 + z / 2 + g + e / 4).exp()),
        (ADDED, x + z + e + pl.when((x * g).rank(descending=True) <= 2).then(12).otherwise(0)),
    ],
    ids=["sound", "curve", "log", "outliers"],
)
def test_other_causes_are_no_interaction(formula, response):
    found = [linearity(formula, rows(seed, response)) for seed in range(60)]
    assert sum(one.concern and one.test == "interaction" for one in found) <= 3  # one in twenty


def test_numbered_blocks_get_a_question_and_doses_none():
    data = rows(0, x + e)
    found = linearity("y ~ x + block", data)
    assert (found.verdict, "write factor(block)" in found.message) == ("ok", True)
    assert "factor" not in linearity("y ~ x + dose", data).message


def test_numbered_blocks_that_differ_are_a_concern():
    found = fl.lm("y ~ x + block", rows(0, x + 2 * (block % 2) + e)).check()["linearity"]
    assert found.verdict == "concern" and "The means by block" in found.message
    assert "factor(block)" in found.remedies[0].code
