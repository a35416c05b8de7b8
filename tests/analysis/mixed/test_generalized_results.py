import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, refused
from mixed_results import OATS, SLEEP
from scipy.stats import chi2, gamma

import fitline as fl

DATA = SLEEP.with_columns(count=(pl.col("Reaction") / 100).pow(3).round(), slow=(pl.col("Reaction") > 300).cast(int))
RESPONSES = {"binomial": "slow", "poisson": "count", "negative_binomial": "count", "gamma": "Reaction"}


def glmer(right, family):
    return fl.glmer(f"{RESPONSES[family]} ~ {right}", DATA, family=family, link="log" if family == "gamma" else None)


@pytest.mark.parametrize("family", RESPONSES)
def test_a_coefficient_held_at_its_limit_loses_the_cutoff(family):
    fit = glmer("Days + (1 | Subject)", family)
    for limit in fit.confint(method="profile").row(1)[1:]:
        held = glmer(f"offset({limit} * Days) + (1 | Subject)", family)
        assert fl.anova(held, fit).tidy()["p_value"][1] == pytest.approx(0.05, rel=1e-4)


def test_the_lower_limit_of_a_variance_leaves_zero_where_the_ratio_test_says():
    fit, without = (fl.glmer("count ~ Days + (1 | w)", DATA, family="poisson"), fl.glm("count ~ Days", DATA, "poisson"))
    level = chi2.cdf(fl.anova(without, fit).tidy()["statistic"][1], 1)
    assert fit.variances(level * 1.01).tidy()["conf_low"][0] == 0 < fit.variances(level * 0.99).tidy()["conf_low"][0]


@pytest.mark.parametrize("family", RESPONSES)
def test_shares_are_nakagawas(family):
    fit = glmer("Days + (1 | Subject)", family)
    found, [random] = fit.glance().row(0, named=True), fit.variances().tidy()["variance"]
    residual = {
        "binomial": np.pi**2 / 3,
        "poisson": np.log1p(1 / DATA["count"].mean()),
        "negative_binomial": np.log1p(1 / DATA["count"].mean() + 1 / found.get("theta", np.inf)),
        "gamma": np.log1p(found["sigma"] ** 2),
    }[family]
    fixed = fit.coef["Days"] ** 2 * DATA["Days"].var()
    assert found["icc"] == pytest.approx(random / (random + residual))
    assert found["r_squared_marginal"] == pytest.approx(fixed / (fixed + random + residual))


def test_type_2_is_what_a_term_adds_to_the_wald_statistic():
    fit = glmer("Days * odd + (1 | Subject)", "poisson")
    estimate, covariance = np.array(list(fit.coef.values())), fit.vcov().to_numpy()

    def wald(*at):
        return estimate[[*at]] @ np.linalg.solve(covariance[np.ix_(at, at)], estimate[[*at]])

    assert_columns(fit.anova(2).tidy(), {"statistic": [wald(1, 3) - wald(3), wald(2, 3) - wald(3), wald(3)]})


def test_poisson_counts_lie_at_the_boundary_of_negative_binomial_ones():
    small, large = (glmer("(1 | Subject)", family) for family in ("poisson", "negative_binomial"))
    found = fl.anova(small, large).tidy().row(1, named=True)
    assert found["p_value"] == pytest.approx(chi2.sf(found["statistic"], 1) / 2, rel=1e-9, abs=0)


def test_a_gamma_glm_is_compared_at_its_best_dispersion():
    values = np.random.default_rng(0).exponential(size=len(DATA))
    data, (shape, _, scale) = DATA.with_columns(y=values), gamma.fit(values, floc=0)
    small = fl.glm("y ~ 1", data, family="gamma", link="log")
    found = fl.anova(small, fl.glmer("y ~ (1 | Subject)", data, family="gamma", link="log")).tidy()
    assert found["log_lik"][0] == pytest.approx(gamma.logpdf(values, shape, scale=scale).sum(), abs=1e-6)


def test_ratios_are_the_exponentials_of_the_limits():
    fit = glmer("Days + odd + (1 | Subject)", "binomial")
    assert_columns(fit.ratios().tidy(), {"conf_low": np.exp(fit.tidy()["conf_low"].to_numpy())})
    with refused("no ratios"):
        fl.lmer("yield ~ nitro + (1 | Block)", OATS).ratios()
