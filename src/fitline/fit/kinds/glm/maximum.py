"""Which method finds the estimates of a generalized linear model, and of the models within it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from fitline.arrays import Vector
from fitline.errors import ModelError, OptionError
from fitline.fit.design_fit import DesignFit
from fitline.fit.kinds.glm.descent import Descent
from fitline.fit.kinds.glm.limit import Limit, limit_of
from fitline.fit.kinds.glm.scoring import Scored, Scorer, Separation, pilot_effects
from fitline.fit.least_squares import LeastSquares
from fitline.inference.families import Family
from fitline.spelling import option, other_errors


def maximum(start: LeastSquares, family: Family, effects: Vector | None = None, limit: Limit | None = None) -> Scored:
    """That of the likelihood, or its limit where some levels are all of one outcome.

    A nearby fit may give its `effects` and `limit`.
    """
    if effects is None:
        effects = _below_certainty(start, family) if _has_ceiling(family) else pilot_effects(start, family)
    if limit is None:
        try:
            return Scorer(start, family).fit(effects=effects)
        except Separation:
            if (limit := limit_of(start, family)) is None:
                raise
    found = Scorer(start, family, limit).fit(effects=effects)
    # Saved roots, and the coordinates of robust errors, have a column for each direction.
    root = np.pad(found.root, [(0, 0), (0, limit.unseen.shape[1])])
    return replace(found, effects=limit.seen @ (found.effects @ limit.seen), root=root, limit=limit)


def penalized_maximum(start: DesignFit, family: Family) -> Scored:
    """That of the likelihood times Jeffreys's prior (Firth 1993), which is always finite."""
    if family.quasi or family.parameters or family.has_edge:
        raise OptionError(
            f"{option('firth', True)} is for the binomial family with the logit, probit or cloglog link, and for the "
            f"poisson family with the log link, not for {family.name} with {family.link.name}."
        )
    scorer, descent = Scorer(start, family), Descent(start, family, firth=True)
    scorer.require_possible()
    effects = descent.lowest(descent.flat(start.rank)).effects
    return Scored(effects, descent.information_root(effects), scorer.pearson(effects), steps=0)


def best_within(start: DesignFit, family: Family, rank: int) -> Vector:
    """Effects on the first `rank` directions whose deviance is the least, even if no finite ones quite reach that."""
    if not _has_ceiling(family):
        with suppress(ModelError):
            return Scorer(start, family).fit(rank).effects
    descent = Descent(start, family)
    return descent.lowest(descent.flat(rank)).effects


def _has_ceiling(family: Family) -> bool:
    """Whether a finite predictor gives a chance of 1. Scoring then steps past it, or sticks to it."""
    return bool(np.isfinite(family.predictor_range[1]))


def _below_certainty(start: DesignFit, family: Family) -> Vector:
    Scorer(start, family).require_possible()
    descent = Descent(start, family)
    *_, before, _, effects = descent.approach(descent.flat(start.rank))
    if descent.highest_predictor(effects) > descent.highest_predictor(before) / 2:  # only the barrier holds it back
        raise ModelError(
            "With the log link, the best fit gives some rows a chance of exactly 1, where standard errors do not "
            f"hold. For relative risks, use {option('family', 'quasipoisson')} and {other_errors('HC3')}; or use the "
            "logit link."
        )
    return effects
