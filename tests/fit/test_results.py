"""Degenerate fits, and the places where fitline differs from R on purpose."""

import numpy as np
import pytest
from helpers import assert_columns, refused, words

import fitline as fl


@pytest.mark.parametrize(
    ("data", "coefficients", "note"),
    [
        (fl.dataset("degrees").rename({"degC": "x", "degF": "y"}), [32, 1.8], "exact"),
        ({"x": [0.1, 0.2, 0.7, 0.9], "y": [0.3, 0.6, 2.1, 2.7]}, [0, 3], "exact"),
        ({"x": [1, 2, 4], "y": [0.1] * 3}, [0.1, 0], "constant"),
        ({"x": [1, 2, 4], "y": [0] * 3}, [0, 0], "constant"),
        ({"x": [1, 2], "y": [3, 5]}, [1, 2], "no residual degrees of freedom"),
    ],
)
def test_fits_without_scatter_give_coefficients_and_a_note(data, coefficients, note):
    fit = fl.lm("y ~ x", data)
    assert_columns(fit.tidy(), {"estimate": coefficients, "std_error": [None] * 2, "p_value": [None] * 2})
    assert_columns(fit.glance(), {"r_squared": [None if note == "constant" else 1], "aic": [None], "p_value": [None]})
    assert not fit.residuals().to_numpy().any()
    assert fit.predict({"x": 1}, "prediction")["lower"][0] is None
    for result in fit, fit.summary(), fit.anova(), fit.anova(3), fit.test("x = 1"):
        assert note in words(result)


def test_a_model_that_spans_a_constant_gets_the_centred_r_squared(plots):
    np.testing.assert_allclose(
        fl.lm("y ~ 0 + g + x", plots).glance().row(0), fl.lm("y ~ g + x", plots).glance().row(0), 1e-9
    )
    fit = fl.lm("y ~ 0 + x", plots)
    centred = 1 - (fit.residuals() ** 2).sum() / (399 * plots["y"].var())
    assert f"{centred:.4g}" in words(fit.summary())


def test_one_sided_tests_split_the_two_sided_one(air):
    fit = fl.lm("Ozone ~ Temp", air)
    both, greater, less = (fit.test("Temp = 2", alternative=side).tidy() for side in ("two-sided", "greater", "less"))
    assert greater["p_value"][0] == pytest.approx(both["p_value"][0] / 2)
    assert greater["p_value"][0] + less["p_value"][0] == pytest.approx(1)
    assert greater["conf_low"][0] == pytest.approx(fit.confint(0.9)["conf_low"][1])


@pytest.mark.parametrize(
    ("call", "parts"),
    [
        (lambda d: fl.lm("y ~ x", d).tidy(level=95), ["level", "0.95"]),
        (lambda d: fl.lm("y ~ x", d).anova(type=4), ["type"]),
        (lambda d: fl.lm("y ~ x", d).predict(d, interval="both"), ["interval"]),
        (lambda d: fl.lm("y ~ x", d).predict({"X": [1]}), ["'x'"]),
        (lambda d: fl.lm("y ~ g", d).predict({"g": ["oak", "elm"]}), ["Row 2", "'elm'"]),
        (lambda d: fl.lm("y ~ x", d, "w").predict({"x": [1]}, "prediction"), ["weights"]),
        (lambda d: fl.lm("y ~ x", d).test("xx = 1"), ["'xx'", "'x'"]),
        (lambda d: fl.lm("y ~ x + z", d).test("x * z = 1"), ["linear"]),
        (lambda d: fl.lm("y ~ x + z", d).test("x = 1", "2*x = 3"), ["contradicts"]),
        (lambda d: fl.lm("y ~ x + z", d).test("x = z = 0", alternative="less"), ["F test"]),
        (lambda d: fl.anova(fl.lm("y ~ z", d), fl.lm("y ~ x + g", d)), ["nested"]),
        (lambda d: fl.anova(fl.lm("y ~ x + offset(z)", d), fl.lm("y ~ x + g", d)), ["nested"]),
        (lambda d: fl.anova(fl.lm("y ~ x", d[1:]), fl.lm("y ~ x + g", d)), ["rows"]),
        (lambda d: fl.anova(fl.lm("y ~ x", d), fl.lm("exp(y) ~ x + g", d)), ["responses"]),
        (lambda d: fl.anova(fl.lm("y ~ x", d), fl.lm("y ~ x + g", d, "w")), ["weights"]),
        (lambda d: fl.cor_test("x", "g", d), ["g", "numbers"]),
        (lambda d: fl.cor_test("x", "y", d[:2]), ["3 rows"]),
        (lambda d: fl.cor(d, method="person"), ["pearson"]),
    ],
)
def test_refusals(plots, call, parts):
    with refused(*parts):
        call(plots)
