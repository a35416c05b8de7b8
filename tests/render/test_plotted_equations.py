"""What a figure says of its lines and points is true of them, also with labels."""

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import fitline as fl

RNG = np.random.default_rng(2)
YEAR = np.arange(1980.0, 2020)
DATA = {
    "year": YEAR,
    "x": YEAR - 1979,
    "u": RNG.uniform(0, 30, 40),
    "y": np.exp(0.12345 * (YEAR - 1980)) + RNG.uniform(0, 1, 40),
    "g": ["dose: x", "dose: y"] * 20,
}


def legend_texts(figure):
    return [text.get_text().replace("\n", " ") for legend in figure.legends for text in legend.get_texts()]


def title_of(figure):
    return "".join(figure.axes[0].get_title(side) for side in ("left", "center"))


@pytest.mark.parametrize(
    ("formula", "start"),
    [
        ("y ~ poly(year, 2)", None),
        ("y ~ year + I(year^2)", None),
        ("y ~ exp(a + b * year)", {"a": -244.4, "b": 0.12345}),
    ],
)
def test_the_equation_of_a_lone_line_gives_the_predictions(formula, start):
    fit = fl.nls(formula, DATA, start=start) if start else fl.lm(formula, DATA)
    right = title_of(fit.plot(equation=True, size=250)).split(" = ")[1].split(",")[0]
    values = eval(right.replace("×", "*").replace("^", "**"), {"year": YEAR, "exp": np.exp, "I": np.asarray})
    fitted = fit.augment()[".fitted"].to_numpy()
    assert values == pytest.approx(fitted, abs=0.01 * np.ptp(fitted))


def test_a_label_stays_one_quantity_in_arithmetic():
    labels = {"x": "Mass - tare", "u": "Depth (m)"}
    assert "× (Mass - tare) " in fl.lm("y ~ x + u", DATA).equation(labels=labels)
    assert "I((Depth (m))^2)" in fl.lm("y ~ I(u^2)", DATA).equation(labels=labels)
    [first, _] = legend_texts(fl.lm("y ~ poly(x, 2) + g", DATA).plot(equation=True, labels=labels, size=250))
    assert first.endswith("× (Mass - tare)^2")
    curve = fl.nls("y ~ a * x^b", DATA, start={"a": 1e-6, "b": 5})
    assert r"{\mbox{(Mass - tare)}}^{b}" in curve.equation("latex", labels=labels)
    assert r"{\left(\mbox{mg/L}\right)}^{b}" in curve.equation("latex", labels={"x": "mg/L"})


def test_a_level_with_a_colon_keeps_its_name_and_colour():
    figure = fl.lm("y ~ x + g", DATA).plot(equation=True, labels={"x": "X"}, colors={"dose: y": "red"}, size=250)
    assert [text.split(" = ")[0] for text in legend_texts(figure)] == ["dose: x: y", "dose: y: y"]
    assert to_hex(figure.legends[0].get_lines()[1].get_color()) == "#ff0000"


def test_panels_share_one_legend():
    figure = fl.lm("y ~ x + u + g", DATA).plot(equation=True, size=85)
    assert len(figure.legends) == 1
    assert len(legend_texts(figure)) == 4


def test_the_note_of_a_log_axis_says_what_is_not_positive():
    note = fl.lm("Ozone ~ Temp + Wind", fl.dataset("airquality")).plot(log="y", size=250).get_supxlabel()
    assert "where the partial residual is 0 or less" in note
    zeros = fl.lm("y ~ x", DATA | {"y": np.floor(DATA["y"] - 1)})
    assert "where Count is 0" in zeros.plot(log="y", labels={"y": "Count"}).get_supxlabel()


def test_a_note_stands_below_the_callers_axes():
    ax = Figure(layout="constrained").add_subplot()
    fl.lm("y ~ x", DATA).plot(ax=ax, xlim=(0, 60)).draw_without_rendering()
    [note] = [text for text in ax.texts if "Dashed" in text.get_text()]
    assert 0 <= note.get_window_extent().y0 < note.get_window_extent().y1 < ax.xaxis.label.get_window_extent().y0


def test_whole_numbers_have_whole_ticks_on_the_colour_bar():
    figure = fl.lm("Ozone ~ Temp", fl.dataset("airquality")).plot(color="Month")
    assert list(figure.axes[1].get_yticks()) == [5, 6, 7, 8, 9]


def test_r_squared_stays_with_its_value():
    fit = fl.lm("y ~ x", DATA)
    for length in range(6, 18, 2):
        assert "R² = 0." in title_of(fit.plot(equation=True, size=85, labels={"x": "m" * length}))
