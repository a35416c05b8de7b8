"""The results that come with random effects."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Literal, TypeVar

import numpy as np

from fitline.api.answers import Plottable
from fitline.api.model import Model
from fitline.api.results import Result
from fitline.api.types import Frame
from fitline.render import results
from fitline.render.table import notes
from fitline.spelling import method_name

if TYPE_CHECKING:
    from fitline.fit.design_fit import DerivedFit
    from fitline.fit.mixed.fit import Mixed  # noqa: F401

Tested = TypeVar("Tested", bound="DerivedFit")

PRINTED_EFFECTS = 200


class WithVariances(Model["Mixed", Frame]):
    def variances(self, level: float | None = None) -> Result[Frame]:
        """A row for each variance: `group term variance std_dev`, and `corr_<term>` for each correlation.

        With a `level`, `conf_low conf_high` are profile limits of `std_dev`, from the full likelihood.
        """
        from fitline.analysis.mixed.profile import bias_notes, std_dev_limits
        from fitline.fit.mixed.variances import variance_columns
        from fitline.render.mixed import variances_table

        fit, limits, remarks = self._fit, {}, self._fit.variance_notes()
        if level is not None:
            limits = std_dev_limits(fit, level)
            remarks.append(f"The {100 * level:g}% limits are for Std.Dev., from the profile of the full likelihood.")
            remarks += bias_notes(fit, limits)
            if any(np.isnan(ends).any() for ends in limits.values()):
                remarks.append("A limit is missing where the refits did not converge before they reached it.")
        shown = dict(zip(("Lower", "Upper"), limits.values(), strict=False))
        return Result([variances_table(fit, shown), *notes(remarks)], variance_columns(fit, limits), fit.source)

    def random_effects(self) -> Plottable[Frame]:
        """Each level's departure from the population: `group level term estimate std_error`.

        `std_error` is the conditional standard deviation, given the fixed effects. `plot` draws the caterpillar plot.
        """
        from fitline.analysis.mixed.effects import caterpillar, effect_columns, random_effects

        fit = self._fit
        effects, remarks = random_effects(fit), fit.variance_notes()
        columns = effect_columns(effects)
        if (count := len(columns["level"])) > PRINTED_EFFECTS:
            remarks.append(
                f"These are the first {PRINTED_EFFECTS} of {count:,} rows. {method_name('tidy')} gives them all."
            )
        shown = results.frame({name: values[:PRINTED_EFFECTS] for name, values in columns.items()}, 4)
        plot = partial(caterpillar, effects, fit.family.link.name)
        return Plottable([*shown, *notes(remarks)], columns, plot, fit)


class WithFixedTests(Model[Tested, Frame]):
    def anova(self, type: Literal[2, 3] = 3) -> Result[Frame]:
        """A Wald test of each fixed term: `term df df_residual statistic p_value`.

        Type 2 tests each term after all that do not contain it, and type 3 after all others. The statistic is F with
        Satterthwaite's degrees of freedom for `lmer` and `gls`, and chi-square for `glmer`.
        """
        from fitline.analysis.mixed.anova import term_tests
        from fitline.render import mixed

        table = term_tests(self._fit, type)
        return Result(mixed.anova(table), table.columns(), self._fit.source)
