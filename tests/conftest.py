import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import settings

import fitline as fl

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers(config):
    """No workers for files that are named, since each worker takes seconds to start. Otherwise one for each core."""
    if all(Path(argument.partition("::")[0]).is_file() for argument in config.args):
        return 0
    return None


def pytest_xdist_setupnodes():
    """The workers fill the cores. Polars keeps two threads, so that a result that depends on timing still shows."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("POLARS_MAX_THREADS", "2")


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker("slow")


@pytest.fixture(scope="session")
def air():
    return fl.dataset("airquality")


@pytest.fixture(scope="session")
def plots():
    """Simulated plots, with numbers, a small factor, a large one and weights."""
    rng = np.random.default_rng(7)
    x, z = rng.normal(5, 1, 400), rng.uniform(1, 9, 400)
    g, site = rng.choice(["oak", "Birch", "ash"], 400), rng.choice([f"s{k:02}" for k in range(12)], 400)
    y = 2 * x - z + (g == "oak") + rng.normal(size=400)
    return pl.DataFrame({"y": y, "x": x, "z": z, "g": g, "site": site, "w": rng.integers(1, 4, 400)})
