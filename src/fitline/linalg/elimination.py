"""From cross products, what remains of each column once the earlier ones are projected out."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Matrix, Vector

RESOLUTION = 1e-13  # a squared remainder below this share of the squares that cancel in it is rounding noise


@dataclass(frozen=True, slots=True)
class Elimination:
    """Column j of `recipes`, a unit upper triangle, combines columns 0..j into the remainder of column j."""

    recipes: Matrix
    lengths: Vector  # of the remainders; zero for a column that is aliased or not yet resolved
    loss: Vector  # the factor by which rounding in the products is magnified; infinite if not resolved, 0 if aliased
    cholesky: Matrix | None = None  # the products' upper factor, if LAPACK found it on the way


def eliminate(gram: Matrix, basis: Matrix | None, rounding: Vector) -> Elimination:
    """Eliminate in column order, so that the later of two aliased columns is the one left out.

    `gram` holds the products of the data's columns after they were combined by `basis`. A column is aliased when its
    remainder is within the `rounding` of the data's columns that make it up. A further last axis on all arguments
    holds many problems, solved at once.
    """
    if gram.ndim > 2:
        return column_by_column(gram, basis, rounding)
    r, failed = lapack.dpotrf(gram)
    if not failed:
        unit = lapack.dtrtri(r)[0]
        loss = np.dot(gram.diagonal(), unit * unit)
        noise = np.dot(rounding, np.abs(unit if basis is None else basis @ unit))
        if loss.max() * RESOLUTION < 1 and noise.max() < 1:
            lengths = r.diagonal()
            return Elimination(unit / unit.diagonal(), lengths, loss, np.ascontiguousarray(r))
    return column_by_column(gram, basis, rounding)


def column_by_column(gram: Matrix, basis: Matrix | None, rounding: Vector) -> Elimination:
    """As `eliminate`, for any rank and any number of problems."""
    squares = np.einsum("ii...->i...", gram)
    recipes, unit = np.zeros(gram.shape), np.zeros(gram.shape)  # both transposed, so that each step writes one row
    lengths, loss = np.zeros(squares.shape), np.zeros(squares.shape)
    with np.errstate(all="ignore"):
        for j in range(len(gram)):
            projections = np.einsum("ik...,k...->i...", unit[:j, :j], gram[j, :j])
            recipe = recipes[j, : j + 1]
            recipe[:j], recipe[j] = -np.einsum("ik...,i...->k...", unit[:j, :j], projections), 1
            square = squares[j] - np.sum(projections**2, axis=0)
            cancelled = np.sum(recipe**2 * squares[: j + 1], axis=0)
            in_data = recipe if basis is None else np.einsum("ik...,k...->i...", basis[: j + 1, : j + 1], recipe)
            noise = np.sum(rounding[: j + 1] * np.abs(in_data), axis=0)
            aliased = np.maximum(square, 0) + RESOLUTION * cancelled <= noise**2
            kept = ~aliased & (square > RESOLUTION * cancelled)
            lengths[j] = np.where(kept, np.sqrt(square), 0)
            loss[j] = np.where(kept, cancelled / square, np.where(aliased, 0, np.inf))
            unit[j, : j + 1] = recipe / np.where(kept, lengths[j], np.inf)
    return Elimination(recipes.swapaxes(0, 1), lengths, loss)
