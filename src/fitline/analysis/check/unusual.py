"""Normality, outliers and influence: the shape of the residuals, and the rows that stand out."""

import numpy as np

from fitline.analysis.check.finding import FEW_ROWS, LEVEL, Finding, caveat, named_rows
from fitline.analysis.check.projection import Projection
from fitline.analysis.diagnostics.assumptions import SHAPIRO_ROWS, shapiro_wilk
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.analysis.marginal.spline_terms import spoken_coefficient
from fitline.arrays import Indices, Mask, Vector
from fitline.data.numerals import rough
from fitline.fit.capabilities import (
    LinearPredictor,
)
from fitline.inference.influence import two_sided_p

LARGE_SKEW, HEAVY_TAILS, LIGHT_TAILS = 0.6, 2.0, -1.0  # the last two are excess kurtosis
LARGE_SHARE, GROSS = 0.02, 15.0  # outliers matter if they hold this share of the squares, or lie this far out
LARGE_SHIFT = 1.4  # in standard errors; for a straight line, a Cook's distance of 1
SOLE_SUPPORT = 0.95  # leverage
SOLE_SUPPORT_OF_SMOOTH = 0.995  # a smooth follows the last row of any long tail closely, and widens its band there
SHAPE_LEVEL = 0.03  # the size that is also asked for keeps false alarms well below this
MOST_OUTLIERS = 10


def normality(cases: LinearisedCases, clean: Projection) -> Finding:
    values = clean.influence.standardized[clean.kept]
    values, rows = values[np.isfinite(values)], cases.fit.tally.used
    if clean.df < 5 or not len(values) or not values.std():
        return Finding("normality", "not_checked", "There are too few residuals to judge their shape.")
    statistic, p_value = shapiro_wilk(values[:: -(-len(values) // SHAPIRO_ROWS)])
    scores = (values - values.mean()) / values.std()
    skew, kurtosis = float(np.mean(scores**2 * scores)), float(np.mean((scores**2) ** 2) - 3)
    found = Finding("normality", "ok", message="", test="Shapiro-Wilk", statistic=statistic, p_value=p_value, size=skew)
    if p_value >= SHAPE_LEVEL:
        return found.saying("ok", "The residuals look normal." + caveat(rows, "a gross departure"))
    if abs(skew) >= LARGE_SKEW:
        seen = f"are skewed to the {'right' if skew > 0 else 'left'} (skewness {rough(skew, 2)})"
    elif kurtosis >= HEAVY_TAILS or (kurtosis <= LIGHT_TAILS and rows >= FEW_ROWS):
        seen = f"have {'heavy' if kurtosis > 0 else 'light'} tails (excess kurtosis {rough(kurtosis, 2)})"
    else:
        seen = "The residuals depart a little from normal, too little to matter."
        return found.saying("ok", seen + caveat(rows, "a gross departure"))
    few = "With so few rows, the intervals and p-values are in doubt, and prediction intervals most of all."
    many = "With this many rows the estimates and their intervals stand; only prediction intervals are in doubt."
    return found.saying("concern", f"The residuals {seen}. {few if rows < FEW_ROWS else many}")


def outlying(cases: LinearisedCases, start: Projection) -> Indices:
    """The rows that Bonferroni's test rejects. Each is set aside in turn, so that one does not hide another."""
    rows = cases.fit.tally.used
    if cases.sampled or not cases.fit.family.normal:
        t = np.nan_to_num(np.abs(cases.influence.studentized))
        found = np.flatnonzero(rows * two_sided_p(t, _df(cases)) < LEVEL)
        return found[np.argsort(-t[found])]
    suspects: list[int] = []
    count = 0
    while len(suspects) < np.clip(rows // 10, 1, MOST_OUTLIERS) and start.df > 2 and start.rss:
        t = np.nan_to_num(np.abs(start.influence.studentized))
        p_value = rows * two_sided_p(t.max(), start.df)
        if p_value > 0.5:
            break
        suspects.append(int(t.argmax()))
        count, start = len(suspects) if p_value < LEVEL else count, start.without(suspects[-1:])
    return np.array(suspects[:count], np.intp)


def _df(cases: LinearisedCases) -> float:
    return cases.fit.df_residual if cases.fit.family.estimates_dispersion else np.inf


def outliers(cases: LinearisedCases, found: Indices, t: Vector) -> Finding:
    rows, sizes = cases.fit.tally.used, np.nan_to_num(np.abs(t))
    if cases.fit.df_residual < 3:
        return Finding("outliers", "not_checked", "There are too few residuals to tell an outlier from the rest.")
    at = int(found[sizes[found].argmax()] if len(found) else sizes.argmax())
    p_value = min(float(rows * two_sided_p(sizes[at], _df(cases))), 1)
    share = float(np.sum(cases.found.deviance[found] ** 2) / (cases.fit.sigma**2 * cases.fit.df_residual))
    numbers = cases.numbers[found].tolist()
    finding = Finding(
        "outliers",
        "ok",
        message="",
        test="Bonferroni test",
        statistic=float(t[at]),
        p_value=p_value,
        size=share,
        rows=numbers,
    )
    worst = (
        f"{cases.numbers[at]} (t = {t[at]:.2f})" if sizes[at] < 1e6 else f"{cases.numbers[at]} (the others fit exactly)"
    )
    if not len(found):
        return finding.saying(
            "ok", f"No row stands clearly apart; the farthest is row {worst}." + caveat(rows, "a gross error")
        )
    others = [number for number in numbers if number != cases.numbers[at]]
    seen = f"Row {worst} lies far {'above' if t[at] > 0 else 'below'} the fit"
    if cases.sampled and len(others) > MOST_OUTLIERS:  # only the most extreme are at hand, so they cannot be counted
        seen += f", and many others lie far out too, such as {named_rows(others[:3])}"
    elif others:
        seen += f", and {named_rows(others)} {'lie' if len(others) > 1 else 'lies'} far out too"
    if share < LARGE_SHARE and sizes[at] < GROSS:
        return finding.saying(
            "ok", f"{seen}. Among {rows:,} rows that changes nothing, but the records may be worth a look."
        )
    doubt = "That widens every interval. Look for a recording error; if the value is real, keep it."
    return finding.doubting(seen, doubt)


def far_out(cases: LinearisedCases) -> Mask:
    """The rows whose predictors are far from the others'."""
    return cases.influence.hat > max(3 * cases.fit.effective_rank / cases.fit.tally.used, 0.2)


def influential(cases: LinearisedCases) -> Indices:
    """Each row's share of the level follows its leverage, since that is where a residual can do harm."""
    found, rank = cases.influence, cases.fit.effective_rank
    shift = np.sqrt(rank * found.cooks_distance)
    pulling = (shift >= LARGE_SHIFT) & (two_sided_p(found.studentized, _df(cases)) < 1.5 * LEVEL * found.hat / rank)
    sole = SOLE_SUPPORT_OF_SMOOTH if cases.fit.spec.formula.additive else SOLE_SUPPORT
    rows = np.flatnonzero(pulling | (far_out(cases) & (found.hat >= sole)))
    return rows[np.argsort(-np.nan_to_num(shift[rows], nan=np.inf), kind="stable")]


def influence(cases: LinearisedCases, rows: Indices) -> Finding:
    fit, found = cases.fit, cases.influence
    distances = np.nan_to_num(found.cooks_distance)
    at = int(rows[0] if len(rows) else distances.argmax())
    number, numbers = cases.numbers[at], cases.numbers[rows].tolist()
    shift = float(np.sqrt(fit.effective_rank * distances[at]))
    finding = Finding(
        "influence", "ok", "", "Cook's distance", float(found.cooks_distance[at]), size=shift, rows=numbers
    )
    if not len(rows):
        seen = f"No single row decides the fit: row {number} has the largest Cook's distance, {rough(distances[at], 2)}"
        return finding.saying(
            "ok", seen + (", which chance can give with these predictors." if shift >= LARGE_SHIFT else ".")
        )
    term = "the fit"
    if isinstance(fit, LinearPredictor) and min(fit.rank, fit.spec.size) > 1:
        directions = fit.coefficient_directions
        moved = np.abs(directions @ cases.found.basis[:, at]) / np.maximum(np.linalg.norm(directions, axis=1), 1e-300)
        first = int(fit.spec.formula.intercept)
        term = spoken_coefficient(fit.spec, first + int(moved[first : fit.spec.size].argmax()))
    also = f" The same goes for {named_rows(numbers[1:])}." if len(rows) > 1 else ""
    if found.hat[at] >= SOLE_SUPPORT:
        seen = f"Row {number} alone decides {term}: no other row is near it (leverage {found.hat[at]:.2f})."
        return finding.saying("concern", f"{seen}{also} Check that record, and collect more data near it.")
    seen = f"Row {number} pulls the fit towards itself by {rough(shift, 2)} standard errors, and {term} most."
    return finding.saying(
        "concern",
        f"{seen}{also} The estimates are in doubt: check that record, and report the fit with and without it.",
    )
