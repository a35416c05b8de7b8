"""The fit of the other families, at the maximum of Laplace's approximation to the restricted likelihood."""

from __future__ import annotations

import numpy as np

from fitline.arrays import Vector
from fitline.fit.kinds.gam.columns import AdditiveLaplace, AllColumns
from fitline.fit.kinds.gam.optimum import Optimum, Problem, not_converged
from fitline.fit.kinds.gam.parameters import Parameters
from fitline.fit.kinds.gam.quadratic import Quadratic
from fitline.fit.kinds.gam.search import lowest
from fitline.fit.kinds.glm.scoring import Scorer
from fitline.fit.mixed.columns import Columns, columns_of, outcomes_of
from fitline.fit.mixed.laplace import Mode, Search
from fitline.fit.mixed.outcomes import MeansOfAmounts
from fitline.inference.families import Family
from fitline.linalg import newton


def generalized_optimum(problem: Problem, family: Family) -> Optimum:
    start, groups = problem.start, problem.groups
    Scorer(start, family).require_possible()
    factors, keys = (groups.factors, groups.sums.keys) if groups else ([], [])
    columns = columns_of(start, factors, keys, problem.coordinates.recipes)
    laplace, flat = _laplace(problem, columns, family)
    search, parameters = Search(laplace), laplace.parameters
    if (first := search.mode(np.append(parameters.start, laplace.outcomes.own_start))) is None:
        raise not_converged()
    working = _working(laplace, first)
    near = lowest(working.criterion, parameters, newton.minimise(working.criterion, parameters.start))
    found = lowest(search, parameters, newton.minimise(search, np.append(near.point, first.point[laplace.own])))
    found = parameters.on_boundary(found)
    if not found.converged or (mode := search.mode(found.point)) is None:
        raise not_converged()
    return _summed_up(problem, laplace, columns, mode, found, flat)


def _laplace(problem: Problem, columns: Columns, family: Family) -> tuple[AdditiveLaplace, Vector]:
    """With the effects of a level predictor, from which the others are measured."""
    coordinates, observed = problem.coordinates, columns.observed
    weights = np.ones(len(observed)) if columns.weights is None else columns.weights
    mean = np.average(family.start(observed, weights), weights=weights)
    level = family.link.forward(np.array([mean]))[0]
    flat = np.zeros(coordinates.size)
    flat[: coordinates.free] = columns.fixed[: coordinates.free] @ (weights * (level - np.mean(columns.offset)))
    base, variation = columns.offset + flat @ columns.fixed, 1.0
    if family.estimates_dispersion:
        variation = min(float(np.sqrt(np.average((observed / mean - 1) ** 2, weights=weights))), 1)
    outcomes, spread = outcomes_of(columns, family, variation), variation
    if family.estimates_dispersion and columns.weights is not None:
        spread = variation * float(np.sqrt(weights.mean()))
        outcomes = MeansOfAmounts(family, observed, weights, guess=spread)
    curvature = weights * family.working_weights(*family.link.inverse(np.array([level]))) / spread**2
    grouped = columns.random if problem.groups else None
    parameters = Parameters.of(
        coordinates.penalties,
        information=np.einsum("kn,kn,n->k", columns.fixed, columns.fixed, curvature),
        covariances=problem.groups.covariances if problem.groups else None,
        unit=variation * abs(level) / 4 if family.has_edge else variation,
    )
    everything = AllColumns(columns.fixed, grouped, problem.prior(grouped.pattern.size if grouped else 0))
    return AdditiveLaplace(outcomes, everything, base, fixed=np.zeros((0, len(base))), parameters=parameters), flat


def _working(laplace: AdditiveLaplace, mode: Mode) -> Quadratic:
    return Quadratic(
        parameters=laplace.parameters,
        prior=laplace.random.prior,
        products=mode.products,
        origin=laplace.random.transformed(mode.roots, mode.spherical),
        scores=mode.scores,
        deviance=0.0,
        df=None,
    )


def _summed_up(
    problem: Problem, laplace: AdditiveLaplace, columns: Columns, mode: Mode, found: newton.Minimum, flat: Vector
) -> Optimum:
    outcomes, everything, own = laplace.outcomes, laplace.random, mode.point[laplace.own]
    family, observed, effects = (
        outcomes.fitted_family(own),
        columns.observed,
        everything.transformed(mode.roots, mode.spherical),
    )
    predictor = laplace.base + everything.times(effects)
    mean, slope = family.link.inverse(predictor)
    expected = outcomes.weighted(family.working_weights(mean, slope)) / outcomes.sigma(own) ** 2
    precision = everything.factored(everything.products(expected), mode.roots)
    edf, scale = precision.edf(everything.prior), 1.0
    if family.estimates_dispersion:  # Fletcher (2012)
        relative = (observed - mean) / family.variance(mean)
        pearson = outcomes.total(relative * (observed - mean)) / (len(mean) - edf)
        scale = float(np.sqrt(pearson / (1 + max(float(np.mean(relative * family.variance_slope(mean))), -0.9))))
    return Optimum(
        parameters=laplace.parameters,
        minimum=found,
        family=family,
        predictor=problem.coordinates.predictor(flat + effects[: len(flat)]),
        effects=effects,
        precision=precision,
        dispersion=(scale / outcomes.sigma(own)) ** 2,
        scale=scale,
        edf=edf,
        deviance=outcomes.total(family.deviance(observed, mean)),
        log_lik=outcomes.at(predictor, own)[0],
    )
