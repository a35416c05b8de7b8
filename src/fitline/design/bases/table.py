"""The bases that a formula may call."""

from typing import Any

from fitline.design.bases.basis import Basis
from fitline.design.bases.centring import Center, Mean, Scale
from fitline.design.bases.intervals import Cut
from fitline.design.bases.polynomial import Polynomial
from fitline.design.bases.smooths import Smooth
from fitline.design.bases.splines import NaturalSpline, Spline
from fitline.design.formula.nodes import Call, Node

BASES: dict[str, type[Basis[Any]]] = {
    "mean": Mean,
    "center": Center,
    "scale": Scale,
    "poly": Polynomial,
    "bs": Spline,
    "ns": NaturalSpline,
    "cut": Cut,
    "s": Smooth,
    "te": Smooth,
}


def basis_of(call: Call) -> Basis[Any]:
    return BASES[call.function].of(call)


def bases_in(*nodes: Node) -> list[Basis[Any]]:
    """Once each, the innermost first."""
    parts = (part for node in nodes for part in node.walk())
    calls = {part.text: part for part in parts if isinstance(part, Call) and part.function in BASES}
    return [basis_of(call) for call in calls.values()]


def smooths_in(*nodes: Node) -> list[Smooth]:
    return [basis for basis in bases_in(*nodes) if isinstance(basis, Smooth)]
