"""Remedies for a few rows that do not belong with the others."""

from collections.abc import Iterator

import numpy as np

from fitline.analysis.check.candidates.subject import Candidate, Subject
from fitline.analysis.check.finding import Finding, named_rows
from fitline.arrays import Mask
from fitline.design.formula.nodes import Name, column, column_names
from fitline.fit.least_squares import LeastSquares
from fitline.fit.options import WEIGHTS
from fitline.fit.recipe import GIVEN

MOST_LEFT_OUT = 8
GROSS = 5.0  # a smaller residual is as likely the end of a long tail as an error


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
            yield Candidate(words, subject.rewritten(added=(f"I({' & '.join(limits)})",)))
            return


def left_out(subject: Subject, finding: Finding) -> Iterator[Candidate]:
    """Huber's fit does not resist a far row, and other kinds have no robust form. A weight of zero serves them all."""
    flagged, options = _flagged(subject, finding), subject.recipe.options
    weights = options.get("weights")
    if WEIGHTS not in subject.fit.takes or options.get("variance") or weights == GIVEN["weights"]:
        return
    if not 0 < flagged.sum() <= MOST_LEFT_OUT or subject.cases.sampled:
        return
    if finding.assumption != "influence" and not (np.abs(subject.cases.influence.studentized[flagged]) > GROSS).any():
        return
    conditions = [_all_but(subject, int(at)) for at in np.flatnonzero(flagged)]
    if all(conditions):
        kept = " & ".join(conditions)
        errors = "it is an error" if len(conditions) == 1 else "they are errors"
        words = f"no weight for {named_rows(sorted(finding.rows))}, if {errors}"
        recipe = subject.with_options(weights=f"({weights}) * ({kept})" if weights else kept)
        yield Candidate(words, recipe, doubtful=True)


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
