"""Thin-plate regression splines of one variable or two (Wood 2003)."""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb

import numpy as np
from scipy.linalg import blas

from fitline.arrays import Matrix, Vector
from fitline.linalg.smoothers.cubic import Curves, after_line
from fitline.linalg.threads import quiet_blas

FEW_KNOTS = 120  # up to here, finding all eigenvectors is quicker than seeking some
KERNEL_CELLS = 1 << 15  # computed at a time, so that they stay in the cache
LEAST_ROUGHNESS = 1e-15  # a smaller share of the largest is rounding


@dataclass(frozen=True, eq=False)
class Plates:
    """Several functions of two variables, each a plane plus a bump at each knot."""

    knots: Matrix  # a row for each variable
    bumps: Matrix  # by knot and function
    planes: Matrix  # the height at the knots' mean, and the two slopes
    roughness: Vector

    def at(self, points: Matrix) -> Matrix:
        """A row for each function."""
        found = self.planes[0, :, None] + self.planes[1:].T @ (points - self.knots.mean(axis=1, keepdims=True))
        step = max(KERNEL_CELLS // self.knots.shape[1], 1)
        with quiet_blas(points.shape[1], len(self.bumps)):
            for start in range(0, points.shape[1], step):
                part = slice(start, start + step)
                found[:, part] += (_kernel(points[:, part], self.knots) @ self.bumps).T
        return np.asarray(found)


def _kernel(first: Matrix, second: Matrix) -> Matrix:
    """Twice the squared distance times the log of the distance."""
    squares, found = first[0, :, None] - second[0], first[1, :, None] - second[1]
    np.square(squares, out=squares)
    squares += np.square(found, out=found)
    np.log(np.add(squares, np.finfo(float).tiny, out=found), out=found)
    return np.asarray(np.multiply(squares, found, out=found))


def _times_kernel(knots: Matrix) -> Callable[[Matrix], Matrix]:
    """The product with the knots' own kernel. That is symmetric, so only half of it is made, and read."""
    count = knots.shape[1]
    half, step = np.zeros((count, count)), max(KERNEL_CELLS // count, 1)
    for start in range(0, count, step):
        half[start : start + step, start:] = _kernel(knots[:, start : start + step], knots[:, start:])

    def times(vectors: Matrix) -> Matrix:
        if vectors.shape[1] == 1:
            return np.asarray(blas.dsymv(1.0, half.T, vectors[:, 0], lower=True)[:, None])
        return np.asarray(blas.dsymm(1.0, half.T, vectors, lower=True))

    return times


def thin_plates(knots: Matrix, size: int) -> Plates:
    """With the constant, which is left out, they number `size`. Raises LinAlgError where rounding swamps them."""
    times_kernel, centred = _times_kernel(knots), knots - knots.mean(axis=1, keepdims=True)
    flat = np.column_stack([np.ones(knots.shape[1]), centred.T])
    with quiet_blas(len(flat) ** 2):  # SciPy's threads and NumPy's would spin against each other
        bumps, roughness = _smoothest(times_kernel, flat, size)
        heights = times_kernel(bumps)
    tilts = np.vstack([np.zeros(2), np.diag(1 / centred.std(axis=1))])
    lengths = np.linalg.norm(flat, axis=0)
    return Plates(
        knots=knots,
        bumps=np.column_stack([np.zeros((len(bumps), 2)), bumps]),
        planes=np.column_stack([tilts, -np.linalg.lstsq(flat / lengths, heights)[0] / lengths[:, None]]),
        roughness=np.append([0.0, 0.0], roughness),
    )


def thin_plate_curves(knots: Vector, size: int) -> Curves:
    """The same for one variable, where they are cubic splines."""
    shares = (knots - knots[0]) / (knots[-1] - knots[0])
    shares -= shares.mean()
    flat = np.column_stack([np.ones(len(knots)), shares])
    with quiet_blas(len(flat) ** 2):
        bumps, roughness = _smoothest(lambda vectors: _distance_sums(shares, vectors, power=3), flat, size)
    values, bends = _distance_sums(shares, bumps, power=3), 6 * _distance_sums(shares, bumps, power=1)
    bends[[0, -1]] = 0
    return after_line(knots, values - flat @ np.linalg.lstsq(flat, values)[0], bends, roughness)


def _distance_sums(knots: Vector, vectors: Matrix, power: int) -> Matrix:
    """At each of the sorted knots, the sum of each vector times an odd power of the distance, in linear time."""
    total, terms, x = np.zeros(vectors.shape), vectors, knots[:, None]
    for order in range(power + 1):
        sums = np.cumsum(terms, axis=0)
        total = total * x + comb(power, order) * (2 * sums - sums[-1])
        terms = -terms * x
    return total


def _smoothest(times_kernel: Callable[[Matrix], Matrix], flat: Matrix, size: int) -> tuple[Matrix, Vector]:
    """The bumps of functions whose departures from flatness are at right angles at the knots, and their roughness."""
    count, free = flat.shape
    eigenvalues, vectors = _leading(times_kernel, count, size)
    flat = np.linalg.qr(flat)[0]
    allowed = np.linalg.qr(vectors.T @ flat, mode="complete")[0][:, free:]
    roughness, axes = np.linalg.eigh(allowed.T * eigenvalues @ allowed)
    if roughness[0] <= LEAST_ROUGHNESS * np.abs(eigenvalues).max():
        raise np.linalg.LinAlgError
    equally_rough = allowed @ axes / np.sqrt(roughness)
    values = vectors * eigenvalues @ equally_rough
    _, lengths, turn = np.linalg.svd(values - flat @ (flat.T @ values), full_matrices=False)
    return vectors @ equally_rough @ turn.T * (np.sqrt(count) / lengths), (lengths[0] / lengths) ** 2


def _leading(times_kernel: Callable[[Matrix], Matrix], count: int, size: int) -> tuple[Vector, Matrix]:
    """The eigenvalues of greatest size, and their vectors."""
    if count <= max(FEW_KNOTS, 3 * size):
        values, vectors = np.linalg.eigh(times_kernel(np.eye(count)))
        largest = np.argsort(-np.abs(values))[:size]
        return values[largest], vectors[:, largest]
    from scipy.sparse.linalg import LinearOperator, eigsh

    kernel = LinearOperator((count, count), lambda vector: times_kernel(vector.reshape(count, 1)), dtype=float)
    values, vectors = eigsh(kernel, size, v0=np.random.default_rng(0).standard_normal(count))
    return values, vectors
