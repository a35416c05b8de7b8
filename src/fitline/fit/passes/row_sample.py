"""A few rows kept from a stream, so that a summary can describe the residuals without another pass."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import add
from typing import NamedTuple

import numpy as np

from fitline.arrays import Indices, Vector
from fitline.data.columns import Chunk, detached, joined
from fitline.data.sources.views import ChunkSource
from fitline.design.reader import Rows
from fitline.design.spec import DesignSpec
from fitline.fit.capabilities import Coefficients
from fitline.fit.passes import blocks
from fitline.fit.residuals import weighted

SAMPLED_ROWS, SAMPLED_CELLS = 20_000, 1_000_000
EXTREME_ROWS = 200
LISTED_RESIDUALS = 5  # with no more degrees of freedom than this, R lists every residual
QUANTILES = {"Min": 0, "1Q": 0.25, "Median": 0.5, "3Q": 0.75, "Max": 1}


class Quartiles(NamedTuple):
    values: dict[str, float]
    sampled: int = 0  # the size of the sample, if they come from one


class _Picked(NamedTuple):
    rows: Chunk
    positions: Indices
    keys: Vector

    def where(self, rows: Indices) -> _Picked:
        return _Picked(self.rows.take(rows), self.positions[rows], self.keys[rows])


def _together(pieces: list[_Picked]) -> _Picked:
    rows, positions, keys = zip(*pieces, strict=True)
    return _Picked(joined(rows), np.concatenate(positions), np.concatenate(keys))


@dataclass(frozen=True, slots=True)
class RowSample:
    """The rows whose random key is below `share`, and those with the lowest and the highest residuals."""

    pieces: list[_Picked]
    share: float
    extremes: list[_Picked]  # keyed by the residual

    @classmethod
    def of(cls, chunk: Chunk, spec: DesignSpec, residuals: Callable[[Rows], Vector]) -> RowSample:
        rng = np.random.default_rng(chunk.start)
        share = min(min(SAMPLED_ROWS, SAMPLED_CELLS / len(chunk.columns)) / max(chunk.start + chunk.rows, 1), 1)
        at = np.sort(rng.choice(chunk.rows, rng.binomial(chunk.rows, share), replace=False, shuffle=False))
        sample = _Picked(detached(chunk, at), at + chunk.start, rng.uniform(0, share, len(at)))

        def ends(rows: Rows) -> list[tuple[int, float]]:
            values = weighted(residuals(rows), rows.weights)
            return (
                [(rows.scope.positions[i], values[i]) for i in (values.argmin(), values.argmax())]
                if len(values)
                else []
            )

        found = blocks.fold_rows(spec, lambda rows: ends(rows) if rows.tally.used else [], add, 1, chunk)
        positions, keys = np.array([one[0] for one in found], np.intp), np.array([one[1] for one in found])
        return cls([sample], share, [_Picked(detached(chunk, positions - chunk.start), positions, keys)])

    def merge(self, other: RowSample) -> RowSample:
        merged = RowSample(self.pieces + other.pieces, min(self.share, other.share), self.extremes + other.extremes)
        if len(merged.pieces) < EXTREME_ROWS // 4:
            return merged
        extremes = _together(merged.extremes)
        order = np.argsort(extremes.keys)
        outer = np.union1d(order[: EXTREME_ROWS // 2], order[-EXTREME_ROWS // 2 :])
        return RowSample([merged.sample], merged.share, [extremes.where(outer)])

    @property
    def sample(self) -> _Picked:
        return _together([piece.where(np.flatnonzero(piece.keys <= self.share)) for piece in self.pieces])


def quartiles(fit: Coefficients, row_sample: RowSample | None) -> Quartiles:
    if not fit.df_residual or not (row_sample or fit.source.rereadable):
        return Quartiles({})
    if row_sample is None and fit.source.streamed:
        row_sample = fit.source.fold(
            fit.spec.reader.request, lambda chunk: RowSample.of(chunk, fit.spec, fit.residuals), RowSample.merge
        )
    sample = None if row_sample is None else row_sample.sample
    part = fit if sample is None else fit.on(ChunkSource(sample.rows))
    if fit.df_residual <= LISTED_RESIDUALS:
        rows = part.observations
        numbers = fit.source.row_numbers(rows.positions if sample is None else sample.positions[rows.positions])
        return Quartiles(dict(zip(map(str, numbers), rows.weighted_residuals.tolist(), strict=True)))
    [values] = part.per_row(lambda rows: [weighted(fit.residuals(rows), rows.weights)])
    count = len(values)
    if row_sample is not None and row_sample.share < 1:
        outer = fit.on(ChunkSource(_together(row_sample.extremes).rows)).observations.weighted_residuals
        values = np.append(values, [outer.min(), outer.max()])
    found = np.quantile(values, list(QUANTILES.values()), overwrite_input=True).tolist()
    return Quartiles(dict(zip(QUANTILES, found, strict=True)), count if count < fit.tally.used else 0)
