"""One plot of each kind, and what a reader would hold against a figure."""

from functools import cache
from itertools import combinations

import numpy as np
import polars as pl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import fitline as fl

AIR, PENGUINS, SLEEP = map(fl.dataset, ("airquality", "penguins", "sleepstudy"))
OF_AIR = {"Temp": "Temperature (°F)", "Ozone": "Ozone (parts per billion)", "Wind": "Wind speed (mph)"}
OF_PENGUINS = {"flipper_len": "Flipper length (mm)", "body_mass": "Body mass (g)", "species": "Species"}


@cache
def air():
    return fl.lm("Ozone ~ Temp + Wind", AIR)


@cache
def penguins():
    return fl.lm("body_mass ~ flipper_len * species + sex", PENGUINS)


@cache
def sleep():
    return fl.lmer("Reaction ~ Days + (Days | Subject)", SLEEP)


@cache
def tree():
    return fl.tree("Ozone ~ Temp + Wind + Day", AIR, cp=0.01)


def groups():
    return fl.lm("body_mass ~ flipper_len * species", PENGUINS)


def means():
    return fl.lm("body_mass ~ species * sex", PENGUINS).means("species", "sex")


def dated():
    days = AIR.with_columns(date=pl.date(1973, pl.col("Month"), pl.col("Day")))
    return fl.lm("Ozone ~ date", days)


def rivals():
    return fl.compare(
        *(fl.lm(formula, AIR) for formula in ("Ozone ~ Temp", "log(Ozone) ~ Temp", "Ozone ~ poly(Temp, 2)"))
    )


KINDS = {
    "line": lambda **look: fl.lm("Ozone ~ Temp", AIR).plot(prediction=True, equation=True, labels=OF_AIR, **look),
    "groups": lambda **look: groups().plot(equation=True, labels=OF_PENGUINS, **look),
    "panels": lambda **look: penguins().plot(labels=OF_PENGUINS, **look),
    "logs": lambda **look: fl.lm("log(Ozone) ~ log(Wind)", AIR).plot(log="xy", color="Temp", labels=OF_AIR, **look),
    "dates": lambda **look: dated().plot(**look),
    "diagnostics": lambda **look: air().plot_diagnostics(labels=OF_AIR, **look),
    "more_diagnostics": lambda **look: penguins().plot_diagnostics(
        ["histogram", "boxplot", "predictors", "order", "observed"], labels=OF_PENGUINS, **look
    ),
    "coefficients": lambda **look: penguins().plot_coefficients(labels=OF_PENGUINS, **look),
    "means": lambda **look: means().letters().plot(labels=OF_PENGUINS, **look),
    "differences": lambda **look: means().pairs().plot(labels=OF_PENGUINS, **look),
    "tree": lambda **look: tree().plot(labels=OF_AIR, **look),
    "pruning": lambda **look: tree().pruning().plot(**look),
    "importance": lambda **look: tree().importance().plot(labels=OF_AIR, **look),
    "validation": lambda **look: air().cross_validate().plot(labels=OF_AIR, **look),
    "compare": lambda **look: rivals().plot(labels=OF_AIR, **look),
    "pairs": lambda **look: fl.plot_pairs(AIR, ["Ozone", "Temp", "Wind", "Day"], labels=OF_AIR, **look),
    "large_pairs": lambda **look: fl.plot_pairs(AIR, **look),
    "coloured_pairs": lambda **look: fl.plot_pairs(
        PENGUINS, ["flipper_len", "body_mass", "sex"], color="species", **look
    ),
    "shaded_pairs": lambda **look: fl.plot_pairs(AIR, ["Ozone", "Temp", "Wind"], color="Month", **look),
    "histogram": lambda **look: fl.plot_pairs(PENGUINS, ["body_mass"], color="species", labels=OF_PENGUINS, **look),
    "many_groups": lambda **look: fl.lm("Reaction ~ Days * factor(Subject)", SLEEP).plot(**look),
    "many_levels": lambda **look: fl.lm("Reaction ~ factor(Subject)", SLEEP).plot(**look),
    "mixed_diagnostics": lambda **look: sleep().plot_diagnostics(**look),
    "smooths": lambda **look: fl.gam("Ozone ~ s(Temp) + s(Wind) + s(Day) + Month", AIR).plot(labels=OF_AIR, **look),
    "mixed": lambda **look: sleep().plot(**look),
    "caterpillar": lambda **look: sleep().random_effects().plot(**look),
    "surface": lambda **look: fl.gam("Ozone ~ te(Temp, Wind)", AIR).plot(labels=OF_AIR, **look),
    "sensitivity": lambda **look: air().sensitivity().plot(labels=OF_AIR, **look),
    "boxcox": lambda **look: air().boxcox().plot(labels=OF_AIR, **look),
    "calibration": lambda **look: fl.lm("Ozone ~ Temp", AIR).calibrate(50).plot(labels=OF_AIR, **look),
}


def drawn_texts(figure):
    """Each text that is drawn, with its box. Ticks beyond the limits exist, but are not drawn."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw(renderer)
    seen = []
    for text in figure.findobj(Text):
        text.draw = lambda renderer, text=text: (seen.append(text), type(text).draw(text, renderer))
    figure.draw(renderer)
    shown = [text for text in dict.fromkeys(seen) if text.get_visible() and text.get_text().strip()]
    return [(text, text.get_window_extent(renderer)) for text in shown]


def words(figure):
    return [" ".join(text.get_text().split()) for text, _ in drawn_texts(figure)]


def faults(figure):
    texts, found = drawn_texts(figure), []
    for text, box in texts:
        if text.get_fontsize() < 6:
            found.append(f"small: {text.get_text()}")
        if np.any(box.p0 < -0.5) or np.any(box.p1 > figure.bbox.size + 0.5):
            found.append(f"clipped: {text.get_text()}")
        if "…" in text.get_text():
            found.append(f"cut short: {text.get_text()}")
    level = [(text, box.padded(-1)) for text, box in texts if text.get_rotation() % 90 == 0]
    for (first, one), (second, other) in combinations(level, 2):
        if one.overlaps(other):
            found.append(f"overlap: {first.get_text()} and {second.get_text()}")
    legends = [*figure.legends, *(ax.get_legend() for ax in figure.axes if ax.get_legend())]
    for ax in figure.axes:
        for line in (line for line in ax.lines if line.get_marker() != "None"):
            places = line.get_transform().transform(line.get_xydata())
            if any(legend.get_window_extent().count_contains(places) for legend in legends):
                found.append("a legend covers a point")
    return found
