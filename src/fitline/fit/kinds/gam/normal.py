"""The fit with normal errors, which needs only the triangle and the sums by group."""

import numpy as np

from fitline.arrays import Vector
from fitline.errors import ModelError
from fitline.fit.additive.null_deviance import normal_null_deviance
from fitline.fit.kinds.gam.optimum import Optimum, Problem
from fitline.fit.kinds.gam.parameters import Parameters
from fitline.fit.kinds.gam.precision import GroupProducts, Products
from fitline.fit.kinds.gam.quadratic import Quadratic
from fitline.fit.kinds.gam.refusals import not_converged
from fitline.fit.kinds.gam.search import lowest
from fitline.fit.mixed.identified import require_residual_scatter
from fitline.inference.families import GAUSSIAN
from fitline.linalg import newton

LEAST_DF = 0.05  # with fewer residual degrees of freedom, every interval is as good as infinite
MOST_ORIGINS = 8
NEAR = 1e-3  # an origin whose deviance is over a thousand times the solution's costs too many digits


def normal_optimum(problem: Problem) -> Optimum:
    start, coordinates, groups = problem.start, problem.coordinates, problem.groups
    triangle, size, rows = start.solution.triangle, start.spec.size, start.tally.used
    # The triangle's rows stand for the data's. The response is taken less its fit by the free columns.
    columns, response = triangle.r @ coordinates.recipes, triangle.r[:, size]
    free_fit = np.where(np.arange(coordinates.size) < coordinates.free, response @ columns, 0)
    response = response - columns @ free_fit
    if np.linalg.norm(response) <= triangle.rounding[size] + 1e-14 * np.linalg.norm(free_fit):
        raise ModelError("Straight lines fit the response exactly, so there is nothing to smooth. Use lm.")
    products, random_scores = Products(columns.T @ columns), np.zeros(0)
    if groups:
        require_residual_scatter(groups.factors, groups.sums, rows)
        pattern = groups.sums.pattern()
        sums = pattern.joined(groups.sums.fixed)
        across = coordinates.recipes.T @ sums
        products = Products(products.dense, GroupProducts(pattern, groups.sums.products(), across))
        random_scores = sums[size] - free_fit @ across
    parameters = Parameters.of(
        coordinates.penalties,
        information=products.dense.diagonal(),
        covariances=groups.covariances if groups else None,
        unit=float(np.sqrt(rows / start.tally.total_weight)),
    )
    prior, df = problem.prior(len(random_scores)), rows - coordinates.free

    def stated_at(dense: Vector) -> Quadratic:
        residuals = response - columns @ dense
        by_groups = random_scores - dense @ products.groups.across if products.groups else random_scores
        return Quadratic(
            parameters=parameters,
            prior=prior,
            products=products,
            origin=np.append(dense, np.zeros(len(random_scores))),
            scores=np.append(residuals @ columns, by_groups),
            deviance=float(residuals @ residuals),
            df=df,
        )

    point = parameters.start
    quadratic = stated_at(np.zeros(coordinates.size))
    for _ in range(MOST_ORIGINS):
        quadratic = stated_at(quadratic.solved(point).effects[: coordinates.size])
        found = lowest(quadratic.criterion, parameters, newton.minimise(quadratic.criterion, point))
        point, best = found.point, quadratic.solved(found.point)
        if best.penalized > NEAR * quadratic.deviance:
            break
    if not found.converged or best.deviance <= 0:
        raise not_converged(GAUSSIAN)
    if groups:
        found = parameters.on_boundary(found)
        best = quadratic.solved(found.point)
    if (edf := best.precision.edf(prior)) > rows - LEAST_DF:
        raise ModelError(
            f"The best curve passes through all {rows} rows, so no scatter is left to judge it by. Lower k."
        )
    predictor = coordinates.predictor(best.effects[: coordinates.size] + free_fit)
    predictor[0] += triangle.shift[size]
    dispersion = best.penalized / df
    return Optimum(
        parameters=parameters,
        minimum=found,
        family=GAUSSIAN,
        predictor=predictor,
        effects=best.effects,
        precision=best.precision,
        dispersion=dispersion,
        scale=float(np.sqrt(dispersion)),
        edf=edf,
        deviance=best.deviance,
        null_deviance=normal_null_deviance(start),
        log_lik=(start.tally.log_weight - rows * (np.log(2 * np.pi * best.deviance / rows) + 1)) / 2,
    )
