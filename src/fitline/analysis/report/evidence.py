"""The tests that sentences cite."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fitline.analysis.hypotheses.anova import anova_table
from fitline.analysis.hypotheses.parametric import parametric_tests
from fitline.analysis.hypotheses.terms import TermTest, deviance_tests
from fitline.analysis.mixed.anova import term_tests
from fitline.analysis.selection.dropping import tests_of_both_parts
from fitline.data.numerals import p_in_words
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import Deviances, Likelihood, LinearPredictor
from fitline.fit.design_fit import DerivedFit
from fitline.fit.least_squares import LeastSquares
from fitline.inference.estimates import Estimates
from fitline.inference.wald import FTest


@dataclass(frozen=True, slots=True)
class Evidence:
    symbol: str = ""  # with its degrees of freedom
    statistic: float = np.nan
    p_value: float = np.nan

    @classmethod
    def of_estimate(cls, found: Estimates) -> Self:
        df = float(np.ravel(found.df)[0])
        return cls("z" if df == np.inf else f"t({_degrees(df)})", found.statistic[0], found.p_value[0])

    @classmethod
    def of_term(cls, test: TermTest) -> Self:
        """Its statistic is a chi-square where there is no second number of degrees of freedom."""
        if test.df_residual == np.inf:
            return cls(f"χ²({_degrees(test.df)})", test.statistic, test.p_value)
        return cls(f"F({_degrees(test.df)}, {_degrees(test.df_residual)})", test.statistic, test.p_value)

    @classmethod
    def of_wald(cls, test: FTest) -> Self:
        return cls.of_term(TermTest.of("", test, as_f=test.df_residual != np.inf))

    def __bool__(self) -> bool:
        return not np.isnan(self.p_value)

    def __str__(self) -> str:
        if not self:
            return ""
        statistic = f"{self.statistic:,.2f}" if abs(self.statistic) < 1e6 else f"{self.statistic:.3g}"
        return f"{self.symbol} = {statistic.replace('-', '−')}, {p_in_words(self.p_value)}"

    def is_unclear(self, level: float) -> bool:
        return bool(self.p_value >= 1 - level)


def _degrees(df: float) -> str:
    return f"{df:.1f}".removesuffix(".0")


def bracketed(*parts: object) -> str:
    """What follows a claim, with the space before it; nothing if all are empty."""
    texts = [str(part) for part in parts if part]
    return f" ({'; '.join(texts)})" if texts else ""


def term_evidence(fit: LinearPredictor) -> dict[str, Evidence]:
    """Each term after all that do not contain it, as in the fit's table of type 2."""
    if not fit.has_errors:
        return {}
    if isinstance(fit, LeastSquares):
        table = anova_table(fit, type=2, total=False)
        below = np.full(len(table.terms), fit.df) if table.df_residual is None else table.df_residual
        rows = zip(table.terms, table.statistic, table.df, below, strict=True)
        return {term: Evidence.of_wald(FTest(statistic, df, left)) for term, statistic, df, left in rows}
    if isinstance(fit, Deviances):
        found = deviance_tests(fit, 2)
        if found.are_f_tests:
            return {one.term: Evidence.of_wald(FTest(one.statistic, one.df, one.df_residual)) for one in found.tests}
        return {one.term: Evidence.of_term(one) for one in found.tests}
    if isinstance(fit, Likelihood) and fit.spec.formula.zeros:
        return {one.term: Evidence.of_term(one) for one in tests_of_both_parts(fit).tests}
    assert isinstance(fit, DerivedFit)
    tests = parametric_tests(fit) if isinstance(fit, Additive) else term_tests(fit, 2, at_zero=False).tests
    return {term: Evidence.of_wald(test) for term, test in tests.items()}


def term_test_name(fit: LinearPredictor) -> str:
    """That of the tests of `term_evidence`."""
    if fit.errors is None and isinstance(fit, LeastSquares | Deviances):
        return "F tests" if fit.family.estimates_dispersion else "likelihood ratio tests"
    return "likelihood ratio tests" if fit.spec.formula.zeros else "Wald tests"
