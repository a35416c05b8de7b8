"""One panel on its axes: the marks, the ticks, and the texts folded to the room that they have."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.text import Annotation

from fitline.analysis.plots.marks import Labels, Line, Panel, Points
from fitline.render.arrangement import MOST_TICKS, POINTS_AN_INCH, row_names
from fitline.render.legends import Entries, size_in_points
from fitline.render.lettering import LEADING, folded, plain, text_height, text_width
from fitline.render.marks import Ticks, draw, draw_guide, is_guide, name_points
from fitline.render.scales import set_scales
from fitline.render.style import Style, font_size, is_set, setting

COMPACT_FONT = 8  # below this, the gaps around ticks and labels shrink too
DIGIT = 0.66  # a digit's width, in font sizes


class _Spaced(ticker.MaxNLocator):
    """matplotlib leaves three font sizes for a label along x, so ticks go where labels need more."""

    def __call__(self) -> Any:
        axis: Any = self.axis
        ticks = np.asarray(super().__call__())
        if len(ticks) < 3:
            return ticks
        low, high = sorted(axis.get_view_interval())
        across, step = axis.axis_name == "x", ticks[1] - ticks[0]
        length = axis.axes.bbox.size[0 if across else 1] * POINTS_AN_INCH / axis.figure.dpi
        letters = max(map(len, axis.get_major_formatter().format_ticks(ticks)))
        look = axis.get_tick_params()
        needed = look["labelsize"] * (DIGIT * letters + 0.4 if across and not look.get("rotation") else LEADING)
        every = int(np.ceil(needed / max(length * step / (high - low), 1)))
        inside = ticks[(ticks >= low) & (ticks <= high)]
        if every <= 1 or not len(inside):
            return ticks
        rounder = inside[np.rint(inside / step) % every == 0]
        return rounder if len(rounder) > 1 else inside[::every]


class DrawnPanel:
    """Drawing takes steps, since texts and names depend on the room that the layout leaves to the axes."""

    def __init__(self, ax: Axes, panel: Panel, style: Style, width: float) -> None:
        """`width` is that of the panel with its labels, in points."""
        self.ax, self.panel, self.style, self.width = ax, panel, style, width
        self.entries: Entries = self._marks()
        self._hint: Annotation | None = None
        self._frame()
        set_scales(ax, panel)

    def _marks(self) -> Entries:
        entries = {}
        for mark in self.panel.marks:
            artist = None if is_guide(mark) else draw(self.ax, mark, self.style)
            if artist is not None and (label := getattr(mark, "label", "")):
                entries[mark.entry if isinstance(mark, Line) else label] = artist
        return entries

    def _frame(self) -> None:
        ax, panel, style = self.ax, self.panel, self.style
        if not is_set("axes.linewidth"):  # a style that sets the frame's width means to have one
            ax.spines[["top", "right"]].set_visible(False)
        ax.spines[:].set_color(setting("axes.edgecolor", style.muted))
        is_lettered = any(isinstance(mark, Labels) and not mark.sideways for mark in panel.marks)
        ax.margins(setting("axes.xmargin", 0.05), setting("axes.ymargin", 0.12 if is_lettered else 0.07))
        for axis, names, dated in (ax.xaxis, panel.x_ticks, panel.dates), (ax.yaxis, panel.y_ticks, panel.y_dates):
            key = "xtick" if axis is ax.xaxis else "ytick"
            axis.set_tick_params(
                which="both",
                color=setting(f"{key}.color", style.muted),
                labelcolor=setting(f"{key}.labelcolor", setting(f"{key}.color", style.ink)),
                labelsize=font_size(f"{key}.labelsize", style.tick),
            )
            axis.get_offset_text().set(size=style.tick, color=style.ink)
            if style.tick < COMPACT_FONT:
                axis.set_tick_params(length=setting(f"{key}.major.size", 2.5), pad=setting(f"{key}.major.pad", 2))
                axis.labelpad = setting("axes.labelpad", 2.5)
            if dated:
                most = int(np.clip(self.width / (7 * style.tick), 3, 6))
                locator = dates.AutoDateLocator(minticks=most // 2, maxticks=most)  # type: ignore[no-untyped-call]
                axis.set_major_locator(locator)
                axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
            elif names is None:
                axis.set_major_locator(_Spaced("auto", steps=[1, 2, 5, 10]))
                axis.set_major_formatter(Ticks(useOffset=False))
        if panel.equal_axes:
            ax.set_aspect("equal")
        if panel.x_ticks is not None:
            ax.set_xlim(-0.6, len(panel.x_ticks) - 0.4)
        if panel.y_ticks:
            ax.set_ylim(len(panel.y_ticks) - 0.4, -0.6)

    def box(self) -> tuple[float, float]:
        return size_in_points(self.ax)

    def letter(self, width: float, height: float) -> None:
        """Set the texts for axes of this size. A later call replaces them."""
        ax, panel, style = self.ax, self.panel, self.style
        look: Any = {"size": style.label, "color": setting("axes.labelcolor", style.ink)}
        ax.set_xlabel(plain(folded(panel.x_label, width, style.label)), **look)
        ax.set_ylabel(
            plain(folded(panel.y_label, height + (1.5 * style.title if panel.title else 0), style.label)), **look
        )
        if self._hint:
            self._hint.remove()
        if hint := folded(panel.hint, width, style.small, 6):
            look = {"va": "bottom", "size": style.small, "color": style.muted}
            self._hint = ax.annotate(plain(hint), (0, 1), (0, 4), "axes fraction", "offset points", **look)
        ax.set_title(
            plain(folded(panel.title, width, style.title, 8, bold=True)),
            loc=setting("axes.titlelocation", "left"),
            pad=(7 if hint else style.tick * 2 / 3) + text_height(hint, style.small),
            size=style.title,
            weight=setting("axes.titleweight", "bold"),
            color=setting("axes.titlecolor", style.ink),
        )
        if panel.x_ticks is not None:
            self._name_columns(panel.x_ticks, width)
        if panel.y_ticks is not None:
            self._name_rows(len(panel.y_ticks), height)

    def _name_columns(self, names: Sequence[str], width: float) -> None:
        size = self.style.tick
        at = _thinned(len(names), int(width / (LEADING * size)))
        room = width / (len(names) + 0.2) * at.step - size / 2
        level = [folded(names[one], room, size, 2) for one in at]
        words = (word for one in at for word in names[one].split())
        if all(text_width(word, size) <= room for word in words) and not any(one.endswith("…") for one in level):
            self.ax.set_xticks(at, list(map(plain, level)), rotation=0, ha="center", rotation_mode="default")
            return
        slanted = [plain(folded(names[one], min(13 * size, 0.4 * self.width), size, 1)) for one in at]
        if room >= 1.5 * size:
            self.ax.set_xticks(at, slanted, rotation=45, ha="right", rotation_mode="anchor")
        else:
            self.ax.set_xticks(at, slanted, rotation=90, ha="center", rotation_mode="default")

    def _name_rows(self, count: int, height: float) -> None:
        lines = height / (LEADING * self.style.tick * 0.95)
        at = _thinned(count, min(int(lines), MOST_TICKS))
        names = row_names(self.panel, self.width, self.style, int(np.clip(lines * at.step / (count + 0.2), 1, 3)))
        self.ax.set_yticks(at, [plain(names[one]) for one in at])

    def annotate(self) -> None:
        """Add what is placed by the final limits and size."""
        for mark in self.panel.marks:
            if is_guide(mark):
                draw_guide(self.ax, mark, self.style)
        for mark in self.panel.marks:
            if isinstance(mark, Points):
                name_points(self.ax, mark, self.style)


def _thinned(count: int, most: int) -> range:
    return range(0, count, max(-(-count // max(most, 1)), 1))
