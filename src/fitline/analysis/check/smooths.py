"""What only an additive model assumes: that each k is large enough, and that its terms can be told apart."""

from collections.abc import Sequence
from dataclasses import replace

from fitline.analysis.check.curvature import LARGE_SHARE, Bend
from fitline.analysis.check.finding import LEVEL, Finding, caveat
from fitline.errors import listing
from fitline.fit.additive.concurvity import concurvities
from fitline.fit.additive.fit import Additive

LARGE_CONCURVITY = 0.8


def basis_size(bend: Bend | None, lacking: Sequence[str], rows: int) -> Finding:
    """`lacking` are the smooths that leave a pattern, the one with the `bend` first."""
    if bend is None:
        return Finding("basis_size", "not_checked", "There are too few rows, or distinct values, to try a larger k.")
    found = Finding(
        "basis_size",
        "ok",
        message="",
        test="F test of a finer basis",
        statistic=bend.statistic,
        p_value=bend.p_value(),
        size=bend.share,
        term=bend.along,
        terms=tuple(lacking),
    )
    if lacking:
        return found.doubting(
            f"k is too small for {listing(lacking)}: a finer curve for {bend.along} would take up {bend.share:.0%} of "
            "the residual variance",
            "The fit misses real rises and falls, and its bands do not allow for that.",
        )
    if bend.p_value() < LEVEL and bend.share < LARGE_SHARE:
        return replace(found, message=f"A larger k would add a little to {bend.along}, too little to matter.")
    seen = "Each k is large enough: finer curves find no clear pattern in the residuals."
    return replace(found, message=seen + caveat(rows, "a strong one"))


def concurvity(fit: Additive) -> Finding:
    each = sorted(concurvities(fit), key=lambda one: -one.beyond_chance)
    if len(each) < 2:
        return Finding("concurvity", "ok", "With a single term, there is nothing to confound.")
    most, confounded = each[0], [one.term for one in each if one.beyond_chance >= LARGE_CONCURVITY]
    found = Finding("concurvity", "ok", "", "concurvity", statistic=most.worst, size=most.telling, term=most.term)
    shares = f"{most.telling:.0%} of {most.term} (concurvity at worst {most.worst:.2f})"
    if not confounded:
        luck = ", much of it by chance with so few rows" if most.telling >= LARGE_CONCURVITY else ""
        return found.saying("ok", f"The terms can be told apart: the others can imitate {shares}{luck}.")
    partners, others = most.partners[:3], [term for term in confounded[1:] if term not in most.partners[:3]]
    also = f" Other terms can imitate {listing(others)} too." if others else ""
    return replace(found, terms=(most.term, *partners)).doubting(
        f"{most.term} is confounded with {listing(partners)}: the other terms can imitate {shares}",
        f"Their separate effects and p-values are in doubt, but predictions for rows like these are not.{also}",
    )
