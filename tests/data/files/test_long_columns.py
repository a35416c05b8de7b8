"""The quick ways through a long file give what the careful ones give."""

import io

import numpy as np
import polars as pl
import pytest

import fitline as fl
from fitline.data.cells.numbers import readings

ROWS = 5000


def read(lines, end="\n", **options):
    return fl.read(io.BytesIO(("\n".join(lines) + end).encode()), **options)


@pytest.mark.parametrize("label", ["a", '"a,b"'])
@pytest.mark.parametrize("end", ["", "\n"])
def test_a_separator_too_many_does_not_hide_a_short_row(label, end):
    lines = ["g,x,y", *(f"{label},{at % 7}.5,{at % 11}.25" for at in range(ROWS))]
    lines[4000] = f"{label},1.5"
    lines[-1] += ","
    with pytest.warns(fl.FitlineWarning, match="more fields than line 4,?001"):
        assert read(lines, end)["y"].null_count() == 1


def test_a_long_row_is_refused_though_a_short_one_makes_up_for_it():
    lines = ["x,y", *(f"{at % 7}.5,{at % 11}.25" for at in range(ROWS))]
    lines[3000], lines[4000] = "1.5,2.5,3.5", "1.5"
    with pytest.raises(fl.DataError, match="line 3001"):
        read(lines)


@pytest.mark.parametrize(
    ("cell", "shown"),
    [("T x", "T x"), (" Tx", "Tx"), ("Tx ", "Tx"), ("Tx\u00a0", "Tx"), ("e\u0301", "\u00e9"), ("007", "007")]
    + [(mark, None) for mark in ("", '""', "NA", "lost")],
)
def test_one_untidy_cell_among_many_ids_is_cleaned(cell, shown):
    ids = [f"T{at}" for at in range(ROWS)]
    frame = read(["id,y", *(f"{one},{at % 7}.5" for at, one in enumerate([*ids, cell]))], na="lost")
    assert frame["id"].to_list() == [*ids, shown]


@pytest.mark.parametrize(("first", "others", "dtype"), [("n/a", "1", pl.Int64), ("TRUE", "FALSE", pl.Boolean)])
def test_letters_at_the_top_need_not_make_a_column_text(first, others, dtype):
    assert read(["x,y", f"{first},1.5", *(f"{others},{at % 7}.5" for at in range(ROWS))])["x"].dtype == dtype


def test_every_spelling_of_a_number_is_read_among_other_texts():
    numbers = {" +1.5 ": 1.5, "−2E–1": -0.2, "1\u202f234": 1234, "1’234.5": 1234.5, ".5": 0.5, "-Infinity": -np.inf}
    found = readings(pl.Series(["2024-01-05", None, "oak", *numbers]))
    np.testing.assert_array_equal(found.point, [np.nan] * 3 + list(numbers.values()))
