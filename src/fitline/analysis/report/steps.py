"""The change in a predictor that a sentence speaks of: a round one, that is well within the range of the data."""

from typing import NamedTuple

import numpy as np

from fitline.data.columns import DATED
from fitline.fit.model import Model

FEWEST_STEPS = 2  # within the range
WIDEST_FOR_ONE = 50  # a step of 1 keeps the table's coefficient, so it serves for a wider range than others do
TIMED = (*DATED, "duration", "time")  # all are held in days
PERIODS = {
    "ten years": 3652.5,
    "one year": 365.25,
    "30 days": 30.0,
    "one week": 7.0,
    "one day": 1.0,
    "one hour": 1 / 24,
    "one minute": 1 / 1440,
    "one second": 1 / 86_400,
}


class Step(NamedTuple):
    size: float
    words: str  # completes "each", and is followed by the predictor's name


def added_step(fit: Model, name: str, within: float | None = None) -> Step:
    """`within` is the width of the part of the range that is spoken of."""
    width = (within or float(np.ptp(fit.span(name)))) * (1 + 1e-9) or FEWEST_STEPS
    if fit.spec.kinds[name] in TIMED:
        period = next((words for words, days in PERIODS.items() if FEWEST_STEPS * days <= width), "one second")
        return Step(PERIODS[period], f"increase of {period} in")
    power = 0 if FEWEST_STEPS <= width < WIDEST_FOR_ONE else int(np.floor(np.log10(width / FEWEST_STEPS)))
    size = 10.0**power
    return Step(size, f"increase of {f'{size:,.{max(-power, 0)}f}' if -6 < power < 12 else f'{size:g}'} in")


def multiplied_step(fit: Model, name: str) -> Step:
    """Its size is on the scale of the natural log."""
    low, high = fit.span(name)
    if high >= 2**FEWEST_STEPS * low:
        return Step(np.log(2), "doubling of")
    share = min(10 ** np.floor(np.log10((high / low - 1) / FEWEST_STEPS)), 0.1)
    return Step(np.log1p(share), f"increase of {100 * share:g}% in")
