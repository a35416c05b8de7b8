"""R's self-starting curves, each as the formula that it stands for."""

from typing import NamedTuple


class NamedCurve(NamedTuple):
    parameters: tuple[str, ...]  # after the input, x
    text: str
    positive: tuple[str, ...] = ()  # of two solutions that draw one curve, R reports the one that has these above zero


NAMED_CURVES = {
    "SSmicmen": NamedCurve(("Vm", "K"), "Vm * x / (K + x)"),
    "SSlogis": NamedCurve(("Asym", "xmid", "scal"), "Asym / (1 + exp((xmid - x) / scal))"),
    "SSfpl": NamedCurve(("A", "B", "xmid", "scal"), "A + (B - A) / (1 + exp((xmid - x) / scal))", ("scal",)),
    "SSasymp": NamedCurve(("Asym", "R0", "lrc"), "Asym + (R0 - Asym) * exp(-exp(lrc) * x)"),
    "SSgompertz": NamedCurve(("Asym", "b2", "b3"), "Asym * exp(-b2 * b3^x)"),
    "SSweibull": NamedCurve(("Asym", "Drop", "lrc", "pwr"), "Asym - Drop * exp(-exp(lrc) * x^pwr)"),
    "SSbiexp": NamedCurve(
        ("A1", "lrc1", "A2", "lrc2"), "A1 * exp(-exp(lrc1) * x) + A2 * exp(-exp(lrc2) * x)", ("lrc1 - lrc2",)
    ),
}
