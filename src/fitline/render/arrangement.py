"""How many panels stand side by side, and how large each is. Lengths are in points."""

import math
from dataclasses import dataclass

from fitline.analysis.plots.marks import Panel, Sheet
from fitline.render.lettering import LEADING, folded, text_height
from fitline.render.style import MM_AN_INCH, Inches, Style

POINTS_AN_INCH = 72
MM = POINTS_AN_INCH / MM_AN_INCH
PANEL_INCHES, SINGLE_INCHES, MATRIX_INCHES = (4.2, 3.4), (6.2, 4.3), (1.9, 1.8)
FEW_TICKS, MOST_TICKS = 12, 60
SHORT_NAME = 20  # letters
ROOMY, CRAMPED = 56 * MM, 40 * MM  # widths of a panel
STACKED = 3  # more panels than this in one column would overrun a page
SHAPE = 0.7  # a panel's height over its width
TICK_SHARE = 0.4  # of a panel's width, for the names of its rows


@dataclass(frozen=True, slots=True)
class Arrangement:
    rows: int
    columns: int
    width: float  # of each panel, with its titles and labels
    height: float | None  # None: as much as the panels need


def arranged(sheet: Sheet, size: Inches | None, panel_inches: tuple[float, float] | None) -> Arrangement:
    """`size` is that of the whole figure. Without it, the figure grows with its panels."""
    count, named = len(sheet.panels), [panel.y_ticks for panel in sheet.panels if panel and panel.y_ticks]
    if size:
        width, height = size[0] * POINTS_AN_INCH, size[1] and size[1] * POINTS_AN_INCH
        columns = math.isqrt(count) if sheet.matrix else _columns(count, width, height, bool(named))
        rows = -(-count // columns)
        return Arrangement(rows, columns, width / columns, height and height / rows)
    columns = math.isqrt(count) if sheet.matrix else min(count, 2 if count == 4 or named else 3)
    usual = SINGLE_INCHES if count == 1 or named else PANEL_INCHES
    across, up = panel_inches or (MATRIX_INCHES if sheet.matrix else usual)
    if named and not sheet.matrix:
        one_line = all(len(name) <= SHORT_NAME for names in named for name in names)
        many = max(map(len, named)) > FEW_TICKS
        up = 1.3 + (0.18 if one_line and many else 0.33) * min(max(map(len, named)), MOST_TICKS)
    return Arrangement(-(-count // columns), columns, across * POINTS_AN_INCH, up * POINTS_AN_INCH)


def _columns(count: int, width: float, height: float | None, named: bool) -> int:
    if height:
        shape = SHAPE / 2 if named else SHAPE
        return max(range(1, count + 1), key=lambda one: min(shape * width / one, height / -(-count // one)))
    least = CRAMPED if count > STACKED and width < 2 * ROOMY else ROOMY
    most = int(width // (1.4 * least if named else least))
    return max(min(most, count, 2 if count == 4 else 4), 1)


def font_for(sheet: Sheet, width: float, is_sized: bool) -> float:
    """The designed size of a tick's label, in a panel of this width."""
    if not is_sized:
        return 7 if sheet.matrix else 9
    if sheet.matrix:
        return 6 if width < 30 * MM else 7
    return next(font for least, font in ((120, 9), (95, 8), (55, 7), (0, 6)) if width >= least * MM)


def row_names(panel: Panel, width: float, style: Style, most: int = 3) -> list[str]:
    return [folded(name, min(TICK_SHARE * width, 21 * style.tick), style.tick, most) for name in panel.y_ticks or ()]


def needed_height(panel: Panel, width: float, style: Style, in_matrix: bool) -> float:
    if in_matrix:
        return width + style.title / 2
    names = row_names(panel, width, style)
    room = (1 - TICK_SHARE) * width - 2 * style.label if names else width - 6.5 * style.label
    texts = (panel.title, style.title), (panel.hint, style.small), (panel.x_label, style.label)
    around = sum(text_height(folded(text, room, size, 8), size) for text, size in texts) + 3 * style.tick
    if not names:
        return around + max(SHAPE * (width - 5 * style.label), 12 * style.tick)
    pitch = (
        max(text_height(name, style.tick) for name in names) + (0.8 if len(names) <= FEW_TICKS else 0.1) * style.tick
    )
    return around + max(pitch * (min(len(names), MOST_TICKS) + 0.5), 4 * LEADING * style.label)
