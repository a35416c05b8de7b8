"""A tree's splits in the words and units of the data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitline.arrays import Vector
from fitline.data.columns import DATED, EPOCH, IN_DAYS, MICROSECONDS_A_DAY, Kind
from fitline.data.levels import level_name
from fitline.design.formula.nodes import Call, Name
from fitline.design.formula.nodes import Node as Expression
from fitline.design.scope import Scope
from fitline.fit.partition.fit import Partition, predictor_terms
from fitline.fit.partition.nodes import Cut, Fork, LevelSets, Node

INCREASING = {"log", "log2", "log10", "log1p", "sqrt", "exp", "scale", "center", "I"}
HALVINGS = 100
MANY_DAYS = 10  # where means differ by more, the time of day is no help
ROUND_TIMES = (86_400 * 10**6, 3_600 * 10**6, 60 * 10**6, 10**6, 10**3)  # in microseconds, from a day down


@dataclass(frozen=True, slots=True)
class Range:
    name: str
    low: str = ""
    high: str = ""
    dated: bool = False

    def within(self, earlier: Any) -> Range:
        return replace(self, low=self.low or earlier.low, high=self.high or earlier.high)

    def text(self, most_levels: int | None = None) -> str:
        if self.low and self.high:
            if self.dated:
                return f"{self.name} from {self.low} to before {self.high}"
            return f"{self.low} ≤ {self.name} < {self.high}"
        if self.dated:
            return f"{self.name} from {self.low}" if self.low else f"{self.name} before {self.high}"
        return f"{self.name} ≥ {self.low}" if self.low else f"{self.name} < {self.high}"


@dataclass(frozen=True, slots=True)
class Among:
    name: str
    levels: Sequence[str]

    def within(self, earlier: Any) -> Among:
        possible = set(earlier.levels)
        return replace(self, levels=[level for level in self.levels if level in possible])

    def text(self, most_levels: int | None = None) -> str:
        names = [f'"{level}"' if "," in level or " or " in level or not level else level for level in self.levels]
        if most_levels and len(names) > most_levels + 1:
            names[most_levels:] = [f"{len(names) - most_levels:,} others"]
        *first, last = names
        return f"{self.name} is {', '.join(first)} or {last}" if first else f"{self.name} is {last}"


Condition = Range | Among


@dataclass(frozen=True, slots=True)
class Branch:
    """A node with the conditions that lead to it."""

    node: Node
    path: Sequence[Condition]

    def rule(self, most_levels: int | None = None) -> str:
        """The conditions, with those on one predictor joined."""
        joined: dict[str, Condition] = {}
        for one in self.path:
            joined[one.name] = one.within(joined[one.name]) if one.name in joined else one
        texts = [one.text(most_levels) for one in joined.values()]
        if len(texts) > 1:  # so that "or" cannot be read across an "and"
            texts = [f"({text})" if " or " in text else text for text in texts]
        return " and ".join(texts) or "all rows"


def branches(fit: Partition) -> list[Branch]:
    """Each node before its branches, and left before right."""

    def descend(node: Node, path: Sequence[Condition]) -> Iterator[Branch]:
        yield Branch(node, path)
        if node.fork:
            left, right = (_narrowed(one, path) for one in _conditions(fit, node.fork))
            yield from descend(node.fork.left, [*path, left])
            yield from descend(node.fork.right, [*path, right])

    return list(descend(fit.root, []))


def _narrowed(condition: Condition, path: Sequence[Condition]) -> Condition:
    """Without the levels that earlier splits sent elsewhere."""
    earlier = [one for one in path if isinstance(one, Among) and one.name == condition.name]
    return condition.within(earlier[-1]) if earlier and isinstance(condition, Among) else condition


def leaf_branches(fit: Partition) -> list[Branch]:
    return [branch for branch in branches(fit) if not branch.node.fork]


def leaf_columns(fit: Partition) -> dict[str, Any]:
    leaves = leaf_branches(fit)
    return {
        "leaf": np.arange(1, len(leaves) + 1),
        "rule": [leaf.rule() for leaf in leaves],
        "nobs": np.array([leaf.node.rows for leaf in leaves]),
        "estimate": np.array([leaf.node.mean for leaf in leaves]),
    }


def mean_texts(fit: Partition, means: Sequence[float]) -> list[str]:
    """In the response's own units, with the digits that tell the leaves apart."""
    response = fit.spec.formula.response
    spread = float(np.ptp([leaf.mean for leaf in fit.root.leaves()])) or abs(fit.root.mean) or 1.0
    kind = fit.spec.kinds.get(response.name) if isinstance(response, Name) else None
    if kind in IN_DAYS:
        slack = max(spread / 200, 0.5) if spread > MANY_DAYS else spread / 200
        return [_time_text(kind, mean - slack, latest=mean + slack) for mean in means]
    decimals = max(2 - math.floor(math.log10(spread)), 0)
    if decimals > 8 or abs(fit.root.mean) + spread > 1e15:
        return [_number_text(mean, tolerance=spread / 200) for mean in means]
    return [f"{mean:z,.{decimals}f}" for mean in means]


def _conditions(fit: Partition, fork: Fork) -> tuple[Condition, Condition]:
    split = fork.split
    term = predictor_terms(fit.spec)[split.variable]
    if isinstance(split, LevelSets):
        levels = fit.spec.levels[term.text]
        if isinstance(term, Call) and term.function == "factor":
            term = term.arguments["x"]
        left, right = (Among(_name(term), [levels[at] for at in side]) for side in (split.left, split.right))
        return left, right
    term, (below, at, above) = _in_own_units(fit, term, split)
    kind = fit.spec.kinds.get(term.name) if isinstance(term, Name) else None
    if kind in IN_DAYS:
        text = _time_text(kind, at, latest=above)
    else:
        text = _number_text(at, tolerance=min(at - below, above - at) / 2)
    return Range(_name(term), high=text, dated=kind in DATED), Range(_name(term), low=text, dated=kind in DATED)


def _name(term: Expression) -> str:
    return term.name if isinstance(term, Name) else term.text


def _in_own_units(fit: Partition, term: Expression, cut: Cut) -> tuple[Expression, Vector]:
    """The cut between its neighbours. Where the term rises with one column, they are values of that column."""
    wanted, column = cut.at + cut.gap * np.array([-0.5, 0, 0.5]), term
    while isinstance(column, Call) and column.function in INCREASING and len(column.arguments) == 1:
        column = column.arguments["x"]
    if column is term or not isinstance(column, Name):
        return term, wanted
    low, high = (np.full(3, end) for end in fit.span(column.name))
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        scope = Scope(
            middle[None],
            slots={column.name: 0},
            labelled={},
            kinds=fit.spec.kinds,
            learnt=fit.spec.learnt,
            positions=range(3),
        )
        too_low = scope.finite(term)[0] < wanted
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return column, high


def _number_text(value: float, tolerance: float) -> str:
    """Four digits, or as many more as keep it within the tolerance."""
    candidates = (float(f"{value:.{digits}g}") for digits in range(4, 18))
    rounded = next(one for one in candidates if abs(one - value) <= tolerance)
    return repr(rounded + 0.0).removesuffix(".0")


def _time_text(kind: Kind | None, days: float, latest: float) -> str:
    """The roundest moment from `days` to `latest`."""
    first, last = round(days * MICROSECONDS_A_DAY), round(latest * MICROSECONDS_A_DAY)
    candidates = (math.ceil(first / unit) * unit for unit in ROUND_TIMES)
    moment = np.timedelta64(next((one for one in candidates if one <= last), first), "us")
    if kind not in DATED:
        return level_name(moment)
    return f"{level_name(EPOCH + moment)} UTC" if kind == "instant" else level_name(EPOCH + moment)
