"""How a fit's columns and expressions are spelled in R."""

from functools import partial

from fitline.data.clean import labels_in
from fitline.design.formula import meaning
from fitline.design.r_syntax import RSyntax
from fitline.fit.model import Model


def r_syntax(fit: Model) -> RSyntax:
    spec, learns_late = fit.spec, fit.r_drops_rows_first and fit.tally.incomplete
    return RSyntax(
        kinds=spec.kinds,
        levels=spec.levels,
        gaps=fit.tally.missing,
        labels_in=partial(labels_in, fit.source, spec.reader.request),
        computed=meaning.learners(spec.formula.response, *spec.formula.variables) if learns_late else [],
    )
