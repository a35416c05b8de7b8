"""From a window of a chunk to its usable rows, with an account of the others."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from fitline.arrays import Mask, Vector
from fitline.data.columns import CHOSEN, UNDECIDED, Chunk, Kind, Labels, Numbers, Request
from fitline.design.bases.basis import Learnt
from fitline.design.formula.nodes import Node
from fitline.design.scope import Scope
from fitline.errors import DataError, quoted


@dataclass(frozen=True, slots=True)
class Tally:
    """How many rows were read, used and left out, and the range of each numeric column in those used."""

    read: int
    used: int
    missing: Mapping[str, int]
    weightless: int
    lowest: Vector
    highest: Vector
    total_weight: float
    log_weight: float
    weight_range: tuple[float, float]
    excluded: int = 0  # the rows outside the subset, which count nowhere else
    undecided: int = 0  # those of them in which its condition is missing

    def merge(self, other: Tally) -> Tally:
        names = {**self.missing, **other.missing}
        return Tally(
            read=self.read + other.read,
            used=self.used + other.used,
            missing={name: self.missing.get(name, 0) + other.missing.get(name, 0) for name in names},
            weightless=self.weightless + other.weightless,
            lowest=np.minimum(self.lowest, other.lowest),
            highest=np.maximum(self.highest, other.highest),
            total_weight=self.total_weight + other.total_weight,
            log_weight=self.log_weight + other.log_weight,
            weight_range=(
                min(self.weight_range[0], other.weight_range[0]),
                max(self.weight_range[1], other.weight_range[1]),
            ),
            excluded=self.excluded + other.excluded,
            undecided=self.undecided + other.undecided,
        )

    @property
    def incomplete(self) -> int:
        return self.read - self.used - self.weightless - self.excluded


@dataclass(frozen=True, slots=True)
class Rows:
    scope: Scope
    weights: Vector | None
    tally: Tally


class Reader:
    """Reads the requested columns, and drops rows that are outside the subset, lack a value or weigh nothing."""

    def __init__(self, request: Request, kinds: Mapping[str, Kind], weights: Node | None) -> None:
        self.request, self.kinds, self.weights = request, kinds, weights
        self.numeric = [name for name in request if kinds[name] not in ("text", "coded")]
        self.labelled = [name for name in request if kinds[name] in ("text", "coded")]
        self.slots = {name: slot for slot, name in enumerate(self.numeric, 1)}

    def every_row(self, chunk: Chunk, window: slice, learnt: Learnt) -> Scope:
        """A private copy of the window, incomplete rows included."""
        numbers = np.empty((1 + len(self.numeric), window.stop - window.start))
        columns = chunk.columns
        named = {}
        for name, slot in self.slots.items():
            column = columns[name]
            assert isinstance(column, Numbers)
            numbers[slot] = column.values[window]
            if column.names:
                named[name] = column.names
        labelled = {name: labels.take(window) for name in self.labelled if isinstance(labels := columns[name], Labels)}
        positions = range(chunk.start + window.start, chunk.start + window.stop)
        return Scope(
            numbers,
            slots=self.slots,
            labelled=labelled,
            kinds=self.kinds,
            learnt=learnt,
            positions=positions,
            value_labels=named,
        )

    def usable(self, chunk: Chunk, window: slice, learnt: Learnt, among: Mask | None = None) -> Rows:
        scope = self.every_row(chunk, window, learnt)
        read = len(scope.positions)
        lowest = _lowest(scope)  # NaN spreads to the minimum, so a complete column needs no pass of its own
        lacking = [name for name, least in zip(self.numeric, lowest.tolist(), strict=True) if math.isnan(least)]
        gaps = {name: np.isnan(scope.numbers[self.slots[name]]) for name in lacking}
        gaps |= {name: labels.codes < 0 for name, labels in scope.labelled.items() if labels.codes.min(initial=0) < 0}
        excluded = undecided = 0
        if (choices := chunk.choices_at(window)) is not None:
            chosen = choices == CHOSEN
            excluded, undecided = read - int(chosen.sum()), int(np.count_nonzero(choices == UNDECIDED))
            gaps = {name: within for name, gap in gaps.items() if (within := gap & chosen).any()}
            among = chosen if among is None else among & chosen
        if gaps or among is not None:
            scope = scope.where(~reduce(np.logical_or, [*gaps.values(), *([] if among is None else [~among])]))
        complete = len(scope.positions)
        weights = None
        if self.weights is not None:
            weights = self._checked_weights(scope, self.weights)
            if not weights.all():
                scope, weights = scope.where(weights > 0), weights[weights > 0]
        used = len(scope.positions)
        if used < read:
            lowest = _lowest(scope)
        highest = np.maximum.reduce(scope.numbers[1:], axis=1, initial=-np.inf)
        if used and (-math.inf in lowest.tolist() or math.inf in highest.tolist()):
            self.refuse_infinite(scope)
        missing = {name: int(np.count_nonzero(gap)) for name, gap in gaps.items()}
        total_weight, log_weight, weight_range = float(used), 0.0, (1.0, 1.0)
        if weights is not None:
            total_weight, log_weight = float(weights.sum()), float(np.log(weights).sum())
            weight_range = (float(weights.min(initial=np.inf)), float(weights.max(initial=0)))
        tally = Tally(
            read=read,
            used=used,
            missing=missing,
            weightless=complete - used,
            lowest=lowest,
            highest=highest,
            total_weight=total_weight,
            log_weight=log_weight,
            weight_range=weight_range,
            excluded=excluded,
            undecided=undecided,
        )
        return Rows(scope, weights, tally)

    def _checked_weights(self, scope: Scope, node: Node) -> Vector:
        weights: Vector = scope.finite(node)[0].copy()
        if weights.min(initial=0) < 0:
            at = int(np.argmax(weights < 0))
            raise DataError(
                f"A weight cannot be negative, but {node.text.strip('`')} is {weights[at]:g} in row "
                f"{scope.positions[at] + 1}. Correct it, or give the row a weight of 0 to leave it out."
            )
        return weights

    def refuse_infinite(self, scope: Scope) -> None:
        infinite = np.isinf(scope.numbers[1:])
        if not infinite.any():
            return
        at, slot = np.argwhere(infinite.T)[0]
        raise DataError(
            f"Column {quoted(self.numeric[slot])} is infinite ({scope.numbers[slot + 1, at]}) in row "
            f"{scope.positions[at] + 1}. Correct the value, or make it missing."
        )


def _lowest(scope: Scope) -> Vector:
    lowest: Vector = np.minimum.reduce(scope.numbers[1:], axis=1, initial=np.inf)
    return lowest
