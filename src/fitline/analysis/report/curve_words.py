"""A curve in words: where it clearly rises or falls, in its predictor's own units."""

import numpy as np

from fitline.analysis.marginal.curves import Curve, Stretch
from fitline.analysis.report.scales import change_in_response
from fitline.data.numerals import p_in_words, rough
from fitline.errors import counted, listing
from fitline.fit.model import Model

MOST_STRETCHES = 6
IDLE_BOUND = 0.995  # a curve's p-value may be an upper bound, and one that prints as 1.00 says nothing


def subject(fit: Model) -> str:
    change = change_in_response(fit, 0.0)
    return f"the {change.quantity}" if change.is_chance else change.quantity


def verb(fit: Model, plural: str) -> str:
    """Odds take the plural."""
    return plural if change_in_response(fit, 0.0).is_odds else f"{plural}s"


def pronoun(fit: Model) -> str:
    return "they" if change_in_response(fit, 0.0).is_odds else "it"


def of_curve(curve: Curve) -> str:
    """It starts in lower case, to follow the words that say which curve this is."""
    fit, name, stretches = curve.fit, curve.name, curve.stretches
    whole, test = _from_to(curve, *curve.span), p_in_words(curve.p_value)
    if curve.is_absent:
        return f"the model has no term for {name}."
    if np.isnan(curve.p_value):
        return f"the relation with {name} is a curve, for which this fit has no test. The plot shows it."
    if not curve.varies:
        evidence = f" ({test})" if curve.p_value < IDLE_BOUND else ""
        return f"as {name} goes {whole}, {subject(fit)} {verb(fit, 'show')} no clear change{evidence}."
    if curve.period is not None:
        return _of_cycle(curve, curve.period)
    if not stretches:
        peak, low = (curve.grid.roughly(name, value) for value in curve.extremes())
        return (
            f"as {name} goes {whole}, {subject(fit)} {verb(fit, 'change')} ({test}). The fitted curve is highest near "
            f"{peak} and lowest near {low}, but no part of it clearly rises or falls by itself."
        )
    first, *later = stretches[:MOST_STRETCHES]
    sentences = [f"as {name} goes {_from_to(curve, first.start, first.end)}, {subject(fit)} {_moves(curve, first)}."]
    for one in later:
        sentences.append(f"F{_from_to(curve, one.start, one.end)[1:]} {pronoun(fit)} {_moves(curve, one)}.")
    if len(stretches) > MOST_STRETCHES:
        sentences.append(f"The plot shows {counted(len(stretches) - MOST_STRETCHES, 'further clear change')}.")
    elif not curve.directions.all():
        low, high = (curve.grid.roughly(name, end) for end in curve.span)
        sentences.append(f"Elsewhere between {low} and {high} there is no clear change.")
    return " ".join(sentences)


def _of_cycle(curve: Curve, period: float) -> str:
    fit, (highest, lowest) = curve.fit, curve.extremes()
    peak, trough = (curve.grid.roughly(curve.name, value) for value in (highest, lowest))
    text = (
        f"over the cycle of {curve.name}, whose length is {period:g}, {subject(fit)} {verb(fit, 'peak')} near {peak}, "
        f"above the trough near {trough} by {about(fit, curve.change(lowest, highest))} ({p_in_words(curve.p_value)})."
    )
    moves = [
        f"{verb(fit, 'rise' if one.rises else 'fall')} {_from_to(curve, one.start, one.end)}" for one in curve.stretches
    ]
    return f"{text} {pronoun(fit).capitalize()} clearly {listing(moves)}." if moves else text


def _from_to(curve: Curve, start: float, end: float) -> str:
    return f"from {curve.grid.roughly(curve.name, start)} to {curve.grid.roughly(curve.name, end)}"


def _moves(curve: Curve, stretch: Stretch) -> str:
    moves = verb(curve.fit, "rise" if stretch.rises else "fall")
    return f"{moves} by {about(curve.fit, curve.change(stretch.start, stretch.end))}"


def about(fit: Model, difference: float) -> str:
    """The size of a change. It has no interval, since its ends were chosen by the same data."""
    change = change_in_response(fit, difference)
    size = abs(float(change.values))
    if change.sign and not -90 < change.values < 900:  # such percentages are hard to read
        with np.errstate(all="ignore"):
            ratio = 1 + float(change_in_response(fit, abs(difference)).values) / 100
        return f"a factor of about {rough(float(f'{ratio:.2g}'), 2)}"
    return f"about {rough(float(f'{size:.2g}'), 2)}{change.sign}"
