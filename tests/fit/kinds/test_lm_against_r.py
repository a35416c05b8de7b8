"""Linear models against R's answers."""

import numpy as np
import pytest
from helpers import R, assert_columns, assert_prints

import fitline as fl


@pytest.fixture(params=R["models"], ids=lambda case: case["formula"], scope="module")
def case(request):
    found = request.param
    return fl.lm(found["formula"], fl.dataset(found["data"]), found["weights"]), found


def test_coefficients_and_goodness(case):
    fit, expected = case
    assert_columns(fit.tidy(), expected["tidy"])
    assert_columns(fit.confint(), {name: expected["tidy"][name] for name in ("term", "conf_low", "conf_high")})
    assert_columns(fit.glance(), expected["glance"])
    errors = np.array(expected["tidy"]["std_error"])  # covariances of zero are compared as correlations
    np.testing.assert_allclose(fit.vcov()[-1] / errors / errors[-1], expected["vcov"] / errors / errors[-1], atol=1e-9)


@pytest.mark.parametrize("kind", [1, 2, 3])
def test_sums_of_squares(case, kind):
    fit, expected = case
    assert_columns(fit.anova(kind).tidy(), expected["anova"][kind - 1], 1e-8)


def test_predictions(case):
    fit, expected = case
    assert_columns(fit.predict(expected["new"], "prediction", 0.9), expected["predict"])


def test_printed_tables(case):
    fit, expected = case
    assert_prints(fit.summary(), expected["printed"]["summary"])
    assert_prints(fit.anova(), expected["printed"]["anova"])
    assert {cell.strip() for cell in expected["printed"]["coefficients"]} <= set(str(fit).split())


def test_nested_models(air):
    formulas = ["Ozone ~ 1", "Ozone ~ Month", "Ozone ~ factor(Month) + Temp"]
    table = fl.anova(*(fl.lm(formula, air) for formula in formulas))
    assert_columns(table.tidy(), R["nested"]["tidy"])
    assert_prints(table, R["nested"]["printed"])


def test_several_hypotheses(air):
    fit = fl.lm("Ozone ~ Temp * Wind", air)
    first, second = "Temp = 2", "Wind - 3*Temp:Wind = 1"
    for test in fit.test(first, second), fit.test([first, second]), fit.test(f"{first}, {second}"):
        assert_columns(test.tidy(), R["joint"])
