"""Models side by side."""

import numpy as np
import polars as pl
import pytest
from helpers import refused, words
from scipy import stats
from selection_results import DATA, R

import fitline as fl


def test_compare_refuses_other_rows_and_responses(air):
    with refused("different rows"):
        fl.compare(fl.lm("Ozone ~ Temp", air), fl.lm("Ozone ~ Solar.R", air))
    with refused("different responses"):
        fl.compare(fl.lm("Wind ~ Temp", air), fl.lm("Day ~ Temp", air))


def aicc(*fits):
    return fl.compare(*fits).tidy()["aicc"].to_list()


def gamma(weights=None, fitter=fl.glm):
    return fitter("y ~ x", DATA, family="gamma", link="log", weights=weights)


def test_every_density_of_one_response_is_on_one_scale():
    others = gamma(), fl.nls("y ~ a * x^b", DATA), fl.lmer("y ~ x + (1 | g)", DATA)
    found = fl.compare(fl.lm("y ~ x", DATA), fl.lm("log(y) ~ x", DATA), *others, names=list("abcde"))
    delta = np.array(R["densities"]) - min(R["densities"])
    expected = {"aicc": R["densities"], "delta": delta, "weight": np.exp(-delta / 2) / np.exp(-delta / 2).sum()}
    for name, values in expected.items():
        assert found.tidy()[name].to_list() == pytest.approx(values, rel=1e-6)
    assert found.tidy()["model"].to_list() == list("abcde")
    assert found.tidy()["loo_rmse"].is_null().to_list() == [False, False, True, False, True]
    assert "refitted by maximum likelihood" in words(found)


def test_the_same_fixed_effects_keep_their_restricted_likelihood():
    fits = fl.lmer("y ~ x + (1 | g)", DATA), fl.lmer("y ~ x + (1 | f)", DATA), fl.gls("y ~ x", DATA, ar1="t")
    assert aicc(*fits) == pytest.approx(R["restricted"], rel=1e-7)


def test_a_predictor_in_another_unit_is_another_fixed_effect():
    fits = (fl.lmer("y ~ x + (1 | g)", data) for data in (DATA, DATA.with_columns(x=DATA["x"] * 100)))
    assert aicc(*fits) == pytest.approx([R["densities"][-1]] * 2, rel=1e-7)


def test_counts_compare_with_counts():
    fits = [fl.glm("count ~ x + f", DATA, family=family) for family in ("poisson", "negative_binomial")]
    assert aicc(*fits) == pytest.approx(R["counts"], rel=1e-7)
    assert fl.compare(*fits).tidy()["model"][1] == "count ~ x + f, negative_binomial"


def test_the_weights_of_a_gamma_model_are_precisions():
    fit = gamma("w")
    shape = DATA["w"].to_numpy() * len(DATA) / fit.glance()["deviance"][0]
    expected = stats.gamma.logpdf(DATA["y"], shape, scale=np.asarray(fit.fitted()) / shape).sum()
    assert fl.compare(fit, gamma("w * 100")).tidy()["log_lik"].to_list() == pytest.approx([expected] * 2)


def test_beside_a_mixed_model_they_are_counts_of_rows():
    def fits(data, weights):
        options = {"family": "gamma", "link": "log", "weights": weights}
        return fl.glm("y ~ x", data, **options), fl.glmer("y ~ x + (1 | g)", data, **options)

    weighted, repeated = fits(DATA, "w"), fits(DATA[np.repeat(np.arange(len(DATA)), DATA["w"])], None)
    for function in fl.compare, fl.anova:
        np.testing.assert_allclose(function(*weighted).tidy()["log_lik"], function(*repeated).tidy()["log_lik"], 1e-7)
    with refused("counts of rows"):
        fl.compare(gamma(), weighted[1])


def test_a_model_with_too_few_rows_takes_no_weight():
    found = fl.compare(fl.lm("y ~ x", DATA[:5]), fl.lm("y ~ x + z", DATA[:5]))
    assert found.tidy()["weight"].to_list() == [1, None] and "two more rows" in words(found)


def test_likelihoods_that_do_not_compare_are_refused():
    poisson = fl.glm("count ~ x", DATA, family="poisson")
    for other, reason in [
        (fl.lm("count ~ x", DATA), "a density"),
        (fl.lm("log1p(count) ~ x", DATA), "a density"),
        (fl.glm("count ~ x", DATA, family="quasipoisson"), "no likelihood"),
        (fl.glm("count ~ x", DATA, family="poisson", weights="w"), "different weights"),
        (fl.glm("count ~ x", DATA, family="poisson", firth=True), "penalized"),
        (fl.glm("I(count^2) ~ x", DATA, family="poisson"), "different responses"),
        (fl.rlm("count ~ x", DATA), "have a likelihood"),
    ]:
        with refused(reason):
            fl.compare(poisson, other)
    with refused("given its random effects"):
        fl.compare(fl.gam("y ~ s(x) + (1 | g)", DATA), fl.lmer("y ~ x + (1 | g)", DATA))
    with refused("one name for each"):
        fl.compare(poisson, poisson, names="ab")


def test_the_best_of_overdispersed_models_is_still_in_doubt():
    fits = (fl.glm(f"sparse ~ {right}", DATA, family="poisson") for right in ("1", "x"))
    assert "overdispersed" in words(fl.compare(*fits))


def test_as_many_rows_are_not_the_same_rows(air):
    with refused("each use 116 rows", "one table"):
        fl.compare(fl.lm("Ozone ~ Temp", air), fl.lm("Ozone ~ Wind", pl.DataFrame(air).drop_nulls("Ozone")))


@pytest.mark.parametrize("response", ["y", "x", "z", "count"])
def test_an_intercept_alone_explains_exactly_nothing(response):
    for found in fl.compare(fl.lm(f"{response} ~ 1", DATA)), fl.lm(f"{response} ~ f + t", DATA).select():
        assert found.tidy().filter(df=1)["r_squared"].to_list() == [0]
