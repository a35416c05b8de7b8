"""F tests between fits of which each lies within the next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import add
from typing import Any

import numpy as np
from scipy import special

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.output import as_counts
from fitline.design.reader import Rows
from fitline.errors import ModelError
from fitline.fit.least_squares import LeastSquares
from fitline.fit.model import Model, Observations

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


def compare_nested(fits: Sequence[LeastSquares]) -> Comparison:
    """Each fit against the one before it, scaled by the variance of the largest."""
    if any(fit.errors for fit in fits):
        raise ModelError(
            "Comparing sums of squares assumes one common variance and independent rows. With other standard "
            "errors, test the larger model's further terms with its test() or anova()."
        )
    fits = [fit.verified() for fit in fits]
    changes = [np.nan]
    for (first, a), (second, b) in pairwise(zip(fits, same_rows(fits), strict=True)):
        require_same_response(f"{first.formula} and {second.formula}", a, b)
        small, large = sorted((first, second), key=lambda fit: fit.solution.rank)
        if not lies_within(small, large, a.positions):
            raise ModelError(
                f"The models are not nested: {small.spec.formula.text} does not lie within {large.spec.formula.text}, "
                "so an F test does not apply. Use compare() instead."
            )
        gained = a.weighted_residuals - b.weighted_residuals
        changes.append(np.sign(first.df_residual - second.df_residual) * float(gained @ gained))
    largest = min(fits, key=lambda fit: fit.df_residual)
    df_residual = [fit.df_residual for fit in fits]
    df = np.append(np.nan, -np.diff(df_residual))
    statistic = np.array(changes) / np.where(df == 0, np.nan, df) / (largest.sigma or np.nan) ** 2
    p_value = special.fdtrc(np.abs(df), largest.df_residual, statistic)
    formulas, rss = [fit.spec.formula.text for fit in fits], np.array([fit.solution.rss for fit in fits])
    return Comparison(
        formulas,
        df_residual,
        rss,
        df=df,
        sumsq=np.array(changes),
        statistic=statistic,
        p_value=p_value,
        notes=largest.notes(),
    )


def same_rows(fits: Sequence[Model]) -> list[Observations]:
    """Each fit's rows. Refuses fits whose rows differ."""
    rows = [fit.observations for fit in fits]
    for (first, a), (second, b) in pairwise(zip(fits, rows, strict=True)):
        if not np.array_equal(a.positions, b.positions):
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
