"""A test of each term after the others: types 2 and 3 for deviances, and the terms that may be dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import null_space

from fitline.analysis.hypotheses.anova import contains, hierarchical, sum_coded, without_given
from fitline.arrays import Matrix
from fitline.design.coding import CodedTerm
from fitline.fit.capabilities import Deviances
from fitline.fit.design_fit import DerivedFit, DesignFit
from fitline.inference.wald import FTest

PENALIZED = "Each change is in the penalized deviance, with the penalty of the whole model throughout."


class TermTest(NamedTuple):
    term: str
    df: float
    df_residual: float  # infinite for a chi-square
    statistic: float
    p_value: float

    @classmethod
    def of(cls, term: str, test: FTest, as_f: bool = True) -> TermTest:
        statistic = test.statistic if as_f else test.statistic * test.df
        return cls(term, test.df, test.df_residual, statistic if test.df else np.nan, test.p_value)

    @classmethod
    def of_ratio(cls, term: str, gain: float, df: int) -> TermTest:
        statistic = max(gain, 0.0) if df else np.nan
        return cls(term, df, np.inf, statistic, float(special.chdtrc(df, statistic)))


@dataclass(frozen=True, slots=True)
class TermTable:
    title: str
    formula: str
    tests: Sequence[TermTest]
    are_f_tests: bool
    notes: list[str]

    def columns(self) -> dict[str, Any]:
        numbers = np.array([test[1:] for test in self.tests], float).reshape(-1, 4).T
        found: dict[str, Any] = {"term": [test.term for test in self.tests]}
        found |= dict(zip(TermTest._fields[1:], numbers, strict=True))
        if np.all(found["df"] % 1 == 0):  # those of a smooth are not
            found["df"] = found["df"].astype(int)
        return found


def deviance_tests(fit: Deviances, type: int) -> TermTable:
    assert isinstance(fit, DerivedFit)
    terms = [term for term in fit.spec.terms if term.parts]
    tests = hierarchical_tests(fit, terms) if type == 2 else _marginal_tests(fit)
    title = f"Analysis of Deviance Table (Type {'I' * int(type)} tests)"
    return TermTable(title, fit.formula, tests, has_f_tests(fit), deviance_notes(fit))


def has_f_tests(fit: Deviances) -> bool:
    return fit.family.estimates_dispersion or fit.errors is not None


def deviance_notes(fit: Deviances) -> list[str]:
    if fit.errors:
        wald = "Each F is a Wald test with those errors, not a ratio of deviances. Infinite estimates leave no test."
        return [*fit.error_notes(), wald, *fit.cautions()]
    return [PENALIZED, *fit.cautions()] if fit.penalized else fit.cautions()


def hierarchical_tests(fit: Deviances, terms: Sequence[CodedTerm]) -> list[TermTest]:
    """Each of the terms after all others that do not contain it."""
    assert isinstance(fit, DerivedFit)
    if fit.errors:
        tests = _hierarchical_wald_tests(fit)
        return [tests[term.label] for term in terms]
    work, found = fit.verified(), []
    for term in terms:
        allowed = [other for other in fit.spec.terms if not contains(other, term)]
        larger, smaller = _span(fit, allowed), _span(fit, [other for other in allowed if other is not term])
        found.append(_ratio_test(work, term.label, smaller, larger))
    return found


def _hierarchical_wald_tests(fit: DerivedFit) -> dict[str, TermTest]:
    solution, tests = fit.least_squares, {}
    effects = solution.triangle.r[: solution.size, : solution.size][solution.kept] @ fit.predictor
    for restriction in hierarchical(fit, effects, contains):
        test = FTest(np.nan, len(restriction.values) - restriction.given, np.nan)
        if test.df and _is_finite(fit):
            left = without_given(restriction, fit.in_coordinates(np.eye(fit.rank)))
            test = fit.wald_test(left.directions, left.values)
        tests[restriction.label] = TermTest.of(restriction.label, test)
    return tests


def _is_finite(fit: DesignFit) -> bool:
    return bool(np.isfinite(fit.estimates().estimate[~fit.aliased]).all())


def _marginal_tests(fit: Deviances) -> list[TermTest]:
    assert isinstance(fit, DerivedFit)
    work, axes, first, found = fit.verified(), np.eye(fit.rank), int(fit.spec.formula.intercept), []
    for term, multipliers in sum_coded(fit)[first:]:
        if not fit.errors:
            held = (multipliers @ fit.least_squares.directions)[:, first:]
            free = axes[:, first:] @ null_space(np.linalg.qr(held.T)[0].T)
            found.append(_ratio_test(work, term.label, np.hstack([axes[:, :first], free]), axes))
        elif _is_finite(fit):
            found.append(TermTest.of(term.label, fit.joint_test(multipliers, np.zeros(len(multipliers)))))
        else:
            found.append(TermTest.of(term.label, FTest(np.nan, len(multipliers), np.nan)))
    return found


def _span(fit: DesignFit, terms: Sequence[CodedTerm]) -> Matrix:
    """Orthonormal columns, on the effects' axes, that span the terms."""
    columns = [at for term in terms for at in term.columns]
    return fit.least_squares.added_directions([], columns).T if columns else np.zeros((fit.rank, 0))


def _ratio_test(fit: Deviances, label: str, smaller: Matrix, larger: Matrix) -> TermTest:
    df = larger.shape[1] - smaller.shape[1]
    gain = max(fit.deviance_along(smaller) - fit.deviance_along(larger), 0.0) if df else np.nan
    if not fit.family.estimates_dispersion:
        return TermTest.of_ratio(label, gain, df)
    return TermTest.of(label, FTest(gain / max(df, 1) / (fit.sigma or np.nan) ** 2, df, fit.df_residual))
