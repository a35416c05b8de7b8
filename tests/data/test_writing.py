import io
import os
import stat
from pathlib import Path

import polars as pl
import pytest
from helpers import assert_same_fit, refused

import fitline as fl
from fitline.data.writing import replacing, table_writer


@pytest.mark.parametrize(
    "opened", [lambda path: path.open("rb"), Path.open, lambda path: io.BytesIO(path.read_bytes())]
)
def test_an_open_file_is_never_replaced(air, tmp_path, opened):
    air.write_csv(path := tmp_path / "air.txt", line_terminator="\r\n")
    before = path.read_bytes()
    with opened(path) as file:
        fit = fl.lm("Ozone ~ Temp", file)
    for write in fit.report, fit.save, fit.explore, fit.summary().save:
        with refused("is the input"):
            write(path)
    assert path.read_bytes() == before


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o666])
def test_a_replaced_file_keeps_its_permissions(tmp_path, mode):
    (path := tmp_path / "old.txt").touch()
    path.chmod(mode)
    with replacing(path) as scratch:
        assert not stat.S_IMODE(scratch.stat().st_mode) & ~mode
        scratch.write_text("new")
    assert (stat.S_IMODE(path.stat().st_mode), path.read_text()) == (mode, "new")


def test_a_name_may_start_with_a_tilde(air, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    air.write_csv(tmp_path / "~$air.csv")
    fl.lm("Ozone ~ Temp", "~$air.csv").save("~results.json")
    assert (tmp_path / "~results.json").exists()
    assert_same_fit(fl.load("~results.json"), fl.lm("Ozone ~ Temp", air))
    with refused("no file ~nobody-here/air.csv"):
        fl.read("~nobody-here/air.csv")


def test_a_failed_parquet_write_is_refused_and_leaves_nothing(tmp_path):
    with refused("Cannot write"), table_writer(str(tmp_path / "out.parquet"), []) as write:
        write(pl.DataFrame({"a": [1]}))
        write(pl.DataFrame({"b": [1], "c": [2]}))
    assert list(tmp_path.iterdir()) == []
