"""The random effects: whether they look normal, and whether some group lies far from the others."""

from dataclasses import replace

import numpy as np

from fitline.analysis.check.finding import LEVEL, Finding
from fitline.analysis.check.unusual import HEAVY_TAILS, LARGE_SKEW, LIGHT_TAILS, MOST_OUTLIERS
from fitline.analysis.diagnostics.assumptions import SHAPIRO_ROWS
from fitline.analysis.diagnostics.groups import GroupScores, group_scores
from fitline.arrays import Vector
from fitline.data.numerals import rough
from fitline.errors import listing
from fitline.fit.mixed.fit import Mixed
from fitline.inference.influence import two_sided_p
from fitline.inference.shapiro import shapiro_wilk

NAME = "random_effects"
FEWEST_LEVELS, FEWEST_FOR_SHAPE = 5, 8
WELL_KNOWN = 0.6  # an effect that is known less well has the shape of the counts, and not that of the groups
LARGE_SHARE = 0.05  # of the effects' squares, which outlying groups must hold to matter


def random_effects(fit: Mixed) -> Finding:
    each = [one for one in group_scores(fit) if one.df >= FEWEST_LEVELS - 1]
    if not each:
        return Finding(NAME, "not_checked", "There are too few groups that differ to judge how they are distributed.")
    found = [_outlying(one, len(each)) for one in each]
    shapes = [_shape(one, len(each)) for one in each if _shows_shape(fit, one)]
    if concern := next((one for one in [*found, *shapes] if one.concern), None):
        return concern
    farthest = min(found, key=lambda one: one.p_value)
    if shapes:
        return farthest.saying(
            "ok", f"The groups' effects show no departure from normal that matters. {farthest.message}"
        )
    return farthest.saying("ok", f"{farthest.message} The data say too little to judge the shape of the effects.")


def outlying_levels(scores: GroupScores, tests: int) -> tuple[list[int], list[float], list[float]]:
    """Those that Bonferroni's test rejects, and each suspect's t and p. Each is set aside before the next is sought."""
    values, df, count = scores.values, scores.df, 0
    suspects = np.argsort(-np.abs(values), kind="stable")[: np.clip(len(values) // 10, 1, MOST_OUTLIERS)]
    left, ts, p_values = float(np.mean(values**2) * df), [], []
    for taken, at in enumerate(suspects, 1):
        left = max(left - values[at] ** 2, 1e-12)
        ts.append(float(values[at] / np.sqrt(left / (df - taken))))
        p_values.append(min(float(two_sided_p(np.array(ts[-1]), df - taken + 1)) * len(values) * tests, 1))
        # Setting the largest aside makes the rest look tight, so later suspects are held to a stricter level.
        if p_values[-1] < LEVEL / taken**2:
            count = taken
    return suspects[:count].tolist(), ts, p_values


def _outlying(scores: GroupScores, tests: int) -> Finding:
    far, ts, p_values = outlying_levels(scores, tests)
    share = float(np.sum(scores.values[far] ** 2) / np.sum(scores.values**2))
    found = Finding(NAME, "ok", "", "Bonferroni test", ts[0], min(p_values[: max(len(far), 1)]), share, scores.name)
    farthest = f"{scores.name} {scores.label(int(np.abs(scores.values).argmax()))}"
    if not far or share < LARGE_SHARE:
        return replace(found, message=f"No group stands apart enough to matter; the farthest is {farthest}.")
    seen = f"The {scores.what} of {farthest} lies far {'above' if ts[0] > 0 else 'below'} the others"
    if others := [scores.label(at) for at in far[1:]]:
        seen += f", and {listing(others)} {'lie' if len(others) > 1 else 'lies'} far out too"
    return found.doubting(
        seen,
        "That inflates the variance among the groups, and the intervals that rest on it. Look for a recording error, "
        "or for a predictor that tells what is different there.",
    )


def _shows_shape(fit: Mixed, scores: GroupScores) -> bool:
    return scores.df >= FEWEST_FOR_SHAPE - 1 and (
        fit.family.normal or bool(np.quantile(scores.known, 0.1) >= WELL_KNOWN)
    )


def _shape(scores: GroupScores, tests: int) -> Finding:
    values: Vector = (scores.values - scores.values.mean()) / scores.values.std()
    statistic, p_value = shapiro_wilk(values[:: -(-len(values) // SHAPIRO_ROWS)])
    skew, kurtosis, p_value = float(np.mean(values**3)), float(np.mean(values**4) - 3), min(p_value * tests, 1)
    found = Finding(NAME, "ok", "", "Shapiro-Wilk", statistic, p_value, skew, scores.name)
    if not p_value < LEVEL:
        return found
    if abs(skew) >= LARGE_SKEW:
        seen = f"are skewed to the {'right' if skew > 0 else 'left'} (skewness {rough(skew, 2)})"
    elif kurtosis >= HEAVY_TAILS:
        seen = f"have heavy tails (excess kurtosis {rough(kurtosis, 2)})"
    elif kurtosis <= LIGHT_TAILS:
        seen = f"have light tails, as if there were two kinds of group (excess kurtosis {rough(kurtosis, 2)})"
    else:
        return found
    return found.doubting(
        f"The {scores.what}s by {scores.name} {seen}",
        "The fixed effects mostly stand, but the variance's limits and predictions for a new group are in doubt. A "
        "predictor that describes the groups may be missing.",
    )
