"""What a formula may ask of a function that learns from the rows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

from fitline.arrays import Indices, Matrix, Vector
from fitline.design.formula.nodes import Call, Constant, Node
from fitline.errors import FormulaError


class LearntState(Protocol):
    """What a basis knows of some rows."""

    def merge(self, other: Self) -> Self:
        """The state of both sets of rows together; order does not matter."""

    def take(self, rows: Indices | int) -> Self:
        """Some of the states that were stacked. A single state serves every row, and gives itself."""


type Learnt = Mapping[str, LearntState]  # by the text of the call


@dataclass(frozen=True)
class Basis[State: LearntState](ABC):
    """One call in a formula, such as `poly(x, 2)`. It holds the call's options, and is handed what it has learnt."""

    parameters: ClassVar[tuple[str, ...]] = ("x",)
    flags: ClassVar[tuple[str, ...]] = ()  # the parameters that are TRUE or FALSE
    lists: ClassVar[tuple[str, ...]] = ()  # and those that may be several values in c()
    gives_matrix: ClassVar[bool] = False  # if so, it can be a term but no operand

    call: Call

    @classmethod
    def of(cls, call: Call) -> Self:
        """Refuses options that make no sense."""
        return cls(call)

    @property
    def operands(self) -> list[Node]:
        """What it is a function of. The values of several come as the rows of a matrix."""
        return [self.call.arguments["x"]]

    @property
    def learns(self) -> bool:
        return True

    @property
    def suffixes(self) -> list[str]:
        """What follows the call's text in the name of each column."""
        return [""]

    @abstractmethod
    def learn(self, values: Vector) -> State:
        """From finite values, of which there may be none."""

    def settled(self, state: State) -> State:
        """The state of all rows, without what only further merging would need."""
        return state

    @abstractmethod
    def shortfall(self, state: State) -> str | None:
        """Why the basis cannot work with what it has learnt from all rows, if it cannot."""

    @abstractmethod
    def stacked(self, states: Sequence[State | None]) -> State:
        """The states of many groups as one. A group that has None must still get finite columns."""

    @abstractmethod
    def columns(self, values: Vector, learnt: Mapping[str, State]) -> Matrix:
        """A row for each column, or a vector if the basis gives no matrix."""

    @abstractmethod
    def to_json(self, state: State) -> dict[str, Any]:
        """The state in plain numbers and lists."""

    @abstractmethod
    def from_json(self, saved: Mapping[str, Any]) -> State:
        """Raises KeyError, TypeError or ValueError for anything that `to_json` could not have given."""


def flag(call: Call, option: str, *, default: bool) -> bool:
    given = call.arguments.get(option)
    if given is None:
        return default
    if not (isinstance(given, Constant) and isinstance(given.value, bool)):
        raise FormulaError(f"{option} in {call.text} must be TRUE or FALSE.")
    return given.value
