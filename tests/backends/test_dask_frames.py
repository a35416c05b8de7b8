import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import fitline as fl
from fitline.backends.dask_frames import DaskSource

FORMULA = "y ~ x + a"


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(1)
    made = pd.DataFrame(rng.normal(size=(600, 10)), columns=["x", "y", *"abcdefgh"]).query("x > -1")
    return made.assign(
        id=2**62 + made.index.to_numpy(),
        key=made.index.to_numpy() % 7,
        zip=pd.array(["02133"] * len(made), "string[pyarrow]"),
        when=pd.date_range("2020-01-01", periods=len(made), tz="Europe/Oslo"),
    )


@pytest.fixture(scope="module")
def parts(frame, tmp_path_factory):
    dd.from_pandas(frame, 6).to_parquet(folder := tmp_path_factory.mktemp("parts"))
    return folder


@pytest.mark.parametrize("filesystem", ["fsspec", "arrow"])
def test_parquet_gives_the_results_of_its_rows(parts, filesystem):
    lazy = dd.read_parquet(parts, filesystem=filesystem)
    fit, expected = fl.lm(FORMULA, lazy), fl.lm(FORMULA, lazy.compute())
    assert_series_equal(fit.residuals(), expected.residuals())
    assert_frame_equal(fit.augment(), expected.augment())
    assert_frame_equal(fit.predict(), expected.predict())
    assert_frame_equal(expected.predict(lazy), expected.predict())
    assert_frame_equal(fit.check(groups="key").tidy(), expected.check(groups="key").tidy())


def test_only_the_wanted_columns_are_read(parts, monkeypatch):
    from dask.dataframe.io.parquet.core import ParquetFunctionWrapper

    read, columns = ParquetFunctionWrapper.__call__, set()

    def watched(self, part):
        columns.update((found := read(self, part)).columns)
        return found

    monkeypatch.setattr(ParquetFunctionWrapper, "__call__", watched)
    fl.lm(FORMULA, dd.read_parquet(parts)).residuals()
    assert columns == {"x", "y", "a"}


@pytest.mark.parametrize(
    "change",
    [
        lambda lazy: lazy.shuffle("key", shuffle_method="disk"),
        lambda lazy: lazy.merge(dd.from_pandas(pd.DataFrame({"key": range(7), "k": range(7)}), 3), on="key"),
        lambda lazy: lazy.set_index("b"),
        lambda lazy: lazy.sample(frac=0.5),
        lambda lazy: lazy[lazy.b > 0],
        lambda lazy: lazy.repartition(partition_size="20kB"),
    ],
)
def test_results_stay_with_their_rows(parts, change):
    with dask.config.set(num_workers=4):
        fit = fl.lm(FORMULA, change(dd.read_parquet(parts)))
        rows, coef = fit.augment(), fit.coef
        np.testing.assert_allclose(rows[".fitted"], coef["(Intercept)"] + coef["x"] * rows.x + coef["a"] * rows.a)
        assert_series_equal(fit.residuals(), rows[".resid"], check_names=False)


def test_a_fit_fetches_no_index_until_it_is_needed(parts, monkeypatch):
    monkeypatch.setattr(DaskSource, "_index", lambda _: pytest.fail("fetched"))
    fit = fl.lm(FORMULA, dd.read_parquet(parts))
    fit.check()
    assert_frame_equal(pickle.loads(pickle.dumps(fit)).tidy(), fit.tidy())
