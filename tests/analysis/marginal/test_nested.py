"""Means, slopes and words where a factor is nested in another. Figures are those of emmeans."""

import re

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, refused, words

import fitline as fl
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.report.words import finding

DATA = pl.DataFrame(
    {
        "batch": list("AAAABBBBBBCCCC"),
        "cask": list("ppqqppqqrrqqrr"),
        "y": [3, 4, 6, 8, 1, 2, 5, 4, 9, 11, 7, 6, 2, 4],
        "x": [1, 3, 2, 5, 4, 1, 2, 6, 3, 4, 5, 1, 2, 7],
    }
).with_columns(sample=pl.col("batch") + pl.col("cask"))
MEANS = {"estimate": [5.25, 16 / 3, 4.75], "std_error": [0.534522484, 0.436435780, 0.534522484]}


@pytest.mark.parametrize("terms", ["batch/sample", "batch + sample", "sample + batch", "batch/cask"])
def test_outer_means_average_the_cells_that_exist(terms, tmp_path):
    fit = fl.lm(f"y ~ {terms}", DATA)
    assert_columns(fit.means("batch").tidy(), MEANS, 1e-8)
    assert_columns(fit.means("batch").pairs().tidy(), {"p_value": [0.99200148, 0.79214639, 0.68885685]}, 1e-6)
    assert "is nested in batch" in words(fit.means("batch"))
    fit.save(tmp_path / "model.json")
    assert_columns(fl.load(tmp_path / "model.json").means("batch").tidy(), MEANS, 1e-8)


def test_inner_levels_are_listed_and_compared_within_their_own():
    fit = fl.lm("y ~ batch/sample", DATA)
    expected = {"batch": list("AABBBCC"), "estimate": [3.5, 7, 1.5, 4.5, 10, 6.5, 3]}
    assert_columns(fit.means("sample").tidy(), expected)
    p_values = [0.013600023, 0.060442544, 0.00024016455, 0.0033002716, 0.013600023]
    found = fit.means("sample", by="batch").pairs().tidy()
    assert found["batch"].to_list() == list("ABBBC")
    assert found["p_value"].to_list() == pytest.approx(p_values, abs=2e-8)  # the accuracy of R's ptukey
    with refused("never occur together"):
        fit.means("sample", at={"sample": "Ap", "batch": "B"})


def test_slopes():
    found = fl.lm("y ~ batch * x + sample", DATA).slopes("x", by="batch").tidy()
    assert_columns(found, {"estimate": [0.61538462, -0.19230769, 0.34146341]}, 1e-7)
    own = DATA.group_by("batch", "sample").agg(slope=pl.cov("x", "y") / pl.var("x"))
    expected = own.group_by("batch").agg(pl.mean("slope")).sort("batch")["slope"]
    found = fl.lm("y ~ batch + sample * x", DATA).slopes("x", by="batch").tidy()
    assert_columns(found, {"estimate": expected}, 1e-7)


def test_each_stage_counts_its_levels_equally():
    data = DATA.with_columns(site=pl.col("batch").replace({"A": "east", "B": "east", "C": "west"}))
    found = fl.lm("y ~ site/batch/cask", data).means("site").tidy()
    assert_columns(found, {"estimate": [(5.25 + 16 / 3) / 2, 4.75]})


def test_crossed_factors_that_lack_a_cell_stay_undetermined():
    found = fl.lm("y ~ batch * cask", DATA).means("batch").tidy()
    assert np.isnan(found["estimate"].to_numpy()).tolist() == [True, False, True]


@pytest.mark.parametrize("terms", ["batch/sample", "batch + sample"])
def test_words_compare_what_exists(terms):
    text = " ".join(finding(Grid(fl.lm(f"y ~ {terms}", DATA)._fit), 0.95))
    assert "among the levels of batch" in text
    assert re.search(r"For batch = B, [^;]*higher by 8.5\d for Br than for Bp", text)
    assert "could not be estimated" not in text and "did not determine" not in text
