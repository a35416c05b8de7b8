"""A mixed model at new rows: the predictor, and the parts of its error with their degrees of freedom."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.data.columns import Chunk, Request
from fitline.data.sources.source import Source
from fitline.design.formula.nodes import Node
from fitline.design.reader import Rows
from fitline.errors import DataError, quoted
from fitline.fit.mixed.fit import GroupEffects, Mixed
from fitline.fit.mixed.labels import is_text
from fitline.fit.passes.new_rows import Evaluator, beyond_range, evaluate_new_rows
from fitline.spelling import spelled


class Variance(NamedTuple):
    """An estimate for each row. As in Satterthwaite's method, its square over its `doubt` is its degrees of freedom."""

    value: Any
    doubt: Any  # half the estimate's own variance

    @property
    def df(self) -> Vector:
        with np.errstate(all="ignore"):
            return np.asarray(np.where(self.doubt == 0, np.inf, np.maximum(self.value**2 / self.doubt, 1)))

    def plus_independent(self, other: Variance) -> Variance:
        return Variance(self.value + other.value, self.doubt + other.doubt)

    def plus_alike(self, other: Variance) -> Variance:
        """For estimates that rise and fall together."""
        return Variance(self.value + other.value, (np.sqrt(self.doubt) + np.sqrt(other.doubt)) ** 2)


@dataclass(frozen=True, slots=True)
class AtNewRows:
    predictor: Vector
    error: Variance  # of the predictor
    unseen: Variance  # of the effects that the predictor leaves out
    residual: Variance  # of a single observation; zero unless the errors are normal
    beyond: Vector
    new_group: Mask

    @property
    def of_observation(self) -> Variance:
        return self.error.plus_alike(self.unseen).plus_independent(self.residual)


class _InFactor(NamedTuple):
    group: GroupEffects
    codes: Indices  # -1 for a row that gets no effect
    columns: Matrix


def grouping_request(fit: Mixed, source: Source) -> Request:
    """The grouping columns of new rows. Text stays text, so that labels such as 01 find their group."""
    columns = fit.group_columns
    if absent := [name for name in columns if name not in source.names]:
        raise DataError(
            f"The new rows have no column {quoted(absent[0])}, which says whose effects to use. Add it, with a "
            "missing value for a new group, or ask for the population's line with "
            f"{spelled('random=False', '--no-random')}."
        )
    return {name: "text" if is_text(column) else "labels" for name, column in columns.items()}


def at_new_rows(fit: Mixed, source: Source, weight: Node | None, random: bool) -> AtNewRows:
    """Without `random`, every row is taken to be of a new group."""
    also = grouping_request(fit, source) if random else {}

    def evaluator_for(chunk: Chunk) -> Evaluator:
        codes = _codes(fit, chunk) if random else np.full((len(fit.groups), chunk.rows), -1)
        return Evaluator(partial(_values, fit, codes, chunk.start), learnt=fit.spec.learnt)

    sizes = [1 + group.factor.width for group in fit.groups]
    found = evaluate_new_rows(fit.spec, source, evaluator_for, count=4 + sum(sizes), weight=weight, also=also)
    (predictor, fixed_variance, fixed_df, beyond), weights = found[:4], found[-1]
    factors = [
        _InFactor(group, np.nan_to_num(part[0], nan=-1).astype(np.intp), part[1:])
        for group, part in zip(fit.groups, np.split(found[4:-1], np.cumsum(sizes)[:-1]), strict=True)
    ]
    known, unseen, residual_df = _random_variances(fit, factors)
    fixed = Variance(fixed_variance, np.where(fixed_variance == 0, 0, fixed_variance**2 / fixed_df))
    scatter = fit.sigma**2 / weights if fit.family.normal else 0.0
    return AtNewRows(
        predictor=predictor,
        error=fixed.plus_alike(known),
        unseen=unseen,
        residual=Variance(scatter, scatter**2 / residual_df),
        beyond=beyond,
        new_group=np.any([factor.codes < 0 for factor in factors], axis=0),
    )


def _codes(fit: Mixed, chunk: Chunk) -> Indices:
    """For each factor and row, the level, or -1 if it is new or missing."""
    places = {name: index.of_rows(chunk.columns[name], chunk.start) for name, index in fit.label_indices.items()}
    rows = pl.DataFrame(places)
    return np.array([index.places(rows[index.keys.columns]) for index in fit.numbered_keys])


def _values(fit: Mixed, in_chunk: Indices, start: int, rows: Rows) -> list[Any]:
    """The predictor, the variance that the fixed effects give it and its df, whether the row is extrapolated, and
    then each factor's levels and columns."""
    beyond = beyond_range(fit.spec, rows.scope, lowest=fit.tally.lowest, highest=fit.tally.highest)
    directions = fit.shifted_block(rows, with_response=False).combine(fit.solution.shifted_directions)
    predictor, by_factor = fit.evaluate(rows)[0], []
    for group, codes in zip(fit.groups, in_chunk[:, rows.scope.indices - start], strict=True):
        columns = group.factor.columns(rows)
        by_factor += [codes, *columns]
        if (known := codes >= 0).any():
            for at, column in enumerate(np.where(known, columns, 0)):
                predictor += column * group.effects[at].take(codes)
                directions -= column * group.pulls[:, at].take(codes, axis=1)
    variance = np.where(np.isnan(predictor), np.nan, fit.std_errors(directions.T) ** 2)
    return [predictor, variance, fit.df_of(directions.T), beyond, *by_factor]


def _random_variances(fit: Mixed, factors: Sequence[_InFactor]) -> tuple[Variance, Variance, float]:
    """That of the error in the known groups' effects, that of the unseen groups' effects, and the residual df."""
    known = unseen = Variance(0.0, 0.0)
    residual_df, from_rows = float(fit.tally.used - fit.effective_rank), np.zeros(len(factors[0].codes))
    for (group, codes, columns), shared in zip(factors, _covariances_with_error(fit, factors), strict=True):
        df, fitted = _information(fit, group)
        residual_df -= fitted
        # Part of a known effect's error is its shrinkage, whose size rests on the variance between the groups.
        shrinkage = np.sum((_inverse_root(group) @ shared) ** 2, axis=0)
        from_rows += np.einsum("kn,kn->n", columns, shared) - shrinkage
        known = known.plus_independent(Variance(shrinkage, shrinkage**2 / df))
        between = np.where(codes < 0, np.sum((group.root.T @ columns) ** 2, axis=0), 0)
        unseen = unseen.plus_independent(Variance(between, between**2 / df))
    residual_df = max(residual_df, 1) if fit.family.normal else np.inf
    return known.plus_independent(Variance(from_rows, from_rows**2 / residual_df)), unseen, residual_df


def error_of_random_part(fit: Mixed, codes: Sequence[Indices], columns: Sequence[Matrix]) -> Vector:
    """Its variance in some fitted rows, were the fixed effects known."""
    factors = [_InFactor(*each) for each in zip(fit.groups, codes, columns, strict=True)]
    shared = zip(columns, _covariances_with_error(fit, factors), strict=True)
    return np.asarray(np.sum([np.einsum("kn,kn->n", own, covariances) for own, covariances in shared], axis=0))


def _covariances_with_error(fit: Mixed, factors: Sequence[_InFactor]) -> list[Matrix]:
    """For each factor and row: of the errors in its level's effects with that in the row's whole random part."""
    found = [
        np.einsum("abn,bn->an", group.uncertainty.take(codes, axis=2), np.where(codes < 0, 0, columns))
        for group, codes, columns in factors
    ]
    if fit.joint is None:
        return found
    names = [factor.group.factor.name for factor in factors]
    for pair in combinations(range(len(factors)), 2):
        a, b = (names.index(fit.joint.names[at]) for at in pair)
        first, second = factors[a], factors[b]
        if (both := (first.codes >= 0) & (second.codes >= 0)).any():
            blocks = fit.joint.covariances(pair, first.codes[both], second.codes[both])
            found[a][:, both] += np.einsum("abn,bn->an", blocks, second.columns[:, both])
            found[b][:, both] += np.einsum("abn,an->bn", blocks, first.columns[:, both])
    return found


def _inverse_root(group: GroupEffects) -> Matrix:
    lengths = np.sqrt(group.gram.diagonal())
    return np.asarray(np.linalg.pinv(lengths[:, None] * group.root, 1e-8) * lengths)


def _information(fit: Mixed, group: GroupEffects) -> tuple[float, float]:
    """The degrees of freedom of a factor's variance, and how many its effects take from the residuals.

    A level counts for as much as its effects are known, and less what the fixed effects use of it.
    """
    width, inverse = group.factor.width, _inverse_root(group)
    pulled = fit.covariance_roots(group.pulls.reshape(len(group.pulls), -1).T).reshape(width, len(group.keys), -1)
    of_fixed = np.einsum("agr,bgr->abg", pulled, pulled)
    learnt = (group.root @ group.root.T)[:, :, None] - group.uncertainty
    fitted = float(np.einsum("ab,abg->", inverse.T @ inverse, learnt - of_fixed))
    if not (variance := np.sum(group.gram * (group.root @ group.root.T))):
        return np.inf, 0.0
    shares = [np.einsum("ab,abg->g", group.gram, part) / variance for part in (learnt, learnt - of_fixed)]
    return max(float(shares[0] @ shares[1]), np.finfo(float).eps), fitted
