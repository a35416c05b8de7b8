"""Both sides of the limits on files in docs/limits.md."""

import zipfile

import openpyxl
import pytest
from helpers import refused

import fitline as fl

TABLE = [("x", "y"), (1, 2), (2, 4), (3, 6), (4, 8)]


def workbook(path, header_row=1):
    book = openpyxl.Workbook()
    for row in [["A remark"]] * (header_row - 1) + TABLE:
        book.active.append(row)
    book.save(path)
    return path


def test_header_of_a_sheet(tmp_path):
    assert fl.lm("y ~ x", workbook(tmp_path / "near.xlsx", header_row=995)).coef["x"] == pytest.approx(2)
    far = workbook(tmp_path / "far.xlsx", header_row=1001)
    with refused():
        fl.lm("y ~ x", far)
    assert fl.read(far, skip=1000).rows() == TABLE[1:]


def test_header_of_a_text(tmp_path):
    remark, table = "Remark".ljust(400, ".") + "\n", "".join(f"{x},{y}\n" for x, y in TABLE)
    (tmp_path / "near.csv").write_text(remark * 195 + table)
    (tmp_path / "far.csv").write_text(remark * 300 + table)
    assert fl.lm("y ~ x", tmp_path / "near.csv").coef["x"] == pytest.approx(2)
    with refused():
        fl.lm("y ~ x", tmp_path / "far.csv")
    assert fl.read(tmp_path / "far.csv", skip=300).rows() == TABLE[1:]


def claiming(path, size):
    """A workbook with a picture whose stated size brings the whole to `size` bytes."""
    with zipfile.ZipFile(workbook(path), "a") as archive:
        others = sum(member.file_size for member in archive.infolist())
        archive.writestr("xl/media/picture.png", b"", zipfile.ZIP_DEFLATED)
        archive.getinfo("xl/media/picture.png").file_size = size - others
    return path


def test_unpacked_size(tmp_path):
    assert fl.read(claiming(tmp_path / "large.xlsx", 2_000_000_000)).rows() == TABLE[1:]
    with refused("unpacks"):
        fl.read(claiming(tmp_path / "larger.xlsx", 2_000_000_001))
