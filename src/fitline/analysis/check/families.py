"""The findings where the variance follows the mean, so that a wrong mean also upsets the spread and the zeros."""

import numpy as np

from fitline.analysis.check.examination import CURVE, Examination
from fitline.analysis.check.finding import OF_SHAPE, Finding, put_behind
from fitline.analysis.check.zeros import ZEROS, zeros_among_counts
from fitline.analysis.diagnostics.discrete import is_discrete
from fitline.arrays import Vector
from fitline.inference.dispersion import OVERDISPERSED

PLAIN_CURVE = 1e-4  # extra zeros can feign a curve with a p-value above this
LARGEST_BEND = 3.0  # of the predictor; one step of scoring overshoots where a mean is far too small


def family_findings(seen: Examination) -> dict[str, Finding]:
    found, family = dict(seen.findings), seen.fit.family
    curves = [name for name in OF_SHAPE if name in found and found[name].concern]
    if curves and (seen.funnel or seen.clean.rss < OVERDISPERSED * seen.clean.df):
        put_behind(found, curves[0], CURVE, ["constant_variance"])
    if not is_discrete(family) or family.of_trials:
        return found
    found["zeros"] = zeros_among_counts(seen.cases)
    if curves and found["zeros"].concern:
        if zeros_among_counts(seen.cases, _bend(seen)).concern:
            put_behind(found, "zeros", ZEROS, [name for name in curves if found[name].p_value > PLAIN_CURVE])
        else:
            put_behind(found, curves[0], CURVE, ["zeros"])
    put_behind(found, "zeros", ZEROS, ["constant_variance", "outliers", "influence"])
    return found


def _bend(seen: Examination) -> Vector:
    """How each row's predictor would move if the model followed the curve."""
    found = seen.cases.found
    moved = (found.pearson - seen.clean.residuals) / found.scale(seen.fit.family)
    return np.where(seen.clean.kept, np.clip(moved, -LARGEST_BEND, LARGEST_BEND), 0)
