"""From least squares to the problem, and from its optimum to the fitted model's fields."""

from typing import Any

import numpy as np

from fitline.errors import ModelError
from fitline.fit.kinds.gam.coordinates import Coordinates
from fitline.fit.kinds.gam.optimum import Groups, Optimum, Problem
from fitline.fit.kinds.gam.uncertainty import added_df, freedom
from fitline.fit.least_squares import LeastSquares
from fitline.fit.mixed.factors import factors_of
from fitline.fit.mixed.fit import GroupEffects, by_falling_levels, require_several_levels
from fitline.fit.mixed.identified import require_distinct, require_not_fixed
from fitline.fit.mixed.joint import JointPrecision
from fitline.fit.mixed.labels import refuse_slips
from fitline.fit.mixed.sums import group_sums
from fitline.fit.mixed.support import design_notes


def problem_of(start: LeastSquares) -> Problem:
    coordinates, groups = Coordinates.of(start), None
    if coordinates.free + 1 >= start.tally.used:
        raise ModelError(f"The {start.tally.used} rows are too few: straight lines alone would use them up.")
    if factors := factors_of(start.spec, start.tally):
        sums = group_sums(start, factors)
        refuse_slips(start.spec.formula, start.source, sums.keys)
        require_several_levels(factors, [len(keys) for keys in sums.keys])
        require_distinct(factors, sums.pattern())
        require_not_fixed(factors, coordinates.recipes[:, : coordinates.free], sums)
        groups = Groups(factors, sums, [own.sum(axis=2) / start.tally.total_weight for own in sums.own])
    return Problem(start, coordinates, groups)


def additive_fields(problem: Problem, best: Optimum) -> dict[str, Any]:
    coordinates, precision = problem.coordinates, best.precision
    solution = coordinates.ridged
    precisions = np.zeros(solution.size)
    precisions[coordinates.penalized] = precision.roots[0][coordinates.free :] ** -2
    # The design's columns as given, on the coordinates' axes.
    r, to_effects = solution.triangle.r, coordinates.to_effects
    unshifted = (r + np.outer(r[:, 0], solution.triangle.shift))[: solution.size, : solution.size][solution.kept]
    columns = np.linalg.solve(to_effects, unshifted)
    return {
        "family": best.family,
        "least_squares": solution,
        "predictor": best.predictor,
        "root": to_effects @ precision.root * np.sqrt(best.dispersion),
        "precisions": precisions / best.dispersion,
        "information": columns.T @ precision.products.dense @ columns / best.dispersion,
        "marginal_information": columns.T @ precision.reduced @ columns / best.dispersion,
        "edf": best.edf,
        "deviance": best.deviance,
        "null_deviance": best.null_deviance,
        "added_df": added_df(best),
        "overdispersion": best.scatter.ratio if best.scatter and best.scatter.excessive else None,
        "scale": best.scale,
        "log_lik": best.log_lik,
    }


def group_fields(problem: Problem, groups: Groups, best: Optimum) -> dict[str, Any]:
    precision, spread, sums = best.precision, np.sqrt(best.dispersion), groups.sums
    products, roots = precision.products.groups, precision.roots[1:]
    assert products is not None
    pulls = np.asarray(np.linalg.solve(problem.coordinates.to_effects.T, precision.fits), float)
    own = products.pattern.of_factor
    each = [
        GroupEffects(
            factor=groups.factors[at],
            keys=sums.keys[at],
            counts=sums.counts[at],
            root=root * spread,
            gram=groups.grams[at],
            effects=own(best.effects[precision.size :], at),
            uncertainty=root @ np.tensordot(root, precision.group_inverse[at, at], 1) * best.dispersion,
            pulls=own(pulls, at),
        )
        for at, root in enumerate(roots)
    ]
    return {
        "groups": by_falling_levels(each),
        "joint": JointPrecision.of(groups.factors, products.pattern, products.blocks, roots, sigma=spread),
        "freedom": freedom(problem, best),
        "design_notes": design_notes(groups.factors, sums),
    }
