"""The plots of models with random effects."""

import numpy as np
import pytest

import fitline as fl
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.plots.choice import plotted_cases
from fitline.analysis.plots.grouped_effects import MOST_LINES, GroupedEffects
from fitline.analysis.plots.marks import Line, Points, Strands

SLEEP = fl.dataset("sleepstudy")


def drawn(fit, name):
    panel = GroupedEffects(plotted_cases(fit._fit, 50_000), Grid(fit._fit)).panel(name)
    return panel, {type(mark): mark for mark in panel.marks}


def test_each_subject_has_lme4s_line_under_the_populations():
    _, marks = drawn(fl.lmer("Reaction ~ Days + (Days | Subject)", SLEEP), "Days")
    ends = np.array([line[[0, -1], 1] for line in marks[Strands].lines])
    assert len(ends) == 18
    assert np.abs(ends - [253.66366, 430.66001]).max(axis=1).min() < 0.01  # fitted(m)[c(1, 10)]
    assert marks[Line].y[[0, -1]] == pytest.approx([251.405, 251.405 + 9 * 10.4673], rel=1e-5)
    assert marks[Points].y == pytest.approx(SLEEP["Reaction"].to_numpy())


def test_an_inner_groups_line_holds_its_outer_groups_effect():
    oats = fl.dataset("oats")
    fit = fl.lmer("yield ~ nitro + (1 | Block/Variety)", oats)
    starts = sorted(line[0, 1] for line in drawn(fit, "nitro")[1][Strands].lines)
    assert starts == pytest.approx(sorted(fit.augment().filter(oats["nitro"] == 0)[".fitted"]))


def test_of_many_groups_some_are_drawn_and_counted():
    rng, g = np.random.default_rng(0), np.arange(2000) // 4
    data = {"g": g, "x": rng.normal(size=2000), "y": rng.poisson(np.exp(rng.normal(size=500))[g])}
    panel, marks = drawn(fl.glmer("y ~ x + (1 | g)", data, family="poisson"), "x")
    assert len(marks[Strands].lines) == MOST_LINES
    assert f"{MOST_LINES} of the 500 levels of g" in panel.hint


def test_the_diagnostics_show_the_groups():
    titles = [ax.get_title("left") for ax in fl.lmer("Reaction ~ Days + (1 | Subject)", SLEEP).plot_diagnostics().axes]
    assert titles[-2:] == ["Normal Q–Q: effects by Subject", "Influence of each Subject"]
    with pytest.raises(fl.FitlineError, match="does not apply"):
        fl.lm("Reaction ~ Days", SLEEP).plot_diagnostics("groups")
