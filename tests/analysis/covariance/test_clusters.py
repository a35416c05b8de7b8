"""Clustered errors, against R, against their definition in full matrices, and by simulation."""

import numpy as np
import polars as pl
import pytest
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
    assert_columns(fl.lm("Wind ~ Temp", air).with_errors("CR1", by="Month").tidy(), expected)


def test_the_mean_of_equal_clusters_has_the_t_test_of_their_means():
    y = np.random.default_rng(3).normal(0.4, 1, (6, 10))
    fit = fl.lm("y ~ 1", {"y": y.ravel(), "plot": np.repeat(np.arange(6), 10)}).with_errors("cluster", by="plot")
    test = stats.ttest_1samp(y.mean(axis=1), 0)
    low, high = test.confidence_interval()
    assert_columns(fit.tidy(), {"p_value": [test.pvalue], "conf_low": [low], "conf_high": [high]})


def clustered(sizes, width, seed=0):
    rng = np.random.default_rng(seed)
    plot = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x = rng.normal(size=(len(plot), width)) + rng.normal(size=(len(sizes), width))[plot]
    y = rng.normal(size=len(plot)) + rng.normal(size=len(sizes))[plot]
    return pl.DataFrame({"y": y, "plot": plot, **{f"x{at}": x[:, at] for at in range(width)}}), x


def by_definition(design, y, plot, contrasts):
    """Pustejovsky and Tipton (2018), equations 4 and 11 to 13: the covariance, and the Wishart's degrees of freedom."""
    solver = np.linalg.pinv(design)
    free = np.eye(len(y)) - design @ solver
    forms = []
    for one in np.unique(plot):
        values, vectors = np.linalg.eigh(free[np.ix_(plot == one, plot == one)])
        adjustment = vectors * np.where(values > 1e-10, np.abs(values) ** -0.5, 0) @ vectors.T
        forms.append(contrasts @ solver[:, plot == one] @ adjustment @ free[plot == one])
    forms, count = np.array(forms), len(contrasts)
    standard = np.linalg.inv(np.linalg.cholesky(np.einsum("gsn,gtn->st", forms, forms))) @ forms
    pairs = np.einsum("gsn,htn->ghst", standard, standard, optimize=True)
    variance = np.einsum("ghst,ghts->", pairs, pairs) + np.sum(np.einsum("ghss->gh", pairs) ** 2)
    return (forms @ y).T @ (forms @ y), count * (count + 1) / variance


@pytest.mark.parametrize(
    ("sizes", "width", "own_levels"),
    [
        ([3, 40, 5, 9, 12, 7], 3, False),
        ([2] * 200 + [60], 3, False),  # light clusters, which take the series
        ([4, 9, 6, 5] * 3, 3, True),
        ([4, 9, 6, 5] * 8, 3, True),  # many coefficients, from the rows
        ([4, 40, 6, 5] * 8, 26, False),  # many coefficients, from the products
    ],
)
def test_cr2_is_its_definition(sizes, width, own_levels, tmp_path):
    data, x = clustered(sizes, width)
    y, plot = data["y"].to_numpy(), data["plot"].to_numpy()
    formula = "y ~ " + " + ".join(data.columns[2:]) + " + factor(plot)" * own_levels
    design = np.column_stack([x, np.eye(len(sizes))[plot] if own_levels else np.ones(len(y))])
    fit, axes = fl.lm(formula, data).with_errors("cluster", by="plot"), np.eye(design.shape[1])
    each = [by_definition(design, y, plot, axes[[at]]) for at in range(3)]
    expected = {"std_error": [one.item() ** 0.5 for one, _ in each], "df": [df for _, df in each]}
    assert_columns(fit.tidy()[1:4], expected)

    covariance, wishart = by_definition(design, y, plot, axes[:2])
    slopes = np.linalg.lstsq(design, y)[0][:2]
    statistic = slopes @ np.linalg.solve(covariance, slopes) * (wishart - 1) / (2 * wishart)
    assert_columns(fit.test("x0 = 0", "x1 = 0").tidy(), {"statistic": [statistic], "df_residual": [wishart - 1]})

    fit.save(tmp_path / "fit.json")
    loaded = fl.load(tmp_path / "fit.json")
    assert_columns(loaded.tidy()[1:4], expected)
    assert str(loaded.summary()) == str(fit.summary())


def test_a_predicted_mean_has_its_own_degrees_of_freedom():
    data, x = clustered([3, 40, 5, 9, 12, 7], 1)
    design = np.column_stack([np.ones(len(x)), x])
    variance, df = by_definition(design, data["y"].to_numpy(), data["plot"].to_numpy(), np.array([[1, 2.5]]))
    row = fl.lm("y ~ x0", data).with_errors("cluster", by="plot").predict({"x0": [2.5]}, interval="confidence")
    assert row["upper"][0] - row["fit"][0] == pytest.approx(stats.t.ppf(0.975, df) * variance.item() ** 0.5)


def test_intervals_cover_with_five_clusters():
    fits = (fl.lm("y ~ x0", clustered([20] * 5, 1, seed)[0]).with_errors("cluster", by="plot") for seed in range(400))
    assert np.mean([fit.tidy()["p_value"][1] > 0.05 for fit in fits]) > 0.9


@pytest.mark.parametrize("kind", ["cluster", "CR1"])
def test_a_treatment_given_to_one_cluster_has_no_error(kind):
    data = clustered([8] * 12, 1)[0].with_columns(treated=pl.col("plot") == 3)
    fit = fl.lm("y ~ x0 + treated", data).with_errors(kind, by="plot")
    assert np.isnan(fit.tidy()["std_error"].to_numpy()).tolist() == [False, False, True]
    assert "single cluster" in str(fit.summary())
    assert np.isnan(fit.test("x0 = 0", "treatedTRUE = 0").tidy()["p_value"].to_numpy()[0])


def test_type_2_tests_of_a_balanced_design_are_those_of_type_1():
    rng, plot = np.random.default_rng(1), np.repeat(np.arange(18), 4)
    data = {"plot": plot, "variety": plot % 3, "dose": np.tile(np.arange(4), 18)}
    data["y"] = rng.normal(size=72) + 2 * rng.normal(size=18)[plot]
    fit = fl.lm("y ~ factor(variety) * factor(dose)", data).with_errors("cluster", by="plot")
    assert_columns(fit.anova(2).tidy()[:3], {"p_value": fit.anova(1).tidy()["p_value"][:3].to_list()})
