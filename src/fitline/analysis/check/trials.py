"""Candidates, each fitted and checked once, and held against the user's model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from fitline.analysis.check.adequacy import Adequacy, flattery
from fitline.analysis.check.candidates import Candidate, Candidates
from fitline.analysis.check.curvature import ORIGIN
from fitline.analysis.check.finding import LEVEL, OF_SHAPE, Finding, Remedy
from fitline.analysis.check.verdicts import examined_cases, findings
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.analysis.fitting import fitted
from fitline.errors import FitlineError
from fitline.fit.capabilities import RobustWeights
from fitline.fit.model import Model
from fitline.fit.passes.keys import Groups
from fitline.fit.recipe import Recipe
from fitline.fit.registry import kind_named

FORCED_ORIGIN = "the forced origin"
LINGERING_SHARE = 0.2
NO_SIGNAL, CLEAR_SIGNAL = 0.05, 0.25  # squared correlations of observed and fitted values
ENOUGH_ALIKE = 2  # in a later step, once so many shapes have cleared a concern, more intricate ones are not tried
SCREENED_ROWS = 4000  # of very many rows, so many pick the remedies that are then tried on all
NOT_SCREENED = ("independence", "random_slopes")  # a sample breaks up series and groups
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


def concerns_in(found: Mapping[str, Finding]) -> list[str]:
    return [name for name in ROOT_FIRST if name in found and found[name].concern]


@dataclass(frozen=True)
class Trial:
    """A model with its findings, and the steps that lead to it from the user's, which has none."""

    fit: Model
    findings: Mapping[str, Finding]
    steps: tuple[Candidate, ...] = ()
    raised: Mapping[str, Finding] = field(default_factory=dict)  # the concerns of the models on the way here
    adequacy: Adequacy | None = None  # none for the user's model

    @property
    def explained(self) -> float:
        return self.adequacy.explained if self.adequacy else 1.0

    @cached_property
    def remaining(self) -> tuple[str, ...]:
        left = [name for name in ROOT_FIRST if name in self.findings and self._remains(self.findings[name])]
        if "basis_size" in left and "linearity" in self.raised and "basis_size" not in self.raised:
            left.insert(0, "linearity")  # the curve has outgrown its smooth
        return tuple(dict.fromkeys(left))

    def _remains(self, after: Finding) -> bool:
        """A concern is not cleared by hiding behind another, by going unchecked, or by only just escaping its test."""
        name = after.assumption
        if after.concern or after.deferred:
            return True
        was_curved = name in OF_SHAPE and not self.raised.keys().isdisjoint(OF_SHAPE)
        if was_curved and after.p_value < LEVEL and after.size >= LINGERING_SHARE:
            return True
        if name not in self.raised or after.verdict == "ok" or self.fit.sigma == 0:
            return False
        # Another family puts its own law in the place of an assumption, which a robust fit does not.
        return self.fit.family.normal or (after.applies and name != "constant_variance")

    @property
    def curved(self) -> bool:
        return not set(OF_SHAPE).isdisjoint(self.remaining)


@dataclass
class Bench:
    start: Trial
    cases: LinearisedCases  # the start's
    order: str | None
    groups: Groups
    of_sample: bool = False
    done: dict[str, Trial | None] = field(default_factory=dict)
    too_poor: set[str] = field(default_factory=set)  # the code of those that fit much worse than the start

    @cached_property
    def _standard(self) -> tuple[Adequacy, float]:
        return Adequacy.of(self.start.fit), flattery(self.cases)

    @cached_property
    def screen(self) -> Bench | None:
        """The same on a sample of very many rows. It only says what is worth trying on all of them."""
        if not self.cases.sampled:
            return None
        try:
            source = self.start.fit.thinned(SCREENED_ROWS).source
            fit = fitted(self.start.fit.recipe, source).on(source)
            return Bench(_on_a_sample(replace(self.start, fit=fit)), examined_cases(fit), None, None, of_sample=True)
        except FitlineError:
            return None

    def candidates(self, parent: Trial) -> Candidates:
        fit = parent.fit.on(self.start.fit.source) if parent.steps else parent.fit
        return Candidates(fit, examined_cases(fit) if parent.steps else self.cases, self.order, self.groups)

    def trial(self, parent: Trial, candidate: Candidate) -> Trial | None:
        """Nothing if it cannot be fitted, or is much worse than the user's model."""
        if (code := candidate.recipe.python()) not in self.done:
            self.done[code], source = None, self.start.fit.source
            try:
                work = (fit := fitted(candidate.recipe, source)).on(source)
                if (adequacy := Adequacy.of(work)).much_worse_than(*self._standard):
                    self.too_poor.add(code)
                    return None
                after = findings(work, examined_cases(work), self.order, self.groups)
            except FitlineError:
                return None
            raised = {name: parent.findings[name] for name in concerns_in(parent.findings)} | dict(parent.raised)
            self.done[code] = Trial(fit, after, (*parent.steps, candidate), raised, adequacy)
        if (found := self.done[code]) and len(found.steps) == len(parent.steps) + 1:
            return replace(found, steps=(*parent.steps, candidate))  # one concern may prefer what another does not
        return found

    def works_around(self, candidate: Candidate) -> bool:
        """Whether it leaves the model as it is, and only estimates it or its errors in another way."""
        own, recipe = self.start.fit.recipe, candidate.recipe
        robust = _is_robust(candidate) and not isinstance(self.start.fit, RobustWeights)
        other_errors = bool(recipe.errors) and recipe.errors != own.errors
        return other_errors or (robust and not candidate.preferred)

    def loses_the_curve(self, trial: Trial) -> bool:
        """Whether it explains next to nothing, where another model of the same columns shows a relationship."""
        if not self.start.curved or trial.explained >= NO_SIGNAL:
            return False
        columns = trial.fit.spec.reader.request.keys()
        rivals = [one for one in self.done.values() if one and one.fit.spec.reader.request.keys() == columns]
        return any(one.explained > CLEAR_SIGNAL for one in rivals)

    def cleared(self, trial: Trial) -> tuple[str, ...]:
        before, after = self.start.findings, trial.findings
        cleared = [name for name in concerns_in(before) if name not in trial.remaining]
        if "linearity" in trial.remaining and before["linearity"].term == ORIGIN != after["linearity"].term:
            cleared.insert(0, FORCED_ORIGIN)
        return tuple(cleared)

    def remedy(self, trial: Trial) -> Remedy:
        words = ", then ".join(step.description for step in trial.steps) or "the model as it is"
        recipe = trial.steps[-1].recipe if trial.steps else trial.fit.recipe
        return Remedy(words, recipe.python(), trial.fit, self.cleared(trial), trial.remaining)

    def ranked(self, parent: Trial, candidates: Sequence[Candidate], assumption: str, count: int) -> list[Trial]:
        """The best of those that clear the assumption. Trying stops once no further candidate could be among them."""
        working: list[Trial] = []
        queue = sorted(candidates, key=lambda one: (not one.preferred, self.works_around(one)))
        for candidate in self._screened(parent, queue, assumption):
            unbeaten = sum(self._rank(one) <= self._best_rank(candidate) for one in working)
            if unbeaten >= count or (self.screen and unbeaten and not _is_robust(candidate)):
                continue
            alike = sum(_differ_in_terms_only(candidate.recipe, one.steps[-1].recipe) for one in working)
            if (self.of_sample and alike >= count) or (parent.steps and alike >= ENOUGH_ALIKE):
                continue
            trial = self.trial(parent, candidate)
            if trial and self._clears(parent, trial, assumption):
                working.append(trial)
        return sorted((one for one in working if not self.loses_the_curve(one)), key=self._rank)[:count]

    def _screened(self, parent: Trial, queue: Sequence[Candidate], assumption: str) -> Iterable[Candidate]:
        if not self.screen or assumption in NOT_SCREENED:
            yield from queue
            return
        # The runner-up is sought only if the best does not work on all the rows.
        chosen: list[Candidate] = []
        for count in 1, 2:
            for trial in self.screen.ranked(_on_a_sample(parent), queue, assumption, count):
                if trial.steps[-1] not in chosen and trial.steps[-1] in queue:
                    chosen.append(trial.steps[-1])
                    yield trial.steps[-1]
            best = self.done.get(chosen[0].recipe.python()) if chosen else None
            if best and self._clears(parent, best, assumption):
                break
        if parent.findings[assumption].rows:  # the sample may lack the rows at fault, and so rank these too low
            yield from (one for one in queue if _is_robust(one) and one not in chosen)

    def _clears(self, parent: Trial, trial: Trial, assumption: str) -> bool:
        helps = assumption not in trial.remaining or (not parent.steps and FORCED_ORIGIN in self.cleared(trial))
        return helps and (parent.curved or not trial.curved)

    def _best_rank(self, candidate: Candidate) -> tuple[bool, bool, bool, int]:
        return not candidate.preferred, self.works_around(candidate), False, candidate.doubtful

    def _rank(self, trial: Trial) -> tuple[bool, bool, bool, int]:
        """What treats the cause comes first, then what leaves least. Ties keep their order, which is by simplicity."""
        last = trial.steps[-1]
        return not last.preferred, self.works_around(last), trial.curved, len(trial.remaining) + last.doubtful


def _differ_in_terms_only(first: Recipe, second: Recipe) -> bool:
    return replace(first, formula=response_text(first)) == replace(second, formula=response_text(second))


def response_text(recipe: Recipe) -> str:
    return "".join(recipe.formula.partition("~")[0].split())


def _is_robust(candidate: Candidate) -> bool:
    return issubclass(kind_named(candidate.recipe.kind), RobustWeights)


def _on_a_sample(trial: Trial) -> Trial:
    """Without the findings that a sample cannot repeat."""

    def kept(found: Mapping[str, Finding]) -> dict[str, Finding]:
        return {name: one for name, one in found.items() if name not in NOT_SCREENED}

    return replace(trial, findings=kept(trial.findings), raised=kept(trial.raised))
