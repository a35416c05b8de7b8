"""The differences among marginal means or slopes, adjusted for their number within each family."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from fitline.analysis.marginal.grid import MOST_CELLS
from fitline.analysis.marginal.means import Marginal, keyed, label
from fitline.analysis.marginal.ratios import ratio_scale
from fitline.arrays import Indices, Matrix, Vector
from fitline.errors import ModelError, OptionError, check_choice, listing, nearest, quoted
from fitline.inference import dunnett, tukey
from fitline.inference.estimates import Estimates
from fitline.inference.largest_t import bonferroni_critical
from fitline.spelling import option

ADJUSTMENTS = ("tukey", "dunnett", "holm", "bonferroni", "none")


@dataclass(frozen=True, slots=True)
class Pairs:
    of: Marginal
    first: Indices  # the rows of `of` from which the second ones are taken
    second: Indices
    columns: dict[str, Any]
    adjustment: str  # in words
    interval_adjustment: str  # Holm's gives no intervals
    remarks: list[str]  # beyond the notes of `of`


def pairs(of: Marginal, adjust: str | None = None, control: Any = None) -> Pairs:
    if adjust is None:
        adjust = "tukey" if control is None else "dunnett"
    check_choice("adjust", adjust, ADJUSTMENTS)
    if adjust == "dunnett" and control is None:
        raise OptionError(
            f"Dunnett's adjustment is for pairs with a control. Name that level, as in {option('control', 'placebo')}."
        )
    _require_comparable(of)
    names, families = of.level_names, [family for family in of.families if len(family) > 1]
    remarks = []
    if control is None:
        chosen = [list(combinations(family, 2)) for family in families]
    else:
        controls = _control_rows(of, control)
        if any(controls.isdisjoint(family) for family in families):
            remarks.append(f"Each {listing(of.within)} that lacks the control is left out.")
        families = [family for family in families if not controls.isdisjoint(family)]
        chosen = [_with_control(family, min(controls.intersection(family))) for family in families]
    if not chosen:
        raise ModelError(f"The control is alone within its {listing(of.within)}, so there is nothing to compare.")
    first, second = np.concatenate(chosen).T
    differences = of.combinations[:, first] - of.combinations[:, second]
    found = of.fit.predictor_at([f"{names[a]} - {names[b]}" for a, b in zip(first, second, strict=True)], differences)
    family_of = np.repeat(np.arange(len(families)), [len(one) for one in chosen])
    if adjust == "tukey":
        counts = np.array([len(family) for family in families])
        p_value, critical = tukey.adjusted(found.statistic, counts[family_of], found.df, of.level)
    else:
        p_value, critical, counts = _adjusted_by_tests(of, found, differences, family_of, adjust)
    columns = _columns(found, p_value, critical)
    adjustment = _adjustment_in_words(adjust, counts)
    remarks += [f"P-values and intervals have {adjustment}."] if adjustment else []
    if adjustment and adjust == "holm":
        remarks[-1] = f"P-values have {adjustment}. It gives no intervals, so these are Bonferroni's."
    if not of.is_slope and (scale := ratio_scale(of.fit)):
        columns |= scale.columns(columns["estimate"], columns["conf_low"], columns["conf_high"])
        remarks.append(f"The column ratio is the {scale.name}, of the first level to the second.")
    outer_cells = [of.cells[row][: len(of.within)] for row in first]
    of_intervals = _adjustment_in_words("bonferroni", counts) if adjust == "holm" else adjustment
    return Pairs(of, first, second, keyed(of.within, outer_cells, columns), adjustment, of_intervals, remarks)


def _require_comparable(of: Marginal) -> None:
    size = max(map(len, of.families))
    if size < 2:
        raise ModelError("There is only one estimate, so there is nothing to compare. Name a factor.")
    if len(of.cells) * size * len(of.combinations) > 2 * MOST_CELLS:
        raise ModelError(f"{size:,} levels make too many pairs. Choose some levels with {option('at')}.")
    if np.ptp(of.combinations, axis=1).max() <= 1e-9 * np.abs(of.combinations).max():
        raise ModelError(
            f"This model gives every {listing(of.compared)} the same {of.quantity}. Add an interaction with *."
        )


def _control_rows(of: Marginal, control: Any) -> set[int]:
    """The control is named as in a contrast, or by a level of each compared factor in the order of their naming."""
    parts = [label(one) for one in (control if isinstance(control, list | tuple) else [control])]
    if len(parts) == len(of.compared):
        places = [list(of.keys).index(name) for name in of.compared]
        rows = {row for row, cell in enumerate(of.cells) if [label(cell[at]) for at in places] == parts}
    else:
        rows = {row for row, name in enumerate(of.level_names) if [name] == parts}
    if not rows:
        given, known = " ".join(parts), list(dict.fromkeys(of.level_names))
        hint = f"Give a level of each, in that order, or one name. {nearest(given, known, 'names')}"
        raise OptionError(
            f"The control {quoted(given)} is no level of {listing(of.compared)}. "
            + (hint if len(of.compared) > 1 else nearest(given, known, "levels"))
        )
    return rows


def _with_control(family: list[int], control: int) -> list[tuple[int, int]]:
    return [(row, control) for row in family if row != control]


def _adjusted_by_tests(
    of: Marginal, found: Estimates, differences: Matrix, family_of: Indices, adjust: str
) -> tuple[Vector, Vector, Indices]:
    """The p-values, the critical values, and each family's number of tests. A pair without a test does not count."""
    plain, statistic, df = found.p_value, found.statistic, np.broadcast_to(found.df, len(family_of))
    p_value, critical = np.full((2, len(plain)), np.nan)
    tested = np.flatnonzero(~np.isnan(plain))
    families = np.split(tested, np.flatnonzero(np.diff(family_of[tested])) + 1)
    for own in families:
        tests = 1 if adjust == "none" else len(own)
        if adjust == "dunnett" and tests > 1:
            correlation = _correlation(of, differences[:, own], found.std_error[own])
            p_value[own], critical[own] = dunnett.adjusted(statistic[own], correlation, df[own], of.level)
        else:
            p_value[own] = np.minimum(_holm(plain[own]) if adjust == "holm" else tests * plain[own], 1)
            distinct, which = np.unique(df[own], return_inverse=True)
            critical[own] = bonferroni_critical(of.level, tests, distinct)[which]
    return p_value, critical, np.array([len(own) for own in families])


def _holm(p_values: Vector) -> Vector:
    order, adjusted = np.argsort(p_values), np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted


def _correlation(of: Marginal, columns: Matrix, errors: Vector) -> Matrix:
    """Of the predictor at some columns. Standardized, two of them differ with a variance of 2 - 2r."""
    scaled, (first, second) = columns / errors, np.triu_indices(len(errors), 1)
    apart = of.fit.predictor_at([""] * len(first), scaled[:, first] - scaled[:, second]).std_error
    correlation = np.eye(len(errors))
    # An error of zero is given as missing.
    correlation[first, second] = correlation[second, first] = np.clip(1 - np.nan_to_num(apart) ** 2 / 2, -1, 1)
    return correlation


def _columns(found: Estimates, p_value: Vector, critical: Vector) -> dict[str, Any]:
    margin = critical * found.std_error
    return {
        "contrast": found.terms,
        "estimate": found.estimate,
        "std_error": found.std_error,
        "statistic": found.statistic,
        "p_value": p_value,
        "conf_low": found.estimate - margin,
        "conf_high": found.estimate + margin,
    } | ({"df": found.df} if found.shows_df else {})


def _adjustment_in_words(adjust: str, counts: Indices) -> str:
    """Empty where each family has a single test, which needs none."""
    if counts.max() <= (2 if adjust == "tukey" else 1):
        return ""
    if adjust == "none":
        return "no adjustment for the number of comparisons"
    number = counts.max() if counts.min() == counts.max() else f"each family's {counts.min()} to {counts.max()}"
    return f"{adjust.capitalize()}'s adjustment for {number} {'estimates' if adjust == 'tukey' else 'tests'}"
