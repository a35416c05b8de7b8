import numpy as np
import pytest
from scipy import special

from fitline.inference.quadratic_forms import weighted_chi_square_tail


@pytest.mark.parametrize("count", [1, 2, 9, 150])
@pytest.mark.parametrize("ratio", [1e-6, 0.3, 1, 3, 6])
def test_equal_weights_give_chi_square_and_f(count, ratio):
    weights, statistic = np.full(count, 0.01), 0.01 * ratio * count
    assert weighted_chi_square_tail(statistic, weights) == pytest.approx(special.chdtrc(count, ratio * count), 1e-8, 0)
    for df in 1, 7.5, 1e6:
        expected = special.fdtrc(count, df, ratio)
        assert weighted_chi_square_tail(statistic, weights, df) == pytest.approx(expected, 1e-8, 0)


@pytest.mark.parametrize("statistic", [0.1, 5, 400])
def test_pairs_of_weights_give_a_sum_of_two_exponentials(statistic):
    expected = (3 * np.exp(-statistic / 6) - np.exp(-statistic / 2)) / 2
    assert weighted_chi_square_tail(statistic, np.array([3.0, 3, 1, 1])) == pytest.approx(expected, 1e-9, 0)
