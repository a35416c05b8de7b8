"""Whether one group decides the fixed effects."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fitline.analysis.check.finding import LEVEL, Finding
from fitline.analysis.check.leaning import LARGE_SHIFT, SOLE_SUPPORT
from fitline.analysis.check.mixed.effects import FEWEST_LEVELS, outlying_levels
from fitline.analysis.diagnostics.groups import GroupPulls, group_pulls, group_scores
from fitline.analysis.marginal.spline_terms import spoken_coefficient
from fitline.arrays import Mask, Vector
from fitline.data.numerals import rough
from fitline.fit.mixed.conditional import level_label
from fitline.fit.mixed.fit import Mixed

NAME = "influential_groups"


class Influential(NamedTuple):
    finding: Finding
    factor: int = 0
    level: int = 0  # the one that the finding names


def influential_groups(fit: Mixed) -> Influential:
    judged = [at for at, group in enumerate(fit.groups) if len(group.keys) >= FEWEST_LEVELS]
    if not judged or not fit.rank:
        message = "There are too few groups, or no fixed effects, to compare their pulls."
        return Influential(Finding(NAME, "not_checked", message))
    found = [_of_factor(fit, at, len(judged)) for at in judged]
    return max(found, key=lambda one: (one.finding.concern, one.finding.size))


def _disagreeing(fit: Mixed, pulls: GroupPulls, tests: int) -> Mask:
    """Each group's share of the level follows its leverage. A far group also counts, since it hides in the variance."""
    each = [one for one in group_scores(fit) if one.df >= FEWEST_LEVELS - 1]
    far = [one.levels[at] for one in each if one.group is pulls.group for at in outlying_levels(one, len(each))[0]]
    unlikely = special.chdtrc(pulls.df, pulls.statistic) < LEVEL * pulls.share / tests
    return np.asarray(unlikely | np.isin(pulls.levels, far))


def _of_factor(fit: Mixed, factor: int, tests: int) -> Influential:
    pulls = group_pulls(fit, factor)
    pulling = (pulls.sizes >= LARGE_SHIFT) & _disagreeing(fit, pulls, tests)
    at = int(np.lexsort([pulls.sizes, pulls.leverage >= SOLE_SUPPORT, pulling])[-1])
    return Influential(_verdict(fit, pulls, at, pulling=bool(pulling[at])), factor, int(pulls.levels[at]))


def _verdict(fit: Mixed, pulls: GroupPulls, at: int, pulling: bool) -> Finding:
    name, sizes = pulls.group.factor.name, pulls.sizes
    which, size = f"{name} {level_label(pulls.group, int(pulls.levels[at]))}", float(sizes[at])
    found = Finding(NAME, "ok", "", "Cook's distance of groups", size**2 / fit.rank, size=size, term=name)
    if pulling:
        return found.doubting(
            f"The group {which} pulls the fit towards itself by {rough(size, 2)} standard errors, and "
            f"{_most_moved(fit, pulls.shifts[at])} most",
            "The estimates are in doubt: check that group's records, and report the fit with and without it.",
        )
    if pulls.leverage[at] >= SOLE_SUPPORT:
        return found.doubting(
            f"The group {which} alone decides some of the fixed effects: no other has predictors like its own "
            f"(leverage {pulls.leverage[at]:.2f})",
            "What is estimated there cannot be told from that group's peculiarities. Collect more groups like it.",
        )
    seen = f"No single group decides the fit: leaving out {which} moves it most, by {rough(size, 2)} standard errors"
    return found.saying("ok", seen + (", which chance can give with these groups." if size >= LARGE_SHIFT else "."))


def _most_moved(fit: Mixed, shift: Vector) -> str:
    roots = fit.covariance_roots(fit.solution.directions)
    moved = np.abs(roots @ shift) / np.maximum(np.linalg.norm(roots, axis=1), 1e-300)
    return spoken_coefficient(fit.spec, int(moved.argmax()))
