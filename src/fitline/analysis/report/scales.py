"""What a change in the predictor is a change in, and how large it is, as a reader knows them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitline.analysis.marginal.ratios import ratio_scale
from fitline.data.numerals import rough
from fitline.design.formula.comparisons import constant
from fitline.design.formula.nodes import Call, Chain, Name, Node, column_names
from fitline.errors import listing
from fitline.fit.capabilities import Coefficients
from fitline.fit.labelling import Labelling

LARGE_RATIO = 4.0  # beyond this, a percentage is hard to read
LINK_SCALES = {"cloglog": "complementary log-log", "sqrt": "square root", "inverse": "reciprocal"}


@dataclass(frozen=True, slots=True)
class Quantity:
    """A name may be singular or plural, so verbs agree with `noun`, or are in a past tense that has one form."""

    name: str  # completes "an increase in"
    noun: str  # stands for it once it has been named
    log_ratio: float | None = None  # the natural log of the ratio that a difference of 1 stands for
    is_plural: bool = False

    @property
    def was(self) -> str:
        return f"{self.noun} {'were' if self.is_plural else 'was'}"

    def rises(self, difference: float) -> bool:
        return difference * (self.log_ratio or 1.0) >= 0

    def ratios(self, differences: Any) -> Any:
        with np.errstate(over="ignore"):
            return np.exp((self.log_ratio or 1.0) * np.asarray(differences))


def quantity_of(fit: Coefficients, labels: Labelling, with_offset: bool = True) -> Quantity:
    scale, link = ratio_scale(fit), fit.family.link.name
    response = spoken(fit.spec.formula.response, labels)
    if fit.family.of_trials:
        event = _event(fit, labels)
        found = Quantity(f"the probability {event}", "the probability")
        if link == "logit":
            found = Quantity(f"the odds {event}", "the odds", is_plural=True)
    elif link != "identity":
        found = Quantity(response if scale else f"the mean of {response}", "the mean")
    elif scale and fit.transform.back(np.zeros(1))[0] > 0:
        found = Quantity(spoken(fit.transform.base, labels), "the geometric mean")
    else:
        found, scale = Quantity(response, "the mean"), None
    if scale:
        found = replace(found, log_ratio=scale.rate)
    elif link != "identity":
        function = LINK_SCALES.get(link, link)
        found = Quantity(f"the {function} of {found.name}", f"the {function}")
    return _net_of_offsets(found, fit, labels) if with_offset and fit.spec.formula.offsets else found


def spoken(node: Node, labels: Labelling) -> str:
    """A piece of a formula for a sentence."""
    if labels.given.get(node.text):
        return labels.given[node.text]
    if isinstance(node, Name):
        return labels.column(column_names(node)[0])
    if isinstance(node, Call) and node.function in ("I", "factor") and len(node.arguments) == 1:
        return spoken(node.arguments["x"], labels)
    if isinstance(node, Call) and node.function == "sqrt" and isinstance(node.arguments["x"], Name):
        return f"the square root of {spoken(node.arguments['x'], labels)}"
    return labels.term(node.text)


def _event(fit: Coefficients, labels: Labelling) -> str:
    """Completes "the odds"."""
    response = fit.spec.formula.response
    outcome = response.operands[0] if isinstance(response, Chain) and fit.family.success is not None else response
    if isinstance(outcome, Call) and outcome.function == "ifelse" and not labels.given.get(outcome.text):
        condition, *values = (outcome.arguments[name] for name in ("x", "yes", "no"))
        yes, no = map(constant, values)
        if {yes, no} == {0, 1} or (isinstance(yes, str) and isinstance(no, str)):
            is_yes = yes == fit.family.success if isinstance(yes, str) else yes == 1
            return f"that {spoken(condition, labels)}{'' if is_yes else ' was false'}"
        return f"of {spoken(outcome, labels)} being {fit.family.success or 1}"
    if isinstance(response, Chain) and fit.family.success is not None:
        return f"of {spoken(response.operands[0], labels)} being {fit.family.success}"
    if isinstance(response, Chain) and response.text.startswith("cbind("):
        successes, failures = response.operands[1].children()
        rather = f" rather than {spoken(failures, labels)}" if isinstance(failures, Name) else ""
        return f"of {spoken(successes, labels)}{rather}"
    if isinstance(response, Chain) and response.operators == ("/",):
        return f"of {spoken(response.operands[0], labels)}"
    if not isinstance(response, Name):
        is_condition = any(sign in response.text for sign in ("<", ">", "==", "!="))
        return f"{'that' if is_condition else 'of'} {spoken(response, labels)}"
    [name] = column_names(response)
    if fit.spec.kinds[name] == "logical":
        return f"of {spoken(response, labels)} being TRUE"
    is_share = fit.spec.reader.weights is not None or fit.family.quasi
    return f"of {spoken(response, labels)}{'' if is_share else ' being 1'}"


def _net_of_offsets(found: Quantity, fit: Coefficients, labels: Labelling) -> Quantity:
    offsets = [node.children()[0] for node in fit.spec.formula.offsets]
    if found.log_ratio is None or fit.family.of_trials:
        return replace(found, name=f"{found.name} net of {listing(spoken(node, labels) for node in offsets)}")
    bases = {"log": 1.0, "log2": np.log(2), "log10": np.log(10)}
    units = []
    for node in offsets:
        logged = isinstance(node, Call) and len(node.arguments) == 1 and bases.get(node.function)
        if logged and np.isclose(logged, found.log_ratio):
            units.append(spoken(node.children()[0], labels))
        else:
            units.append(f"exposure (with {spoken(node, labels)} as the offset)")
    return replace(found, name=f"the rate of {found.name} per unit of {' × '.join(units)}", noun="the rate")


def figures(*values: float) -> list[str]:
    """With enough digits to tell an estimate from its limits."""
    distinct = len(set(values))
    digits = next((count for count in range(3, 12) if len({rough(one, count) for one in values}) == distinct), 3)
    return [rough(one, digits).replace("-", "−") for one in values]


@dataclass(frozen=True, slots=True)
class Change:
    """An estimate and its limits in words. A clear one has its direction in `rises`, and no signs."""

    size: str
    limits: str  # empty if there are none
    rises: bool
    is_factor: bool = False

    @classmethod
    def of(cls, quantity: Quantity, estimate: float, low: float, high: float, signed: bool) -> Change:
        values, rises, unit = np.array([estimate, low, high]), quantity.rises(estimate), ""
        is_factor = False
        if quantity.log_ratio is not None:
            sizes = quantity.ratios(values if rises else -values)
            is_factor = not signed and sizes[0] >= LARGE_RATIO
            values, unit = (sizes, "") if is_factor else (100 * (quantity.ratios(values) - 1), "%")
        if not (signed or rises or is_factor):
            values = -values
        size, lower, upper = (text + unit for text in figures(values[0], *np.sort(values[1:])))
        limits = "" if np.isnan(low) else f"{lower} to {upper}"
        return cls(f"+{size}" if signed and rises else size, limits, rises, is_factor)

    @property
    def as_noun(self) -> str:
        direction = "an increase" if self.rises else "a decrease"
        return f"{direction} {'by a factor of' if self.is_factor else 'of'} {self.size}"

    @property
    def as_comparison(self) -> str:
        direction = "higher" if self.rises else "lower"
        return f"{direction} by {'a factor of ' if self.is_factor else ''}{self.size}"


def about(quantity: Quantity, difference: float) -> str:
    """The size of a change. It has no interval, since its ends were chosen by the same data."""
    size, unit = abs(float(difference)), ""
    if quantity.log_ratio is not None:
        ratio = float(quantity.ratios(difference))
        if not 1 / LARGE_RATIO < ratio < LARGE_RATIO:
            factor = float(quantity.ratios(difference if ratio > 1 else -difference))
            return f"a factor of about {rough(float(f'{factor:.2g}'), 2)}"
        size, unit = abs(100 * (ratio - 1)), "%"
    return f"about {rough(float(f'{size:.2g}'), 2)}{unit}"
