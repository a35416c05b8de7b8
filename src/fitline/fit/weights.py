"""The forms in which a caller can give weights."""

from functools import lru_cache
from typing import Any

from fitline.data.sources.frames import with_sequence
from fitline.data.sources.source import Source
from fitline.design.formula.nodes import Name, Node, column, column_names
from fitline.design.formula.parser import parse_expression
from fitline.errors import FormulaError
from fitline.fit.recipe import GIVEN

_column, _expression = lru_cache(maxsize=256)(column), lru_cache(maxsize=256)(parse_expression)


def attach_weights(source: Source, weights: Any) -> tuple[Source, Node | None]:
    """The weights as an expression on the source's columns: a name, arithmetic such as `1/x^2`, or a sequence."""
    if weights is None:
        return source, None
    if not isinstance(weights, str):
        return with_sequence(source, GIVEN["weights"], weights), _column(GIVEN["weights"])
    if weights not in source.names:
        try:
            node = _expression(weights)
        except FormulaError:
            if any(sign in weights for sign in "(/*^"):
                raise
        else:
            if column_names(node):
                return source, node
    return source, _column(weights)


def weights_option(weights: Node | None) -> str | None:
    """The text that `attach_weights` turns into this expression."""
    if isinstance(weights, Name):
        return weights.name
    return weights.text if weights else None
