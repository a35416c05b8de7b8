"""Tests that a smooth is zero everywhere."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fitline.arrays import Indices, Matrix
from fitline.fit.additive.terms import SmoothTerm
from fitline.inference.quadratic_forms import weighted_chi_square_tail

if TYPE_CHECKING:
    from fitline.fit.additive.fit import Additive

NEGLIGIBLE = 1e-13  # of the largest variance


@dataclass(frozen=True, slots=True)
class SmoothTest:
    term: str
    edf: float
    df: float  # those of the reference distribution
    df_residual: float
    statistic: float  # F where the dispersion is estimated, and otherwise chi-square
    p_value: float


def smooth_test(fit: Additive, smooth: SmoothTerm) -> SmoothTest:
    own = smooth.columns[~fit.aliased[smooth.columns]]
    edf, squares, df, df_residual, p_value = float(fit.column_edfs[own].sum()), np.nan, np.nan, np.nan, np.nan
    if fit.information[own, own].any() and np.isfinite(fit.column_test_dfs).all():
        test = _of_variance if smooth.wholly_penalized else _of_values
        squares, df, df_residual, p_value = test(fit, own)
    return SmoothTest(
        term=smooth.label,
        edf=edf,
        df=df,
        df_residual=df_residual,
        statistic=squares / df if fit.family.estimates_dispersion else squares,
        p_value=p_value,
    )


def _of_values(fit: Additive, own: Indices) -> tuple[float, float, float, float]:
    """Wald's test of the values at the rows, by an inverse of fractional rank (Wood 2013, Biometrika 100:221)."""
    to_values = _root(fit.information[np.ix_(own, own)]).T
    axes, std_devs, turned = np.linalg.svd(to_values @ fit.coefficient_root[own], full_matrices=False)
    available = int(np.sum(std_devs**2 > NEGLIGIBLE * std_devs[0] ** 2))
    rank = float(np.clip(fit.column_test_dfs[own].sum(), 1, available))
    whole, part = int(rank), rank % 1
    count = whole + 1 if part else whole
    scores = (to_values @ fit.solution.coefficients[own]) @ axes[:, :count] / std_devs[:count]
    squares, cross, weights = float(scores[:whole] @ scores[:whole]), 0.0, np.ones(count)
    if part:
        squares += part * scores[-1] ** 2
        cross = np.sqrt(2 * part * (1 - part)) * scores[-2] * scores[-1]
        weights[-2] = (1 + part + np.sqrt(1 - part**2)) / 2
        weights[-1] = 1 + part - weights[-2]
    df_residual = fit.smooth_df(turned[:whole], unused=_unused(fit, own))
    # The sign of the cross term is that of an eigenvector, which is arbitrary.
    tails = [weighted_chi_square_tail(squares + sign * cross, weights, df_residual) for sign in (1, -1)]
    return float(squares), rank, df_residual, float(np.mean(tails))


def _of_variance(fit: Additive, own: Indices) -> tuple[float, float, float, float]:
    """For a smooth that its penalty can remove altogether (Wood 2013, Biometrika 100:1005)."""
    root = fit.coefficient_root
    axes, triangle = np.linalg.qr(root[own].T)
    scores = np.linalg.solve(triangle.T, fit.solution.coefficients[own])
    # The scores vary with the rows, and with the other terms that are wholly random.
    random = np.zeros(len(root))
    for other in fit.smooths:
        if other.wholly_penalized and own[0] not in other.columns:
            random[other.columns] = fit.precisions[other.columns]
    pulls = root @ axes
    variances, principal = np.linalg.eigh(pulls.T @ (fit.marginal_information + np.diag(random)) @ pulls)
    weights = variances[variances > NEGLIGIBLE * variances[-1]]
    leading = principal[:, variances >= variances[-1] / 2]
    squares, df_residual = float(scores @ scores), fit.smooth_df((axes @ leading).T, unused=_unused(fit, own))
    return squares, len(weights), df_residual, weighted_chi_square_tail(squares, weights, df_residual)


def _unused(fit: Additive, own: Indices) -> float:
    return float(np.sum(1 - fit.column_edfs[own]))


def _root(products: Matrix) -> Matrix:
    lengths = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
    values, vectors = np.linalg.eigh(products / lengths / lengths[:, None])
    return np.asarray(lengths[:, None] * vectors * np.sqrt(np.maximum(values, 0)))
