"""A missing test must not read as a result."""

import numpy as np
import polars as pl
from helpers import words

import fitline as fl

RANDOM = np.random.default_rng(2)
DATA = pl.DataFrame({"g": [*"ab" * 15, "c"], "x": RANDOM.normal(size=31), "y": RANDOM.normal(size=31)})


def lone():
    return fl.lm("y ~ x + g", DATA).with_errors("HC3")


def test_sensitivity_draws_no_conclusion():
    assert "no conclusion to judge" in words(str(lone().sensitivity("gc")))
    assert "cannot be confirmed" in words(str(fl.lm("y ~ x + g", DATA).sensitivity("gc")))


def test_a_table_names_the_untested():
    assert "no standard error or test for gc" in words(str(fl.table(lone())))


def test_a_plot_marks_a_bare_point():
    ticks = lone().plot_coefficients().axes[0].get_yticklabels()
    assert [tick.get_text() for tick in ticks] == ["x", "gb", "gc (no interval)"]


def test_two_clusters_cannot_test_two_columns():
    data = DATA.with_columns(g=np.resize(list("abc"), 31), half=np.arange(31) % 2)
    table = fl.lm("y ~ x + g", data).with_errors("cluster", by="half").anova(2).tidy()
    assert np.isnan(table["p_value"].to_numpy()[:2]).tolist() == [False, True]
