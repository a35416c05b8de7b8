"""The levels that a formula's factors have in some rows, in a form that merges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from fitline.arrays import Indices
from fitline.data.columns import Kind, Labels
from fitline.data.levels import CodeLabel, level_name, level_order
from fitline.design import limits
from fitline.design.formula import meaning
from fitline.design.formula.nodes import Node, column_names
from fitline.design.scope import Scope
from fitline.errors import DataError, ModelError, nearest, quoted


@dataclass(frozen=True, slots=True)
class LevelSet:
    """The levels that some rows have."""

    node: Node
    levels: Mapping[str, Any]  # by name
    declared: Sequence[Any] | None  # the column's own order, if it has one
    limited: bool = True  # whether each level will be a column of one design

    def __post_init__(self) -> None:
        if self.limited:
            _check_count(self.node, len(self.levels))

    def __len__(self) -> int:
        return len(self.levels)

    @classmethod
    def of(cls, node: Node, labels: Labels, *, limited: bool = True) -> LevelSet:
        present = np.flatnonzero(np.bincount(labels.codes)).tolist()
        if limited:  # before a column that identifies the rows is spelled out
            _check_count(node, len(present))
        levels = {level_name(labels.levels[at]): labels.levels[at] for at in present}
        return cls(node, levels, labels.levels if labels.ordered else None, limited)

    @classmethod
    def pooled(cls, parts: Sequence[LevelSet]) -> LevelSet:
        filled = [part for part in parts if part.levels] or parts[:1]
        levels: dict[str, Any] = {}
        for part in filled:
            levels.update(part.levels)
        return replace(filled[0], levels=levels, declared=reduce(_common_order, [part.declared for part in filled]))

    def merge(self, other: LevelSet) -> LevelSet:
        return self.pooled([self, other])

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
            raise DataError(lacking_reference(self.node, names))
        return names


def lacking_reference(node: Node, names: Sequence[str]) -> str:
    hint = nearest(level_name(meaning.reference(node)), names, "levels")
    return f"{node.text} asks for a level that the rows used lack. {hint}"


class LevelIndex:
    """Finds rows' labels among the settled levels of a factor."""

    def __init__(self, names: Sequence[str], kinds: Mapping[str, Kind]) -> None:
        self._kinds = kinds
        self._by_name = {name: at for at, name in enumerate(names)}
        self._by_stored_code = {
            level_name(name.code): at for at, name in enumerate(names) if isinstance(name, CodeLabel)
        }

    def codes(self, node: Node, scope: Scope) -> Indices:
        """Each row's position among the levels that were learnt."""
        labels, known = scope.labels(node), self._by_name
        if len(labels.levels) > len(labels.codes):  # a categorical may list far more levels than occur
            present, codes = np.unique(labels.codes, return_inverse=True)
            names = [level_name(labels.levels[code]) for code in present]
        else:
            codes, names = labels.codes, [level_name(level) for level in labels.levels]
        found: Indices = np.array(self._places(node, names), np.intp).take(codes)
        if found.min(initial=0) < 0:
            at = int(found.argmin())
            name = names[codes[at]]
            raise DataError(
                f"Row {scope.positions[at] + 1} has {node.text} = {quoted(name)}, a level that the fitted rows do not "
                f"have. {nearest(name, known, 'levels')}"
            )
        return found

    def _places(self, node: Node, names: Sequence[str]) -> list[int]:
        """Among the levels, or -1. A labelled variable's level may be given by its label or by its code."""
        by_name, by_code = self._by_name, self._by_stored_code
        if not by_code:
            return [by_name.get(name, -1) for name in names]
        if all(
            self._kinds.get(name) not in ("text", "coded") for name in column_names(node)
        ):  # numbers are always codes
            return [by_code.get(level_name(name.code) if isinstance(name, CodeLabel) else name, -1) for name in names]
        # Where one level's label is another's code, only labels can be trusted.
        clash = any(by_name.get(code, at) != at for code, at in by_code.items())
        known = by_name if clash else by_code | by_name
        return [known.get(name, -1) for name in names]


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
