"""Tables of sums of squares."""

import polars as pl
import pytest
from helpers import assert_columns

import fitline as fl


def test_type_2_with_empty_cells_compares_the_models_with_and_without_the_term(plots):
    gappy = plots.filter((pl.col("g") != "oak") | (pl.col("site") > "s03"))
    table = fl.lm("y ~ g * site", gappy).anova(2).tidy()
    step = fl.anova(fl.lm("y ~ site", gappy), fl.lm("y ~ g + site", gappy)).tidy()
    assert table["df"].to_list()[:3] == [2, 11, 18]
    assert table["sumsq"][0] == pytest.approx(step["sumsq"][1], rel=1e-10)


def test_the_total_row(plots):
    assert_columns(
        fl.lm("y ~ x + g", plots).anova(total=True).tidy()[-1:], {"df": [399], "sumsq": [399 * plots["y"].var()]}
    )
