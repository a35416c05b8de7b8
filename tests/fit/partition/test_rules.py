import datetime as dt

import numpy as np
import pytest

import fitline as fl


@pytest.mark.parametrize(
    ("term", "low", "high", "rules"),
    [
        ("x", 2, 3, ["x < 2.5", "x ≥ 2.5"]),
        ("x", 1_000_001, 1_000_002, ["x < 1000001.5", "x ≥ 1000001.5"]),
        ("log(x)", 4, 100, ["x < 20", "x ≥ 20"]),
        ("scale(sqrt(x))", 4, 16, ["x < 9", "x ≥ 9"]),
        ("I(x^2)", -1, 3, ["I(x^2) < 5", "I(x^2) ≥ 5"]),
        ("factor(x)", 7, 3, ["x is 7", "x is 3"]),
        ("x", False, True, ["x is FALSE", "x is TRUE"]),
        ("x", "oak, red", "ash", ['x is "oak, red"', "x is ash"]),
        ("x", dt.date(2024, 2, 28), dt.date(2024, 2, 29), ["x before 2024-02-29", "x from 2024-02-29"]),
        (
            "x",
            dt.datetime(2024, 6, 1, 9, 10),
            dt.datetime(2024, 6, 1, 9, 30),
            ["x before 2024-06-01 09:20", "x from 2024-06-01 09:20"],
        ),
        ("x", dt.time(6), dt.time(8), ["x < 07:00:00", "x ≥ 07:00:00"]),
    ],
)
def test_a_rule_is_in_the_words_of_the_data(term, low, high, rules):
    fit = fl.tree(f"y ~ {term}", {"x": [low] * 15 + [high] * 15, "y": [0] * 15 + [1] * 15})
    assert fit.tidy()["rule"].to_list() == rules


def test_conditions_on_one_predictor_are_joined():
    data = {"x": np.arange(90), "g": np.repeat(list("abc"), 30), "y": np.repeat([0, 1, 5], 30)}
    assert fl.tree("y ~ x", data, cp=0).tidy()["rule"].to_list() == ["x < 29.5", "29.5 ≤ x < 59.5", "x ≥ 59.5"]
    assert fl.tree("y ~ g", data).tidy()["rule"].to_list() == ["g is a", "g is b", "g is c"]


def test_each_printed_rule_picks_out_its_leafs_rows():
    rng = np.random.default_rng(0)
    x, z = rng.lognormal(size=500), 1e5 + rng.normal(size=500)
    leaves = fl.tree("y ~ log(x) + z", {"x": x, "z": z, "y": np.sin(x) + z}, cp=0).tidy()
    assert len(leaves) > 30
    for rule, count in zip(leaves["rule"], leaves["nobs"], strict=True):
        condition = compile(rule.replace("≤", "<=").replace("≥", ">="), "rule", "eval")
        assert sum(eval(condition, {"x": one, "z": other}) for one, other in zip(x, z, strict=True)) == count
