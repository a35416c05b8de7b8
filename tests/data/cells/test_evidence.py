"""What a column's cells show, wherever in the table they stand."""

import datetime as dt
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from helpers import refused

import fitline as fl
from fitline.cli import command
from fitline.data.files import delimited, source

Y = [2.1, 3.9, 6.2, 7.8, 10.1, 12.2]


def table(separator=",", **columns):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def file(separator=",", **columns):
    return io.StringIO(table(separator, **columns))


@pytest.fixture
def streamed(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 30)
    monkeypatch.setattr(source, "HELD_BYTES", 0)


@pytest.mark.parametrize("order", [1, -1])
def test_one_file_of_a_glob_proves_the_decimal_mark_for_all(order, tmp_path):
    parts = [
        table("\t", x=[0, 1, 2], y=["1.250,5", "980,5", "1.100"]),
        table("\t", x=[3, 4, 5], y=["1.250", "1.980", "1.100"]),
    ]
    for number, text in enumerate(parts[::order]):
        (tmp_path / f"{number}.tsv").write_text(text)
    slope = np.polyfit(range(6), [1250.5, 980.5, 1100, 1250, 1980, 1100], 1)[0]
    assert fl.lm("y ~ x", str(tmp_path / "*.tsv")).coef["x"] == pytest.approx(slope)


def test_files_that_each_prove_their_own_mark_keep_it(tmp_path):
    (tmp_path / "a.csv").write_text(table(x=[0, 1, 2], y=Y[:3]))
    (tmp_path / "b.csv").write_text(table(";", x=[3, 4, 5], y=[str(y).replace(".", ",") for y in Y[3:]]))
    assert fl.lm("y ~ x", str(tmp_path / "*.csv")).coef["x"] == pytest.approx(np.polyfit(range(6), Y, 1)[0])


def test_a_late_cell_of_an_unused_column_proves_the_mark(streamed):
    rows = 1500
    data = file("\t", x=range(rows), y=[f"{1 + at}.000" for at in range(300)] * 5, z=[1] * (rows - 1) + ["2,5"])
    assert fl.lm("y ~ 1", data).coef["(Intercept)"] == pytest.approx(150_500)


def test_a_stream_whose_first_rows_mislead_starts_again(streamed):
    groups = ["1", "2"] * 6 + ["north", "south", "east"] * 8
    fit = fl.lm("y ~ g", file(g=groups, y=range(36), x=range(36)))
    assert list(fit.coef) == ["(Intercept)", "g2", "geast", "gnorth", "gsouth"]


def test_an_iterator_that_changes_its_reading_is_refused():
    frames = iter([{"x": ["1.250", "2.500", "3.750"], "y": Y[:3]}, {"x": ["980,5", "1,5", "2,5"], "y": Y[3:]}])
    with refused("frame 2", "'x'", "only once"):
        fl.lm("y ~ x", frames)


@pytest.mark.parametrize("twins", [("1.1", "1.10"), ("1", "01")])
@pytest.mark.parametrize("in_blocks", [False, True])
def test_labels_that_spell_one_number_twice_are_refused(twins, in_blocks, request):
    if in_blocks:
        request.getfixturevalue("streamed")
    columns = {"plot": [twins[0]] * 6 + ["2"] * 6 + [twins[1]] * 6, "x": [*range(6)] * 3, "y": Y * 3}
    uses = [
        lambda data: fl.lm("y ~ factor(plot)", data),
        lambda data: fl.lm_by("y ~ x", data, by="plot"),
        lambda data: fl.lm("y ~ x", data).with_errors("cluster", by="plot"),
    ]
    for use in uses:
        with refused(*map(repr, twins), "as_text", "as_number"):
            use(file(**columns))
    assert len(fl.lm_by("y ~ x", fl.read(file(**columns), as_text="plot"), by="plot")) == 3
    assert len(fl.lm_by("y ~ x", fl.read(file(**columns), as_number="plot"), by="plot")) == 2


@pytest.mark.parametrize(("option", "groups"), [("--as-text", 3), ("--as-number", 2)])
def test_commands_take_either_reading(option, groups):
    text = table(plot=["1.1"] * 6 + ["2"] * 6 + ["1.10"] * 6, x=[*range(6)] * 3, y=Y * 3)
    result = CliRunner().invoke(command, ["fit", "-", "y ~ x", "--by", "plot", option, "plot"], input=text)
    assert f"in {groups} groups" in result.output


def test_doses_with_two_spellings_are_one_value():
    doses = ["0.5", "0.50", "1", "1.0", "2", "2.00"]
    assert fl.read(file(dose=doses, y=Y))["dose"].to_list() == [0.5, 0.5, 1, 1, 2, 2]
    assert len(fl.lm("y ~ factor(as.numeric(dose))", file(dose=doses, y=Y)).coef) == 3


def test_a_column_is_numeric_only_where_that_loses_nothing():
    columns = {
        "zip": ["02133", "10001", "02134"],
        "plot": ["1.9", "1.10", "1.11"],
        "sex": ["F"] * 3,
        "id": [2**60, 2**60 + 1, "NA"],
        "mass": ["9.85", "10.2", "8.70"],
    }
    with pytest.warns(fl.FitlineWarning, match="'plot' stays text"):
        frame = fl.read(file(**columns))
    assert frame.row(1) == ("10001", "1.10", "F", 2**60 + 1, 10.2)


def test_a_dict_is_given_back_as_it_came():
    assert fl.lm("y ~ x", {"x": range(6), "y": Y, "code": list("012345")}).augment()["code"].to_list() == list("012345")


def test_files_of_a_glob_may_differ_in_their_unused_columns(tmp_path):
    (tmp_path / "a.csv").write_text(table(x=[0, 1, 2], y=Y[:3], a=list("pqr")))
    (tmp_path / "b.csv").write_text(table(x=[3, 4, 5], y=Y[3:], b=[7, 8, 9]))
    rows = fl.lm("y ~ x", str(tmp_path / "*.csv")).augment()
    assert rows.select("a", "b").rows()[2:4] == [("r", None), (None, 7)]


@pytest.mark.parametrize(
    ("cells", "hours"),
    [
        (["9:30", "12:00", "21:15"], [9.5, 12, 21.25]),
        (["9:30 AM", "12:00 PM", "9:15 pm"], [9.5, 12, 21.25]),
        (["0:00:00", "12:30:00", "36:00:00"], [0, 12.5, 36]),
    ],
)
def test_times_count_days(cells, hours):
    fit = fl.lm("y ~ t", file(t=cells, y=hours))
    assert fit.coef["t"] == pytest.approx(24)
    assert "days" in str(fit.summary())


def test_dilutions_are_no_times():
    assert list(fl.lm("y ~ d", file(d=["1:10", "1:20", "1:50"] * 2, y=Y)).coef)[1:] == ["d1:20", "d1:50"]


def test_times_with_and_without_a_zone_do_not_mix():
    times = pd.date_range("2024-06-01", periods=6, freq="h", tz="Europe/Berlin")
    fit = fl.lm("y ~ t", pd.DataFrame({"t": times, "y": range(6)}))
    assert fit.predict({"t": ["2024-06-01T01:00Z"]})["fit"][0] == pytest.approx(3)
    with refused("with a zone"):
        fit.predict({"t": [dt.datetime(2024, 6, 1, 3)]})


@pytest.mark.parametrize("block_bytes", [1, 1 << 23])
def test_one_column_with_and_without_zones(block_bytes, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block_bytes)
    times = [f"2024-06-01 0{hour}:00" for hour in range(5)] + ["2024-06-01 05:00+02:00"]
    with refused("'t'", "with a zone", "without"):
        fl.lm("y ~ t", file(t=times, y=Y))
    assert fl.read(file(t=times, y=Y))["t"].to_list() == times


def test_the_names_that_describe_shows_work_in_a_formula():
    text = "x,x,y\n" + "".join(f"{at},{2 * at},{y}\n" for at, y in enumerate(Y))
    name = fl.describe(io.StringIO(text)).tidy()["column"][1]
    slope = list(fl.lm(f"y ~ `{name}`", io.StringIO(text)).coef.values())[1]
    assert slope == pytest.approx(np.polyfit(range(6), Y, 1)[0] / 2)


def test_a_long_parquet_file_gives_further_columns_later(tmp_path):
    rows = np.arange(700_000)
    frame = pl.DataFrame({"x": rows % 7, "y": rows % 11, **dict.fromkeys("abcd", rows % 3)})
    frame.write_parquet(tmp_path / "long.parquet")
    assert fl.lm("y ~ x", tmp_path / "long.parquet").augment()[frame.columns].equals(frame)
