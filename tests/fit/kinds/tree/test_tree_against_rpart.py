import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns

import fitline as fl

TESTS = Path(__file__).parents[3]
DATA = pl.read_csv(TESTS / "fixtures" / "trees.csv")
CASES = json.loads((TESTS / "reference" / "trees.json").read_text())
each_case = pytest.mark.parametrize("case", CASES, ids=[case["formula"] for case in CASES])


@each_case
def test_the_tree_is_rparts(case):
    fit = fl.tree(case["formula"], DATA, **case["options"])
    assert_columns(fit.predict(), {"fit": np.array(case["means"])[case["leaf"]]})
    assert_columns(fit.importance().tidy().filter(pl.col("splits") > 0), {"importance": case["importance"]})
    assert_columns(fit.pruning().tidy(), {name: case[name] for name in ("cp", "leaves", "error")})
    assert_columns(fit.glance(), {"leaves": case["leaves"][-1:], "r_squared": [1 - case["error"][-1]]})


@pytest.mark.parametrize("case", CASES[:2], ids=["numbers", "factors"])
def test_cross_validation_is_rparts_on_the_same_folds(case, monkeypatch):
    monkeypatch.setattr("fitline.fit.kinds.tree.fit.seeded_folds", lambda _: DATA["fold"].to_numpy() - 1)
    table = fl.tree(case["formula"], DATA, **case["options"]).pruning().tidy()
    assert_columns(table, {name: case[name] for name in ("cv_error", "cv_std_error")})


def test_weighted_cross_validation_is_that_of_refits(monkeypatch):
    monkeypatch.setattr("fitline.fit.kinds.tree.fit.seeded_folds", lambda _: DATA["fold"].to_numpy() - 1)
    fit, squares = fl.tree("y ~ x + z", DATA, cp=0.02, weights="w"), 0.0
    total = fl.tree("y ~ x", DATA, cp=1, weights="w").glance()["deviance"][0]
    price = np.sqrt(fit.pruning().tidy()["cp"][-2] * 0.02) * total
    monkeypatch.undo()
    for fold in range(1, 11):
        kept, held = DATA.filter(pl.col("fold") != fold), DATA.filter(fold=fold)
        own_total = fl.tree("y ~ x", kept, cp=1, weights="w").glance()["deviance"][0]
        refit = fl.tree("y ~ x + z", kept, cp=price * kept["w"].sum() / DATA["w"].sum() / own_total, weights="w")
        squares += (held["w"] * (held["y"] - refit.predict(held)["fit"]) ** 2).sum()
    assert fit.glance()["cv_r_squared"][0] == pytest.approx(1 - squares / total)
