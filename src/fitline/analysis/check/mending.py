"""The search for the simplest model that leaves no concern. No p-value of a coefficient has a say in it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from fitline.analysis.check.candidates import Candidate
from fitline.analysis.check.finding import OF_SHAPE
from fitline.analysis.check.trials import ROOT_FIRST, Bench, Trial, response_text
from fitline.fit.capabilities import Likelihood
from fitline.fit.model import Model
from fitline.fit.registry import kind_named

MOST_STEPS = 3
FOLLOWED = 3  # of the models that still have a concern, so many get a further step
TREATED = 2  # of such a model's concerns, root cause first
MOST_FURTHER_FITS = 48
ROWS_PER_PARAMETER = 5  # with fewer, a search would end in a model that passes by following the noise
# These weigh less in a miss than a wrong mean, spread or dependence, which mislead about every row.
OF_LESSER_WEIGHT, LESSER = ROOT_FIRST[ROOT_FIRST.index("outliers") :], 0.3
# What a model costs, in steps.
PARAMETER, PREFERRED, GUESS, WAY_ROUND = 0.25, -0.6, 1.5, 1000.0


@dataclass(frozen=True)
class Search:
    """It goes on from the single steps that the bench has tried."""

    bench: Bench
    first: list[Trial]

    def outcome(self) -> tuple[Trial | None, Trial | None]:
        """The simplest model that passes, and the nearest miss.

        Beside a model that passes there is a miss only if that treats the cause, which the other gets round.
        """
        nearer = sorted(filter(self._is_nearer, self._explored()), key=self._distance)
        if not nearer or nearer[0].remaining:
            return None, next(iter(nearer), None)
        if not self._gets_round(nearer[0]):
            return nearer[0], None
        treating = [one for one in nearer if not self._gets_round(one)]
        so_far = min((_gravity(one) for one in treating if one.steps == nearer[0].steps[:-1]), default=math.inf)
        return nearer[0], next((one for one in treating if _gravity(one) < so_far), None)

    def _explored(self) -> list[Trial]:
        bench = self.bench
        newest = [one for one in [*self.first, *bench.done.values()] if one and one.steps[-1].mends]
        seen, limit = list(newest), len(bench.done) + MOST_FURTHER_FITS
        for depth in range(2, MOST_STEPS + 1):
            parents, newest = self._promising(newest), []
            for parent in parents:
                lowest = self._cost(parent) + 1
                if len(bench.done) >= limit or any(self._passes(one) and self._cost(one) <= lowest for one in seen):
                    continue
                further = [one for one in self._further(parent) if len(one.steps) == depth]
                newest, seen = [*newest, *further], [*seen, *further]
        return seen

    def _gets_round(self, trial: Trial) -> bool:
        return any(map(self.bench.works_around, trial.steps))

    def _added(self, trial: Trial) -> float:
        return max(_parameters(trial.fit) - _parameters(self.bench.start.fit), 0)

    def _cost(self, trial: Trial) -> float:
        return PARAMETER * self._added(trial) + sum(map(self._step_cost, trial.steps))

    def _step_cost(self, step: Candidate) -> float:
        cost = 1 + PREFERRED if step.preferred else 1
        if step.doubtful:
            cost += GUESS
        return cost + WAY_ROUND if self.bench.works_around(step) else cost

    def _distance(self, trial: Trial) -> tuple[bool, bool, bool, float, float]:
        return bool(trial.remaining), trial.curved, self._gets_round(trial), _gravity(trial), self._cost(trial)

    def _is_nearer(self, trial: Trial) -> bool:
        start = self.bench.start
        if not self.bench.cleared(trial) or self.bench.loses_the_curve(trial) or self._is_outclassed(trial):
            return False
        if self._gets_round(trial) and self._skips_the_cause(trial):
            return False
        if len(trial.steps) > 1 and self._added(trial) > max(MOST_STEPS, trial.fit.tally.used / ROWS_PER_PARAMETER):
            return False
        return (trial.curved, len(trial.remaining)) < (start.curved, len(start.remaining))

    def _skips_the_cause(self, trial: Trial) -> bool:
        """A robust fit or other errors would pass many a wrong shape, so they must build on the likeliest one."""
        known = any(one.steps[0].preferred and not one.curved for one in self.first)
        return self.bench.start.curved and known and not any(step.preferred for step in trial.steps)

    def _is_outclassed(self, trial: Trial) -> bool:
        """Whether a shape that is as simple fits far better. This one then hides its curve in a wider scatter."""
        if not self.bench.start.curved or not trial.adequacy:
            return False
        return any(
            _parameters(one.fit) <= _parameters(trial.fit) and trial.adequacy.much_less_likely_than(one.adequacy)
            for one in self.bench.done.values()
            if one and one.adequacy and not one.curved
        )

    def _passes(self, trial: Trial) -> bool:
        return not trial.remaining and self._is_nearer(trial)

    def _promising(self, trials: list[Trial]) -> list[Trial]:
        """Nothing is built on other standard errors or a robust fit, which come last."""
        unfinished = {
            one.steps[-1].recipe.python(): one
            for one in reversed(trials)
            if one.remaining and not self.bench.works_around(one.steps[-1])
        }
        in_order = reversed(unfinished.values())
        ranked = sorted(in_order, key=lambda one: _gravity(one) + self._cost(one))
        return ranked[: 1 if self.bench.screen else FOLLOWED]

    def _further(self, parent: Trial) -> Iterator[Trial]:
        bench, found = self.bench, parent.findings
        treatable = [
            name
            for name in parent.remaining
            if found[name].concern or (name in OF_SHAPE and found[name].verdict == "ok" and found[name].term)
        ]
        if not treatable:
            return
        candidates = bench.candidates(parent)
        for name in treatable[:TREATED]:
            worth = [one for one in candidates.of(found[name]) if self._may_follow(parent, one, name)]
            before = set(bench.done)
            best = bench.ranked(parent, worth, name, count=1)
            yield from best
            yield from [one for code, one in bench.done.items() if one and code not in before]
            if best and not best[0].remaining and not bench.works_around(best[0].steps[-1]):
                return

    def _may_follow(self, parent: Trial, candidate: Candidate, assumption: str) -> bool:
        if not candidate.mends or self._undoes(parent, candidate):
            return False
        if candidate.sets_apart:  # enough rounds of this would pass any model
            return not any(step.sets_apart for step in parent.steps)
        if assumption == "collinearity" and not self.bench.start.findings[assumption].concern:
            # The search brought this about, so it costs the user neither a term nor their intervals.
            purposes = kind_named(candidate.recipe.kind).made_for
            return assumption not in purposes and not candidate.doubtful
        return True

    def _undoes(self, parent: Trial, candidate: Candidate) -> bool:
        """A second scale for the response would only replace the first."""
        own, before, after = map(response_text, [self.bench.start.fit.recipe, parent.fit.recipe, candidate.recipe])
        return own != before != after


def _gravity(trial: Trial) -> float:
    return sum(LESSER if name in OF_LESSER_WEIGHT else 1 for name in trial.remaining)


def _parameters(fit: Model) -> float:
    counted = fit if isinstance(fit, Likelihood) else fit.examined()
    return counted.parameter_count if isinstance(counted, Likelihood) else 0
