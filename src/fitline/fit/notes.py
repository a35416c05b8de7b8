"""What a reader of a fit's tables should also know."""

import math

from fitline.data.columns import DATED
from fitline.design.formula import meaning
from fitline.design.formula.nodes import column_names, spelled
from fitline.design.reader import Tally
from fitline.errors import counted, listing, quoted
from fitline.fit.least_squares import LeastSquares
from fitline.fit.model import Model
from fitline.inference.families import NegativeBinomial
from fitline.spelling import option

AFTER_SELECTION = (
    "The p-values after selection are too small, and the intervals too narrow, since the same data chose the model. "
    "Take tests from the whole model, or from new data."
)


def left_out_notes(tally: Tally, subset: str | None, elsewhere: int = 0) -> list[str]:
    """`elsewhere` rows were left out for a reason that the caller gives."""
    notes = []
    if subset is not None:
        kept = f"The subset {subset} keeps {tally.read - tally.excluded:,} of {counted(tally.read, 'row')}."
        unknown = (
            f" In {tally.undecided:,} of the others, a missing value leaves it undecided." if tally.undecided else ""
        )
        notes.append(kept + unknown)
    if incomplete := tally.incomplete - elsewhere:
        counts = listing(f"{name} in {count:,}" for name, count in tally.missing.items())
        rows = counted(tally.read - tally.excluded - elsewhere, "row")
        notes.append(f"Left out {incomplete:,} of {rows} for missing values: {counts}.")
    if tally.weightless:
        notes.append(f"Left out {counted(tally.weightless, 'row')} of weight zero.")
    return notes


def row_notes(fit: Model) -> list[str]:
    """Which rows were left out and why, and whether the others also chose the model."""
    formula, notes = fit.spec.formula, left_out_notes(fit.tally, fit.source.subset)
    if fit.chosen_among > 1:
        notes.append(f"This model has the lowest AICc of {fit.chosen_among:,}. {AFTER_SELECTION}")
        if formula.removed:
            notes.append("The columns after a minus are not in the model. They keep it to the rows of all the others.")
        return notes
    unused = [name for name in column_names(*formula.removed) if fit.spec.reader.request.get(name) == "presence"]
    if gaps := [name for name in unused if name in fit.tally.missing]:
        notes.append(
            f"As in R, a column removed with - still costs the rows where it is missing ({listing(gaps)}). "
            "To keep them, list the terms that you want."
        )
    if unused and not formula.dotted:
        notes.append(f"A minus removes a term, so {listing(unused)} is not in the model. Arithmetic goes inside I().")
    return notes


def family_notes(fit: Model) -> list[str]:
    notes, family, formula = [], fit.family, fit.spec.formula
    if family.success is not None:
        notes.append(f"The model is for the chance that {formula.response.text} is {quoted(family.success)}.")
    if isinstance(family, NegativeBinomial) and math.isinf(family.theta):
        where = "within their groups " if formula.random else ""
        notes.append(
            f"Theta is estimated as infinite: {where}the counts vary no more than Poisson counts do. The estimates "
            f"are those of {option('family', 'poisson')}."
        )
    return notes


def scale_notes(fit: Model) -> list[str]:
    """What R², dates, times and labelled codes are measured from."""
    notes = []
    if (
        isinstance(fit, LeastSquares)
        and not fit.spec.formula.intercept
        and not (found := fit.goodness).constant_response
    ):
        if found.centred:
            notes.append("The terms span a constant, so R-squared and F compare with the mean; R compares with zero.")
        else:
            notes.append(
                "Without an intercept, R-squared and F compare with zero. The centred R-squared, which is comparable "
                f"with that of other models, is {found.centred_r_squared:.4g}."
            )
    if dates := [name for name, kind in fit.spec.kinds.items() if kind in DATED]:
        notes.append(f"Dates ({listing(dates)}) count days from 1970-01-01.")
    formula = fit.spec.formula
    used = meaning.bare_names([formula.response, *formula.variables])
    if labelled := [spelled(name) for name in used if fit.spec.kinds.get(name) == "labelled"]:
        notes.append(
            f"Variables with value labels ({listing(labelled)}) count as their codes. "
            f"For a level for each label, write factor({labelled[0]})."
        )
    if durations := [name for name, kind in fit.spec.kinds.items() if kind == "duration"]:
        notes.append(f"Durations ({listing(durations)}) count days, so an hour is 1/24.")
    if times := [name for name, kind in fit.spec.kinds.items() if kind == "time"]:
        notes.append(f"Times of day ({listing(times)}) count days from midnight, so an hour is 1/24.")
    return notes
