"""The state of a least-squares problem, and the passes that make it as accurate as the data allow.

Cross products lose digits in each column that the earlier ones nearly explain. Such a column is replaced by its
estimated remainder, computed from the rows, and the products of that are taken in a further pass.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.errors import ModelError
from fitline.linalg import exact
from fitline.linalg.block import Block, self_products
from fitline.linalg.elimination import eliminate
from fitline.linalg.refinement import projections, refine

# Sums a step over fresh blocks of all the rows. The number says how many further dense columns the step makes.
type Sweep = Callable[[Callable[[Block], Matrix], int], Matrix]

SMALL_CELLS = 50_000  # a problem this small can afford every digit
SMALL_LOSS = 1e3  # keeps 13 digits
LARGE_LOSS = 1e4  # keeps 12 digits
EXTENDED_LOSS = 1e12  # beyond this, remainders computed in float64 keep fewer than 10 digits
MOST_PASSES = 12  # each gains about six digits; three serve NIST's hardest set


@dataclass(frozen=True, slots=True)
class Triangle:
    """All that least squares needs from some rows: the QR factorisation of their columns less `shift`, without Q.

    A non-zero shift means that column 0 is the constant. Rows of `r` are zero for aliased columns.
    """

    r: Matrix
    recipes: Matrix  # column j combines the shifted columns into what remains of column j
    recipes_low: Matrix | None  # what `recipes` lost in rounding, where a further pass found it
    shift: Vector
    rounding: Vector  # the length of the error that each column may carry from being stored as floats
    rows: int

    def merge(self, other: Triangle) -> Triangle:
        """The state of both sets of rows together; order does not matter."""
        if not self.rows or not other.rows:
            return self if self.rows else other
        moved = other.r + np.outer(other.r[:, 0], other.shift - self.shift)
        stacked = np.hstack([self.r.T, moved.T])
        rounding = np.hypot(self.rounding, other.rounding)
        return of_columns(stacked, self.shift, rounding, self.rows + other.rows)

    def combined(self, columns: Matrix) -> Triangle:
        """The state of other columns, each a combination of these. With a shift, the constant must stay the first."""
        return of_columns((self.r @ columns).T, self.shift @ columns, self.rounding @ np.abs(columns), self.rows)


def of_columns(columns: Matrix, shift: Vector, rounding: Vector, rows: int) -> Triangle:
    """The state of a small matrix, given transposed and already shifted, that stands for `rows` rows."""

    def sweep(step: Callable[[Block], Matrix], _: int) -> Matrix:
        return step(Block.of(columns.copy()))

    r, recipes, low = _factor(self_products(columns), np.zeros(len(shift)), rounding, columns.shape[1], sweep)
    return Triangle(r, recipes, low, shift, rounding, rows)


def of_products(gram: Matrix, shift: Vector, precision: Vector, rows: int, sweep: Sweep) -> Triangle:
    """The state of the rows that `sweep` visits, given the weighted products of their shifted columns."""
    rounding = precision * stored_lengths(gram[0], gram.diagonal(), shift)
    r, recipes, low = _factor(gram, shift, rounding, rows, sweep)
    return Triangle(r, recipes, low, shift, rounding, rows)


def stored_lengths(first: Vector, squares: Vector, shift: Vector) -> Vector:
    """The columns' lengths before the shift, which may be too huge to square, from their products with column 0."""
    total = np.sqrt(first[0])
    means = first / (total + (total == 0))
    return np.asarray(np.hypot(np.sqrt(np.abs(squares - means * means)), means + shift * total))


def _factor(
    gram: Matrix, shift: Vector, rounding: Vector, rows: int, sweep: Sweep
) -> tuple[Matrix, Matrix, Matrix | None]:
    width = len(gram)
    small = rows * width <= SMALL_CELLS
    limit = SMALL_LOSS if small else LARGE_LOSS
    found = eliminate(gram, None, rounding)
    if found.loss.max() <= limit:
        r = projections(found.recipes, found.lengths, gram) if found.cholesky is None else found.cholesky
        return r, found.recipes, None

    recipes, replaced, extended = found.recipes, found.loss > limit, small
    for _ in range(MOST_PASSES):
        if extended:
            basis = recipes
            stacked = sweep(partial(_extended_products, shift, basis), 8 * width)
            with_data, among = stacked[:width], stacked[width:]
        else:
            basis = np.where(replaced, recipes, np.eye(width))
            stacked = sweep(partial(_remainder_products, shift, basis[:, replaced]), int(replaced.sum()))
            with_data = gram.copy()
            with_data[:, replaced] = stacked[:width]
            among = with_data.copy()
            among[replaced] = with_data[:, replaced].T
            among[np.ix_(replaced, replaced)] = stacked[width:]
        refined = refine(among, basis=basis, squares=gram.diagonal(), rounding=rounding)
        found, recipes = refined.step, refined.recipes
        if found.loss.max() > limit:
            replaced |= found.loss > limit
        elif extended or refined.cancellation <= EXTENDED_LOSS:
            return projections(found.recipes, found.lengths, with_data.T), recipes, refined.recipes_low
        else:
            extended = True
    raise ModelError("The terms are too close to collinear to be told apart. Centre the predictors, or drop some.")


def _remainder_products(shift: Vector, recipes: Matrix, block: Block) -> Matrix:
    """The remainders' products with the data's columns, stacked on their products with each other."""
    block = block.subtract(shift).weigh()
    remainders = block.combine(recipes)
    return np.vstack([block.cross(remainders), self_products(remainders)])


def _extended_products(shift: Vector, recipes: Matrix, block: Block) -> Matrix:
    """As `_remainder_products`, for all columns, with no digit lost to cancellation."""
    data, data_low = exact.two_sum(block.filled(), -shift[:, None])
    scales = exact.row_scales(data)
    high, low = exact.row_products((recipes * scales).T, 0.0, (data / scales).T, (data_low / scales).T)
    weighted, weighted_low = (high, low) if block.weights is None else (high * block.weights, low * block.weights)
    among = exact.row_products(high, low, weighted, weighted_low)[0]
    return np.vstack([np.dot(data, weighted.T), (among + among.T) / 2])
