import numpy as np
import pytest
from scipy import stats

from fitline.inference.correlation import correlation_test, correlations


def pair(rows, values, slope=0.3):
    """With about so many distinct values on each side, or else with no ties."""
    x, noise = np.random.default_rng(rows).uniform(size=(2, rows))
    both = np.array([x, slope * x + noise])
    return np.floor(both * values) if values else both


@pytest.mark.parametrize("rows", [4, 31, 32, 33, 64, 65, 257, 1000])
@pytest.mark.parametrize("values", [None, 3, 40])
def test_tau_is_the_correlation_of_the_signs_of_all_pairs(rows, values):
    both = pair(rows, values)
    x, y = (np.sign(one[:, None] - one).ravel() for one in both)
    assert correlations(both, "kendall")[0, 1] == pytest.approx(x @ y / np.sqrt((x @ x) * (y @ y)), abs=1e-15)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize(
    ("rows", "values", "slope"),
    [(3, None, 0), (12, None, -1), (49, None, 50), (50, None, 1), (20, 3, 1), (70_001, 2, 0.01), (70_001, None, 0)],
)
def test_the_p_value_is_that_of_scipy(rows, values, slope, alternative):
    both = pair(rows, values, slope)
    method = "exact" if rows < 50 and not values else "asymptotic"
    expected = stats.kendalltau(*both, method=method, alternative=alternative)
    found = correlation_test(both, "kendall", alternative, 0.95)
    assert (found.estimate, found.p_value) == pytest.approx(tuple(expected), rel=1e-10, abs=0)


def test_a_constant_has_no_tau():
    assert np.isnan(correlations(np.array([[1.0, 2, 3], [5, 5, 5]]), "kendall")[0, 1])
