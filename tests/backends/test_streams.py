"""Fits of rows that arrive in chunks."""

import tracemalloc

import numpy as np
import polars as pl
from helpers import assert_same_fit, refused

import fitline as fl


def test_ill_conditioned_data_in_chunks_of_three():
    rng = np.random.default_rng(0)
    year = np.arange(1947.0, 1963)
    trends = {f"x{k}": 10.0**k * (year - 1900 + rng.normal(0, 0.3, 16)) for k in range(5)}
    data = pl.DataFrame({"year": year, **trends, "y": 60_000 + 700 * (year - 1947) + rng.normal(0, 300, 16)})
    assert_same_fit(fl.lm("y ~ .", data.iter_slices(3)), fl.lm("y ~ .", data))


def test_an_iterator_gives_what_one_pass_can(plots):
    fit, whole = fl.lm("y ~ x * g", plots.sort("g").iter_slices(50)), fl.lm("y ~ x * g", plots)
    assert str(fit.summary()) == str(whole.summary())
    with refused("read only once"):
        fit.check()
    with refused("poly(x, 2)", "read only once"):
        fl.lm("y ~ poly(x, 2)", plots.iter_slices(50))


def test_memory_does_not_grow_with_the_rows():
    def peak(chunks):
        rng = np.random.default_rng(0)
        frames = ({"x": rng.normal(size=20_000), "y": rng.normal(size=20_000)} for _ in range(chunks))
        tracemalloc.start()
        summary = str(fl.lm("y ~ x", frames).summary())
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert "approximate" in summary
        return found

    assert peak(300) < 1.5 * peak(60)


def test_errors_name_the_file_and_row(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n2,3\n3,5\n")
    (tmp_path / "b.csv").write_text("x,y\n4,2\n5,0\n")
    with refused("b.csv", "row 2"):
        fl.lm("log(y) ~ x", str(tmp_path / "*.csv"))
    fit = fl.lm("y ~ x", pl.scan_csv(tmp_path / "a.csv"))
    (tmp_path / "a.csv").write_text("x,y\n1,2\n2,4\n3,5\n")
    with refused("have changed"):
        fit.residuals()
