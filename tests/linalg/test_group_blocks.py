"""The elimination by blocks gives what dense linear algebra gives."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest

from fitline.errors import ModelError
from fitline.linalg import neighbours
from fitline.linalg.group_blocks import MOST_DENSE, Pattern

ROWS = 400


def pattern_of(codes, widths):
    meetings = {
        (a, b): np.divmod(np.unique(codes[a] * len(codes[b]) + codes[b]), len(codes[b]))
        for a, b in combinations(range(len(codes)), 2)
    }
    return Pattern(widths, [own.max() + 1 for own in codes], meetings)


def groupings(rng):
    plot = rng.integers(90, size=ROWS)
    drawn = {
        "plot": plot,
        "stand": plot // 4,
        "forest": plot // 24,
        "soil": plot % 5,
        "year": rng.integers(4, size=ROWS),
        "observer": rng.integers(80, size=ROWS),
        "busy": np.minimum(rng.geometric(0.03, ROWS), 110),
    }
    return {name: np.unique(codes, return_inverse=True)[1] for name, codes in drawn.items()}


WIDTHS = [
    {"plot": 1},
    {"plot": 3},
    {"forest": 1, "plot": 1, "stand": 1},
    {"stand": 2, "plot": 2, "forest": 3},
    {"plot": 1, "observer": 1},
    {"observer": 2, "busy": 3},
    {"year": 2, "stand": 2, "plot": 1},
    {"plot": 2, "observer": 1, "stand": 2, "soil": 1, "forest": 2, "year": 1},
]


@pytest.mark.parametrize("widths", WIDTHS, ids=str)
@pytest.mark.parametrize(("crowded", "cells"), [(0, 200), (0.1, 1 << 17), (1, 50)], ids=["panels", "both", "scattered"])
def test_determinant_solution_and_inverse_are_the_dense_ones(widths, crowded, cells, monkeypatch):
    monkeypatch.setattr(neighbours, "CROWDED", crowded)
    monkeypatch.setattr(neighbours, "PANEL_CELLS", cells)
    monkeypatch.setattr(neighbours, "SCATTERED_CELLS", cells)
    rng = np.random.default_rng(1)
    codes = list(map(groupings(rng).get, widths))
    pattern = pattern_of(codes, list(widths.values()))
    indicators = [np.eye(own.max() + 1)[own] for own in codes]
    parts = [rng.normal(size=(ROWS, k, 1)) * own[:, None] for k, own in zip(widths.values(), indicators, strict=True)]
    design = pattern.joined(parts)
    products = design.T @ design
    whole, vectors = np.eye(pattern.size) + products, rng.normal(size=(3, pattern.size))

    factored = pattern.factored({pair: products[ends] for pair, ends in pattern.entries.items()})

    assert factored.log_determinant == pytest.approx(np.linalg.slogdet(whole)[1], rel=1e-12)
    inverse = np.linalg.inv(whole)
    for pair, block in factored.inverse_blocks().items():
        np.testing.assert_allclose(block, inverse[pattern.entries[pair]], atol=1e-12)
    np.testing.assert_allclose(factored.solve(vectors), vectors @ inverse, atol=1e-12)


@pytest.mark.parametrize("stand_width", [1, 3])
def test_plots_in_many_stands_leave_only_the_years_dense(stand_width):
    plot, year = np.divmod(np.arange(120_000), 3)
    assert pattern_of([year, plot // 2, plot], [1, stand_width, 1]).dense_size == 3


def peak_bytes(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("share", [1, 0.08])
def test_memory_follows_the_pairs_of_levels_that_meet(share):
    met = np.random.default_rng(1).random((int(500 / share), 500)) < share

    def eliminate():
        pattern = Pattern([1, 1], met.shape, {(0, 1): met.nonzero()})
        own = {(0, 0): met.sum(axis=1)[None, None], (1, 1): met.sum(axis=0)[None, None]}
        pattern.factored({**own, (0, 1): np.ones((1, 1, met.sum()))}).inverse_blocks()

    assert peak_bytes(eliminate) < 250 * met.sum()


def test_too_many_crossed_levels_are_refused_before_their_matrix_is_made():
    rows = np.arange(2 * (MOST_DENSE + 1))

    def refuse():
        with pytest.raises(ModelError, match="20,001 effects"):
            pattern_of([rows // 2, rows % (MOST_DENSE + 1)], [1, 1])

    assert peak_bytes(refuse) < 10e6
