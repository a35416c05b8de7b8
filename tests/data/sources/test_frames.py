"""Every form of data gives the same fit, and results come back in the caller's library."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import assert_same_fit, refused, words

import fitline as fl

FORMULA = "body_mass ~ bill_len * species + factor(year) + heavy + sex"
FORMS = {
    "pandas": lambda frame: frame.to_pandas(),
    "nullable": lambda frame: frame.to_pandas().convert_dtypes(),
    "arrow dtypes": lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
    "objects": lambda frame: frame.to_pandas().astype(object),
    "categorical": lambda frame: frame.to_pandas().astype({"species": "category", "year": "category"}),
    "polars categorical": lambda frame: frame.cast({"species": pl.Categorical, "year": pl.Int16}),
    "chunked": lambda frame: pl.concat([frame[:100], frame[100:]], rechunk=False),
    "pyarrow": lambda frame: pa.concat_tables([frame[:9].to_arrow(), frame[9:].to_arrow()]),
    "lists": lambda frame: frame.to_dict(as_series=False),
    "arrays": lambda frame: {name: frame[name].to_numpy() for name in frame.columns},
}


@pytest.fixture(scope="module")
def penguins():
    return fl.dataset("penguins").with_columns(heavy=pl.col("bill_dep") > 17)


@pytest.mark.parametrize("form", FORMS)
def test_forms_agree(penguins, form):
    data = FORMS[form](penguins)
    fit, expected = fl.lm(FORMULA, data), fl.lm(FORMULA, penguins)
    assert list(fit.coef) == list(expected.coef)
    assert_same_fit(fit, expected)
    assert isinstance(fit.tidy(), pd.DataFrame if isinstance(data, pd.DataFrame) else pl.DataFrame)
    np.testing.assert_allclose(fit.predict(penguins)["fit"], expected.fitted(), 1e-10)
    np.testing.assert_allclose(expected.predict(data)["fit"], expected.fitted(), 1e-10)
    assert str(pickle.loads(pickle.dumps(fit)).summary()) == str(expected.summary())


def test_per_row_results_keep_the_index_and_the_dropped_rows(air):
    frame = air.to_pandas().set_axis(range(500, 653))
    fit = fl.lm("Ozone ~ Solar.R", frame)
    complete = frame[["Ozone", "Solar.R"]].notna().all(axis=1)
    pd.testing.assert_series_equal(fit.fitted() + fit.residuals(), frame["Ozone"].where(complete), check_names=False)
    assert fit.predict(frame[3:9]).index.tolist() == list(range(503, 509))
    assert "Left out 42 of 153 rows for missing values: Solar.R in 7 and Ozone in 37" in words(fit)


def test_own_category_order_is_kept_and_unused_levels_dropped():
    order, values, y = ["low", "never", "mid", "high"], ["high", "low", "mid"] * 2, [1, 2, 3, 4, 5, 7]
    for column in pd.Categorical(values, order), pl.Series(values, dtype=pl.Enum(order)):
        assert list(fl.lm("y ~ g", {"y": y, "g": column}).coef) == ["(Intercept)", "gmid", "ghigh"]


def test_dates_count_days():
    days = [dt.date(2024, 2, 27) + dt.timedelta(k) for k in range(5)]
    for column in days, pl.Series(days), pd.Series(pd.to_datetime(days)):
        fit = fl.lm("y ~ day", {"y": [0, 2, 4, 6, 8], "day": column})
        assert fit.coef["day"] == pytest.approx(2)
        assert fit.predict({"day": dt.datetime(2024, 3, 1, 12)})["fit"][0] == pytest.approx(7)
    with refused("dates", "numbers"):
        fit.predict({"day": [2024]})


def test_long_ids_stay_apart():
    data = {"id": [2**60, 2**60 + 1, None] * 2, "y": [1, 2, 9, 1, 4, 9]}
    assert fl.lm("y ~ factor(id)", data).coef[f"factor(id){2**60 + 1}"] == pytest.approx(2)


def test_a_later_pass_never_mixes_old_and_new_values():
    data = {"x": np.arange(9.0), "y": np.arange(9.0) ** 2}
    fit = fl.lm("y ~ x", data)
    data["y"][:] = data["y"][::-1].copy()
    with refused("changed"):
        fit.residuals()
    assert fit.predict({"x": 1})["fit"][0] == pytest.approx(-4 / 3)


def test_replacing_a_column_does_not_reach_the_fit(air):
    frame = air.to_pandas()
    fit = fl.lm("Ozone ~ Temp", frame)
    frame["Temp"] = 0
    assert str(fit.summary()) == str(fl.lm("Ozone ~ Temp", air).summary())


def test_results_do_not_share_memory_with_the_fit(air):
    fit = fl.lm("Wind ~ Temp", air.to_pandas())
    before = str(fit.summary())
    table, residuals = fit.tidy(), fit.residuals()
    table.loc[:, "estimate"], residuals[:], fit.coef["Temp"] = 0.0, 0.0, 0.0
    assert str(fit.summary()) == before


@pytest.mark.parametrize(
    ("data", "parts"),
    [
        ({"y": [1, 2, 3], "x": [1, 2]}, ["3", "2"]),
        ({"y": [1, 2, 3], "x": 1}, ["'x'", "sequence"]),
        ({"y": [1, 2, 3], "x": [[1], [2], [3]]}, ["'x'", "list"]),
        ({"y": [1, 2, 3], "x": [1, np.inf, 2]}, ["'x'", "row 2"]),
        ({"y": [], "x": []}, ["no rows"]),
        ({"y": [1, None], "x": [None, 2]}, ["no usable rows", "'x'"]),
        ({"y": [1, 2, None], "x": ["a", "a", "b"]}, ["one level", "'a'"]),
        (pd.DataFrame([[1, 2, 3]], columns=["y", "x", "x"]), ["more than one", "'x'"]),
        (np.zeros((3, 2)), ["ndarray"]),
        ("example:irs", ["'iris'"]),
    ],
)
def test_refusals(data, parts):
    with refused(*parts):
        fl.lm("y ~ x", data)


def test_rows_are_numbered_as_given():
    data = {"y": [None, 1, 2, 0, 3], "x": [0, 1, 2, 3, 4], "w": [1, 1, -2, 1, 1]}
    with refused("log(y)", "row 4", "log1p(y)"):
        fl.lm("log(y) ~ log(x)", data)
    with refused("1/y", "row 4"):
        fl.lm("x ~ sqrt(1/y)", data)
    with refused("negative", "w", "row 3"):
        fl.lm("y ~ x", data, "w")


def test_forms_of_weights(air):
    expected = fl.lm("Ozone ~ Temp", air.with_columns(w=1 / pl.col("Day")), "w")
    for weights in "1/Day", (1 / air["Day"]).to_list():
        assert_same_fit(fl.lm("Ozone ~ Temp", air, weights), expected)
    with refused("2 values", "153 rows"):
        fl.lm("Ozone ~ Temp", air, [1, 2])
    with refused("index"):
        fl.lm("Ozone ~ Temp", air.to_pandas(), air.to_pandas()["Day"][::-1])
