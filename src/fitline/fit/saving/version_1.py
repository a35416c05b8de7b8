"""The migration from format version 1, which held each solver's fields as they were."""

from typing import Any

import numpy as np

from fitline.fit.saving.state import plain
from fitline.fit.saving.triangle import triangle_state
from fitline.linalg.triangle import Triangle

_RENAMED = {"tested_slope": "slope"}


def migrated(saved: dict[str, Any]) -> dict[str, Any]:
    """The model as version 2 holds it. The loader then checks it like any other."""
    own, from_rows = dict(saved["fit"]), saved["from_rows"]
    tally, errors, solution = own.pop("tally"), own.pop("errors", None), own.pop("least_squares", None)
    state = {_RENAMED.get(name, name): value for name, value in own.items()}
    state |= {name: from_rows[name] for name in ("quartiles", "totals") if name in from_rows}
    if solution is not None:
        state["triangle"] = triangle_state(_triangle(solution["triangle"]), solution["size"])
    if "directions" in state:
        state["directions"] = _matrix(state["directions"])
    if errors is not None and not errors["label"]:  # the kind's own covariance had the same form as other errors
        state["root"], errors = _matrix(errors["root"]), None
    if errors is not None and errors["options"]["kind"] == "cluster":
        errors = errors | {"options": errors["options"] | {"kind": "CR1"}}
    model = {name: saved[name] for name in ("kind", "formula", "dot", "weights", "columns", "levels", "learnt")}
    model |= {"tally": tally, "residual_law": from_rows.get("residual_law"), "state": state}
    model["errors"] = errors and errors | {"root": _matrix(errors["root"])}
    whole: dict[str, Any] = plain(model)
    return whole


def _matrix(rows: Any) -> np.ndarray:
    return np.array(rows, float).reshape(len(rows), len(rows))


def _triangle(saved: dict[str, Any]) -> Triangle:
    return Triangle(
        r=_matrix(saved["r"]),
        recipes=_matrix(saved["recipes"]),
        recipes_low=None if saved["recipes_low"] is None else _matrix(saved["recipes_low"]),
        shift=np.array(saved["shift"], float),
        rounding=np.array(saved["rounding"], float),
        rows=saved["rows"],
    )
