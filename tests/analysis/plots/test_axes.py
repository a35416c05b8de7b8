"""Log axes, limits, colours by a column, and each line's equation."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import fitline as fl
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.plots.choice import effects_for, plotted_cases
from fitline.analysis.plots.marks import MISSING, Band, Bars, Intervals, Key, Line, Points
from fitline.analysis.plots.scatter import first_look
from fitline.analysis.plots.view import Asked
from fitline.backends.sources import source_of
from fitline.cli import command
from fitline.render.marks import CELLS, dotted

RNG = np.random.default_rng(5)
X = np.geomspace(0.01, 1000, 60)
DATA = {
    "x": X,
    "y": 2 * X**0.7 * np.exp(RNG.normal(0, 0.3, 60)),
    "u": RNG.uniform(1, 9, 60),
    "g": ["a", "b", "c"] * 20,
    "n": RNG.poisson(X**0.4),
    "year": np.arange(1960.0, 2020),
    "site": ["north", None, "south", "south"] * 15,
    "day": np.arange("2024-01-01", "2024-03-01", dtype="datetime64[D]"),
}


def sheet_of(fit, x=None, most=1000, **asked):
    cases = plotted_cases(fit._fit, most)
    return effects_for(cases.fit)(cases, Grid(cases.fit), asked=Asked(**{"log": "auto"} | asked)).sheet(x)


def marks(sheet, kind):
    return [mark for mark in sheet.panels[0].marks if isinstance(mark, kind)]


@pytest.mark.parametrize(
    ("formula", "options", "scales"),
    [
        ("log(y) ~ log(x)", {}, "log log"),
        ("y ~ log10(x)", {}, "log linear"),
        ("log(y) ~ u", {}, "linear log"),
        ("y ~ log(u)", {}, "linear linear"),
        ("y ~ x", {}, "linear linear"),
        ("log1p(n) ~ u", {}, "linear linear"),
        ("log(y) ~ log(x)", {"log": "none"}, "linear linear"),
        ("log(y) ~ log(x)", {"log": False}, "linear linear"),
        ("log(y) ~ log(x)", {"xlim": (0, 2000)}, "linear log"),
        ("y ~ x", {"log": "x"}, "log linear"),
    ],
)
def test_which_axes_are_logarithmic(formula, options, scales):
    ax = fl.lm(formula, DATA).plot(**options).axes[0]
    assert f"{ax.get_xscale()} {ax.get_yscale()}" == scales


def test_a_curve_is_even_on_a_log_axis_whose_ticks_are_plain_numbers():
    fit = fl.lm("log(y) ~ log(x)", DATA)
    steps = np.diff(np.log(marks(sheet_of(fit), Line)[0].x))
    assert steps == pytest.approx(steps[0])
    assert {"0.01", "1", "100"} <= {text.get_text() for text in fit.plot().axes[0].get_xticklabels()}


def test_a_log_scale_set_afterwards_keeps_the_points_apart():
    ax = fl.lm("y ~ x", DATA).plot().axes[0]
    ax.set_xscale("log")
    assert X[0] / 10 < ax.get_xlim()[0] < X[0]


def test_dense_rows_are_binned_on_the_log_scale():
    x = np.exp(RNG.normal(0, 2, 5000))
    fit = fl.lm("log(y) ~ log(x)", {"x": x, "y": x * np.exp(RNG.normal(size=5000))})
    [mesh] = [one for one in fit.plot().axes[0].collections if hasattr(one, "get_coordinates")]
    assert np.diff(np.log(mesh.get_coordinates()[0, :, 0].data)) == pytest.approx(np.ptp(np.log(x)) / CELLS)


def test_zeros_stay_on_a_log_axis():
    fit, zeros = fl.lm("n ~ x", DATA), np.count_nonzero(DATA["n"] == 0)
    sheet = sheet_of(fit, log="y")
    [points] = marks(sheet, Points)
    assert np.count_nonzero(points.y == sheet.panels[0].y_scale.zeros.at) == zeros > 0
    assert f"{zeros} rows where n is 0" in sheet.note
    low, high = fit.plot(log="y", prediction=True).axes[0].get_ylim()
    assert low < points.y.min() < points.y.max() < high


def test_a_band_below_zero_ends_at_the_foot_of_the_axis():
    sheet = sheet_of(fl.lm("y ~ log(x)", DATA), log="y")
    assert marks(sheet, Band)[0].low.min() == sheet.panels[0].y_scale.low < DATA["y"].min()
    assert "cuts off" in sheet.note


def test_limits_extend_the_line_and_dash_it_beyond_the_data():
    fit = fl.lm("y ~ u", DATA)
    sheet = sheet_of(fit, xlim=(-5, 20))
    solid, before, after = marks(sheet, Line)
    assert [solid.beyond, before.beyond, after.beyond] == [False, True, True]
    assert [*before.x[[0, -1]], *after.x[[0, -1]]] == [-5, DATA["u"].min(), DATA["u"].max(), 20]
    assert after.y[-1] == pytest.approx(fit.coef["(Intercept)"] + 20 * fit.coef["u"])
    assert list(marks(sheet, Band)[0].x[[0, -1]]) == [-5, 20]
    assert f"{np.count_nonzero(DATA['u'] > 5)} rows" in sheet_of(fit, xlim=(None, 5)).note
    assert fl.lm("y ~ day", DATA).plot(xlim=(None, "2025-01-01")).axes[0].get_xlim()[1] == 55 * 365 + 14


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ u", {"log": "z"}, "log must be"),
        ("y ~ g", {"log": "x"}, "not dates or levels"),
        ("I(-y) ~ u", {"log": "x", "xlim": (0, 5)}, "cannot start at 0"),
        ("y ~ u", {"xlim": 5}, "two ends"),
        ("y ~ u", {"xlim": (5, 1)}, "low to high"),
        ("y ~ u", {"xlim": (0, "far")}, "needs numbers"),
        ("y ~ u + x", {"xlim": (0, 5)}, "one predictor"),
        ("y ~ u", {"color": "red"}, "no column"),
    ],
)
def test_refusals(formula, options, words):
    with pytest.raises(fl.FitlineError, match=words):
        fl.lm(formula, DATA).plot(**options)


@pytest.mark.parametrize("held", ["pandas", "file", "sampled"])
def test_each_point_has_the_colour_of_its_own_row(held, tmp_path):
    frame = pl.DataFrame(DATA).with_columns(pl.when(pl.col("year") != 1962).then("y"))
    frame.write_csv(tmp_path / "d.csv")
    data = pd.DataFrame(frame.to_dict(as_series=False)) if held == "pandas" else tmp_path / "d.csv"
    fit, most = fl.lm("y ~ u", data), 8 if held == "sampled" else 1000
    [points] = marks(sheet_of(fit, most=most, color="year"), Points)
    assert list(points.shading.values) == list(1959.0 + points.rows)
    assert len(dotted(points)) == len(points.rows)
    sheet = sheet_of(fit, most=most, color="site")
    [points], names = marks(sheet, Points), {key.group: key.label for key in marks(sheet, Key)}
    shown = [names[group] for group in np.nan_to_num(points.shading.values, nan=MISSING)]
    assert shown == [DATA["site"][row - 1] or "missing" for row in points.rows]


def test_a_number_has_one_colour_bar_and_a_grouping_has_a_legend():
    assert [ax.get_ylabel() for ax in fl.lm("y ~ u + x", DATA).plot(color="day").axes] == ["y", "y", "day"]
    mixed = fl.lmer("Reaction ~ Days + (1 | Subject)", "example:sleepstudy")
    assert marks(sheet_of(mixed, color="Subject"), Key)[0].label == "308"


@pytest.mark.parametrize(
    ("fit", "left", "back"),
    [
        (lambda: fl.lm("y ~ u * g + x", DATA), "y", lambda y: y),
        (lambda: fl.lm("log(y) ~ log(x) + g", DATA), "log(y)", np.exp),
        (lambda: fl.lm("y ~ poly(year, 3) * g", DATA), "y", lambda y: y),
        (lambda: fl.glm("n ~ log(x) * g + offset(log(u))", DATA, family="poisson"), "log(mean of n)", np.exp),
        (lambda: fl.nls("y ~ a[g] * x^b", DATA, start={"a": 2, "b": 0.7}), "y", lambda y: y),
        (
            lambda: fl.glm("I(n * (u > 3)) ~ log(x) + g", DATA, family="poisson", zeros="~ 1"),
            "log(mean of I(n * (u > 3)))",
            np.exp,
        ),
    ],
)
def test_each_equation_gives_its_line(fit, left, back):
    sheet = sheet_of(fit(), equation=True)
    lines = marks(sheet, Line)
    assert [line.entry.split(" = ")[0] for line in lines] == [f"{level}: {left}" for level in "abc"]
    for line in lines:
        right = line.entry.split(" = ")[1].replace("×", "*").replace("^", "**")
        values = back(eval(right, {"log": np.log, sheet.panels[0].x_label: line.x}))
        assert values == pytest.approx(line.y, abs=0.01 * np.ptp(line.y))


def test_a_spline_keeps_the_equation_of_the_whole_model():
    fit = fl.lm("y ~ ns(u, 3) + g", DATA)
    assert [line.entry for line in marks(sheet_of(fit, equation=True), Line)] == list("abc")


def test_only_deming_has_the_line_of_identity():
    [guide] = [line for line in marks(sheet_of(fl.deming("y ~ x", DATA)), Line) if line.style == "identity"]
    assert list(guide.x) == list(guide.y)
    assert len(marks(sheet_of(fl.sma("y ~ x", DATA)), Line)) == 1


def test_a_first_look_at_one_column_or_two():
    source = source_of(DATA, ())
    sheet = first_look(source, ["site"], "g")
    assert list(sum(bars.heights for bars in marks(sheet, Bars))) == [15, 30]
    assert "site in 15 rows" in sheet.note
    assert marks(first_look(source, ["x"], log="x"), Bars)[0].heights.sum() == 60
    [medians] = marks(first_look(source, ["g", "y"]), Intervals)
    assert medians.estimate == pytest.approx([np.median(DATA["y"][at::3]) for at in range(3)])
    assert first_look(source, ["day", "y"]).panels[0].dates


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["body_mass"], ""),
        (["species", "body_mass", "bill_len", "--color", "sex"], ""),
        (["body_mass ~ bill_len + bill_dep", "--x", "bill_len", "--log", "xy", "--xlim", ",80", "--color", "sex"], ""),
        (["body_mass", "--equation"], "--equation needs a model"),
        (["body_mass ~ bill_len + bill_dep", "--xlim", "0,80"], "with --x"),
        (["body_mass", "~", "bill_len"], "in quotes"),
    ],
)
def test_the_command(arguments, words, tmp_path):
    result = CliRunner().invoke(command, ["plot", "example:penguins", *arguments, "-o", str(tmp_path / "p.svg")])
    assert (result.exit_code, (tmp_path / "p.svg").exists()) == ((2, False) if words else (0, True))
    assert words in result.output
