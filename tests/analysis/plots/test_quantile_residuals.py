"""Quantile residuals are standard normal where the model is right."""

import numpy as np
import pytest
from scipy import special, stats

import fitline as fl
from fitline.analysis.diagnostics.cases import cases_of
from fitline.analysis.plots.choice import diagnostics_of
from fitline.analysis.plots.guides import binned_shares
from fitline.inference.quantile_residuals import count_scores, share_scores

ROWS = 2000


def drawn_in_qq(fit):
    diagnostics = diagnostics_of(cases_of(fit._fit))
    assert diagnostics.qq().y_label == "Quantile residual"
    return diagnostics.standardized().marks[-1].y


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x, g = rng.normal(size=ROWS), np.arange(ROWS) // 10
    mean, area = np.exp(x / 2), rng.uniform(1, 3, ROWS)
    return {
        "x": x,
        "g": g,
        "area": area,
        "yes": rng.binomial(1, special.expit(2 * x)),
        "hits": rng.binomial(4, special.expit(x)),
        "count": rng.poisson(mean),
        "rate": rng.poisson(mean * area) / area,
        "scaled": rng.poisson(rng.gamma(mean / 2, 2)),
        "clumped": rng.poisson(mean * rng.exponential(size=ROWS)),
        "grouped": rng.poisson(mean * np.exp(rng.normal(0, 0.6, ROWS)[g])),
    }


@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        (fl.glm, "yes ~ x", {"family": "binomial"}),
        (fl.glm, "cbind(hits, 4 - hits) ~ x", {"family": "binomial"}),
        (fl.glm, "count ~ x", {"family": "poisson"}),
        (fl.glm, "rate ~ x", {"family": "quasipoisson", "weights": "area"}),
        (fl.glm, "scaled ~ x", {"family": "quasipoisson"}),
        (fl.glm, "clumped ~ x", {"family": "negative_binomial"}),
        (fl.gam, "yes ~ s(x)", {"family": "binomial"}),
        (fl.glmer, "grouped ~ x + (1 | g)", {"family": "poisson"}),
    ],
)
def test_a_sound_fit_looks_sound(data, model, formula, options):
    assert stats.kstest(drawn_in_qq(model(formula, data, **options)), "norm").pvalue > 0.01


def test_a_wrong_family_does_not(data):
    assert stats.kstest(drawn_in_qq(fl.glm("clumped ~ x", data, family="poisson")), "norm").pvalue < 1e-6


def test_scores_lie_at_their_place_in_each_outcomes_share():
    y, ones = np.arange(6.0), np.ones(6)
    for scores, law in [
        (count_scores(y, 2 * ones, 0 * ones, ones / 4), stats.poisson(2)),
        (count_scores(y, 2 * ones, 3 * ones, ones / 4), stats.nbinom(2 / 3, 1 / 4)),
        (share_scores(y, 5 * ones, 0.3 * ones, ones / 4), stats.binom(5, 0.3)),
    ]:
        assert special.ndtr(scores) == pytest.approx(law.cdf(y) - law.pmf(y) / 4)


def test_shares_are_binned_only_for_two_outcomes():
    predicted = np.repeat([0.2, 0.7], 20)
    observed = np.repeat([1.0, 0, 1, 0], [5, 15, 12, 8])
    [bins] = binned_shares(predicted, observed)
    assert [*bins.at, *bins.estimate] == pytest.approx([0.2, 0.7, 0.25, 0.6])
    assert not binned_shares(predicted, 2 * observed)
