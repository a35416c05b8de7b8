"""Each level's departure from the population, and the caterpillar plot of those."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from fitline.analysis.plots.marks import Band, Intervals, Level, Line, Mark, Panel, Sheet
from fitline.arrays import Vector
from fitline.data.levels import level_name
from fitline.design.grouping import key_order
from fitline.fit.mixed.fit import Mixed

MOST_NAMED = 40  # more levels than this leave no room for their names
MOST_DRAWN = 400  # more intervals than this merge on the page
MOST_PANELS = 12


@dataclass(frozen=True, slots=True)
class Effects:
    """Of one column of one grouping, by sorted level."""

    group: str
    term: str
    levels: Sequence[str]
    estimate: Vector
    std_error: Vector


def random_effects(fit: Mixed) -> list[Effects]:
    found = []
    for group in fit.groups:
        factor, order = group.factor, key_order(group.keys)
        levels = _level_names(group.keys[order])
        # An effect without variance is zero, whatever rounding leaves of it.
        rows = factor.uncentring * group.uncentred_root.any(axis=1, keepdims=True)
        for name, row in zip(factor.names, rows, strict=True):
            variance = np.einsum("a,abn,b->n", row, group.uncertainty, row)
            std_error = np.sqrt(np.maximum(variance[order], 0))
            found.append(Effects(factor.name, name, levels, (row @ group.effects)[order] + 0.0, std_error))
    return found


def _level_names(keys: pl.DataFrame) -> list[str]:
    """Labels joined by colons, and quoted if their own colons would give two levels one name."""
    labels = [list(map(level_name, key)) for key in keys.iter_rows()]
    names = [":".join(key) for key in labels]
    if keys.width == 1 or len(set(names)) == len(names):
        return names
    return [":".join(map(repr, key)) for key in labels]


def effect_columns(effects: Sequence[Effects]) -> dict[str, Any]:
    return {
        "group": [one.group for one in effects for _ in one.levels],
        "level": [level for one in effects for level in one.levels],
        "term": [one.term for one in effects for _ in one.levels],
        "estimate": np.concatenate([one.estimate for one in effects]),
        "std_error": np.concatenate([one.std_error for one in effects]),
    }


def caterpillar(effects: Sequence[Effects], link: str) -> Sheet:
    label = "Effect" if link == "identity" else f"Effect on the {link} scale"
    note = f"The first {MOST_PANELS} of {len(effects)} random terms." if len(effects) > MOST_PANELS else ""
    return Sheet([_panel(one, f"{label}, with 95% interval") for one in effects[:MOST_PANELS]], note)


def _panel(effects: Effects, label: str) -> Panel:
    order, count = np.argsort(effects.estimate, kind="stable"), len(effects.levels)
    estimate, margin = effects.estimate[order], special.ndtri(0.975) * effects.std_error[order]
    low, high, title = estimate - margin, estimate + margin, f"{effects.term} by {effects.group}"
    if count <= MOST_NAMED:
        intervals = Intervals(np.arange(count, dtype=float)[::-1], estimate, low, high, sideways=True)
        names = [effects.levels[at] for at in order[::-1]]
        return Panel(label, effects.group, [intervals, Level(0, upright=True)], title, y_ticks=names)
    shown = np.linspace(0, count - 1, min(count, MOST_DRAWN)).round().astype(int)
    ranks = shown + 1.0
    marks: list[Mark] = [Band(ranks, low[shown], high[shown]), Line(ranks, estimate[shown]), Level(0)]
    return Panel(f"Rank among {count:,} levels", label, marks, title)
