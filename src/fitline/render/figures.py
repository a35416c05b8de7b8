"""Panels of marks as matplotlib figures, with no state in pyplot."""

import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from fitline.analysis.plots.marks import Intervals, Key, Line, Sheet
from fitline.errors import OptionError, counted
from fitline.render.arrangement import MM, POINTS_AN_INCH, arranged, font_for, needed_height
from fitline.render.legends import NARROW, legend_below, legend_in
from fitline.render.lettering import folded, plain, text_height
from fitline.render.marks import is_guide
from fitline.render.panels import DrawnPanel
from fitline.render.style import MM_AN_INCH, Inches, Style, inches_of, is_set, setting, styled
from fitline.spelling import option

EXACT_DPI = 508  # 20 pixels a millimetre, so that a whole number of pixels has the size
EDGE, NOTE_FONT = 3.0, 7.5  # points


class Plot(Figure):
    """A matplotlib figure that a notebook shows by itself."""

    has_exact_size = False

    def _repr_png_(self) -> bytes:
        return self.image("png", 150 if self.has_exact_size else 110)

    def image(self, format: str, dpi: int | None = None) -> bytes:
        usual = setting("savefig.dpi", EXACT_DPI if self.has_exact_size else 200)
        self.savefig(content := io.BytesIO(), format=format, dpi=dpi or usual)
        return content.getvalue()

    def savefig(self, *arguments: Any, **options: Any) -> None:
        if self.has_exact_size:
            options.setdefault("dpi", setting("savefig.dpi", EXACT_DPI))
            if is_set("savefig.bbox"):  # cropping would change the size that was asked for
                options.setdefault("bbox_inches", self.bbox_inches.frozen())
        super().savefig(*arguments, **options)

    def show(self, warn: bool = True) -> None:
        """Hand the figure to pyplot, which shows it as it does its own."""
        from matplotlib import pyplot

        pyplot.figure(self)
        pyplot.show()


def blank(width: float, height: float, is_exact: bool, **options: Any) -> Plot:
    """Of a size in points."""
    made = Plot((width / POINTS_AN_INCH, height / POINTS_AN_INCH), setting("figure.dpi", 150), **options)
    made.has_exact_size = is_exact
    return made


def asked_size(size: Any, ax: Any, is_single: bool) -> Inches | None:
    """A size in rcParams is that of one panel, so several take only its width."""
    if size is not None and ax is not None:
        raise OptionError("size is that of a new figure, so it does not go with ax. Set the size of your own figure.")
    if size is None and ax is None and is_set("figure.figsize"):
        width, height = setting("figure.figsize", None)
        return width, height if is_single else None
    return inches_of(size)


def figure(
    sheet: Sheet, ax: Any = None, inches: tuple[float, float] | None = None, *, size: Any = None, colors: Any = None
) -> Figure:
    """`ax` is an Axes of the caller's, or one for each panel. `inches` is a panel's size, and `size` the figure's."""
    whole = asked_size(size, ax, len(sheet.panels) == 1 and not any(one and one.y_ticks for one in sheet.panels))
    if ax is not None:
        return _in_axes(sheet, list(np.ravel(ax)), colors)
    plan = arranged(sheet, whole, inches)
    style = styled(font_for(sheet, plan.width, bool(whole)), colors, _groups(sheet))
    if whole and sheet.matrix:
        sheet, style = _for_matrix(sheet, style, plan.width)
    height = plan.height or max(needed_height(one, plan.width, style, sheet.matrix) for one in sheet.panels if one)
    made = blank(plan.width * plan.columns, height * plan.rows, size is not None, layout="constrained")
    shown = {at: panel for at, panel in enumerate(sheet.panels) if panel}
    axes = {at: made.add_subplot(plan.rows, plan.columns, at + 1) for at in shown}  # before any colour bar's
    drawn = {at: DrawnPanel(axes[at], panel, style, plan.width) for at, panel in shown.items()}
    panels = list(drawn.values())
    for one in panels:
        one.letter(_likely_width(one), height - 6.5 * style.label)
    footer = _footer(made, sheet.note, panels if whole else [], style)
    if whole and not plan.height:
        made.set_figheight(np.ceil((height * plan.rows + footer) / MM) / MM_AN_INCH)
    engine: Any = made.get_layout_engine()
    share = footer / (made.get_figheight() * POINTS_AN_INCH)
    engine.set(rect=(0, share, 1, 1 - share))
    if whole and sheet.matrix:
        engine.set(w_pad=0.015, h_pad=0.015, wspace=0, hspace=0)
        _outer_ticks_only({at: one for at, one in drawn.items() if not one.panel.bare}, plan.columns)
        made.align_labels([one.ax for one in panels])
    if whole or is_set("font.size"):
        _settle(made, panels, strict=size is not None)
    for one in _with_legends([] if whole else panels):
        legend_in(one.ax, one.panel.legend, one.entries, style, is_narrow=False)
    for one in panels:
        one.annotate()
    return made


def _groups(sheet: Sheet) -> dict[str, int]:
    """By their names in the legends."""
    marks = (mark for panel in sheet.panels if panel for mark in panel.marks if not is_guide(mark))
    named = (mark for mark in marks if isinstance(mark, Line | Intervals | Key) and mark.label and mark.group >= 0)
    return {mark.label: mark.group for mark in named}


def _likely_width(one: DrawnPanel) -> float:
    return max(one.width * (0.6 if one.panel.y_ticks else 1) - 5 * one.style.label, one.width / 2)


def _with_legends(panels: Sequence[DrawnPanel]) -> Iterator[DrawnPanel]:
    """The first panel to have each legend."""
    seen = set()
    for one in panels:
        if one.entries and (legend := (one.panel.legend, *one.entries)) not in seen:
            seen.add(legend)
            yield one


def _footer(made: Figure, note: str, panels: Sequence[DrawnPanel], style: Style) -> float:
    """The height of the note and of these panels' legends, which cover nothing when they stand below them all."""
    height = 0.0
    if note:
        size = style.small if is_set("font.size") else min(style.small, NOTE_FONT)
        text = folded(note, made.get_figwidth() * POINTS_AN_INCH - 2 * EDGE, size, 12)
        raised = ScaledTranslation(0, EDGE / POINTS_AN_INCH, made.dpi_scale_trans)
        made.supxlabel(plain(text), y=0, transform=made.transFigure + raised, fontsize=size, color=style.muted)
        height += text_height(text, size) + EDGE
    for title, entries in reversed(_shared_legends(panels)):
        height += legend_below(made, title, entries, style, height + 1) + 1
    return height


def _shared_legends(panels: Sequence[DrawnPanel]) -> list[tuple[str, dict[str, Any]]]:
    """One for each title. Equations take a line each, so the short entries follow apart, where they can share one."""
    by_title: dict[str, dict[str, Any]] = {}
    for one in _with_legends(panels):
        by_title.setdefault(one.panel.legend, {}).update(one.entries)
    stated = {mark.entry for one in panels for mark in one.panel.marks if isinstance(mark, Line) and mark.equation}
    legends = []
    for title, entries in by_title.items():
        equations = {label: artist for label, artist in entries.items() if label in stated}
        short = {label: artist for label, artist in entries.items() if label not in stated}
        legends += [(title, equations), ("" if equations else title, short)]
    return [(title, entries) for title, entries in legends if entries]


def _settle(made: Figure, panels: Sequence[DrawnPanel], strict: bool) -> None:
    """Fold the texts to the axes as they are laid out. That changes the layout, so it is done until both agree."""
    engine: Any = made.get_layout_engine()
    boxes = np.full((len(panels), 2), np.inf)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(4):
            caught.clear()
            engine.execute(made)
            found = np.array([one.box() for one in panels])
            if np.all(found > boxes - 1):
                break
            boxes = np.minimum(boxes, found)
            for one, box in zip(panels, boxes, strict=True):
                one.letter(*box)
    collapsed = any("collapsed" in str(one.message) for one in caught)
    if strict and (collapsed or found.min() < 2 * panels[0].style.tick):
        width, height = made.get_size_inches() * MM_AN_INCH
        raise OptionError(
            f"{width:.0f} by {height:.0f} mm is too small for {counted(len(panels), 'panel')} with text of "
            f"{panels[0].style.tick:g} points. Give a larger size, the width alone, or fewer panels."
        )


def _for_matrix(sheet: Sheet, style: Style, width: float) -> tuple[Sheet, Style]:
    """In small cells, r stands alone above each, and the names only along the edges."""
    style = replace(style, title=min(style.title, style.tick), label=min(style.label, style.tick))
    if width >= 30 * MM:
        return sheet, style
    count = round(len(sheet.panels) ** 0.5)
    panels = list(sheet.panels)
    for at, panel in enumerate(panels):
        if panel and at % (count + 1) == 0:
            panels[at] = replace(panel, title="", y_label=panel.y_label if at else panel.title)
        elif panel and width < 16 * MM:
            panels[at] = replace(panel, title=panel.title.removeprefix("r = "))
    note = f"Above each panel: Pearson's r. {sheet.note}".strip() if width < 16 * MM else sheet.note
    return replace(sheet, panels=panels, note=note), style


def _outer_ticks_only(drawn: dict[int, DrawnPanel], count: int) -> None:
    """Each row and each column of a matrix then needs one scale, which missing values could otherwise vary."""
    for at, one in drawn.items():
        row, column = divmod(at, count)
        one.ax.tick_params(labelbottom=row == count - 1, labelleft=column == 0, length=2, pad=1.5)
        one.ax.tick_params(axis="x", labelrotation=90 if one.width < 22 * MM else 0)
    for line in range(count):
        above = [one.ax for at, one in drawn.items() if at % count == line]
        beside = [
            one.ax for at, one in drawn.items() if at // count == line and not one.panel.y_ticks and at % count < line
        ]
        for axes, name in (above, "xlim"), (beside, "ylim"):
            limits = [getattr(ax, f"get_{name}")() for ax in axes]
            for ax in axes:
                ax.set(**{name: (np.min(limits), np.max(limits))})


def _in_axes(sheet: Sheet, axes: list[Any], colors: Any) -> Figure:
    panels = [panel for panel in sheet.panels if panel]
    are_axes = all(isinstance(one, Axes) for one in axes)
    if are_axes and len(axes) == len(sheet.panels) and sheet.matrix:
        for one, panel in zip(axes, sheet.panels, strict=True):
            one.set_visible(bool(panel))
        axes = [one for one in axes if one.get_visible()]
    if len(axes) < len(panels) or not are_axes:
        raise OptionError(
            f"This plot has {len(panels)} panels, so ax must be that many matplotlib Axes. Or choose one panel, "
            f"with {option('x')} or {option('which')}."
        )
    width = axes[0].bbox.width * POINTS_AN_INCH / axes[0].figure.dpi / 0.775  # the share that subplots gives to axes
    style = styled(font_for(sheet, width, is_sized=True), colors, _groups(sheet))
    drawn = [DrawnPanel(ax, panel, style, width) for ax, panel in zip(axes, panels, strict=False)]
    for each in drawn:
        each.letter(*each.box())
    for each in _with_legends(drawn):
        legend_in(each.ax, each.panel.legend, each.entries, style, is_narrow=each.box()[0] < NARROW)
    for each in drawn:
        each.annotate()
    if sheet.note:
        note = plain(folded(sheet.note, drawn[0].box()[0], 6, 8))
        below: Any = {"xycoords": axes[0].xaxis.label, "textcoords": "offset points", "ha": "center", "va": "top"}
        axes[0].annotate(note, (0.5, 0), (0, -EDGE), size=6, color=style.muted, annotation_clip=False, **below)
    return cast(Figure, axes[0].figure)
