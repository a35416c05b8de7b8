"""Panels with the user's labels in place of the names of columns and terms."""

from collections.abc import Iterable
from dataclasses import replace

from fitline.analysis.plots.marks import Contours, Line, Mark, Panel, Points, Sheet
from fitline.fit.labelling import Labelling

# Under these titles, this axis is fitline's own quantity, even if a column has its name.
_OWN_AXES = {("Histogram", "Density"), ("Cook's distance", "Row"), ("Error by size of tree", "Leaves")}


def own_texts(sheet: Sheet) -> list[str]:
    """The axes and titles, each of which may be given a label as a whole."""
    panels = (panel for panel in sheet.panels if panel)
    return [text for one in panels for text in (one.x_label, one.y_label, one.title, one.legend) if text]


def labelled_sheet(sheet: Sheet, labels: Labelling) -> Sheet:
    return replace(sheet, panels=labelled(sheet.panels, labels), note=labels.phrase(sheet.note))


def labelled(panels: Iterable[Panel | None], labels: Labelling) -> list[Panel | None]:
    return [_panel(panel, labels) if panel and labels else panel for panel in panels]


def _panel(panel: Panel, labels: Labelling) -> Panel:
    x_label, y_label = (
        text if (panel.title, text) in _OWN_AXES else labels.phrase(text) for text in (panel.x_label, panel.y_label)
    )
    rows = panel.y_ticks
    if rows and not panel.y_label:  # with a label of their own, the rows are levels and not terms
        rows = list(map(labels.phrase, rows))
    return replace(
        panel,
        x_label=x_label,
        y_label=y_label,
        title=labels.phrase(panel.title),
        hint=labels.phrase(panel.hint),
        legend=labels.phrase(panel.legend),
        y_ticks=rows,
        marks=[_mark(mark, labels) for mark in panel.marks],
    )


def _mark(mark: Mark, labels: Labelling) -> Mark:
    if isinstance(mark, Contours):
        return replace(mark, quantity=labels.phrase(mark.quantity))
    if isinstance(mark, Points) and mark.shading:
        return replace(mark, shading=replace(mark.shading, name=labels.phrase(mark.shading.name)))
    if isinstance(mark, Line) and mark.equation:
        return replace(mark, equation=labels.phrase(mark.equation))
    if isinstance(mark, Line) and " ~ " in mark.label:  # a formula; any other label is a level
        return replace(mark, label=labels.phrase(mark.label))
    return mark
