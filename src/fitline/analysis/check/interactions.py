"""Whether the effect of one predictor depends on another, where the model only adds the two."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from fitline.analysis.check.curvature import CONFIRMING_LEVEL, FITTED, LARGE_SHARE, MOST_VARIABLES, Bend, robust_p_value
from fitline.analysis.check.finding import LEVEL, Finding
from fitline.analysis.check.projection import Projection
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.arrays import Indices, Matrix, Vector
from fitline.design.formula.nodes import Name, column_names
from fitline.fit.capabilities import LinearPredictor

type Pair = tuple[str, str]
type Weigh = Callable[[Matrix], Matrix]

TEST = "interaction"
SHARE_OF_LEVEL = 0.5
MOST_PAIRS = 4  # so many are tested exactly, after all have been ranked roughly
MOST_LEVELS = 20  # the rarer levels of a factor are pooled
MOST_PRODUCTS = 60
FEWEST_DF = 4
ABOUT_AS_GOOD = 4.0  # a difference in AIC that does not decide between two models
POWERS = (0.5, 0, -1)  # of the response


@dataclass(frozen=True, slots=True)
class Interaction:
    pair: Pair
    bend: Bend
    or_curve: bool = False  # whether a curve accounts for the same pattern about as well

    def finding(self, cases: LinearisedCases) -> Finding:
        bend, (first, second) = self.bend, sorted(self.pair, key=lambda name: name in cases.factors)
        if first not in cases.factors and second in cases.factors:
            seen = f"The slope of {first} differs by {second}, but the model gives every level the same one"
        else:
            seen = f"The effect of {first} depends on {second}, but the model only adds the two"
        found = Finding(
            "linearity",
            "concern",
            message="",
            test=TEST,
            statistic=bend.statistic,
            p_value=bend.p_value(),
            size=bend.share,
            term=bend.along,
            terms=self.pair,
        )
        consequences = (
            f"Their interaction would take up {bend.share:.0%} of the residual variance. Each effect as fitted is only "
            "an average, which may hold for no part of the data."
        )
        if self.or_curve:
            consequences += f" One curve along {first} fits about as well, so choose by what you know of the subject."
        return found.doubting(seen, consequences)


def missing_interaction(cases: LinearisedCases, start: Projection, weigh: Weigh) -> Interaction | None:
    """The plainest one that is a concern, unless a curve or another scale of the response explains as much."""
    if not isinstance(cases.fit, LinearPredictor) or not (pairs := _absent_pairs(cases)):
        return None
    columns = {name: _columns(cases, name) for name in {name for pair in pairs for name in pair}}
    tests, found = len(pairs) / SHARE_OF_LEVEL, []
    for pair in _likeliest(pairs, columns, start.residuals * weigh(np.ones((1, len(start.kept))))[0]):
        directions = start.beyond(weigh(_products(columns[pair[0]], columns[pair[1]])))[0]
        if 0 < len(directions) <= start.df - FEWEST_DF:
            bend = Bend.of(":".join(pair), directions, start, tests=tests, further=directions)
            found.append(Interaction(pair, bend))
    for one in sorted(found, key=lambda one: _misfit(start, one.bend.directions)):
        if is_concern(cases, start, one.bend):
            numbers = [columns[name][0] for name in one.pair if name not in cases.factors]
            curved = _curve_explains(cases, start, one.bend, numbers, weigh)
            return None if curved or _scale_explains(cases, start, one.bend, weigh) else one
    return None


def slopes_instead(cases: LinearisedCases, start: Projection, curve: Bend, weigh: Weigh) -> Interaction | None:
    """A slope for each level, where the data cannot tell that from the curve. An analysis of covariance asks it first.

    Something is known to be amiss along this predictor, so the test need not allow for other pairs.
    """
    if not isinstance(cases.fit, LinearPredictor) or curve.along not in cases.parametric_variables:
        return None
    found, of_curve = [], _misfit(start, start.beyond(curve.directions)[0])
    pairs = [pair for pair in _absent_pairs(cases) if curve.along in pair and set(pair) & set(cases.factors)]
    for pair in pairs[:MOST_PAIRS]:
        directions = start.beyond(weigh(_products(_columns(cases, pair[0]), _columns(cases, pair[1]))))[0]
        if 0 < len(directions) <= start.df - FEWEST_DF and _misfit(start, directions) < of_curve + ABOUT_AS_GOOD:
            bend = Bend.of(":".join(pair), directions, start, tests=len(pairs), further=directions)
            if is_concern(cases, start, bend) and not _scale_explains(cases, start, bend, weigh):
                found.append(Interaction(pair, bend, or_curve=True))
    return min(found, key=lambda one: _misfit(start, one.bend.directions), default=None)


def suspicion(linearity: Finding) -> str:
    """What was seen, where something else may be its cause."""
    if linearity.test == TEST:
        return f"The effect of {linearity.terms[0]} seems to depend on {linearity.terms[1]}"
    return "The residuals seem to bend"


def outdoes(start: Projection, bend: Bend, curve: Bend) -> bool:
    """Whether a term is the better first step than a curve, which was found beside other rows or terms."""
    if curve.along in (FITTED, bend.along):  # these have been weighed against it, or are part of it
        return True
    return _misfit(start, bend.directions) < _misfit(start, start.beyond(curve.directions)[0])


def is_concern(cases: LinearisedCases, start: Projection, bend: Bend) -> bool:
    large = LARGE_SHARE / (1 if cases.fit.family.normal else 2)
    beyond_chance = bend.share - len(bend.directions) / start.df
    return bend.p_value() < LEVEL and beyond_chance >= large and robust_p_value(start, bend) < CONFIRMING_LEVEL


def indicators(codes: Indices) -> Matrix:
    """One for each of the commonest levels, but the last."""
    counts = np.bincount(codes)
    commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts) - 1, MOST_LEVELS)]
    return np.asarray(np.equal.outer(commonest, codes), float)


def _absent_pairs(cases: LinearisedCases) -> list[Pair]:
    """Pairs of main effects whose columns meet in no term."""
    formula, known = cases.fit.spec.formula, cases.parametric_variables | cases.factors
    mains = [term[0] for term in formula.terms if len(term) == 1 and term[0].text in known][:MOST_VARIABLES]
    met = {frozenset(pair) for term in formula.terms for pair in combinations(column_names(*term), 2)}
    used = {node.text: column_names(node) for node in mains}
    return [
        (first, second)
        for first, second in combinations(used, 2)
        if not any(a == b or frozenset((a, b)) in met for a in used[first] for b in used[second])
    ]


def _columns(cases: LinearisedCases, name: str) -> Matrix:
    own = indicators(cases.factors[name]) if name in cases.factors else cases.variables[name][None]
    own = own - own.mean(axis=1, keepdims=True)
    return np.asarray(own / np.maximum(np.abs(own).max(axis=1, keepdims=True), np.finfo(float).tiny))


def _products(first: Matrix, second: Matrix) -> Matrix:
    fewer, more = sorted([first, second], key=len)
    fewer = fewer[: MOST_PRODUCTS // max(len(more), 1)]
    return np.asarray((fewer[:, None] * more).reshape(-1, more.shape[1]))


def _likeliest(pairs: list[Pair], columns: dict[str, Matrix], residuals: Vector) -> list[Pair]:
    """By each product's own score, which two matrix products give for all pairs at once."""
    if len(pairs) <= MOST_PAIRS:
        return pairs
    every = np.vstack(list(columns.values()))
    squares = every**2
    scores = np.nan_to_num(((every * residuals) @ every.T) ** 2 / (squares @ squares.T) / np.mean(residuals**2))
    owners = np.repeat(np.eye(len(columns)), list(map(len, columns.values())), axis=1)
    df = np.outer(owners.sum(axis=1), owners.sum(axis=1))
    excess, places = (owners @ scores @ owners.T - df) / np.sqrt(df), {name: at for at, name in enumerate(columns)}
    return sorted(pairs, key=lambda pair: -excess[places[pair[0]], places[pair[1]]])[:MOST_PAIRS]


def _misfit(start: Projection, directions: Matrix) -> float:
    """The AIC with these directions, less a constant."""
    left = max(start.rss - float(np.sum((directions @ start.residuals) ** 2)), 1e-15 * start.rss)
    return float(start.kept.sum() * np.log(left) + 2 * len(directions))


def _adds(wider: Projection, bend: Bend) -> bool:
    """Whether the interaction still shows beside other terms."""
    directions = wider.beyond(bend.directions)[0]
    if not 0 < len(directions) < wider.df:
        return False
    return Bend.of(bend.along, directions, wider, tests=1, further=directions).p_value() < CONFIRMING_LEVEL


def _curves(start: Projection, values: Vector, weigh: Weigh) -> Iterator[Matrix]:
    """Directions for a square, a cubic and a quintic."""
    scaled = (values - values.mean()) / (values.std() or 1.0)
    directions = start.beyond(weigh(np.vander(scaled, 6, increasing=True).T[2:].copy()))[0]
    return (directions[:count] for count in (1, 2, 4) if count <= min(len(directions), start.df - FEWEST_DF))


def _curve_explains(cases: LinearisedCases, start: Projection, bend: Bend, numbers: list[Vector], weigh: Weigh) -> bool:
    """Where predictors are correlated, the product of two stands in for the square of one."""
    own, plain = _misfit(start, bend.directions), _misfit(start, bend.directions[:0])
    clear = special.chdtri(1, LEVEL) - 2  # the fall in AIC that a significant term brings
    for values in numbers:
        for curve in _curves(start, values, weigh):
            if _misfit(start, curve) < min(plain - clear, own + 2) and not _adds(start.including(curve), bend):
                return True
    # A bend along the fitted values alone is itself a kind of interaction, so it must do clearly better.
    return any(
        _misfit(start, curve) < own - 2 and not _adds(start.including(curve), bend)
        for curve in _curves(start, cases.found.predictor, weigh)
    )


def _scale_explains(cases: LinearisedCases, start: Projection, bend: Bend, weigh: Weigh) -> bool:
    """Whether the effects add up on a root, log or reciprocal scale, with a likelihood as good (Box and Cox 1964)."""
    formula, observed = cases.fit.spec.formula, cases.found.observed
    if not (cases.fit.family.normal and isinstance(formula.response, Name)) or formula.offsets or observed.min() <= 0:
        return False
    relative = observed / (middle := np.exp(np.log(observed[start.kept]).mean()))
    for power in POWERS:
        values = weigh(middle * special.boxcox(relative, power)[None])[0] * start.counted
        other = Projection(start.basis, values - (start.basis @ values) @ start.basis, start.counted)
        if other.rss < start.rss and _misfit(other, bend.directions[:0]) < _misfit(start, bend.directions):
            return True
    return False
