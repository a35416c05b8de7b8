import json
from itertools import product
from pathlib import Path

import polars as pl
import pytest
from helpers import assert_columns, words

import fitline as fl

TESTS = Path(__file__).parents[3]
SOILS, DIGITS = ["till", "clay", "sand", "silt", "loam", "peat"], list("0123456789")
PLAIN = pl.read_csv(TESTS / "fixtures" / "trees.csv")
RANKED = PLAIN.cast({"z": pl.String}).cast({"soil": pl.Enum(SOILS), "z": pl.Enum(DIGITS)})
RPART = json.loads((TESTS / "reference" / "trees_ordered.json").read_text())


@pytest.mark.parametrize("data", [RANKED, RANKED.to_pandas()], ids=["polars", "pandas"])
def test_ordered_factors_are_cut_as_in_rpart(data, tmp_path):
    fit = fl.tree("y ~ x + soil + z", data, cp=0.002, weights="w", ordered=["soil", "z"])
    assert_columns(fit.predict(), {"fit": RPART["fitted"]})
    fit.save(tmp_path / "tree.json")
    loaded = fl.load(tmp_path / "tree.json")
    grid = pl.DataFrame(list(product(DIGITS, SOILS, [-1.0, 0.2, 1.0])), ["z", "soil", "x"], orient="row")
    assert_columns(loaded.predict(grid), {"fit": RPART["grid"]})
    assert str(loaded) == str(fit)


def test_each_level_of_an_ordered_factor_is_in_one_rule():
    rules = fl.tree("y ~ soil", RANKED, cp=0, ordered="soil").tidy()["rule"]
    assert rules.to_list() == [f"soil is {soil}" for soil in SOILS]


def test_a_note_says_when_a_split_breaks_the_order_of_the_levels():
    assert "give ordered=['soil']" in words(fl.tree("y ~ soil", RANKED, cp=0.02))
    assert "ordered" not in words(fl.tree("y ~ soil", PLAIN, cp=0.02))


@pytest.mark.parametrize(("ordered", "reason"), [("soil", "in which order"), ("u", "is not one"), (True, "is not one")])
def test_an_order_is_not_guessed(ordered, reason):
    with pytest.raises(fl.FitlineError, match=reason):
        fl.tree("y ~ soil", PLAIN, ordered=ordered)


def test_a_column_of_names_is_pointed_out_in_print_and_in_the_report(tmp_path):
    fit = fl.tree("y ~ x + factor(name)", PLAIN.with_row_index("name"))
    fit.report(tmp_path / "tree.html")
    assert "factor(name) has 300 levels in 300 rows" in words(fit)
    assert "factor(name) has 300 levels in 300 rows" in (tmp_path / "tree.html").read_text()
    assert "levels in" not in words(fl.tree("y ~ x + factor(z)", PLAIN))
