"""Linearity: whether the residuals bend along a predictor or the fitted values, or miss a forced origin."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import legendre
from scipy import ndimage, special

from fitline.analysis.check.finding import LEVEL, Finding, caveat
from fitline.analysis.check.projection import Projection
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.arrays import Matrix, Vector
from fitline.design.coding import INTERCEPT
from fitline.fit.capabilities import (
    LinearPredictor,
)
from fitline.fit.least_squares import LeastSquares
from fitline.inference.influence import leverage

FITTED = "the fitted values"
ORIGIN = INTERCEPT
LARGE_SHARE = 0.02  # of the residual variance; a curve is then a seventh of the scatter
CONFIRMING_LEVEL = 0.05
DEGREES = {2: 0.6, 3: 0.25, 6: 0.15}  # and the share of the level that each is given
ROWS_A_DEGREE = 8
MOST_VARIABLES = 50


@dataclass(frozen=True, slots=True)
class Bend:
    along: str
    directions: Matrix
    further: Matrix  # all that were tried along the same values
    statistic: float
    df: int
    tests: float  # how many tests its p-value stands for
    share: float

    @classmethod
    def of(cls, along: str, directions: Matrix, start: Projection, *, tests: float, further: Matrix) -> Bend:
        gain, df = float(np.sum((directions @ start.residuals) ** 2)), start.df - len(directions)
        return cls(
            along=along,
            directions=directions,
            further=further,
            statistic=np.divide(gain / len(directions), max(start.rss - gain, 1e-15 * start.rss) / df),
            df=df,
            tests=tests,
            share=np.divide(gain, start.rss),
        )

    def p_value(self, inflation: float = 1.0) -> float:
        return float(min(special.fdtrc(len(self.directions), self.df, self.statistic / inflation) * self.tests, 1))


def strongest_bend(cases: LinearisedCases, start: Projection, among: Iterable[Bend]) -> tuple[Bend | None, bool]:
    """The plainest departure from the model's shape, if any can be tested, and whether it is a concern."""
    large = LARGE_SHARE / (1 if cases.fit.family.normal else 2)  # single trials scatter widely about any curve
    bends = sorted(among, key=lambda bend: (bend.p_value(), -bend.statistic * len(bend.directions)))
    concerns = [bend for bend in bends if bend.p_value() < LEVEL and bend.share >= large]
    concerns = [bend for bend in concerns[:6] if robust_p_value(start, bend) < CONFIRMING_LEVEL]
    if not concerns:
        return next(iter(bends), None), False
    # A forced origin, and then a predictor, says more than the fitted values do.
    named = [bend for bend in concerns if bend.along != FITTED and bend.share > 0.7 * concerns[0].share]
    origin = [bend for bend in bends if bend.along == ORIGIN and bend.p_value() < LEVEL and bend.share >= large]
    return [*origin, *named, *concerns][0], True


def polynomial_bends(
    cases: LinearisedCases, start: Projection, weigh: Callable[[Matrix], Matrix], predictor: Vector
) -> Iterator[Bend]:
    fit, along = cases.fit, dict(list(cases.parametric_variables.items())[:MOST_VARIABLES])
    if len(cases.variables) + len(cases.factors) > 1:
        along[FITTED] = predictor
    forced = not fit.spec.formula.intercept and not (isinstance(fit, LeastSquares) and fit.goodness.centred)
    top = int(np.clip(start.kept.sum() // ROWS_A_DEGREE, 3, max(DEGREES)))
    probes = list(along.items())
    if forced:
        probes.append((ORIGIN, np.zeros(0)))
    for name, values in probes:
        if name == ORIGIN:
            directions, degrees = start.beyond(weigh(np.ones((1, len(start.kept)))))
        else:
            directions, degrees = start.beyond(
                weigh(_powers(values, start, top, forced or not isinstance(fit, LinearPredictor)))
            )
        tested = 0
        for degree, share in DEGREES.items():
            count = int(np.count_nonzero(degrees <= degree))
            if tested < count <= start.df - 2:
                tested, tests = count, 1.0 if name == ORIGIN else len(along) / share
                yield Bend.of(name, directions[:count], start, tests=tests, further=directions[: start.df // 3 + 1])


def _powers(values: Vector, start: Projection, top: int, from_zero: bool) -> Matrix:
    """Polynomials by degree. The lowest two are left empty, unless the model may lack a constant."""
    low, high = values[start.kept].min(), values[start.kept].max()
    powers = legendre.legvander(np.clip((2 * values - low - high) / (high - low or 1.0), -1, 1), top).T
    powers[:2] *= from_zero
    return np.ascontiguousarray(powers)


def robust_p_value(start: Projection, bend: Bend) -> float:
    """A funnel, or a few rows, can fool the F test. HC3 errors are not fooled."""
    wider = start.including(bend.directions)
    free = 1 - leverage(wider.basis)
    scores = bend.directions * np.divide(wider.residuals, free, out=np.zeros(len(free)), where=free > 0)
    effects, count = bend.directions @ start.residuals, len(bend.directions)
    meat = scores @ scores.T + 1e-14 * start.rss * np.eye(count)
    return float(special.fdtrc(count, bend.df, effects @ np.linalg.solve(meat, effects) / count))


def evened_share(start: Projection, bend: Bend, local: Vector) -> float:
    """The bend's share once each row is weighted by the scatter of those of like `local` spread.

    The widest rows of a funnel decide an unweighted fit, and their noise then leaves a smooth misfit in the narrow.
    """
    rows = np.flatnonzero(start.kept)
    rows = rows[np.argsort(local[rows], kind="stable")]
    sizes = np.abs(start.including(bend.directions).residuals[rows])
    weights = np.zeros(len(local))
    weights[rows] = 1 / np.maximum(ndimage.uniform_filter1d(sizes, max(len(rows) // 5, 7)), 1e-3 * sizes.mean())
    evened = Projection.of(start.basis * weights, start.residuals * weights, start.kept)
    directions = evened.beyond(bend.directions * weights)[0]
    return float(np.sum((directions @ evened.residuals) ** 2) / evened.rss)


def linearity(cases: LinearisedCases, bend: Bend | None, concern: bool) -> Finding:
    if bend is None:
        if cases.parametric_variables:
            return Finding(
                "linearity", "not_checked", "The predictors take too few distinct values for a curve to show."
            )
        if cases.fit.spec.formula.additive:
            return Finding("linearity", "ok", "Each numeric predictor has a smooth, so no line could bend.")
        return Finding("linearity", "ok", "The model gives each group its own mean, so it has no line that could bend.")
    tested = Finding(
        "linearity",
        "ok",
        message="",
        test="F test of further powers",
        statistic=bend.statistic,
        p_value=bend.p_value(),
        size=bend.share,
        term=bend.along,
    )
    share = f"{bend.share:.0%} of the residual variance"
    if not concern:
        slight = bend.p_value() < LEVEL and bend.share < LARGE_SHARE
        seen = (
            f"There is a slight bend along {bend.along}, too small to matter."
            if slight
            else "The residuals show no clear curve."
        )
        return replace(tested, message=seen + caveat(cases.fit.tally.used, "a strong bend"))
    if bend.along == ORIGIN:
        message = (
            f"The data do not support a line through the origin: an intercept would take up {share}. The slope, its "
            "interval and the predictions are all in doubt."
        )
    elif bend.along == FITTED and cases.fit.spec.formula.additive:
        message = (
            f"The terms do not simply add up: the residuals bend along {FITTED}, which accounts for {share}. The "
            "effect of one may depend on another, and predictions are too high in places and too low in others."
        )
    elif bend.along.startswith(("ns(", "bs(")):
        message = (
            f"The spline {bend.along} is too stiff: a finer one would take up {share}. Predictions are too high in "
            "places and too low in others."
        )
    else:
        message = (
            f"The relationship is curved: the residuals bend along {bend.along}, which accounts for {share}. The "
            "estimates then describe the wrong shape, and predictions are too high in places and too low in others."
        )
    return replace(tested, verdict="concern", message=message)
