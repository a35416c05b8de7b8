import numpy as np
import pytest
from scipy.stats import rankdata

from fitline.inference.ranks import Ranks

EXTREMES = [0.0, -0.0, 5e-324, -5e-324, np.finfo(float).max, np.finfo(float).min, 1, -1]


@pytest.mark.parametrize("choices", [EXTREMES, 1 + np.arange(-300, 300) * 2e-16, -1e15 + np.arange(900), [7.0]])
def test_values_that_differ_only_in_their_last_bits_keep_their_order(choices):
    values = np.random.default_rng(1).choice(choices, 1024)
    assert np.array_equal(Ranks.of(values).averaged, rankdata(values))
