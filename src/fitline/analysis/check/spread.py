"""Constant variance: whether the size of the residuals changes with the fitted values, a predictor or a group."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from fitline.analysis.check.curvature import FITTED, MOST_VARIABLES
from fitline.analysis.check.finding import LEVEL, Finding, caveat
from fitline.analysis.check.projection import Projection
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.analysis.diagnostics.rare_levels import with_rare_levels
from fitline.arrays import Indices, Mask, Vector
from fitline.data.numerals import rough
from fitline.inference.dispersion import Dispersion

LARGE_RATIO = 1.5  # between the spreads in the two outer thirds
CAP = 4.0  # standardized residuals count as at most this, so that no single row makes a funnel
SMALLEST_GROUP = 4
FEWEST_ROWS = 8
ENDS_AND_MIDDLE = "at the ends of the range of {} as in the middle", "in the middle of the range of {} as at the ends"
FALLING = "at low values of {} as at high ones"
TOO_SURE = "They are overdispersed: the estimates mostly stand, but intervals are too narrow and p-values too small."
YES_OR_NO = Finding(
    "constant_variance", "not_checked", "The variance of a yes-or-no response follows from its mean.", applies=False
)


@dataclass(frozen=True, slots=True)
class Funnel:
    along: str
    statistic: float
    p_value: float
    ratio: float
    where: str  # completes "the residuals spread k times as widely"
    local: Vector  # each row's spread, as a multiple of the average
    falling: bool = False

    @property
    def concern(self) -> bool:
        return self.p_value < LEVEL and self.ratio >= LARGE_RATIO


def strongest_funnel(cases: LinearisedCases, clean: Projection) -> Funnel | None:
    """By regressions of the residuals' sizes, which unlike their squares need no normal errors (Glejser 1969)."""
    sizes = np.minimum(np.abs(clean.influence.standardized), CAP)
    kept = clean.kept & np.isfinite(sizes)
    if kept.sum() < FEWEST_ROWS or clean.df < FEWEST_ROWS // 2 or np.ptp(sizes[kept]) < 1e-6:
        return None
    along = dict(list(cases.variables.items())[:MOST_VARIABLES])
    if len(along) + len(cases.factors) > 1:
        along = {FITTED: cases.found.predictor, **along}
    tests = len(along) + len(cases.factors)
    found = [one for name, values in along.items() for one in _trends(name, values, sizes, kept, tests)]
    found = [replace(one, where=one.where.replace(one.along, cases.plain_name(one.along))) for one in found]
    curved = len(clean.basis) > len(cases.found.basis)  # rows from beyond the sample would still hold the curve
    for name, codes in cases.factors.items():
        if cases.sampled and not curved and (wider := with_rare_levels(cases, name)):
            found += _groups(cases, name, wider[0], np.minimum(np.abs(wider[1]), CAP), tests)
        else:
            found += _groups(cases, name, codes[kept], sizes[kept], tests)
    return min(found, key=lambda one: (not one.concern, one.p_value, -one.statistic), default=None)


def _trends(name: str, values: Vector, sizes: Vector, kept: Mask, tests: int) -> Iterator[Funnel]:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    place = ((np.cumsum(counts) - counts / 2) / len(values) - 0.5)[codes]
    own, df = sizes[kept], int(kept.sum()) - 2
    shapes = [(place, 0.8, "at high values of {} as at low ones", FALLING)]
    if len(counts) > 2:
        shapes.append((np.abs(place), 0.2, *ENDS_AND_MIDDLE))
    for probe, share, rising, falling in shapes:
        probe = probe - probe[kept].mean()
        if (squares := float(probe[kept] @ probe[kept])) < 1e-9:
            continue
        slope = probe[kept] @ own / squares
        statistic = slope**2 * squares / (max(own.var() * len(own) - slope**2 * squares, 1e-12) / df)
        low, high = np.quantile(probe[kept], [1 / 3, 2 / 3])
        thirds = [probe[kept] <= low, probe[kept] >= high] if low < high else [probe[kept] < 0, probe[kept] > 0]
        narrow, wide = sorted(own[third].mean() for third in thirds)
        p_value, where = min(special.fdtrc(1, df, statistic) * tests / share, 1), rising if slope > 0 else falling
        local = 1 + slope * probe / own.mean()
        yield Funnel(
            along=name,
            statistic=statistic,
            p_value=p_value,
            ratio=wide / max(narrow, 1e-9),
            where=where.format(name).replace(f"values of {FITTED}", "fitted values"),
            local=local,
            falling=where == FALLING,
        )


def _groups(cases: LinearisedCases, name: str, codes: Indices, sizes: Vector, tests: int) -> Iterator[Funnel]:
    levels, every, known = cases.fit.spec.levels[name], cases.factors[name], np.isfinite(sizes)
    large = np.bincount(codes[known], minlength=len(levels)) >= SMALLEST_GROUP
    compared = known & large[codes]
    codes, own, groups = codes[compared], sizes[compared], int(large.sum())
    if groups < 2:
        return
    means = np.bincount(codes, own, len(levels)) / np.where(large, np.bincount(codes, minlength=len(levels)), np.nan)
    within, df = max(np.sum((own - means[codes]) ** 2), 1e-12), len(own) - groups
    statistic = np.sum((means[codes] - own.mean()) ** 2) / (groups - 1) / (within / df)
    wide, narrow = int(np.nanargmax(means)), int(np.nanargmin(means))
    # Sizes within a small group are not independent, which makes this test reject about twice as often as it should.
    p_value = min(special.fdtrc(groups - 1, df, statistic) * tests * 2, 1)
    where = f"where {name} is {levels[wide]} as where it is {levels[narrow]}"
    yield Funnel(
        along=name,
        statistic=statistic,
        p_value=p_value,
        ratio=means[wide] / max(means[narrow], 1e-9),
        where=where,
        local=np.nan_to_num(means / own.mean(), nan=1)[every],
    )


def constant_variance(cases: LinearisedCases, funnel: Funnel | None) -> Finding:
    if funnel is None:
        return Finding(
            "constant_variance", "not_checked", "There are too few rows, or fitted values, to compare spreads."
        )
    tested = Finding(
        "constant_variance",
        "ok",
        message="",
        test="F test of the residuals' sizes",
        statistic=funnel.statistic,
        p_value=funnel.p_value,
        size=funnel.ratio,
        term=funnel.along,
    )
    residuals = "The residuals" if cases.fit.family.normal else "Scaled by the family's variance, the residuals"
    seen = f"{residuals} spread {rough(min(funnel.ratio, 1000), 2)} times as widely {funnel.where}"
    if funnel.concern:
        doubt = "The estimates stand, but their intervals and p-values are in doubt"
        doubt += ", and prediction intervals most of all." if cases.fit.family.normal else "."
        return replace(tested, falling=funnel.falling).doubting(seen, doubt)
    message = (
        f"{seen}, which is too little to matter."
        if funnel.p_value < LEVEL
        else "The spread of the residuals shows no clear change."
    )
    return replace(tested, message=message + caveat(cases.fit.tally.used, "a strong funnel"))


def overdispersion(found: Dispersion, family: str) -> Finding:
    """For the families that fix the variance."""
    if found.single_trials:
        return YES_OR_NO
    tested = Finding(
        "constant_variance",
        "ok",
        message="",
        test="Pearson's chi-square",
        statistic=found.pearson,
        p_value=found.p_value,
        size=found.ratio,
    )
    seen = f"The data vary {rough(found.ratio, 2)} times as much as a {family.replace('_', ' ')} model expects"
    if found.excessive:
        return tested.doubting(seen, TOO_SURE)
    return replace(tested, message=f"{seen}, which is no clear excess.")
