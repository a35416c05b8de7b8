"""Cross-validation: each fold is predicted by the model fitted anew to the others."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fitline.analysis.fitting import fitted
from fitline.analysis.validation.downdating import can_downdate, downdated
from fitline.analysis.validation.folds import Folds, check_options, dealt, require_shared_levels
from fitline.analysis.validation.new_rows import compared, in_unit_of
from fitline.analysis.validation.scores import Errors, Scale, Scores
from fitline.arrays import Matrix
from fitline.data import progress
from fitline.data.row_labels import renumbering
from fitline.data.sources.views import rows_at
from fitline.errors import DataError, FitlineError, ModelError, OptionError, counted, listing
from fitline.fit.capabilities import SerialErrors
from fitline.fit.least_squares import LeastSquares
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model
from fitline.fit.recipe import Recipe
from fitline.spelling import option

MOST_REFITS = 20_000


def cross_validate(
    fit: Model, folds: int | str = 10, groups: Any = None, seed: int = 0, back_transform: str = "median"
) -> Scores:
    check_options(folds, seed)
    scale = Scale.of(fit, back_transform)
    if fit.source.remote:
        raise DataError(
            "Cross-validation keeps a prediction for each row on this machine, so it does not run on a cluster. Fit "
            "the files themselves, or a sample of the rows."
        )
    given = fit
    if fit.spec.levels or fit.tally.used < fit.tally.read:  # then several passes follow
        fit = fit.verified()
    parts = dealt(fit, folds, groups, seed)
    require_shared_levels(fit, parts)
    values: Callable[[], Matrix]
    if isinstance(fit, LeastSquares) and scale.back_transform != "mean" and can_downdate(fit, parts):
        found = downdated(fit, parts)
        errors, values = found.errors(scale.transform), partial(found.values, given, scale.transform)
        refitted: Sequence[int] = sorted(found.doubtful)
    elif parts.count > MOST_REFITS:
        raise OptionError(
            f"This model would be fitted {parts.count:,} times. Use fewer folds, such as {option('folds', 10)}."
        )
    else:
        values, refitted = partial(np.full, (2, fit.tally.read), np.nan), range(parts.count)
    new_groups = 0
    if refitted:
        new_groups = _refit(fit, parts, refitted, scale, each_row := values())
        errors, values = Errors.of(*each_row), each_row.view
    notes = [parts.described(seed), *scale.notes(fit), *_dependence_notes(fit, parts, new_groups)]
    if left_out := fit.tally.read - fit.tally.used:
        notes.append(f"Left out here, as in the fit: {counted(left_out, 'row')}.")
    title = f"Cross-validated errors of {fit.formula} in {counted(fit.tally.used, 'row')}"
    if fit.chosen_among > 1:
        notes.append(
            "The terms were selected on all the rows, and not again in each fold, so these errors are too small."
        )
    return Scores(title, scale, errors, values, fit.source, notes, parts.of_rows)


def _refit(fit: Model, folds: Folds, which: Sequence[int], scale: Scale, values: Matrix) -> int:
    """Write these folds' observed and predicted values. Counts the rows that were predicted as of a new group."""
    chosen = fit.chosen_options()
    options = {name: value for name, value in fit.options().items() if value is not None and name not in chosen}
    recipe, source, new_groups = Recipe(fit.kind, fit.formula, options), fit.verified().source, 0
    used = rows_at(source, np.flatnonzero(folds.of_rows >= 0))
    for fold in progress.steps(which, "fold"):
        held = np.flatnonzero(folds.of_rows == fold)
        others = np.flatnonzero((folds.of_rows != fold) & (folds.of_rows >= 0))
        try:
            part = fitted(recipe, rows_at(source, others))
            with renumbering(held):
                found = compared(part, rows_at(source, held), scale)
        except FitlineError as error:
            raise ModelError(
                f"Cross-validation needs every fold, but the model fails without {folds.name(fold)}: {error}"
            ) from error
        if len(rows := held[found.undetermined]):
            raise ModelError(
                f"Without {folds.name(fold)}, the data determine no prediction for row "
                f"{listing(rows[:10] + 1, len(rows))}: a term rests on the held-out rows alone, or the others are "
                "separated. Simplify the model" + ("." if folds.one_each else ", or use more folds.")
            )
        values[:, held] = in_unit_of(fit, part, used, scale, np.array([found.observed, found.predicted]))
        new_groups += int(found.new_group.sum())
    return new_groups


def _dependence_notes(fit: Model, folds: Folds, new_groups: int) -> list[str]:
    notes = []
    if new_groups:
        notes.append(f"Predicted as of a new group, with no effect of its own: {counted(new_groups, 'row')}.")
    if folds.by is None and isinstance(fit, Mixed):
        notes.append(
            "Rows are predicted with the help of others of their group. For the error in a new group, name its "
            f"column, as in {option('groups', next(iter(fit.group_columns)))}."
        )
    if folds.by is None and isinstance(fit, SerialErrors):
        notes.append(
            "A held-out row's neighbours in time are in the fit, so a forecast would err more. Give whole series or "
            "periods as groups."
        )
    return notes
