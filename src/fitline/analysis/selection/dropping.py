"""A test of each term that no other contains."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fitline.analysis.hypotheses.terms import TermTable, TermTest, deviance_notes, has_f_tests, hierarchical_tests
from fitline.analysis.selection.extra_zeros import RAISED, least_p_value
from fitline.analysis.selection.submodels import Submodels
from fitline.data import progress
from fitline.design.coding import CodedTerm
from fitline.design.formula.zeros import PREFIX
from fitline.errors import ModelError
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import Deviances, Likelihood
from fitline.fit.design_fit import DesignFit
from fitline.fit.least_squares import LeastSquares
from fitline.inference.wald import FTest

TITLE = "Single term deletions"


def drop1(fit: Likelihood) -> TermTable:
    table = _deletions(fit)
    return replace(table, notes=[*table.notes, *_origin_notes(fit, table)])


def _origin_notes(fit: Likelihood, table: TermTable) -> list[str]:
    """As in R, a term's columns are dropped, and the other terms keep their coding."""
    if fit.spec.formula.intercept:
        return []
    return [
        f"With no intercept, the test of {test.term} asks whether all its levels are zero, with any other factors at "
        "their first levels. To test whether the levels differ, keep the intercept."
        for test in table.tests
        if test.df == len(fit.spec.levels.get(test.term, ())) > 0
    ]


def _deletions(fit: Likelihood) -> TermTable:
    """With groups or normal errors, Wald tests hold their level best. Elsewhere likelihood ratios do."""
    models = Submodels(fit)
    zeros = Submodels(fit, of_zeros=True) if fit.spec.formula.zeros else None
    if not (labels := models.droppable()) and not (zeros and zeros.labels):
        raise ModelError(f"{fit.formula} has no term that may be dropped.")
    terms = [term for term in fit.spec.terms if term.label in labels]
    if isinstance(fit, Deviances):
        return TermTable(TITLE, fit.formula, hierarchical_tests(fit, terms), has_f_tests(fit), deviance_notes(fit))
    if isinstance(fit, Additive):
        return _additive_tests(fit, terms)
    if isinstance(fit, DesignFit) and (fit.family.normal or fit.df_varies):
        tests = [TermTest.of(term.label, _wald_test(fit, term), fit.family.normal) for term in terms]
        return TermTable(TITLE, fit.formula, tests, fit.family.normal, _wald_notes(fit))
    return _ratio_table(TITLE, fit, Submodels.droppable)


def tests_of_both_parts(fit: Likelihood) -> TermTable:
    """Each term of the counts and then of the zeros, after all terms that do not contain it."""
    return _ratio_table("Analysis of Deviance Table (Type II tests)", fit, lambda models: models.labels)


def _wald_test(fit: DesignFit, term: CodedTerm) -> FTest:
    solution = fit.least_squares
    if solution.kept.all():
        return fit.joint_test(np.eye(solution.size)[term.columns], np.zeros(len(term.columns)))
    # Which columns are aliased depends on their order, so the rank must be found anew.
    added = solution.added_directions(sorted(set(range(solution.size)) - set(term.columns)), list(term.columns))
    if not len(added):
        return FTest(np.nan, 0, np.nan)
    shifted = solution.triangle.r[: solution.size][solution.kept]
    return fit.wald_test(added, -added @ shifted[:, : solution.size] @ fit.solution.residual_recipe[: solution.size, 0])


def _wald_notes(fit: DesignFit) -> list[str]:
    if isinstance(fit, LeastSquares) and not fit.errors:
        return fit.notes()
    return ["Each is a Wald test, with the standard errors and degrees of freedom of the whole model.", *fit.notes()]


def _additive_tests(fit: Additive, terms: list[CodedTerm]) -> TermTable:
    from fitline.analysis.hypotheses.parametric import parametric_tests

    as_f, parametric = fit.family.estimates_dispersion, parametric_tests(fit)
    tests = [TermTest.of(term.label, parametric[term.label], as_f) for term in terms if term.label in parametric]
    tests += [TermTest(one.term, one.df, one.df_residual, one.statistic, one.p_value) for one in fit.smooth_tests()]
    return TermTable(TITLE, fit.formula, tests, as_f, _wald_notes(fit))


def _ratio_table(title: str, fit: Likelihood, tested: Callable[[Submodels], list[str]]) -> TermTable:
    fit.verified()
    parts, tests, notes = {"": Submodels(fit)}, [], []
    if fit.spec.formula.zeros:
        parts[PREFIX] = Submodels(fit, of_zeros=True)
    for prefix, models in parts.items():
        for label in progress.steps(tested(models), "term"):
            allowed = ~models.needs[:, models.labels.index(label)]
            larger, smaller = models.refitted(allowed), models.refitted(allowed & (np.array(models.labels) != label))
            gain = 2 * (larger.log_likelihood - smaller.log_likelihood)
            test = TermTest.of_ratio(prefix + label, gain, round(larger.parameter_count - smaller.parameter_count))
            if (floor := least_p_value(smaller, larger)) > test.p_value:
                test, notes = test._replace(p_value=floor), [RAISED]
            tests.append(test)
    return TermTable(title, fit.formula, tests, False, notes + fit.cautions())
