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
