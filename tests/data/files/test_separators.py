import subprocess
import sys

import pytest

from fitline.data.files.separators import find_separator


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("x,y\n1,2\n3,4", ","),
        ("x;y\n1;2\n3;4\n", ";"),
        ("x\ty\n1\t\n3\t4\n", "\t"),
        ('"site","y"\n"North; upper",2\n"South, lower",4\n', ","),
        ("site,y\nNorth slope,2\nSouth slope,4\n", ","),
        ("x;y\n1,5;2\n3,5;4\n", ";"),
        ("x y\n1,5 2\n3,5 4\n", " "),
        ('"x,m" "y"\n"a,b" 2\n"c,d" 4\n', " "),
        ("x\n1\n2\n", "\t"),
    ],
)
def test_the_separator_is_found(text, separator):
    assert find_separator(text.splitlines(keepends=True)) == separator


def test_a_small_fit_loads_no_library_that_it_does_not_need(tmp_path):
    (path := tmp_path / "trees.csv").write_text('"site","x","y"\n"North slope",1,2\n"b",2,5\n"c",3,5\n"d",4,9\n')
    command = [sys.executable, "-X", "importtime", "-m", "fitline", "fit", path, "y ~ x"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "polars" in loaded
    assert not loaded & {"clevercsv", "bs4", "matplotlib", "jinja2", "pandas", "scipy.stats", "scipy.optimize"}
