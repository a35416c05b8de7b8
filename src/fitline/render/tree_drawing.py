"""A tree as a figure. It grows to the right, so that each leaf and each condition has a line of its own."""

import textwrap
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from fitline.errors import ModelError, OptionError
from fitline.fit.partition.fit import Partition
from fitline.fit.partition.rules import branches, mean_texts
from fitline.render.figures import Plot
from fitline.render.marks import INK, MUTED, colour, plain

# Lengths are in points.
FONT, LINE, PAD, MARGIN = 8.5, 10.5, 6.0, 8.0
SCALE_WIDTH, PAGE_WIDTH = 70.0, 7 * 72.0
LABEL_LETTERS = (44, 32, 24, 18)  # the first that lets the tree fit the page is taken
ONE_LINE = 200  # letters
DRAWN_LEVELS, LABEL_LINES, MOST_LEAVES = 5, 5, 200


@dataclass(slots=True)
class Limb:
    """The line that leads to a node, below its condition."""

    label: str
    start: float
    end: float
    parent: Limb | None
    is_leaf: bool
    rows: int
    mean: float
    y: float = 0.0  # from the top

    @property
    def height(self) -> float:
        return LINE * (self.label.count("\n") + 1) + PAD + 1


def tree_figure(fit: Partition, ax: Any = None) -> Figure:
    if (count := len(fit.root.leaves())) > MOST_LEAVES:
        raise ModelError(
            f"A drawing holds at most {MOST_LEAVES} leaves, and this tree has {count:,}. Give a larger cp."
        )
    if ax is not None and not isinstance(ax, Axes):
        raise OptionError("The drawing of a tree has one panel, so ax must be one matplotlib Axes.")
    means = mean_texts(fit, [leaf.mean for leaf in fit.root.leaves()])
    heading = _wrapped(f"Mean {fit.spec.formula.response.text}", 24)
    mean_width, rows_width = max(map(_width, means)) * 1.15, max(_width("Rows"), _width(f"{fit.root.rows:,}"))
    scale_width = max(SCALE_WIDTH, _width(heading) * 1.15 - mean_width) if fit.root.fork else _width(heading)
    table_width = _width("Leaf") + rows_width + mean_width + scale_width + 8 * PAD
    limbs = _fitting(fit, PAGE_WIDTH - table_width)
    top = MARGIN + LINE * (heading.count("\n") + 1)
    _stack(limbs, top + 2)
    leaves = [limb for limb in limbs if limb.is_leaf]
    edge = max(limb.end for limb in leaves)
    width, height = edge + table_width + MARGIN, leaves[-1].y + MARGIN + PAD
    if ax is None:
        ax = Plot((width / 72, height / 72), 150, facecolor="white").add_axes((0, 0, 1, 1))
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
    shrink = min(1, *(ax.bbox.size * 72 / ax.figure.dpi / (width, height)))
    look: Any = {"size": FONT * shrink, "color": INK, "linespacing": 1.15}
    _draw_limbs(ax, limbs, edge, look)
    rights = edge + np.cumsum([PAD + _width("Leaf"), 2 * PAD + rows_width, 2 * PAD + mean_width])
    for right, title in zip(rights, ("Leaf", "Rows"), strict=False):
        ax.text(right, top, title, ha="right", va="bottom", **look | {"color": MUTED})
    ax.text(rights[2] - mean_width, top, plain(heading), va="bottom", weight="bold", **look)
    for number, (leaf, mean) in enumerate(zip(leaves, means, strict=True), 1):
        ax.text(rights[0], leaf.y, str(number), ha="right", va="center_baseline", **look | {"color": MUTED})
        ax.text(rights[1], leaf.y, f"{leaf.rows:,}", ha="right", va="center_baseline", **look | {"color": MUTED})
        ax.text(rights[2], leaf.y, mean, ha="right", va="center_baseline", weight="bold", **look)
    if fit.root.fork:
        _draw_means(ax, leaves, left=rights[2] + 2 * PAD, width=scale_width, shrink=shrink)
    return cast(Figure, ax.figure)


def _wrapped(text: str, letters: int) -> str:
    """A comparison stays with its number, and no word is lost."""
    joined = text.replace(" < ", " <\N{NO-BREAK SPACE}").replace(" ≥ ", " ≥\N{NO-BREAK SPACE}")
    width = max(letters, len(text) // LABEL_LINES)
    return textwrap.fill(joined, width, break_on_hyphens=False, break_long_words=False)


def _width(text: str) -> float:
    font = FontProperties(size=FONT)
    lines = text.split("\n")
    return max(float(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]) for line in lines)


def _fitting(fit: Partition, room: float) -> list[Limb]:
    """Each node before its branches."""
    every = branches(fit)
    for letters in LABEL_LETTERS:
        limbs, lineage = list[Limb](), list[Limb]()
        for branch in every:
            del lineage[len(branch.path) :]
            label = _wrapped(branch.path[-1].text(DRAWN_LEVELS), letters) if branch.path else "All rows"
            start = lineage[-1].end if lineage else MARGIN
            limb = Limb(
                label=label,
                start=start,
                end=start + _width(label) + 2 * PAD,
                parent=lineage[-1] if lineage else None,
                is_leaf=not branch.node.fork,
                rows=branch.node.rows,
                mean=branch.node.mean,
            )
            limbs.append(limb)
            lineage.append(limb)
        if max(limb.end for limb in limbs) <= room:
            break
    edge = max(limb.end for limb in limbs)
    for limb, branch in zip(limbs, every, strict=True):
        if limb.is_leaf and branch.path:  # its line runs on to the edge, which leaves room for a longer label
            labels = (_wrapped(branch.path[-1].text(DRAWN_LEVELS), letters) for letters in (ONE_LINE, *LABEL_LETTERS))
            limb.label = next((one for one in labels if limb.start + _width(one) + PAD <= edge), limb.label)
    return limbs


def _stack(limbs: list[Limb], top: float) -> None:
    """Set each limb's height. A branch keeps to a band of its own, so nothing can overlap."""
    remaining = iter(limbs)

    def place(top: float, lowest_line: float) -> tuple[float, float]:
        """The next limb's line, which is not above `lowest_line`, and the bottom of its band."""
        limb = next(remaining)
        lowest_line = max(lowest_line, top + limb.height)
        if limb.is_leaf:
            limb.y = lowest_line
            return limb.y, limb.y
        upper, bottom = place(top, lowest_line=top)
        lower, bottom = place(bottom, lowest_line=lowest_line + PAD)
        limb.y = max((upper + lower) / 2, lowest_line)
        return limb.y, bottom

    place(top, lowest_line=top)


def _draw_limbs(ax: Axes, limbs: list[Limb], edge: float, look: dict[str, Any]) -> None:
    for limb in limbs:
        corner = limb.parent.y if limb.parent else limb.y
        across = [limb.start, limb.start, edge if limb.is_leaf else limb.end]
        ax.plot(across, [corner, limb.y, limb.y], color=MUTED, linewidth=0.9, solid_joinstyle="miter")
        ax.text(limb.start + PAD * 0.7, limb.y - 1.5, plain(limb.label), va="bottom", **look)


def _draw_means(ax: Axes, leaves: list[Limb], left: float, width: float, shrink: float) -> None:
    """A dot for each leaf, on a scale from the lowest mean to the highest."""
    means, heights = np.array([leaf.mean for leaf in leaves]), [leaf.y for leaf in leaves]
    ax.hlines(heights, left, left + width, color="#D9DFE6", linewidth=0.8)
    places = left + width * (means - means.min()) / (np.ptp(means) or 1)
    ax.plot(places, heights, "o", color=colour(0), markersize=5 * shrink)
