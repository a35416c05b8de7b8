import pickle

import numpy as np
import polars as pl
import pytest
from helpers import assert_same_fit
from polars.testing import assert_frame_equal

import fitline as fl
from fitline.backends import lazy


@pytest.mark.parametrize("held", [1, lazy.HELD_BYTES])
@pytest.mark.parametrize(
    "query",
    [
        lambda rows: rows.group_by("row").agg(pl.col("x", "y").mean(), pl.col("site").first()),
        lambda rows: rows.drop("site").join(rows.select("row", "site"), on="row"),
        lambda rows: rows.filter(pl.col("x") > 0).sort(pl.col("row").shuffle()),
        lambda rows: rows.unique("row"),
    ],
)
def test_later_columns_land_on_their_rows(plots, query, held, monkeypatch):
    monkeypatch.setattr(lazy, "BATCH_ROWS", 70)
    monkeypatch.setattr(lazy, "HELD_BYTES", held)
    rows = plots.with_row_index("row").with_columns(pl.col("site").cast(pl.Categorical))
    fit, expected = fl.lm("y ~ poly(x, 2)", query(rows.lazy())), fl.lm("y ~ poly(x, 2)", rows)
    assert_same_fit(fit.with_errors("cluster", by="site"), expected.with_errors("cluster", by="site"))
    found = fit.augment()
    assert_frame_equal(found.sort("row"), expected.augment().select(found.columns))
    assert_frame_equal(fit.check(groups="site").tidy(), fl.lm("y ~ poly(x, 2)", found).check(groups="site").tidy())
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fit)).residuals(), found[".resid"])


def test_a_plain_scan_is_not_copied(plots, tmp_path, monkeypatch):
    plots.write_parquet(path := tmp_path / "plots.parquet")
    monkeypatch.delattr(lazy, "_Kept")
    scan = pl.scan_parquet(path).filter(pl.col("x") > 4).with_columns(pl.col("z").log(), pl.col("g").str.to_uppercase())
    assert_frame_equal(fl.lm("y ~ z", scan).augment(), fl.lm("y ~ z", scan.collect()).augment())
