"""The verdict on independence among the groups that the user names: by each column, and by their combinations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from fitline.analysis.check import within_between
from fitline.analysis.check.among_groups import GroupMeans, group_means, group_slopes, summands
from fitline.analysis.check.curvature import CONFIRMING_LEVEL
from fitline.analysis.check.finding import LEVEL, Finding, caveat
from fitline.analysis.check.projection import Projection
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.arrays import Indices, Matrix, Vector
from fitline.data.numerals import rough
from fitline.design.formula.nodes import spelled
from fitline.design.reader import Rows
from fitline.errors import listing
from fitline.fit.capabilities import LinearPredictor
from fitline.fit.passes.keys import group_codes, group_sums
from fitline.fit.recipe import GIVEN
from fitline.fit.residuals import Linearised, weighted

SLOPES_TEST = "random slopes"
LARGE_DESIGN_EFFECT = 1.3
LARGE_SLOPE_RATIO = 1.5  # of the variance of the groups' slopes to what chance gives
MOST_SLOPES = 10


def grouping_label(names: Sequence[str]) -> str:
    """As a formula writes it."""
    return ":".join(name if name == GIVEN["groups"] else spelled(name) for name in names)


def constant_of(found: Linearised) -> Vector:
    return weighted(np.ones(len(found.pearson)), found.weights)


@dataclass(frozen=True)
class NamedGrouping:
    """The rows that agree in all of some columns. `plain` is false where the residuals are whitened."""

    cases: LinearisedCases
    names: tuple[str, ...]
    plain: bool

    @property
    def label(self) -> str:
        return grouping_label(self.names)

    @property
    def words(self) -> str:
        return listing([name.strip("()") if name == GIVEN["groups"] else name for name in self.names])

    @cached_property
    def codes(self) -> Indices:
        return group_codes(self.cases.subset if self.cases.sampled else self.cases.fit, self.names)

    @cached_property
    def scale(self) -> Vector:
        return constant_of(self.cases.found) if self.plain else np.ones(len(self.cases.positions))

    def lies_within(self, other: NamedGrouping) -> bool:
        return len(np.unique(self.codes * len(other.codes) + other.codes)) == int(self.codes.max()) + 1

    def means(self, left: Projection) -> GroupMeans:
        return group_means(left, self.codes, self.scale)

    @cached_property
    def fitted_means(self) -> GroupMeans:
        """Of the fit's own residuals, in all its rows."""
        cases, fit = self.cases, self.cases.fit
        if not cases.sampled:
            return self.means(Projection(cases.found.basis, cases.found.pearson, cases.informative))

        def columns(rows: Rows) -> Matrix:
            found = fit.linearised(rows)
            return np.vstack([found.pearson**2, summands(constant_of(found), found.pearson, found.basis)])

        sums, rank = group_sums(fit, self.names, columns, 2 * fit.spec.width), len(cases.found.basis)
        return GroupMeans.of(sums[2:], fit.tally.used, sums[1].sum(), fit.tally.used - rank)


type Tested = tuple[NamedGrouping, GroupMeans]


def among_groups(every: Sequence[Tested], left: Projection) -> Finding:
    """The gravest finding, with the words of all that share its verdict."""
    distinct = [
        (grouping, means)
        for at, (grouping, means) in enumerate(every)
        if not any(len(means.sizes) == len(seen.sizes) and grouping.lies_within(one) for one, seen in every[:at])
    ]
    tested = sorted((one for one in distinct if one[1].testable), key=lambda one: len(one[1].sizes))
    if not tested:
        return _untested(*distinct[0])
    alike = _alike(tested)
    found = [_judged(*one, left, alike=one[0].names in alike, tests=len(tested)) for one in reversed(tested)]
    if not (concerns := [one for one in found if one.concern]):
        return replace(found[0], message=" ".join(dict.fromkeys(one.message for one in reversed(found))))
    first, *others = sorted(concerns, key=lambda one: (one.test != within_between.TEST, one.test != SLOPES_TEST))
    message = " ".join([first.message, *(f"{one.seen}." for one in others)])
    return replace(first, message=message, groupings=tuple(str(one.term) for one in [first, *others]))


def _untested(grouping: NamedGrouping, means: GroupMeans) -> Finding:
    if len(means.sizes) > 1 and means.overlap.df == 0:
        message = f"The model gives each {grouping.words} its own mean, which allows for what those rows share."
        return Finding("independence", "ok", message, term=grouping.label)
    message = f"The test needs two groups or more by {grouping.words}, and some with several rows."
    return Finding("independence", "not_checked", message)


def _alike(tested: Sequence[Tested]) -> set[tuple[str, ...]]:
    """The groupings whose rows are alike in their own right, and not through larger or smaller ones."""
    clear = [one for one in tested if one[1].p_value * len(tested) < LEVEL]
    alike: list[Tested] = []
    for grouping, means in clear:
        larger = [one for one in alike if grouping.lies_within(one[0])]
        crossed = any(not larger[-1][0].lies_within(one) for one, _ in larger[:-1])
        if not crossed and all(_smaller_differ(means, outer) for _, outer in larger):
            explained = [one for one, outer in larger if not _larger_differ(means, outer)]
            alike = [one for one in alike if not any(one[0] is other for other in explained)] + [(grouping, means)]
    return {grouping.names for grouping, means in alike if means.design_effect >= LARGE_DESIGN_EFFECT}


def _nested_variance(inner: GroupMeans, outer: GroupMeans) -> tuple[float, int]:
    df = inner.overlap.df - outer.overlap.df
    return float(np.divide(inner.overlap.gain - outer.overlap.gain, df)), df


def _smaller_differ(inner: GroupMeans, outer: GroupMeans) -> bool:
    variance, df = _nested_variance(inner, outer)
    return bool(special.fdtrc(df, inner.within_df, variance / inner.within_variance) < LEVEL)


def _larger_differ(inner: GroupMeans, outer: GroupMeans) -> bool:
    variance, df = _nested_variance(inner, outer)
    return bool(
        special.fdtrc(outer.overlap.df, df, outer.overlap.gain / outer.overlap.df / variance) < CONFIRMING_LEVEL
    )


def _judged(grouping: NamedGrouping, means: GroupMeans, left: Projection, *, alike: bool, tests: int) -> Finding:
    name, fit = grouping.words, grouping.cases.fit
    found = Finding(
        "independence",
        "ok",
        message="",
        test="F test among groups",
        statistic=means.statistic,
        p_value=min(means.p_value * tests, 1),
        size=means.correlation,
        term=grouping.label,
    )
    compared = _compared(grouping)
    # A curve or a few rows may move the estimates too, so the groups must also differ without those.
    differing = [one for one in compared if one.differs(len(compared) * tests) and means.p_value < CONFIRMING_LEVEL]
    if at_fault := differing + [one for one in compared if alike and one.misleads]:
        terms = tuple(dict.fromkeys(one.term for one in at_fault))
        found = replace(found, test=within_between.TEST, grouping=grouping.label, terms=terms)
        return found.doubting(
            at_fault[0].words(name, exact=fit.family.normal),
            "The fit mixes the effect within groups with the differences between them, so the estimate itself is in "
            "doubt, and other standard errors cannot mend it.",
        )
    if slopes := _varying_slopes(grouping, left, found, tests):
        return slopes
    likeness = f"correlation {means.correlation:.2f}, F({means.overlap.df}, {means.within_df}) = {means.statistic:.2f}"
    if alike:
        return found.doubting(
            f"Rows with the same {name} have similar residuals ({likeness})",
            f"They hold less information than their number suggests. {_consequences(compared, means)}",
        )
    if found.p_value >= LEVEL:
        seen = f"Rows with the same {name} are not clearly more alike than others."
        return found.saying("ok", seen + caveat(fit.tally.used, "a strong likeness"))
    if means.design_effect < LARGE_DESIGN_EFFECT:
        return found.saying("ok", f"Rows with the same {name} are alike, but too little to matter ({likeness}).")
    return found.saying("ok", f"Rows with the same {name} are no more alike than the other groupings make them.")


def _compared(grouping: NamedGrouping) -> list[within_between.Comparison]:
    fit = grouping.cases.fit
    if not (grouping.plain and isinstance(fit, LinearPredictor)) or fit.spec.formula.additive:
        return []
    if not grouping.fitted_means.testable:
        return []
    return sorted(within_between.comparisons(fit, grouping.fitted_means), key=lambda one: -one.shift)


def _consequences(compared: Sequence[within_between.Comparison], means: GroupMeans) -> str:
    narrow = f"can be {rough(means.design_effect**0.5, 2)} times too narrow"
    if not compared:
        return f"Intervals {narrow}."
    if compared[0].shift < 1:
        return f"The estimates stand, but intervals {narrow}."
    return (
        f"Intervals {narrow}, and estimates may move: that for {compared[0].coefficient} is "
        f"{rough(compared[0].pooled, 3)} as fitted, and about {rough(compared[0].within, 3)} within the groups."
    )


def _slope_tests(grouping: NamedGrouping, left: Projection) -> Iterator[tuple[float, float, str]]:
    cases, means = grouping.cases, grouping.means(left)
    along = cases.parametric_variables | {
        name: codes * 1.0 for name, codes in cases.factors.items() if codes.max() == 1
    }
    for name, values in list(along.items())[:MOST_SLOPES]:
        statistic, p_value = group_slopes(left, means, grouping.codes, scale=grouping.scale, values=values)
        if np.isfinite(p_value):
            yield p_value, statistic, name


def _varying_slopes(grouping: NamedGrouping, left: Projection, found: Finding, tests: int) -> Finding | None:
    if not (grouping.plain and isinstance(grouping.cases.fit, LinearPredictor)):
        return None
    every = sorted(_slope_tests(grouping, left))
    shared = 2 * tests * len(every)
    varying = [one for one in every if one[0] * shared < LEVEL and one[1] >= LARGE_SLOPE_RATIO]
    if not varying:
        return None
    p_value, statistic, name = varying[0]
    found = replace(found, test=SLOPES_TEST, statistic=statistic, p_value=p_value * shared, size=statistic**0.5)
    return replace(found, grouping=grouping.label, terms=tuple(one[2] for one in varying)).doubting(
        f"The effect of {name} differs by {grouping.words} (F = {rough(statistic, 3)}), but the model gives all these "
        "groups the same one",
        "Its estimate is only an average over the groups, and its interval does not allow for how they vary.",
    )
