"""A fit at rows that it has not seen, beside what was observed there."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from fitline.analysis.validation.scores import Errors, Scale, Scores
from fitline.arrays import Mask, Matrix, Vector
from fitline.data.columns import Chunk, Labels, Request
from fitline.data.levels import level_name
from fitline.data.similar_labels import bare_form
from fitline.data.sources.agreement import restarting
from fitline.data.sources.source import Source
from fitline.data.sources.views import ChunkSource
from fitline.design.formula.nodes import Node, column_names
from fitline.design.reader import Reader
from fitline.errors import DataError, FitlineWarning, ModelError, counted, listing, quoted
from fitline.fit.mixed.fit import Mixed
from fitline.fit.mixed.new_rows import grouping_request
from fitline.fit.model import Model
from fitline.fit.passes.new_rows import require_same_kinds
from fitline.fit.prediction import Predictions, predict

SAME_UNIT = 1e-7  # of the range of the response


@dataclass(frozen=True, slots=True)
class Compared:
    observed: Vector
    predicted: Vector
    undetermined: Mask  # the rows that have all their values, and yet no prediction
    extrapolated: Mask
    new_group: Mask


def response_request(fit: Model) -> Request:
    request = fit.spec.reader.request
    names = [name for name in column_names(fit.spec.formula.response) if name in request]
    return {name: "text" if fit.spec.kinds[name] == "text" else request[name] for name in names}


def sought_names(fit: Model) -> list[str]:
    return list({**response_request(fit), **fit.spec.predictors})


def request_of(fit: Model, source: Source) -> Request:
    """The predictors, and whichever of the fit's other columns the new rows have."""
    read = {name: role for name, role in fit.spec.reader.request.items() if role != "presence"}
    optional: Request = {**read, **response_request(fit)}
    groups = grouping_request(fit, source) if isinstance(fit, Mixed) and _has_groups(fit, source) else {}
    request = {**{name: role for name, role in optional.items() if name in source.names}, **groups}
    return {**request, **fit.spec.predictors} or {source.names[0]: "presence"}


def _has_groups(fit: Model, source: Source) -> bool:
    return isinstance(fit, Mixed) and any(name in source.names for name in fit.group_columns)


def _ungrouped_notes(fit: Model, source: Source) -> list[str]:
    if not isinstance(fit, Mixed) or _has_groups(fit, source):
        return []
    return [f"The new rows have no column {listing(map(quoted, fit.group_columns))}, so their groups count as new."]


def predicted(fit: Model, source: Source, back_transform: str | None) -> Predictions:
    """With the effects of the groups that the fit knows. A mean that the family cannot have is the nearest it can."""
    return predict(fit, source, back_transform=back_transform, to_edge=True, random=_has_groups(fit, source))


def _observed(fit: Model, part: ChunkSource, response: Node) -> Vector:
    """Missing where a row lacks it, or has no trials."""
    request = response_request(fit)
    chunk, kinds = part.chunk(request), part.kinds(request)
    require_same_kinds(fit.spec.kinds, kinds)
    rows = Reader(request, kinds, None).usable(chunk, slice(0, chunk.rows), fit.spec.learnt)
    observed, at = np.full(chunk.rows, np.nan), rows.scope.indices - chunk.start
    if not len(at):
        return observed
    with np.errstate(all="ignore"):
        observed[at] = rows.scope.vector(response) if fit.family.of_trials else rows.scope.finite(response)[0]
    low, high = fit.family.mean_range
    if not fit.family.normal and not fit.transform.steps and (beyond := (observed < low) | (observed > high)).any():
        row = int(beyond.argmax())
        raise DataError(
            f"A {fit.family.name} response cannot be {observed[row]:g}, as {response.text} is in new row "
            f"{chunk.start + row + 1}. Correct the value, or make it missing."
        )
    return observed


def in_unit_of(whole: Model, part: Model, source: Source, scale: Scale, values: Matrix) -> Matrix:
    """A response such as scale(y) has another origin and unit in a fit to part of the rows. `source` has them all."""
    response = scale.transform.base
    if not any(node.text in whole.spec.learnt for node in response.walk()):
        return values
    chunks = source.chunks(response_request(whole))
    wanted, own = np.hstack([[_observed(fit, ChunkSource(one), response) for fit in (whole, part)] for one in chunks])
    converted = np.polynomial.Polynomial.fit(own, wanted, 1)
    if not np.allclose(converted(own), wanted, rtol=0, atol=SAME_UNIT * np.ptp(wanted)):
        raise ModelError(
            f"{response.text} is another quantity in each fold, since it learns from the rows. Compute it as a column "
            "of the data, and fit that."
        )
    return np.asarray(converted(values))


def _outcomes(fit: Model, chunk: Chunk) -> set[str]:
    """The labels of a response that has two."""
    request = response_request(fit)
    if fit.family.success is None or not request.keys() <= chunk.columns.keys():
        return set()
    part = ChunkSource(chunk)
    scope = Reader(request, part.kinds(request), None).usable(chunk, slice(0, chunk.rows), {}).scope
    labels: Labels = scope.labels(next(iter(fit.spec.formula.response.children())))
    return {level_name(labels.levels[code]) for code in np.unique(labels.codes)}


def _require_two_outcomes(fit: Model, labels: Collection[str]) -> None:
    """Any label but that of a success counts as a failure, and so would a misspelt one."""
    if (success := fit.family.success) is None:
        return
    others = sorted(set(labels) - {success})
    if len(others) > 1 or any(bare_form(label) == bare_form(success) for label in others):
        raise DataError(
            f"The fit counts {quoted(success)} as a success and one other label as a failure, but in the new rows "
            f"{fit.spec.formula.response.text} also has {listing(map(quoted, others))}. Use the fitted labels."
        )


@restarting
def compared(fit: Model, source: Source, scale: Scale) -> Compared:
    """One pass over the new rows."""
    parts, outcomes = [], set[str]()
    for chunk in source.chunks(request_of(fit, source)):
        part = ChunkSource(chunk)
        found, observed = predicted(fit, part, scale.back_transform), _observed(fit, part, scale.transform.base)
        outcomes |= _outcomes(fit, chunk)
        complete = ~np.ma.getmaskarray(found.extrapolated) & ~np.isnan(observed)
        new_group = np.zeros(chunk.rows, bool) if found.new_group is None else found.new_group.data
        flags = np.isnan(found.fit), found.extrapolated.data, new_group
        parts.append([observed, found.fit, *(complete & flag for flag in flags)])
    _require_two_outcomes(fit, outcomes)
    return Compared(*map(np.concatenate, zip(*parts, strict=True)))


def score(fit: Model, source: Source, back_transform: str = "median") -> Scores:
    scale = Scale.of(fit, back_transform)
    if absent := [name for name in response_request(fit) if name not in source.names]:
        raise DataError(
            f"A score needs what was observed, but the new rows have no column {quoted(absent[0])}. For the "
            "predictions alone, use predict."
        )
    found = compared(fit, source, scale)
    if len(rows := np.flatnonzero(found.undetermined)):
        raise ModelError(
            f"The fit determines no value for new row {listing(rows[:10] + 1, len(rows))}, as where terms are aliased. "
            "A score without them would flatter it: simplify the model, or take these rows out yourself."
        )
    lacking = np.flatnonzero(np.isnan(found.observed) | np.isnan(found.predicted))
    if not (scored := len(found.observed) - len(lacking)):
        raise DataError("No new row has both the response and all the predictors, so there is nothing to score.")
    notes = [*scale.notes(fit), *_ungrouped_notes(fit, source)]
    if len(lacking):
        rows_named = listing(lacking[:10] + 1, len(lacking))
        notes.append(f"Left out for a missing value: {counted(len(lacking), 'row')} ({rows_named}).")
    if beyond := int(found.extrapolated.sum()):
        notes.append(f"Beyond the range of the fitted data: {counted(beyond, 'row')}.")
    if new := int(found.new_group.sum()):
        notes.append(f"Predicted as of a new group: {counted(new, 'row')}.")
    title = f"Errors of {fit.formula} in {counted(scored, 'new row')}"
    values = np.array([found.observed, found.predicted])
    return Scores(title, scale, Errors.of(*values), values.view, source, notes)


def augmented_at(fit: Model, source: Source) -> dict[str, Vector]:
    """`.fitted` and, where the new rows have the response, `.resid`, on the scale that the fitted rows have them."""

    fitted, residuals, outcomes, notes = [], [], set[str](), _ungrouped_notes(fit, source)
    has_response = all(name in source.names for name in response_request(fit))
    for chunk in source.chunks(request_of(fit, source)):
        found = predicted(fit, part := ChunkSource(chunk), None)
        fitted.append(found.fit)
        notes += found.notes
        if has_response:
            residuals.append(_observed(fit, part, fit.spec.formula.response) - found.fit)
            outcomes |= _outcomes(fit, chunk)
    _require_two_outcomes(fit, outcomes)
    for note in notes:
        warnings.warn(note, FitlineWarning, stacklevel=3)
    columns = {".fitted": np.concatenate(fitted)}
    return columns | {".resid": np.concatenate(residuals)} if has_response else columns
