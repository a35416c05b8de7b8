import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import assert_same_fit, refused, words

import fitline as fl

HOURS = np.arange(12.0)
Y = HOURS**2 % 7
# The clocks go forward during these hours.
BERLIN = pd.Series(pd.date_range("2024-03-30 20:00", periods=12, freq="h", tz="Europe/Berlin"))
ZONED = {
    "pandas": BERLIN,
    "polars": pl.Series(BERLIN),
    "arrow": pa.array(BERLIN),
    "objects": [moment.to_pydatetime() for moment in BERLIN],
}


@pytest.mark.parametrize("library", ZONED)
def test_an_instant_is_the_same_in_every_zone(library):
    fit = fl.lm("y ~ t", {"t": ZONED[library], "y": HOURS})
    assert fit.coef["t"] == pytest.approx(24)
    np.testing.assert_allclose(fit.predict({"t": BERLIN.dt.tz_convert("Asia/Tokyo")})["fit"], HOURS, atol=1e-6)


def test_a_category_of_instants_is_the_same_in_every_zone():
    times = BERLIN[[0, 11] * 6]
    fit = fl.lm("y ~ t", {"t": times.astype("category"), "y": [1, 3, 2, 4] * 3})
    for new in times.dt.tz_convert("Asia/Tokyo"), pa.array(times.dt.tz_convert("UTC")).dictionary_encode():
        np.testing.assert_allclose(fit.predict({"t": new})["fit"], [1.5, 3.5] * 6)


def test_times_with_and_without_a_zone_are_refused():
    with refused("time zone"):
        fl.lm("y ~ t", {"t": [dt.datetime(2024, 1, 1), *ZONED["objects"][1:]], "y": Y})


@pytest.mark.parametrize("form", [list, pl.Series, pa.array, pd.Series])
def test_times_of_day_count_days(form, tmp_path):
    fit = fl.lm("y ~ t", {"t": form([dt.time(hour) for hour in range(12)]), "y": HOURS})
    assert fit.coef["t"] == pytest.approx(24)
    fit.save(tmp_path / "model.json")
    model = fl.load(tmp_path / "model.json")
    assert "count days from midnight" in words(model.summary())
    for new in dt.time(6), dt.timedelta(hours=6), 0.25:
        assert model.predict({"t": [new]})["fit"][0] == pytest.approx(6)


@pytest.mark.parametrize("times", [[dt.time(6), dt.time(7, 30)], [dt.timedelta(hours=6), dt.timedelta(hours=7.5)]])
def test_times_as_levels_and_groups(times):
    data = {"t": times * 6, "x": HOURS, "y": Y}
    assert "factor(t)07:30:00" in fl.lm("y ~ factor(t)", data).coef
    assert fl.lm_by("y ~ x", data, "t").glance()["t"].to_list() == times
    means = fl.lm("y ~ t + factor(t)", data).means("t").tidy()["estimate"]
    np.testing.assert_allclose(means, [Y[::2].mean(), Y[1::2].mean()])


FIRST = 123456789012345678
IDS = [FIRST, FIRST + 1, FIRST + 2] * 4 + [None]
ID_FORMS = {
    "list": IDS,
    "list with NaN": [*IDS[:-1], float("nan")],
    "decimals": [one and Decimal(one) for one in IDS],
    "NumPy scalars": [one and np.int64(one) for one in IDS],
    "nullable": pd.array(IDS, "Int64"),
    "category": pd.Categorical(pd.array(IDS, "Int64")),
    "arrow": pa.array(IDS, pa.uint64()),
    **{str(dtype): pl.Series(IDS).cast(dtype) for dtype in (pl.Int64, pl.UInt64, pl.Int128, pl.Decimal(20, 0))},
}


@pytest.mark.parametrize("form", ID_FORMS)
def test_long_ids_stay_exact(form):
    data = {"id": ID_FORMS[form], "x": [*HOURS, None], "y": [*Y, 0]}
    assert list(fl.lm("y ~ factor(id)", data).coef)[1:] == [f"factor(id){one}" for one in IDS[1:3]]
    assert fl.lm_by("y ~ x", data, "id").glance()["id"].to_list() == IDS[:3]
    fit = fl.lm("y ~ x", data)
    for cluster in "id", ID_FORMS[form]:
        assert_same_fit(fit.with_errors("cluster", by=cluster), fit.with_errors("cluster", by=[*"abc" * 4, None]))


def test_a_number_keeps_its_value_beside_text_with_a_decimal_comma():
    mixed, plain = [1.234, "3,5", -2.345, Decimal("4.567")], [1.234, 3.5, -2.345, 4.567]
    assert_same_fit(fl.lm("y ~ x", {"x": mixed, "y": Y[:4]}), fl.lm("y ~ x", {"x": plain, "y": Y[:4]}))


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32, pl.Int64, pl.Boolean])
def test_nulls_in_a_long_column_leave_out_their_rows(dtype):
    rng = np.random.default_rng(0)
    whole = pl.DataFrame({"x": rng.integers(3, size=50_000), "y": rng.normal(size=50_000)}).cast({"x": dtype})
    gaps = whole.with_columns(pl.when(pl.col("y") < 1).then("x"))
    assert fl.lm("y ~ x", gaps).coef == pytest.approx(fl.lm("y ~ x", gaps.drop_nulls()).coef, rel=1e-10)
