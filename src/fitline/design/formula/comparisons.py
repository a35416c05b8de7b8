"""Comparisons of a column with values that are spelled out: labels, dates, and the lists after %in%."""

import datetime as dt
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fitline.arrays import Mask
from fitline.data.columns import DATED, Kind
from fitline.data.levels import CodeLabel, level_name, level_number
from fitline.design.formula.nodes import Call, Chain, Constant, Name, Node, Prefixed
from fitline.errors import FormulaError

type Value = float | str | bool

LONGEST_RANGE = 100_000
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T].*)?")


class Matching(NamedTuple):
    """`subject == value`, `subject != value` or `subject %in% values`."""

    subject: Node
    operator: str
    values: Sequence[Value]


def constant(node: Node) -> Value | None:
    match node:
        case Constant(value=value):
            return value
        case Prefixed(operator="-", operand=Constant(value=float() as number)):
            return -number
    return None


def listed(node: Node) -> list[Value] | None:
    """The values of `c("a", "b")`, `2001:2005` or a single one. None if it is anything else."""
    if isinstance(node, Call) and node.function == "c":
        parts = [listed(item) for item in node.children()]
        return None if None in parts else [value for part in parts for value in part or ()]
    if isinstance(node, Chain) and node.operators == (":",):
        low, high = map(constant, node.operands)
        if isinstance(low, float) and isinstance(high, float) and 0 <= high - low < LONGEST_RANGE:
            return [low + step for step in range(int(high - low) + 1)]
    return None if (value := constant(node)) is None else [value]


def matching(node: Node) -> Matching | None:
    if not isinstance(node, Chain) or node.operators not in (("==",), ("!=",), ("%in%",)):
        return None
    (left, right), (operator,) = node.operands, node.operators
    if operator == "%in%":
        return None if (values := listed(right)) is None else Matching(left, operator, values)
    for subject, other in (left, right), (right, left):
        if (value := constant(other)) is not None:
            return Matching(subject, operator, [value])
    return None


def is_label(value: Value) -> bool:
    """Whether only a column's text, as it is spelled, can equal the value."""
    return isinstance(value, str) and not _DATE.fullmatch(value)


def dated_kind(node: Node, kinds: Mapping[str, Kind]) -> Kind | None:
    kind = kinds.get(node.name) if isinstance(node, Name) else None
    return kind if kind in DATED else None


def days(text: str, column: Node, kind: Kind) -> float:
    """The date as the column counts it."""
    try:
        moment = dt.datetime.fromisoformat(text)
    except ValueError:
        raise FormulaError(f"{column.text} holds dates, and {text!r} is none. Write it as '2024-06-30'.") from None
    if (moment.tzinfo is None) == (kind == "instant"):
        example = "with its zone, as in '2024-06-30 00:00+02:00'" if kind == "instant" else "without a zone"
        raise FormulaError(f"To compare {text!r} with {column.text}, write it as that column's times are: {example}.")
    since = moment - dt.datetime(1970, 1, 1, tzinfo=dt.UTC if moment.tzinfo else None)
    return since / dt.timedelta(days=1)


def levels_among(levels: Sequence[Any], values: Sequence[Value]) -> Mask:
    """Text equals a level that is spelled so. A number equals a level that is, spells or is coded by it."""
    texts = {value for value in values if isinstance(value, str)}
    numbers = {float(value) for value in values if not isinstance(value, str)}
    spelled = set(map(level_number, texts))

    def matches(level: Any) -> bool:
        if level_name(level) in texts or (numbers and level_number(level) in numbers):
            return True
        is_number = not isinstance(level, str) or isinstance(level, CodeLabel)
        return is_number and level_number(level) in spelled

    return np.array(list(map(matches, levels)), bool)
