"""Panels of marks as matplotlib figures, with no state in pyplot."""

import io
import math
import textwrap
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitline.analysis.plots.marks import Panel, Points, Sheet
from fitline.errors import OptionError
from fitline.render.marks import INK, MUTED, Ticks, draw, draw_guide, is_guide, name_points, plain
from fitline.render.scales import set_scales
from fitline.spelling import option

PANEL_INCHES, SINGLE_INCHES, MATRIX_INCHES = (4.2, 3.4), (6.2, 4.3), (1.9, 1.8)
LETTERS_AN_INCH = 13
FEW_TICKS, MOST_TICKS = 12, 60
SHORT_NAME = 20  # letters


class Plot(Figure):
    """A matplotlib figure that a notebook shows by itself."""

    def _repr_png_(self) -> bytes:
        return self.image("png", 110)

    def image(self, format: str, dpi: int = 200) -> bytes:
        self.savefig(content := io.BytesIO(), format=format, dpi=dpi)
        return content.getvalue()


class _Spaced(ticker.MaxNLocator):
    """matplotlib leaves three font sizes for a label along x, so every other tick goes where labels need more."""

    def __call__(self) -> Any:
        axis: Any = self.axis
        ticks = np.asarray(super().__call__())
        if axis.axis_name != "x" or len(ticks) < 6:
            return ticks
        step = ticks[1] - ticks[0]
        room = 3 * (axis.get_tick_space() + 1) * step / np.ptp(axis.get_view_interval())
        letters = max(map(len, axis.get_major_formatter().format_ticks(ticks)))
        return ticks[np.rint(ticks / step) % 2 == 0] if 0.7 * letters > room else ticks


def figure(sheet: Sheet, ax: Any = None, inches: tuple[float, float] | None = None) -> Figure:
    """`ax` is an Axes of the caller's, or one for each panel."""
    panels = [panel for panel in sheet.panels if panel]
    made: Any
    if ax is None:
        made, axes = _blank(sheet, inches)
    else:
        axes = list(np.ravel(ax))
        if len(axes) == len(sheet.panels) and sheet.matrix:
            for one, panel in zip(axes, sheet.panels, strict=True):
                one.set_visible(bool(panel))
            axes = [one for one in axes if one.get_visible()]
        if len(axes) < len(panels) or not all(isinstance(one, Axes) for one in axes):
            raise OptionError(
                f"This plot has {len(panels)} panels, so ax must be that many matplotlib Axes. Or choose one panel, "
                f"with {option('x')} or {option('which')}."
            )
        made = axes[0].figure
    legends = set()
    for one, panel in zip(axes, panels, strict=False):
        _panel(one, panel, panel.legend not in legends, 7 if sheet.matrix else 9)
        legends.add(panel.legend)
    if sheet.note and ax is None:
        made.supxlabel(_wrapped(sheet.note, made.get_figwidth() * 1.2), fontsize=7.5, color=MUTED)
    elif sheet.note:
        axes[0].text(0.99, 0.01, _wrapped(sheet.note, 4), transform=axes[0].transAxes, ha="right", size=6, color=MUTED)
    return cast(Figure, made)


def _blank(sheet: Sheet, inches: tuple[float, float] | None) -> tuple[Plot, list[Axes]]:
    count, named = len(sheet.panels), [panel.y_ticks for panel in sheet.panels if panel and panel.y_ticks]
    most_columns = 2 if count == 4 or named else 3
    columns = math.isqrt(count) if sheet.matrix else min(count, most_columns)
    usual = SINGLE_INCHES if count == 1 or named else PANEL_INCHES
    width, height = inches or (MATRIX_INCHES if sheet.matrix else usual)
    if named:
        one_line = all(len(name) <= SHORT_NAME for names in named for name in names)
        many = max(map(len, named)) > FEW_TICKS
        height = 1.3 + (0.18 if one_line and many else 0.33) * min(max(map(len, named)), MOST_TICKS)
    rows = -(-count // columns)
    made = Plot((width * columns, height * rows), 150, layout="constrained", facecolor="white")
    return made, [made.add_subplot(rows, columns, at) for at, panel in enumerate(sheet.panels, 1) if panel]


def _wrapped(text: str, inches: float, lines: int = 3) -> str:
    return plain(textwrap.fill(text, max(int(inches * LETTERS_AN_INCH), 12), max_lines=lines, placeholder="…"))


def _panel(ax: Axes, panel: Panel, with_legend: bool, size: float) -> None:
    grid = spec.get_gridspec() if (spec := ax.get_subplotspec()) else None
    width, height = np.array(ax.figure.bbox.size) / ax.figure.dpi / ((grid.ncols, grid.nrows) if grid else 1)
    entries = {}
    for mark in panel.marks:
        if not is_guide(mark) and (artist := draw(ax, mark)) is not None and (label := getattr(mark, "label", "")):
            entries[_wrapped(label, 2.6)] = artist
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=size)
    ax.set_xlabel(_wrapped(panel.x_label, width - 0.9), size=size + 1, color=INK)
    ax.set_ylabel(_wrapped(panel.y_label, height - 0.9), size=size + 1, color=INK)
    _axes(ax, panel, width)
    set_scales(ax, panel)
    for mark in panel.marks:
        if is_guide(mark):
            draw_guide(ax, mark)
        elif isinstance(mark, Points):
            name_points(ax, mark)
    hint = _wrapped(panel.hint, (width - 0.7) * 1.12)
    if hint:
        ax.annotate(hint, (0, 1), (0, 4), "axes fraction", "offset points", va="bottom", size=size - 0.5, color=MUTED)
    pad = 6 + (size + 2) * (hint.count("\n") + 1) if hint else 6
    ax.set_title(
        _wrapped(panel.title, (width - 0.7) * 0.85), loc="left", pad=pad, size=size + 1.5, weight="bold", color=INK
    )
    if entries and with_legend:
        look: Any = {"fontsize": size - 0.5, "title_fontsize": size - 0.5, "alignment": "left", "edgecolor": "none"}
        place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(entries) > 4 else {"loc": "best"}
        legend = ax.legend(
            list(entries.values()), ["-"] * len(entries), title=_wrapped(panel.legend, 2), **look, **place
        )
        for text, label in zip(legend.get_texts(), entries, strict=True):  # given directly, a leading _ would hide it
            text.set_text(label)


def _axes(ax: Axes, panel: Panel, width: float) -> None:
    ax.margins(0.05, 0.07)
    for axis, names in (ax.xaxis, panel.x_ticks), (ax.yaxis, panel.y_ticks):
        if names is None:
            axis.set_major_locator(_Spaced("auto", steps=[1, 2, 5, 10]))
            axis.set_major_formatter(Ticks(useOffset=False))
    for axis, dated in (ax.xaxis, panel.dates), (ax.yaxis, panel.y_dates):
        if dated:
            axis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=6))  # type: ignore[no-untyped-call]
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    if panel.equal_axes:
        ax.set_aspect("equal")
    if panel.x_ticks is not None:
        at, names = _thinned(panel.x_ticks, int(5 * width))
        crowded = (max(map(len, names)) + 1) * len(names) > LETTERS_AN_INCH * (width - 1)
        slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        ax.set_xticks(at, [_wrapped(name, 1.6, 1) for name in names], **slant)
        ax.set_xlim(-0.6, len(panel.x_ticks) - 0.4)
    if panel.y_ticks is not None:
        at, names = _thinned(panel.y_ticks, MOST_TICKS)
        ax.set_yticks(at, [_wrapped(name, min(width * 0.4, 2.6), 2) for name in names])
        if names:
            ax.set_ylim(len(panel.y_ticks) - 0.4, -0.6)


def _thinned(names: Sequence[str], most: int) -> tuple[range, Sequence[str]]:
    step = max(-(-len(names) // max(most, 1)), 1)
    return range(0, len(names), step), names[::step]
