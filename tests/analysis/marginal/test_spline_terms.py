"""A spline is one term wherever a reader meets it."""

import pytest

import fitline as fl
from fitline.analysis.plots.added import added_variables

FORMULA = "Ozone ~ Temp + ns(Wind, 3)"


def test_no_single_coefficient_of_a_spline_is_shown(air, tmp_path):
    fit, counts = fl.lm(FORMULA, air), fl.glm(FORMULA, air, family="poisson")
    fit.report(tmp_path / "report.html")
    ticks = [label.get_text() for label in fit.plot_coefficients().axes[0].get_yticklabels()]
    shown = [fl.table(fit, counts), fit.equation(), fit.sensitivity(), fit.explain(), counts.ratios(), ticks]
    for text in [*map(str, shown), (tmp_path / "report.html").read_text()]:
        assert "ns(Wind, 3)" in text and "ns(Wind, 3)1" not in text
    assert "ns(Wind, 3)1" in fit.coef


def test_its_row_has_the_test_of_leaving_it_out(air):
    fit = fl.lm(FORMULA, air)
    expected = list(fl.anova(fl.lm("Ozone ~ Temp", air), fit).tidy()["p_value"])[-1]
    assert list(fl.table(fit).tidy()["p_value"])[-1] == pytest.approx(expected)
    assert next(iter(fit.sensitivity("ns(Wind, 3)").tidy()["p_value"])) == pytest.approx(expected)


def test_a_spline_is_added_to_the_other_terms_as_one_variable(air):
    fit = fl.lm(FORMULA, air)
    [_, (name, remainder, _)] = added_variables(fit._fit)
    assert name == "ns(Wind, 3)" and remainder @ remainder == pytest.approx(list(fit.anova().tidy()["sumsq"])[1])
