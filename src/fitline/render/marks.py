"""How each kind of mark is drawn."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from fitline.analysis.plots.marks import (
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
from fitline.render.lettering import folded, plain, text_width
from fitline.render.shading import GREY, SHAPES, colour_bar, draw_shaded, key_entry
from fitline.render.style import COLOURS, Style, blend

MOST_DOTS = 2000  # beyond this, points are drawn as a density
VECTOR_DOTS = 600  # beyond this, they are an image within an SVG or PDF
LONGEST_NAME = 20
CELLS, LONE_DOTS = 60, 600
_WIDTHS = {"fit": 1.9, "smooth": 1.5, "bold": 2.6}
_PATTERNS = ("-", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))  # for groups that share a colour; dashes mean extrapolation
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


def is_guide(mark: Mark) -> bool:
    return isinstance(mark, Line) and mark.style == "guide"


def draw(ax: Axes, mark: Mark, style: Style) -> Any:
    """The artist that a legend would show."""
    match mark:
        case Points():
            _points(ax, mark, style)
        case Key():
            return key_entry(mark, style.colour)
        case Line(style="identity"):
            return ax.add_artist(Line2D(mark.x, mark.y, color=style.muted, linewidth=1.2 * style.lines, linestyle=":"))
        case Line():
            return _line(ax, mark, style)
        case Strands():
            _strands(ax, mark, style)
        case Level():
            look: Any = {
                "color": style.muted,
                "linewidth": 0.8,
                "linestyle": "-" if mark.solid else (0, (4, 3)),
                "zorder": 2,
            }
            (ax.axvline if mark.upright else ax.axhline)(mark.at, **look)
        case Band():
            look = {
                "color": style.colour(mark.group),
                "alpha": 0.09 if mark.faint else 0.2,
                "linewidth": 0,
                "zorder": 2,
            }
            return ax.fill_between(mark.x, mark.low, mark.high, **look)
        case Intervals():
            return _intervals(ax, mark, style)
        case Labels():
            _labels(ax, mark, style)
        case Stems():
            ax.vlines(
                mark.x, mark.start, mark.end, color=style.muted, linewidth=0.8, rasterized=len(mark.x) > VECTOR_DOTS
            )
        case Rug():
            look = {"color": style.dot, "linewidth": 0.6, "alpha": 0.5, "transform": ax.get_xaxis_transform()}
            ax.vlines(mark.x, 0, 0.03, **look)
        case Contours():
            _contours(ax, mark, style)
        case Bars():
            ax.bar(
                mark.edges[:-1],
                mark.heights,
                np.diff(mark.edges),
                align="edge",
                bottom=mark.base,
                color=_bar_colour(mark.group, style),
                edgecolor=style.paper,
                linewidth=0.5,
            )
    return None


def _line(ax: Axes, line: Line, style: Style) -> Any:
    width = _WIDTHS[line.style] * style.lines
    look: Any = {"color": style.colour(1 if line.style == "smooth" else line.group), "linewidth": width, "zorder": 4}
    if line.style == "bold":
        look["path_effects"] = [withStroke(linewidth=width + 2 * style.lines, foreground=style.paper)]
    pattern = "--" if line.beyond else _PATTERNS[style.repeats(line.group) % len(_PATTERNS)]
    return ax.plot(line.x, line.y, linestyle=pattern, **look)[0]


def _bar_colour(group: int | None, style: Style) -> Any:
    if group is None:
        return "#A9C7DD" if style.colour(0) == COLOURS[0] else blend(style.colour(0), style.paper, 0.6)
    return style.colour(group) if group >= 0 else GREY


def draw_guide(ax: Axes, line: Any, style: Style) -> None:
    ax.add_artist(Line2D(line.x, line.y, color=style.colour(1), linewidth=0.9 * style.lines, linestyle=(0, (4, 3))))
    if not line.label:
        return
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    if len(
        inside := np.flatnonzero(
            (line.x > left) & (line.x < right) & (line.y > bottom) & (line.y < top - 0.06 * (top - bottom))
        )
    ):
        at = line.x[inside[-1]], line.y[inside[-1]]
        ax.annotate(
            line.label,
            at,
            (-1, 2),
            textcoords="offset points",
            ha="right",
            size=min(7, style.small),
            color=style.colour(1),
        )


def _strands(ax: Axes, mark: Strands, style: Style) -> None:
    """The more there are, the fainter each is, so that the line over them stays plain."""
    alpha = float(np.clip(3.6 / np.sqrt(len(mark.lines)), 0.25, 0.55))
    colours = [style.colour(group) for group in mark.groups]
    ax.add_collection(LineCollection(mark.lines, colors=colours, linewidths=0.7 * style.lines, alpha=alpha, zorder=3.5))
    ax.autoscale_view()


def _contours(ax: Axes, mark: Contours, style: Style) -> None:
    """The key is a child of the axes, so that it keeps to their height and takes no room from a caller's others."""
    locator = MaxNLocator(CONTOUR_STEPS, steps=[1, 2, 5, 10])
    levels = np.asarray(locator.tick_values(*locator.nonsingular(*mark.limits)))
    filled = ax.contourf(mark.x, mark.y, mark.heights, levels, cmap=_HEIGHTS, zorder=1)
    ax.contour(mark.x, mark.y, mark.heights, levels, colors=style.paper, linewidths=0.6, linestyles="solid", zorder=2)
    ax.use_sticky_edges = False
    key = ax.figure.colorbar(filled, cax=ax.inset_axes((1.03, 0, 0.04, 1)), format=Ticks(useOffset=False))
    key.set_label(
        plain(folded(mark.quantity, 0.85 * ax.bbox.height * 72 / ax.figure.dpi, style.tick)),
        size=style.tick,
        color=style.ink,
    )
    key.ax.tick_params(color=style.muted, labelcolor=style.ink, labelsize=style.small)
    key.ax.spines[:].set_visible(False)


def _intervals(ax: Axes, mark: Intervals, style: Style) -> Any:
    own = style.colour(mark.group)
    lines = ax.hlines if mark.sideways else ax.vlines
    lines(
        mark.at, mark.low, mark.high, color=own if mark.sideways else style.ink, linewidth=1.9 * style.lines, zorder=5
    )
    if not mark.sideways:  # these stand among the points, and need caps to be seen
        ax.plot(
            np.tile(mark.at, 2),
            np.append(mark.low, mark.high),
            "_",
            color=style.ink,
            markersize=13 * style.markers,
            markeredgewidth=1.4 * style.lines,
            zorder=5,
        )
    centres = (mark.estimate, mark.at) if mark.sideways else (mark.at, mark.estimate)
    return ax.plot(
        *centres,
        SHAPES[max(mark.group, 0) % len(SHAPES)],
        color=own,
        markersize=6.5 * style.markers,
        markeredgecolor=style.paper if mark.sideways else style.ink,
        zorder=6,
    )[0]


def _labels(ax: Axes, mark: Labels, style: Style) -> None:
    look: Any = {"ha": "left", "va": "center"} if mark.sideways else {"ha": "center", "va": "bottom"}
    look |= {
        "textcoords": "offset points",
        "size": style.tick,
        "weight": "bold",
        "color": style.colour(mark.group),
        "zorder": 7,
    }
    look["path_effects"] = [withStroke(linewidth=2.5, foreground=style.paper)]
    for x, y, text in zip(mark.x, mark.y, mark.texts, strict=True):
        if text and np.isfinite([x, y]).all():
            ax.annotate(plain(text), (x, y), (6, 0) if mark.sideways else (0, 3), **look)


def _cell_edges(values: Vector, log: bool) -> Vector:
    if not np.ptp(values):
        return np.histogram_bin_edges(values, CELLS, (values[0] / 1.1, values[0] * 1.1) if log else None)
    if log:
        return np.geomspace(values.min(), values.max(), CELLS + 1)
    return np.linspace(values.min(), values.max(), CELLS + 1)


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


def _points(ax: Axes, points: Points, style: Style) -> None:
    shown, finite = dotted(points), np.isfinite(points.x) & np.isfinite(points.y)
    if dense := len(shown) < finite.sum():
        edges = [_cell_edges(part[finite], log) for part, log in zip((points.x, points.y), points.logged, strict=True)]
        counted = finite if points.typical is None else finite & points.typical
        counts, across, up = np.histogram2d(points.x[counted], points.y[counted], edges)
        shades = LinearSegmentedColormap.from_list(
            "density", [blend(style.dot, style.paper, 0.82), blend(style.dot, style.ink, 0.4)]
        )
        mesh = ax.pcolormesh(
            across, up, np.ma.masked_equal(counts.T, 0), cmap=shades, norm=PowerNorm(0.6), rasterized=True, zorder=1
        )
        mesh.sticky_edges.x.clear()
        mesh.sticky_edges.y.clear()
    size = 2.2 if dense else float(np.clip(14 / max(len(shown), 1) ** 0.24, 2.2, 5.5))
    size *= style.markers * (0.65 if ax.bbox.width < 2 * ax.figure.dpi else 1)
    look: Any = {
        "markersize": size,
        "alpha": 0.65,
        "markeredgewidth": 0,
        "rasterized": len(shown) > VECTOR_DOTS,
        "zorder": 3,
    }
    if shading := points.shading:
        if (dots := draw_shaded(ax, points, shown, look, style.colour)) is not None and shading.with_bar:
            colour_bar(ax, dots, shading.name, shading.dates, style)
        return
    if points.groups is None:
        ax.plot(points.x[shown], points.y[shown], "o", color=style.dot, **look)
        return
    for group in np.unique(points.groups[shown]).tolist():
        own = shown[points.groups[shown] == group]
        ax.plot(points.x[own], points.y[own], SHAPES[group % len(SHAPES)], color=style.colour(group), **look)


def name_points(ax: Axes, points: Points, style: Style) -> None:
    """Each number goes on the side of its point where it stays inside the panel and covers least."""
    names = points.names if points.rows is None else [str(points.rows[at]) for at in points.named]
    if not names:
        return
    box, size = np.array(ax.bbox.size) * 72 / ax.figure.dpi, max(style.tick - 1, min(style.small, 6))
    places = (ax.transScale + ax.transLimits).transform(np.column_stack([points.x, points.y])) * box
    taken = [_extent(ax, text) for text in ax.texts if getattr(text, "xycoords", None) == "data"]
    for at, name in zip(points.named, names, strict=True):
        if not np.isfinite(places[at]).all():
            continue
        text = name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"
        half = np.array([text_width(text, size) / 2 + 0.5, 0.62 * size])
        offsets = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, -1), (-1, 1), (1, 1)]) * (half + 3)
        offsets = np.concatenate([offsets, 2 * offsets])  # the farther ones only where all the nearer are taken
        costs = [
            (1000 if np.any((centre < half) | (centre > box - half)) else 0)
            + 100 * sum(np.all(abs(centre - other) < half + reach) for other, reach in taken)
            + min(int(np.count_nonzero(np.all(abs(places - centre) < half + 1.5, axis=1))), 40)
            + (50 if number >= len(offsets) // 2 else 0)
            for number, centre in enumerate(places[at] + offsets)
        ]
        offset = offsets[np.argmin(costs)]
        taken.append((places[at] + offset, half))
        look: Any = {"textcoords": "offset points", "ha": "center", "va": "center", "size": size, "color": style.ink}
        ax.annotate(plain(text), (points.x[at], points.y[at]), tuple(offset), zorder=7, in_layout=False, **look)


def _extent(ax: Axes, text: Any) -> tuple[Vector, Vector]:
    """Its centre within the axes, and half its size, in points."""
    extent, scale = text.get_window_extent(), 72 / ax.figure.dpi
    return (extent.p0 + extent.size / 2 - ax.bbox.p0) * scale, extent.size / 2 * scale
