"""The analysis of variance of one fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from fitline.arrays import Matrix, Vector
from fitline.design.coding import CodedTerm, to_sum_coding
from fitline.errors import ModelError, check_choice
from fitline.fit.design_fit import DesignFit
from fitline.fit.least_squares import LeastSquares
from fitline.inference.wald import FTest, added_squares
from fitline.spelling import option


@dataclass(frozen=True, slots=True)
class AnovaTable:
    response: str
    type: int
    terms: list[str]
    df: list[int]
    sumsq: Vector
    meansq: Vector
    statistic: Vector
    p_value: Vector
    df_residual: Vector | None  # where each test has its own
    notes: list[str]

    def columns(self) -> dict[str, Any]:
        numbers = {"sumsq": self.sumsq, "meansq": self.meansq, "statistic": self.statistic, "p_value": self.p_value}
        own_df = {} if self.df_residual is None else {"df_residual": self.df_residual}
        return {"term": self.terms, "df": self.df, **numbers} | own_df


class Restriction(NamedTuple):
    """`directions @ effects`, which is `values`, is zero; the first `given` of these are taken as granted."""

    label: str
    directions: Matrix
    values: Vector
    given: int = 0


def anova_table(fit: LeastSquares, type: int, total: bool) -> AnovaTable:
    check_choice("type", type, (1, 2, 3))
    solution, rows = fit.solution, []
    for restriction in (_sequential, _hierarchical, _marginal)[int(type) - 1](fit):
        label, directions, values, given = restriction
        df, sumsq = len(values) - given, added_squares(directions, values, given)
        left = without_given(restriction)
        rows.append((label, df, sumsq, fit.wald_test(left.directions, left.values)))
    untested = FTest(np.nan, 0, np.nan)
    rows.append(("Residuals", fit.df_residual, solution.rss, untested))
    notes = fit.notes()
    if fit.errors:
        notes.append("Each F is a Wald test with those errors, not a ratio of mean squares.")
        if any(df and np.isnan(test.statistic) for _, df, _, test in rows[:-1]):
            notes.append("A term has no test where those errors rest on too little to judge all its columns at once.")
    if total:
        first = int(fit.spec.formula.intercept)
        rows.append(
            ("Total", fit.tally.used - first, float(np.sum(solution.effects[first:] ** 2)) + solution.rss, untested)
        )
        if type != 1 and len(fit.spec.formula.terms) > 1:
            notes.append(f"Sums of squares of type {type} need not add up to the total.")
    if not fit.spec.formula.intercept and (total or fit.goodness.centred):
        notes.append("Without an intercept, sums of squares are measured from zero, not from the mean.")
    labels, dfs, squares, tests = map(list, zip(*rows, strict=True))
    meansq = np.array(squares) / np.where(dfs, dfs, np.nan)
    if total:
        meansq[-1] = np.nan
    response = fit.spec.formula.response.text
    return AnovaTable(
        response=response,
        type=int(type),
        terms=labels,
        df=dfs,
        sumsq=np.array(squares),
        meansq=meansq,
        statistic=np.array([test.statistic for test in tests]),
        p_value=np.array([test.p_value for test in tests]),
        df_residual=np.array([test.df_residual for test in tests]) if fit.errors and fit.errors.freedom else None,
        notes=notes,
    )


def without_given(restriction: Restriction, root: Matrix | None = None) -> Restriction:
    """What is left of each row once the granted ones, and the later ones, are taken out.

    `root` is that of the effects' covariance by which this is judged. By default the design alone says.
    """
    label, directions, values, given = restriction
    if not given:
        return restriction
    order = [*range(given), *reversed(range(given, len(values)))]
    directions, values = directions[order], values[order]
    orthonormal, triangle = np.linalg.qr((directions if root is None else directions @ root).T)
    lengths = triangle.diagonal()[given:]
    left = orthonormal.T[given:] * lengths[:, None]
    values = solve_triangular(triangle, values, trans="T", check_finite=False)[given:] * lengths
    return Restriction(label, left if root is None else np.linalg.solve(root.T, left.T).T, values)


def contains(outer: CodedTerm, inner: CodedTerm) -> bool:
    return inner.variables < outer.variables


def _sequential(fit: LeastSquares) -> Iterator[Restriction]:
    """Type 1: each term after those before it."""
    solution = fit.solution
    axes, columns = np.eye(solution.rank), np.flatnonzero(solution.kept)
    for term in fit.spec.terms:
        own = (columns >= term.columns.start) & (columns < term.columns.stop)
        if term.parts and own.any():
            yield Restriction(term.label, axes[own], solution.effects[own])


def _hierarchical(fit: LeastSquares) -> Iterator[Restriction]:
    solution = fit.solution
    return hierarchical(fit, solution.triangle.r[: solution.size, solution.size][solution.kept], contains)


def hierarchical(
    fit: DesignFit, shifted: Vector, contains: Callable[[CodedTerm, CodedTerm], bool]
) -> Iterator[Restriction]:
    """Type 2: each term after all others that do not contain it. `shifted` are the effects of the shifted response."""
    solution = fit.solution
    for term in fit.spec.terms:
        if not term.parts:
            continue
        higher = [at for other in fit.spec.terms if contains(other, term) for at in other.columns]
        tested = higher + list(term.columns)
        if solution.kept.all():
            yield Restriction(term.label, solution.directions[tested], solution.coefficients[tested], len(higher))
        else:  # which columns are aliased depends on their order, so the rank must be found anew
            added = solution.added_directions(sorted(set(range(solution.size)) - set(tested)), list(term.columns))
            yield Restriction(term.label, added, added @ shifted)


def _marginal(fit: LeastSquares) -> Iterator[Restriction]:
    for term, rows in sum_coded(fit):
        yield Restriction(term.label, rows @ fit.solution.directions, rows @ fit.solution.coefficients)


def sum_coded(fit: DesignFit) -> list[tuple[CodedTerm, Matrix]]:
    """Type 3: each term after all others. These multipliers give its coefficients with contrasts that sum to zero."""
    if not fit.solution.kept.all():
        raise ModelError(f"Type 3 tests need every coefficient, but {fit.notes()[0]} Use {option('type', 2)}.")
    conversion = to_sum_coding(fit.spec.terms)
    if conversion is None:
        raise ModelError(
            f"Type 3 tests are not defined here: an interaction lacks its lower-order terms. Use {option('type', 2)}."
        )
    return [(term, conversion[term.columns]) for term in fit.spec.terms]
