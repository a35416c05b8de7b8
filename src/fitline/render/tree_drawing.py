"""A tree as a figure. It grows to the right, so that each leaf and each condition has a line of its own."""

import textwrap
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitline.errors import ModelError, OptionError
from fitline.fit.labelling import UNLABELLED, Labelling
from fitline.fit.partition.fit import Partition
from fitline.fit.partition.rules import Branch, branches, mean_texts
from fitline.render.arrangement import MM
from fitline.render.figures import asked_size, blank
from fitline.render.lettering import HINTING, folded, plain, text_width
from fitline.render.style import SMALLEST_FONT, Inches, Style, blend, styled
from fitline.render.trees import labelled_branch

# Lengths are in points.
FONT, LINE, PAD, MARGIN = 8.5, 10.5, 6.0, 8.0
SCALE_WIDTH, PAGE_WIDTH = 70.0, 7 * 72.0
NARROW_FONT, NARROW_INCHES, INDENT = 7.0, 5.0, 7.0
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


def tree_figure(
    fit: Partition, ax: Any = None, *, labels: Labelling = UNLABELLED, size: Any = None, colors: Any = None
) -> Figure:
    """It is laid out in the designed font, and then scaled as a whole."""
    if (count := len(fit.root.leaves())) > MOST_LEAVES:
        raise ModelError(
            f"A drawing holds at most {MOST_LEAVES} leaves, and this tree has {count:,}. Give a larger cp."
        )
    if ax is not None and not isinstance(ax, Axes):
        raise OptionError("The drawing of a tree has one panel, so ax must be one matplotlib Axes.")
    whole = asked_size(size, ax, is_single=False)
    style = styled(NARROW_FONT if whole and whole[0] < NARROW_INCHES else FONT, colors)
    shrink = style.tick / FONT
    page = whole[0] * 72 / shrink if whole else PAGE_WIDTH
    is_narrow = page < NARROW_INCHES * 72
    means = mean_texts(fit, [leaf.mean for leaf in fit.root.leaves()])
    mean_width, rows_width = max(map(_width, means)) * 1.15, max(_width("Rows"), _width(f"{fit.root.rows:,}"))
    least_scale = SCALE_WIDTH / 3 if is_narrow else SCALE_WIDTH
    heading = f"Mean {labels.term(fit.spec.formula.response.text)}"
    heading = _wrapped(heading, 10 if is_narrow else 24)
    scale_width = max(least_scale, _width(heading) * 1.15 - mean_width - 2 * PAD) if fit.root.fork else _width(heading)
    table_width = _width("Leaf") + rows_width + mean_width + scale_width + 7 * PAD + MARGIN
    top = MARGIN + LINE * (heading.count("\n") + 1)
    limbs = _fitting(fit, page - table_width, labels)
    if whole and max(limb.end for limb in limbs) > page - table_width:
        limbs = _outlined(fit, page - table_width, labels, top + 2)
    else:
        _stack(limbs, top + 2)
    leaves = [limb for limb in limbs if limb.is_leaf]
    edge = max(*(limb.end for limb in leaves), page - table_width if whole else 0)
    width, height = edge + table_width, leaves[-1].y + MARGIN + PAD
    if ax is None:
        ax = _blank_axes(whole, width * shrink, height * shrink, style.tick, is_exact=size is not None)
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
    shrink = min(shrink, *(ax.bbox.size * 72 / ax.figure.dpi / (width, height)))
    look: Any = {"size": FONT * shrink, "color": style.ink, "linespacing": 1.15}
    muted = look | {"color": style.muted}
    _draw_limbs(ax, limbs, edge, look, style)
    rights = edge + np.cumsum([PAD + _width("Leaf"), 2 * PAD + rows_width, 2 * PAD + mean_width])
    for right, title in zip(rights, ("Leaf", "Rows"), strict=False):
        ax.text(right, top, title, ha="right", va="bottom", **muted)
    ax.text(rights[2] - mean_width, top, plain(heading), va="bottom", weight="bold", **look)
    for number, (leaf, mean) in enumerate(zip(leaves, means, strict=True), 1):
        ax.text(rights[0], leaf.y, str(number), ha="right", va="center_baseline", **muted)
        ax.text(rights[1], leaf.y, f"{leaf.rows:,}", ha="right", va="center_baseline", **muted)
        ax.text(rights[2], leaf.y, mean, ha="right", va="center_baseline", weight="bold", **look)
    if fit.root.fork:
        _draw_means(ax, leaves, left=rights[2] + 2 * PAD, width=scale_width, shrink=shrink, style=style)
    return cast(Figure, ax.figure)


def _blank_axes(whole: Inches | None, width: float, height: float, font: float, is_exact: bool) -> Axes:
    """The tree needs this width and height, in points, at this font."""
    across = whole[0] * 72 if whole else width
    up = whole[1] * 72 if whole and whole[1] else np.ceil(height / MM) * MM
    if is_exact and font * min(across / width, up / height) < min(font, SMALLEST_FONT) - 0.01:
        raise OptionError(
            f"This tree needs about {np.ceil(width / MM):.0f} by {np.ceil(height / MM):.0f} mm to be legible. Give a "
            "larger size, the width alone, or a larger cp."
        )
    return blank(across, up, is_exact).add_axes((0, 0, 1, 1))


def _condition(branch: Branch, labels: Labelling) -> str:
    if not branch.path:
        return "All rows"
    return labelled_branch(branch, labels).path[-1].text(DRAWN_LEVELS)


def _outlined(fit: Partition, room: float, labels: Labelling, top: float) -> list[Limb]:
    """For a narrow page: each node has a line of its own, indented below its parent."""
    limbs, lineage = list[Limb](), list[Limb]()
    for branch in branches(fit):
        del lineage[len(branch.path) :]
        start = MARGIN + INDENT * len(lineage)
        label = folded(_condition(branch, labels), max(room - start - PAD, 7 * FONT), FONT, 2 * LABEL_LINES)
        is_leaf = not branch.node.fork
        limb = Limb(
            label=label,
            start=start,
            end=start + (_width(label) + PAD if is_leaf else INDENT),
            parent=lineage[-1] if lineage else None,
            is_leaf=is_leaf,
            rows=branch.node.rows,
            mean=branch.node.mean,
        )
        top = limb.y = top + limb.height
        limbs.append(limb)
        lineage.append(limb)
    return limbs


def _wrapped(text: str, letters: int) -> str:
    """A comparison stays with its number, and no word is lost."""
    joined = text.replace(" < ", " <\N{NO-BREAK SPACE}").replace(" ≥ ", " ≥\N{NO-BREAK SPACE}")
    width = max(letters, len(text) // LABEL_LINES)
    return textwrap.fill(joined, width, break_on_hyphens=False, break_long_words=False)


def _width(text: str) -> float:
    return text_width(text, FONT) / HINTING


def _fitting(fit: Partition, room: float, labels: Labelling) -> list[Limb]:
    """Each node before its branches."""
    every = branches(fit)
    for letters in LABEL_LETTERS:
        limbs, lineage = list[Limb](), list[Limb]()
        for branch in every:
            del lineage[len(branch.path) :]
            label = _wrapped(_condition(branch, labels), letters)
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
            texts = (_wrapped(_condition(branch, labels), letters) for letters in (ONE_LINE, *LABEL_LETTERS))
            limb.label = next((one for one in texts if limb.start + _width(one) + PAD <= edge), limb.label)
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


def _draw_limbs(ax: Axes, limbs: list[Limb], edge: float, look: dict[str, Any], style: Style) -> None:
    for limb in limbs:
        corner = limb.parent.y if limb.parent else limb.y
        across = [limb.start, limb.start, edge if limb.is_leaf else limb.end]
        ax.plot(
            across, [corner, limb.y, limb.y], color=style.muted, linewidth=0.9 * style.lines, solid_joinstyle="miter"
        )
        ax.text(limb.start + PAD * 0.7, limb.y - 1.5, plain(limb.label), va="bottom", **look)


def _draw_means(ax: Axes, leaves: list[Limb], left: float, width: float, shrink: float, style: Style) -> None:
    """A dot for each leaf, on a scale from the lowest mean to the highest."""
    means, heights = np.array([leaf.mean for leaf in leaves]), [leaf.y for leaf in leaves]
    ax.hlines(heights, left, left + width, color=blend(style.muted, style.paper, 0.78), linewidth=0.8)
    places = left + width * (means - means.min()) / (np.ptp(means) or 1)
    ax.plot(places, heights, "o", color=style.colour(0), markersize=5 * shrink)
