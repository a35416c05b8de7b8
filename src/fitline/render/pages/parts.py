"""The tables and pictures that reports are made of."""

import json
import re
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any, cast

import numpy as np
from markupsafe import Markup

from fitline.analysis.plots.marks import Panel, Points, Sheet
from fitline.data.numerals import rough
from fitline.render.figures import figure
from fitline.render.formats import as_html
from fitline.render.marks import dotted
from fitline.render.pages.tables import table_html
from fitline.render.style import as_designed
from fitline.render.svg import as_svg
from fitline.render.table import Document, Table, for_others

INCHES, WIDE_INCHES = (4.3, 3.3), (5.4, 3.8)
_drawing = threading.Lock()  # the filters for warnings belong to the process


@contextmanager
def drawing() -> Iterator[None]:
    with _drawing, as_designed(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the browser draws the text, with its own fonts
        yield


def html_of(document: Document) -> Markup:
    pieces = []
    for are_tables, run in groupby(for_others(document), lambda part: isinstance(part, Table)):
        parts = list(run)
        pieces += [table_html(cast(Table, part)) for part in parts] if are_tables else [Markup(as_html(parts))]
    return Markup("\n").join(pieces)


def pictures_of(panels: Iterable[Panel | None], inches: tuple[float, float]) -> list[dict[str, Any]]:
    with drawing():
        return [_picture(panel, inches) for panel in panels if panel]


def _picture(panel: Panel, inches: tuple[float, float]) -> dict[str, Any]:
    """The panel as SVG, and where in it each row's point lies."""
    made = figure(Sheet([panel]), inches=inches)
    if engine := made.get_layout_engine():
        engine.execute(made)
    made.set_layout_engine(None)  # or drawing would lay it out again
    svg = re.sub(r"\n\s+", " ", as_svg(made))
    spots: list[list[Any]] = []
    for mark in panel.marks:
        if isinstance(mark, Points) and mark.rows is not None:
            at = dotted(mark)
            places = made.axes[0].transData.transform(np.column_stack([mark.x[at], mark.y[at]])) / made.bbox.size
            spots += [
                [round(1000 * x), round(1000 * (1 - y)), int(mark.rows[i]), rough(mark.y[i], 4)]
                for (x, y), i in zip(places.tolist(), at, strict=True)
            ]
    label = panel.title or f"{panel.y_label} against {panel.x_label}"
    return {
        "svg": Markup(svg),
        "spots": json.dumps(spots, separators=(",", ":")),
        "rows": [spot[2] for spot in spots],
        "quantity": panel.y_label,
        "label": label,
    }
