"""What spares evaluations in the search for a large model's covariances: a near start, and a guess of the curvature."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.fit.mixed.penalized import Problem, Solved
from fitline.linalg.threads import quiet_blas

MANY_EFFECTS = 300  # with fewer, moments are rough and evaluations are cheap
LEAST_RESIDUAL = 0.02  # of the variance; the moments give that share as a difference, which may be negative
LEAST_VARIANCE = 0.003  # of the residual one; at zero the criterion is level, and shows no way
THREADED_DENSE = 2000  # columns, from which the dense remainder is nearly all of an evaluation's work


class Search:
    """It keeps its lowest solution, which is wanted again at the start and at the end."""

    def __init__(self, problem: Problem, restricted: bool) -> None:
        self.problem, self.restricted = problem, restricted
        self._lowest: Solved | None = None

    def threads(self) -> AbstractContextManager[None]:
        if self.problem.pattern.dense_size >= THREADED_DENSE:
            return nullcontext()
        return quiet_blas(self.problem.rows)

    def solved(self, parameters: Vector) -> Solved:
        if self._lowest is not None and np.array_equal(parameters, self._lowest.parameters):
            return self._lowest
        solved = Solved(self.problem, parameters, self.restricted)
        if np.isfinite(solved.deviance) and (self._lowest is None or solved.deviance < self._lowest.deviance):
            self._lowest = solved
        return solved

    def criterion(self, parameters: Vector) -> tuple[float, Vector]:
        with np.errstate(all="ignore"):
            solved = self.solved(parameters)
            return solved.deviance, solved.gradient

    def start(self) -> tuple[Vector, Matrix | None]:
        """A point, and perhaps the curvature there."""
        if self.problem.pattern.size < MANY_EFFECTS:
            return np.where(self.problem.covariances.on_diagonal, 0.7, 0.0), None
        with np.errstate(all="ignore"):
            point = by_moments(self.problem)
            return point, average_information(self.solved(point))


def by_moments(problem: Problem) -> Vector:
    """The parameters at which the residual's squared sums by group are as expected (Rao 1971), fixed effects aside."""
    covariances, count = problem.covariances, problem.covariances.count
    shapes, owned = _covariance_slopes(problem, covariances.on_diagonal.astype(float)), covariances.owned
    # The residual variance comes last.
    expected, observed = np.full((count + 1, count + 1), float(problem.rows)), np.ones(count + 1)
    for (first, second), block in problem.products.items():
        flat = block.reshape(-1, block.shape[2])
        moments = (flat @ flat.T).reshape(block.shape[:2] * 2)
        traces = np.einsum("kbd,lbd->kl", np.einsum("kac,abcd->kbd", shapes[first], moments), shapes[second])
        expected[owned[first], owned[second]], expected[owned[second], owned[first]] = traces, traces.T
    for at, own in enumerate(owned):
        sums = problem.pattern.of_factor(problem.fixed[-1], at)
        expected[own, -1] = expected[-1, own] = np.tensordot(shapes[at], problem.products[at, at].sum(axis=2))
        observed[own] = np.tensordot(shapes[at], sums @ sums.T)
    found = np.linalg.lstsq(expected, observed)[0]
    relative = found[:-1] / max(found[-1], LEAST_RESIDUAL / problem.rows)
    each = zip(owned, covariances.patterns, strict=True)
    return np.concatenate([_root_entries(relative[own], one, covariances.on_diagonal[own]) for own, one in each])


def average_information(solved: Solved) -> Matrix:
    """Near the deviance's curvature if levels are many, for one more solve (Gilmour, Thompson and Cullis 1995)."""
    problem, pattern = solved.problem, solved.problem.pattern
    sums = solved.inverse_triangle[:, -1] @ solved.unfitted
    # Random effects that give the change in the rows' covariance, times the residual, for each parameter.
    effects = np.zeros((problem.covariances.count, pattern.size))
    for at, slopes in enumerate(_covariance_slopes(problem, solved.parameters)):
        own = problem.covariances.owned[at]
        effects[own, pattern.slices[at]] = (slopes @ pattern.of_factor(sums, at)).reshape(len(slopes), -1)
    products = problem.times_products(effects)
    spherical = pattern.transformed([root.T for root in solved.roots], products)
    fixed = effects @ solved.unfitted.T @ solved.inverse_triangle
    left = effects @ products.T - spherical @ solved.factored.solve(spherical).T - fixed @ fixed.T
    return np.asarray(solved.df * left)


def _covariance_slopes(problem: Problem, parameters: Vector) -> list[Matrix]:
    """How each factor's covariance changes with each of its parameters."""
    roots = problem.covariances.roots(parameters)
    halves = [pattern @ root.T for pattern, root in zip(problem.covariances.patterns, roots, strict=True)]
    return [half + half.mT for half in halves]


def _root_entries(halved: Vector, pattern: Matrix, on_diagonal: Mask) -> Vector:
    """One factor's parameters, from the same entries of its covariance with the diagonal halved."""
    rows: Indices = np.cumsum(on_diagonal) - on_diagonal
    columns = np.abs(pattern).sum(axis=1).argmax(axis=1)
    half = np.zeros(pattern.shape[1:])
    half[rows, columns] = halved
    values, vectors = np.linalg.eigh(half + half.T)
    root = np.linalg.cholesky(vectors * np.maximum(values, LEAST_VARIANCE) @ vectors.T)
    return np.asarray(root[rows, columns])
