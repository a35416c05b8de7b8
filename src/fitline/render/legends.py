"""Legends: within a roomy panel, in a strip cleared for them in a narrow one, or below all the panels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from fitline.render.arrangement import MM, POINTS_AN_INCH
from fitline.render.lettering import folded, plain, text_width
from fitline.render.style import Style, is_set

type Entries = Mapping[str, Any]  # the artist for each label

NARROW = 80 * MM  # axes in which no corner is likely to be free
FEW_ENTRIES = 4
HANDLE, PAD, GAP = 1.6, 0.5, 1.2  # in font sizes


def size_in_points(ax: Axes) -> tuple[float, float]:
    scale = POINTS_AN_INCH / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


def legend_in(ax: Axes, title: str, entries: Entries, style: Style, is_narrow: bool) -> None:
    width, height = size_in_points(ax)
    if is_narrow:
        legend = _legend(ax, title, entries, style, width, loc="upper left", borderaxespad=0.2, frameon=False)
        if (share := (height_of(legend) + style.legend / 2) / height) < 0.5:
            scale = ax.yaxis.get_transform()
            bottom, top = scale.transform(np.array(ax.get_ylim()))
            ax.set_ylim(top=scale.inverted().transform(np.array([bottom + (top - bottom) / (1 - share)]))[0])
            return
    beside = is_narrow or len(entries) > FEW_ENTRIES
    place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if beside else {}
    _legend(ax, title, entries, style, 32 * style.legend, ncols=1, **place)


def legend_below(figure: Figure, title: str, entries: Entries, style: Style, bottom: float) -> float:
    """Its height. It stands `bottom` points above the figure's edge."""
    room = figure.get_figwidth() * POINTS_AN_INCH - style.legend
    anchor = figure.get_figwidth() / 2, bottom / POINTS_AN_INCH
    place = {"loc": "lower center", "bbox_to_anchor": anchor, "bbox_transform": figure.dpi_scale_trans}
    return height_of(_legend(figure, title, entries, style, room, borderaxespad=0, frameon=False, **place))


def height_of(legend: Legend) -> float:
    return float(legend.get_window_extent().height * POINTS_AN_INCH / legend.figure.dpi)


def _legend(owner: Axes | Figure, title: str, entries: Entries, style: Style, room: float, **place: Any) -> Legend:
    size = style.legend
    labels = [folded(label, room - (HANDLE + PAD + 1) * size, size) for label in entries]
    look: Any = {"fontsize": size, "alignment": "left", "labelcolor": style.ink}
    look |= {"title_fontsize": size, "edgecolor": "none"}
    look = {name: value for name, value in look.items() if name == "alignment" or not is_set(f"legend.{name}")}
    if "ncols" not in place:
        look |= {"handlelength": HANDLE, "handletextpad": PAD, "columnspacing": GAP, "labelspacing": 0.3}
        look["ncols"] = _columns([text_width(label, size) + (HANDLE + PAD + GAP) * size for label in labels], room)
    heading = plain(folded(title, room - size, size))
    legend = owner.legend(list(entries.values()), ["-"] * len(entries), title=heading, **look | place)
    for text, label in zip(legend.get_texts(), labels, strict=True):  # given directly, a leading _ would hide it
        text.set_text(plain(label))
    return legend


def _columns(widths: list[float], room: float) -> int:
    counts = range(len(widths), 1, -1)
    return next((count for count in counts if sum(map(max, np.array_split(widths, count))) <= room), 1)
