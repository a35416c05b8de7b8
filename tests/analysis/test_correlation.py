"""Correlations against R's answers."""

import numpy as np
import pytest
from helpers import R, assert_columns, assert_prints

import fitline as fl


@pytest.mark.parametrize("expected", R["correlations"])
def test_correlation_tests(expected):
    test = fl.cor_test("x", "y", expected, expected["method"], expected["alternative"], 0.9)
    assert_columns(test.tidy(), expected["tidy"])
    assert_prints(test, [expected["line"]])


@pytest.mark.parametrize("method", R["matrices"])
def test_correlation_matrix(air, method):
    matrix = fl.cor(air, method)
    np.testing.assert_allclose(matrix, R["matrices"][method], 1e-10)
    assert matrix["Ozone", "Wind"] == matrix.tidy()["Wind"][0]


def test_a_large_offset_or_a_periodic_column_costs_no_digits():
    rng = np.random.default_rng(2)
    x = rng.integers(0, 50, 200_000) + 1000.0 * (np.arange(200_000) % 32 == 0)
    y = x + rng.integers(0, 900, len(x))
    found = fl.cor_test(x + 1e15, y).tidy()["estimate"].item()
    assert found == pytest.approx(np.corrcoef(x, y)[0, 1], rel=1e-12)
