"""Whether a predictor's effect differs among the groups, where the model gives them all the same one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from fitline.analysis.check.curvature import MOST_VARIABLES
from fitline.analysis.check.finding import LEVEL, Finding
from fitline.analysis.check.mixed.rows import GroupedExamination
from fitline.analysis.fitting import fitted
from fitline.arrays import Indices, Matrix, Vector
from fitline.data.numerals import rough
from fitline.design.coding import INTERCEPT
from fitline.design.formula.nodes import Node
from fitline.design.formula.terms import RandomTerm, rewritten, term_label
from fitline.errors import FitlineError
from fitline.fit.mixed.factors import Factor
from fitline.fit.mixed.fit import Mixed
from fitline.fit.recipe import Recipe

NAME = "random_slopes"
SCREENING_LEVEL = 0.03
LARGE_WIDENING = 1.15  # of a standard error; a 95% interval then covers 91%
MOST_REFITS, MOST_LEVELS, FEWEST_GROUPS = 3, 5, 3


class _Suspect(NamedTuple):
    p_value: float
    factor: Factor
    variable: Node


def with_slope(fit: Mixed, grouping: str, variable: str) -> Recipe:
    """The variable joins the grouping's term that has the intercept or, if there is none, its first."""
    formula = fit.spec.formula
    own = [term for term in formula.random if term_label(term.groups) == grouping]
    old = max(own, key=lambda term: term.design.intercept)
    kept = tuple(term for term in formula.random if term is not old)
    return replace(fit.recipe, formula=f"{rewritten(replace(formula, random=kept))} + {_widened(old, variable)}")


def _widened(term: RandomTerm, variable: str) -> str:
    parts = ["1" if term.design.intercept else "0", *map(term_label, term.design.terms), variable]
    return f"({' + '.join(parts)} | {term_label(term.groups)})"


def random_slopes(seen: GroupedExamination) -> Finding:
    """The groups' own slopes are compared first, and the likelihood of a refit then decides."""
    fit, suspects = seen.view.mixed, sorted(_suspects(seen), key=lambda one: one.p_value)
    if not suspects:
        return Finding(NAME, "ok", "No predictor that lacks a random slope varies enough within groups to need one.")
    likely = [one for one in suspects[:MOST_REFITS] if one.p_value < SCREENING_LEVEL]
    found = [_refitted(fit, one, len(suspects)) for one in likely]
    calm = Finding(NAME, "ok", "The groups show no clear difference in any slope that the model holds common.")
    return min(found, key=lambda one: (not one.concern, one.verdict == "ok", one.p_value), default=calm)


def _suspects(seen: GroupedExamination) -> Iterator[_Suspect]:
    cases, rows, spec = seen.cases, seen.rows, seen.fit.spec
    columns = {name: values[None] for name, values in list(cases.parametric_variables.items())[:MOST_VARIABLES]}
    for name, codes in cases.factors.items():
        if len(spec.levels[name]) <= MOST_LEVELS:
            columns[name] = np.equal.outer(np.arange(1, len(spec.levels[name])), codes).astype(float)
    # Curves and outliers are out of these residuals, and a funnel is allowed for, since each can feign a slope.
    residuals = seen.whitening.within(seen.clean.residuals) / seen.clean.influence.sigma
    spread = np.maximum(seen.funnel.local, 0.2) if seen.funnel else np.ones(len(residuals))
    nodes, kept = {node.text: node for node in spec.formula.variables}, seen.clean.kept
    for group, codes, own in zip(seen.view.mixed.groups, rows.codes, rows.columns, strict=True):
        levels = np.unique(codes, return_inverse=True)[1]
        if INTERCEPT not in group.factor.names:  # or a difference in level would pass for one in slope
            own = np.vstack([own, rows.scale])
        for name, values in columns.items():
            probes = (values - values.mean(axis=1, keepdims=True)) * rows.scale
            p_value = _screened(levels, own * kept, probes * kept, residuals=residuals, spread=spread)
            if np.isfinite(p_value):
                yield _Suspect(p_value, group.factor, nodes[name])


def _screened(levels: Indices, own: Matrix, probes: Matrix, *, residuals: Vector, spread: Vector) -> float:
    """The p-value of a chi-square for a slope in each group; missing where the groups cannot show theirs."""
    count, squares, df = int(levels.max()) + 1, 0.0, 0
    basis: list[Vector] = []
    for at, column in enumerate([*own, *probes]):
        before = np.bincount(levels, column**2, count)
        for earlier in basis:
            column = column - earlier * np.bincount(levels, earlier * column, count)[levels]
        left = np.bincount(levels, column**2, count)
        varies = left > 1e-9 * before
        basis.append(column * (varies / np.sqrt(np.where(varies, left, 1)))[levels])
        if at >= len(own):
            scores = np.bincount(levels, basis[-1] * residuals, count)[varies]
            squares += float(np.sum(scores**2 / np.bincount(levels, (basis[-1] * spread) ** 2, count)[varies]))
            df += max(int(varies.sum()) - 1, 0)
    rows = np.count_nonzero(own.any(axis=0))
    if df < FEWEST_GROUPS - 1 or count * len(basis) >= rows:
        return np.nan
    # The residuals' scale came from these same rows, so the slopes' share of all squares is what is judged.
    total = float(np.sum((residuals / spread) ** 2))
    total -= sum(np.sum(np.bincount(levels, one * residuals / spread, count) ** 2) for one in basis[: len(own)])
    rest = rows - sum(np.count_nonzero(np.bincount(levels, one**2, count)) for one in basis)
    return float(special.fdtrc(df, rest, squares / df / (max(total - squares, 1e-12) / rest)))


def _refitted(fit: Mixed, suspect: _Suspect, tests: int) -> Finding:
    name, variable = suspect.factor.name, suspect.variable.text
    found = Finding(NAME, "ok", "", "likelihood ratio test", term=variable, grouping=name)
    try:
        wider = fitted(with_slope(fit, name, variable), fit.source)
    except FitlineError:
        failed = f"The effect of {variable} may differ by {name}, but a model with that slope could not be fitted."
        return found.saying("not_checked", failed)
    assert isinstance(wider, Mixed)
    statistic, added = max(2 * (wider.log_lik - fit.log_lik), 0), wider.parameter_count - fit.parameter_count
    # A variance of zero lies on the boundary, which gives an even mixture of two chi-squares (Stram and Lee 1994).
    p_value = min(float(np.mean(special.chdtrc([max(added - 1, 1), added], statistic))) * tests, 1)
    if fit.spec.formula.additive:  # its likelihood is given the groups' effects, and so does not compare
        found = replace(found, test="F test of the groups' slopes")
        statistic, p_value = np.nan, min(suspect.p_value * tests, 1)
    widening = float(np.nanmax(np.append(wider.estimates().std_error / fit.estimates().std_error, 1)))
    found = replace(found, statistic=statistic, p_value=p_value, size=widening)
    if p_value >= LEVEL:
        return found.saying("ok", f"The effect of {variable} does not clearly differ by {name}.")
    if widening < LARGE_WIDENING:
        return found.saying("ok", f"The effect of {variable} differs by {name}, but too little to change an interval.")
    return found.doubting(
        f"The effect of {variable} differs by {name}, but the model gives every {name} the same one",
        f"The estimates mostly stand, but intervals are up to {rough(widening, 2)} times too narrow, and p-values too "
        "small.",
    )
