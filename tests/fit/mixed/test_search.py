"""A large model's start and guessed curvature spare evaluations, and change no answer."""

import numpy as np
import polars as pl
import pytest

import fitline as fl
from fitline.fit.mixed import search
from fitline.linalg import newton

FORMULAS = [
    "y ~ x + (x | plot) + (1 | stand) + (1 | observer)",
    "y ~ x + (x || plot) + (1 | stand) + (1 | observer)",
]


@pytest.fixture(scope="module")
def data():
    rng, rows = np.random.default_rng(1), 12_000
    plot, observer, x = rng.integers(800, size=rows), rng.integers(150, size=rows), rng.normal(size=rows)
    y = rng.normal(size=800)[plot] + rng.normal(0, 0.5, 800)[plot] * x + rng.normal(size=200)[plot // 4]
    y += rng.normal(0, 0.7, 150)[observer] + rng.normal(size=rows)
    noise = rng.normal(size=rows)
    responses = {"y": y, "noise": noise, "tight": noise + 100 * np.sin(plot)}
    return pl.DataFrame({**responses, "x": x, "plot": plot, "stand": plot // 4, "observer": observer})


@pytest.mark.parametrize("formula", FORMULAS)
def test_the_start_and_the_curvature_are_near_those_of_the_optimum(data, formula):
    fit = fl.lmer(formula, data)._fit
    sought = search.Search(fit.problem, restricted=True)
    np.testing.assert_allclose(search.by_moments(fit.problem), fit.parameters, atol=0.15)
    measured = newton.curvature(sought.criterion, fit.parameters, sought.criterion(fit.parameters)[1])
    guessed = search.average_information(sought.solved(fit.parameters))
    np.testing.assert_allclose(np.linalg.eigvals(np.linalg.solve(measured, guessed)), 1, atol=0.1)


@pytest.mark.parametrize(
    "formula",
    [*FORMULAS, "noise ~ x + (x | plot) + (1 | observer)", "tight ~ x + (1 | stand/plot)"],
)
def test_the_plain_start_gives_the_same_fit(data, formula, monkeypatch):
    quick = fl.lmer(formula, data)
    monkeypatch.setattr(search, "MANY_EFFECTS", np.inf)
    plain = fl.lmer(formula, data)
    assert quick._fit.log_lik == pytest.approx(plain._fit.log_lik, abs=1e-6)
    np.testing.assert_allclose(quick.tidy()["std_error"], plain.tidy()["std_error"], rtol=1e-4)
