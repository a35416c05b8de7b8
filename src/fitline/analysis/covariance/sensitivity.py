"""Whether a conclusion survives other reasonable ways to estimate it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.analysis.check.finding import named_rows
from fitline.analysis.covariance.sandwich import with_errors
from fitline.analysis.diagnostics.cases import LinearisedCases, cases_of
from fitline.analysis.marginal.spline_terms import spline_terms, term_columns
from fitline.arrays import Indices
from fitline.data.sources.views import Without
from fitline.design.coding import INTERCEPT
from fitline.design.formula.nodes import column_names
from fitline.errors import DataError, ModelError, OptionError, check_level, listing, nearest, quoted
from fitline.fit.capabilities import (
    Coefficients,
)
from fitline.fit.least_squares import LeastSquares, least_squares_kind
from fitline.fit.passes import blocks
from fitline.fit.registry import kind_named
from fitline.linalg.solution import Solution

MOST_LEFT_OUT = 5
AS_FITTED = "as fitted"


@dataclass(frozen=True, slots=True)
class Sensitivity:
    columns: dict[str, Any]
    level: float
    conclusions: dict[str, str]  # a sentence for each term
    holds: bool
    notes: list[str]
    curves: frozenset[str] = frozenset()  # the terms that have a test but no estimate


def sensitivity(fit: LeastSquares, term: str | None, level: float, cases: LinearisedCases | None = None) -> Sensitivity:
    check_level(level)
    if not fit.solution.rss:
        raise ModelError(fit.notes()[-1])
    fit, chosen = fit.verified(), _chosen(fit, term)
    curves = frozenset(one.label for one in spline_terms(fit)) & set(chosen)
    left_out = _most_influential(cases or cases_of(fit))
    # Errors that allow for dependence stay in place where rows are left out.
    ways: dict[str, Callable[[], Coefficients]] = {
        AS_FITTED: lambda: fit,
        "robust errors (HC3)": lambda: with_errors(fit, "HC3"),
        "bootstrap": lambda: with_errors(fit, "bootstrap"),
        f"without {named_rows(fit.source.row_numbers(left_out).tolist())}": lambda: _without(fit, left_out),
        "Huber's robust fit": lambda: _huber(fit),
    }
    tables, notes = {}, []
    for name, way in ways.items():
        try:
            tables[name] = _rows(way(), chosen, level)
        except (ModelError, DataError) as error:
            notes.append(f"No result for {name}. {error}")
    if fit.errors and fit.errors.options["kind"] in ("cluster", "CR1", "HAC"):
        notes.append("HC3, the bootstrap and Huber's fit take the rows as independent, which this fit's errors do not.")
    numbers = ("estimate", "std_error", "p_value", "conf_low", "conf_high")
    columns = {"term": [name for name in chosen for _ in tables], "method": [*tables] * len(chosen)}
    values = {
        name: np.array([table[name][at] for at in range(len(chosen)) for table in tables.values()]) for name in numbers
    }
    verdicts = {
        name: (_curve_conclusion if name in curves else _conclusion)(name, at, tables, level)
        for at, name in enumerate(chosen)
    }
    conclusions = {name: sentence for name, (_, sentence) in verdicts.items()}
    holds = all(holds for holds, _ in verdicts.values())
    return Sensitivity(columns | values, level, conclusions, holds=holds, notes=notes, curves=curves)


def _rows(fit: Coefficients, names: list[str], level: float) -> dict[str, Any]:
    """Those of some coefficients and some whole splines."""
    single, whole = fit.estimates().columns(level), term_columns(fit, level)
    places = {name: at for at, name in enumerate([*single.pop("term"), *whole["term"]])}
    return {key: np.append(values, whole[key])[[places[name] for name in names]] for key, values in single.items()}


def _huber(fit: LeastSquares) -> Coefficients:
    kind: Any = kind_named("rlm")
    robust: Coefficients = kind.from_least_squares(fit)
    return robust


def _chosen(fit: LeastSquares, term: str | None) -> list[str]:
    names, kept = fit.spec.names, fit.solution.kept
    labels = {at: one.label for one in spline_terms(fit) for at in one.columns}
    if term is None:
        each = [labels.get(at, name) for at, name in enumerate(names) if kept[at] and name != INTERCEPT]
        return list(dict.fromkeys(each)) or names[:1]
    groups = {one.label: list(one.columns) for one in fit.spec.terms} | {name: [at] for at, name in enumerate(names)}
    if not isinstance(term, str) or term not in groups:
        raise OptionError(f"The model has no term {quoted(term)}. {nearest(str(term), groups, 'terms')}")
    if not kept[groups[term]].any():
        raise ModelError(f"{term} is aliased and has no estimate.")
    return [term] if term in labels.values() else [names[at] for at in groups[term] if kept[at]]


def _most_influential(cases: LinearisedCases) -> Indices:
    """By Cook's distance: the first, and those above 4/n, up to one row in twenty."""
    rows = cases.fit.tally.used
    # A level's only row decides that level alone, but a line's only support decides the whole slope.
    distances = np.nan_to_num(cases.influence.cooks_distance, nan=0 if cases.fit.spec.levels else np.inf)
    count = max(min(int(np.count_nonzero(distances > 4 / rows)), rows // 20, MOST_LEFT_OUT), 1)
    return np.sort(cases.positions[np.argsort(-distances, kind="stable")[:count]])


def _without(fit: LeastSquares, positions: Indices) -> Coefficients:
    """With the design as it was learnt, so that each coefficient keeps its meaning."""
    source = Without(fit.source, column_names(fit.spec.formula.response)[0], positions)
    fitted = blocks.least_squares(fit.spec, source)
    refit = least_squares_kind()(
        spec=fit.spec,
        source=source,
        tally=fitted.tally,
        fingerprints=None,
        least_squares=Solution.of(fitted.triangle, fit.spec.size),
    )
    if refit.rank < fit.rank and fit.spec.levels:
        raise ModelError("Some coefficient rests on these rows alone.")
    return with_errors(refit, **fit.errors.options) if fit.errors else refit


def _curve_conclusion(term: str, at: int, tables: dict[str, dict[str, Any]], level: float) -> tuple[bool, str]:
    """A curve has no sign."""
    if untested := [name for name, table in tables.items() if np.isnan(table["p_value"][at])]:
        return False, f"The conclusion cannot be confirmed: {term} has no test ({'; '.join(untested)})."
    clear = {name: table["p_value"][at] < 1 - level for name, table in tables.items()}
    fitted = f"{term} as a whole is {'' if clear[AS_FITTED] else 'not '}significant at the {100 * (1 - level):g}% level"
    if changed := [name for name, value in clear.items() if value != clear[AS_FITTED]]:
        change = f"significance is {'lost' if clear[AS_FITTED] else 'gained'} ({'; '.join(changed)})"
        return False, f"The conclusion does not hold throughout: {fitted} as fitted, but {change}."
    return True, f"The conclusion holds: {fitted} in {'each' if clear[AS_FITTED] else 'any'} of these."


def _conclusion(term: str, at: int, tables: dict[str, dict[str, Any]], level: float) -> tuple[bool, str]:
    signs = {name: np.sign(table["estimate"][at]) for name, table in tables.items()}
    clear = {name: table["p_value"][at] < 1 - level for name, table in tables.items()}
    sign, mark = "positive" if signs[AS_FITTED] > 0 else "negative", f"at the {100 * (1 - level):g}% level"
    if lost := [name for name, value in signs.items() if np.isnan(value)]:
        return False, f"The conclusion does not hold: {term} cannot be estimated at all {listing(lost)}."
    untested = [name for name, table in tables.items() if np.isnan(table["p_value"][at])]
    if AS_FITTED in untested:
        return False, f"There is no conclusion to judge: {term} has no standard error or test as fitted."
    if untested:
        return (
            False,
            f"The conclusion cannot be confirmed: {term} has no standard error or test ({'; '.join(untested)}).",
        )
    flipped = [name for name, value in signs.items() if value != signs[AS_FITTED]]
    changed = [name for name, value in clear.items() if value != clear[AS_FITTED]]
    if not clear[AS_FITTED] and not changed:
        return (
            True,
            f"The conclusion holds: {term} is not significant {mark} in any of these, so its sign is not settled.",
        )
    if not flipped and not changed:
        return True, f"The conclusion holds: {term} is {sign} and significant {mark} throughout."
    changes = [f"the sign changes ({'; '.join(flipped)})"] if flipped else []
    if changed:
        changes.append(f"significance is {'lost' if clear[AS_FITTED] else 'gained'} ({'; '.join(changed)})")
    fitted = f"{sign} and {'' if clear[AS_FITTED] else 'not '}significant {mark} as fitted"
    return False, f"The conclusion does not hold throughout: {term} is {fitted}, but {' and '.join(changes)}."
