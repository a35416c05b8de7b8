"""What a reader of an additive model's smooths should also know."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fitline.errors import listing

if TYPE_CHECKING:
    from fitline.fit.additive.fit import Additive


def smooth_notes(fit: Additive) -> list[str]:
    return [*_aliased(fit), *_without_main_effect(fit), *_sampled(fit)]


def _aliased(fit: Additive) -> list[str]:
    if not (labels := [smooth.label for smooth in fit.smooths if fit.aliased[smooth.columns].any()]):
        return []
    return [
        f"A straight-line or constant part of {listing(labels)} is already in an earlier term, or is not shown by "
        "these rows. The smooth and its test are of the rest."
    ]


def _without_main_effect(fit: Additive) -> list[str]:
    formula = fit.spec.formula
    present = {node.text for term in formula.terms if term[0].text not in _calls(fit) for node in term}
    present |= {node.text for term in formula.random for node in term.groups}
    factors = [smooth.basis.by.text for smooth in fit.smooths if smooth.basis.by and smooth.level is not None]
    return [
        f"The curves by {name} are each centred, so its levels cannot differ in height. To let them, add {name} to "
        "the formula."
        for name in dict.fromkeys(factors)
        if name not in present
    ]


def _calls(fit: Additive) -> set[str]:
    return {smooth.basis.call.text for smooth in fit.smooths}


def _sampled(fit: Additive) -> list[str]:
    if not (labels := dict.fromkeys(smooth.basis.label for smooth in fit.smooths if smooth.shape.sampled)):
        return []
    return [
        f"The knots of {listing(labels)} come from a sample of the distinct values, as there are over 2,000. The fit "
        "uses every row, and differs slightly from mgcv's."
    ]
