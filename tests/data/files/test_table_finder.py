"""Seeded fuzzing of the table finder: any bytes give a result or a FitlineError, and faults do not add up."""

import contextlib
import io

import numpy as np
import polars as pl
import pytest
from helpers import assert_same_fit
from hypothesis import given, settings
from hypothesis import strategies as st

import fitline as fl

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")

CELLS = ["x", "y", "g", "", "", "1", "2", "3.5", "-4", "1,5", "1.234", "1e999", "NA", "-", "Total", "Mean", "SD", "cm"]
CELLS += ['"', '"a,b"', "01/02/2024", "2024-13-45", "3 Mar 24", "<1", "Note: a b c", "\0", "é", "٣", "TRUE", "sep=;"]
ROWS = st.lists(st.lists(st.sampled_from(CELLS), max_size=5), max_size=12)


def try_everything(content):
    for call in (
        fl.read,
        fl.describe,
        lambda file: fl.lm("y ~ x", file).summary(),
        lambda file: fl.lm("y ~ .", file).audit(),
    ):
        with contextlib.suppress(fl.FitlineError):
            assert str(call(io.BytesIO(content)))


@settings(max_examples=150)
@given(ROWS, ROWS, st.sampled_from(",;\t "), st.sampled_from(["\n", "\r", "\r\n"]), st.booleans())
def test_any_grid_of_cells(above, below, separator, line_end, with_table):
    table = [["g", "x", "y"], ["a", "1", "2"], ["b", "2", "5"], ["a", "4", "3"]] * with_table
    try_everything(line_end.join(separator.join(row) for row in above + table + below).encode())


@given(st.sampled_from([b"", b"x,y\n1,2\n", b"\xff\xfe", b"\x1f\x8b", b"PK\x03\x04", b"ARROW1", b"$FL2"]), st.binary())
def test_any_bytes(start, rest):
    try_everything(start + rest)


FAULTS = ["title", "units", "gap", "total", "mean", "note", "comma", "thousands", "padding", "spacer", "upper", "mark"]


@settings(max_examples=150)
@given(st.sets(st.sampled_from(FAULTS)), st.sampled_from(",;\t"), st.integers(0, 1000), st.permutations(range(3)))
def test_mixtures_of_faults_read_like_the_clean_table(faults, separator, seed, order):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(6, 40))
    x, y, g = rng.normal(3, 9, rows).round(1), rng.uniform(500, 9000, rows).round(2), ["oak", "ash"] * rows

    def number(value):
        text = f"{value:{',' * ('thousands' in faults)}.2f}"
        return text.translate(str.maketrans(",.", ".,")) if "comma" in faults else text

    grid = [["G", "X", "Y"] if "upper" in faults else ["g", "x", "y"], *[["", "cm", "kg/ha"]] * ("units" in faults)]
    grid += [[g[row], number(x[row]), number(y[row])] for row in range(rows)]
    grid[4:4] = [["", "", ""]] * ("gap" in faults) + [["oak", "n/a", "#DIV/0!"]] * ("mark" in faults)
    grid += [["Total", number(x.sum()), number(y.sum())]] * ("total" in faults)
    grid += [["Mean", number(x.mean()), number(y.mean())]] * ("mean" in faults)
    grid = [[row[at] for at in order] for row in grid]
    grid = (
        [["Stand survey 2024", "", ""]] * ("title" in faults)
        + grid
        + [["Source: own data", "", ""]] * ("note" in faults)
    )
    grid = [[row[0], "", *row[1:]] if "spacer" in faults else row for row in grid]
    pad = " " * ("padding" in faults)
    lines = [separator.join(f'"{cell}"' if separator in cell else pad + cell + pad for cell in row) for row in grid]
    clean = fl.lm("y ~ x + g", pl.DataFrame({"y": y, "x": x, "g": g[:rows]}))
    assert_same_fit(fl.lm("y ~ x + g", io.StringIO("\n".join(lines))), clean)
    assert_same_fit(fl.lm("y ~ x + g", fl.read(io.StringIO("\n".join(lines))).rename(str.lower)), clean)
