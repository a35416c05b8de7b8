"""Some rows of a matrix whose columns are dense or, for large factors, indicators held as codes."""

from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, pairwise

import numpy as np

from fitline.arrays import Indices, Matrix, Vector

NARROW = 8  # up to this many columns, a product for each beats BLAS's symmetric kernel, which first copies them
FEW = 2  # the same, for its general kernel
TALL = 2048  # below this many rows, the cost of the further calls outweighs that
# What a call to BLAS for one group, and sorting one value into its group, cost in products summed by code.
CALL_PRODUCTS, SORT_PRODUCTS = 1000, 7


@dataclass(frozen=True, slots=True)
class Indicators:
    """Columns of which each row touches at most one: `positions[code]`, or none if its code is past the end."""

    positions: Indices
    codes: Indices
    values: Vector | None  # what the row holds there; None stands for ones

    def scaled(self, vector: Vector | None) -> Vector | None:
        """Each row's value times its entry of `vector`, where None stands for ones."""
        if vector is None or self.values is None:
            return self.values if vector is None else vector
        return self.values * vector

    def sums(self, vector: Vector | None) -> Vector:
        """These columns' products with `vector`."""
        size = len(self.positions)
        return np.bincount(self.codes, self.scaled(vector), size + 1)[:size].astype(float)

    def table(self, other: Indicators) -> Matrix:
        """These columns' products with the other's."""
        shape = (len(self.positions) + 1, len(other.positions) + 1)
        cells = np.bincount(self.codes * shape[1] + other.codes, self.scaled(other.values), shape[0] * shape[1])
        return cells.reshape(shape)[:-1, :-1].astype(float)


@dataclass(frozen=True, slots=True)
class Block:
    """Rows of a matrix of `width` columns, stored transposed so that each column is contiguous.

    A block is scratch space that belongs to the step it is handed to: `subtract` and `weigh` overwrite it.
    """

    width: int
    dense: Matrix
    positions: Indices  # the column that each row of `dense` holds
    sparse: tuple[Indicators, ...] = ()
    weights: Vector | None = None

    @classmethod
    def of(cls, columns: Matrix, weights: Vector | None = None) -> Block:
        """The block whose columns are the rows of `columns`."""
        return cls(len(columns), columns, np.arange(len(columns)), (), weights)

    @property
    def rows(self) -> int:
        return int(self.dense.shape[1])

    def dense_means(self) -> Vector:
        """The mean of each dense column, and zero for indicators, which a shift would fill in."""
        means = np.zeros(self.width)
        means[self.positions] = np.add.reduce(self.dense, axis=1) / max(self.rows, 1)
        return means

    def subtract(self, shift: Vector) -> Block:
        """Take `shift` from each row."""
        np.subtract(self.dense, shift[self.positions, None], out=self.dense)
        return self

    def holding(self, column: int, values: Vector | float, weights: Vector | None) -> Block:
        """The block with other values in one dense column, and other weights."""
        self.dense[np.searchsorted(self.positions, column)] = values
        return Block(self.width, self.dense, self.positions, self.sparse, weights)

    def weigh(self) -> Block:
        """Scale each row by the root of its weight, which makes weighted least squares ordinary."""
        if self.weights is None:
            return self
        roots = np.sqrt(self.weights)
        np.multiply(self.dense, roots, out=self.dense)
        sparse = tuple(Indicators(part.positions, part.codes, part.scaled(roots)) for part in self.sparse)
        return Block(self.width, self.dense, self.positions, sparse)

    def combine(self, recipes: Matrix) -> Matrix:
        """The matrix times `recipes`, transposed: one row of the result for each column of `recipes`."""
        result = _product(recipes[self.positions].T, self.dense)
        for part in self.sparse:
            padded = np.zeros((recipes.shape[1], len(part.positions) + 1))
            padded[:, :-1] = recipes[part.positions].T
            picked = padded.take(part.codes, axis=1)
            result += picked if part.values is None else picked * part.values
        return result

    def cross(self, vectors: Matrix) -> Matrix:
        """The product of each column with each row of `vectors`."""
        result = np.empty((self.width, len(vectors)))
        result[self.positions] = _product(vectors, self.dense.T).T
        for part in self.sparse:
            for at, vector in enumerate(vectors):
                result[part.positions, at] = part.sums(vector)
        return result

    def gram(self) -> Matrix:
        """The product of each column with each."""
        if not self.sparse:
            return self_products(self.dense)
        result = np.zeros((self.width, self.width))
        result[:, self.positions] = self.cross(self.dense)
        result[self.positions] = result[:, self.positions].T
        for part in self.sparse:
            result[part.positions, part.positions] = part.sums(part.values)
        for first, second in combinations(self.sparse, 2):
            table = first.table(second)
            result[np.ix_(first.positions, second.positions)] = table
            result[np.ix_(second.positions, first.positions)] = table.T
        return result

    def filled(self) -> Matrix:
        """Every column, dense."""
        if not self.sparse:
            return self.dense
        result = np.zeros((self.width + 1, self.rows))  # the spare row takes the codes that touch no column
        result[self.positions] = self.dense
        for part in self.sparse:
            targets = np.append(part.positions, self.width)[part.codes]
            result[targets, np.arange(self.rows)] = 1.0 if part.values is None else part.values
        return result[:-1]


def _product(left: Matrix, right: Matrix) -> Matrix:
    if len(left) > FEW or max(right.shape) < TALL:
        return np.asarray(np.dot(left, right))
    product = np.empty((len(left), right.shape[1]))
    for row, result in zip(left, product, strict=True):
        np.dot(row, right, out=result)
    return product


def self_products(vectors: Matrix) -> Matrix:
    """The product of each row with each."""
    # np.dot, unlike @, releases the GIL even when the result is small.
    count, length = vectors.shape
    if count > NARROW or length < TALL:
        products: Matrix = np.dot(vectors, vectors.T)
        return products
    products = np.empty((count, count))
    for at in range(count):
        products[at, : at + 1] = products[: at + 1, at] = np.dot(vectors[: at + 1], vectors[at])
    return products


def grouped_sums(vectors: Matrix, codes: Indices, count: int) -> Matrix:
    """Each row's sum within each of `count` groups."""
    return np.array([np.bincount(codes, vector, count) for vector in vectors], float).reshape(len(vectors), count)


def grouped_products(vectors: Matrix, codes: Indices, count: int) -> Matrix:
    """`self_products` within each of `count` groups, which make the last axis."""
    width = len(vectors)
    if width * width * len(codes) > CALL_PRODUCTS * count + SORT_PRODUCTS * width * len(codes):
        return _sorted_products(vectors, codes, count).transpose(1, 2, 0)
    products = np.zeros((width, width, count))
    scratch = np.empty(len(codes))
    for i, j in combinations_with_replacement(range(width), 2):
        products[i, j] = products[j, i] = np.bincount(codes, np.multiply(vectors[i], vectors[j], out=scratch), count)
    return products


def products_of_few_groups(vectors: Matrix, codes: Indices, count: int) -> Matrix:
    """`self_products` within each of `count` large groups, which make the first axis."""
    order = np.argsort(codes, kind="stable")
    starts = np.searchsorted(codes, np.arange(count, dtype=codes.dtype), sorter=order).tolist()
    groups = (order[start:stop] for start, stop in pairwise([*starts, len(order)]))
    # The rows are known to exist, and "wrap" is the mode that checks them fastest.
    return np.array([self_products(vectors.take(rows, axis=1, mode="wrap")) for rows in groups])


def _sorted_products(vectors: Matrix, codes: Indices, count: int) -> Matrix:
    """Groups of equal size are multiplied in one call."""
    order = np.argsort(codes.astype(np.min_scalar_type(count)), kind="stable")  # short integers sort in linear time
    sizes, rows = np.bincount(codes, minlength=count), np.ascontiguousarray(vectors.T)
    starts, products = np.cumsum(sizes) - sizes, np.zeros((count, len(vectors), len(vectors)))
    for size in np.unique(sizes[sizes > 0]):
        groups = np.flatnonzero(sizes == size)
        stacked = rows.take(order[starts[groups, None] + np.arange(size)], axis=0)
        products[groups] = stacked.mT @ stacked
    return products
