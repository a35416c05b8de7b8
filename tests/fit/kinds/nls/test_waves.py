"""A wave without starts reaches the minimum that lies beside its true parameters."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

import fitline as fl


def wave(x, level, sine, cosine, period):
    return level + sine * np.sin(2 * np.pi * x / period) + cosine * np.cos(2 * np.pi * x / period)


@pytest.mark.parametrize("period", [3.1, 7.3, 29.5])
@pytest.mark.parametrize(
    ("formula", "period_of"),
    [
        ("y ~ c + A * sin(2 * pi * x / p + h)", lambda p: p),
        ("y ~ c + A * cos(p * (x - h))", lambda p: 2 * np.pi / p),
        ("y ~ c + A * sin(2 * pi * p * x) + B * cos(2 * pi * p * x)", lambda p: 1 / p),
    ],
)
def test_the_period_is_found(formula, period_of, period):
    x, truth = np.arange(144.0), (1, 1.2, 1.6, period)
    y = wave(x, *truth) + np.random.default_rng(1).normal(0, 0.4, len(x))
    best = curve_fit(wave, x, y, truth)[0]
    fit = fl.nls(formula, {"x": x, "y": y})
    found = dict(zip(fit.tidy()["term"], fit.tidy()["estimate"], strict=True))
    assert fit.glance()["deviance"][0] == pytest.approx(np.sum((y - wave(x, *best)) ** 2))
    assert period_of(found["p"]) == pytest.approx(best[-1], rel=1e-5)
