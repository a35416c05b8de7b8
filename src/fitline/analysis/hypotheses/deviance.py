"""The analysis of deviance."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special
from scipy.linalg import solve_triangular

from fitline.analysis.hypotheses.terms import PENALIZED
from fitline.arrays import Vector
from fitline.data.output import as_counts
from fitline.fit.capabilities import Deviances, Linearisation
from fitline.inference.wald import FTest


@dataclass(frozen=True, slots=True)
class DevianceTable:
    fit: Deviances
    terms: list[str]
    df_residual: list[int]
    residual_deviance: Vector
    wald_tests: list[FTest]  # for each term, where the fit has other standard errors

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.fit.penalized:
            notes.append(PENALIZED)
        if self.fit.family.parameters and not self.fit.family.estimates_dispersion:
            notes.append(
                "Each smaller model has a theta of its own. Its residual deviance is the whole model's, plus twice "
                "the log likelihood that it loses."
            )
        if self.fit.errors:
            notes += self.fit.error_notes()
            notes.append("Each F is a Wald test with those errors, not a ratio of deviances.")
            if any(np.isnan(test.statistic) for test in self.wald_tests):
                notes.append("A term has no test where it, or a later term, is infinite or rests on too little.")
        return notes + self.fit.cautions()

    def columns(self) -> dict[str, Any]:
        df, drop = (np.append(np.nan, -np.diff(values)) for values in (self.df_residual, self.residual_deviance))
        own_df = {}
        if self.fit.errors:
            tests = [FTest(np.nan, 0, np.nan), *self.wald_tests]
            statistic, p_value = np.array([(test.statistic, test.p_value) for test in tests]).T
            own_df = {"df_denominator": np.array([test.df_residual for test in tests])}
        elif self.fit.family.estimates_dispersion:
            statistic = drop / df / (self.fit.sigma or np.nan) ** 2
            p_value = special.fdtrc(df, self.fit.df_residual, statistic)
        else:
            statistic, p_value = drop, special.chdtrc(df, drop)
        changes = {"df": as_counts(df), "deviance": drop}
        left = {"df_residual": self.df_residual, "residual_deviance": self.residual_deviance}
        return {"term": self.terms, **changes, **left, "statistic": statistic, "p_value": p_value} | own_df


def deviance_table(fit: Deviances) -> DevianceTable:
    """Each term after those before it."""
    work, ranks = fit.verified(), {int(fit.spec.formula.intercept): "NULL"}
    for term in fit.spec.terms:
        ranks.setdefault(int(np.count_nonzero(~fit.aliased[: term.columns.stop])), term.label)
    deviances = np.minimum.accumulate([work.deviance_within(rank) for rank in ranks])
    tests = [_wald_test(fit, start, stop) for start, stop in pairwise(ranks)] if fit.errors else []
    return DevianceTable(fit, list(ranks.values()), [fit.tally.used - rank for rank in ranks], deviances, tests)


def _wald_test(fit: Deviances, start: int, stop: int) -> FTest:
    """Of these among the estimated coefficients, with the later ones taken out as the weighted design says."""
    assert fit.errors is not None and isinstance(fit, Linearisation)
    backwards = np.flatnonzero(~fit.aliased)[start:][::-1]
    estimates, count = fit.estimates().estimate[backwards], stop - start
    if not np.isfinite(estimates).all():
        return FTest(np.nan, count, np.nan)
    orthonormal, triangle = np.linalg.qr(fit.coefficient_directions[backwards].T)
    values = solve_triangular(triangle, estimates, trans="T", check_finite=False)
    return fit.errors.test(orthonormal.T[-count:], values[-count:])
