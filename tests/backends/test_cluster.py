"""Fits on a real cluster."""

import json
import os
import subprocess
import sys
from pathlib import Path

import dask
import dask.dataframe as dd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from helpers import assert_same_fit

import fitline as fl


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        dask.config.set({"distributed.scheduler.http.routes": []}),
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as started,
        Client(started),
    ):
        yield started


@pytest.mark.slow
def test_a_cluster_with_empty_partitions_and_a_worker_that_dies(cluster, plots, tmp_path):
    def dying_once(part, marker):
        if len(part) and part.index[0] == 200 and not os.path.exists(marker):  # noqa: PTH110
            Path(marker).touch()
            os._exit(1)
        return part

    frame = dd.from_pandas(plots.to_pandas().assign(row=range(400)), npartitions=8)
    frame = frame.map_partitions(dying_once, str(tmp_path / "died"), meta=frame._meta)
    frame, kept = frame[(frame.row < 50) | (frame.row >= 150)], pl.concat([plots[:50], plots[150:]])
    fit, expected = fl.lm("y ~ x + z", frame, "w"), fl.lm("y ~ x + z", kept, "w")
    assert (tmp_path / "died").exists()
    assert_same_fit(fit, expected)
    assert_same_fit(fit.with_errors("HC3"), expected.with_errors("HC3"))
    assert_same_fit(fl.lm_by("y ~ x * g", frame, "site"), fl.lm_by("y ~ x * g", kept, "site"))
    assert_same_fit(fl.glm("w ~ x + g", frame, "poisson"), fl.glm("w ~ x + g", kept, "poisson"), 1e-7)


@pytest.mark.slow
def test_the_command_uses_a_running_cluster(cluster, plots, tmp_path):
    for number, part in enumerate(plots.sort("g").iter_slices(150)):
        part.write_csv(tmp_path / f"{number}.csv", separator=";", decimal_comma=True)
    arguments = ["fit", str(tmp_path / "*.csv"), "y ~ x + g", "--json", "--scheduler", cluster.scheduler_address]
    done = subprocess.run([sys.executable, "-m", "fitline", *arguments], capture_output=True, text=True, check=True)
    found = {row["term"]: row["estimate"] for row in json.loads(done.stdout)["coefficients"]}
    assert found == pytest.approx(fl.lm("y ~ x + g", plots).coef, rel=1e-10)
