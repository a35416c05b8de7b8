"""Least squares without a fold, from the whole fit less that fold's products. It equals a refit."""

from collections.abc import Callable
from operator import add
from typing import NamedTuple

import numpy as np

from fitline.analysis.validation.folds import Folds, folds_of
from fitline.analysis.validation.scores import Errors
from fitline.arrays import Matrix
from fitline.design.reader import Rows
from fitline.design.transforms import Transform
from fitline.fit.least_squares import LeastSquares
from fitline.fit.model import Model
from fitline.fit.passes.blocks import UNCHANGED
from fitline.inference.influence import leverage

LEAST_LEFT = 1e-3  # a fold that leaves less of some direction would cost digits, and is fitted anew
SCRATCH = 4  # copies of a block that a step makes
MOST_CELLS = 30_000_000  # of all the folds' products


def can_downdate(fit: LeastSquares, folds: Folds) -> bool:
    """A design that learns from the rows differs from fold to fold."""
    return not fit.spec.learnt and (folds.of_single_rows or folds.count * fit.spec.width**2 <= MOST_CELLS)


class Downdated(NamedTuple):
    fit: LeastSquares  # on rows that are known to be the fitted ones
    fill: Callable[[Rows, Matrix], None]  # writes the rows' response, and their prediction from the other folds
    doubtful: set[int]  # the folds that need a refit; complete once a pass has ended

    def errors(self, transform: Transform) -> Errors:
        def step(rows: Rows) -> Errors:
            self.fill(rows, values := np.empty((2, rows.tally.used)))
            return Errors.of(*transform.back(values))

        return self.fit.fold(step, Errors.merge, SCRATCH * self.fit.spec.width)

    def values(self, fit: Model, transform: Transform) -> Matrix:
        """`fit` is the one as given, which checks its rows again."""
        return transform.back(fit.per_input_row(2, self.fill, SCRATCH * fit.spec.width))


def downdated(fit: LeastSquares, folds: Folds) -> Downdated:
    return _without_each_row(fit, folds) if folds.of_single_rows else _without_each_fold(fit, folds)


def _without_each_row(fit: LeastSquares, folds: Folds) -> Downdated:
    doubtful: set[int] = set()

    def fill(rows: Rows, out: Matrix) -> None:
        own, found = folds_of(folds, rows), fit.linearised(rows)
        left = 1 - leverage(found.basis)
        out[0] = found.observed
        np.subtract(found.observed, found.residuals / left, out=out[1])
        doubtful.update(own[left < LEAST_LEFT].tolist())

    return Downdated(fit.verified(), fill, doubtful)


def _without_each_fold(fit: LeastSquares, folds: Folds) -> Downdated:
    solution, rank = fit.solution, fit.rank

    def products(rows: Rows) -> Matrix:
        return solution.products_by_group(fit.shifted_block(rows), folds_of(folds, rows), folds.count)

    unverified = fit.on(fit.source)
    of_folds = unverified.fold(products, add, SCRATCH * fit.spec.width)
    fit = unverified if _add_up(of_folds, solution.rss) else fit.verified()
    left = np.eye(rank) - of_folds[:, :-1, :-1]
    doubtful = np.linalg.eigvalsh(left).min(axis=1, initial=1) < LEAST_LEFT
    left[doubtful] = np.eye(rank)
    moves = np.linalg.solve(left, of_folds[:, :-1, -1:])[:, :, 0].T
    residual_recipes = solution.residual_recipe + solution.shifted_directions @ moves

    def fill(rows: Rows, out: Matrix) -> None:
        own = folds_of(folds, rows)
        out[0] = fit.spec.response(rows.scope)
        block = fit.shifted_block(rows)
        if folds.count <= 2 * fit.spec.width:
            residuals = block.combine(residual_recipes).take(own * np.intp(len(own)) + np.arange(len(own)))
        else:
            residuals = np.einsum("in,in->n", block.filled(), residual_recipes.take(own, axis=1))
        np.subtract(out[0], residuals, out=out[1])

    return Downdated(fit, fill, set(np.flatnonzero(doubtful).tolist()))


def _add_up(of_folds: Matrix, rss: float) -> bool:
    """Whether the folds' products are the fit's, which shows without a further pass that the rows are unchanged."""
    squares = np.append(np.ones(of_folds.shape[1] - 1), rss)
    departures = np.abs(of_folds.sum(axis=0) - np.diag(squares))
    return bool((departures <= UNCHANGED * np.sqrt(np.outer(squares, squares))).all())
