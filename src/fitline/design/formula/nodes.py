"""The syntax tree of a formula. Each node carries its text as R would print it, which also names its term."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from fitline.errors import FormulaError

NAME = r"(?:[^\W\d]|\.(?!\d))[\w.\u0300-\u036f]*"
RESERVED = {"if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE", "NULL", "NA"}
SHOWN = 70  # characters of a long formula shown on each side of a fault


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    text: str
    start: int

    def children(self) -> tuple[Node, ...]:
        return ()

    def walk(self) -> Iterator[Node]:
        """This node and all within it, innermost first."""
        for child in self.children():
            yield from child.walk()
        yield self


@dataclass(frozen=True, slots=True, eq=False)
class Name(Node):
    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Constant(Node):
    value: float | str | bool


@dataclass(frozen=True, slots=True, eq=False)
class Call(Node):
    function: str
    arguments: dict[str, Node]  # by parameter name

    def children(self) -> tuple[Node, ...]:
        return tuple(self.arguments.values())


@dataclass(frozen=True, slots=True, eq=False)
class Prefixed(Node):
    operator: str  # "(" stands for a pair of parentheses
    operand: Node

    def children(self) -> tuple[Node, ...]:
        return (self.operand,)


@dataclass(frozen=True, slots=True, eq=False)
class Chain(Node):
    """Operators of one precedence, applied from the left. Flat, so that a long sum needs no deep recursion."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]

    def children(self) -> tuple[Node, ...]:
        return self.operands

    def steps(self) -> Iterator[tuple[str, Node]]:
        return zip(self.operators, self.operands[1:], strict=True)


def spelled(name: str) -> str:
    """A column's name as a formula must write it."""
    plain = re.fullmatch(NAME, name) and not name.startswith("_") and name not in RESERVED and name != "."
    return name if plain else "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def column(name: str) -> Name:
    """The node for a column, whatever characters its name has."""
    return Name(spelled(name), 0, name)


def column_names(*nodes: Node) -> list[str]:
    """The names that the nodes mention, once each, in order."""
    return list(dict.fromkeys(part.name for node in nodes for part in node.walk() if isinstance(part, Name)))


def fault(text: str, at: int, message: str) -> FormulaError:
    """An error that points at one character of the text."""
    begin = max(at - SHOWN, 0)
    line = "".join(char if char.isprintable() else " " for char in text[begin : at + SHOWN])
    return FormulaError(f"{message}\n  {line}\n  {' ' * (at - begin)}^")
