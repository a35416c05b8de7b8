"""The degrees of freedom of an estimated covariance, which may differ from one combination to another.

The covariance of q combinations is matched to a Wishart law by its mean and its total variance (Pustejovsky and Tipton
2018). For one combination this is Satterthwaite's approximation.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.errors import ModelError

CELLS = 2_000_000  # of a scratch array
EXACT_PRODUCTS = 2e10  # beyond this much work, the pairs of the smallest clusters are sampled


class Freedom(ABC):
    """Each row of `directions` is a combination of the coordinates."""

    @abstractmethod
    def of_each(self, directions: Matrix) -> Vector: ...

    @abstractmethod
    def of_all(self, directions: Matrix) -> float: ...


@dataclass(frozen=True, slots=True)
class Wishart(Freedom):
    """A mean of independent squares."""

    df: float

    def of_each(self, directions: Matrix) -> Vector:
        return np.full(len(directions), float(self.df))

    def of_all(self, directions: Matrix) -> float:
        return self.df


@dataclass(frozen=True, slots=True)
class ClusterMoments(Freedom):
    """For few coordinates: the variance is a quadratic form in the products of the directions."""

    mean: Matrix
    variance: Matrix  # a row and a column for each pair of coordinates

    @classmethod
    def of(cls, seen: Matrix, pulls: Matrix) -> ClusterMoments:
        """From two matrices for each cluster: its share of the mean, and a root of its products with other clusters."""
        size = seen.shape[1]
        first, second = np.triu_indices(size)
        place = np.zeros((size, size), np.intp)
        place[first, second] = place[second, first] = np.arange(len(first))

        def moments(symmetric: Matrix) -> Matrix:
            halves = symmetric.reshape(len(symmetric), -1).take(first * size + second, axis=1)
            return np.asarray((halves.T @ halves)[place][:, :, place])

        across = moments(pulls).transpose(0, 2, 1, 3).reshape(size**2, size**2)
        all_pairs = (across @ across).reshape((size,) * 4).transpose(0, 2, 1, 3)
        products = moments(seen) + all_pairs - moments(pulls @ pulls)
        variance = products + products.transpose(0, 3, 2, 1)
        variance = variance + variance.transpose(1, 0, 2, 3)
        variance = (variance + variance.transpose(0, 1, 3, 2))[first, second][:, first, second]
        repeats = np.where(first == second, 0.5, 1)
        variance *= np.outer(repeats, repeats)
        return cls(seen.sum(axis=0), (variance + variance.T) / 2)

    def of_each(self, directions: Matrix) -> Vector:
        first, second = np.triu_indices(len(self.mean))
        found, step = np.empty(len(directions)), CELLS // len(first)
        for start in range(0, len(directions), step):
            some = directions[start : start + step]
            some = some / np.sqrt(np.sum(some @ self.mean * some, axis=1, keepdims=True))
            products = some[:, first] * some[:, second]
            found[start : start + step] = 2 / np.sum(products @ self.variance * products, axis=1)
        return found

    def of_all(self, directions: Matrix) -> float:
        standard = _standardised(directions, self.mean)
        products = (standard.T @ standard)[np.triu_indices(len(self.mean))]
        return float(len(directions) * (len(directions) + 1) / (products @ self.variance @ products))


@dataclass(frozen=True, slots=True)
class ClusterAxes(Freedom):
    """For many coordinates: the eigenvectors of each cluster's products, and what becomes of their eigenvalues."""

    axes: Matrix  # clusters by eigenvectors by coordinates
    seen: Matrix
    pulls: Matrix

    def of_each(self, directions: Matrix) -> Vector:
        clusters, count, size = self.axes.shape
        found, step = np.empty(len(directions)), max(CELLS // (clusters * size), 1)
        for start in range(0, len(directions), step):
            along = (directions[start : start + step] @ self.axes.reshape(-1, size).T).reshape(-1, clusters, count)
            own, pulled = np.sum(along**2 * self.seen, axis=2), along * self.pulls
            roots = np.ascontiguousarray((pulled.transpose(1, 0, 2) @ self.axes).transpose(1, 0, 2))
            pairs = roots @ roots.mT if clusters < size else roots.mT @ roots
            others = np.sum(pairs**2, axis=(1, 2)) - np.sum(np.sum(pulled**2, axis=2) ** 2, axis=1)
            found[start : start + step] = own.sum(axis=1) ** 2 / (np.sum(own**2, axis=1) + others)
        return found

    def of_all(self, directions: Matrix) -> float:
        clusters, count, size = self.axes.shape
        flat = self.axes.reshape(-1, size)
        along = self.axes @ _standardised(directions, (flat.T * self.seen.ravel()) @ flat).T
        own = along @ along.mT * self.seen[:, None, :]
        variance, pulled = _spread(own).sum(), along * self.pulls[:, :, None]
        largest = np.argsort(-np.sum(pulled**2, axis=(1, 2)), kind="stable")
        exact = max(int(EXACT_PRODUCTS / (4 * clusters * count**2 * size)), 4)
        shares = [*largest[:exact, None], *np.array_split(largest[exact:], exact)]
        for share in filter(len, shares):
            one = share[len(share) // 2]
            pairs = _spread((self.axes @ self.axes[one].T).mT @ (pulled @ pulled[one].T))
            variance += len(share) * np.delete(pairs, one).sum()
        return float(len(directions) * (len(directions) + 1) / variance)


@dataclass(frozen=True, slots=True)
class Listed(Freedom):
    """What a file keeps of `ClusterAxes`, which would give away the clusters' rows."""

    coefficients: Matrix
    df: Vector
    overall: Matrix  # the directions of the test of the whole model
    overall_df: float

    def of_each(self, directions: Matrix) -> Vector:
        _require_same(directions, self.coefficients)
        return self.df.copy()

    def of_all(self, directions: Matrix) -> float:
        _require_same(directions, self.overall)
        return self.overall_df


def _require_same(asked: Matrix, known: Matrix) -> None:
    if not np.array_equal(asked, known, equal_nan=True):
        raise ModelError(
            "With this many coefficients, the degrees of freedom of clustered errors need the clusters' rows, which a "
            "saved model does not hold. Fit the model again, or save it with 'CR1' errors."
        )


def _standardised(directions: Matrix, mean: Matrix) -> Matrix:
    """Combinations with the same span, whose estimated covariance has the identity for its mean."""
    orthonormal = np.linalg.qr(directions.T)[0].T
    values, vectors = np.linalg.eigh(orthonormal @ mean @ orthonormal.T)
    return np.asarray((vectors / np.sqrt(values)).T @ orthonormal)


def _spread(products: Matrix) -> Vector:
    return np.asarray(np.einsum("gij,gji->g", products, products) + np.einsum("gii->g", products) ** 2)
