"""The levels that a formula's factors have in some rows, in a form that merges."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.data.columns import Labels
from fitline.data.levels import level_name, level_order
from fitline.design import limits
from fitline.design.formula import meaning
from fitline.design.formula.nodes import Node
from fitline.errors import DataError, ModelError, nearest, quoted


@dataclass(frozen=True, slots=True)
class LevelSet:
    node: Node
    levels: Mapping[str, Any]  # by name
    declared: Sequence[Any] | None  # the column's own order, if it has one

    @classmethod
    def of(cls, node: Node, labels: Labels) -> LevelSet:
        present = np.flatnonzero(np.bincount(labels.codes)).tolist()
        _check_count(node, len(present))
        levels = {level_name(labels.levels[at]): labels.levels[at] for at in present}
        return cls(node, levels, labels.levels if labels.ordered else None)

    def merge(self, other: LevelSet) -> LevelSet:
        if not self.levels or not other.levels:
            return self if self.levels else other
        levels = {**self.levels, **other.levels}
        _check_count(self.node, len(levels))
        return LevelSet(self.node, levels, _common_order(self.declared, other.declared))

    def in_order(self) -> list[str]:
        """The names, with the reference first if it is among them."""
        if self.declared is None:
            names = sorted(self.levels, key=lambda name: level_order(self.levels[name]))
        else:
            names = [name for name in dict.fromkeys(map(level_name, self.declared)) if name in self.levels]
        wanted = meaning.reference(self.node)
        return names if wanted is None else sorted(names, key=lambda name: name != level_name(wanted))

    def settled(self) -> list[str]:
        """The names, once all rows have been seen."""
        names, wanted = self.in_order(), meaning.reference(self.node)
        if len(names) < 2:
            raise DataError(
                f"{self.node.text} has only one level, {quoted(names[0])}, in the rows used, so its effect cannot be "
                "estimated. Leave it out of the formula."
            )
        if wanted is not None and level_name(wanted) not in self.levels:
            hint = nearest(level_name(wanted), names, "levels")
            raise DataError(f"{self.node.text} asks for a level that the rows used lack. {hint}")
        return names


def _common_order(first: Sequence[Any] | None, second: Sequence[Any] | None) -> Sequence[Any] | None:
    """The longer of two chunks' orders if it holds the other. Orders that differ otherwise declare nothing."""
    if first is None or second is None or first is second:
        return first if first is second else None
    shorter, longer = sorted((first, second), key=len)
    rest = iter(longer)
    return longer if all(level in rest for level in shorter) else None


def _check_count(node: Node, levels: int) -> None:
    if levels > limits.COLUMNS:
        raise ModelError(
            f"{node.text} has at least {levels:,} levels, and a model can have at most {limits.COLUMNS:,} columns. "
            "If it identifies the rows, leave it out of the formula."
        )
