"""The sums by group, whichever way they are taken."""

import numpy as np
import polars as pl
import pytest

import fitline as fl
from fitline.fit.mixed.sums import pairs_of
from fitline.fit.passes import row_sample

RNG = np.random.default_rng(1)
PLOT, OTHER = RNG.integers(5, 400, size=(2, 500))


@pytest.mark.parametrize(
    ("first", "second"),
    [(PLOT, PLOT // 7), (PLOT // 7, PLOT), (PLOT, OTHER), (PLOT % 9, OTHER % 4), (PLOT[:0], OTHER[:0])],
    ids=["inner first", "outer first", "thinly crossed", "fully crossed", "no rows"],
)
def test_each_pair_is_listed_once_and_each_row_finds_its_own(first, second):
    codes, firsts, seconds = pairs_of(first, second)
    assert sorted(zip(firsts, seconds, strict=True)) == sorted(set(zip(first, second, strict=True)))
    np.testing.assert_array_equal([firsts[codes], seconds[codes]], [first, second])


def test_a_large_factor_gives_the_fit_of_its_dummy_columns():
    rng, rows = np.random.default_rng(2), 3000
    site, g, x = rng.integers(40, size=rows), rng.integers(60, size=rows), rng.normal(size=rows)
    y = rng.normal(size=60)[g] + rng.normal(size=60)[g] * x + site / 10 + rng.normal(size=rows)
    dummies = {f"d{level}": (site == level).astype(float) for level in range(1, 40)}
    data = pl.DataFrame({"y": y, "x": x, "site": site, "g": g, "w": rng.uniform(0.5, 2, rows), **dummies})
    coded, filled = (
        fl.lmer(f"y ~ x * ({terms}) + (x | g)", data, weights="w").tidy().select("estimate", "std_error", "df")
        for terms in ("factor(site)", " + ".join(dummies))
    )
    np.testing.assert_allclose(coded, filled, rtol=1e-5, atol=1e-8)


def test_a_stream_gives_the_fit_of_its_rows_and_keeps_only_the_labels_of_its_sample(monkeypatch):
    monkeypatch.setattr(row_sample, "SAMPLED_ROWS", 50)
    rng, rows = np.random.default_rng(3), 6000
    plot, year, x = rng.integers(900, size=rows), rng.integers(8, size=rows), rng.normal(size=rows)
    y = rng.normal(size=900)[plot] + rng.normal(size=8)[year] + x + rng.normal(size=rows)
    data = pl.DataFrame({"y": y, "x": x, "plot": [f"p{code}" for code in plot], "year": year})
    whole, streamed = (
        fl.lmer("y ~ x + (1 | plot) + (1 | year)", given) for given in (data, list(data.iter_slices(1000)))
    )
    np.testing.assert_allclose(streamed.tidy()["std_error"], whole.tidy()["std_error"], rtol=1e-5)
    sample = fl.lm("y ~ x + I(plot == 'p1')", data.iter_slices(1000))._fit.row_sample
    for piece in sample.pieces + sample.extremes:
        assert len(piece.rows.columns["plot"].levels) <= piece.rows.rows
