"""A stream that is read once gives the fit of the whole table."""

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns

import fitline as fl


@pytest.mark.parametrize(
    "right",
    [
        "x + f + (1 | g)",
        "x * f + (x | g) + (1 | c)",
        "0 + f + x + (0 + f | g)",
        "x + (f | g)",
        "x + offset(w) + (x || g) + (1 | g:c)",
    ],
)
@pytest.mark.parametrize("order", ["f", "x"])
def test_levels_and_ranges_that_arrive_late(right, order):
    rng, rows = np.random.default_rng(0), 900
    g, c, f, x = (
        rng.integers(25, size=rows),
        rng.integers(6, size=rows),
        rng.integers(3, size=rows),
        rng.normal(size=rows),
    )
    y = rng.normal(size=(25, 3))[g, f] + rng.normal(size=25)[g] * x + rng.normal(size=6)[c] + rng.normal(size=rows)
    data = {"g": [f"g{at}" for at in g], "c": c, "f": np.array([*"bca"])[f], "x": x + 5, "y": y + 1e4}
    data = pl.DataFrame(data | {"w": rng.uniform(1, 2, rows)}).sort(order, descending=True)
    data = data.with_columns(y=pl.when(pl.int_range(rows) // 70 % 5 > 0).then("y"))  # some chunks have no usable row
    whole = fl.lmer(f"y ~ {right}", data, weights="w")
    streamed = fl.lmer(f"y ~ {right}", data.iter_slices(70), weights="w")
    assert_columns(streamed.glance(), whole.glance().select("log_lik").to_dict(as_series=False))
    for table in (lambda fit: fit.tidy(), lambda fit: fit.random_effects().tidy()):
        for name in ("estimate", "std_error"):
            assert table(streamed)[name].to_list() == pytest.approx(table(whole)[name].to_list(), rel=1e-4, abs=1e-5)
    assert "Random effects" in str(streamed.summary())
