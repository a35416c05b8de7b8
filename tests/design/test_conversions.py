import polars as pl
import pytest
from helpers import refused

import fitline as fl
from fitline.design.formula.terms import mentioned_names

Y = [1.0, 3, 2, 5, 4, 8]


@pytest.fixture
def path(tmp_path):
    pl.DataFrame({"x": ["0.5", "0.50", "2"] * 2, "y": Y}).write_csv(tmp_path / "a.csv")
    return tmp_path / "a.csv"


def test_as_numeric_merges_the_spellings_of_a_number(path):
    for data in path, pl.read_csv(path, schema_overrides={"x": pl.Categorical}):
        assert list(fl.lm("y ~ factor(as.numeric(x))", data).coef)[1:] == ["factor(as.numeric(x))2"]


def test_as_character_keeps_the_spellings_apart(path):
    fit = fl.lm("y ~ as.character(x)", path)
    assert list(fit.coef)[1:] == ["as.character(x)0.50", "as.character(x)2"]
    assert fit.predict(path)["fit"].to_list() == pytest.approx([3, 3.5, 5] * 2)


def test_as_numeric_refuses_words():
    with refused("as.numeric(g)", "row 1", "'low'"):
        fl.lm("y ~ as.numeric(g)", {"g": ["low", "high"] * 3, "y": Y})


def test_made_up_names_can_be_written():
    assert mentioned_names("column_3 ~ log(`x (column 2)`)") == ("column_3", "x (column 2)")
