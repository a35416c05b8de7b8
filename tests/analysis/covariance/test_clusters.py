"""Clustered errors have one degree of freedom less than there are clusters."""

import numpy as np
from helpers import assert_columns
from scipy import stats

import fitline as fl


def test_five_months_give_t_on_four_degrees_of_freedom(air):
    # R: sandwich::vcovCL(m, ~Month), with pt and qt on 4 degrees of freedom
    expected = {
        "std_error": [1.7415368104519, 0.0225115553411],
        "p_value": [0.000182521642871, 0.001630643523448],
        "conf_low": [18.398406761919, -0.232966538856],
    }
    assert_columns(fl.lm("Wind ~ Temp", air).with_errors("cluster", by="Month").tidy(), expected)


def test_the_mean_of_equal_clusters_has_the_t_test_of_their_means():
    y = np.random.default_rng(3).normal(0.4, 1, (6, 10))
    fit = fl.lm("y ~ 1", {"y": y.ravel(), "plot": np.repeat(np.arange(6), 10)}).with_errors("cluster", by="plot")
    test = stats.ttest_1samp(y.mean(axis=1), 0)
    low, high = test.confidence_interval()
    assert_columns(fit.tidy(), {"p_value": [test.pvalue], "conf_low": [low], "conf_high": [high]})
