"""The fits of many groups as one value: its tables, its predictions, and each group as an ordinary fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fitline.arrays import Indices, Matrix
from fitline.data.forks import require_threads
from fitline.data.output import as_counts
from fitline.data.sources.agreement import restarting
from fitline.data.sources.source import Source
from fitline.data.sources.views import Subset
from fitline.design.grouping import key_order, runs
from fitline.design.reader import Rows
from fitline.design.spec import DesignSpec
from fitline.errors import OptionError, check_choice, counted
from fitline.fit.kinds.lm_by.prediction import predict
from fitline.fit.kinds.lm_by.solving import Solved, solve
from fitline.fit.kinds.lm_by.sums import FirstPass
from fitline.fit.kinds.lm_by.terms import TermNames, reasons
from fitline.fit.least_squares import LeastSquares, expanded, fit_design
from fitline.fit.notes import left_out_notes
from fitline.fit.passes import blocks
from fitline.fit.prediction import Predictions
from fitline.fit.weights import attach_weights
from fitline.inference.estimates import Estimates


@dataclass(frozen=True)
class GroupedFit:
    solved: Solved

    @property
    def source(self) -> Source:
        return self.solved.rows.source

    @property
    def spec(self) -> DesignSpec:
        """One group's design, for what all have in common: the formula and the columns that it reads."""
        return self.solved.batches[0].spec

    @property
    def formula(self) -> str:
        return self.spec.formula.text

    @cached_property
    def _order(self) -> Indices:
        """The groups in the order of their keys."""
        return key_order(self.solved.rows.keys)

    @cached_property
    def keys(self) -> pl.DataFrame:
        return self.solved.rows.keys[self._order]

    @cached_property
    def _terms(self) -> TermNames:
        return TermNames.of(self.solved)

    @cached_property
    def _reasons(self) -> dict[int, str]:
        return reasons(self.solved, self._terms)

    def _table(self, groups: Indices, columns: dict[str, Any]) -> dict[str, Any]:
        """The columns between the keys and the reasons of the groups that their rows belong to."""
        keys = self.solved.rows.keys
        reason = pl.Series("reason", dtype=pl.String).extend_constant(None, len(keys))
        if self._reasons:
            reason = reason.scatter(list(self._reasons), list(self._reasons.values()))
        columns |= {"reason": reason.gather(groups)}
        return {f"{key.name}_key" if key.name in columns else key.name: key.gather(groups) for key in keys} | columns

    def tidy(self, level: float) -> dict[str, Any]:
        terms, order = self._terms, self._order
        counts, first_rows = terms.counts[order], np.empty(len(order), np.intp)
        first_rows[order] = np.cumsum(counts) - counts
        estimate, std_error, df = np.full((3, counts.sum()), np.nan)
        for batch in self.solved.batches:
            fitted = ~batch.failed
            at = first_rows[batch.groups[fitted]] + np.arange(batch.spec.size)[:, None]
            estimate[at], std_error[at] = (values.compress(fitted, axis=1) for values in batch.coefficients)
            df[at] = batch.df[fitted]
        names = terms.names.gather(runs(terms.starts[order], counts))
        return self._table(np.repeat(order, counts), Estimates(names, estimate, std_error, df).columns(level))

    def glance(self) -> dict[str, Any]:
        each = [batch.glance() for batch in self.solved.batches]
        at = np.argsort(np.concatenate([batch.groups for batch in self.solved.batches]))[self._order]
        columns: dict[str, Any] = {name: np.concatenate([one[name] for one in each])[at] for name in each[0]}
        for name in ("df", "df_residual"):
            columns[name] = as_counts(columns[name])
        return self._table(self._order, columns)

    def notes(self) -> list[str]:
        tally, keyless = self.solved.tally, self.solved.keyless
        keyless -= tally.excluded  # they have lost their keys too
        notes = left_out_notes(tally, self.source.subset, keyless)
        if keyless:
            notes.append(f"Left out {counted(keyless, 'row')} with no group.")
        if lacking := len(self._reasons):
            notes.append(f"Some numbers are missing for {counted(lacking, 'group')}; the column reason says why.")
        return notes

    @cached_property
    def _positions(self) -> list[Indices]:
        return self.solved.rows.positions(slice(None))

    def member(self, at: int) -> LeastSquares:
        """The fit of the group in row `at` of the keys."""
        group, source = int(self._order[at]), self.source
        positions = self.solved.rows.positions(np.array([group]))[0] if source.streamed else self._positions[group]
        fit = fit_design(self.spec.formula, self.spec.reader.weights, Subset(source, positions))
        if source.borrowed and group not in self.solved.failures:
            self._require_member_unchanged(group, fit)
        return fit

    def _require_member_unchanged(self, group: int, fit: LeastSquares) -> None:
        """From the group's rows alone, or visiting all groups would take a whole pass for each."""
        batch, place = self.solved.locate(group)
        gram, shift = batch.sums.products.gram[..., place], batch.sums.products.shift[:, place]

        def products(rows: Rows) -> Matrix:
            return blocks.block_of(fit.spec, rows).subtract(shift).weigh().gram()

        def fingerprints() -> blocks.Fingerprints:
            if fit.spec.levels != self.solved.designs.levels(group):
                return ()
            return ((fit.fold(products, np.add), shift),)

        blocks.require_alike(fingerprints, ((gram, shift),), reordered=int(batch.used[place]))

    def _require_unchanged(self) -> None:
        solved = self.solved

        def fingerprints() -> blocks.Fingerprints:
            again = FirstPass.over(solved.rows, solved.designs)
            sums = (again.sums(number, batch.keys, batch.spec.width) for number, batch in enumerate(solved.batches))
            return tuple((one.products.gram, one.products.shift) for one in sums)

        fitted = [batch.sums.products for batch in solved.batches]
        blocks.require_alike(fingerprints, tuple((one.gram, one.shift) for one in fitted))

    def predict(self, new: Source | None, interval: str | None, level: float, weights: Any) -> Predictions:
        check_choice("interval", interval, (None, "confidence", "prediction"))
        if self.source.borrowed:
            self._require_unchanged()
        return predict(self.solved, new or self.source, interval=interval, level=level, weights=weights)


@restarting
def fit_grouped(formula: str, source: Source, by: Any, weights: Any = None) -> GroupedFit:
    require_threads()
    names = [by] if isinstance(by, str) else by
    if not (isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names)):
        raise OptionError("by must name the column that holds each row's group, or several in a list.")
    terms = expanded(formula, source, tuple(names))
    source, weight = attach_weights(source, weights)
    return GroupedFit(solve(terms, weight, source, list(dict.fromkeys(names))))
