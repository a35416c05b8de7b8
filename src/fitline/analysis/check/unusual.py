"""Normality and outliers: the shape of the residuals, and the rows that stand out."""

import numpy as np

from fitline.analysis.check.finding import FEW_ROWS, LEVEL, Finding, caveat, named_rows
from fitline.analysis.check.projection import Projection
from fitline.analysis.diagnostics.assumptions import SHAPIRO_ROWS
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.arrays import Indices, Vector
from fitline.data.numerals import rough
from fitline.inference.influence import two_sided_p
from fitline.inference.shapiro import shapiro_wilk

LARGE_SKEW, HEAVY_TAILS, LIGHT_TAILS = 0.6, 2.0, -1.0  # the last two are excess kurtosis
LARGE_SHARE, GROSS = 0.02, 15.0  # outliers matter if they hold this share of the squares, or lie this far out
SHAPE_LEVEL = 0.03  # the size that is also asked for keeps false alarms well below this
MOST_OUTLIERS = 10
MANY_ROWS = 100  # among fewer, an outlier has a small share only because it has pulled the fit to itself
THE_FIT, THE_REST, A_CURVE = "the fit", "the fit to the rest", "a curve through the rest"
NEAR_MISS = 0.1  # a p-value
EXACT = 1e6  # a t above this is rounding's


def normality(cases: LinearisedCases, clean: Projection, innovations: Vector | None = None) -> Finding:
    """Of the residuals, or of their `innovations`: sums of earlier errors look more normal than the errors are."""
    values, subject = clean.influence.standardized[clean.kept], "The residuals"
    if innovations is not None:
        values, subject = innovations, "With the correlation between neighbours taken out, the residuals"
    values, rows = values[np.isfinite(values)], cases.fit.tally.used
    if clean.df < 5 or not len(values) or not values.std():
        return Finding("normality", "not_checked", "There are too few residuals to judge their shape.")
    statistic, p_value = shapiro_wilk(values[:: -(-len(values) // SHAPIRO_ROWS)])
    scores = (values - values.mean()) / values.std()
    skew, kurtosis = float(np.mean(scores**2 * scores)), float(np.mean((scores**2) ** 2) - 3)
    found = Finding("normality", "ok", message="", test="Shapiro-Wilk", statistic=statistic, p_value=p_value, size=skew)
    if p_value >= SHAPE_LEVEL:
        return found.saying("ok", f"{subject} look normal." + caveat(rows, "a gross departure"))
    if abs(skew) >= LARGE_SKEW:
        seen = f"are skewed to the {'right' if skew > 0 else 'left'} (skewness {rough(skew, 2)})"
    elif kurtosis >= HEAVY_TAILS or (kurtosis <= LIGHT_TAILS and rows >= FEW_ROWS):
        seen = f"have {'heavy' if kurtosis > 0 else 'light'} tails (excess kurtosis {rough(kurtosis, 2)})"
    else:
        seen = f"{subject} depart a little from normal, too little to matter."
        return found.saying("ok", seen + caveat(rows, "a gross departure"))
    few = "With so few rows, the intervals and p-values are in doubt, and prediction intervals most of all."
    many = "With this many rows that hardly harms confidence intervals, but prediction intervals are in doubt."
    return found.saying("concern", f"{subject} {seen}. {few if rows < FEW_ROWS else many}")


def outlying(cases: LinearisedCases, start: Projection) -> Indices:
    """The rows that Bonferroni's test rejects. Each is set aside in turn, so that one does not hide another."""
    rows = cases.fit.tally.used
    if not set_aside_in_turn(cases):
        t = np.nan_to_num(np.abs(cases.fair_influence.studentized))
        found = np.flatnonzero(rows * two_sided_p(t, tested_df(cases)) < LEVEL)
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


def set_aside_in_turn(cases: LinearisedCases) -> bool:
    return cases.fit.family.normal and not cases.sampled


def t_without_the_others(start: Projection, rows: Indices) -> Vector:
    """Every row's studentized residual; for each of `rows`, with the others of them left out."""
    t = start.influence.studentized.copy()
    if len(rows) > 1:
        t[rows] = [start.without(rows[rows != row]).influence.studentized[row] for row in rows]
    return t


def tested_df(cases: LinearisedCases) -> float:
    estimated = cases.fit.family.estimates_dispersion or cases.overdispersed
    return cases.fit.df_residual if estimated else np.inf


def outliers(cases: LinearisedCases, found: Indices, t: Vector, about: str) -> Finding:
    """`t` are the studentized residuals that were judged, and `about` says from what they are measured."""
    rows, sizes, measures = cases.fit.tally.used, np.nan_to_num(np.abs(t)), cases.fair_influence
    if cases.fit.df_residual < 3:
        return Finding("outliers", "not_checked", "There are too few residuals to tell an outlier from the rest.")
    at = int(found[sizes[found].argmax()] if len(found) else sizes.argmax())
    found = np.concatenate([found[found == at], found[found != at]])
    p_value = min(float(rows * two_sided_p(sizes[at], tested_df(cases) - len(found[1:]))), 1)
    share = float(np.sum(measures.deviance[found] ** 2) / (measures.sigma**2 * cases.fit.df_residual))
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
    judged = f"t = {t[at]:.2f}" if sizes[at] < EXACT else "the others fit exactly"
    if cases.overdispersed:
        judged += ", allowing for the overdispersion"
    if not len(found):
        if LEVEL <= p_value < NEAR_MISS:
            judged += f"; Bonferroni's p = {rough(p_value, 2)}"
        seen = f"No row stands clearly apart{' from the curve' if about == A_CURVE else ''}"
        return finding.saying(
            "ok", f"{seen}; the farthest is row {cases.numbers[at]} ({judged})." + caveat(rows, "a gross error")
        )
    others = numbers[1:]
    seen = f"Row {numbers[0]} ({judged}) lies far {'above' if t[at] > 0 else 'below'} {about}"
    if cases.sampled and len(others) > MOST_OUTLIERS:  # only the most extreme are at hand, so they cannot be counted
        seen += f", and many others lie far out too, such as {named_rows(others[:3])}"
    elif others:
        seen += f", and {named_rows(others)} {'lie' if len(others) > 1 else 'lies'} far out too"
    if share < LARGE_SHARE and sizes[at] < GROSS and rows >= MANY_ROWS:
        return finding.saying(
            "ok", f"{seen}. Among {rows:,} rows that changes nothing, but the records may be worth a look."
        )
    doubt = "That widens every interval. Look for a recording error; if the value is real, keep it."
    return finding.doubting(seen, doubt)
