"""The rows of a model whose smooths and groups are all integrated out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import TypeVar

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.fit.kinds.gam.parameters import Parameters
from fitline.fit.kinds.gam.precision import GroupProducts, Precision, Products, transformed
from fitline.fit.kinds.gam.quadratic import Quadratic
from fitline.fit.mixed.columns import RandomColumns
from fitline.fit.mixed.laplace import Laplace, Mode, Pairs
from fitline.linalg import threads

Folded = TypeVar("Folded")


@dataclass(frozen=True, eq=False)
class AllColumns:
    dense: Matrix  # a row for each
    groups: RandomColumns | None
    prior: Vector

    def _fold(self, step: Callable[[slice], Folded], merge: Callable[[Folded, Folded], Folded]) -> Folded:
        return threads.fold(step, merge, threads.windows(0, self.dense.shape[1], 4 * len(self.dense)))

    def times(self, effects: Vector) -> Vector:
        own = effects[: len(self.dense)]
        found = np.concatenate(self._fold(lambda rows: [own @ self.dense[:, rows]], add))
        return found + self.groups.times(effects[len(self.dense) :]) if self.groups else found

    def sums(self, values: Vector) -> Vector:
        dense = self._fold(lambda rows: self.dense[:, rows] @ values[rows], add)
        return np.append(dense, self.groups.sums(values) if self.groups else [])

    def products(self, weights: Vector) -> Products:
        def step(rows: slice) -> Matrix:
            columns, own = self.dense[:, rows], weights[rows]
            if own.min() < 0:
                return np.asarray(np.dot(columns * own, columns.T))
            weighted = columns * np.sqrt(own)
            return np.asarray(np.dot(weighted, weighted.T))

        dense = self._fold(step, add)
        if self.groups is None:
            return Products(dense)
        across = np.array([self.groups.sums(column * weights) for column in self.dense])
        return Products(dense, GroupProducts(self.groups.pattern, self.groups.products(weights), across))

    def transformed(self, matrices: Sequence[Matrix], effects: Matrix) -> Matrix:
        return transformed(self.groups.pattern if self.groups else None, matrices, effects)

    def factored(self, products: Products, roots: Sequence[Matrix]) -> Precision:
        return Precision(products, roots, self.prior)

    def variances(self, roots: Sequence[Matrix], inverse: Precision) -> Vector:
        """Of each row's predictor."""
        left, found = self.dense, np.zeros(self.dense.shape[1])
        if self.groups:
            left = self.dense - np.array(list(map(self.groups.times, inverse.fits)))
            found = self.groups.variances(roots[1:], inverse.group_inverse)

        def step(rows: slice) -> None:
            whitened = np.dot(inverse.root.T, left[:, rows])
            found[rows] += np.einsum("kn,kn->n", whitened, whitened)

        self._fold(step, lambda *_: None)
        return found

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
