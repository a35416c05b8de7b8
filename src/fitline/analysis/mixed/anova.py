"""Wald tests of a mixed model's fixed terms, or a gls fit's: lmerTest's for normal errors, and otherwise car's."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import add
from typing import Any

import numpy as np

from fitline.analysis.hypotheses.anova import Restriction, contains, hierarchical, sum_coded, without_given
from fitline.arrays import Matrix
from fitline.design.coding import CodedTerm
from fitline.design.reader import Rows
from fitline.errors import check_choice, listing
from fitline.fit.design_fit import DerivedFit
from fitline.inference.wald import FTest
from fitline.linalg.block import self_products


@dataclass(frozen=True, slots=True)
class TermTests:
    fit: DerivedFit
    type: int
    tests: dict[str, FTest]
    notes: list[str]

    def columns(self) -> dict[str, Any]:
        tests = list(self.tests.values())
        df, statistic = np.array([test.df for test in tests], int), np.array([test.statistic for test in tests])
        return {
            "term": list(self.tests),
            "df": df,
            "df_residual": np.array([test.df_residual for test in tests], float),
            "statistic": statistic if self.fit.family.normal else statistic * df,
            "p_value": np.array([test.p_value for test in tests]),
        }


def term_tests(fit: DerivedFit, type: int, *, at_zero: bool = True) -> TermTests:
    """lmerTest's type 2 tests a term where the numbers that it is crossed with are zero. `at_zero` follows it."""
    check_choice("For Wald tests, type", type, (2, 3))
    tests = {}
    for label, directions, values, _ in _hierarchical(fit, at_zero) if type == 2 else _marginal(fit):
        tests[label] = fit.wald_test(directions, values) if len(values) else FTest(np.nan, 0, np.nan)
    notes = []
    if type == 3 or (fit.family.normal and at_zero):
        notes += _tested_at_zero(fit)
    elif fit.family.normal and _tested_at_zero(fit):
        notes.append(
            "Each term is tested after all that do not contain it. The model's own analysis of variance follows "
            "lmerTest, which tests a term where the numbers that it is crossed with are zero."
        )
    if not fit.family.normal and any(np.isfinite(test.df_residual) for test in tests.values()):
        notes.append("Where Den Df is finite, the p-value is that of the chi-square over its Df, taken as an F.")
    return TermTests(fit, int(type), tests, notes + fit.notes())


def _marginal(fit: DerivedFit) -> Iterator[Restriction]:
    for term, rows in sum_coded(fit):
        if term.parts:
            # Satterthwaite's df depend on how a hypothesis is written; lmerTest compares each level with the first.
            multipliers = np.linalg.solve(rows[:, term.columns], rows)
            yield Restriction(
                term.label, multipliers @ fit.solution.directions, multipliers @ fit.solution.coefficients
            )


def _hierarchical(fit: DerivedFit, at_zero: bool) -> Iterator[Restriction]:
    solution, normal = fit.least_squares, fit.family.normal
    effects = solution.triangle.r[: solution.size, : solution.size][solution.kept] @ fit.predictor
    restrictions = list(hierarchical(fit, effects, _contains_as_in_sas if normal and at_zero else contains))
    root = np.eye(fit.rank)
    if any(one.given for one in restrictions):
        root = _unweighted_root(fit) if normal else fit.covariance_roots(root)
    for one in restrictions:
        yield without_given(one, root)


def _numbers(term: CodedTerm) -> set[str]:
    return {part.variable.text for part in term.parts if not part.is_factor}


def _contains_as_in_sas(outer: CodedTerm, inner: CodedTerm) -> bool:
    return contains(outer, inner) and _numbers(outer) == _numbers(inner)


def _unweighted_root(fit: DerivedFit) -> Matrix:
    """Of the covariance that the effects would have with independent rows of equal weight."""
    low, high = fit.tally.weight_range
    if low == high:
        return np.eye(fit.rank)

    def products(rows: Rows) -> Matrix:
        return self_products(fit.shifted_block(rows).combine(fit.solution.shifted_directions))

    return np.asarray(np.linalg.inv(np.linalg.cholesky(fit.fold(products, add, fit.rank))).T, float)


def _tested_at_zero(fit: DerivedFit) -> list[str]:
    notes, terms = [], [term for term in fit.spec.terms if term.parts]
    for term in terms:
        further = {name for other in terms if contains(other, term) for name in _numbers(other) - _numbers(term)}
        if further:
            notes.append(f"{term.label} is tested at a value of zero for {listing(sorted(further))}.")
    return notes
