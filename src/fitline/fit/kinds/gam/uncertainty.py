"""What it costs that the smoothing parameters and the variances are estimated."""

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.fit.kinds.gam.optimum import Optimum, Problem
from fitline.fit.kinds.gam.precision import Precision, transformed
from fitline.inference.satterthwaite import Satterthwaite
from fitline.linalg import newton

NUDGE = 1e-5
OFF_BOUNDARY = 0.01  # of a middling random effect
LEAST_BEND = 1e-11  # less than this is the rounding of the determinants
LEAST_INFORMATION = 0.1  # about a log smoothing parameter; the expansion of a root holds over no wider a range
MOST_FOR_A_VARIANCE = 2.0  # what one costs in a balanced design, as it nears zero


def added_df(best: Optimum) -> float:
    """What AIC counts beyond the effective degrees of freedom (Wood, Pya and Säfken 2016, section 4).

    It is at most the excess of tr(2F - F²) over tr(F).
    """
    precision, parameters = best.precision, best.parameters
    penalized = precision.spherical_root[parameters.free :]
    unexplained = penalized @ penalized.T  # the block of I - F
    most = np.trace(unexplained) - np.sum(unexplained**2)
    most += MOST_FOR_A_VARIANCE * (parameters.count - len(parameters.penalties))
    return float(np.clip(_moved_effects(best) + _moved_root(best), 0, max(most, 0)))


def _moved_effects(best: Optimum) -> float:
    precision, count = best.precision, best.parameters.count
    roots, products = precision.roots, precision.products
    inverses: list[Matrix] = [1 / roots[0], *(np.asarray(np.linalg.pinv(root), float) for root in roots[1:])]
    spherical, pushes = transformed(products.pattern, inverses, best.effects), []
    for step in np.eye(len(best.minimum.point))[:count] * NUDGE:
        above, below = (best.parameters.roots(best.minimum.point + sign * step) for sign in (1, -1))
        changes = [(a - b) / (2 * NUDGE) for a, b in zip(above, below, strict=True)]
        shares = [inverses[0] * changes[0], *map(np.matmul, inverses[1:], changes[1:], strict=True)]
        pushes.append(transformed(products.pattern, [share + share.T for share in shares], spherical))
    slopes = transformed(products.pattern, roots, precision.solve(np.array(pushes)))
    moves = newton.covariance_root(best.minimum.hessian)[:count].T @ slopes
    return float(sum(move @ products.times(move) for move in moves) / best.dispersion)


def _moved_root(best: Optimum) -> float:
    precision, parameters = best.precision, best.parameters
    own, point = parameters.smoothing, best.minimum.point
    shares = parameters.strengths(point)[:, None] * parameters.penalties
    shares /= shares.sum(axis=0)
    to_logs = np.tanh(point[own]) / 2
    values, vectors = np.linalg.eigh(best.minimum.hessian[own, own] * to_logs * to_logs[:, None] / 2)
    steps = vectors / np.sqrt(np.maximum(values, 0) + LEAST_INFORMATION)
    penalized, total = precision.spherical_root[parameters.free :], 0.0
    explained = np.eye(precision.size) - penalized.T @ penalized
    for share in steps.T @ shares:
        change = penalized.T * share @ penalized
        moved = np.triu(change) - np.diag(change.diagonal()) / 2  # Cholesky's factor takes half of it
        total += float(np.sum(moved * (explained @ moved)))
    return total


def freedom(problem: Problem, best: Optimum) -> Satterthwaite:
    """For the variances of the random effects. The smoothing parameters are taken as known, as in any other test."""
    precision, parameters, point = best.precision, best.parameters, best.minimum.point
    first, rows = len(parameters.penalties), problem.start.tally.used
    prior = problem.prior(0)

    def at(nudged: Vector) -> Precision:
        return Precision(precision.products, parameters.roots(nudged), prior)

    drifts: list[Matrix] = []
    for step in np.eye(len(point))[first : parameters.count] * NUDGE:
        above, below = at(point + step), at(point - step)
        drift = precision.root.T @ (below.reduced - above.reduced) @ precision.root
        if best.family.normal:  # at the optimum, the log of the residual variance falls as the determinant rises
            drift -= np.eye(precision.size) * (above.log_determinant - below.log_determinant) / (rows - parameters.free)
        drifts.append(drift / (2 * NUDGE))
    errors = newton.covariance_root(best.minimum.hessian[first:, first:])[: len(drifts)]
    drifts = list(np.tensordot(errors.T, np.array(drifts), 1))
    # A variance that is estimated as zero is not known to be so. The expected information says how well it is known.
    assert parameters.covariances is not None
    for place in first + np.flatnonzero(parameters.covariances.on_diagonal & (point[first : parameters.count] == 0)):
        step = np.eye(len(point))[place] * OFF_BOUNDARY
        zero, once, twice = (at(point + step * np.sqrt(times)) for times in range(3))
        if (bend := 2 * once.log_determinant - zero.log_determinant - twice.log_determinant) > LEAST_BEND:
            drifts.append(precision.root.T @ (zero.reduced - once.reduced) @ precision.root * np.sqrt(2 / bend))
    df = np.inf
    if best.family.estimates_dispersion:
        df = rows - precision.size + float(np.sum(precision.spherical_root[parameters.free :] ** 2))
    return Satterthwaite(np.reshape(drifts, (-1, precision.size, precision.size)), df)
