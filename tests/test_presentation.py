"""Plots, sentences, tables and the explanation."""

import shutil
import subprocess
from itertools import pairwise
from xml.etree import ElementTree

import docx
import numpy as np
import polars as pl
import pytest
from helpers import refused, words
from matplotlib.figure import Figure

import fitline as fl
from fitline.analysis.diagnostics.cases import cases_of
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.plots.diagnostics import Diagnostics
from fitline.analysis.plots.effects import Effects
from fitline.analysis.plots.marks import Band, Line, Points
from fitline.analysis.report.words import finding
from fitline.render.marks import dotted

AWKWARD = ["</script>", "$a_b$", "5% & up", "_under \\x{", "[δ] *|"]


def marks(fit, kind, **options):
    panel = Effects(cases_of(fit._fit), Grid(fit._fit), **options).sheet().panels[0]
    return [mark for mark in panel.marks if isinstance(mark, kind)]


@pytest.fixture(scope="module")
def awkward():
    rng = np.random.default_rng(0)
    data = {"$y_1$": rng.normal(size=40), "<b>x</b>": rng.normal(size=40), "g": AWKWARD * 8, "secret": ["zebra"] * 40}
    return fl.lm("`$y_1$` ~ `<b>x</b>` + g", data)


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


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("Ozone ~ Temp", "Each further unit of Temp goes with 2.43 more Ozone, 95% CI 1.97 to 2.89."),
        ("Ozone ~ Wind", "5.55 less Ozone, 95% CI 4.18 to 6.92"),
        ("log10(Ozone) ~ Temp", "6.98% more Ozone"),  # R's slope for log(Ozone) is 0.0675
        ("Ozone ~ log(Wind)", "Each doubling of Wind goes with"),
        ("Ozone ~ poly(Wind, 2)", "The relation with Wind is curved."),
        ("Ozone ~ factor(Month)", "Having Month 7 rather than 5 goes with 35.5 more Ozone"),
        ("Ozone ~ Temp * factor(Month)", "Where Month is 8, each further unit of Temp"),
        ("Ozone ~ Day", "the direction is not settled"),
    ],
)
def test_the_finding_in_words(air, formula, expected):
    assert expected in " ".join(finding(Grid(fl.lm(formula, air)._fit), 0.95))


def test_a_narrow_interval_gets_enough_digits():
    x, noise = np.random.default_rng(0).normal(size=(2, 100))
    [sentence] = finding(Grid(fl.lm("y ~ x", {"x": x, "y": 2 * x + 1e-4 * noise})._fit), 0.95)
    low, _, high = sentence.removesuffix(".").split()[-3:]
    assert float(low) < float(high)


def test_equation(air):
    fit = fl.lm("Ozone ~ Temp", air)
    assert fit.equation() == "Ozone = -147.0 + 2.429 × Temp"
    assert fit.equation("latex", 3) == r"\mbox{Ozone} = -147 + 2.43 \times \mbox{Temp}"


def test_table(air):
    table = fl.table(fl.lm("Ozone ~ Temp", air), fl.glm("Ozone ~ Wind", air, "quasipoisson"), names=["A", "B"])
    assert "Temp 2.43*** (0.233)" in words(table)
    assert "| Observations | 116 | 116 |" in table.to_markdown()
    assert "B: a generalized linear model (quasipoisson family, log link)" in words(table)


def test_labels_stay_text_in_pages_and_figures(awkward, tmp_path):
    awkward.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert page.count("</script>") == 1
    assert "<b>" not in page + awkward.summary()._repr_html_() + fl.table(awkward).to_markdown().replace("\\<", "")
    assert "zebra" not in page
    assert "secret" not in page
    drawings = [ElementTree.fromstring(f"<svg{part.split('</svg>')[0]}</svg>") for part in page.split("<svg")[1:]]
    assert {*AWKWARD, "$y_1$"} <= set(drawings[0].itertext())


def test_word_table(awkward, tmp_path):
    fl.table(awkward).save(tmp_path / "table.docx")
    assert "g5% & up" in [cell.text for cell in docx.Document(tmp_path / "table.docx").tables[0].columns[0].cells]


def test_a_wide_word_table_keeps_each_number_on_one_line(tmp_path):
    fl.lm("body_mass ~ flipper_len * species", fl.dataset("penguins")).anova().save(tmp_path / "t.docx")
    file = docx.Document(tmp_path / "t.docx")
    [table], [page] = file.tables, file.sections
    assert sum(column.width for column in table.columns) <= page.page_width - page.left_margin - page.right_margin
    if shutil.which("soffice") and shutil.which("pdftotext"):
        profile = f"-env:UserInstallation={tmp_path.as_uri()}/profile"
        subprocess.run(["soffice", profile, "--headless", "--convert-to", "pdf", "t.docx"], cwd=tmp_path, check=True)
        shown = subprocess.check_output(["pdftotext", "t.pdf", "-"], cwd=tmp_path, text=True).split()
        assert {word for row in table.rows for cell in row.cells for word in cell.text.split()} <= set(shown)


def test_long_tick_labels_do_not_touch():
    figure = fl.lm("y ~ x", {"x": [-0.0095, -0.005, 0.0, 0.0055], "y": [1.0, 3.0, 2.0, 4.0]}).plot()
    for width in np.arange(3, 5, 0.25):
        figure.set_figwidth(width)
        figure.draw_without_rendering()
        boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
        assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_latex(awkward, tmp_path):
    table = fl.table(awkward, level=0.9).to_latex()
    assert r"g5\% \& up" in table
    assert r"\textless{}b\textgreater{}" in table
    if shutil.which("pdflatex"):
        body = f"{table}\n\n{awkward.summary().to_latex()}\n\n${awkward.equation('latex')}$"
        (tmp_path / "t.tex").write_text(
            rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
        )
        assert subprocess.run(["pdflatex", "-interaction=batchmode", "t.tex"], cwd=tmp_path).returncode == 0


def test_output_never_replaces_the_input(air, tmp_path):
    air.write_csv(path := tmp_path / "air.txt")
    fit = fl.lm("Ozone ~ Temp", path)
    for write in fit.report, fit.save, fit.explore, fit.summary().save:
        with refused("is the input"):
            write(path)
    assert pl.read_csv(path).equals(air)
    assert list(tmp_path.iterdir()) == [path]


def test_the_report_names_the_file_but_not_its_folder(air, tmp_path):
    air.write_csv(tmp_path / "air.csv")
    fl.lm("Ozone ~ Temp", tmp_path / "air.csv").report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "air.csv" in page
    assert tmp_path.name not in page


def test_a_report_takes_any_script(air, tmp_path):
    fl.lm("オゾン ~ Temp", air.rename({"Ozone": "オゾン"})).report(tmp_path / "report.html")
    assert ">オゾン</text>" in (tmp_path / "report.html").read_text("utf-8")


def test_explanation():
    text = words(fl.lm("wing ~ age", "example:sparrows").explain())
    assert "slope = Sxy / Sxx = 70.800 / 262.00 = 0.27023" in text  # Zar, Biostatistical Analysis, example 17.2
    assert "mean x = 10.000 mean y = 3.4154" in text
    assert "observed value minus the fitted" in text
    assert "not comparable" in words(fl.lm("wing ~ 0 + age", "example:sparrows").explain())
