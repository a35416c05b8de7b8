"""The limit of a fit in which some levels have no events, or only events (Haberman 1974, Geyer 2009).

The likelihood rises for ever as such a level's predictor runs off. In the limit its rows are fitted exactly, and the
other rows alone give all that they determine.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from operator import add, or_
from typing import Any, NamedTuple

import numpy as np

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.design.formula.nodes import Name, Node
from fitline.design.reader import Rows
from fitline.errors import quoted
from fitline.fit.design_fit import DesignFit
from fitline.fit.saving.state import State
from fitline.inference.families import Family
from fitline.linalg.block import Block
from fitline.linalg.solution import Solution

ROUNDING = 1e-9  # a smaller share of a length, or of a sum of squares, is none
UNSEEN = 1e-12  # the other rows say nothing of a direction if they hold less than this share of its squares


@dataclass(frozen=True)
class Limit:
    """Directions are columns, on the axes of the least-squares effects."""

    without_events: Sequence[str]  # the levels, in words
    only_events: Sequence[str]
    escapes: Matrix  # each moves some of those levels' rows by 1 or more towards their outcome, and no other row
    unseen: Matrix  # orthonormal; all that moves no other row, such as a slope within one of those levels

    @cached_property
    def seen(self) -> Matrix:
        return complement(self.unseen)

    def sides(self, solution: Solution, block: Block) -> Vector:
        """For each fitted row, the sign of its infinite predictor, or zero where that is finite."""
        return _sides(self.escapes, solution, block)

    def affects(self, directions: Matrix) -> Mask:
        """Whether each of `directions @ effects` lacks a finite estimate."""
        lengths = np.linalg.norm(directions, axis=1)
        return np.asarray(np.linalg.norm(directions @ self.unseen, axis=1) > ROUNDING * lengths)

    def applied(self, directions: Matrix, estimate: Vector) -> Vector:
        """The limits of `directions @ effects`. One that is pulled both ways, or is free but not pulled, has none."""
        pulls = directions @ (self.escapes / np.linalg.norm(self.escapes, axis=0))
        noise = ROUNDING * np.linalg.norm(directions, axis=1)[:, None]
        up, down = (pulls > noise).any(axis=1), (pulls < -noise).any(axis=1)
        limits = np.select([up & ~down, down & ~up], [np.inf, -np.inf], np.nan)
        return np.where(self.affects(directions) & ~np.isnan(estimate), limits, estimate)

    def state(self) -> dict[str, Any]:
        return {
            "without_events": self.without_events,
            "only_events": self.only_events,
            "escape_count": self.escapes.shape[1],
            "escapes": self.escapes,
            "unseen_count": self.unseen.shape[1],
            "unseen": self.unseen,
        }

    @classmethod
    def restored(cls, state: State, rank: int) -> Limit:
        return cls(
            without_events=state.texts("without_events"),
            only_events=state.texts("only_events"),
            escapes=state.matrix("escapes", (rank, state.count("escape_count", low=1))),
            unseen=state.matrix("unseen", (rank, state.count("unseen_count", low=1, high=rank - 1))),
        )


def complement(columns: Matrix) -> Matrix:
    """Orthonormal columns at right angles to these independent ones."""
    return np.ascontiguousarray(np.linalg.qr(columns, mode="complete")[0][:, columns.shape[1] :])


def _sides(escapes: Matrix, solution: Solution, block: Block) -> Vector:
    moved = block.combine(solution.shifted_directions @ escapes.sum(axis=1, keepdims=True))[0]
    return np.asarray(np.sign(np.rint(moved)))


class _Cell(NamedTuple):
    term: int
    code: int
    side: int  # -1 without events, and 1 with only events


def limit_of(start: DesignFit, family: Family) -> Limit | None:
    """None if no level that has a mean of its own is all of one outcome, or if every row lies in such a level."""
    cells, solution = _Cells(start), start.least_squares
    indicators, escapes = np.zeros((start.rank, 0)), np.zeros((start.rank, 0))
    names: dict[int, list[str]] = {-1: [], 1: []}
    # Without the rows of one such level, another may be left with one outcome.
    while found := list(cells.spanned(cells.of_one_outcome(family, escapes))):
        remark = " (in the rows that remain)" if escapes.size else ""
        for cell, indicator in found:
            shared = indicator @ indicators / (indicator @ indicator)
            if not np.any(shared > 1 - ROUNDING):  # the cells of a level need no mention beside it
                names[cell.side].append(cells.name(cell) + remark)
            # Rows that it shares with a level of the other outcome must not be drawn away from theirs.
            escape = indicator + escapes[:, shared < -ROUNDING].sum(axis=1)
            indicators, escapes = np.column_stack([indicators, indicator]), np.column_stack([escapes, escape])
    if not escapes.size:
        return None

    def of_other_rows(rows: Rows) -> Matrix:
        block = start.shifted_block(rows)
        weights = np.where(_sides(escapes, solution, block), 0.0, 1.0 if rows.weights is None else rows.weights)
        return solution.products(block.holding(start.spec.size, 0.0, weights))[:-1, :-1]

    shares, axes = np.linalg.eigh(start.fold(of_other_rows, add, 8))
    unseen = np.ascontiguousarray(axes[:, shares < UNSEEN])
    if unseen.shape[1] in (0, start.rank):
        return None
    without_events, only_events = (list(dict.fromkeys(names[side])) for side in (-1, 1))
    return Limit(without_events, only_events, escapes=unseen @ (unseen.T @ escapes), unseen=unseen)


@dataclass(frozen=True)
class _Cells:
    """Those of each term that is made of factors. A column of two values, such as 0 and 1, counts as a factor."""

    start: DesignFit

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        fit, spec = self.start, self.start.spec
        numeric = [node for node in spec.formula.variables if isinstance(node, Name) and node.text not in spec.levels]

        def between(rows: Rows) -> Mask:
            return np.array([not np.isin(rows.scope.vector(node), fit.span(node.name)).all() for node in numeric], bool)

        found = {text: list(map(quoted, levels)) for text, levels in spec.levels.items()}
        have_more: Mask = fit.fold(between, or_)
        for node, has_more in zip(numeric, have_more, strict=True):
            if not has_more:
                found[node.text] = [f"{value:.15g}" for value in fit.span(node.name)]
        return found

    @cached_property
    def terms(self) -> list[Sequence[Node]]:
        return [term for term in self.start.spec.formula.terms if all(node.text in self.levels for node in term)]

    def shape(self, term: Sequence[Node]) -> list[int]:
        return [len(self.levels[node.text]) for node in term]

    def codes(self, rows: Rows) -> list[Indices]:
        """Each row's cell in each term."""

        def own(node: Node) -> Indices:
            if isinstance(node, Name) and node.text not in self.start.spec.levels:
                return (rows.scope.vector(node) > self.start.span(node.name)[0]).astype(np.intp)
            return self.start.spec.level_codes(node, rows.scope)

        return [np.asarray(np.ravel_multi_index(list(map(own, term)), self.shape(term))) for term in self.terms]

    def name(self, cell: _Cell) -> str:
        term = self.terms[cell.term]
        places = np.unravel_index(cell.code, self.shape(term))
        return " with ".join(
            f"{node.text} is {self.levels[node.text][at]}" for node, at in zip(term, places, strict=True)
        )

    def of_one_outcome(self, family: Family, escapes: Matrix) -> list[_Cell]:
        """Among the rows that `escapes` leave."""
        fit = self.start

        def counts(rows: Rows) -> list[Matrix]:
            observed, codes = fit.spec.response(rows.scope).copy(), self.codes(rows)
            left = _sides(escapes, fit.least_squares, fit.shifted_block(rows)) == 0
            masks = [left, *(left & (observed == end) for end in family.limits)]
            return [
                np.array([np.bincount(own[mask], minlength=prod(self.shape(term))) for mask in masks], float)
                for term, own in zip(self.terms, codes, strict=True)
            ]

        tables = fit.fold(counts, lambda a, b: list(map(add, a, b, strict=True)), 8 + len(self.terms))
        return [
            _Cell(term, int(code), side=1 if end else -1)
            for term, (total, *at_ends) in enumerate(tables)
            for end, at_end in zip(family.limits, at_ends, strict=True)
            for code in np.flatnonzero((total > 0) & (at_end == total))
        ]

    def spanned(self, cells: Sequence[_Cell]) -> Iterator[tuple[_Cell, Vector]]:
        """The cells that the model can move by themselves, with the effects that move each by 1 towards its side."""
        if not cells:
            return
        fit = self.start

        def products(rows: Rows) -> Matrix:
            codes = self.codes(rows)
            inside = np.array([codes[cell.term] == cell.code for cell in cells], float)
            if rows.weights is not None:
                inside *= rows.weights
            return np.vstack([fit.shifted_block(rows).cross(inside), inside.sum(axis=1)])

        sums = fit.fold(products, add, len(cells) + len(self.terms))
        for cell, effects, weight in zip(
            cells, sums[:-1].T @ fit.least_squares.shifted_directions, sums[-1], strict=True
        ):
            if effects @ effects > (1 - ROUNDING) * weight:
                yield cell, cell.side * effects
