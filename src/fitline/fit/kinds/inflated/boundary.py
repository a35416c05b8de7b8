"""Maxima at infinity, where some rows have no extra zeros, only extra zeros, or a mean of zero."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.design.reader import Rows
from fitline.errors import counted, listing
from fitline.fit.kinds.inflated.problem import Prepared, Problem
from fitline.fit.saving.state import State
from fitline.spelling import option, option_name

INVOLVED = 1e-3  # the share of a combination that must lie along the flat directions for it to depend on them
FAR = 10.0  # a predictor beyond this, which the likelihood does not hold back, is on its way to infinity
MOST_EDGES = 400


@dataclass(frozen=True)
class Boundary:
    flat: Matrix  # orthonormal directions along which the likelihood no longer changes
    ends: Vector  # for each coefficient that depends on them: infinite, or missing if it is undetermined
    never: int  # how many rows have no chance of an extra zero
    always: int  # how many are certain to be one
    empty: int  # how many have counts whose mean is zero

    def affects(self, directions: Matrix) -> Mask:
        return _along(self.flat, directions)

    def note(self, names: list[str], rows: int) -> str:
        if self.never == rows:
            opening = (
                "There are no excess zeros: the counts alone explain them all, so the chance of an extra zero is "
                f"estimated as 0. The other estimates are those of a fit without {option('zeros')}."
            )
        elif self.never or self.always:
            ends = [f"{end} in {counted(count, 'row')}" for end, count in enumerate((self.never, self.always)) if count]
            opening = f"The zeros show separation: the chance of an extra zero is estimated as {listing(ends)}."
        elif self.empty:
            opening = f"The mean is estimated as 0 in {counted(self.empty, 'row')}, whose counts are all zero."
        else:
            opening = "These data cannot tell the extra zeros from those of the counts."
        advice = (
            f" Try fewer terms in {option_name('zeros')}."
            if self.never < rows and (self.never or not self.empty)
            else ""
        )
        return (
            f"{opening} That leaves {listing(names[:10], len(names))} without a finite estimate, standard error or "
            f"Wald test.{advice}"
        )

    def state(self) -> dict[str, Any]:
        return vars(self) | {"directions": self.flat.shape[1]}

    @classmethod
    def restored(cls, state: State, size: int, coefficients: int) -> Boundary:
        return cls(
            flat=state.matrix("flat", (size, state.count("directions", low=1, high=size))),
            ends=state.vector("ends", coefficients, finite=False),
            **{name: state.count(name) for name in ("never", "always", "empty")},
        )


def _along(flat: Matrix, directions: Matrix) -> Mask:
    return np.asarray(np.linalg.norm(directions @ flat, axis=1) > INVOLVED * np.linalg.norm(directions, axis=1))


def boundary_of(problem: Problem, point: Vector, flat: Matrix) -> Boundary:
    parts = problem.parts

    def of_rows(rows: Prepared) -> tuple[Vector, Matrix]:
        found, counts, edges = parts.distribution(rows, point), [], []
        for columns, place, predictor, side in (
            (rows.columns[1], parts.of_zeros, found.log_odds, -1),
            (rows.columns[1], parts.of_zeros, found.log_odds, 1),
            (rows.columns[0], parts.of_counts, found.log_mean, -1),
        ):
            running = _along(flat[place], columns.T) & (side * predictor > FAR)
            counts.append(running.sum())
            edges.append(side * columns.T[running] @ flat[place])
        return np.array(counts), _outermost(np.vstack(edges))

    def step(rows: Rows) -> tuple[Vector, Matrix]:
        return of_rows(parts.prepared(rows))

    (never, always, empty), edges = problem.fit.fold(
        step, lambda a, b: (a[0] + b[0], _outermost(np.vstack([a[1], b[1]]))), 2 * parts.size
    )
    ends = np.full(len(parts.directions), np.nan)
    for at in np.flatnonzero(_along(flat, parts.directions)):
        ends[at] = _end(edges, parts.directions[at] @ flat)
    return Boundary(flat, ends, never=int(never), always=int(always), empty=int(empty))


def _outermost(edges: Matrix) -> Matrix:
    """The distinct directions or, of very many, those that lie farthest out in some seeded directions."""
    edges = np.unique(np.round(edges / np.linalg.norm(edges, axis=1, keepdims=True), 7), axis=0)
    if len(edges) <= MOST_EDGES:
        return edges
    probes = np.random.default_rng(0).normal(size=(edges.shape[1], MOST_EDGES))
    return np.asarray(edges[np.unique((edges @ probes).argmax(axis=0))])


def _end(edges: Matrix, direction: Vector) -> float:
    """A coefficient is infinite if it is a positive combination of predictors that are."""
    from scipy.optimize import nnls

    for sign in (-1, 1) if len(edges) else ():
        if nnls(edges.T, sign * direction / np.linalg.norm(direction))[1] < INVOLVED:
            return sign * np.inf
    return np.nan
