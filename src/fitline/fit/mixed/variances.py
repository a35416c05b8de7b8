"""The variances of the random effects as users know them, and their shares of all the variance."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fitline.arrays import Vector

if TYPE_CHECKING:
    from fitline.fit.mixed.fit import Mixed

RESIDUAL = "Residual"
# Of the distribution whose threshold gives each link.
LATENT_VARIANCES = {"logit": np.pi**2 / 3, "probit": 1.0, "cloglog": np.pi**2 / 6}


class Component(NamedTuple):
    group: str
    term: str | None
    std_dev: float
    correlations: dict[str, float]  # with the earlier columns of the same random term


def components(fit: Mixed) -> Iterator[Component]:
    """Groups by falling number of levels, and last the residual, if errors are normal."""
    for group in fit.groups:
        factor = group.factor
        root = group.uncentred_root
        std_devs = np.linalg.norm(root, axis=1)
        unit = root / np.where(std_devs > 0, std_devs, np.nan)[:, None]
        correlations = np.clip(unit @ unit.T, -1, 1)
        for own in factor.term_slices:
            for at in range(own.start, own.stop):
                earlier = {factor.names[other]: float(correlations[at, other]) for other in range(own.start, at)}
                yield Component(factor.name, factor.names[at], float(std_devs[at]), earlier)
    if fit.family.normal:
        yield Component(RESIDUAL, None, fit.sigma, {})


def variance_columns(fit: Mixed, limits: dict[str, Vector]) -> dict[str, Any]:
    rows = list(components(fit))
    std_dev = np.array([row.std_dev for row in rows])
    columns = {
        "group": [row.group for row in rows],
        "term": [row.term for row in rows],
        "variance": std_dev**2,
        "std_dev": std_dev,
        **limits,
    }
    for name in dict.fromkeys(name for row in rows for name in row.correlations):
        columns[f"corr_{name}"] = np.array([row.correlations.get(name, np.nan) for row in rows])
    return columns


def shares(fit: Mixed) -> dict[str, float]:
    """On the scale of the predictor (Nakagawa, Johnson and Schielzeth 2017). Rows count by their weights."""
    fixed, random, residual = _fixed_variance(fit), 0.0, _residual_variance(fit)
    for group in fit.groups:
        variance = float(np.sum(group.root * (group.gram @ group.root)))
        if len(group.keys) == fit.tally.used:  # an effect for each row is scatter, and explains nothing
            residual += variance
        else:
            random += variance
    total = fixed + random + residual
    return {
        "icc": random / (random + residual),
        "r_squared_marginal": fixed / total,
        "r_squared_conditional": (fixed + random) / total,
    }


def _fixed_variance(fit: Mixed) -> float:
    solution, tally = fit.least_squares, fit.tally
    fitted = solution.triangle.r[:, : solution.size] @ fit.predictor
    constant = solution.triangle.r[:, 0 if fit.spec.formula.intercept else -1]
    deviations = fitted - constant * (constant @ fitted) / (constant @ constant)
    return float(deviations @ deviations / tally.total_weight * tally.used / (tally.used - 1))


def _residual_variance(fit: Mixed) -> float:
    family = fit.family
    if family.normal:
        return fit.sigma**2 * fit.tally.used / fit.tally.total_weight
    if family.link.name in LATENT_VARIANCES:
        return LATENT_VARIANCES[family.link.name]
    mean: Vector = np.array([fit.mean_response])
    slope = family.link.inverse(family.link.forward(mean))[1]
    linearised = float((fit.sigma**2 * family.variance(mean) / slope**2)[0])
    return float(np.log1p(linearised)) if family.link.name == "log" else linearised
