"""The whole check: findings, and for each concern the remedies that were fitted and checked again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.analysis.check.assurance import Assurance
from fitline.analysis.check.finding import Finding, Remedy
from fitline.analysis.check.leaning import far_out
from fitline.analysis.check.mending import Search
from fitline.analysis.check.trials import Bench, Trial, concerns_in
from fitline.analysis.check.verdicts import examined_cases, findings
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.data import progress
from fitline.errors import listing
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import Linearisation, SerialErrors
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model
from fitline.fit.passes.keys import Groups, with_groups, with_key

SHOWN = 3
MOST_UNCHECKED = 3  # with more checks than this not made, a lack of concerns says nothing
WITHOUT_A_MODEL = {
    "normality": (
        "The estimates do not rest on normal residuals, so you can keep the model. For a prediction interval, add "
        "quantiles of the residuals to the prediction; that takes many rows."
    ),
    "outliers": "If the records are sound, keep them, and report the fit with and without them.",
}


@dataclass(frozen=True, slots=True)
class Check:
    fit: Model
    cases: LinearisedCases
    findings: Mapping[str, Finding]  # concerns first, the root cause at their head
    remedies: Mapping[str, Sequence[Remedy]]
    tried: Mapping[str, Sequence[str]]
    order: str | None
    groups: Groups
    too_poor: Sequence[str]  # those of the tried that fit much worse
    mended: Remedy | None  # the simplest model found that leaves no concern: the user's own, if that passes
    nearest: Remedy | None  # the nearest miss

    @property
    def concerns(self) -> list[str]:
        return [name for name, finding in self.findings.items() if finding.concern]

    def without_remedy(self, assumption: str) -> str:
        advice = WITHOUT_A_MODEL.get(assumption) if self.fit.family.normal else None
        return f"{self._failures(assumption)} {advice}" if advice else self._failures(assumption)

    def _failures(self, assumption: str) -> str:
        if not (tried := self.tried[assumption]):
            return "fitline has no remedy to try for this here."
        if poor := [words for words in tried if words in self.too_poor]:
            others = [words for words in tried if words not in poor]
            failed = f"Nothing that was tried cleared this: {listing(others)}. " if others else ""
            return f"{failed}The fit was much worse with {listing(poor)}."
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


def check(fit: Model, order: Any = None, groups: Any = None) -> Check:
    fit = fit.verified()
    if order is not None:
        fit, order = with_key(fit, "order", order)
    elif isinstance(fit, SerialErrors):
        order = fit.time
    if groups is not None:
        fit, groups = with_groups(fit, groups)
    elif isinstance(fit, SerialErrors):
        groups = fit.series
    cases = examined_cases(fit)
    found = findings(fit, cases, order, groups)
    concerns = concerns_in(found)
    if {"outliers", "influence"} <= set(concerns) and far_out(cases)[cases.numbers == found["influence"].rows[0]].any():
        concerns.insert(concerns.index("outliers"), concerns.pop(concerns.index("influence")))
    start = Trial(fit, {name: found[name] for name in [*concerns, *found]})
    return _with_remedies(Bench(start, cases, order, groups), concerns)


def _with_remedies(bench: Bench, concerns: Sequence[str]) -> Check:
    start, candidates = bench.start, bench.candidates(bench.start)
    worth = {name: candidates.of(start.findings[name]) for name in concerns}
    in_turn = progress.steps(concerns, "remedies for concern")
    working = {name: bench.ranked(start, worth[name], name, SHOWN) for name in in_turn}
    too_poor = (bench.screen or bench).too_poor | bench.too_poor if concerns else set()
    mended, nearest = None, None
    if concerns:
        mended, nearest = Search(bench, [one for trials in working.values() for one in trials]).outcome()
        if not mended:  # any that seem to pass fit too poorly beside another shape to be believed
            too_poor |= {one.fit.recipe.python() for each in working.values() for one in each if not one.remaining}
            working = {name: [one for one in trials if one.remaining] for name, trials in working.items()}
        elif not any(map(bench.works_around, mended.steps)):
            for name, trials in working.items():
                if all(bench.works_around(one.steps[-1]) or not one.steps[-1].mends for one in trials):
                    working[name] = [mended, *trials][:SHOWN]  # no single step treats it
    elif not start.remaining and len(Assurance.of(bench.cases, start.findings).unchecked) <= MOST_UNCHECKED:
        mended = start
    return Check(
        start.fit,
        bench.cases,
        findings=start.findings,
        remedies={name: [bench.remedy(one) for one in trials] for name, trials in working.items()},
        tried={name: [one.description for one in each] for name, each in worth.items()},
        order=bench.order,
        groups=bench.groups,
        too_poor=[one.description for each in worth.values() for one in each if one.recipe.python() in too_poor],
        mended=bench.remedy(mended) if mended else None,
        nearest=bench.remedy(nearest) if nearest else None,
    )
