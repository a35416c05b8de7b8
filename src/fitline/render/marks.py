"""How each kind of mark is drawn."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from fitline.analysis.plots.marks import (
    NEUTRAL,
    Band,
    Bars,
    Contours,
    Intervals,
    Key,
    Labels,
    Level,
    Line,
    Mark,
    Points,
    Rug,
    Stems,
    Strands,
)
from fitline.arrays import Indices, Vector
from fitline.render.shading import GREY, SHAPES, colour_bar, draw_shaded, key_entry
from fitline.render.table import visible

# Okabe and Ito's (2008) colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
INK, MUTED, DOT = "#1F2933", "#616E7C", "#52606D"
MOST_DOTS = 2000  # beyond this, points are drawn as a density
VECTOR_DOTS = 600  # beyond this, they are an image within an SVG or PDF
LONGEST_NAME = 20
CELLS, LONE_DOTS = 60, 600
_LINES: dict[str, Any] = {
    "fit": {"linewidth": 1.9},
    "smooth": {"linewidth": 1.5},
    "bold": {"linewidth": 2.6, "path_effects": [withStroke(linewidth=4.6, foreground="white")]},
}
_DENSITY = LinearSegmentedColormap.from_list("density", ["#DDE3EA", "#3E4C59"])
_HEIGHTS = LinearSegmentedColormap.from_list("heights", ["#FFF3C4", "#BFE3B4", "#6CC3C1", "#4A9BD1", "#7570C4"])
CONTOUR_STEPS = 12


class Ticks(ScalarFormatter):
    """Each tick is complete in itself, since a common factor above the axis would run into the subtitle."""

    def format_ticks(self, values: list[float]) -> list[str]:
        largest = max(map(abs, values), default=0)
        if 1e-3 <= largest < 1e6 or not largest:
            return super().format_ticks(values)
        texts = (np.format_float_scientific(one, 10, trim="-", exp_digits=1) for one in values)
        short = (self.fix_minus(text.replace("+", "").replace(".e", "e")) for text in texts)
        return [text if abs(one) > 1e-12 * largest else "0" for one, text in zip(values, short, strict=True)]


def plain(text: str) -> str:
    """The text, safe from being typeset as mathematics."""
    return "\n".join(map(visible, text.split("\n"))).replace("$", r"\$")


def colour(group: int) -> str:
    return INK if group == NEUTRAL else COLOURS[group % len(COLOURS)]


def is_guide(mark: Mark) -> bool:
    return isinstance(mark, Line) and mark.style == "guide"


def draw(ax: Axes, mark: Mark) -> Any:
    """The artist that a legend would show."""
    match mark:
        case Points():
            _points(ax, mark)
        case Key():
            return key_entry(mark, colour)
        case Line():
            own = colour(1 if mark.style == "smooth" else mark.group)
            return ax.plot(
                mark.x, mark.y, color=own, linestyle="--" if mark.beyond else "-", zorder=4, **_LINES[mark.style]
            )[0]
        case Strands():
            _strands(ax, mark)
        case Level():
            look: Any = {"color": MUTED, "linewidth": 0.8, "linestyle": "-" if mark.solid else (0, (4, 3)), "zorder": 2}
            (ax.axvline if mark.upright else ax.axhline)(mark.at, **look)
        case Band():
            look = {"color": colour(mark.group), "alpha": 0.09 if mark.faint else 0.2, "linewidth": 0, "zorder": 2}
            return ax.fill_between(mark.x, mark.low, mark.high, **look)
        case Intervals():
            return _intervals(ax, mark)
        case Labels():
            _labels(ax, mark)
        case Stems():
            ax.vlines(mark.x, mark.start, mark.end, color=MUTED, linewidth=0.8, rasterized=len(mark.x) > VECTOR_DOTS)
        case Rug():
            look = {"color": DOT, "linewidth": 0.6, "alpha": 0.5, "transform": ax.get_xaxis_transform()}
            ax.vlines(mark.x, 0, 0.03, **look)
        case Contours():
            _contours(ax, mark)
        case Bars():
            ax.bar(
                mark.edges[:-1],
                mark.heights,
                np.diff(mark.edges),
                align="edge",
                bottom=mark.base,
                color=_bar_colour(mark.group),
                edgecolor="white",
                linewidth=0.5,
            )
    return None


def _bar_colour(group: int | None) -> str:
    if group is None:
        return "#A9C7DD"
    return colour(group) if group >= 0 else GREY


def draw_guide(ax: Axes, line: Any) -> None:
    ax.add_artist(Line2D(line.x, line.y, color=colour(1), linewidth=0.9, linestyle=(0, (4, 3))))
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    if len(
        inside := np.flatnonzero(
            (line.x > left) & (line.x < right) & (line.y > bottom) & (line.y < top - 0.06 * (top - bottom))
        )
    ):
        at = line.x[inside[-1]], line.y[inside[-1]]
        ax.annotate(line.label, at, (-1, 2), textcoords="offset points", ha="right", size=7, color=colour(1))


def _strands(ax: Axes, mark: Strands) -> None:
    """The more there are, the fainter each is, so that the line over them stays plain."""
    alpha = float(np.clip(3.6 / np.sqrt(len(mark.lines)), 0.25, 0.55))
    colours = [colour(group) for group in mark.groups]
    ax.add_collection(LineCollection(mark.lines, colors=colours, linewidths=0.7, alpha=alpha, zorder=3.5))
    ax.autoscale_view()


def _contours(ax: Axes, mark: Contours) -> None:
    """The key is a child of the axes, so that it keeps to their height and takes no room from a caller's others."""
    locator = MaxNLocator(CONTOUR_STEPS, steps=[1, 2, 5, 10])
    levels = np.asarray(locator.tick_values(*locator.nonsingular(*mark.limits)))
    filled = ax.contourf(mark.x, mark.y, mark.heights, levels, cmap=_HEIGHTS, zorder=1)
    ax.contour(mark.x, mark.y, mark.heights, levels, colors="white", linewidths=0.6, linestyles="solid", zorder=2)
    ax.use_sticky_edges = False
    key = ax.figure.colorbar(filled, cax=ax.inset_axes((1.03, 0, 0.04, 1)), format=Ticks(useOffset=False))
    key.set_label(plain(textwrap.fill(mark.quantity, 36, max_lines=2, placeholder="…")), size=9, color=INK)
    key.ax.tick_params(color=MUTED, labelcolor=INK, labelsize=8)
    key.ax.spines[:].set_visible(False)


def _intervals(ax: Axes, mark: Intervals) -> Any:
    own = colour(mark.group)
    lines = ax.hlines if mark.sideways else ax.vlines
    lines(mark.at, mark.low, mark.high, color=own if mark.sideways else INK, linewidth=1.9, zorder=5)
    if not mark.sideways:  # these stand among the points, and need caps to be seen
        ax.plot(
            np.tile(mark.at, 2),
            np.append(mark.low, mark.high),
            "_",
            color=INK,
            markersize=13,
            markeredgewidth=1.4,
            zorder=5,
        )
    centres = (mark.estimate, mark.at) if mark.sideways else (mark.at, mark.estimate)
    return ax.plot(
        *centres,
        SHAPES[mark.group % len(SHAPES)],
        color=own,
        markersize=6.5,
        markeredgecolor="white" if mark.sideways else INK,
        zorder=6,
    )[0]


def _labels(ax: Axes, mark: Labels) -> None:
    look: Any = {"ha": "left", "va": "center"} if mark.sideways else {"ha": "center", "va": "bottom"}
    look |= {"textcoords": "offset points", "size": 9, "weight": "bold", "color": colour(mark.group), "zorder": 7}
    look["path_effects"] = [withStroke(linewidth=2.5, foreground="white")]
    for x, y, text in zip(mark.x, mark.y, mark.texts, strict=True):
        if text and np.isfinite([x, y]).all():
            ax.annotate(plain(text), (x, y), (6, 0) if mark.sideways else (0, 3), **look)


def _cell_edges(values: Vector, log: bool) -> Vector:
    if not np.ptp(values):
        return np.histogram_bin_edges(values, CELLS, (values[0] / 1.1, values[0] * 1.1) if log else None)
    return (np.geomspace if log else np.linspace)(values.min(), values.max(), CELLS + 1)


def dotted(points: Points) -> Indices:
    """The points that are drawn singly: all of few, and of many the extreme ones and those that stand alone."""
    finite = np.isfinite(points.x) & np.isfinite(points.y)
    if points.always_dots or finite.sum() <= MOST_DOTS:
        return np.flatnonzero(finite)
    at = np.flatnonzero(finite)
    across, up = (
        np.searchsorted(_cell_edges(part[at], log)[1:-1], part[at], "right")
        for part, log in zip((points.x, points.y), points.logged, strict=True)
    )
    crowd = np.bincount(across * CELLS + up)[across * CELLS + up]
    lone = np.flatnonzero(crowd <= (2 if np.count_nonzero(crowd <= 2) <= LONE_DOTS else 1))
    extreme = np.flatnonzero(finite & ~points.typical) if points.typical is not None else lone[:0]
    return np.unique(np.concatenate([at[lone], extreme, [one for one in points.named if finite[one]]]).astype(np.intp))


def _points(ax: Axes, points: Points) -> None:
    shown, finite = dotted(points), np.isfinite(points.x) & np.isfinite(points.y)
    if dense := len(shown) < finite.sum():
        edges = [_cell_edges(part[finite], log) for part, log in zip((points.x, points.y), points.logged, strict=True)]
        counted = finite if points.typical is None else finite & points.typical
        counts, across, up = np.histogram2d(points.x[counted], points.y[counted], edges)
        mesh = ax.pcolormesh(
            across, up, np.ma.masked_equal(counts.T, 0), cmap=_DENSITY, norm=PowerNorm(0.6), rasterized=True, zorder=1
        )
        mesh.sticky_edges.x.clear()
        mesh.sticky_edges.y.clear()
    size = 2.2 if dense else float(np.clip(14 / max(len(shown), 1) ** 0.24, 2.2, 5.5))
    size *= 0.65 if ax.bbox.width < 2 * ax.figure.dpi else 1
    look: Any = {
        "markersize": size,
        "alpha": 0.65,
        "markeredgewidth": 0,
        "rasterized": len(shown) > VECTOR_DOTS,
        "zorder": 3,
    }
    if shading := points.shading:
        if (dots := draw_shaded(ax, points, shown, look, colour)) is not None and shading.with_bar:
            colour_bar(ax, dots, plain(shading.name), shading.dates, 9)
        return
    if points.groups is None:
        ax.plot(points.x[shown], points.y[shown], "o", color=DOT, **look)
        return
    for group in np.unique(points.groups[shown]).tolist():
        own = shown[points.groups[shown] == group]
        ax.plot(points.x[own], points.y[own], SHAPES[group % len(SHAPES)], color=colour(group), **look)


def name_points(ax: Axes, points: Points) -> None:
    """Each number goes on the side of its point where it stays inside the panel and covers least."""
    names = points.names if points.rows is None else [str(points.rows[at]) for at in points.named]
    if not names:
        return
    box, taken = np.array(ax.bbox.size) * 72 / ax.figure.dpi, list[Any]()
    places = ax.transLimits.transform(np.column_stack([points.x, points.y])) * box
    for at, name in zip(points.named, names, strict=True):
        if not np.isfinite(places[at]).all():
            continue
        text = plain(name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…")
        half = np.array([2.7 * len(text) + 1, 5])
        offsets = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, -1), (-1, 1), (1, 1)]) * (half + 3)
        costs = [
            (1000 if np.any((centre < half) | (centre > box - half)) else 0)
            + 100 * sum(np.all(abs(centre - other) < half + size) for other, size in taken)
            + np.count_nonzero(np.all(abs(places - centre) < half + 1.5, axis=1))
            for centre in places[at] + offsets
        ]
        offset = offsets[np.argmin(costs)]
        taken.append((places[at] + offset, half))
        look: Any = {"textcoords": "offset points", "ha": "center", "va": "center", "size": 8, "color": INK}
        ax.annotate(text, (points.x[at], points.y[at]), tuple(offset), zorder=7, **look)
