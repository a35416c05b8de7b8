"""The rows of a model whose smooths and groups are all integrated out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, starmap
from operator import add

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.fit.kinds.gam.parameters import Parameters
from fitline.fit.kinds.gam.precision import GroupProducts, Precision, Products, transformed
from fitline.fit.kinds.gam.quadratic import Quadratic
from fitline.fit.mixed.columns import RandomColumns
from fitline.fit.mixed.laplace import Laplace, Mode, Pairs
from fitline.linalg import threads


class DenseColumns:
    """A row for each column. They stay in the blocks in which they were made, which BLAS can read without a copy."""

    def __init__(self, blocks: Sequence[Matrix]) -> None:
        edges = [0, *accumulate(block.shape[1] for block in blocks)]
        self.windows, self.size = list(starmap(slice, pairwise(edges))), len(blocks[0])
        self.blocks = dict(zip(edges[:-1], blocks, strict=True))

    def _fold[Folded](self, step: Callable[[Matrix, slice], Folded]) -> Folded:
        merge: Callable[[Folded, Folded], Folded] = add
        return threads.fold(lambda rows: step(self.blocks[rows.start], rows), merge, self.windows)

    def column(self, at: int) -> Vector:
        return np.concatenate([block[at] for block in self.blocks.values()])

    def times(self, effects: Vector) -> Vector:
        return np.concatenate(self._fold(lambda block, _: [np.dot(effects, block)]))

    def sums(self, values: Vector) -> Vector:
        return np.asarray(self._fold(lambda block, rows: np.dot(block, values[rows])))

    def squares(self, weights: Vector) -> Vector:
        return np.asarray(self._fold(lambda block, rows: np.einsum("kn,kn,n->k", block, block, weights[rows])))

    def products(self, weights: Vector) -> Matrix:
        def step(block: Matrix, rows: slice) -> Matrix:
            if weights[rows].min() < 0:
                return np.asarray(np.dot(block * weights[rows], block.T))
            weighted = block * np.sqrt(weights[rows])
            return np.asarray(np.dot(weighted, weighted.T))

        return self._fold(step)

    def variances(self, root: Matrix, less: Matrix | None = None) -> Vector:
        """Of each row, or of what `less` leaves of it, times coefficients whose covariance has this root."""

        def step(block: Matrix, rows: slice) -> list[Vector]:
            whitened = np.dot(root.T, block if less is None else block - less[:, rows])
            return [np.einsum("kn,kn->n", whitened, whitened)]

        return np.concatenate(self._fold(step))


@dataclass(frozen=True, eq=False)
class AllColumns:
    dense: DenseColumns
    groups: RandomColumns | None
    prior: Vector

    def times(self, effects: Vector) -> Vector:
        found = self.dense.times(effects[: self.dense.size])
        return found + self.groups.times(effects[self.dense.size :]) if self.groups else found

    def sums(self, values: Vector) -> Vector:
        return np.append(self.dense.sums(values), self.groups.sums(values) if self.groups else [])

    def products(self, weights: Vector) -> Products:
        dense = self.dense.products(weights)
        if self.groups is None:
            return Products(dense)
        across = np.array([self.groups.sums(self.dense.column(at) * weights) for at in range(self.dense.size)])
        return Products(dense, GroupProducts(self.groups.pattern, self.groups.products(weights), across))

    def transformed(self, matrices: Sequence[Matrix], effects: Matrix) -> Matrix:
        return transformed(self.groups.pattern if self.groups else None, matrices, effects)

    def factored(self, products: Products, roots: Sequence[Matrix]) -> Precision:
        return Precision(products, roots, self.prior)

    def variances(self, roots: Sequence[Matrix], inverse: Precision) -> Vector:
        """Of each row's predictor."""
        if self.groups is None:
            return self.dense.variances(inverse.root)
        fitted = np.array(list(map(self.groups.times, inverse.fits)))
        return self.dense.variances(inverse.root, less=fitted) + self.groups.variances(roots[1:], inverse.group_inverse)

    def root_slopes(
        self, products: Products, roots: Sequence[Matrix], inverse: Precision, pairs: Pairs
    ) -> list[Matrix]:
        return inverse.root_slopes(pairs)


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveLaplace(Laplace):
    """With no effect left among the parameters, the approximate likelihood is the restricted one (Wood 2011)."""

    random: AllColumns
    parameters: Parameters

    @property
    def count(self) -> int:
        return self.parameters.count

    def roots(self, point: Vector) -> list[Matrix]:
        return self.parameters.roots(point)

    def by_parameters(self, point: Vector, by_root: Sequence[Matrix]) -> Vector:
        return self.parameters.gradient(point, by_root)

    def working(self, mode: Mode) -> Quadratic:
        """The problem with the weights held as they are at the mode."""
        return Quadratic(
            parameters=self.parameters,
            prior=self.random.prior,
            products=mode.products,
            origin=self.random.transformed(mode.roots, mode.spherical),
            scores=mode.scores,
            deviance=0.0,
            df=None,
        )

    def foreseen(self, near: Mode, point: Vector) -> Vector:
        working = self.working(near)
        for change, distance in zip(near.changes, (point - near.point)[self.own], strict=True):
            working = replace(working, scores=working.scores + distance * self.random.sums(change.score))
        return working.solved(point).spherical
