import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fitline as fl

MGCV = json.loads((Path(__file__).parents[2] / "reference" / "additive_checks.json").read_text())
CALLS = {
    "weighted": ("y ~ u + s(x)", {"weights": "w"}),
    "poisson": ("count ~ u + s(x)", {"family": "poisson"}),
    "binomial": ("yes ~ u + s(x)", {"family": "binomial"}),
    "gamma": ("size ~ u + s(x)", {"family": "gamma", "link": "log"}),
    "grouped": ("y ~ u + s(x) + (1 | g)", {}),
    "crossed": ("count ~ u + s(x) + (1 | g) + (1 | h)", {"family": "poisson"}),
}


@pytest.mark.parametrize("name", CALLS)
def test_fitted_values_and_influence_are_mgcvs(name):
    (formula, options), data = CALLS[name], pl.DataFrame(MGCV["data"])
    fit = fl.gam(formula, data, **options)
    table = fit.augment()
    for measure, expected in MGCV["fits"][name].items():
        np.testing.assert_allclose(table[f".{measure}"], expected, rtol=2e-3, atol=1e-4)
    np.testing.assert_allclose(fit.fitted(), table[".fitted"], atol=1e-10)
    np.testing.assert_allclose(fit.residuals(), data[formula.split()[0]] - table[".fitted"], atol=1e-10)
