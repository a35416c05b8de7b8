import multiprocessing
import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing, sys
import fitline as fl, pandas as pd, polars as pl

rows = {"x": [1.0, 2, 3, 4, 5, 6], "y": [2.0, 4, 6, 8, 10, 12], "g": list("aaabbb")}
CALLS = [
    lambda: round(fl.lm("y ~ x", sys.argv[1]).coef["x"]),
    lambda: round(fl.lm("y ~ x + g", pd.DataFrame(rows)).coef["x"]),
    lambda: len(fl.lm_by("y ~ x", pd.DataFrame(rows), "g").tidy()),
    lambda: len(fl.lm("y ~ x", rows).augment()),
    lambda: len(fl.lm("y ~ x", pl.LazyFrame(rows)).tidy()),
    lambda: len(fl.dataset("airquality")),
    lambda: round(fl.lm("y ~ x", {"x": pl.Series([1.0, 2, None] * 20_000), "y": [3.0, 6, 0] * 20_000}).coef["x"]),
]

def call(at):
    try:
        return CALLS[at]()
    except fl.FitlineError as error:
        return "spawn" if "spawn" in str(error) else str(error)

for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(*pool.map_async(call, range(len(CALLS))).get(60))
    call(0)
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_a_forked_worker_works_or_names_spawn(tmp_path):
    (path := tmp_path / "d.csv").write_text("x,y\n1,2\n2,4.1\n3,6\n")
    done = subprocess.run([sys.executable, "-c", PROGRAM, path], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["2 2 4 6 2 153 3", "spawn 2 spawn spawn spawn spawn 3"]
