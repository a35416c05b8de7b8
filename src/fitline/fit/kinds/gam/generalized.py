"""The fit of the other families, at the maximum of Laplace's approximation to the restricted likelihood."""

from dataclasses import replace
from functools import partial

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.fit.additive.null_deviance import null_deviance
from fitline.fit.kinds.gam.columns import AdditiveLaplace, AllColumns, DenseColumns
from fitline.fit.kinds.gam.optimum import Optimum, Problem
from fitline.fit.kinds.gam.parameters import Parameters
from fitline.fit.kinds.gam.refusals import not_converged, require_no_separation
from fitline.fit.kinds.gam.search import lowest
from fitline.fit.kinds.glm.scoring import Scorer
from fitline.fit.kinds.glmer.refusals import require_varying_outcomes
from fitline.fit.kinds.glmer.scatter import require_visible_scatter, scattering_factors
from fitline.fit.mixed.columns import Columns, columns_of, outcomes_of
from fitline.fit.mixed.laplace import Mode, Search, mode_at
from fitline.fit.mixed.outcomes import MeansOfAmounts, theta_on_boundary
from fitline.inference.dispersion import Dispersion
from fitline.inference.families import Family
from fitline.linalg import newton

MANY_ROWS = 200  # for each effect; the weights then hardly move with the smoothness, and a quadratic shows the way
# Gains in deviance that are not worth a further pass over many rows: for a start, a mode and the parameters.
ROUGH_MODE, SETTLED_MODE, SETTLED = 10.0, 1e-10, 1e-6
FIRST_MODE = 0.02  # for each row; the weights are then near enough to tell roughly how smooth the mode should be
NUDGE = 1e-3
VAGUE = 300.0  # a free effect is this uncertain only if its rows have next to no weight, as under separation


def generalized_optimum(problem: Problem, family: Family) -> Optimum:
    start, groups = problem.start, problem.groups
    Scorer(start, family).require_possible()
    factors, keys = (groups.factors, groups.sums.keys) if groups else ([], [])
    columns = columns_of(start, factors, keys, problem.coordinates.recipes)
    if groups:
        require_varying_outcomes(columns, factors, family)
        require_visible_scatter(scattering_factors(columns.random, groups.covariances, factors), columns, family)
    with np.errstate(all="ignore"):
        laplace, flat = _laplace(problem, columns, family)
        mode, found = _lowest(laplace) or (None, None)
    if mode is None or np.abs(mode.factored.root[: problem.coordinates.free]).max(initial=0) > VAGUE:
        require_no_separation(start, family)
    if mode is None or found is None:
        raise not_converged(family)
    return _summed_up(problem, laplace, columns, mode, found, flat)


def _lowest(laplace: AdditiveLaplace) -> tuple[Mode, newton.Minimum] | None:
    parameters, many_rows = laplace.parameters, len(laplace.base) > MANY_ROWS * len(laplace.random.prior)
    stages = [ROUGH_MODE]
    if many_rows:
        laplace, stages = replace(laplace, settled=SETTLED_MODE), [FIRST_MODE * len(laplace.base), ROUGH_MODE]
    point, rough = np.append(parameters.start, laplace.outcomes.own_start), None
    for settled in stages:
        if (rough := mode_at(replace(laplace, settled=settled), point, near=rough)) is None:
            return None
        working = laplace.working(rough).criterion
        best = lowest(working, parameters, newton.minimise(working, parameters.start))
        point = np.append(best.point, laplace.outcomes.own_start)
    search = Search(laplace, mode_at(laplace, point, near=rough))
    if many_rows:
        found = newton.minimise(search, point, measure=partial(_working_curvature, laplace, search), settled=SETTLED)
    else:
        found = lowest(search, parameters, newton.minimise(search, point))
    found = parameters.on_boundary(theta_on_boundary(laplace.outcomes, found, at=laplace.own.start))
    if not found.converged or (mode := search.mode(found.point)) is None:
        return None
    return mode, found


def _laplace(problem: Problem, columns: Columns, family: Family) -> tuple[AdditiveLaplace, Vector]:
    """With the effects of a level predictor, from which the others are measured."""
    coordinates, observed = problem.coordinates, columns.observed
    weights = np.ones(len(observed)) if columns.weights is None else columns.weights
    mean = np.average(family.start(observed, weights), weights=weights)
    level = family.link.forward(np.array([mean]))[0]
    dense = DenseColumns(columns.blocks)
    flat = dense.sums(weights * (level - np.mean(columns.offset)))
    flat[coordinates.free :] = 0
    base, variation = columns.offset + dense.times(flat), 1.0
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
        information=dense.squares(curvature),
        covariances=problem.groups.covariances if problem.groups else None,
        unit=variation * abs(level) / 4 if family.has_edge else variation,
    )
    everything = AllColumns(dense, grouped, problem.prior(grouped.pattern.size if grouped else 0))
    return AdditiveLaplace(
        outcomes=outcomes, random=everything, base=base, fixed=np.zeros((0, len(base))), parameters=parameters
    ), flat


def _working_curvature(laplace: AdditiveLaplace, search: Search, point: Vector) -> Matrix:
    """Only the family's own parameter costs a further fit."""
    mode, hessian, shared = search.mode(point), np.full((len(point),) * 2, np.nan), slice(laplace.count)
    if mode is None:
        return hessian
    working = laplace.working(mode).criterion
    hessian[shared, shared] = newton.curvature(working, point[shared], working(point[shared])[1])
    for at in range(laplace.count, len(point)):
        nudged = point + NUDGE * (np.arange(len(point)) == at)
        hessian[at] = hessian[:, at] = (search(nudged)[1] - mode.gradient) / NUDGE
    return hessian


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
    as_observed = np.allclose(expected, mode.derivatives.curvature, rtol=1e-6, atol=0)  # so with a canonical link
    precision = mode.factored if as_observed else everything.factored(everything.products(expected), mode.roots)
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
        scatter=None if family.estimates_dispersion else _scatter(family, columns, mean, len(mean) - edf),
        deviance=outcomes.total(family.deviance(observed, mean)),
        null_deviance=null_deviance(family, columns),
        log_lik=outcomes.at(predictor, own)[0],
    )


def _scatter(family: Family, columns: Columns, mean: Vector, df: float) -> Dispersion:
    squares = (columns.observed - mean) ** 2 / family.variance(mean)
    pearson = squares.sum() if columns.weights is None else squares @ columns.weights
    return Dispersion(float(pearson), df, single_trials=family.of_trials and not np.any(columns.observed % 1))
