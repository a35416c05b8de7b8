"""What the plots show."""

from itertools import pairwise

import numpy as np
import pytest
from helpers import refused
from matplotlib.figure import Figure

import fitline as fl
from fitline.analysis.diagnostics.cases import cases_of
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.plots.diagnostics import Diagnostics
from fitline.analysis.plots.effects import Effects
from fitline.analysis.plots.marks import Band, Line, Points
from fitline.render.marks import dotted


def marks(fit, kind, **options):
    panel = Effects(cases_of(fit._fit), Grid(fit._fit), **options).sheet().panels[0]
    return [mark for mark in panel.marks if isinstance(mark, kind)]


def test_lines_end_where_their_data_end():
    penguins = fl.dataset("penguins")
    for line in marks(fl.lm("body_mass ~ flipper_len * species", penguins), Line):
        own = penguins.filter(species=line.label)["flipper_len"]
        assert (line.x.min(), line.x.max()) == (own.min(), own.max())


def test_a_transformed_fit_is_drawn_on_the_scale_of_the_data(air):
    fit = fl.lm("log(Ozone) ~ log(Wind)", air)
    [points], [_, band] = marks(fit, Points), marks(fit, Band, prediction=True)
    np.testing.assert_allclose(points.y, air["Ozone"].drop_nulls())
    np.testing.assert_allclose(band.high, np.exp(fit.predict({"Wind": band.x}, "prediction")["upper"]))


def test_partial_residuals_and_added_variables_have_the_fits_slope(air):
    fit = fl.lm("Ozone ~ Temp + Wind", air)
    for points in marks(fit, Points)[0], Diagnostics(cases_of(fit._fit)).added_variable()[0].marks[0]:
        assert np.polyfit(points.x, points.y, 1)[0] == pytest.approx(fit.coef["Temp"])


def test_unusual_points_carry_their_rows(air):
    figure = fl.lm("Ozone ~ Temp", air).plot_diagnostics()
    assert len(figure.axes) == 6
    assert all({"117", "62"} <= {text.get_text() for text in ax.texts} for ax in figure.axes)


def test_large_data_are_a_density_that_keeps_the_extreme_points():
    x, y = np.random.default_rng(0).normal(size=(2, 200_000))
    y[77_777] = 30
    [points] = marks(fl.lm("y ~ x", {"x": x, "y": y}), Points)
    assert 77_778 in points.rows[dotted(points)]
    assert len(dotted(points)) < 1000


def test_every_plot_takes_axes_and_shows_in_a_notebook(air):
    fit = fl.lm("Ozone ~ Temp + factor(Month)", air)
    line = fl.lm("Ozone ~ Temp", air)
    results = (
        fit.boxcox(),
        fit.sensitivity("Temp"),
        fl.compare(fit, line),
        fit.means("Month"),
        fit.means("Month").pairs(),
        line.calibrate(50),
    )
    for plot in fit.plot, fit.plot_coefficients, *(result.plot for result in results):
        ax = Figure().add_subplot()
        assert plot(ax=ax) is ax.figure
        assert ax.has_data()
    assert fl.plot_pairs(air, ["Ozone", "Temp"])._repr_png_().startswith(b"\x89PNG")
    assert "r = 0.70" in [ax.get_title("left") for ax in fl.plot_pairs(air, ["Ozone", "Temp"]).axes]
    with refused("6 panels"):
        fit.plot_diagnostics(ax=Figure().add_subplot())


def test_long_tick_labels_do_not_touch():
    figure = fl.lm("y ~ x", {"x": [-0.0095, -0.005, 0.0, 0.0055], "y": [1.0, 3.0, 2.0, 4.0]}).plot()
    for width in np.arange(3, 5, 0.25):
        figure.set_figwidth(width)
        figure.draw_without_rendering()
        boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
        assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
