"""Likelihood ratio tests between fits of which each lies within the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special

from fitline.analysis.hypotheses.likelihoods import comparable_log_likelihoods, same_given_weights
from fitline.analysis.hypotheses.nested import labels, means_within, require_same_response, same_rows
from fitline.analysis.hypotheses.random_nesting import added_variances
from fitline.analysis.selection.extra_zeros import RAISED, least_p_value
from fitline.arrays import Vector
from fitline.data.output import as_counts
from fitline.errors import ModelError
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import Deviances, Likelihood
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model
from fitline.inference.families import Family
from fitline.inference.goodness import criteria
from fitline.spelling import method_name, option, option_name

NO_GAIN = 1e-6  # a smaller gain in deviance is within the precision of the fits
LOSS = 1e-3  # a larger model cannot fit worse, so a greater loss than this shows a local maximum
FEW_GROUPS = 50  # with 15, a test at 5% of a term that varies between them rejects about 9% of the time
# A family that is the limit of another, as that one's own parameter reaches its boundary.
LIMITING = {("poisson", "negative_binomial")}
# The options that give the errors further parameters, in sets that must agree as a whole.
OF_ERRORS = (("ar1", "groups"), ("variance",))


@dataclass(frozen=True, slots=True)
class RatioTests:
    formulas: list[str]
    columns: dict[str, Any]
    are_f_tests: bool
    notes: list[str]


def ratio_tests(given: Sequence[Model]) -> RatioTests:
    """By rising number of parameters, each fit against the one before it."""
    checked = sorted(map(_with_likelihood, given), key=lambda fit: fit.parameter_count)
    fits = [fit.unrestricted() for fit in checked]
    at_boundary = np.array([0, *_boundary_counts(fits)])
    parameters = np.array([fit.parameter_count for fit in fits])
    df, notes = np.append(np.nan, np.diff(parameters)), []
    tested_df = np.where(df > 0, df, np.nan)
    are_f_tests = all(isinstance(fit, Deviances) and fit.family.estimates_dispersion for fit in fits)
    if are_f_tests:
        log_lik = comparable_log_likelihoods(fits)
        statistic = _gains(np.array([_deviance(fit) for fit in fits])) / tested_df / (fits[-1].sigma or np.nan) ** 2
        p_value = special.fdtrc(tested_df, fits[-1].df_residual, statistic)
        notes.append("The dispersion is estimated, so each test is an F test of the change in deviance.")
    else:
        log_lik = comparable_log_likelihoods(fits, greatest=True)
        statistic = _gains(-2 * log_lik)
        p_value = np.array(list(map(chi_bar_tail, statistic, tested_df, map(int, at_boundary), strict=True)))
    floors = np.array([0.0, *(least_p_value(small, large) for small, large in pairwise(fits))])
    if np.any(floors > p_value):
        p_value = np.maximum(p_value, floors)
        notes.append(RAISED)
    if any(fit.restricted for fit in checked):
        notes.append("Fits by REML were refitted by maximum likelihood.")
    if at_boundary.any():
        bounded = "A variance, or a share of extra zeros," if fits[-1].spec.formula.zeros else "A variance"
        notes.append(
            f"{bounded} cannot be below zero, so a p-value that tests one comes from a mixture of chi-squares. It is "
            "smaller than that of R's anova, and errs on the large side where several variances are added at once."
        )
    few = [one for fit in fits if isinstance(fit, Mixed) for one in fit.groups if len(one.keys) < FEW_GROUPS]
    if few and fits[0].rank < fits[-1].rank:
        notes.append(
            f"With only {len(few[-1].keys)} levels of {few[-1].factor.name}, this p-value is too small for a fixed "
            f"term whose effect is judged between them. The larger model's own {method_name('anova')} allows for that."
        )
    formulas = [fit.formula for fit in fits]
    columns = {"term": formulas, "parameters": parameters, **criteria(log_lik, parameters, fits[0].tally.used)}
    columns |= {"statistic": statistic, "df": as_counts(df), "p_value": p_value}
    return RatioTests(labels(fits), columns, are_f_tests, notes + fits[-1].cautions())


def chi_bar_tail(statistic: float, df: float, at_boundary: int) -> float:
    """The p-value where some of the `df` parameters are at their boundary, and each stays there half the time.

    That is exact for one (Self and Liang 1987; Stram and Lee 1994).
    """
    if np.isnan(statistic + df):
        return np.nan
    if statistic == 0:
        return 1.0
    staying = np.arange(int(min(at_boundary, df)) + 1)
    tails = np.where(staying < df, special.chdtrc(df - staying, statistic), 0.0)
    return float(np.average(tails, weights=special.binom(staying[-1], staying)))


def _with_likelihood(fit: Model) -> Likelihood:
    if isinstance(fit, Additive):
        raise ModelError(
            "A test between two fits does not hold its level where one has smooths, whose shapes were chosen from "
            f"the same data. Test the larger model's terms with {method_name('anova')}, or use "
            f"{method_name('compare')}."
        )
    if not isinstance(fit, Likelihood) or fit.unrestricted().restricted:
        raise ModelError(
            f"Neither sums of squares nor a likelihood ratio compare fits by {fit.title}. Test the larger model's "
            f"further terms with {method_name('test')}."
        )
    if fit.errors or fit.penalized:
        raise ModelError(
            "A likelihood ratio knows nothing of other standard errors, and does not compare fits with different "
            f"penalties. Test the larger model's further terms with {method_name('test')} or {method_name('anova')}."
        )
    return fit.verified()


def _boundary_counts(fits: Sequence[Likelihood]) -> list[int]:
    """For each fit but the first, how many of its further parameters the one before holds at their boundary."""
    rows, counts = same_rows(fits), []
    for at, (small, large) in enumerate(pairwise(fits)):
        names = f"{small.formula} and {large.formula}"
        a, b = rows[at : at + 2]
        if any(fit.options().get("variance") for fit in (small, large)) and same_given_weights(small, large):
            a, b = replace(a, weights=None), replace(b, weights=None)  # these hold the estimated spread too
        require_same_response(names, a, b)
        in_family = _limiting(names, small.family, large.family)
        variances = added_variances(small, large)
        if variances is None or not _errors_within(small, large) or not means_within(small, large, a.positions):
            inner, outer = labels([small, large])
            raise ModelError(
                f"The models are not nested: {inner} does not lie within {outer}, so a likelihood ratio test does not "
                f"apply. Use {method_name('compare')} instead."
            )
        counts.append(variances + int(in_family) + int(_adds_zeros(small, large)))
    return counts


def _errors_within(small: Likelihood, large: Likelihood) -> bool:
    for names in OF_ERRORS:
        inner, outer = ([fit.options().get(name) for name in names] for fit in (small, large))
        if any(inner) and inner != outer:
            return False
    return True


def _adds_zeros(small: Likelihood, large: Likelihood) -> bool:
    zeros = large.spec.formula.zeros
    if zeros is None or small.spec.formula.zeros:
        return False
    if zeros.terms:
        raise ModelError(
            f"Without extra zeros, the terms in {option_name('zeros')} have no meaning, and so no test holds its "
            f"level. Test {option('zeros', '~ 1')} first and its terms after that, or use {method_name('compare')}."
        )
    return True


def _limiting(names: str, small: Family, large: Family) -> bool:
    if small.link.name != large.link.name or not (small.name == large.name or (small.name, large.name) in LIMITING):
        raise ModelError(
            f"{names} have different families or links ({small.name}, {small.link.name}; {large.name}, "
            f"{large.link.name}), so neither lies within the other."
        )
    return small.name != large.name


def _gains(deviances: Vector) -> Vector:
    gains = -np.diff(deviances)
    if np.any(gains < -LOSS):
        raise ModelError(
            "The larger model fits worse than one that lies within it, so it stopped short of its greatest likelihood "
            "and the test would be wrong. Simplify it, or give it another start."
        )
    return np.append(np.nan, np.where(gains < NO_GAIN, 0.0, gains))


def _deviance(fit: Likelihood) -> float:
    assert isinstance(fit, Deviances)
    return fit.deviance_within(fit.rank)
