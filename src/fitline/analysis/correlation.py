"""Correlations among the columns of a source."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import add
from typing import Any

import numpy as np

from fitline.arrays import Mask, Matrix
from fitline.data.columns import Chunk, Role
from fitline.data.sources.agreement import restarting
from fitline.data.sources.source import Source
from fitline.design.reader import Reader
from fitline.errors import DataError, check_choice, check_level, counted, listing, quoted
from fitline.inference.correlation import METHODS, CorrelationTest, Method, correlation_test, correlations
from fitline.inference.estimates import Alternative, checked_alternative

FEWEST_ROWS = 3


@dataclass(frozen=True, slots=True)
class Correlations:
    names: list[str]
    values: Matrix
    notes: list[str]


@dataclass(frozen=True, slots=True)
class PairTest:
    names: tuple[str, str]
    method: Method
    alternative: Alternative
    level: float
    nobs: int
    test: CorrelationTest
    notes: list[str]

    def columns(self) -> dict[str, Any]:
        test = self.test
        numbers = {"estimate": test.estimate, "statistic": test.statistic, "p_value": test.p_value}
        limits = {"conf_low": test.interval[0], "conf_high": test.interval[1]}
        return {
            **{name: np.array([value], float) for name, value in (numbers | limits).items()},
            "df": np.ma.masked_array([test.df or 0], test.df is None),
            "nobs": [self.nobs],
            "method": [self.method],
            "alternative": [self.alternative],
        }


@restarting
def correlation_matrix(source: Source, method: Method, columns: Sequence[str] | None) -> Correlations:
    """Each pair's correlation on the rows where both are present."""
    check_choice("method", method, METHODS)
    named = [name for name in source.names if name not in source.unnamed]
    kinds = source.kinds(dict.fromkeys(named if columns is None else columns, "value"))
    names = [name for name, kind in kinds.items() if columns is not None or kind not in ("text", "coded")]
    if len(names) < 2:
        raise DataError(f"Correlations need two numeric columns, but there {'is one' if names else 'are none'}.")
    values, gaps = _numeric(source, names)
    gappy = gaps.any(axis=1)
    result = np.full((len(names), len(names)), np.nan)
    for i in np.flatnonzero(gappy):
        for j in np.flatnonzero(~gappy | (np.arange(len(names)) <= i)):
            pair = values[[i, j]][:, ~(gaps[i] | gaps[j])]
            result[i, j] = result[j, i] = correlations(pair, method)[0, 1] if pair.shape[1] > 1 else np.nan
    if not gappy.all() and values.shape[1] > 1:
        result[np.ix_(~gappy, ~gappy)] = correlations(values[~gappy] if gappy.any() else values, method)
    notes = []
    if gappy.any():
        counts = listing(f"{name} in {count:,}" for name, count in zip(names, gaps.sum(axis=1), strict=True) if count)
        notes.append(f"Each pair uses the rows where both are present. Missing: {counts}.")
    if skipped := [name for name in kinds if name not in names]:
        notes.append(f"Left out, as not numeric: {listing(skipped)}.")
    if np.isnan(result).any():
        notes.append("A correlation is missing where a column does not vary.")
    return Correlations(names, result, notes)


@restarting
def pair_test(source: Source, x: str, y: str, method: Method, alternative: str, level: float) -> PairTest:
    check_choice("method", method, METHODS)
    check_level(level)
    side = checked_alternative(alternative)
    if x == y:
        raise DataError(f"A correlation needs two different columns, but both are {quoted(x)}.")
    values, gaps = _numeric(source, [x, y])
    pair = values.compress(~gaps.any(axis=0), axis=1) if gaps.any() else values
    nobs, dropped = pair.shape[1], values.shape[1] - pair.shape[1]
    if nobs < FEWEST_ROWS:
        raise DataError(f"A test of correlation needs {FEWEST_ROWS} rows with both {x} and {y}, but there are {nobs}.")
    for name, column in zip((x, y), pair, strict=True):
        if column[0] == column[-1] and column.min() == column.max():
            raise DataError(f"Column {quoted(name)} is constant, so it has no correlation with anything.")
    notes = [f"Left out {counted(dropped, 'row')} for missing values."] if dropped else []
    return PairTest(
        names=(x, y),
        method=method,
        alternative=side,
        level=level,
        nobs=nobs,
        test=correlation_test(pair, method, side, level),
        notes=notes,
    )


def _numeric(source: Source, names: Sequence[str]) -> tuple[Matrix, Mask]:
    """A row for each column, and where its values are missing."""
    request: dict[str, Role] = dict.fromkeys(names, "value")
    reader = Reader(request, source.kinds(request), None)
    if reader.labelled:
        raise DataError(f"A correlation needs numbers, but {reader.labelled[0]} holds text or categories.")

    def step(chunk: Chunk) -> list[tuple[Matrix, Mask]]:
        scope = reader.every_row(chunk, slice(0, chunk.rows), {})
        finite = np.isfinite(scope.numbers[1:])
        if not finite.all():
            reader.refuse_infinite(scope)
        return [(scope.numbers[1:], np.logical_not(finite, out=finite))]

    parts: list[tuple[Matrix, Mask]] = source.fold(request, step, add)
    if len(parts) == 1:
        return parts[0]
    values, gaps = zip(*parts, strict=True)
    return np.concatenate(values, axis=1), np.concatenate(gaps, axis=1)
