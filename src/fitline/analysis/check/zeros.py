"""Excess zeros: more than the fit expects, and more than overdispersion would give."""

import numpy as np

from fitline.analysis.check.finding import LEVEL, Finding, caveat
from fitline.analysis.diagnostics.cases import Cases
from fitline.analysis.diagnostics.discrete import tallies
from fitline.arrays import Vector
from fitline.inference.excess_zeros import surplus_of_zeros

EXCESS_SHARE = 0.02  # of all rows
FEWEST_ROWS = 10
LEAST_MEAN = 1e-8
ZEROS = "the excess of zeros"


def zeros_among_counts(cases: Cases, bend: Vector | float = 0.0) -> Finding:
    """`bend` is added to each row's predictor."""
    if cases.fit.spec.formula.zeros:
        return Finding("zeros", "ok", "The model allows for extra zeros.")
    if (whole := tallies(cases)) is None:
        message = "The response is not in whole counts, so the model says nothing of how many are zero."
        return Finding("zeros", "not_checked", message, applies=False)
    counts, repeats = whole.counts[cases.typical], whole.repeats[cases.typical]
    if repeats.sum() < FEWEST_ROWS:
        return Finding("zeros", "not_checked", "There are too few rows to judge the number of zeros.")
    if counts.all():
        return Finding("zeros", "ok", f"No count{' in the sample' if cases.sampled else ''} is zero.")
    mean = (cases.fit.family.mean(cases.found.predictor + bend)[0] * whole.sizes)[cases.typical]
    expected, p_value = surplus_of_zeros(counts, np.maximum(mean, LEAST_MEAN), repeats)
    return judged_zeros(
        count=round(repeats @ (counts == 0)),
        rows=round(repeats.sum()),
        expected=expected,
        p_value=p_value,
        test="count of zeros",
        source="the fitted means, with any overdispersion allowed for, give",
    )


def judged_zeros(*, count: int, rows: int, expected: float, p_value: float, test: str, source: str) -> Finding:
    """`source` completes "where ... about so many"."""
    found = Finding("zeros", "ok", "", test, count, p_value, count / (expected or np.nan))
    verb = "is" if count == 1 else "are"
    seen = f"Of {rows:,} observations, {count:,} {verb} zero, where {source} about {expected:,.0f}"
    if p_value >= LEVEL or count <= expected:
        return found.saying("ok", f"{seen}. That is no clear excess.{caveat(rows, 'a great excess')}")
    if count < expected + EXCESS_SHARE * rows:
        return found.saying("ok", f"{seen}. That excess is too small to matter.")
    return found.doubting(
        seen,
        "Some rows may be unable to give anything but zero. The estimates then mix whether anything occurs with how "
        "much does: model those two apart.",
    )
