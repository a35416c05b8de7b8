"""Whether one model's random terms lie within another's. The rows decide, whatever the columns are called."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fitline.analysis.hypotheses.nested import WITHIN
from fitline.arrays import Indices, Matrix
from fitline.design.reader import Rows
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model


class _Term(NamedTuple):
    codes: Indices
    columns: Matrix  # orthonormal, with a row for each fitted row


def added_variances(small: Model, large: Model) -> int | None:
    """How many variances the larger fit of the same rows adds; None if it lacks a random term of the smaller."""
    added = _count(large) - _count(small)
    if not _count(small):
        return added
    outer = _terms(large)
    return max(added, 0) if all(any(_within(term, other) for other in outer) for term in _terms(small)) else None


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
            terms.append(_Term(codes, np.asarray(np.linalg.qr(columns.T)[0], float)))
    return terms


def _within(inner: _Term, outer: _Term) -> bool:
    if not (_determines(inner.codes, outer.codes) and _determines(outer.codes, inner.codes)):
        return False
    return bool(np.linalg.norm(inner.columns - outer.columns @ (outer.columns.T @ inner.columns)) <= WITHIN)


def _determines(codes: Indices, others: Indices) -> bool:
    partner = np.zeros(codes.max() + 1, others.dtype)
    partner[codes] = others
    return bool(np.array_equal(partner[codes], others))
