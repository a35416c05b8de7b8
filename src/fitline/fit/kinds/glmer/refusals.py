"""The data for which a generalized mixed model has no finite estimates."""

from collections.abc import Sequence

import numpy as np

from fitline.arrays import Matrix
from fitline.errors import ModelError, listing
from fitline.fit.kinds.glm.descent import Descent
from fitline.fit.kinds.glm.maximum import maximum
from fitline.fit.kinds.glm.scoring import Scored, Scorer, Separation
from fitline.fit.least_squares import LeastSquares
from fitline.fit.mixed.columns import Columns
from fitline.fit.mixed.factors import Factor
from fitline.fit.mixed.laplace import Mode
from fitline.inference.families import Family

RUNAWAY = 10.0  # with this standard deviation, the odds of ordinary groups would differ by a factor of a billion
SATURATED = 0.5  # the share of rows at a limit above which such a spread comes from them, and is not measured


def without_groups(start: LeastSquares, family: Family) -> Scored:
    """The fit of the fixed terms alone. What runs off to infinity there does so with random effects, too."""
    try:
        found = maximum(start, family)
    except Separation as separation:
        raise ModelError(f"{separation.finding} Leave out or simplify what separates them.") from None
    except ModelError:  # scoring strays where the groups lie far apart, and this fit is only a start
        descent = Descent(start, family)
        effects = descent.lowest(descent.flat(start.rank)).effects
        return Scored(effects, descent.information_root(effects), Scorer(start, family).pearson(effects), steps=0)
    if limit := found.limit:
        kinds = {"no events": limit.without_events, "only events": limit.only_events}
        findings = " and ".join(f"{kind} where {listing(levels)}" for kind, levels in kinds.items() if levels)
        raise ModelError(
            f"There are {findings}, so the estimates run off to infinity. Merge such a level with another, leave out "
            "its rows, or make its factor a random term."
        )
    return found


def require_varying_outcomes(columns: Columns, factors: Sequence[Factor], family: Family) -> None:
    random, observed = columns.random, columns.observed
    if not family.of_trials or np.any((observed > 0) & (observed < 1)):
        return
    for factor, codes, levels in zip(factors, random.codes, random.pattern.levels, strict=True):
        if levels == len(observed) and (columns.trials is None or np.all(columns.trials == 1)):
            raise ModelError(
                f"{factor.name} has a level for each row, and a single yes or no shows nothing of how the chance "
                "varies. Leave out that random term."
            )
        events = np.bincount(codes, observed)
        has_intercept = any(term.formula.intercept for term in factor.terms)
        if has_intercept and np.all((events == 0) | (events == np.bincount(codes))):
            raise ModelError(
                f"The outcome never varies within a level of {factor.name}, so the variance between them runs off to "
                "infinity. Fit glm to one row for each level."
            )


def require_finite_spread(mode: Mode, factors: Sequence[Factor], grams: Sequence[Matrix]) -> None:
    outcomes = mode.problem.outcomes
    for factor, root, gram in zip(factors, mode.roots, grams, strict=True):
        spread = np.sqrt(np.trace(root.T @ gram @ root))
        if spread > RUNAWAY and np.isin(outcomes.observed, outcomes.family.limits).mean() > SATURATED:
            raise ModelError(
                f"The data show separation by {factor.name}: within most of its levels the outcomes are all alike, or "
                "follow exactly from the other terms. Its variance runs off, and the estimates with it. Fit one row "
                "for each level, or use wider groups or fewer terms."
            )
