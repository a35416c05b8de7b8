"""Other scales for the response and the predictors."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from fitline.analysis.check.candidates.subject import Candidate, Subject
from fitline.analysis.check.finding import Finding
from fitline.analysis.diagnostics.boxcox import BoxCox, boxcox
from fitline.analysis.fitting import fitted
from fitline.arrays import Matrix, Vector
from fitline.design.formula.nodes import Name, Node
from fitline.design.formula.terms import rewritten
from fitline.errors import FitlineError, listing
from fitline.fit.least_squares import LeastSquares
from fitline.fit.model import Model
from fitline.fit.recipe import Recipe

POWERS = {
    0.0: ("log", "log({})"),
    1 / 2: ("square root", "sqrt({})"),
    1 / 3: ("cube root", "I({}^(1/3))"),
    1.0: ("plain values", "{}"),
    -1.0: ("reciprocal", "I(1/{})"),
    -1 / 2: ("reciprocal square root", "I(1/sqrt({}))"),
    2.0: ("square", "I({}^2)"),
}
FAMILIAR = (0.0, 1 / 2, -1.0)
USUAL = (0.0, 1 / 2, 1 / 3, 1.0)
BOX_COX_ROWS = 4000
STEEPEST_ALLOMETRY = 4.0  # a mass grows with about the cube of a length
WIDE_SPAN = 3.0  # over less, one scale is hardly told from another
STRAIGHT_SPAN = 1.5  # over less, a log or a root is all but straight
NEAR_LOG = 0.25
CLEARLY_CLOSER = 0.9  # of the variance that is left


def responses(subject: Subject) -> Iterator[Candidate]:
    base, formula = subject.fit.transform.base, subject.formula
    low, high = subject.span(base)
    if not subject.fit.family.normal or formula.offsets or np.isnan(low):
        return
    if low > 0:
        scales = [POWERS[power] for power in _likely_powers(subject)]
    elif low == 0:
        scales = [POWERS[1 / 2], ("log", "log1p({})"), POWERS[1 / 3], POWERS[1.0]]
    else:
        scales = [POWERS[1.0]]
    if low >= 0 and high <= 1:
        scales.insert(0, ("arcsine", "asin(sqrt({}))"))
    for name, form in scales:
        if (text := form.format(base.text)) != formula.response.text:
            yield Candidate(f"the {name} of {_operand(base, form)}", subject.rewritten(text))


def _operand(node: Node, form: str) -> str:
    return f"1 + {node.text}" if form.startswith("log1p") else node.text


def _box_cox(subject: Subject, renamed: Mapping[str, str]) -> BoxCox | None:
    """For the plain response in a linear model of these terms, if there is one."""
    formula, plain = subject.formula, subject.cases.fit
    if formula.random or formula.additive:
        return None
    text = rewritten(formula, subject.fit.transform.base.text, renamed)
    try:
        rows: Model = plain.thinned(BOX_COX_ROWS) if plain.tally.used > BOX_COX_ROWS else plain
        if renamed or not isinstance(rows, LeastSquares) or not isinstance(formula.response, Name):
            rows = fitted(Recipe("lm", text, {"weights": subject.recipe.options.get("weights")}), rows.source)
        assert isinstance(rows, LeastSquares)
        return boxcox(rows, 0.95)
    except FitlineError:
        return None


def _likely_powers(subject: Subject) -> list[float]:
    """The named powers nearest to Box and Cox's, after any familiar one that its interval holds; and the log."""
    if (best := _box_cox(subject, {})) is None:
        return list(USUAL)
    nearest = sorted(POWERS, key=lambda power: abs(power - best.estimate))
    familiar = [power for power in nearest if power in FAMILIAR and best.low <= power <= best.high]
    return list(dict.fromkeys([*familiar[:1], *nearest[:2], 0.0]))


def predictors(subject: Subject, finding: Finding) -> Iterator[Candidate]:
    for node in subject.parametric(subject.suspects(finding)):
        low, high = subject.span(node)
        if not low >= 0 or high < STRAIGHT_SPAN * low:
            continue
        scales = [POWERS[power] for power in FAMILIAR] if low > 0 else [POWERS[1 / 2], ("log", "log1p({})")]
        for name, form in scales if node.text == finding.term else scales[:1]:
            recipe = subject.rewritten(renamed={node.text: form.format(node.text)})
            yield Candidate(f"the {name} of {_operand(node, form)}", recipe)


def power_law(subject: Subject) -> Iterator[Candidate]:
    """The logs of both sides or, where a link takes that of the mean, of the predictors."""
    base, family = subject.fit.transform.base, subject.fit.family
    sizes = [
        node for node in subject.parametric(subject.numeric) if subject.is_positive(node) and subject.distinct(node) > 2
    ]
    logs = {node.text: f"log({node.text})" for node in sizes}
    if not family.normal:
        if len(sizes) > 1:
            yield Candidate(f"the logs of {listing(list(logs))}", subject.rewritten(renamed=logs))
    elif sizes and subject.is_positive(base) and not subject.formula.offsets:
        # A line through the origin becomes a power law with a free factor.
        formula = rewritten(subject.formula, f"log({base.text})", logs, added=("1",))
        recipe = replace(subject.recipe, formula=formula)
        words = "the log of both sides"
        if len(sizes) < len(subject.numeric):
            words = f"the logs of {listing([base.text, *logs])}"
        yield Candidate(words, recipe, preferred=_is_allometry(subject, sizes) and _suits_a_log(subject, logs))


def is_narrow(subject: Subject) -> bool:
    low, high = subject.span(subject.fit.transform.base)
    return high < WIDE_SPAN * low


def _suits_a_log(subject: Subject, logs: Mapping[str, str]) -> bool:
    best = _box_cox(subject, logs)
    return best is None or abs(best.estimate) < NEAR_LOG


def _is_allometry(subject: Subject, sizes: list[Node]) -> bool:
    """Whether the response follows a modest power of each size, and no less closely than an exponential."""
    base = subject.fit.transform.base
    if is_narrow(subject) or len(sizes) < len(subject.numeric):
        return False
    response = np.log(subject.cases.scope.vector(base))
    columns = np.column_stack([subject.cases.variables[node.text] for node in sizes])
    powers, left = _regressed(response, np.log(columns))
    if np.abs(powers).max() >= STEEPEST_ALLOMETRY:
        return False
    exponential = _regressed(response, columns)[1]
    if powers.min() > 0:
        return bool(left < min(response.var() / 2, 1.1 * exponential))
    return left < CLEARLY_CLOSER * exponential  # what falls is more often a decay


def _regressed(response: Vector, columns: Matrix) -> tuple[Vector, float]:
    """The slopes, and the variance that they leave."""
    centred = columns - columns.mean(axis=0)
    slopes = np.linalg.lstsq(centred, response - response.mean())[0]
    return slopes, float(np.var(response - centred @ slopes))
