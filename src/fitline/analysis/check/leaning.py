"""Influence: the rows that the fit leans on, singly or together."""

from dataclasses import replace

import numpy as np

from fitline.analysis.check.finding import LEVEL, Finding, named_rows
from fitline.analysis.check.projection import Projection
from fitline.analysis.check.trimmed import joint_shift
from fitline.analysis.check.unusual import NEAR_MISS, tested_df
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.analysis.marginal.spline_terms import spoken_coefficient
from fitline.arrays import Indices, Mask, Vector
from fitline.data.numerals import rough
from fitline.fit.capabilities import LinearPredictor
from fitline.inference.influence import two_sided_p

LARGE_SHIFT = 1.4  # in standard errors; for a straight line, a Cook's distance of 1
LARGE_JOINT_SHIFT = 2.0  # of a pair: from an estimate to the end of its interval
PAIRED_ROWS, FEWEST_DF = 12, 10  # pairs are sought among so many rows, those that pull most alone
SOLE_SUPPORT = 0.95  # leverage
SOLE_SUPPORT_OF_SMOOTH = 0.995  # a smooth follows the last row of any long tail closely, and widens its band there


def far_out(cases: LinearisedCases) -> Mask:
    """The rows whose predictors are far from the others'."""
    return cases.fair_influence.hat > max(3 * cases.fit.effective_rank / cases.fit.tally.used, 0.2)


def _shifts(cases: LinearisedCases) -> Vector:
    """The most that each row moves any estimate, in its standard errors."""
    return np.asarray(np.sqrt(cases.fit.effective_rank * cases.fair_influence.cooks_distance))


def _largest_first(chosen: Mask, shifts: Vector) -> Indices:
    rows = np.flatnonzero(chosen)
    return rows[np.argsort(-np.nan_to_num(shifts[rows], nan=np.inf), kind="stable")]


def influential(cases: LinearisedCases) -> Indices:
    """Each row's share of the level follows its leverage, since that is where a residual can do harm."""
    found, shifts = cases.fair_influence, _shifts(cases)
    level = 1.5 * LEVEL * found.hat / cases.fit.effective_rank
    pulling = (shifts >= LARGE_SHIFT) & (two_sided_p(found.studentized, tested_df(cases)) < level)
    sole = SOLE_SUPPORT_OF_SMOOTH if cases.fit.spec.formula.additive else SOLE_SUPPORT
    return _largest_first(pulling | (far_out(cases) & (found.hat >= sole)), shifts)


def influence(cases: LinearisedCases, blamed: Indices) -> Finding:
    """Every row that moves an estimate far is named, but only the `blamed` make a concern."""
    found, shifts = cases.fair_influence, _shifts(cases)
    moving = _largest_first(shifts >= LARGE_SHIFT, shifts)
    rows = np.concatenate([blamed, moving[~np.isin(moving, blamed)]])
    at = int(rows[0] if len(rows) else np.nan_to_num(shifts).argmax())
    number, numbers, distance = cases.numbers[at], cases.numbers[rows].tolist(), float(found.cooks_distance[at])
    finding = Finding(
        "influence",
        "ok",
        message="",
        test="Cook's distance",
        statistic=distance,
        size=float(np.nan_to_num(shifts[at])),
        rows=numbers,
        blamed=numbers[: len(blamed)],
    )
    allowance = _allowance(cases)
    if not len(rows):
        largest = f"row {number} has the largest Cook's distance, {rough(np.nan_to_num(distance), 2)}"
        return finding.saying("ok", f"No single row decides the fit: {largest}.{allowance}")
    term = _most_moved(cases, cases.found.basis[:, at])
    if len(blamed) and found.hat[at] >= SOLE_SUPPORT:
        seen = f"Row {number} alone decides {term or 'the fit'}: no other row is near it (leverage {found.hat[at]:.2f})"
        also = f" The fit also leans on {named_rows(numbers[1:])}." if len(rows) > 1 else ""
        return finding.saying("concern", f"{seen}.{also} Check that record, and collect more data near it.")
    seen = f"Row {number} (Cook's distance {rough(distance, 2)}) pulls the fit {_by(shifts[at], term)}."
    if len(rows) > 1:
        seen += f" The fit also leans on {named_rows(numbers[1:])}."
    if len(blamed):
        return finding.saying("concern", f"{seen}{allowance} {_advice(len(rows))}")
    chance = f"Chance can give such a residual (t = {found.studentized[at]:.2f})"
    return finding.saying(
        "ok", f"{seen}{allowance} {chance}, but report the fit with and without {'them' if len(rows) > 1 else 'it'}."
    )


def together(cases: LinearisedCases, single: Finding, rows: Indices, change: Vector) -> Finding:
    """For rows that hide each other, and that between them make this `change` in the effects."""
    shift = float(np.linalg.norm(change) / cases.fit.sigma)
    if shift < LARGE_SHIFT or len(rows) < 2:
        return single
    numbers = cases.numbers[rows].tolist()
    seen = f"Together, {named_rows(sorted(numbers))} pull the fit {_by(shift, _most_moved(cases, change))}."
    if others := [number for number in single.rows if number not in numbers]:
        seen += f" The fit also leans on {named_rows(others)}."
    return replace(
        single.saying("concern", f"{seen} {_advice(len(rows))}"),
        statistic=shift**2 / cases.fit.effective_rank,
        size=shift,
        rows=numbers + others,
        blamed=numbers,
    )


def with_pair(cases: LinearisedCases, single: Finding, whole: Projection) -> Finding:
    """Two rows that pull the same way hide each other. They are named, but fits that are sound enough have them too."""
    if whole.df < FEWEST_DF or not len(whole.basis):
        return single
    pairs, shifts, p_values = _pairs(whole)
    suspects = np.flatnonzero((shifts >= LARGE_JOINT_SHIFT) & (p_values < NEAR_MISS))
    if not len(suspects):
        return single
    at = suspects[p_values[suspects].argmin()]
    numbers = sorted(cases.numbers[pairs[at]].tolist())
    if not (further := [number for number in numbers if number not in single.rows]):
        return single
    by = _by(shifts[at], _most_moved(cases, joint_shift(whole, pairs[at])))
    seen = f"Together, {named_rows(numbers)} pull the fit {by}: report it with and without both."
    return replace(single, message=f"{single.message} {seen}", rows=[*single.rows, *further])


def _pairs(whole: Projection) -> tuple[Indices, Vector, Vector]:
    """Pairs of the rows that pull most, the shift that each gives, and the adjusted p-value of their common pull.

    A pair's share of the level is its share of the hat matrix's squares, since that is how far they hide each other.
    """
    rows = np.argsort(-np.nan_to_num(whole.influence.cooks_distance), kind="stable")[:PAIRED_ROWS]
    pairs = rows[np.transpose(np.triu_indices(len(rows), 1))]
    own = whole.basis.T[pairs]
    hats = own @ own.mT
    usable = np.linalg.eigvalsh(hats)[:, -1] < SOLE_SUPPORT  # else nothing is left to fit, as of a level with two rows
    pairs, hats = pairs[usable], hats[usable]
    residuals, shared = whole.residuals[pairs], hats[:, 0, 1]
    predicted = np.linalg.solve(np.eye(2) - hats, residuals[..., None])
    shifts = np.sqrt(predicted.mT @ hats @ predicted).ravel() / whole.influence.sigma
    common = residuals[:, 0] + np.sign(shared) * residuals[:, 1]
    gain = common**2 / (2 - hats[:, 0, 0] - hats[:, 1, 1] - 2 * np.abs(shared))
    t = np.sqrt(gain / ((whole.rss - gain) / (whole.df - 1)))
    share = 2 * shared**2 / len(whole.basis)
    return pairs, np.nan_to_num(shifts), two_sided_p(t, whole.df) / share


def in_brief(found: Finding) -> str:
    seen = f"The fit leans on {named_rows(found.rows)}"
    whose = f" for row {found.rows[0]}" if len(found.rows) > 1 else ""
    return f"{seen} (Cook's distance {rough(found.statistic, 2)}{whose})"


def _by(shift: float, term: str) -> str:
    return f"by {rough(shift, 2)} standard errors" + (f", and {term} most" if term else "")


def _advice(rows: int) -> str:
    records, them = ("those records", "them") if rows > 1 else ("that record", "it")
    return f"The estimates are in doubt: check {records}, and report the fit with and without {them}."


def _allowance(cases: LinearisedCases) -> str:
    if cases.frequencies is not None:
        return " The weights are read as frequencies, so this is for one of the cases that a row stands for."
    return " This allows for the overdispersion." if cases.overdispersed else ""


def _most_moved(cases: LinearisedCases, change: Vector) -> str:
    fit = cases.fit
    if not isinstance(fit, LinearPredictor) or min(fit.rank, fit.spec.size) < 2:
        return ""
    directions = fit.coefficient_directions
    moved = np.abs(directions @ change) / np.maximum(np.linalg.norm(directions, axis=1), 1e-300)
    first = int(fit.spec.formula.intercept)
    return spoken_coefficient(fit.spec, first + int(moved[first : fit.spec.size].argmax()))
