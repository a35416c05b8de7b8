"""Each family against the laws that define it."""

import numpy as np
import pytest
from scipy import stats

from fitline.inference.families import FAMILIES, GAUSSIAN, family_named

EVERY = [GAUSSIAN, *(family_named(name, link) for name, family in FAMILIES.items() for link in family.links)]
MEANS, STEP = np.array([0.2, 0.45, 0.7]), 1e-6
each_family = pytest.mark.parametrize("family", EVERY, ids=lambda family: f"{family.name} {family.link.name}")


@each_family
def test_the_link_has_its_inverse_and_that_its_slope(family):
    predictor = family.link.forward(MEANS)
    mean, slope = family.mean(predictor)
    np.testing.assert_allclose(mean, MEANS)
    rise = family.mean(predictor + STEP)[0] - family.mean(predictor - STEP)[0]
    np.testing.assert_allclose(rise / (2 * STEP), slope, 1e-7)
    np.testing.assert_allclose(family.working_weights(mean, slope), slope**2 / family.variance(mean))


@each_family
def test_the_deviance_integrates_the_variance(family):
    observed = np.array([0.5, 0.1, 0.9])
    rise = family.deviance(observed, MEANS + STEP) - family.deviance(observed, MEANS - STEP)
    np.testing.assert_allclose(rise / (2 * STEP), -2 * (observed - MEANS) / family.variance(MEANS), 1e-7)
    np.testing.assert_allclose(family.deviance(observed, observed), 0, atol=1e-15)


@pytest.mark.parametrize(
    ("family", "observed", "trials", "dispersion", "density"),
    [
        (GAUSSIAN, [0, 1, 3], 1, 4, stats.norm(MEANS, 2).logpdf),
        (family_named("poisson"), [0, 1, 3], 1, 1, stats.poisson(MEANS).logpmf),
        (family_named("gamma"), [0.5, 1, 3], 1, 0.25, stats.gamma(4, scale=MEANS / 4).logpdf),
        (family_named("binomial"), [0, 0.25, 1], 4, 1, lambda shares: stats.binom(4, MEANS).logpmf(4 * shares)),
    ],
)
def test_the_likelihood_is_the_distributions(family, observed, trials, dispersion, density):
    observed = np.array(observed, float)
    found = family.saturated(observed, trials, dispersion) - family.deviance(observed, MEANS) / dispersion / 2
    np.testing.assert_allclose(trials * found, density(observed))
