"""Where the search starts, and the verified minimum of the deviance."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.errors import ModelError
from fitline.fit.kinds.glm.limit import complement
from fitline.fit.kinds.glmer.grouped import GroupedLaplace, sharpness
from fitline.fit.kinds.glmer.problem import Problem
from fitline.fit.kinds.glmer.refusals import require_finite_spread
from fitline.fit.kinds.glmer.working import Working
from fitline.fit.mixed.laplace import Mode, Search
from fitline.fit.mixed.outcomes import theta_on_boundary
from fitline.fit.mixed.surface import least
from fitline.linalg import newton
from fitline.spelling import option

SHARP = 1e6  # beyond this, rounding shows in the smallest differences of the gradient


class Optimum(NamedTuple):
    mode: Mode
    hessian: Matrix


def optimum(problem: Problem) -> Optimum:
    laplace, search = problem.laplace, Search(problem.laplace)
    variances = np.where(laplace.covariances.on_diagonal, 0.7, 0.0)
    start = np.concatenate([variances, laplace.outcomes.own_start, np.zeros(len(laplace.fixed))])
    first = search.mode(start)
    found = newton.minimise(search, start, rough_hessian(laplace, search, first) if first else None)
    found = laplace.covariances.lowest(search, found, laplace.random.pattern.size)
    if (turned := laplace.covariances.turned(found.point)) is not laplace.covariances:
        search = Search(replace(laplace, covariances=turned))
        found = newton.minimise(search, found.point)
    if search.best:
        require_finite_spread(search.best, problem.factors, problem.grams)
    if not found.converged or (mode := search.mode(_on_boundary(laplace, found))) is None:
        raise _not_converged(laplace)
    if sharpness(mode) > SHARP:
        return Optimum(mode, newton.curvature_through_noise(search, found.point, noise=1e-8))
    return Optimum(mode, found.hessian)


def gain_holding(best: Optimum, direction: Vector, distance: float) -> float:
    """How much the least deviance rises if `direction @ point` is held at a distance from its estimate."""
    search, free = Search(best.mode.problem, best.mode), complement(direction[:, None])
    root = newton.covariance_root(best.hessian)
    along = root @ (direction @ root)  # the other parameters follow as they are correlated with this one
    start = best.mode.point + along * distance / (direction @ along)
    search.best = search.mode(start)

    def held(moves: Vector) -> tuple[float, Vector]:
        value, gradient = search(start + free @ moves)
        return value, gradient @ free

    return max(least(held, np.zeros(free.shape[1])).value - best.mode.deviance, 0.0)


def rough_hessian(problem: GroupedLaplace, search: Search, mode: Mode) -> Matrix:
    """The working model gives the fixed effects' part, so only the other parameters cost a gradient each."""
    hessian = np.empty((len(mode.point),) * 2)
    working = Working.of(problem, np.abs(mode.derivatives.curvature))
    hessian[problem.effects, problem.effects] = 2 * working.information(mode.roots)
    gradient = search(mode.point)[1]
    for at, nudge in enumerate(np.diag(newton.NUDGE * newton.sizes(mode.point))[: problem.own.stop]):
        hessian[at] = hessian[:, at] = (search(mode.point + nudge)[1] - gradient) / nudge[at]
    return hessian


def _on_boundary(problem: GroupedLaplace, found: newton.Minimum) -> Vector:
    return problem.covariances.on_boundary(theta_on_boundary(problem.outcomes, found, at=problem.own.start))


def _not_converged(problem: GroupedLaplace) -> ModelError:
    family = problem.outcomes.family
    if family.has_edge:
        return ModelError(
            f"The fit did not converge. With the {family.link.name} link, the best means of some groups may lie at "
            f"the edge of what is possible. Try {option('link', 'logit' if family.of_trials else 'log')}."
        )
    return ModelError(
        "The fit did not converge. This happens where the terms and the groups fit the response almost exactly. "
        "Simplify the formula, starting with the random terms."
    )
