"""Which factors have levels that exist only within the levels of others, as samples do within batches."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fitline.arrays import Indices
from fitline.design.reader import Rows
from fitline.design.spec import DesignSpec
from fitline.fit.saving.state import State, require

if TYPE_CHECKING:
    from fitline.fit.model import Model


@dataclass(frozen=True, slots=True)
class Nest:
    """Factors are named as the formula's variables."""

    inner: str
    outers: list[str]
    cells: Indices  # the combinations that occur, a column each: a row of level codes for each outer, then the inner's

    def state(self) -> dict[str, Any]:
        return {"outers": self.outers, "cells": self.cells.astype(float).ravel(), "count": self.cells.shape[1]}


def find_nests(fit: Model) -> list[Nest]:
    """As in emmeans, either the formula or the labels may show it. Nests that lack no cell are left out."""
    spec = fit.spec
    nodes = [node for node in spec.formula.variables if node.text in spec.levels]

    def step(rows: Rows) -> Indices:
        return _distinct(np.array([spec.level_codes(node, rows.scope) for node in nodes], np.intp))

    occurring = fit.fold(step, lambda first, second: _distinct(np.hstack([first, second])), len(nodes))
    codes = {node.text: row for node, row in zip(nodes, occurring, strict=True)}
    nests = []
    for inner in codes:
        outers = [outer for outer in codes if outer != inner and _lies_within(spec, codes, inner=inner, outer=outer)]
        cells = _distinct(np.array([codes[name] for name in [*outers, inner]]))
        if outers and cells.shape[1] < _distinct(cells[:-1]).shape[1] * len(spec.levels[inner]):
            nests.append(Nest(inner, outers, cells))
    return nests


def _lies_within(spec: DesignSpec, codes: Mapping[str, Indices], *, inner: str, outer: str) -> bool:
    pairs = _distinct(np.array([codes[outer], codes[inner]])).shape[1]
    has_one_outer, has_one_inner = pairs == len(spec.levels[inner]), pairs == len(spec.levels[outer])
    if has_one_outer != has_one_inner:
        return bool(has_one_outer)
    terms = [{node.text for node in term} for term in spec.formula.terms]
    never_alone = all(outer in term for term in terms if inner in term)
    return never_alone and any(outer in term and inner not in term for term in terms)


def cell_numbers(codes: Indices) -> Indices:
    """A number from 0 for each column, which equal columns share."""
    numbers = np.zeros(codes.shape[1], np.intp)
    for row in codes:
        numbers = np.unique(numbers * (row.max(initial=0) + 1) + row, return_inverse=True)[1]
    return numbers


def _distinct(codes: Indices) -> Indices:
    return codes[:, np.unique(cell_numbers(codes), return_index=True)[1]]


def restored_nests(saved: State, spec: DesignSpec) -> list[Nest]:
    nests = []
    for inner in saved.values:
        state = saved.part(inner)
        outers = state.texts("outers")
        sizes = np.array([[len(spec.levels[name])] for name in [*outers, inner]])
        cells = state.vector("cells", len(sizes) * state.count("count")).reshape(len(sizes), -1)
        require(outers and inner not in outers and np.all((cells >= 0) & (cells < sizes) & (cells % 1 == 0)), "cells")
        nests.append(Nest(inner, outers, cells.astype(np.intp)))
    return nests
