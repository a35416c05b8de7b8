import json
from pathlib import Path

import numpy as np
import pytest
from scipy import special

from fitline.inference import dunnett, tukey

R = json.loads((Path(__file__).parents[1] / "reference" / "comparisons.json").read_text())["general"]


def adjusted(t, correlation, df):
    return dunnett.adjusted(np.array(t, float), np.array(correlation, float), np.full(len(t), df), 0.95)


def equal(size, correlation):
    return correlation + (1 - correlation) * np.eye(size)


def test_any_correlation_gives_mvtnorms_tail_and_the_same_each_time():
    found = adjusted(R["t"], R["correlation"], 5)[0]
    assert found == pytest.approx(R["p_value"], abs=1e-4)
    assert found.tolist() == adjusted(R["t"], R["correlation"], 5)[0].tolist()


@pytest.mark.parametrize("size", [2, 5, 200])
def test_independent_normal_values_follow_sidak_into_the_far_tail(size):
    t = np.array([0.1, 1, 3, 8, 30])
    expected = -np.expm1(size * np.log1p(-2 * special.ndtr(-t)))
    np.testing.assert_allclose(adjusted(t, np.eye(size), np.inf)[0], expected, 1e-5)


@pytest.mark.parametrize(("count", "df"), [(3, 2), (4, 12), (6, np.inf)])
def test_all_pairs_of_independent_means_follow_the_studentized_range(count, df):
    first, second = np.triu_indices(count, 1)
    contrasts, t = np.eye(count)[first] - np.eye(count)[second], np.array([1, 2.5, 4, 9])
    p_value, limit = adjusted(t, contrasts @ contrasts.T / 2, df)
    np.testing.assert_allclose(p_value, tukey.p_values(t, count, df), 2e-3)
    assert limit == pytest.approx(tukey.critical(0.95, count, df), rel=5e-4)


@pytest.mark.parametrize("correlation", [-1, 1, 0.99999])
def test_a_repeated_statistic_costs_nothing(correlation):
    p_value, limit = adjusted([2], equal(2, correlation), 10)
    assert p_value == pytest.approx(2 * special.stdtr(10, -2), rel=5e-3)
    assert limit == pytest.approx(special.stdtrit(10, 0.975), rel=2e-3)


@pytest.mark.parametrize("df", [1, 4, 60])
def test_the_critical_value_has_the_level_as_its_p_value(df):
    limit = adjusted([1], equal(7, 0.5), df)[1]
    assert adjusted(limit, equal(7, 0.5), df)[0] == pytest.approx(0.05, rel=1e-6)
