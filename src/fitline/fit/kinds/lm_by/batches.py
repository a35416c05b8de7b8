"""A regression for each group of rows, all solved together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
import polars as pl

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.data.sources.checksum import CHANGED
from fitline.data.sources.source import Source
from fitline.data.sources.views import Subset
from fitline.design import learn
from fitline.design.factors import LevelSet
from fitline.design.formula.nodes import Node
from fitline.design.formula.terms import Formula
from fitline.design.grouping import Grouping, united
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import DataError, FitlineError, listing, quoted
from fitline.fit.kinds.lm_by.rows import GroupedRows, with_learning
from fitline.fit.least_squares import no_scatter
from fitline.fit.passes import blocks
from fitline.inference.goodness import Squares, measures, squares
from fitline.linalg.batch import Products, Triangles, shifted_columns
from fitline.linalg.block import grouped_products

READ, USED, LOG_WEIGHT, LEVELS = 0, 1, 2, 3  # the rows of a state's counts; each factor's levels follow


@dataclass(frozen=True, slots=True)
class _State:
    keys: pl.DataFrame
    counts: Matrix
    products: Products
    tally: Tally
    keyless: int

    def merge(self, other: _State) -> _State:
        keys, found = united(self.keys, other.keys)
        places = slice(None) if np.array_equal(found, np.arange(len(keys))) else found
        counts = np.pad(self.counts, ((0, 0), (0, len(keys) - len(self.keys))))
        counts[:, places] += other.counts
        products = self.products.merge(other.products, places, len(keys))
        return _State(keys, counts, products, self.tally.merge(other.tally), self.keyless + other.keyless)


@dataclass(frozen=True)
class Batch:
    """Groups that share one design. Those that are not `own` are in a later batch, or have no rows at all."""

    rows: GroupedRows
    spec: DesignSpec
    state: _State
    triangles: Triangles
    own: Mask
    failures: dict[int, str]  # of the groups that have no fit

    @property
    def keys(self) -> pl.DataFrame:
        return self.state.keys

    @cached_property
    def failed(self) -> Mask:
        failed = np.zeros(len(self.keys), bool)
        failed[list(self.failures)] = True
        return failed

    @cached_property
    def used(self) -> Indices:
        return np.asarray(self.state.counts[USED].astype(np.intp))

    @cached_property
    def rank(self) -> Indices:
        return np.asarray(np.count_nonzero(self.triangles.lengths[: self.spec.size], axis=0))

    @cached_property
    def sigma(self) -> Vector:
        """Missing where there is no scatter to estimate it from."""
        left, df = self.triangles.lengths[self.spec.size], self.used - self.rank
        return np.where((left > 0) & (df > 0) & ~self.failed, left / np.sqrt(np.maximum(df, 1)), np.nan)

    @cached_property
    def coefficients(self) -> tuple[Matrix, Matrix]:
        """With their standard errors for a sigma of 1."""
        estimate, unit = self.triangles.coefficients(self.spec.size)
        return np.where(self.failed, np.nan, estimate), unit

    def require_unchanged(self) -> None:
        now, then = _first_pass(self.rows, self.spec).products, self.state.products
        if not (np.array_equal(now.shift, then.shift) and np.array_equal(now.gram, then.gram)):
            raise DataError(CHANGED)

    @cached_property
    def squares(self) -> Squares:
        size = self.spec.size
        with np.errstate(all="ignore"):
            return squares(self.triangles.r, size, self.spec.formula.intercept, self.triangles.rounding[size])

    @cached_property
    def present(self) -> Mask:
        """For each column and group, whether the group has the column's levels, or else has no fit at all."""
        seen, columns = _levels_seen(self.spec, self.state.counts), []
        for term in self.spec.terms:
            mask = np.ones((1, len(self.keys)), bool)
            for part in term.parts:
                own = (
                    seen[part.variable.text][part.skipped :]
                    if part.is_factor
                    else np.ones((len(part.suffixes), 1), bool)
                )
                mask = (own[:, None] & mask).reshape(-1, len(self.keys))
            columns.append(mask)
        return np.asarray(np.vstack(columns) | self.failed)

    def glance(self) -> dict[str, Any]:
        constant = 0 if self.spec.formula.intercept else -1
        total_weight = self.state.products.gram[constant, constant]
        with np.errstate(all="ignore"):
            found = measures(self.squares, self.rank, self.used, total_weight, self.state.counts[LOG_WEIGHT])
        return {
            name: values if name == "nobs" else np.where(self.failed, np.nan, values) for name, values in found.items()
        }

    def reasons(self) -> dict[int, str]:
        """Why some groups lack some of their numbers."""
        aliased = (self.triangles.lengths[: self.spec.size] == 0) & self.present
        found = {}
        for group in np.flatnonzero((aliased.any(axis=0) | np.isnan(self.sigma)) & self.own & ~self.failed).tolist():
            names = [name for name, lost in zip(self.spec.names, aliased[:, group], strict=True) if lost]
            causes = [f"These rows cannot estimate {listing(names)}."] if names else []
            if np.isnan(self.sigma[group]):
                df, constant = self.used[group] - self.rank[group], self.squares.constant_response[group]
                causes.append(no_scatter(df, self.used[group], constant, self.spec.formula))
            found[group] = " ".join(causes)
        return found | self.failures


def fit_batches(formula: Formula, weights: Node | None, source: Source, by: Sequence[str]) -> list[Batch]:
    """A group that lacks a factor's reference level has another one, as `lm` gives it, and so another design."""
    plan = learn.plan(formula, weights, source)
    rows, failures = with_learning(plan, source, by)
    spec = plan.spec or DesignSpec(formula, plan.reader, {}, _levels(plan, rows))
    state = _first_pass(rows, spec)
    if state.keyless == state.tally.read > 0:
        raise DataError(f"{listing(map(quoted, by))} is missing in every row, so there are no groups.")
    learn.require_rows(state.tally)
    rows, own = replace(rows, keys=state.keys), state.counts[READ] > 0
    failures |= dict.fromkeys(np.flatnonzero(own & (state.counts[USED] == 0)).tolist(), "The group has no usable rows.")
    later = []
    for text, seen in _levels_seen(spec, state.counts).items():
        for group in np.flatnonzero(own & (seen.sum(axis=0) == 1)).tolist():
            failures.setdefault(group, f"{text} has only one level in this group.")
        if groups := [group for group in np.flatnonzero(own & ~seen[0]).tolist() if group not in failures]:
            positions = np.sort(np.concatenate(rows.only(np.array(groups)).positions()))
            try:
                later += fit_batches(formula, weights, Subset(source, positions), by)
                own[groups] = False
            except DataError as error:
                failures |= dict.fromkeys(groups, str(error))
    with np.errstate(all="ignore"):
        triangles = Triangles.of(state.products, spec.precision, lambda *given: _remainders(rows, spec, state, *given))
    if hard := [group for group in np.flatnonzero(triangles.unresolved & own).tolist() if group not in failures]:
        failures |= _solve_singly(rows, spec, triangles, hard)
    return [Batch(rows, spec, state, triangles, own, failures), *later]


def _levels(plan: learn.Plan, rows: GroupedRows) -> dict[str, list[str]]:
    def step(usable: Rows, *_: Any) -> tuple[Tally, list[LevelSet]]:
        return usable.tally, [LevelSet.of(node, usable.scope.labels(node)) for node in plan.factors]

    if not plan.factors:
        return {}
    tally, seen = rows.fold(plan.reader, step, learn.merge_levels, len(plan.reader.request))
    learn.require_rows(tally)
    return learn.settled_levels(plan, rows.source, seen)


def _first_pass(rows: GroupedRows, spec: DesignSpec) -> _State:
    return rows.fold(spec.reader, lambda *found: _state_of(spec, *found), _State.merge, spec.width)


def _state_of(spec: DesignSpec, rows: Rows, codes: Indices, grouping: Grouping, window: slice) -> _State:
    count, every = len(grouping.keys), grouping.codes[window]
    levels = []
    for node in (node for node in spec.formula.variables if node.text in spec.levels):
        size = len(spec.levels[node.text])
        levels.append(
            np.bincount(spec.level_codes(node, rows.scope) * count + codes, minlength=size * count).reshape(size, count)
        )
    products = Products.of(blocks.block_of(spec, rows), codes, count, spec.formula.intercept)
    plain = rows.weights is None and spec.formula.intercept
    used = products.gram[0, 0] if plain else np.bincount(codes, minlength=count)
    read = used if len(codes) == len(every) else np.bincount(every + 1, minlength=count + 1)[1:]
    log_weight = np.zeros(count) if rows.weights is None else np.bincount(codes, np.log(rows.weights), count)
    counts = np.vstack([read, used, log_weight, *levels], dtype=float)
    return _State(grouping.keys, counts, products, rows.tally, len(every) - int(read.sum()))


def _levels_seen(spec: DesignSpec, counts: Matrix) -> dict[str, Mask]:
    texts = [node.text for node in spec.formula.variables if node.text in spec.levels]
    ends = np.cumsum([len(spec.levels[text]) for text in texts], dtype=int)
    return dict(zip(texts, np.split(counts[LEVELS:] > 0, ends), strict=False))


def _remainders(rows: GroupedRows, spec: DesignSpec, state: _State, groups: Mask, basis: Matrix) -> Matrix:
    if not rows.source.rereadable:
        return np.full(basis.shape, np.nan)
    shift = state.products.shift[:, groups]

    def step(usable: Rows, codes: Indices, *_: Any) -> Matrix:
        block = blocks.block_of(spec, usable)
        columns = shifted_columns(block, block.filled(), shift, codes)
        for j in range(len(columns) - 1, 0, -1):
            columns[j] += reduce(add, (columns[i] * basis[i, j].take(codes) for i in range(j)))
        return grouped_products(columns, codes, basis.shape[2])

    return rows.only(np.flatnonzero(groups)).fold(spec.reader, step, add, spec.width)


def _solve_singly(rows: GroupedRows, spec: DesignSpec, triangles: Triangles, groups: list[int]) -> dict[int, str]:
    """For the few groups that need extended precision."""
    if not rows.source.rereadable:
        return dict.fromkeys(
            groups, "This group needs a second pass to be accurate, but the data can be read only once."
        )
    each, failures = rows.only(np.array(groups)).positions(), {}
    together = Subset(rows.source, np.sort(np.concatenate(each)))
    for group, positions in zip(groups, each, strict=True):
        learnt = rows.learnt_for(group)
        alone = Subset(together, np.searchsorted(together.positions, positions))
        try:
            triangles.put(
                group, blocks.least_squares(DesignSpec(spec.formula, spec.reader, learnt, spec.levels), alone).triangle
            )
        except FitlineError as error:
            failures[group] = str(error)
    return failures
