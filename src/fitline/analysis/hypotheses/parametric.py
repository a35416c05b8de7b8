"""Wald tests of the terms of an additive model that are not smooths."""

import numpy as np

from fitline.analysis.hypotheses.anova import contains
from fitline.fit.additive.fit import Additive
from fitline.inference.wald import FTest


def parametric_tests(fit: Additive) -> dict[str, FTest]:
    """Each term after the smooths, and after all others that do not contain it."""
    terms = [term for term in fit.spec.terms if term.parts and term.columns.start < fit.parametric_count]
    columns = np.eye(fit.spec.size)
    estimated = {term.label: columns[term.columns][~fit.aliased[term.columns]] for term in terms}
    tests = {}
    for term in terms:
        multipliers, root = estimated[term.label], fit.coefficient_root
        outer = np.vstack([columns[:0], *(estimated[other.label] for other in terms if contains(other, term))])
        if not len(multipliers):
            tests[term.label] = FTest(np.nan, 0, np.nan)
            continue
        multipliers = multipliers - multipliers @ root @ np.linalg.pinv(outer @ root) @ outer
        tests[term.label] = fit.joint_test(multipliers, np.zeros(len(multipliers)))
    return tests
