"""From the products of the columns' estimated remainders to better ones, for one problem or a last axis of many."""

from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.linalg import exact
from fitline.linalg.elimination import Elimination, eliminate


@dataclass(frozen=True, slots=True)
class Refinement:
    recipes: Matrix  # from the data's columns
    recipes_low: Matrix  # what `recipes` lost in rounding
    step: Elimination  # of the estimated remainders
    cancellation: Vector  # the factor by which the data's squares exceed a remainder's, at worst


def refine(among: Matrix, *, basis: Matrix, squares: Vector, rounding: Vector) -> Refinement:
    """`among` holds the products of the data's columns combined by `basis`; `squares` are those of the columns."""
    step = eliminate(among, basis, rounding)
    correction = step.recipes.copy()
    np.einsum("ii...->i...", correction)[:] = 0
    recipes, low = exact.two_sum(basis, transposed_product(basis.swapaxes(0, 1), correction))
    cancellation = np.einsum("i...,ij...->j...", squares, unit_recipes(recipes, step.lengths) ** 2).max(axis=0)
    return Refinement(recipes=recipes, recipes_low=low, step=step, cancellation=cancellation)


def projections(recipes: Matrix, lengths: Vector, products: Matrix) -> Matrix:
    """R: the projection of each of the data's columns on each remainder."""
    r = transposed_product(unit_recipes(recipes, lengths), products)
    at = np.arange(len(r))
    r[at[:, None] > at] = 0
    r[at, at] = lengths
    return r


def unit_recipes(recipes: Matrix, lengths: Vector) -> Matrix:
    """The recipes for remainders of length 1, and zero for aliased columns."""
    return np.asarray(recipes / np.where(lengths > 0, lengths, np.inf))


def transposed_product(first: Matrix, second: Matrix) -> Matrix:
    """`first.T @ second`, for each problem."""
    product: Matrix = np.dot(first.T, second) if first.ndim == 2 else np.einsum("kig,kjg->ijg", first, second)
    return product
