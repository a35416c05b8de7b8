"""The pass over new rows that every prediction takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.data.columns import DATED, HOLDS, Chunk, Kind, Request
from fitline.data.sources.source import Source
from fitline.design.bases.basis import Learnt
from fitline.design.formula import meaning
from fitline.design.formula.nodes import Node
from fitline.design.reader import Reader, Rows
from fitline.design.scope import Scope
from fitline.design.spec import DesignSpec
from fitline.errors import DataError, ModelError, quoted
from fitline.linalg import threads


@dataclass(frozen=True, slots=True)
class Evaluator:
    """What a fit does with the rows of one chunk."""

    values: Callable[[Rows], Sequence[Vector]]
    learnt: Learnt  # for all rows, or with a last axis over the chunk's
    among: Mask | None = None  # the rows that it has a fit for; None for all


def evaluate_new_rows(
    spec: DesignSpec,
    source: Source,
    evaluator_for: Callable[[Chunk], Evaluator],
    *,
    count: int,
    weight: Node | None,
    also: Request | None = None,
) -> Matrix:
    """The evaluator's `count` values for each row, missing where it lacks a predictor, and then the row's weight."""
    request = {**(also or {}), **spec.predictors}
    if not request:  # any column can count the rows
        request = dict.fromkeys(source.names[:1], "presence")
    weight_request = {} if weight is None else meaning.roles([weight])
    kinds = source.kinds(weight_request | request)
    reader = Reader(spec.predictors, kinds, None)
    weigher = Reader(weight_request, kinds, None)
    if weight is not None:
        meaning.require_number(weight, kinds, "weights")
        if unlearnt := [call.text for call in meaning.learners(weight) if call.text not in spec.learnt]:
            raise ModelError(f"The new rows' weights cannot use {unlearnt[0]}, which the fit's weights do not.")

    def step(chunk: Chunk, evaluator: Evaluator, window: slice) -> list[Matrix]:
        result = np.full((count + 1, window.stop - window.start), np.nan)
        learnt = {text: state.take(np.arange(window.start, window.stop)) for text, state in evaluator.learnt.items()}
        result[-1] = 1.0 if weight is None else checked_weights(weigher.every_row(chunk, window, learnt), weight)
        rows = reader.usable(chunk, window, learnt, None if evaluator.among is None else evaluator.among[window])
        if not rows.tally.used:
            return [result]
        require_same_kinds(spec.kinds, {name: kinds[name] for name in spec.predictors})
        at = rows.scope.indices - chunk.start - window.start if rows.tally.used < rows.tally.read else slice(None)
        for row, values in zip(result[:-1], evaluator.values(rows), strict=True):
            row[at] = values
        return [result]

    def over_windows(chunk: Chunk) -> list[Matrix]:
        windows = threads.windows(0, chunk.rows, 2 * spec.width)
        return threads.fold(partial(step, chunk, evaluator_for(chunk)), add, windows)

    parts = source.fold(weight_request | request, over_windows, add)
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def checked_weights(scope: Scope, weight: Node) -> Vector:
    """Missing where a row has no weight, or one of zero, which sets no bound on a new observation."""
    weights = scope.vector(weight)
    if (weights < 0).any():
        at = int(np.argmax(weights < 0))
        raise DataError(
            f"A weight cannot be negative, but that of new row {scope.positions[at] + 1} is {weights[at]:g}."
        )
    return np.where(weights > 0, weights, np.nan)


def require_same_kinds(fitted: Mapping[str, Kind], new: Mapping[str, Kind]) -> None:
    for name, kind in new.items():
        if HOLDS[kind] != HOLDS[fitted[name]] and fitted[name] not in ("text", "coded"):
            found = f"Column {quoted(name)} held {HOLDS[fitted[name]]} in the fit, but the new rows hold {HOLDS[kind]}."
            if kind in DATED and fitted[name] in DATED:
                found += " Give both a time zone, as in 2024-06-01 12:00+02:00, or neither."
            raise DataError(found)


def beyond_range(spec: DesignSpec, scope: Scope, *, lowest: Vector, highest: Vector) -> Mask:
    """The limits are those of the fit's numeric columns, with a last axis over the rows if each has its own."""
    beyond = np.zeros(len(scope.positions), bool)
    for name, slot in scope.slots.items():
        if name not in spec.reader.slots:  # codes that stand for the fit's labels
            continue
        at, values = spec.reader.slots[name] - 1, scope.numbers[slot]
        if spec.kinds[name] == "float32":  # 0.1 must not lie outside a range that ends at float32's 0.1
            values = values.astype(np.float32)
        beyond |= (values < lowest[at]) | (values > highest[at])
    return beyond
