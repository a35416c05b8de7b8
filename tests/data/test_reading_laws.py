"""One table has one reading however it is stored, and a fit gives its columns back as they were."""

import csv
import datetime as dt

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from helpers import assert_same_fit

import fitline as fl
from fitline.cli import command
from fitline.data.files import delimited, source

SEEDS = range(25)
# The forms that read every piece again in each pass take fewer tables.
FORMS = dict.fromkeys(["whole", "blocks", "workbook", "frames"], SEEDS)
FORMS |= {"streamed": SEEDS[:10], "files": [0, *SEEDS[10:18]], "dask": [1, *SEEDS[18:]]}
# The time goes with the number of pieces. So two tables are cut finely, one into blocks shorter than a line, and the
# others into a few pieces, of which the first ends before the rows that settle a reading.
FINE_CUTS = {0: (40, 7), 1: (250, 7)}
FORMULA = "y ~ x + sex + day + clock + factor(plot)"


def awkward(seed):
    """Each column's true values, and its cells as someone wrote them. What settles a reading comes late."""
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(30, 60))
    late = np.arange(rows) >= rng.integers(rows // 2, rows - 3)
    mark = rng.choice([".", ","])
    x = np.where(late, rng.uniform(1, 9, rows).round(2), rng.uniform(1, 9, rows).round(3))
    x_cells = [f"{value:.{2 if is_late else 3}f}".replace(".", mark) for value, is_late in zip(x, late, strict=True)]
    y = np.where(late, rng.normal(50, 9, rows).round(1), rng.integers(30, 70, rows))
    y_cells = [f"{value:g}".replace(".", mark) for value in y]
    for row in rng.choice(rows, 2):
        y[row], y_cells[row] = np.nan, rng.choice(["", "NA", "n/a", "-"])
    days = [dt.date(2023, int(rng.integers(1, 13)), int(rng.integers(1, 12)) + 14 * int(one)) for one in late]
    day_format = rng.choice(["%d/%m/%Y", "%m/%d/%Y", "%Y-%m-%d"])
    clocks = [dt.time(int(rng.integers(24)), int(rng.integers(60))) for _ in late]
    plots = [str(rng.choice(["A", "B"]) if one else rng.integers(1, 3)) for one in late]
    texts = {
        "sex": ["M" if one else "F" for one in late],
        "plot": plots,
        "zip": [f"{rng.integers(1000, 9999) if one else rng.integers(10000, 99999):05}" for one in late],
        "note": [str(rng.choice(["Köln", "wet, cold", 'a "b"', "ok"])) if one else "ok" for one in late],
    }
    ids = [2**59 + row for row in range(rows)]
    truth = pl.DataFrame({"x": x, "y": y, "day": days, "clock": clocks, "id": ids, **texts}).fill_nan(None)
    cells = {
        "x": x_cells,
        "y": y_cells,
        "day": [day.strftime(day_format) for day in days],
        "clock": [clock.strftime("%H:%M") for clock in clocks],
        "id": list(map(str, ids)),
        **texts,
    }
    return truth, pd.DataFrame(cells).astype(str), rng.choice([";", "\t"]), rng.choice(["utf-8", "cp1252"])


def write(cells, path, separator, encoding):
    cells.to_csv(path, sep=separator, index=False, encoding=encoding)
    return path


def stored(form, seed, folder, monkeypatch):
    truth, cells, separator, encoding = awkward(seed)
    block_bytes, piece_rows = FINE_CUTS.get(seed, (700 + 11 * seed, 15))
    pieces = [cells[start : start + piece_rows] for start in range(0, len(cells), piece_rows)]
    if form in ("blocks", "streamed"):
        monkeypatch.setattr(delimited, "BLOCK_BYTES", block_bytes)
    if form == "streamed":
        monkeypatch.setattr(source, "HELD_BYTES", 0)
    if form == "files":
        for number, piece in enumerate(pieces):
            write(piece, folder / f"part{number}.csv", separator, encoding)
        return truth, cells, str(folder / "part*.csv")
    if form == "workbook":
        book = openpyxl.Workbook()
        book.active.append(list(cells))
        for row, written in enumerate(cells.to_numpy().tolist()):
            book.active.append([truth[row, 0] if row % 3 == 0 else written[0], *written[1:]])
        book.save(folder / "table.xlsx")
        return truth, cells, str(folder / "table.xlsx")
    if form == "frames":
        return truth, cells, pieces
    if form == "dask":
        return truth, cells, dd.from_pandas(cells, chunksize=piece_rows)
    return truth, cells, str(write(cells, folder / "table.csv", separator, encoding))


@pytest.mark.parametrize(("form", "seed"), [(form, seed) for form, seeds in FORMS.items() for seed in seeds])
def test_a_table_has_one_reading_however_it_is_stored(form, seed, tmp_path, monkeypatch):
    truth, cells, data = stored(form, seed, tmp_path, monkeypatch)
    fit, expected = fl.lm(FORMULA, data), fl.lm(FORMULA, truth)
    assert list(fit.coef) == list(expected.coef)
    assert_same_fit(fit, expected, 1e-7)
    given_back = fit.augment()[list(cells)]
    if form in ("frames", "dask"):
        assert given_back.to_numpy().tolist() == cells.to_numpy().tolist()
    else:
        assert given_back.rows() == truth.rows()
    if form not in ("frames", "dask", "files"):
        assert fl.read(data).equals(given_back)


@pytest.mark.parametrize("seed", SEEDS[1:6])
@pytest.mark.parametrize("form", ["whole", "blocks", "streamed", "files"])
def test_a_written_table_keeps_each_cell(form, seed, tmp_path, monkeypatch):
    truth, cells, data = stored(form, seed, tmp_path, monkeypatch)
    for output in "out.csv", "out.parquet":
        result = CliRunner().invoke(command, ["augment", data, "y ~ x", "-o", str(tmp_path / output)])
        assert result.exit_code == 0, result.output
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        written = [row[: cells.shape[1]] for row in csv.reader(file)]
    assert written[1:] == cells.replace("-", "'-").to_numpy().tolist()
    assert pl.read_parquet(tmp_path / "out.parquet")[list(cells)].rows() == truth.rows()
