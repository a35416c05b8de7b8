"""Which axes are logarithmic, and what becomes of the values that have no logarithm."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from fitline.analysis.plots.marks import (
    Band,
    Intervals,
    Line,
    Mark,
    Panel,
    Points,
    Rug,
    Stems,
    Strands,
    Zeros,
)
from fitline.arrays import Vector
from fitline.design.formula.nodes import Call, Node, column_names
from fitline.errors import OptionError, check_choice, counted

DECADES = 100  # over a smaller ratio, a plain axis still keeps the low values apart
STRIP = 0.05  # of a log axis: the space on each side of the values that have no logarithm
LOGARITHMS = ("log", "log2", "log10", "log1p")

type Side = Literal["x", "y"]


def checked_log(log: Any) -> str:
    """The letters of the logarithmic axes, or "auto"."""
    if log is False or log is None or (isinstance(log, str) and not log):
        return ""
    check_choice("log", log, ("x", "y", "xy", "none", "auto"))
    return "" if log == "none" else str(log)


def logged_columns(nodes: Iterable[Node]) -> set[str]:
    calls = [part for node in nodes for part in node.walk() if isinstance(part, Call) and part.function in LOGARITHMS]
    return set(column_names(*(call.arguments["x"] for call in calls)))


def spans_decades(values: Vector) -> bool:
    return bool(0 < DECADES * values.min() <= values.max())


def on_log_scale(panel: Panel, side: Side, name: str) -> tuple[Panel, list[str]]:
    """With notes on what the scale cannot show. A row at or below zero is drawn in a strip at the axis's end."""
    observed = _joined(getattr(mark, side) for mark in panel.marks if isinstance(mark, Points))
    drawn = _joined(values for mark in panel.marks for values in _places(mark, side))
    positive = observed[observed > 0] if len(observed) else drawn[drawn > 0]
    if not len(positive):
        raise OptionError(f"A log axis needs positive values, but {name} has none. Plot it on a plain axis.")
    scale, notes = replace(panel.x_scale if side == "x" else panel.y_scale, log=True), []
    step = max((positive.max() / positive.min()) ** STRIP, 1.05)
    edge = float(positive.min() / step)
    if len(low := observed[observed <= 0]):
        zeros = Zeros(edge / step, edge, "≤ 0" if low.min() < 0 else "0")
        scale = replace(scale, low=zeros.at / step, zeros=zeros)
        values = "0 or less" if low.min() < 0 else "0"
        where = "Left of" if side == "x" else "Below"
        notes.append(f"{where} the dotted line: {counted(len(low), 'row')} where {name} is {values}.")
    elif side == "y" and drawn.min() <= 0:
        edge /= step
        scale = replace(scale, low=edge)
    else:
        edge = float(drawn[drawn > 0].min())
    fitted = _joined(values for mark in panel.marks if not _follows_rows(mark) for values in _places(mark, side))
    if side == "y" and np.any(fitted <= 0):
        notes.append("The log axis cuts off the fit or its band, which reaches 0.")
    marks = [_within(mark, side, edge, scale.zeros.at if scale.zeros else edge) for mark in panel.marks]
    if side == "x":
        return replace(panel, marks=marks, x_scale=scale), notes
    return replace(panel, marks=marks, y_scale=scale), notes


def _follows_rows(mark: Mark) -> bool:
    return isinstance(mark, Points | Stems | Rug)


def _joined(parts: Iterable[Vector]) -> Vector:
    values = np.concatenate([np.zeros(0), *parts])
    return values[np.isfinite(values)]


def _fields(mark: Mark, side: Side) -> tuple[str, ...]:
    """Those that hold places along one axis."""
    if isinstance(mark, Intervals) and mark.sideways:
        side = "y" if side == "x" else "x"
    across, up = {
        Points: (("x",), ("y",)),
        Line: (("x",), ("y",)),
        Band: (("x",), ("low", "high")),
        Stems: (("x",), ("start", "end")),
        Intervals: (("at",), ("estimate", "low", "high")),
        Rug: (("x",), ()),
    }.get(type(mark), ((), ()))
    return across if side == "x" else up


def _places(mark: Mark, side: Side) -> list[Vector]:
    if isinstance(mark, Strands):
        return [line[:, "xy".index(side)] for line in mark.lines]
    if isinstance(mark, Line) and mark.style in ("guide", "identity"):
        return []
    return [getattr(mark, field) for field in _fields(mark, side)]


def _within(mark: Mark, side: Side, edge: float, strip: float) -> Mark:
    """Rows without a logarithm go to the strip. Curves end at its edge, and the limits of intervals rest on it."""
    if isinstance(mark, Strands):
        low = [line[:, ["xy".index(side)]] < edge for line in mark.lines]
        return replace(mark, lines=[np.where(out, np.nan, line) for out, line in zip(low, mark.lines, strict=True)])
    changes: dict[str, Any] = {}
    for field in _fields(mark, side):
        values = getattr(mark, field)
        if _follows_rows(mark):
            changes[field] = np.where(values < edge, strip, values)
        elif field in ("low", "high"):
            changes[field] = np.maximum(values, edge)
        else:
            changes[field] = np.where(values < edge, np.nan, values)
    if isinstance(mark, Points):
        changes["logged"] = (mark.logged[0] or side == "x", mark.logged[1] or side == "y")
    return replace(mark, **changes)
