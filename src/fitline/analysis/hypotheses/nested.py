"""F tests between fits of which each lies within the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import add
from typing import Any

import numpy as np
from scipy import special

from fitline.analysis.hypotheses.curves import reproduces
from fitline.arrays import Indices, Matrix, Vector
from fitline.data.output import as_counts
from fitline.design.reader import Rows
from fitline.errors import ModelError
from fitline.fit.capabilities import Coefficients, Curved, Likelihood
from fitline.fit.least_squares import LeastSquares
from fitline.fit.model import Model
from fitline.fit.observations import Observations
from fitline.spelling import method_name

UNLABELLED = ("start", "reml")  # these change how a model is fitted, and not the model
WITHIN = 1e-6  # the share of a column that rounding can leave outside an ill-conditioned span


@dataclass(frozen=True, slots=True)
class Comparison:
    formulas: list[str]
    df_residual: list[int]
    rss: Vector
    df: Vector
    sumsq: Vector
    statistic: Vector
    p_value: Vector
    notes: list[str]

    def columns(self) -> dict[str, Any]:
        tests = {"df": as_counts(self.df), "sumsq": self.sumsq, "statistic": self.statistic, "p_value": self.p_value}
        return {"term": self.formulas, "df_residual": self.df_residual, "rss": self.rss, **tests}


def has_sums_of_squares(fit: Model) -> bool:
    """Whether the fit is by least squares, with nothing else to estimate but one variance."""
    if not isinstance(fit, Likelihood):
        return False
    return isinstance(fit, LeastSquares) or (isinstance(fit, Curved) and fit.parameter_count == fit.rank + 1)


def compare_nested(fits: Sequence[Coefficients]) -> Comparison:
    """Each fit against the one before it, scaled by the variance of the largest."""
    if any(fit.errors for fit in fits):
        raise ModelError(
            "Comparing sums of squares assumes one common variance and independent rows. With other standard errors, "
            f"test the larger model's further terms with {method_name('test')} or {method_name('anova')}."
        )
    fits = [fit.verified() for fit in fits]
    changes, rows = [np.nan], same_rows(fits)
    for (first, a), (second, b) in pairwise(zip(fits, rows, strict=True)):
        require_same_response(f"{first.formula} and {second.formula}", a, b)
        small, large = sorted((first, second), key=lambda fit: fit.rank)
        if not means_within(small, large, a.positions):
            raise ModelError(
                f"The models are not nested: {small.spec.formula.text} does not lie within {large.spec.formula.text}, "
                f"{_at_values(small, large)}so an F test does not apply. Use {method_name('compare')} instead."
            )
        changes.append(_fall_in_squares(a, b) if _has_curve(small, large) else _projected(first, second, a, b))
    largest = min(fits, key=lambda fit: fit.df_residual)
    df_residual = [fit.df_residual for fit in fits]
    df = np.append(np.nan, -np.diff(df_residual))
    statistic = np.maximum(np.array(changes) / np.where(df == 0, np.nan, df), 0) / (largest.sigma or np.nan) ** 2
    p_value = special.fdtrc(np.abs(df), largest.df_residual, statistic)
    formulas, rss = [fit.formula for fit in fits], np.array([_squares(*one) for one in zip(fits, rows, strict=True)])
    notes = largest.notes()
    if _has_curve(*fits):
        _require_best(np.array(changes) * np.sign(df), rss)
        notes = ["For a curve the F test is approximate.", *largest.cautions()]
    return Comparison(
        formulas,
        df_residual,
        rss,
        df=df,
        sumsq=np.array(changes),
        statistic=statistic,
        p_value=p_value,
        notes=notes,
    )


def _has_curve(*fits: Model) -> bool:
    return any(isinstance(fit, Curved) for fit in fits)


def _at_values(small: Model, large: Model) -> str:
    return "at any finite values that determine all its parameters, " if _has_curve(small, large) else ""


def _squares(fit: Model, rows: Observations) -> float:
    return fit.solution.rss if isinstance(fit, LeastSquares) else float(np.sum(rows.weighted_residuals**2))


def _fall_in_squares(a: Observations, b: Observations) -> float:
    return float((a.weighted_residuals - b.weighted_residuals) @ (a.weighted_residuals + b.weighted_residuals))


def _projected(first: Coefficients, second: Coefficients, a: Observations, b: Observations) -> float:
    """The same fall between linear models, with no digit lost to cancellation."""
    gained = a.weighted_residuals - b.weighted_residuals
    return float(np.sign(first.df_residual - second.df_residual) * (gained @ gained))


def _require_best(gains: Vector, rss: Vector) -> None:
    if np.any(gains < -WITHIN * rss):
        raise ModelError(
            "The larger curve fits worse than one that lies within it, so it stopped short of its best fit and the "
            "test would be wrong. Fit it again with a start near the smaller curve."
        )


def means_within(small: Coefficients, large: Coefficients, positions: Indices) -> bool:
    """Whether the larger model can have all the means of the smaller."""
    if _has_curve(small, large):
        return reproduces(small, large)
    inner, outer = small.designs(), large.designs()
    return 0 < len(inner) <= len(outer) and all(
        lies_within(*pair, positions) for pair in zip(inner, outer, strict=False)
    )


def labels(fits: Sequence[Model]) -> list[str]:
    """Each formula with its weights, and with the other options in which the fits differ."""
    options = [{name: value for name, value in fit.options().items() if name not in UNLABELLED} for fit in fits]
    found = []
    for fit, own in zip(fits, options, strict=True):
        shown = [name for name in own if name == "weights" or any(other.get(name) != own[name] for other in options)]
        parts = [str(own[name]) if name == "family" else f"{name} = {own[name]}" for name in shown if own[name]]
        found.append(", ".join([fit.formula, *parts]))
    return found


def same_rows(fits: Sequence[Model]) -> list[Observations]:
    """Each fit's rows. Refuses fits whose rows differ."""
    rows = [fit.observations for fit in fits]
    for (first, a), (second, b) in pairwise(zip(fits, rows, strict=True)):
        if len(a.positions) == len(b.positions) and not np.array_equal(a.positions, b.positions):
            raise ModelError(
                f"{first.formula} and {second.formula} each use {first.tally.used:,} rows, but different rows of their "
                "data. Drop the rows with a missing value in any of their columns, and fit all to that one table."
            )
        if len(a.positions) != len(b.positions):
            raise ModelError(
                f"The models were fitted to different rows: {first.formula} to {first.tally.used:,} and "
                f"{second.formula} to {second.tally.used:,}. Drop the rows with a missing value in any of "
                "their columns, and fit all again."
            )
    return rows


def same_weights(a: Observations, b: Observations) -> bool:
    first, second = (1.0 if one.weights is None else one.weights for one in (a, b))
    return bool(np.allclose(first, second, rtol=1e-12, atol=0))


def require_same_response(names: str, a: Observations, b: Observations) -> None:
    if not np.allclose(a.observed, b.observed, rtol=1e-12, atol=0):
        raise ModelError(f"{names} have different responses, or different rows of data, so no test compares them.")
    if not same_weights(a, b):
        raise ModelError(f"{names} have different weights, so no test compares them.")


def lies_within(small: LeastSquares, large: LeastSquares, positions: Indices) -> bool:
    """Whether `large` spans a random blend of all of `small`'s directions, and the difference of their offsets."""
    blend = small.solution.shifted_directions @ np.random.default_rng(0).uniform(1, 2, (small.solution.rank, 1))
    probes = np.zeros((2, max(small.tally.read, large.tally.read)))

    def fill(rows: Rows) -> list[Any]:
        offset = small.spec.offset(rows.scope) + np.zeros(len(rows.scope.positions))
        return [np.vstack([offset, small.shifted_block(rows).combine(blend)])]

    probes[:, positions] = small.per_row(fill)[0]
    directions = large.solution.shifted_directions

    def targets(rows: Rows) -> Matrix:
        values = probes[:, rows.scope.indices]
        values[0] -= large.spec.offset(rows.scope)
        return values if rows.weights is None else values * np.sqrt(rows.weights)

    def projections(rows: Rows) -> Matrix:
        values = targets(rows)
        return large.shifted_block(rows).weigh().cross(values)

    recipes = directions @ (directions.T @ large.fold(projections, add))

    def squares(rows: Rows) -> Matrix:
        values = targets(rows)
        left = values - large.shifted_block(rows).weigh().combine(recipes)
        return np.array([np.sum(left**2, axis=1), np.sum(values**2, axis=1)])

    outside, whole = large.fold(squares, add)
    return bool(np.all(outside <= WITHIN**2 * whole))
