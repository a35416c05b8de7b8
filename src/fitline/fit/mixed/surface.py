"""The deviance of a mixed model as a function of all its parameters, and its least value with one thing held."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.errors import ModelError
from fitline.fit.mixed.covariances import Covariances
from fitline.fit.mixed.factors import Factor
from fitline.fit.mixed.penalized import Problem, Solved
from fitline.linalg import newton


class Surface(NamedTuple):
    criterion: newton.Criterion  # the deviance of the full likelihood
    point: Vector  # its minimum
    # By a variance's group and term: the matrix that takes a point to a vector as long as the standard deviation.
    lengths: dict[tuple[str, str | None], Matrix]


def std_dev_maps(
    factors: Sequence[Factor], covariances: Covariances, size: int, unit: float = 1.0
) -> dict[tuple[str, str | None], Matrix]:
    """A surface's `lengths`, for points of `size` coordinates that start with the covariances' parameters."""
    maps: dict[tuple[str, str | None], Matrix] = {}
    for factor, pattern, own in zip(factors, covariances.patterns, covariances.owned, strict=True):
        for name, rows in zip(factor.names, (factor.uncentring @ pattern).transpose(1, 2, 0), strict=True):
            maps[factor.name, name] = np.zeros((factor.width, size))
            maps[factor.name, name][:, own] = rows * unit
    return maps


def least(criterion: newton.Criterion, start: Vector) -> newton.Minimum:
    with np.errstate(all="ignore"):
        found = newton.minimise(criterion, start)
    if not found.converged:
        raise ModelError("A refit with one parameter held did not converge.")
    return found


def normal_surface(problem: Problem, factors: Sequence[Factor], parameters: Vector, residual: str) -> Surface:
    """Its coordinates are the parameters times sigma, and then sigma, all in units of sigma's estimate."""
    unit, size = Solved(problem, parameters, restricted=False).sigma, len(parameters) + 1
    lengths = std_dev_maps(factors, problem.covariances, size, unit)
    lengths[residual, None] = unit * np.eye(size)[-1:]
    return Surface(partial(_with_sigma, problem, unit), np.append(parameters, 1.0), lengths)


def _with_sigma(problem: Problem, unit: float, point: Vector) -> tuple[float, Vector]:
    scale = point[-1]
    solved = Solved(problem, point[:-1] / scale, restricted=False)
    ratio = (solved.sigma / (unit * scale)) ** 2
    excess = problem.rows * (ratio - 1)
    slopes = solved.gradient + excess * solved.changes[:, -1, -1]
    gradient = np.append(slopes, -slopes @ solved.parameters - 2 * excess) / scale
    return float(solved.deviance + excess - problem.rows * np.log(ratio)), gradient


def with_coefficient_held(
    problem: Problem, direction: Vector, distance: float, parameters: Vector
) -> tuple[float, Vector]:
    """The deviance and its gradient where `direction @ effects` lies `distance` below that of least squares."""
    solved = Solved(problem, parameters, restricted=False)
    root = direction @ solved.inverse_triangle[:-1, :-1]
    gap = (distance - direction @ solved.residual_recipe[:-1]) / (solved.triangle[-1, -1] * problem.length)
    # The residual under that restriction, in coordinates in which the free one is the last axis.
    residual = np.append(gap * root / (root @ root), 1.0)
    growth = residual @ residual
    gradient = solved.determinant_gradient + problem.rows * (solved.changes @ residual @ residual) / growth
    return float(solved.deviance + problem.rows * np.log(growth)), gradient
