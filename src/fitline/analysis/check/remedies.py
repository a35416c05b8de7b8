"""The whole check: findings, and for each concern the remedies that were fitted and checked again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitline.analysis.check.candidates import Candidate, Candidates
from fitline.analysis.check.curvature import ORIGIN
from fitline.analysis.check.finding import LEVEL, OF_SHAPE, Finding, Remedy
from fitline.analysis.check.unusual import far_out
from fitline.analysis.check.verdicts import examined_cases, findings
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.analysis.fitting import fitted
from fitline.data.sources.source import Source
from fitline.errors import FitlineError, listing
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import (
    Linearisation,
    RobustWeights,
    SerialErrors,
)
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model
from fitline.fit.passes.keys import with_key
from fitline.fit.registry import kind_named

SHOWN = 3
FORCED_ORIGIN = "the forced origin"
LINGERING_SHARE = 0.2
SCREENED_ROWS = 4000  # of very many rows, so many pick the remedies that are then tried on all
ROOT_FIRST = (
    "linearity",
    "basis_size",
    "random_slopes",
    "constant_variance",
    "zeros",
    "independence",
    "outliers",
    "influence",
    "influential_groups",
    "normality",
    "random_effects",
    "collinearity",
    "concurvity",
)


@dataclass(frozen=True, slots=True)
class Check:
    fit: Model
    cases: LinearisedCases
    findings: Mapping[str, Finding]  # concerns first, the root cause at their head
    remedies: Mapping[str, Sequence[Remedy]]
    tried: Mapping[str, Sequence[str]]
    order: str | None

    @property
    def concerns(self) -> list[str]:
        return [name for name, finding in self.findings.items() if finding.concern]

    def without_remedy(self, assumption: str) -> str:
        if not (tried := self.tried[assumption]):
            return "fitline has no remedy to try for this here."
        return f"Nothing that was tried cleared this: {listing(tried)}."

    def notes(self) -> list[str]:
        notes = [f"These checks are approximate: they use {self.cases.sample_note}."] if self.cases.sampled else []
        if isinstance(self.fit, Mixed):
            notes.append("The residuals examined are those about each group's own line.")
        elif not isinstance(self.fit, Linearisation | Additive):
            notes.append("The residuals examined are those of least squares.")
        return notes

    def columns(self) -> dict[str, Any]:
        each = list(self.findings.values())

        def column(name: str, dtype: type) -> Any:
            return np.array([getattr(one, name) for one in each], dtype)

        best = [next((remedy.code for remedy in self.remedies.get(one.assumption, ())), None) for one in each]
        return {
            **{name: column(name, object) for name in ("assumption", "verdict", "message", "test")},
            **{name: column(name, float) for name in ("statistic", "p_value", "size")},
            "term": column("term", object),
            "rows": np.array([", ".join(map(str, one.rows)) or None for one in each], object),
            "remedy": np.array(best, object),
        }


@dataclass
class _Bench:
    """Fits and checks each candidate once."""

    source: Source
    before: Mapping[str, Finding]
    order: str | None
    groups: str | None
    done: dict[str, Remedy | None] = field(default_factory=dict)

    def _earlier(self, name: str) -> Finding | None:
        """A smooth takes over the curve that a line could not follow."""
        return self.before.get(name, self.before["linearity"] if name in OF_SHAPE else None)

    def trial(self, candidate: Candidate) -> Remedy | None:
        if (code := candidate.recipe.python()) not in self.done:
            try:
                work = (fit := fitted(candidate.recipe, self.source)).on(self.source)
                after = findings(work, examined_cases(work), self.order, self.groups)
            except FitlineError:
                self.done[code] = None
            else:
                left = tuple(
                    name for name in ROOT_FIRST if name in after and _remains(self._earlier(name), after[name])
                )
                if "basis_size" in left and "basis_size" not in self.before:  # the curve has outgrown its smooth
                    left = tuple(dict.fromkeys(["linearity", *left]))
                cleared = [name for name in _concerns(self.before) if name not in left]
                if "linearity" in left and self.before["linearity"].term == ORIGIN != after["linearity"].term:
                    cleared.insert(0, FORCED_ORIGIN)
                self.done[code] = Remedy(candidate.description, code, fit, tuple(cleared), left)
        return self.done[code]

    def ranked(self, candidates: Sequence[Candidate], assumption: str) -> list[tuple[Candidate, Remedy]]:
        """Those that clear the assumption, by what they leave and then by simplicity, and never by a p-value."""
        working, curved = [], not set(OF_SHAPE).isdisjoint(_concerns(self.before))
        for candidate in candidates:
            remedy = self.trial(candidate)
            if (
                remedy
                and {assumption, FORCED_ORIGIN} & set(remedy.cleared)
                and (curved or set(OF_SHAPE).isdisjoint(remedy.remaining))
            ):
                left = len(remedy.remaining) + candidate.doubtful
                working.append(((not candidate.preferred, "linearity" in remedy.remaining, left), candidate, remedy))
        return [(candidate, remedy) for _, candidate, remedy in sorted(working, key=lambda one: one[0])]


def _concerns(found: Mapping[str, Finding]) -> list[str]:
    return [name for name in ROOT_FIRST if name in found and found[name].concern]


def _remains(before: Finding | None, after: Finding) -> bool:
    """A concern is not cleared by hiding behind another, or by a bend that only just escapes the test."""
    lingering = after.assumption in OF_SHAPE and after.p_value < LEVEL and after.size >= LINGERING_SHARE
    return after.concern or (before is not None and before.concern and (after.deferred or lingering))


def check(fit: Model, order: Any = None, groups: Any = None) -> Check:
    fit = fit.verified()
    if order is not None:
        fit, order = with_key(fit, "order", order)
    elif isinstance(fit, SerialErrors):
        order = fit.time
    if groups is not None:
        fit, groups = with_key(fit, "groups", groups)
    elif isinstance(fit, SerialErrors):
        groups = fit.series
    cases = examined_cases(fit)
    found = findings(fit, cases, order, groups)
    concerns = _concerns(found)
    if {"outliers", "influence"} <= set(concerns) and far_out(cases)[cases.numbers == found["influence"].rows[0]].any():
        concerns.insert(concerns.index("outliers"), concerns.pop(concerns.index("influence")))
    candidates, bench = Candidates(fit, cases, order, groups), _Bench(fit.source, found, order, groups)
    screen = (
        _Bench(cases.fit.thinned(SCREENED_ROWS).source, before=found, order=None, groups=None)
        if cases.sampled and concerns
        else None
    )
    remedies, tried = {}, {}
    for name in concerns:
        worth = candidates.of(found[name])
        tried[name] = [one.description for one in worth]
        if screen and name not in ("independence", "random_slopes"):
            worth = [candidate for candidate, _ in screen.ranked(worth, name)]
            # The sample may lack the rows at fault and so rank a robust fit too low.
            worth = worth[: SHOWN - 1] + [
                one
                for one in worth[SHOWN - 1 :]
                if issubclass(kind_named(one.recipe.kind), RobustWeights) and found[name].rows
            ]
        remedies[name] = [remedy for _, remedy in bench.ranked(worth, name)[:SHOWN]]
    ordered = {name: found[name] for name in [*concerns, *found]}
    return Check(fit, cases, findings=ordered, remedies=remedies, tried=tried, order=order)
