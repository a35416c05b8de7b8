import numpy as np
import polars as pl
import pytest
from scipy import stats

import fitline as fl
from fitline.inference import gamma_poisson
from fitline.inference.families import NegativeBinomial
from fitline.inference.links import link_named


def grouped(levels=12, size=10, seed=1):
    rng = np.random.default_rng(seed)
    g, x = np.repeat(np.arange(levels), size), rng.normal(size=levels * size)
    intercepts, slopes = rng.normal(size=(2, levels))[:, g]
    predictor = intercepts + 0.5 * (1 + slopes) * x
    columns = {"g": g, "row": np.arange(len(g)), "x": x, "treated": g % 2, "dose": np.arange(len(g)) % 2}
    return pl.DataFrame(columns).with_columns(
        alive=(rng.logistic(size=len(g)) < predictor).astype(int),
        count=rng.poisson(np.exp(1 + predictor)),
        huge=rng.poisson(np.exp(20 + intercepts)),
    )


DATA = grouped()


def log_lik(fit):
    return fit.glance()["log_lik"][0]


def test_forms_of_a_binomial_response_agree():
    data = DATA.with_columns(fate=pl.when(pl.col("alive") == 1).then(pl.lit("well")).otherwise(pl.lit("dead")))
    pooled = data.group_by("g", "dose").agg(yes=pl.sum("alive"), n=pl.len())
    expected = fl.glmer("alive ~ dose + (1 | g)", data, "binomial").tidy()
    labelled = fl.glmer("fate ~ dose + (1 | g)", data, "binomial")
    assert "chance that fate is 'well'" in str(labelled.summary())
    for fit in (
        labelled,
        fl.glmer("cbind(yes, n - yes) ~ dose + (1 | g)", pooled, "binomial"),
        fl.glmer("yes / n ~ dose + (1 | g)", pooled, "binomial", weights="n"),
    ):
        for name in ("estimate", "std_error"):
            np.testing.assert_allclose(fit.tidy()[name], expected[name], rtol=1e-4)


@pytest.mark.parametrize(("scale", "origin"), [(3, 2010), (1e6, 1.7e9), (1e-5, 0)])
def test_units_of_a_random_slope_do_not_matter(scale, origin):
    plain = fl.glmer("count ~ x + (x | g)", DATA, "poisson")
    moved = fl.glmer("count ~ x + (x | g)", DATA.with_columns(pl.col("x") * scale + origin), "poisson")
    assert log_lik(moved) == pytest.approx(log_lik(plain), abs=1e-7)
    assert moved.tidy()["statistic"][1] == pytest.approx(plain.tidy()["statistic"][1], rel=1e-4)


def test_huge_counts_give_the_mean_and_spread_of_the_groups_logs():
    logs = np.log(DATA.group_by("g").agg(pl.mean("huge"))["huge"].to_numpy())
    table = fl.glmer("huge ~ 1 + (1 | g)", DATA, "poisson").tidy()
    assert table["estimate"][0] == pytest.approx(logs.mean(), abs=1e-4)
    assert table["std_error"][0] == pytest.approx(logs.std() / np.sqrt(12), rel=1e-4)
    assert table["df"][0] == pytest.approx(11, rel=1e-3)


def test_what_varies_between_groups_has_their_degrees_of_freedom():
    table = fl.glmer("huge ~ treated + dose + (1 | g)", grouped(levels=20), "poisson").tidy()
    assert table["df"].to_list() == pytest.approx([18, 18, np.inf], rel=1e-3)
    assert fl.glmer("huge ~ treated + (1 | g)", grouped(levels=80), "poisson").tidy()["df"][1] == np.inf


@pytest.mark.parametrize(("terms", "count"), [("treated", 2), ("treated + g", 3)])
def test_few_groups_cover_93_percent_despite_the_bias_of_maximum_likelihood(terms, count):
    row = fl.glmer(f"huge ~ {terms} + (1 | g)", grouped(levels=6), "poisson").tidy().row(1, named=True)
    exact_error = row["std_error"] * np.sqrt(6 / (6 - count))
    coverage = 1 - 2 * stats.t.sf((row["conf_high"] - row["estimate"]) / exact_error, 6 - count)
    assert coverage == pytest.approx(0.93, abs=1e-3)


def test_a_variance_of_zero_gives_the_glm_with_a_note():
    data = {"g": np.repeat(np.arange(8), 6), "x": np.tile(np.arange(6), 8), "y": np.tile([1, 0, 3, 2, 6, 5], 8)}
    fit, plain = fl.glmer("y ~ x + (1 | g)", data, "poisson"), fl.glm("y ~ x", data, "poisson")
    assert fit.variances().tidy()["std_dev"][0] == 0
    assert "estimated as zero" in str(fit.summary())
    for name in ("estimate", "std_error"):
        np.testing.assert_allclose(fit.tidy()[name], plain.tidy()[name], rtol=1e-4)
    assert fl.glmer("y ~ 1 + (1 | g)", data, "poisson").tidy()["df"][0] == pytest.approx(7, rel=1e-3)


def test_counts_without_overdispersion_give_the_poisson_fit_with_a_note():
    data = DATA.with_columns(even=(5 + 2 * pl.col("g") + pl.col("x")).round())
    fit, plain = (fl.glmer("even ~ x + (1 | g)", data, family) for family in ("negative_binomial", "poisson"))
    assert fit.glance()["theta"][0] == np.inf
    assert "Theta is estimated as infinite" in str(fit.summary())
    assert log_lik(fit) == pytest.approx(log_lik(plain), abs=1e-7)
    np.testing.assert_allclose(fit.tidy()["std_error"], plain.tidy()["std_error"], rtol=1e-4)


def test_profile_limit_is_where_a_refit_loses_the_cutoff():
    fit = fl.glmer("count ~ x + (1 | g)", DATA, "negative_binomial")
    limits = fit.confint(method="profile").row(1, named=True)
    for limit in (limits["conf_low"], limits["conf_high"]):
        data = DATA.with_columns(held=limit * pl.col("x"))
        held = fl.glmer("count ~ offset(held) + (1 | g)", data, "negative_binomial")
        assert 2 * (log_lik(fit) - log_lik(held)) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-3)


def test_profile_of_a_variance_under_huge_counts_is_that_of_a_normal_sample():
    row = fl.glmer("huge ~ 1 + (1 | g)", DATA, "poisson").variances(level=0.95).tidy().row(0, named=True)
    assert row["conf_low"] < row["std_dev"] < row["conf_high"]
    for limit in (row["conf_low"], row["conf_high"]):
        ratio = (row["std_dev"] / limit) ** 2
        assert 12 * (ratio - 1 - np.log(ratio)) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=2e-3)


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("I(count * treated) ~ factor(treated) + (1 | g)", "poisson", "no events where"),
        ("I(count * treated) ~ treated + (1 | g)", "negative_binomial", "no events where treated is 0"),
        ("I(x > 0) ~ x + (1 | g)", "binomial", "separation.*Leave out"),
        ("I(x > treated - 0.5) ~ x + (1 | g)", "binomial", "separation by g"),
        ("treated ~ x + (1 | g)", "binomial", "never varies within a level of g"),
        ("I(0 * count) ~ x + (1 | g)", "poisson", "all zero"),
        ("alive ~ x + (1 | row)", "binomial", "row has a level for each row"),
        ("count ~ factor(g) + (1 | g)", "poisson", "already give each level of g"),
        ("I(count / 2) ~ x + (1 | g)", "negative_binomial", "whole counts"),
        ("count ~ x + (1 | g)", "gamma", "positive values"),
        ("I(treated + 1) ~ 1 + (1 | g)", "gamma", "did not converge"),
        ("count ~ x + (1 | g)", "quasipoisson", "no likelihood"),
        ("count ~ x + (1 | g)", "gaussian", "lmer"),
    ],
)
def test_refusals(formula, family, message):
    with pytest.raises(fl.FitlineError, match=message):
        fl.glmer(formula, DATA, family)


@pytest.mark.parametrize("theta", [0.2, 29.0, 31.0, 1e4, np.inf])
def test_negative_binomial_likelihood(theta):
    counts, mean = np.array([0.0, 1, 2, 7, 300]), np.array([0.5, 3, 2, 5, 250])
    family = NegativeBinomial(link_named("log"), theta=theta)
    law = stats.poisson(mean) if np.isinf(theta) else stats.nbinom(theta, theta / (theta + mean))
    found = family.saturated(counts, 1.0, 1.0) - family.deviance(counts, mean) / 2
    np.testing.assert_allclose(found, law.logpmf(counts), rtol=1e-9)
    np.testing.assert_allclose(family.variance(mean), law.var())
    slopes = [np.sum(np.arange(count) / (1 + np.arange(count) / theta)) for count in counts]
    np.testing.assert_allclose(gamma_poisson.log_coefficient_slope(counts, 1 / theta), slopes, rtol=1e-9, atol=1e-10)
