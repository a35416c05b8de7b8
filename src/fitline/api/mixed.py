"""The results that come with random effects."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from fitline.api.answers import Plottable
from fitline.api.model import Model
from fitline.api.results import Result
from fitline.api.types import Frame
from fitline.render import results
from fitline.render.table import notes

if TYPE_CHECKING:
    from fitline.fit.mixed.fit import Mixed  # noqa: F401

PRINTED_EFFECTS = 200


class WithVariances(Model["Mixed", Frame]):
    def variances(self) -> Result[Frame]:
        """A row for each variance: `group term variance std_dev`, and `corr_<term>` for each correlation."""
        from fitline.fit.mixed.variances import variance_columns
        from fitline.render.mixed import variances_table

        fit = self._fit
        return Result([variances_table(fit), *notes(fit.variance_notes())], variance_columns(fit), fit.source)

    def random_effects(self) -> Plottable[Frame]:
        """Each level's departure from the population: `group level term estimate std_error`.

        `std_error` is the conditional standard deviation, given the fixed effects. `plot` draws the caterpillar plot.
        """
        from fitline.analysis.mixed.effects import caterpillar, effect_columns, random_effects

        fit = self._fit
        effects, remarks = random_effects(fit), fit.variance_notes()
        columns = effect_columns(effects)
        if (count := len(columns["level"])) > PRINTED_EFFECTS:
            remarks.append(f"These are the first {PRINTED_EFFECTS} of {count:,} rows. tidy() gives them all.")
        shown = results.frame({name: values[:PRINTED_EFFECTS] for name, values in columns.items()}, 4)
        plot = partial(caterpillar, effects, fit.family.link.name)
        return Plottable([*shown, *notes(remarks)], columns, plot, fit.source)
