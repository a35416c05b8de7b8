"""Figures at a journal's size, with the user's labels, colours and settings."""

import io
import re

import matplotlib as mpl
import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.image import imread
from plot_kinds import AIR, KINDS, OF_AIR, air, faults, groups, tree, words

import fitline as fl
from fitline.cli import command


def pdf_millimetres(content):
    return [float(one) * 25.4 / 72 for one in re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", content).groups()]


def line_colours(figure):
    return [to_hex(line.get_color()) for line in figure.axes[0].lines if line.get_marker() == "None"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_at_one_column_nothing_is_clipped_covered_or_tiny(kind):
    figure = KINDS[kind](size=85)
    assert figure.get_figwidth() * 25.4 == pytest.approx(85)
    assert figure.get_figheight() * 25.4 < 250
    assert faults(figure) == []


def test_the_search_for_faults_finds_each_kind():
    ax = Figure((2, 2)).add_subplot()
    ax.plot([0, 0.5, 1], [0, 0.5, 1], "o", label="points")
    ax.legend(loc="center")
    ax.text(0.5, 0.5, "a text that runs far beyond the figure's edge", size=5)
    assert {fault.split(":")[0] for fault in faults(ax.figure)} == {
        "small",
        "clipped",
        "overlap",
        "a legend covers a point",
    }


@pytest.mark.parametrize("kind", ["groups", "tree"])
def test_the_file_has_the_size_even_where_the_user_crops(kind):
    with mpl.rc_context({"savefig.bbox": "tight"}):
        figure = KINDS[kind](size=(85, 90))
        assert pdf_millimetres(figure.image("pdf")) == pytest.approx([85, 90])
        assert imread(io.BytesIO(figure.image("png"))).shape[:2] == (1800, 1700)


def test_panels_rearrange():
    def columns(size):
        return air().plot_diagnostics(size=size).axes[0].get_gridspec().ncols

    assert [columns(85), columns(175), columns((300, 50))] == [2, 3, 6]


def test_a_legend_in_narrow_axes_of_the_user_covers_no_point():
    ax = Figure((85 / 25.4, 70 / 25.4), layout="constrained").add_subplot()
    assert faults(groups().plot(ax=ax)) == []
    assert ax.get_legend()


@pytest.mark.parametrize(
    ("look", "message"),
    [
        ({"size": 3.5}, "For 3.5 inches, write 89"),
        ({"size": "85"}, "a width in millimetres"),
        ({"size": (85, 60, 1)}, "a width in millimetres"),
        ({"size": np.nan}, "in millimetres"),
        ({"size": 85, "ax": Figure().add_subplot()}, "does not go with ax"),
        ({"colors": ["gren"]}, "Did you mean 'green'"),
        ({"colors": []}, "at least one"),
        ({"colors": {"Gento": "red"}}, "Did you mean 'Gentoo'"),
        ({"labels": {"Species": "x"}}, "Did you mean 'species'"),
        ({"labels": {"species": 1}}, "must be text"),
        ({"labels": ["species"]}, "must be a dict"),
    ],
)
def test_bad_options_are_refused(look, message):
    with pytest.raises(fl.OptionError, match=message):
        groups().plot(**look)


def test_a_size_that_cannot_be_read_is_refused():
    with pytest.raises(fl.OptionError, match="too small for 6 panels"):
        air().plot_diagnostics(size=(40, 40))
    with pytest.raises(fl.OptionError, match="This tree needs about"):
        tree().plot(size=(85, 30))


def test_colours_by_order_level_or_palette():
    fit = groups()
    assert line_colours(fit.plot(colors=["red", "#00ff00", "blue"])) == ["#ff0000", "#00ff00", "#0000ff"]
    assert line_colours(fit.plot(colors={"Gentoo": "red"}, equation=True)) == ["#0072b2", "#d55e00", "#ff0000"]
    assert line_colours(fit.plot(colors="Dark2")) == ["#1b9e77", "#d95f02", "#7570b3"]
    lines = [line for line in fit.plot(colors="black").axes[0].lines if line.get_marker() == "None"]
    assert len({line.get_linestyle() for line in lines}) == 3


def test_the_settings_of_the_user_are_followed():
    cycle = mpl.cycler(color=["#111111", "#222222", "#333333"])
    settings = {"font.family": "serif", "font.size": 8, "axes.labelsize": 11, "lines.linewidth": 0.7}
    with mpl.rc_context(settings | {"axes.prop_cycle": cycle, "figure.figsize": (4, 3)}):
        figure = groups().plot()
    ax = figure.axes[0]
    assert list(figure.get_size_inches()) == [4, 3]
    assert line_colours(figure) == ["#111111", "#222222", "#333333"]
    assert ax.lines[-1].get_linewidth() == pytest.approx(0.7)
    assert (ax.xaxis.label.get_size(), ax.xaxis.label.get_family()) == (11, ["serif"])
    assert ax.get_xticklabels()[0].get_size() == 8


@pytest.mark.parametrize("kind", ["means", "tree"])
def test_a_dark_style_has_light_text(kind):
    with pyplot.style.context("dark_background"):
        figure = KINDS[kind]()
    assert to_hex(figure.get_facecolor()) == "#000000"
    texts = [text for text in figure.findobj(mpl.text.Text) if text.get_text()]
    assert min(sum(mpl.colors.to_rgb(text.get_color())) for text in texts) > 1.5


@pytest.mark.parametrize("fit", [air, tree])
def test_a_report_stays_as_designed(fit, tmp_path):
    fit().report(tmp_path / "plain.html")
    with pyplot.style.context(["dark_background", {"font.size": 20, "figure.figsize": (2, 2)}]):
        fit().report(tmp_path / "dark.html")
        assert mpl.rcParams["font.size"] == 20
    assert (tmp_path / "plain.html").read_bytes() == (tmp_path / "dark.html").read_bytes()


def test_show_hands_the_figure_to_pyplot(monkeypatch):
    shown = []
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gcf()))
    (figure := air().plot()).show()
    pyplot.close(figure)
    assert shown == [figure]


def test_a_label_stays_text():
    label = r"_cost in $ and $\alpha <5% & more"
    figure = groups().plot(labels={"species": label, "flipper_len": label})
    with mpl.rc_context({"svg.fonttype": "none"}):
        assert figure.image("svg").decode().count(r">_cost in $ and $\alpha &lt;5% &amp; more<") == 2


def test_a_column_named_like_a_word_of_the_plots_leaves_that_word_alone():
    names = {"Ozone": "residual", "Temp": "distance", "Wind": "order", "Day": "Row", "Month": "fitted"}
    fit = fl.lm("residual ~ log(distance) + order", AIR.rename(names))
    figure = fit.plot_diagnostics("all", labels={name: f"<{old}>" for old, name in names.items()})
    shown = words(figure)
    assert {
        "Row",
        "Cook's distance",
        "Residuals in order",
        "Residuals against fitted",
        "√|standardized residual|",
    } <= set(shown)
    assert {"Fitted <Ozone>", "Added variable: log(<Temp>)", "Residuals against <Wind>"} <= set(shown)


def test_any_axis_can_be_renamed_as_a_whole():
    assert air().plot_diagnostics("residuals", labels={"Residual": "Error", **OF_AIR}).axes[0].get_ylabel() == "Error"


@pytest.mark.parametrize(
    "arguments",
    [
        ["plot", "example:penguins", "body_mass ~ species", "-o"],
        ["plot", "example:penguins", "body_mass ~ species", "--coefficients", "-o"],
        ["plot", "example:penguins", "body_mass", "species", "-o"],
        ["means", "example:penguins", "body_mass ~ species", "species", "--plot"],
        ["cross-validate", "example:penguins", "body_mass ~ species", "--plot"],
    ],
)
def test_the_command_line_has_the_options(arguments, tmp_path):
    look = ["--size", "85x127", "--label", "species=A=b, c", "--label", "body_mass=A=b, c", "--colors", "#123456"]
    result = CliRunner().invoke(command, [*arguments, str(path := tmp_path / "a.svg"), *look])
    assert result.exit_code == 0, result.output
    assert 'height="360pt"' in (svg := path.read_text())
    assert "A=b, c" in svg
    assert "#123456" in svg or arguments[2] == "body_mass"


def test_the_options_of_a_plot_need_one():
    result = CliRunner().invoke(command, ["cross-validate", "example:airquality", "Ozone ~ Temp", "--size", "85"])
    assert result.exit_code == 2
    assert "--plot FILE" in result.output
