"""A family and its link in a saved model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fitline.fit.saving.state import State, require
from fitline.inference.families import Family, NegativeBinomial, family_named


def family_state(family: Family) -> dict[str, Any]:
    state = {"family": family.name, "link": family.link.name, "success": family.success}
    return {**state, "theta": family.theta} if isinstance(family, NegativeBinomial) else state


def restored_family(state: State, among: Sequence[str]) -> Family:
    family = family_named(state.text("family", among), state.text("link"), among)
    require(family.of_trials or not state.has("success"), "success")
    if isinstance(family, NegativeBinomial):
        family = replace(family, theta=state.number("theta", finite=False))
        require(family.theta > 0, "theta")
    return replace(family, success=state.optional_text("success"))
