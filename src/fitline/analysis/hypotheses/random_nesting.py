"""Whether one model's random terms lie within another's. The rows decide, whatever the columns are called."""

from typing import Any, NamedTuple

import numpy as np

from fitline.analysis.hypotheses.nested import WITHIN
from fitline.arrays import Indices, Matrix, Vector
from fitline.design.reader import Rows
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model


class _Term(NamedTuple):
    codes: Indices
    columns: Matrix  # with a row for each fitted row
    basis: Matrix  # orthonormal, with the same span


def added_variances(small: Model, large: Model) -> int | None:
    """How many variances the larger fit of the same rows adds; None if it lacks a random term of the smaller."""
    if not _count(small):
        return _count(large)
    outer = _terms(large)
    covered = [np.zeros((term.basis.shape[1], 0)) for term in outer]
    for term in _terms(small):
        for at, other in enumerate(outer):
            if (directions := _directions_within(term, other)) is not None:
                covered[at] = np.hstack([covered[at], directions])
                break
        else:
            return None
    return _count(large) - sum(int(np.linalg.matrix_rank(one, tol=WITHIN)) for one in covered if one.size)


def _count(fit: Model) -> int:
    return sum(group.factor.width for group in fit.groups) if isinstance(fit, Mixed) else 0


def _terms(fit: Model) -> list[_Term]:
    if not isinstance(fit, Mixed):
        return []

    def step(rows: Rows) -> list[Any]:
        return [part for group in fit.groups for part in (group.codes(rows), group.factor.columns(rows))]

    found, terms = fit.per_row(step, _count(fit)), []
    for group, codes, centred in zip(fit.groups, found[::2], found[1::2], strict=True):
        factor = group.factor
        for term, own in zip(factor.terms, factor.term_slices, strict=True):
            columns = centred[own] if term.formula.intercept else centred[own] + factor.centre[own, None]
            terms.append(_Term(codes, columns.T, np.asarray(np.linalg.qr(columns.T)[0], float)))
    return terms


def _directions_within(inner: _Term, outer: _Term) -> Matrix | None:
    """Those of the outer term's basis in which the inner one varies; None if it is no special case of the outer.

    Its groups may be finer: (1 | g:f) is (0 + f | g) with equal variances and no correlations.
    """
    if not _determines(inner.codes, outer.codes):
        return None
    kinds = _kinds_of_subgroup(inner, outer)
    count = int(kinds.max()) + 1
    if count > outer.basis.shape[1] or not _determines(outer.codes * count + kinds, inner.codes):
        return None
    columns = np.hstack([inner.basis * (kinds == kind)[:, None] for kind in range(count)])
    directions = outer.basis.T @ columns
    return directions if np.linalg.norm(columns - outer.basis @ directions) <= WITHIN else None


def _kinds_of_subgroup(inner: _Term, outer: _Term) -> Indices:
    """For each row, a code for the values of those outer columns that are constant within the inner groups."""
    if _determines(outer.codes, inner.codes):
        return np.zeros(len(inner.codes), np.intp)
    constant = [_determines(inner.codes, column) for column in outer.columns.T]
    return np.unique(np.where(constant, outer.columns, 0), axis=0, return_inverse=True)[1].ravel()


def _determines(codes: Indices, others: Indices | Vector) -> bool:
    partner = np.zeros(codes.max() + 1, others.dtype)
    partner[codes] = others
    return bool(np.array_equal(partner[codes], others))
