"""Plots of marginal means and slopes, and of their differences."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from fitline.analysis.marginal.curves import Curve
from fitline.analysis.marginal.letters import Letters
from fitline.analysis.marginal.means import Marginal, label
from fitline.analysis.marginal.pairs import Pairs
from fitline.analysis.plots.effects import MOST_COLOURS, MOST_PANELS, response_label
from fitline.analysis.plots.estimates import forest, with_interval
from fitline.analysis.plots.marks import Band, Intervals, Labels, Level, Line, Mark, Panel, Sheet
from fitline.arrays import Matrix, Vector
from fitline.data.columns import DATED
from fitline.errors import capitalised
from fitline.fit.capabilities import (
    LinearPredictor,
)

DODGE = 0.12  # between the lines' points at one level, so that their intervals stand apart
WIDEST_DODGE = 0.6


def marginal(found: Marginal, letters: Letters | None = None) -> Sheet:
    if found.curves and not letters:
        return _derivatives(found)
    if found.has_own_scale and not found.is_slope:
        quantity, names = _back_transformed(found.fit), ["response", "response_low", "response_high"]
    else:
        quantity, names = _on_own_scale(found), ["estimate", "conf_low", "conf_high"]
    columns = found.columns()
    values, axis = np.array([columns[name] for name in names]), with_interval(quantity, found.level)
    texts = [one or "" for one in letters.letters] if letters else []
    draw = _interaction if _is_crossed(found) else _listed
    remarks = letters.remarks if letters else []
    return Sheet([draw(found, values, axis, texts)], " ".join(found.setting + found.fit.cautions() + remarks))


def _is_crossed(found: Marginal) -> bool:
    """Whether means are at the same levels in each family, and the families are few enough to tell apart."""
    families, levels = found.families, set(found.level_names)
    suits = bool(found.within) and not found.is_slope and len(families) <= MOST_COLOURS
    return suits and all(len(family) == len(levels) for family in families)


def _listed(found: Marginal, values: Matrix, axis: str, texts: Sequence[str]) -> Panel:
    panel = forest(found.estimates.terms, _as_estimates(values), slice(None), axis, zero=found.is_slope)
    marks = list(panel.marks)
    if texts:
        marks.append(Labels(_upper_ends(values), np.arange(len(texts), dtype=float), texts, sideways=True))
    return replace(panel, y_label=", ".join(found.keys), marks=marks)


def _interaction(found: Marginal, values: Matrix, axis: str, texts: Sequence[str]) -> Panel:
    """A line for each family. They are parallel, on the model's scale, where the factors do not interact."""
    families, marks = found.families, list[Mark]()
    dodge = min(DODGE, WIDEST_DODGE / len(families))
    for group, rows in enumerate(families):
        at: Vector = np.arange(len(rows), dtype=float) + dodge * (group - (len(families) - 1) / 2)
        name = ", ".join(map(label, found.cells[rows[0]][: len(found.within)]))
        estimate, low, high = values[:, rows]
        marks += [Line(at, estimate, group=group), Intervals(at, estimate, low, high, group=group, label=name)]
        if texts:
            marks.append(Labels(at, _upper_ends(values[:, rows]), [texts[row] for row in rows], group=group))
    compared = ", ".join(name for name in found.keys if name in found.compared)
    return Panel(compared, axis, marks, x_ticks=found.level_names[: len(families[0])], legend=", ".join(found.within))


def _upper_ends(values: Matrix) -> Vector:
    estimate, _, high = values
    return np.asarray(np.where(np.isfinite(high), high, estimate))


def _as_estimates(values: Iterable[Vector]) -> dict[str, Vector]:
    return dict(zip(("estimate", "conf_low", "conf_high"), values, strict=True))


def differences(found: Pairs) -> Sheet:
    keys = [values for values in found.columns.values() if isinstance(values, list)]
    names = [", ".join(map(str, parts)) for parts in zip(*keys, strict=True)]
    axis = with_interval(f"difference in the {_on_own_scale(found.of)}", found.of.level)
    notes = [f"The intervals have {found.interval_adjustment}."] if found.interval_adjustment else []
    notes += found.of.setting + found.of.fit.cautions()
    return Sheet([forest(names, found.columns, slice(None), axis)], " ".join(notes))


def _derivatives(found: Marginal) -> Sheet:
    """A panel for each curve, since overlaid bands would hide where each leaves zero."""
    panels = [_derivative(curve, _on_own_scale(found)) for curve in found.curves[:MOST_PANELS]]
    remarks = [f"The first {MOST_PANELS} curves are shown."] if len(found.curves) > MOST_PANELS else []
    if found.fit.has_errors:
        remarks.append(f"With {100 * found.level:g}% intervals. The line is orange where a rise or fall is clear.")
    return Sheet(panels, " ".join(remarks + found.fit.cautions()))


def _derivative(curve: Curve, quantity: str) -> Panel:
    slopes = curve.slopes
    marks: list[Mark] = [
        Level(0),
        Band(curve.x, *slopes.interval(curve.level)),
        Line(curve.x, slopes.estimate),
        Line(curve.x, np.where(curve.directions, slopes.estimate, np.nan), style="bold", group=1),
    ]
    title = ", ".join(f"{name} = {curve.grid.shown(name, value)}" for name, value in curve.context.items())
    dates = curve.fit.spec.kinds[curve.name] in DATED
    axis = capitalised(quantity)
    return Panel(curve.name, f"{axis}, per day" if dates else axis, marks, title=title, dates=dates)


def _back_transformed(fit: LinearPredictor) -> str:
    """What a marginal mean is on the scale of the data, where that of a transformed response is no mean."""
    name = response_label(fit)
    if fit.transform.steps:
        return f"median of {name}" if fit.family.normal else f"back-transformed mean of {name}"
    return f"mean of {name}" if name == fit.transform.base.text.strip("`") else name


def _on_own_scale(found: Marginal) -> str:
    link, response = found.fit.family.link.name, found.fit.spec.formula.response.text
    if link != "identity":
        return f"{found.quantity} on the {link} scale"
    return (
        f"{found.quantity} on the scale of {response}"
        if found.is_slope and found.fit.transform.steps
        else found.quantity
    )
