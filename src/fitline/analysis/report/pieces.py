"""A column that the formula breaks at thresholds, as in I(x > 5) or pmax(x - 5, 0): what holds between them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from fitline.analysis.marginal.averages import averaged
from fitline.analysis.marginal.grid import Grid
from fitline.arrays import Matrix
from fitline.design.formula.nodes import Call, Chain, Constant, Node, column_names

BREAKING = {"pmin", "pmax", "abs", "cut", "factor", "<", "<=", ">", ">=", "==", "!=", "%in%", "%%", "%/%"}
MOST_THRESHOLDS, MOST_PIECES = 20, 4
EDGE = 1e-7  # of a stretch's width
SHARES = np.array([EDGE, 0.03, 0.11, 0.23, 0.37, 0.5, 0.61, 0.79, 0.93, 1 - EDGE])  # uneven, to miss no period


type Values = Mapping[str, Sequence[Any]]


@dataclass(frozen=True, slots=True)
class Piece:
    """An open stretch on which the predictor's columns are straight, or one value."""

    low: float
    high: float
    first: Matrix  # the columns at its two ends
    last: Matrix

    @property
    def is_point(self) -> bool:
        return self.low == self.high

    def holds(self, value: float) -> bool:
        return value == self.low if self.is_point else self.low < value < self.high

    @property
    def slope(self) -> Matrix:
        return (self.last - self.first) / ((self.high - self.low) * (1 - 2 * EDGE))

    def jump_to(self, above: Piece) -> Matrix:
        """From this stretch to the next, at the threshold between them."""
        start = self.last + self.slope * EDGE * (self.high - self.low)
        end = above.first - above.slope * EDGE * (above.high - above.low)
        return np.where(np.isclose(start, end, rtol=1e-9, atol=1e-9), 0.0, end - start)


def _breaks(node: Node) -> bool:
    if isinstance(node, Call):
        return node.function in BREAKING
    return isinstance(node, Chain) and not BREAKING.isdisjoint(node.operators)


def breaking_nodes(grid: Grid, name: str) -> list[Node]:
    variables = [node for term in grid.fit.spec.formula.terms for node in term]
    return [node for one in variables for node in one.walk() if _breaks(node) and name in column_names(node)]


def pieces_of(grid: Grid, name: str, kept: Values, fixed: Values) -> list[Piece]:
    """The formula's numbers are tried as thresholds. There are no pieces unless all is straight between them."""

    def columns(values: list[float]) -> Matrix:
        found = averaged(grid, {**kept, name: values}, fixed)
        found[-1] = 0  # the offset's
        return found

    low, high = grid.fit.span(name)
    constants = [node for one in breaking_nodes(grid, name) for node in one.walk() if isinstance(node, Constant)]
    numbers = {sign * node.value for node in constants if isinstance(node.value, float) for sign in (1, -1)}
    ends = sorted({low, high} | {number for number in numbers | {0.0} if low < number < high})
    if len(ends) > MOST_THRESHOLDS:
        return []
    at_ends = columns(ends)
    points = [Piece(end, end, at_ends[:, [at]], at_ends[:, [at]]) for at, end in enumerate(ends)]
    found = points[:1]
    for start, end in pairwise(points):
        inside = columns(list(start.low + SHARES * (end.low - start.low)))
        first, last = inside[:, :1], inside[:, -1:]
        if not same(inside, first + (last - first) * (SHARES - EDGE) / (1 - 2 * EDGE)):
            return []
        found += [Piece(start.low, end.low, first, last), end]
    return found


def same(first: Matrix, second: Matrix) -> bool:
    return bool(np.allclose(first, second, rtol=1e-9, atol=1e-12))


def grouped(pieces: Sequence[Piece], value: Callable[[Piece], Matrix]) -> list[list[Piece]]:
    groups: list[list[Piece]] = []
    for piece in pieces:
        if own := next((group for group in groups if same(value(group[0]), value(piece))), None):
            own.append(piece)
        else:
            groups.append([piece])
    return groups


def steps_of(grid: Grid, name: str) -> list[list[Piece]]:
    """The ranges that the model treats as levels, if it knows no more of this number than that."""
    if len(grid.values(name)) > 1 or name in grid.levels or not breaking_nodes(grid, name):
        return []
    pieces = pieces_of(grid, name, {}, {})
    groups = grouped(pieces, lambda one: one.first)
    in_steps = all(same(one.first, one.last) for one in pieces)
    return groups if in_steps and 1 < len(groups) <= MOST_PIECES else []


def where(grid: Grid, name: str, label: str, every: Sequence[Piece], chosen: Sequence[Piece]) -> str:
    """The chosen pieces as inequalities."""
    taken = {(one.low, one.high) for one in chosen}
    runs = [list(run) for is_in, run in groupby(every, lambda one: (one.low, one.high) in taken) if is_in]
    each = []
    for run in runs:
        first, last = run[0], run[-1]
        low, high = grid.shown(name, first.low), grid.shown(name, last.high)
        below = f"{label} {'≤' if last.is_point else '<'} {high}"
        if first.low == last.high:
            each.append(f"{label} = {low}")
        elif first is every[0]:
            each.append(below)
        elif last is every[-1]:
            each.append(f"{label} {'≥' if first.is_point else '>'} {low}")
        else:
            each.append(f"{low} {'≤' if first.is_point else '<'} {below}")
    return " or ".join(each)
