"""Expressions evaluated on a block of rows, always in float64."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.data.columns import IN_DAYS, Kind, Labels, Numbers
from fitline.data.levels import level_name, level_number
from fitline.data.value_labels import ValueLabels
from fitline.design.bases.basis import Learnt
from fitline.design.bases.intervals import Cut
from fitline.design.bases.table import BASES, basis_of
from fitline.design.formula import comparisons, meaning
from fitline.design.formula.functions import COMPARISONS, DOMAINS, ELEMENTWISE, EXTREMES, OPERATORS
from fitline.design.formula.nodes import Call, Chain, Constant, Name, Node, Prefixed, column, column_names
from fitline.errors import DataError, quoted


@dataclass(frozen=True, slots=True)
class Scope:
    """Some rows' columns, with what the formula has learnt."""

    numbers: Matrix  # a row for each numeric column, after a spare one that can take the constant
    slots: Mapping[str, int]
    labelled: Mapping[str, Labels]
    kinds: Mapping[str, Kind]
    learnt: Learnt
    positions: range | Indices  # in the data as given, from 0
    value_labels: Mapping[str, ValueLabels] = field(default_factory=dict)  # of the numeric columns that have some

    @property
    def indices(self) -> Indices:
        positions = self.positions
        return np.arange(positions.start, positions.stop) if isinstance(positions, range) else positions

    def where(self, keep: Mask) -> Scope:
        """Only these rows."""
        return self.take(keep.nonzero()[0])

    def take(self, rows: Indices) -> Scope:
        numbers = np.empty((len(self.numbers), len(rows)))
        self.numbers[1:].take(rows, axis=1, out=numbers[1:], mode="wrap")  # the default mode fills a buffer first
        positions = rows + self.positions.start if isinstance(self.positions, range) else self.positions[rows]
        labelled = {name: labels.take(rows) for name, labels in self.labelled.items()}
        learnt = {text: state.take(rows) for text, state in self.learnt.items()}
        return Scope(
            numbers,
            slots=self.slots,
            labelled=labelled,
            kinds=self.kinds,
            learnt=learnt,
            positions=positions,
            value_labels=self.value_labels,
        )

    def vector(self, node: Node) -> Vector:
        """One value for each row, finite or not."""
        values: Vector = self._value(node)
        return values if values.ndim else np.broadcast_to(values, len(self.positions))

    def finite(self, node: Node) -> Matrix:
        """The expression's columns, a row each. Refuses a value that is not finite, and names its cause."""
        values = self.vector(node)
        values = values[None] if values.ndim == 1 else values
        if not isinstance(node, Name) and not np.isfinite(values).all():  # columns are checked as they are read
            raise self._not_finite(node, int(np.isfinite(values).all(axis=0).argmin()))
        return values

    def defined(self, node: Node) -> Mask:
        """The rows in which the expression is finite."""
        finite: Mask = np.isfinite(np.atleast_2d(self._value(node))).all(axis=0)
        return finite

    def labels(self, node: Node) -> Labels:
        """The expression as a factor."""
        match node:
            case Name() if node.name in self.labelled:
                return self.labelled[node.name]
            case Prefixed(operator="("):
                return self.labels(node.operand)
            case Call(function="factor" | "I"):
                return self.labels(node.arguments["x"])
            case Call(function="tolower"):
                inner = self.labels(node.arguments["x"])
                return Labels(inner.codes, [level_name(level).lower() for level in inner.levels], inner.ordered)
            case Call(function="as.character"):
                inner = self.labels(node.arguments["x"])
                return Labels(inner.codes, [str(level_name(level)) for level in inner.levels])
            case Constant(value=str() as text):
                return Labels(np.zeros(len(self.positions), np.intp), [text])
            case Call(function="cut") if isinstance(cut := basis_of(node), Cut) and not cut.numbered:
                numbers = np.nan_to_num(self._intervals(cut)).astype(np.intp)
                return Labels(numbers - 1, cut.levels(self.learnt), ordered=True)
            case Call(function="ifelse") if meaning.yields(node, self.kinds) == "labels":
                return self._chosen_labels(node)
        values = self.finite(node)[0]
        if meaning.yields(node, self.kinds) == "logical":
            return Labels(np.where(np.isnan(values), -1, values != 0), [False, True], kind="coded")
        if not isinstance(node, Name):
            return Labels.of_numbers(Numbers(values))
        kind = self.kinds.get(node.name)
        names = self.value_labels.get(node.name)
        return Labels.of_numbers(Numbers(values, kind if kind in IN_DAYS else "number", names))

    def _intervals(self, cut: Cut) -> Vector:
        """Refuses a value outside the breaks, which R would leave out in silence."""
        values = self.vector(cut.operands[0])
        numbers = cut.columns(values, self.learnt)  # type: ignore[arg-type]
        if (lost := np.isnan(numbers) & self._complete(cut.call)).any():
            self.where(lost).finite(cut.operands[0])
            at = int(lost.argmax())
            raise DataError(cut.outside(int(self.positions[at]) + 1, values[at], self.learnt))
        return numbers

    def _complete(self, node: Node) -> Mask:
        """The rows that have each column of the expression."""
        complete = np.ones(len(self.positions), bool)
        for name in column_names(node):
            complete &= ~self._missing(column(name))
        return complete

    def _missing(self, node: Node) -> Mask:
        if meaning.yields(node, self.kinds) == "labels":
            return np.asarray(self.labels(node).codes < 0)
        return np.asarray(np.isnan(self.vector(node)))

    def _chosen_labels(self, call: Call) -> Labels:
        test = self.vector(call.arguments["x"])
        self.where(np.isnan(test) & self._complete(call)).finite(call.arguments["x"])
        places: dict[str, int] = {}
        codes = np.full(len(test), -1)
        for branch, rows in ("yes", np.abs(test) > 0), ("no", test == 0):
            labels = self.where(rows).labels(call.arguments[branch])
            known = [places.setdefault(str(level_name(level)), len(places)) for level in labels.levels]
            codes[rows] = np.array([*known, -1])[labels.codes]
        return Labels(codes, list(places))

    def _matches(self, matching: comparisons.Matching) -> Vector:
        """As in R, a missing value is in no list, and is neither equal nor unequal to anything."""
        subject, operator, values = matching
        dated, worded = comparisons.dated_kind(subject, self.kinds), any(isinstance(one, str) for one in values)
        if (worded and not dated) or meaning.yields(subject, self.kinds) == "labels":
            labels = self.labels(subject)
            found = np.append(comparisons.levels_among(labels.levels, values), False)[labels.codes]
            missing = labels.codes < 0
        else:
            numbers = self.vector(subject)
            found = np.isin(self._as_stored(subject, numbers), [self._comparable(one, subject) for one in values])
            missing = np.isnan(numbers)
        if operator == "%in%":
            return np.asarray(found, float)
        return np.asarray(np.where(missing, np.nan, found == (operator == "==")))

    def _as_stored(self, node: Node, numbers: Any) -> Any:
        """In the column's own precision, so that float32's 0.1 equals 0.1."""
        is_short = isinstance(node, Name) and self.kinds.get(node.name) == "float32"
        return np.asarray(numbers, np.float32) if is_short else numbers

    def _comparable(self, value: comparisons.Value, other: Node) -> Any:
        """A number or a date that is spelled out, as the other side of a comparison would hold it."""
        if isinstance(value, str):
            return comparisons.days(value, other, comparisons.dated_kind(other, self.kinds) or "date")
        return self._as_stored(other, float(value))

    def _side(self, node: Node, other: Node) -> Any:
        value = comparisons.constant(node)
        return self._value(node) if value is None else self._comparable(value, other)

    def _value(self, node: Node) -> Any:
        match node:
            case Name():
                return self.numbers[self.slots[node.name]] if node.name in self.slots else np.float64(np.pi)
            case Constant():
                return np.float64(node.value)
            case Prefixed(operator=operator):
                operand = self._value(node.operand)
                if operator == "!":
                    return _compared("==", operand, 0.0)
                return -operand if operator == "-" else operand
            case Call(function="as.numeric") if meaning.yields(node.arguments["x"], self.kinds) == "labels":
                return self._as_numbers(node)
            case Call(function="is.na"):
                return self._missing(node.arguments["x"]).astype(float)
            case Call(function="ifelse"):
                test, yes, no = (self._value(node.arguments[name]) for name in ("x", "yes", "no"))
                return np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))
            case Call(function="cut") if isinstance(cut := basis_of(node), Cut):
                return self._intervals(cut)
            case Call() if node.function in EXTREMES:
                return reduce(EXTREMES[node.function], map(self._value, node.children()))
            case Chain() if matching := comparisons.matching(node):
                return self._matches(matching)
            case Chain(operators=("<" | "<=" | ">" | ">=" as operator,), operands=(left, right)):
                return _compared(operator, self._side(left, right), self._side(right, left))
            case Chain():
                value = self._value(node.operands[0])
                for operator, operand in node.steps():
                    right = self._value(operand)
                    value = (
                        OPERATORS[operator](value, right)
                        if operator in OPERATORS
                        else _compared(operator, value, right)
                    )
                return value
        assert isinstance(node, Call)
        if node.function in BASES:
            basis = basis_of(node)
            each = list(map(self.vector, basis.operands))
            return basis.columns(each[0] if len(each) == 1 else np.array(each), self.learnt)
        return self._called(node, self._value(node.arguments["x"]))

    def _as_numbers(self, call: Call) -> Vector:
        """Each row's code, or the number that its level spells."""
        labels = self.labels(call.arguments["x"])
        numbers: Vector = np.array([*map(level_number, labels.levels), np.nan])[labels.codes]
        if (worded := np.isnan(numbers) & (labels.codes >= 0)).any():
            at = int(worded.argmax())
            raise DataError(
                f"{call.text} needs numbers or labelled codes, but row {self.positions[at] + 1} is "
                f"{quoted(level_name(labels.levels[labels.codes[at]]))}. Give the numbers, or leave out as.numeric()."
            )
        return numbers

    def _called(self, call: Call, x: Any) -> Any:
        if call.function in ELEMENTWISE:
            value = ELEMENTWISE[call.function](x)
            return value / np.log(self._value(call.arguments["base"])) if "base" in call.arguments else value
        return x  # I, offset and as.numeric leave numbers as they are

    def _not_finite(self, node: Node, at: int) -> DataError:
        one = self.where(np.arange(len(self.positions)) == at)
        row = int(self.positions[at]) + 1
        while inner := [child for child in one._used_children(node) if one._is_number_but_not_finite(child)]:
            node = inner[0]
        if isinstance(node, Call) and node.function in DOMAINS and "base" not in node.arguments:
            argument = node.arguments["x"]
            value = one.vector(argument)[0]
            zero_hint = f"Try log1p({argument.text}) or sqrt({argument.text})."
            hint = zero_hint if value == 0 else "Correct the value, or choose another transformation."
            return DataError(f"{node.text} {DOMAINS[node.function]}, but row {row} is {value:g}. {hint}")
        inputs = ", ".join(
            f"{name} is {one.vector(column(name))[0]:g}" for name in column_names(node) if name in self.slots
        )
        where = f", where {inputs}" if inputs else ""
        return DataError(f"{node.text} is infinite or undefined in row {row}{where}. Correct the value or the term.")

    def _used_children(self, node: Node) -> list[Node]:
        """Those that the value of a single row depends on."""
        if isinstance(node, Call) and node.function == "ifelse":
            test = node.arguments["x"]
            return [test, node.arguments["yes" if self.vector(test)[0] else "no"]]
        if matching := comparisons.matching(node):
            return [matching.subject]
        return basis_of(node).operands if isinstance(node, Call) and node.function in BASES else list(node.children())

    def _is_number_but_not_finite(self, node: Node) -> bool:
        if meaning.yields(node, self.kinds) in ("labels", "string"):
            return False
        return not np.isfinite(self._value(node)).all()


def _compared(operator: str, left: Any, right: Any) -> Any:
    """Missing where a side is, unless the other side of & or | decides it."""
    unknown = np.isnan(left) | np.isnan(right)
    if operator == "&":
        unknown = unknown & (left != 0) & (right != 0)
    elif operator in ("|", "||"):
        unknown = unknown & ~(np.abs(left) > 0) & ~(np.abs(right) > 0)
    return np.where(unknown, np.nan, COMPARISONS[operator](left, right))
