"""The functions that take several fits."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fitline.api.additive import WithSmooths
from fitline.api.answers import Plottable
from fitline.api.least_squares import WithSumsOfSquares
from fitline.api.mixed import WithFixedTests
from fitline.api.mixins import WithDeviances
from fitline.api.model import PLOTTED_ROWS, Model
from fitline.api.results import Result
from fitline.api.selection import WithTwoParts
from fitline.api.types import Frame, Labels
from fitline.errors import ModelError, OptionError
from fitline.fit.capabilities import (
    Coefficients,
)
from fitline.fit.partition.fit import Partition
from fitline.render import results
from fitline.render.table import notes


def _inner(function: str, fits: Sequence[Any]) -> list[Any]:
    if not fits or not all(isinstance(fit, Model) for fit in fits):
        raise OptionError(
            f"{function} takes fitted models, as in {function}(lm('y ~ x', data), lm('y ~ x + z', data))."
        )
    return [fit._fit for fit in fits]


def _refuse_trees(function: str, fits: Sequence[Any]) -> None:
    if any(isinstance(fit, Partition) for fit in fits):
        raise ModelError(
            f"{function} does not apply to a regression tree, which has no likelihood or tests. "
            "Judge it by its cross-validated R-squared."
        )


def anova(*fits: Model[Any, Frame]) -> Result[Frame]:
    """Tests of nested fits, each against the one before it. Of one fit, its own table.

    Least squares has F tests, for curves too. Other models are put in order of size and have likelihood ratio tests,
    in `log_lik statistic df p_value`. These refit by maximum likelihood, and allow for a variance tested at zero.
    """
    from fitline.analysis.hypotheses.nested import compare_nested, has_sums_of_squares
    from fitline.analysis.hypotheses.ratio import ratio_tests

    inner = _inner("anova", fits)
    _refuse_trees("anova", inner)
    if len(fits) == 1 and isinstance(
        fits[0], WithSumsOfSquares | WithDeviances | WithFixedTests | WithSmooths | WithTwoParts
    ):
        return fits[0].anova()
    if len(fits) == 1:
        raise ModelError(f"{inner[0].title.capitalize()} has no table of its own. Give anova a smaller fit too.")
    if not all(map(has_sums_of_squares, inner)):
        tests = ratio_tests(inner)
        return Result(results.ratio_tests(tests), tests.columns, *(fit.source for fit in inner))
    table = compare_nested(inner)
    return Result(results.comparison(table), table.columns(), *(fit.source for fit in inner))


def compare(*fits: Model[Any, Frame], names: Sequence[str] | None = None) -> Plottable[Frame]:
    """Fits of the same rows by `aicc`, `delta` and `weight`, in the order given. Least squares also has its errors.

    Fits of y and log(y) are compared on the scale of y. REML fits with different fixed effects are refitted by ML.
    """
    from fitline.analysis.selection import comparison
    from fitline.render.selection import ranked

    inner = _inner("compare", fits)
    _refuse_trees("compare", inner)
    found = comparison.compare(inner, None if names is None else _checked_names(names, len(fits)))
    document = [*ranked(found.columns), *notes(found.notes)]
    return Plottable(document, found.columns, partial(_overlaid, found), *found.fits)


def _checked_names(names: Any, count: int) -> list[str]:
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if len(listed) != count:
        raise OptionError(f"names must have one name for each of the {count} fits.")
    return list(map(str, listed))


def _overlaid(found: Any) -> Any:
    from fitline.analysis.diagnostics.cases import cases_of
    from fitline.analysis.marginal.grid import Grid
    from fitline.analysis.plots.effects import Effects, overlaid

    return overlaid([Effects(cases_of(fit, PLOTTED_ROWS), Grid(fit)) for fit in found.fits], found.columns["model"])


def table(
    *fits: Model[Any, Frame],
    names: Sequence[str] | None = None,
    digits: int = 3,
    level: float | None = None,
    labels: Labels | None = None,
) -> Result[Frame]:
    """The models side by side, for a paper. With a `level`, intervals take the place of standard errors.

    `labels` renames columns and terms in the table as shown; `tidy` keeps their names.
    """
    from fitline.analysis.marginal.spline_terms import term_columns
    from fitline.fit.labelling import labelling
    from fitline.render.models import side_by_side

    inner = _inner("table", fits)
    if others := [fit for fit in inner if not isinstance(fit, Coefficients)]:
        raise ModelError(f"{others[0].title.capitalize()} has no coefficients for a table.")
    names = [f"({number})" for number in range(1, len(fits) + 1)] if names is None else _checked_names(names, len(fits))
    each = [term_columns(fit, 0.95 if level is None else level) for fit in inner]
    models = [name for name, one in zip(names, each, strict=True) for _ in one["term"]]
    columns: dict[str, Any] = {
        "model": models,
        **{name: np.concatenate([one[name] for one in each]) for name in each[0] if name != "df"},
    }
    document = side_by_side(inner, names, digits, level, labelling(labels, *inner))
    return Result(document, columns, *(fit.source for fit in inner))
