"""The plots of additive models. Reference values are mgcv's, with method = "REML"."""

from datetime import date, timedelta

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import fitline as fl
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.plots.choice import diagnostics_of, effects_for, plotted_cases
from fitline.analysis.plots.marks import Band, Contours, Intervals, Line, Points, Strands

ROW = np.arange(200)
X, Z, W = ROW * 37 % 200 / 199, np.sin(ROW * 1.7), ROW * 83 % 200 / 199
NOISE = 0.3 * np.sin(ROW**2)
DATA = {"x": X, "z": Z, "w": W, "y": np.sin(6 * X) + Z**2 + NOISE, "g": np.where(ROW % 2, "b", "a")}
ANGLE, RADIUS = 2 * np.pi * X, 8 + 2 * W
RING = {"east": 2 * RADIUS * np.cos(ANGLE), "north": RADIUS * np.sin(ANGLE), "z": Z, "y": np.sin(ANGLE) + NOISE}


def panels(fit, x=None, **options):
    cases = plotted_cases(fit._fit, 1000)
    return effects_for(cases.fit)(cases, Grid(cases.fit), **options).sheet(x).panels


def marks(panel, kind):
    return [mark for mark in panel.marks if isinstance(mark, kind)]


def test_a_curve_has_mgcvs_band_and_partial_residuals():
    panel, _ = panels(fl.gam("y ~ s(x) + s(z)", DATA))
    [line], [band], [points] = (marks(panel, kind) for kind in (Line, Band, Points))
    assert line.y[[0, -1]] == pytest.approx([-0.0089203912, -0.3422229], abs=1e-4)
    margins = stats.t.ppf(0.975, 185.78784) * np.array([0.085442287, 0.092583919])
    assert (band.high - line.y)[[0, -1]] == pytest.approx(margins, rel=1e-3)
    assert points.y[:3] == pytest.approx([0.00017421749, 1.06535845, 0.48719739], abs=1e-4)


@pytest.mark.parametrize("own_term", ["", "z +"])
def test_a_smooth_by_a_number_is_drawn_as_that_numbers_slope(own_term):
    fit = fl.gam(f"y ~ {own_term} s(x) + s(x, by=z)", DATA | {"y": np.sin(6 * X) * Z + X + NOISE})
    panel = panels(fit)[1]
    [line], [band] = marks(panel, Line), marks(panel, Band)
    assert panel.y_label == "slope of y on z"
    assert line.y[[0, -1]] == pytest.approx([-0.30637583, -0.32581691], abs=1e-4)
    margins = stats.t.ppf(0.975, 189.59624) * np.array([0.11660886, 0.10452745])
    assert (band.high - line.y)[[0, -1]] == pytest.approx(margins, rel=1e-3)


def test_each_level_of_by_has_a_curve_over_its_own_range():
    side = np.where(X < 0.4, "low", "high")
    panel, other = panels(fl.gam("y ~ g + side + s(x, by=side, k=5) + s(z)", DATA | {"side": side}))
    assert (panel.legend, other.legend) == ("side", "g")
    for line in marks(panel, Line):
        assert line.x[[0, -1]].tolist() == [X[side == line.label].min(), X[side == line.label].max()]


def test_many_levels_have_a_panel_each():
    found = panels(fl.gam("y ~ site + s(x, by=site, k=4)", DATA | {"site": [f"s{at % 9}" for at in ROW]}))
    assert [panel.title for panel in found] == [f"site = s{at}" for at in range(9)]
    assert marks(found[4], Points)[0].y == pytest.approx(DATA["y"][4::9])
    assert len(marks(found[4], Line)) == 1


def test_a_cycle_ends_where_it_began():
    month = ROW % 12 + 1
    [panel] = panels(fl.gam("y ~ s(month, bs='cc', period=12)", {"month": month, "y": np.sin(month / 2) + NOISE}))
    [line] = marks(panel, Line)
    assert line.x[[0, -1]].tolist() == [1, 13]
    assert line.y[0] == pytest.approx(line.y[-1])


@pytest.mark.parametrize(("fitter", "term"), [(fl.gam, "s(x, k=40, bs='cr')"), (fl.lm, "ns(x, 40)")])
def test_a_curve_follows_knots_that_crowd_together(fitter, term):
    x = (2 * X - 1) ** 5
    fit = fitter(f"y ~ {term}", {"x": x, "y": np.sin(25 * X) + NOISE / 10})
    [line] = marks(panels(fit)[0], Line)
    assert np.interp(x, line.x, line.y) == pytest.approx(fit.augment()[".fitted"].to_numpy(), abs=0.01)


def test_a_map_is_the_prediction_near_the_rows_and_blank_elsewhere():
    fit = fl.gam("y ~ s(east, north)", RING)
    [panel] = panels(fit)
    [surface] = marks(panel, Contours)
    up, across = np.nonzero(np.isfinite(surface.heights))
    expected = Grid(fit._fit).predicted(
        Grid(fit._fit).chunk({"east": (surface.x, across), "north": (surface.y, up)}, len(up))
    )
    assert surface.heights[up, across] == pytest.approx(expected[0])
    assert np.hypot(surface.x[across] / 2, surface.y[up]).min() > 4
    assert fit.plot().axes[0].get_aspect() == 1


def test_a_map_is_held_at_a_row_if_its_centre_is_empty():
    fit = fl.gam("y ~ s(east, north) + s(z)", RING)
    held = effects_for(fit._fit)(plotted_cases(fit._fit, 1000), Grid(fit._fit)).held("z")
    assert (held["east"][0][0], held["north"][0][0]) in zip(RING["east"], RING["north"], strict=True)


def test_three_variables_give_slices_that_share_colours_and_divide_the_rows():
    found = panels(fl.gam("y ~ te(x, w, z, k=3)", DATA))
    assert len(found) == 3
    assert len({marks(panel, Contours)[0].limits for panel in found}) == 1
    assert sorted(np.concatenate([marks(panel, Points)[0].x for panel in found])) == sorted(X)
    assert not any(panel.equal_axes for panel in found)


def test_a_surface_is_cut_along_a_variable_on_request():
    fit = fl.gam("y ~ te(x, z) + g", DATA)
    assert marks(panels(fit)[1], Intervals)
    assert len(marks(panels(fit, "x")[0], Line)) == 2
    assert [panel.x_label for panel in panels(fit, prediction=True)] == ["x", "x", "z"]


def test_a_surface_may_have_dates_on_either_axis():
    fit = fl.gam("y ~ te(x, day)", DATA | {"day": [date(2020, 1, 1) + timedelta(int(9 * at)) for at in ROW]})
    assert "2022" in [label.get_text() for label in fit.plot().axes[0].get_yticklabels()]


def test_each_group_has_its_own_curve():
    plot = ROW % 10
    fit = fl.gam("y ~ s(x) + (1 | plot)", {"x": X, "plot": plot, "y": np.sin(6 * X) + plot / 3 + NOISE})
    [strands] = marks(panels(fit)[0], Strands)
    first_rows = [np.flatnonzero(plot == at)[X[plot == at].argmin()] for at in range(10)]
    expected = fit.augment()[".fitted"].to_numpy()[first_rows]
    assert sorted(line[0, 1] for line in strands.lines) == pytest.approx(sorted(expected))


def test_a_surface_is_drawn_within_the_callers_axes():
    figure = Figure()
    axes = figure.subplots(1, 2)
    assert fl.gam("y ~ s(east, north) + s(z)", RING).plot(ax=axes) is figure
    assert [ax.get_xlabel() for ax in figure.axes] == ["z", "east"]


def test_a_held_year_is_written_in_full():
    panel, _ = panels(fl.gam("y ~ s(x) + s(year)", DATA | {"year": 2005 + ROW % 20}))
    assert "year = 2014.5" in panel.hint


def test_the_plotted_leverages_sum_to_the_effective_degrees_of_freedom():
    fit = fl.gam("y ~ s(x) + s(z)", DATA)
    [panel] = diagnostics_of(plotted_cases(fit._fit, 1000)).sheet("leverage").panels
    assert marks(panel, Points)[0].x.sum() == pytest.approx(200 - 185.78784, abs=1e-3)


def test_a_slope_that_an_interaction_adds_to_is_called_a_part():
    assert panels(fl.gam("y ~ s(x, by=z) + z:g", DATA))[0].y_label == "part of the slope of y on z"
