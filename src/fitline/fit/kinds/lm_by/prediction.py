"""Predictions for new rows, each by the fit of its own group."""

from functools import partial
from typing import Any

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.columns import Chunk
from fitline.data.sources.source import Source
from fitline.design.reader import Rows
from fitline.errors import DataError, listing, quoted
from fitline.fit.kinds.lm_by.batches import Batch
from fitline.fit.kinds.lm_by.rows import Window
from fitline.fit.kinds.lm_by.solving import Solved
from fitline.fit.passes.keyed_sums import Addition, KeyedSums, Pool
from fitline.fit.passes.new_rows import Evaluator, beyond_range, evaluate_new_rows
from fitline.fit.prediction import Predictions, interval_limits, new_weights, predictions
from fitline.linalg import threads


def predict(solved: Solved, source: Source, *, interval: str | None, level: float, weights: Any) -> Predictions:
    spec, weight = solved.batches[0].spec, None
    if interval == "prediction":
        source, weight = new_weights(spec.reader.weights, source, weights)
    ranges = _ranges(solved) if solved.rows.source.rereadable else None
    fitted = np.ones(len(solved.rows.keys) + 1, bool)
    fitted[[*solved.failures, -1]] = False  # the last entry is for rows without a group

    def evaluator_for(chunk: Chunk) -> Evaluator:
        groups = _known_groups(solved, chunk)
        values = partial(_values, solved, ranges, groups, chunk.start)
        return Evaluator(values, learnt=solved.rows.learnt_for(groups), among=fitted[groups])

    also = solved.rows.request({})
    found = evaluate_new_rows(spec, source, evaluator_for, count=5, weight=weight, also=also)
    estimate, std_error, beyond, sigma, df, row_weights = found
    lower, upper = interval_limits(
        estimate, std_error, interval=interval, level=level, df=df, scatter=sigma, weights=row_weights
    )
    return predictions(estimate, std_error, lower, upper, beyond, source.frames)


def _known_groups(solved: Solved, chunk: Chunk) -> Indices:
    assert solved.rows.index is not None
    grouping = solved.rows.as_read(chunk)
    groups = solved.rows.index.codes(grouping)
    if (unknown := (groups < 0) & (grouping.codes >= 0)).any():
        at = int(unknown.argmax())
        values = grouping.keys.row(grouping.codes[at], named=True)
        key = listing(f"{name} = {quoted(value)}" for name, value in values.items())
        raise DataError(f"Row {chunk.start + at + 1} has {key}, a group that was not fitted.")
    return groups


def _values(solved: Solved, ranges: Matrix | None, in_chunk: Indices, start: int, rows: Rows) -> list[Vector]:
    """For each row: the fit, its standard error, whether it is extrapolated, and its group's sigma and df."""
    spec, groups = solved.batches[0].spec, in_chunk[rows.scope.indices - start]
    estimate, unit, beyond, sigma, df = np.full((5, len(groups)), np.nan)
    if ranges is not None:
        lowest, minus_highest = ranges.take(groups, axis=-1)
        beyond[:] = beyond_range(spec, rows.scope, lowest=lowest, highest=-minus_highest)
    offset = spec.offset(rows.scope)
    for part in solved.designs.split(rows, groups, new=True):
        batch = solved.batches[part.batch]
        places = batch.places(groups[part.at])
        estimate[part.at], unit[part.at] = _evaluate(batch, part.block.filled(), places)
        sigma[part.at], df[part.at] = batch.sigma[places], batch.df[places]
    return [estimate + offset, unit * sigma, beyond, sigma, df]


def _evaluate(batch: Batch, columns: Matrix, places: Indices) -> Matrix:
    """In small windows, as each row takes a copy of its group's recipes."""
    evaluate = partial(batch.triangles.evaluate, size=batch.spec.size, total_weight=batch.total_weight)
    windows = threads.windows(0, len(places), batch.spec.width**2)
    return np.hstack([evaluate(columns[:, window], places[window]) for window in windows])


def _ranges(solved: Solved) -> Matrix:
    """For each numeric column and group, the lowest value, and then minus the highest."""
    reader = solved.batches[0].spec.reader

    def step(window: Window) -> Pool[KeyedSums]:
        grouping = window.grouping.compact()
        found = np.full((2, len(reader.numeric), len(grouping.keys)), np.inf)
        for at, values in enumerate(window.rows.scope.numbers[1:]):
            if reader.numeric[at] in solved.batches[0].spec.predictors:
                np.minimum.at(found[0, at], grouping.codes, values)
                np.minimum.at(found[1, at], grouping.codes, -values)
        return Pool(KeyedSums(grouping.keys, found, Addition(_keep_lower, zero=np.inf)))

    return solved.rows.fold(reader, step, Pool.merge, width=len(reader.request)).total().at(solved.rows.keys)


def _keep_lower(total: Matrix, places: Indices | slice, part: Matrix) -> None:
    total[..., places] = np.minimum(total[..., places], part)
