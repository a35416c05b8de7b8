"""Points that take their colour from a column, with its key."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import colormaps, dates
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fitline.analysis.plots.marks import MISSING, NEUTRAL, Key, Points
from fitline.arrays import Indices
from fitline.render.lettering import folded, plain
from fitline.render.style import Style

SHAPES = "o^sDvP*X"
GREY = "#8A949E"
_RAMP = ListedColormap(colormaps["viridis"](np.linspace(0, 0.92, 256)))  # its palest yellow is lost on white


def symbol(group: int, colour: Callable[[int], Any]) -> dict[str, Any]:
    """Shapes shift with each round of the colours, so that no two groups look alike."""
    if group == MISSING:
        return {"marker": "x", "color": GREY, "markeredgewidth": 0.9, "linestyle": "none"}
    if group == NEUTRAL:
        return {"marker": "o", "color": GREY, "markeredgewidth": 0, "linestyle": "none"}
    shape = SHAPES[(group + group // len(SHAPES)) % len(SHAPES)]
    return {"marker": shape, "color": colour(group), "markeredgewidth": 0, "linestyle": "none"}


def key_entry(key: Key, colour: Callable[[int], Any]) -> Line2D:
    return Line2D([], [], markersize=5.5, **symbol(key.group, colour))


def draw_shaded(ax: Axes, points: Points, shown: Indices, look: dict[str, Any], colour: Callable[[int], Any]) -> Any:
    """What a colour bar would show, if the column holds numbers."""
    shading = points.shading
    assert shading is not None
    look, values = look | {"alpha": 0.85}, shading.values[shown]
    codes = np.where(np.isnan(values), MISSING, values if shading.limits is None else 0).astype(np.intp)
    for code in np.unique(codes).tolist():
        if shading.limits is None or code == MISSING:
            own = shown[codes == code]
            ax.plot(points.x[own], points.y[own], **look | symbol(code, colour))
    if shading.limits is None:
        return None
    known, norm = shown[codes != MISSING], (LogNorm if shading.log else Normalize)(*shading.limits)
    dots: Any = {"s": look["markersize"] ** 2, "linewidths": 0, "cmap": _RAMP, "norm": norm}
    dots |= {name: look[name] for name in ("rasterized", "zorder")}
    return ax.scatter(points.x[known], points.y[known], c=shading.values[known], **dots)


def colour_bar(ax: Axes, dots: Any, label: str, dated: bool, style: Style) -> None:
    bar = ax.figure.colorbar(dots, ax=ax, fraction=0.05, pad=0.03, aspect=28)
    room = 0.85 * ax.bbox.height * 72 / ax.figure.dpi
    bar.set_label(plain(folded(label, room, style.tick)), size=style.tick, color=style.ink)
    bar.ax.tick_params(which="both", color=style.muted, labelcolor=style.ink, labelsize=style.small)
    bar.ax.spines[:].set_visible(False)
    if not (dated or isinstance(dots.norm, LogNorm)) and np.all(dots.get_array() % 1 == 0):
        bar.locator = MaxNLocator(6, integer=True, steps=[1, 2, 5, 10])  # there is no month 5.5
    if dated:
        bar.locator = locator = dates.AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
        bar.formatter = dates.AutoDateFormatter(locator)  # type: ignore[no-untyped-call]
