"""The residual plots of a mixed model, and those of its groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.analysis.diagnostics.discrete import quantile_residuals
from fitline.analysis.diagnostics.groups import GroupScores, group_pulls, group_scores
from fitline.analysis.plots.diagnostics import NAMED_ROWS, OF_GROUPS, USUAL, Diagnostics
from fitline.analysis.plots.effects import MOST_PANELS
from fitline.analysis.plots.guides import normal_quantiles
from fitline.analysis.plots.marks import Mark, Panel, Points, Stems
from fitline.arrays import Vector
from fitline.fit.mixed.conditional import Conditional, Working, level_label, working
from fitline.fit.mixed.fit import Mixed

FEWEST_LEVELS, SHOWN_LEVELS = 3, 12


@dataclass(frozen=True)
class GroupedDiagnostics(Diagnostics):
    """Its cases are those of the `Conditional` view."""

    usual = (*USUAL, *OF_GROUPS)

    @property
    def mixed(self) -> Mixed:
        assert isinstance(self.cases.fit, Conditional)
        return self.cases.fit.mixed

    @cached_property
    def _rows(self) -> Working:
        return working(self.mixed, self.cases.rows())

    @cached_property
    def _predictor(self) -> Vector:
        return self._rows.predictor if self._quantiles is None else self.cases.found.predictor

    @cached_property
    def _quantiles(self) -> Vector | None:
        """About each row's prediction from the rest of its groups, whose effects otherwise follow its residual."""
        assert isinstance(self.cases.fit, Conditional)
        return quantile_residuals(self.cases, widening=1 / self.cases.fit.free(self._rows))

    @property
    def _deviance(self) -> Vector:
        return self._rows.deviance if self._quantiles is None else self._quantiles

    @cached_property
    def _scores(self) -> list[GroupScores]:
        return [one for one in group_scores(self.mixed) if len(one.values) >= FEWEST_LEVELS]

    def applies(self, name: str) -> bool:
        if name == "random_effects":
            return bool(self._scores)
        return self.mixed.rank > 0 if name in ("groups", "cooks", "leverage") else super().applies(name)

    def random_effects(self) -> list[Panel]:
        return [_normal_plot(one) for one in self._scores[:MOST_PANELS]]

    def groups(self) -> list[Panel]:
        return [self._pulls(at) for at in range(len(self.mixed.groups))][:MOST_PANELS]

    def _pulls(self, at: int) -> Panel:
        pulls = group_pulls(self.mixed, at)
        top = np.argsort(-pulls.sizes, kind="stable")[:SHOWN_LEVELS]
        x, sizes, name = np.arange(len(top), dtype=float), pulls.sizes[top], pulls.group.factor.name
        count = len(pulls.group.keys)
        return Panel(
            x_label=name if len(top) == count else f"{name}: {len(top)} of {count:,} that pull most",
            y_label="Pull, in standard errors",
            marks=[Stems(x, np.zeros(len(top)), sizes), Points(x, sizes)],
            title=f"Influence of each {name}",
            hint="Sound: no group far above the rest.",
            x_ticks=[level_label(pulls.group, int(level)) for level in pulls.levels[top]],
        )


def _normal_plot(scores: GroupScores) -> Panel:
    # The quartiles of a few groups would give a line that is mostly chance.
    order, normal, envelope, line = normal_quantiles(scores.values, standard=True)
    values = scores.values[order]
    named = np.argsort(-np.abs(values), kind="stable")[:NAMED_ROWS].tolist()
    points = Points(normal, values, named=named, always_dots=True, names=[scores.label(order[at]) for at in named])
    marks: list[Mark] = [envelope, line, points]
    title = f"Normal Q–Q: {scores.what}s by {scores.name}"
    return Panel("Normal quantile", "Standardized effect", marks, title, "Sound: nearly all inside the envelope.")
