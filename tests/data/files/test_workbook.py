import datetime as dt
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from helpers import assert_same_fit, refused, words

import fitline as fl

FIXTURES = Path(__file__).parents[2] / "fixtures"
Y = [1.2, 2.9, 3.1, 5.4, 5.0, 7.7]
LINE = {"x": list(range(6)), "y": Y}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.xlsx"


def book_of(columns, above=()):
    book = openpyxl.Workbook()
    for row in [*above, list(columns), *zip(*columns.values(), strict=True)]:
        book.active.append(row)
    return book


def rewrite_sheet(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert old in members["xl/worksheets/sheet1.xml"]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(old, new) if name.endswith("sheet1.xml") else content)


def test_a_number_keeps_its_value_beside_text_with_a_decimal_comma(path):
    book_of({"x": [1.234, 2.345, "3,5", 4.567, 5.678, 6.789], "y": Y}).save(path)
    assert fl.read(path)["x"].to_list() == [1.234, 2.345, 3.5, 4.567, 5.678, 6.789]


def test_a_total_is_found_among_numbers_and_text_with_a_decimal_comma(path):
    x = [1.234, 2.345, 3.5, 4.567, 5.678, 6.789]
    book_of({"g": [*"abcdef", "Total"], "x": [*x[:2], "3,5", *x[3:], sum(x)], "y": [*Y, sum(Y)]}).save(path)
    assert_same_fit(fl.lm("y ~ x", path), fl.lm("y ~ x", {"x": x, "y": Y}))


@pytest.mark.parametrize(
    "values",
    [
        [dt.timedelta(hours=6 * step) for step in range(1, 7)],
        [dt.time(3 * step, 30) for step in range(6)],
        [dt.date(2024, 1, 1 + step) for step in range(6)],
        [dt.datetime(2024, 1, 1, 4 * step) for step in range(6)],
        [True, False, False, True, True, False],
    ],
)
def test_cells_keep_their_type(values, path):
    book_of({"x": values, "y": Y}).save(path)
    assert fl.read(path)["x"].to_list() == values
    assert_same_fit(fl.lm("y ~ x", path), fl.lm("y ~ x", {"x": values, "y": Y}))


def test_times_that_run_past_a_day_are_durations(path):
    days = [0.25, 0.5, 0.75, 1.0, 1.25, 70.5]
    book = book_of({"x": days, "y": Y})
    for cell in book.active["A"][1:]:
        cell.number_format = "h:mm"
    book.save(path)
    assert_same_fit(fl.lm("y ~ x", path), fl.lm("y ~ x", {"x": days, "y": Y}))


def test_a_plate_readers_times_count_days():
    fit = fl.lm("A1 ~ Time", FIXTURES / "plate.xlsx")
    assert fit.coef["(Intercept)"] == pytest.approx(0.087679, rel=1e-4)
    assert "count days from midnight" in words(fit.summary())


def test_an_error_cell_is_missing(path):
    book = book_of({"g": [*"aa", "#SPILL!", *"bbb"], "x": [1, 2, 3, "#CALC!", 5, 6], "y": Y})
    book.active["A4"].data_type = book.active["B5"].data_type = "e"
    book.save(path)
    assert fl.read(path).select("g", "x").rows()[2:4] == [(None, 3), ("b", None)]


def test_a_sheet_that_fails_to_load_is_not_passed_over(path):
    book = book_of(LINE)
    book.copy_worksheet(book.active).title = "Old"
    book.active["XFD1048576"] = 1
    book.save(path)
    with refused("sheet 'Sheet'", "stray cells", "sheet="):
        fl.lm("y ~ x", path)
    assert fl.read(path, sheet="Old")["y"].to_list() == Y


def test_a_sheet_may_declare_a_larger_range_than_it_has(path):
    book_of(LINE).save(path)
    rewrite_sheet(path, b'ref="A1:B7"', b'ref="A1:XFD1048576"')
    assert fl.read(path)["y"].to_list() == Y


def test_merged_labels_fill_their_rows_below_merged_titles(path):
    book = book_of({"g": ["A", None, None, "B", None, None], **LINE}, above=[["Spring survey"], [], []])
    for cells in "A1:C2", "A5:A7", "A8:A10":
        book.active.merge_cells(cells)
    book.save(path)
    assert fl.read(path)["g"].to_list() == list("AAABBB")
    assert "merged cell belongs to each row" in words(fl.lm("y ~ g", path).audit())


def test_a_name_merged_down_into_the_header_names_its_column(path):
    book = book_of({"": list("aaabbb"), **LINE}, above=[["g", "Measured"]])
    book.active.merge_cells("A1:A2")
    book.active.merge_cells("B1:C1")
    book.save(path)
    assert fl.read(path).columns == ["g", "x", "y"]


@pytest.mark.parametrize("extension", ["xlsx", "ods"])
def test_merged_labels_of_an_index(extension, tmp_path):
    frame = pd.DataFrame({"g": list("AAABBB"), **LINE})
    frame.set_index(["g", "x"]).to_excel(path := tmp_path / f"a.{extension}")
    assert fl.read(path)["g"].to_list() == list("AAABBB")


def test_a_merged_number_is_a_level_but_no_measurement(path):
    book = book_of({"dose": [5, None, None, 10, None, None], "y": Y})
    book.active.merge_cells("A2:A4")
    book.active.merge_cells("A5:A7")
    book.save(path)
    assert fl.lm("y ~ factor(dose)", path).coef["factor(dose)10"] == pytest.approx(np.mean(Y[3:]) - np.mean(Y[:3]))
    with refused("'dose'", "line 2", "one measurement", "factor()"):
        fl.lm("y ~ dose", path)


def test_lines_count_from_the_top_of_the_sheet(path):
    pd.DataFrame({"x": [0, 1, 2, "3.3.3", 4, 5], "y": Y}).to_excel(path, startrow=3, startcol=2, index=False)
    with refused("line 8"):
        fl.lm("y ~ x", path)
    assert fl.read(path, skip=3, na="3.3.3")["y"].equals(pl.Series("y", Y))
