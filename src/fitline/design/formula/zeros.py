"""The second formula of a model with extra zeros."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fitline.design.formula.terms import Formula, expand, mentioned_names, sides
from fitline.errors import FormulaError

PREFIX = "zero_"


def zero_formula_text(formula: str, zeros: Any) -> str:
    """The formula of the zeros, with the response of the counts."""
    if not isinstance(zeros, str) or not zeros.lstrip().startswith("~"):
        raise FormulaError(
            f"zeros is a formula without a response, not {zeros!r}. Write '~ 1' for one chance of an extra zero in "
            "every row, or '~ depth' for a chance that changes with depth."
        )
    return f"{sides(formula)[0].text} {zeros.strip()}"


def names_with_zeros(formula: str, zeros: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*mentioned_names(formula), *mentioned_names(zero_formula_text(formula, zeros))]))


def with_zeros(counts: Formula, zeros: Any, columns: Sequence[str]) -> Formula:
    """One formula whose rows and variables serve both parts. A dot in `zeros` stands for `columns`."""
    second = expand(zero_formula_text(counts.text, zeros), columns)
    if not second.terms and not second.intercept:
        raise FormulaError(f"zeros={zeros!r} has nothing to estimate. Keep the intercept, or add a term.")
    variables = {node.text: node for node in (*counts.variables, *second.variables, *second.offsets)}
    removed = {node.text: node for node in (*counts.removed, *second.removed) if node.text not in variables}
    return replace(
        counts,
        variables=tuple(variables.values()),
        removed=tuple(removed.values()),
        dotted=counts.dotted or second.dotted,
        zeros=second,
    )


def right_side(text: str) -> str:
    """A formula without its response."""
    return f"~ {sides(text)[1].text}"
