"""Text in a figure: measured, folded to a width, and kept from being typeset as mathematics."""

import re
import warnings
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import lru_cache

import matplotlib as mpl
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from fitline.render.latex import escaped
from fitline.render.table import visible

LEADING = 1.25  # a line's height, in font sizes
HINTING = 1.05  # on a grid of pixels, text can be this much wider than its outlines


def plain(text: str) -> str:
    """The text, safe from being typeset as mathematics."""
    if mpl.rcParams["text.usetex"]:
        return "\n".join(map(escaped, text.split("\n")))
    shown = "\n".join(map(visible, text.split("\n")))
    return shown.replace("$", r"\$") if mpl.rcParams["text.parse_math"] else shown


def text_width(text: str, size: float, bold: bool = False) -> float:
    """In points, in the font that is set."""
    font = FontProperties(size=size, weight="bold" if bold else None)
    return max(_line_width(visible(line), font) for line in text.split("\n"))


def text_height(text: str, size: float) -> float:
    return LEADING * size * (text.count("\n") + 1) if text else 0


@lru_cache(maxsize=4096)
def _line_width(line: str, font: FontProperties) -> float:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # drawing says so, where it matters
        return HINTING * float(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]) if line else 0


def folded(text: str, room: float, size: float, most: int = 4, bold: bool = False) -> str:
    """The text in at most `most` lines of `room` points. The user's own line breaks stay."""
    room = max(room, 3 * size)

    def fits(line: str) -> bool:
        return len(line) * size * 1.1 <= room or (
            len(line) * size * 0.2 < room and text_width(line, size, bold) <= room
        )

    lines: list[str] = []
    for rest in text.split("\n"):
        while not fits(rest) and len(lines) <= most:
            ends = [found.end() for found in re.finditer(r"(?<!R²)(?<!R² =) +|(?<=\w)[-:_(/]", rest[:400])]
            end = _last_fitting(ends, rest, fits) or _last_fitting(range(1, min(len(rest), 400)), rest, fits) or 1
            lines.append(rest[:end].rstrip())
            rest = rest[end:]
        lines.append(rest)
    if len(lines) > most:
        lines[most - 1 :] = [lines[most - 1][:-1] + "…"]
    return "\n".join(lines)


def _last_fitting(ends: Sequence[int], text: str, fits: Callable[[str], bool]) -> int:
    count = bisect_left(ends, True, key=lambda end: not fits(text[:end].rstrip()))
    return ends[count - 1] if count else 0
