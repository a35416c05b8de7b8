"""The distribution of the studentized range."""

import numpy as np
import pytest
from scipy import stats

from fitline.inference import tukey


@pytest.mark.parametrize(("count", "df"), [(3, 1), (3, 4), (5, 19), (12, 25), (60, 300), (4, np.inf)])
def test_studentized_range(count, df):
    t = np.array([0.2, 1.5, 3, 4.5])
    np.testing.assert_allclose(tukey.p_values(t, count, df), stats.studentized_range.sf(t * 2**0.5, count, df), 1e-6)
    assert stats.studentized_range.cdf(tukey.critical(0.9, count, df) * 2**0.5, count, df) == pytest.approx(0.9)
    far = tukey.p_values(np.array([30.0]), count, df)[0] / (2 * stats.t.sf(30, df))
    assert 1 <= far <= count * (count - 1) / 2 * (1 + 1e-6)  # between one test's p-value and Bonferroni's
