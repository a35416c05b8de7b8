"""A curve in words: where it clearly rises or falls, in its predictor's own units."""

import numpy as np

from fitline.analysis.marginal.curves import Curve, Stretch
from fitline.analysis.report.effects import Effects
from fitline.analysis.report.scales import Quantity, about
from fitline.data.numerals import p_in_words
from fitline.errors import counted, listing

MOST_STRETCHES = 6
IDLE_BOUND = 0.995  # a curve's p-value may be an upper bound, and one that prints as 1.00 says nothing


def of_curve(curve: Curve, effects: Effects) -> str:
    """It starts in lower case, to follow the words that say which curve this is."""
    name, quantity, stretches = effects.label(curve.name), effects.quantity, curve.stretches
    whole, test = f"as {name} went {_from_to(curve, *curve.span)}, {quantity.name}", p_in_words(curve.p_value)
    if curve.is_absent:
        return f"the model had no term for {name}."
    if np.isnan(curve.p_value):
        return f"the relation between {name} and {quantity.name} was fitted as a curve, which has no test."
    if not curve.varies:
        evidence = f" ({test})" if curve.p_value < IDLE_BOUND else ""
        return f"{whole} showed no clear change{evidence}."
    if curve.period is not None:
        return _of_cycle(curve, curve.period, name, quantity)
    if not stretches:
        peak, low = (curve.grid.roughly(curve.name, value) for value in _extremes(curve, quantity))
        return (
            f"{whole} changed ({test}). The fitted curve was highest near {peak} and lowest near {low}, but no part "
            "of it clearly rose or fell by itself."
        )
    moves = [
        f"{_verb(one, quantity)} by {about(quantity, curve.change(one.start, one.end))} between "
        f"{listing(curve.grid.roughly(curve.name, end) for end in (one.start, one.end))}"
        for one in stretches[:MOST_STRETCHES]
    ]
    sentences = [f"{whole} changed ({test}): {quantity.noun} {listing(moves)}."]
    if len(stretches) == 1 and curve.directions.all():
        size = about(quantity, curve.change(*curve.span))
        return f"{whole} {_verb(stretches[0], quantity)} by {size} ({test})."
    if len(stretches) > MOST_STRETCHES:
        sentences.append(f"The plot shows {counted(len(stretches) - MOST_STRETCHES, 'further clear change')}.")
    elif not curve.directions.all():
        sentences.append("Elsewhere there was no clear change.")
    return " ".join(sentences)


def _of_cycle(curve: Curve, period: float, name: str, quantity: Quantity) -> str:
    highest, lowest = _extremes(curve, quantity)
    peak, trough = (curve.grid.roughly(curve.name, value) for value in (highest, lowest))
    text = (
        f"over the cycle of {name}, whose length is {period:g}, {quantity.name} peaked near {peak}, above the trough "
        f"near {trough} by {about(quantity, curve.change(lowest, highest))} ({p_in_words(curve.p_value)})."
    )
    moves = [f"{_verb(one, quantity)} {_from_to(curve, one.start, one.end)}" for one in curve.stretches]
    return f"{text} The curve clearly {listing(moves)}." if moves else text


def _extremes(curve: Curve, quantity: Quantity) -> tuple[float, float]:
    highest, lowest = curve.extremes()
    return (highest, lowest) if quantity.rises(1) else (lowest, highest)


def _from_to(curve: Curve, start: float, end: float) -> str:
    return f"from {curve.grid.roughly(curve.name, start)} to {curve.grid.roughly(curve.name, end)}"


def _verb(stretch: Stretch, quantity: Quantity) -> str:
    return "rose" if quantity.rises(1 if stretch.rises else -1) else "fell"
