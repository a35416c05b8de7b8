"""What the text of a curve tells about the part that each parameter plays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.arrays import Mask
from fitline.design.formula import curve
from fitline.design.formula.nodes import Call, Chain, Name, Node, Prefixed, column_names


@dataclass(frozen=True)
class Shape:
    node: Node
    names: Sequence[str]
    positive: Sequence[Node] = ()  # by convention, where two solutions draw one curve

    @cached_property
    def linear(self) -> Mask:
        """Parameters that, given the others, least squares can solve for at once."""
        chosen: list[str] = []
        for name in self.names:
            if curve.is_linear(self.node, [*chosen, name]):
                chosen.append(name)
        return np.array([name in chosen for name in self.names])

    @cached_property
    def amounts(self) -> Mask:
        """Other parameters that multiply an exponential or a power, as b in 1 + b * exp(-k * x): of any magnitude."""
        products = [chain for chain in self._chains("*/") if any(map(self._grows, chain.operands))]
        return self._marked(factor for chain in products for factor in chain.operands) & ~self.linear

    @cached_property
    def logarithms(self) -> Mask:
        """Parameters that stand for the log of a quantity, as in exp(lrc) or exp(lKe + lKa)."""
        arguments = [_bare(call.arguments["x"]) for call in self._calls("exp") if self._only_parameters(call)]
        return self._marked(part for argument in arguments for part in argument.walk())

    @cached_property
    def bases(self) -> Mask:
        """Parameters that are raised to a power that varies, as b in b^x."""
        return self._marked(chain.operands[0] for chain in self._chains("^") if column_names(*chain.operands[1:]))

    @cached_property
    def wave_arguments(self) -> list[Node]:
        return [call.arguments["x"] for call in self._calls("sin", "cos", "tan")]

    @cached_property
    def angles(self) -> Mask:
        """Parameters inside a periodic function."""
        return self._marked(part for argument in self.wave_arguments for part in argument.walk())

    @cached_property
    def differences(self) -> list[Node]:
        """Those between parameters, such as top - bottom."""
        return [
            chain
            for chain in self._chains("-")
            if len(chain.operands) == 2 and all(map(self._only_parameters, chain.operands))
        ]

    def _chains(self, operators: str) -> list[Chain]:
        return [part for part in self.node.walk() if isinstance(part, Chain) and set(part.operators) <= set(operators)]

    def _calls(self, *functions: str) -> list[Call]:
        return [part for part in self.node.walk() if isinstance(part, Call) and part.function in functions]

    def _only_parameters(self, node: Node) -> bool:
        mentioned = set(column_names(node))
        return bool(mentioned) and mentioned <= set(self.names)

    def _grows(self, node: Node) -> bool:
        node = _bare(node)
        if isinstance(node, Chain) and node.operators[0] == "^":
            return bool(column_names(*node.operands[1:]))
        return isinstance(node, Call) and node.function == "exp"

    def _marked(self, nodes: Iterable[Node]) -> Mask:
        found = {node.name for node in map(_bare, nodes) if isinstance(node, Name)}
        return np.array([name in found for name in self.names])


def _bare(node: Node) -> Node:
    """Without its signs and parentheses."""
    while isinstance(node, Prefixed):
        node = node.operand
    return node
