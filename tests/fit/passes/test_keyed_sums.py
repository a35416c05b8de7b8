"""Sums by key are right however the rows are cut, and their cost follows the rows."""

from functools import reduce

import numpy as np
import polars as pl
import pytest

import fitline as fl
from fitline.design.grouping import KeyIndex
from fitline.fit.passes.keyed_sums import KeyedSums, Pool


def pool_of(keys):
    return Pool(KeyedSums(pl.DataFrame({"k": keys}), np.ones((1, len(keys)))))


@pytest.fixture
def pooled_sizes(monkeypatch):
    """How many keys each pooling handled."""
    sizes, pooled = [], KeyedSums.pooled

    def counting(parts):
        sizes.append(sum(map(len, parts)))
        return pooled(parts)

    monkeypatch.setattr(KeyedSums, "pooled", staticmethod(counting))
    return sizes


def test_any_order_of_merging_gives_the_counts():
    rng = np.random.default_rng(0)
    chunks = [rng.choice(200, rng.integers(0, 30), replace=False) for _ in range(60)]
    pools = list(map(pool_of, chunks))
    in_a_tree = reduce(Pool.merge, [reduce(Pool.merge, pools[at : at + 8]) for at in range(0, 60, 8)])
    for pool in reduce(Pool.merge, pools), in_a_tree:
        found = pool.total().at(pl.DataFrame({"k": np.arange(210)}))
        np.testing.assert_array_equal(found[0], np.bincount(np.concatenate(chunks), minlength=210))


def test_memory_follows_the_keys():
    pool = pool_of(np.arange(100))
    for chunk in range(200):
        pool = pool.merge(pool_of(np.arange(10) + chunk % 90))
        assert sum(map(len, [pool.first, *pool.waiting])) < 200


@pytest.mark.parametrize(
    "work",
    [
        lambda chunks: fl.lm_by("y ~ x", chunks, "k").predict(),
        lambda chunks: fl.lm_by("y ~ center(x) + plot", chunks, "k").tidy(),
        lambda chunks: fl.lm("y ~ x", chunks).with_errors("cluster", by="k").tidy(),
    ],
)
def test_ever_new_groups_on_a_stream_cost_no_more_than_their_number(pooled_sizes, work):
    rng, rows = np.random.default_rng(0), np.arange(3200)
    data = pl.DataFrame({"k": rows // 8, "x": rng.normal(size=3200), "y": rng.normal(size=3200)})
    data = data.with_columns(plot=pl.Series([f"p{row // 4}" for row in rows]))
    found = work(list(data.iter_slices(32)))
    assert 0 < sum(pooled_sizes) < 20 * 400  # a total rewritten for each of the 100 chunks would make it 50 times
    numbers = pl.selectors.float()
    np.testing.assert_allclose(found.select(numbers).to_numpy(), work(data).select(numbers).to_numpy(), 1e-8)


def test_few_keys_are_found_among_many():
    index = KeyIndex(pl.DataFrame({"k": [f"k{at // 2}" for at in range(1000)], "j": [0, 1] * 500}))
    sought = pl.DataFrame({"k": ["k7", "new", "k0", "k7", "k7"], "j": [1, 0, 0, 2, 1]})
    assert index.places(sought).tolist() == [15, -1, 0, -1, 15]
    assert index.places(sought.cast({"j": pl.Float64})).tolist() == [15, -1, 0, -1, 15]
