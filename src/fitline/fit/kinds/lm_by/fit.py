"""The fits of many groups as one value: its tables, its predictions, and each group as an ordinary fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import Any

import numpy as np
import polars as pl

from fitline.arrays import Indices, Matrix
from fitline.data.columns import Chunk
from fitline.data.forks import require_threads
from fitline.data.output import as_counts
from fitline.data.sources.agreement import restarting
from fitline.data.sources.checksum import CHANGED
from fitline.data.sources.source import Source
from fitline.data.sources.views import Subset
from fitline.design.formula import meaning
from fitline.design.grouping import Grouping, key_order, places_among
from fitline.design.reader import Reader, Rows
from fitline.errors import DataError, OptionError, check_choice, counted, listing, quoted
from fitline.fit import prediction
from fitline.fit.kinds.lm_by.batches import Batch, fit_batches
from fitline.fit.least_squares import LeastSquares, expanded, fit_design
from fitline.fit.notes import left_out_notes
from fitline.fit.passes import blocks
from fitline.fit.weights import attach_weights
from fitline.inference.estimates import Estimates, t_interval
from fitline.linalg import threads


@dataclass(frozen=True)
class GroupedFit:
    batches: Sequence[Batch]

    @property
    def source(self) -> Source:
        return self.batches[0].rows.source

    @property
    def formula(self) -> str:
        return self.batches[0].spec.formula.text

    @cached_property
    def _all_keys(self) -> pl.DataFrame:
        return pl.concat([batch.keys for batch in self.batches], how="vertical_relaxed")

    @cached_property
    def _order(self) -> Indices:
        """The groups in the order of their keys, as positions among all the batches' groups."""
        order = key_order(self._all_keys)
        return order[np.concatenate([batch.own for batch in self.batches])[order]]

    @cached_property
    def keys(self) -> pl.DataFrame:
        return self._all_keys[self._order]

    def _table(self, groups: Indices, columns: dict[str, Any]) -> dict[str, Any]:
        """The columns between the keys and the reasons of the groups that their rows belong to."""
        reasons, start = pl.Series("reason", dtype=pl.String).extend_constant(None, len(self._all_keys)), 0
        for batch in self.batches:
            if found := dict(sorted(batch.reasons().items())):
                reasons = reasons.scatter([start + group for group in found], list(found.values()))
            start += len(batch.keys)
        columns |= {"reason": reasons.gather(groups)}
        return {key.name + "_key" * (key.name in columns): key.gather(groups) for key in self._all_keys} | columns

    def tidy(self, level: float) -> dict[str, Any]:
        names, parts, start = list[str](), [], 0
        for batch in self.batches:
            estimate, unit = batch.coefficients
            group, term = np.nonzero((batch.present & batch.own).T)
            numbers = estimate[term, group], unit[term, group] * batch.sigma[group], (batch.used - batch.rank)[group]
            parts.append((group + start, term + len(names), *numbers))
            names, start = [*names, *batch.spec.names], start + len(batch.keys)
        group, term, estimate, std_error, df = map(np.concatenate, zip(*parts, strict=True))
        places = np.empty(start, np.intp)
        places[self._order] = np.arange(len(self._order))
        order = np.argsort(places[group], kind="stable")
        estimates = Estimates(
            pl.Series("term", names).gather(term[order]), estimate[order], std_error[order], df[order]
        )
        return self._table(group[order], estimates.columns(level))

    def glance(self) -> dict[str, Any]:
        each = [batch.glance() for batch in self.batches]
        columns: dict[str, Any] = {name: np.concatenate([one[name] for one in each])[self._order] for name in each[0]}
        for name in ("df", "df_residual"):
            columns[name] = as_counts(columns[name])
        return self._table(self._order, columns)

    def notes(self) -> list[str]:
        state = self.batches[0].state
        notes = left_out_notes(replace(state.tally, read=state.tally.read - state.keyless))
        notes += [f"Left out {counted(state.keyless, 'row')} with no group."] * bool(state.keyless)
        if lacking := sum(len(batch.reasons()) for batch in self.batches):
            notes.append(f"Some numbers are missing for {counted(lacking, 'group')}; the column reason says why.")
        return notes

    @cached_property
    def _positions(self) -> list[Indices]:
        return replace(self.batches[0].rows, keys=self.keys).positions()

    def member(self, at: int) -> LeastSquares:
        """The fit of the group in row `at` of the keys."""
        spec, source = self.batches[0].spec, self.source
        streamed = replace(self.batches[0].rows, keys=self.keys[at]) if source.streamed else None
        positions = streamed.positions()[0] if streamed else self._positions[at]
        fit = fit_design(spec.formula, spec.reader.weights, Subset(source, positions))
        batch, group = self._where(at)
        then = batch.used[group], batch.sigma[group], np.nansum(np.abs(batch.coefficients[0][:, group]))
        now = fit.tally.used, fit.sigma, np.nansum(np.abs(fit.solution.coefficients))
        if source.borrowed and batch.sigma[group] > 0 and not np.allclose(now, then, 1e-7, 1e-12 * fit.sigma):
            raise DataError(CHANGED)
        return fit

    def _where(self, at: int) -> tuple[Batch, int]:
        group = int(self._order[at])
        for batch in self.batches:
            if group < len(batch.keys):
                break
            group -= len(batch.keys)
        return batch, group

    def predict(self, new: Source | None, interval: str | None, level: float, weights: Any) -> prediction.Predictions:
        check_choice("interval", interval, (None, "confidence", "prediction"))
        first, own, source = self.batches[0], self.source, new or self.source
        if own.borrowed:
            first.require_unchanged()
        weighs = interval == "prediction"
        source, weight = (
            prediction.new_weights(first.spec.reader.weights, source, weights) if weighs else (source, None)
        )
        weight_request = {} if weight is None else meaning.roles([weight])
        request = first.rows.request({**weight_request, **first.spec.predictors})
        kinds = source.kinds(request)
        reader, weigher = Reader(first.spec.predictors, kinds, None), Reader(weight_request, kinds, None)
        ranges = [_ranges(batch, reader.numeric) if own.rereadable else None for batch in self.batches]

        def of_chunk(chunk: Chunk) -> list[Matrix]:
            found = np.full((6, chunk.rows), np.nan)
            grouping = Grouping.of({name: chunk.columns[name] for name in first.rows.by})
            self._require_known(grouping, chunk.start)
            with np.errstate(all="ignore"):
                scope = weigher.every_row(chunk, slice(0, chunk.rows), {})
                found[5] = 1.0 if weight is None else prediction.checked_weights(scope, weight)
                for batch, limits in zip(self.batches, ranges, strict=True):
                    codes = places_among(batch.keys, grouping)
                    codes = np.where(np.append(batch.own & ~batch.failed, False)[codes], codes, -1)
                    for window in threads.windows(0, chunk.rows, batch.spec.width**2):
                        rows, groups = batch.rows.usable(reader, chunk, codes, window)
                        if len(groups):
                            prediction.require_same_kinds(
                                batch.spec.kinds, {name: kinds[name] for name in reader.request}
                            )
                            found[:5, rows.scope.indices - chunk.start] = _evaluate(batch, rows, groups, limits)
            return [found]

        estimate, std_error, sigma, df, beyond, row_weights = np.hstack(source.fold(request, of_chunk, add))
        spread = np.hypot(std_error, sigma / np.sqrt(row_weights)) if weighs else std_error
        lower, upper = t_interval(estimate, spread if interval else np.nan, df, level)
        return prediction.predictions(estimate, std_error, lower, upper, beyond, source.frames)

    def _require_known(self, grouping: Grouping, start: int) -> None:
        if (unknown := (places_among(self.keys, grouping) < 0) & (grouping.codes >= 0)).any():
            at = int(unknown.argmax())
            key = listing(
                f"{name} = {quoted(value)}" for name, value in grouping.keys.row(grouping.codes[at], named=True).items()
            )
            raise DataError(f"Row {start + at + 1} has {key}, a group that was not fitted.")


def _evaluate(batch: Batch, rows: Rows, groups: Indices, limits: Matrix | None) -> Matrix:
    spec, numbers = batch.spec, rows.scope.numbers[1:]
    beyond = np.full(len(groups), np.nan)
    if limits is not None:
        beyond[:] = np.any((numbers < limits[0][:, groups]) | (-numbers < limits[1][:, groups]), axis=0)
    estimate, unit = batch.triangles.evaluate(blocks.block_of(spec, rows, False).filled(), groups, spec.size)
    sigma = batch.sigma[groups]
    return np.array(
        [estimate + spec.offset(rows.scope), unit * sigma, sigma, (batch.used - batch.rank)[groups], beyond]
    )


def _ranges(batch: Batch, names: Sequence[str]) -> Matrix:
    """For each column and group, the lowest value, and then minus the highest."""

    def step(rows: Rows, codes: Indices, *_: Any) -> Matrix:
        found = np.full((2, len(names), len(batch.keys)), np.inf)
        for at, name in enumerate(names):
            if name in rows.scope.slots:
                np.minimum.at(found[0, at], codes, rows.scope.numbers[rows.scope.slots[name]])
                np.minimum.at(found[1, at], codes, -rows.scope.numbers[rows.scope.slots[name]])
        return found

    return batch.rows.fold(batch.spec.reader, step, np.minimum, len(batch.spec.reader.request))


@restarting
def fit_grouped(formula: str, source: Source, by: Any, weights: Any = None) -> GroupedFit:
    require_threads()
    names = [by] if isinstance(by, str) else by
    if not (isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names)):
        raise OptionError("by must name the column that holds each row's group, or several in a list.")
    terms = expanded(formula, source, tuple(names))
    source, weight = attach_weights(source, weights)
    return GroupedFit(fit_batches(terms, weight, source, list(dict.fromkeys(names))))
