"""Remedies for a few rows that do not belong with the others."""

from collections.abc import Iterator

import numpy as np

from fitline.analysis.check.candidates.subject import Candidate, Subject
from fitline.analysis.check.finding import Finding, named_rows
from fitline.analysis.check.projection import Projection
from fitline.analysis.check.unusual import t_without_the_others
from fitline.arrays import Indices, Mask
from fitline.design.formula.nodes import Name, column, column_names
from fitline.fit.least_squares import LeastSquares
from fitline.fit.options import WEIGHTS
from fitline.fit.recipe import GIVEN, Recipe

MOST_LEFT_OUT = 8
GROSS = 8.0  # a smaller studentized residual is as likely the end of a long tail as an error
GAP = 2.0  # times the next largest


def robust_fit(subject: Subject) -> Iterator[Candidate]:
    if isinstance(subject.fit, LeastSquares):
        yield from subject.as_kind("a robust fit", "rlm")


def _flagged(subject: Subject, finding: Finding) -> Mask:
    return np.isin(subject.cases.numbers, finding.rows)


def _written(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def indicator(subject: Subject, finding: Finding) -> Iterator[Candidate]:
    """Rows that have a stretch of a predictor to themselves may be another population, with a level of its own."""
    flagged = _flagged(subject, finding)
    if flagged.sum() < 2 or subject.cases.sampled:
        return
    for name in column_names(*subject.numeric):
        if np.isnan(subject.span(node := column(name))[0]):
            continue
        values = subject.cases.column(name)
        low, high = values[flagged].min(), values[flagged].max()
        if np.array_equal((values >= low) & (values <= high), flagged):
            limits = [f"{node.text} >= {_written(low)}"] if low > values.min() else []
            limits += [f"{node.text} <= {_written(high)}"] if high < values.max() else []
            words = f"a term that sets {named_rows(sorted(finding.rows))} apart, if they differ in kind"
            yield Candidate(words, subject.rewritten(added=(f"I({' & '.join(limits)})",)), sets_apart=True)
            return


def left_out(subject: Subject, finding: Finding) -> Iterator[Candidate]:
    """Huber's fit does not resist a far row, and other kinds have no robust form. A weight of zero serves them all."""
    flagged, options = np.flatnonzero(_flagged(subject, finding)), subject.recipe.options
    if WEIGHTS not in subject.fit.takes or options.get("variance") or options.get("weights") == GIVEN["weights"]:
        return
    if not 0 < len(flagged) <= MOST_LEFT_OUT or subject.cases.sampled:
        return
    gross = _gross(subject, flagged)
    if len(gross) and (recipe := _without(subject, gross)):
        errors = "a gross error (check that record" if len(gross) == 1 else "gross errors (check those records"
        words = f"no weight for {_named(subject, gross)}, as {errors}, and keep what is real)"
        yield Candidate(words, recipe, doubtful=True, sets_apart=True)
    if finding.assumption == "influence" and (recipe := _without(subject, flagged)):
        words = f"no weight for {_named(subject, flagged)}, only to see what changes"
        yield Candidate(words, recipe, doubtful=True, mends=False)


def _named(subject: Subject, rows: Indices) -> str:
    return named_rows(sorted(subject.cases.numbers[rows].tolist()))


def _gross(subject: Subject, flagged: Indices) -> Indices:
    """Those that lie beyond a wide gap, and farther out than the end of a long tail."""
    cases = subject.cases
    t = cases.fair_influence.studentized
    if isinstance(subject.fit, LeastSquares):  # several errors would otherwise hide each other
        whole = Projection.of(cases.found.basis, cases.found.pearson, cases.typical)
        t = whole.without(flagged).influence.studentized.copy()
        t[flagged] = t_without_the_others(whole, flagged)[flagged]
    sizes = np.nan_to_num(np.abs(t))
    farthest = np.argsort(-sizes)
    for count in range(min(len(flagged), len(sizes) - 1), 0, -1):
        rows, next_one = farthest[:count], sizes[farthest[count]]
        if np.isin(rows, flagged).all() and sizes[rows[-1]] / GAP > next_one and sizes[rows[-1]] > GROSS:
            return np.sort(rows)
    return flagged[:0]


def _without(subject: Subject, rows: Indices) -> Recipe | None:
    conditions = [_all_but(subject, int(at)) for at in rows]
    if not all(conditions):
        return None
    kept, weights = " & ".join(conditions), subject.recipe.options.get("weights")
    return subject.with_options(weights=f"({weights}) * ({kept})" if weights else kept)


def _all_but(subject: Subject, at: int) -> str:
    """A condition that only this row fails, if its numbers tell it from the others. Predictors come first."""
    nodes: list[Name] = [column(name) for name in column_names(*subject.numeric, subject.formula.response)]
    columns = {node.text: subject.cases.column(node.name) for node in nodes if not np.isnan(subject.span(node)[0])}
    alike = {text: values == values[at] for text, values in columns.items()}
    chosen, same = [], np.ones(len(subject.cases.numbers), bool)
    for text in sorted(alike, key=lambda text: alike[text].sum()):
        chosen.append(f"{text} != {_written(columns[text][at])}")
        same &= alike[text]
        if same.sum() == 1:
            return chosen[0] if len(chosen) == 1 else f"({' | '.join(chosen)})"
    return ""
