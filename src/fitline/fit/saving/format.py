"""Models as JSON. docs/saved-models.md describes the format; a change to what is written needs a new version."""

import hashlib
import json
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from fitline.data.levels import CodeLabel
from fitline.data.output import Frames
from fitline.data.sources.views import Absent
from fitline.data.writing import checked_path, write_bytes
from fitline.design.bases.moments import Moments
from fitline.design.formula import meaning
from fitline.design.formula.terms import expand
from fitline.design.reader import Reader, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import DataError, FitlineError
from fitline.fit.design_fit import DesignFit, Errors, LinearFit
from fitline.fit.model import Model
from fitline.fit.passes.row_sample import Quartiles
from fitline.fit.registry import class_of
from fitline.fit.weights import attach_weights
from fitline.linalg.solution import Solution
from fitline.linalg.triangle import Triangle

FORMAT, VERSION = "fitline model", 1
NO_ROWS = "A saved model holds no rows, and this needs them. Fit the model to its data again."
_NOT_SAVED = ("spec", "source", "fingerprints", "row_sample")
_RECORDS: dict[str, Any] = {one.__name__: one for one in (Errors, Moments, Solution, Tally, Triangle)}


def save(fit: Model, path: str | os.PathLike[str]) -> None:
    spec = fit.spec
    model = {
        "kind": fit.kind,
        "formula": fit.formula,
        "dot": spec.formula.dotted,
        "weights": fit.options().get("weights"),
        "columns": [
            {"name": name, "role": role, "kind": spec.kinds[name]} for name, role in spec.reader.request.items()
        ],
        "levels": spec.levels,
        "learnt": spec.learnt,
        "fit": {field.name: getattr(fit, field.name) for field in fields(fit) if field.name not in _NOT_SAVED},
        "from_rows": _from_rows(fit),
    }
    if codes := _label_codes(spec):
        model["codes"] = codes
    body = _plain(model)
    whole = {"format": FORMAT, "version": VERSION, "sha256": _digest(body), "model": body}
    write_bytes(path, json.dumps(whole, allow_nan=False).encode() + b"\n", fit.source.inputs)


def _label_codes(spec: DesignSpec) -> dict[str, dict[str, float | str]]:
    """For each factor that comes from a labelled variable, the code of each level."""
    found = {
        text: {str(name): name.code for name in names if isinstance(name, CodeLabel)}
        for text, names in spec.levels.items()
    }
    return {text: codes for text, codes in found.items() if codes}


def _levels(saved: dict[str, Any]) -> dict[str, list[str]]:
    levels = dict(saved["levels"])
    for text, codes in saved.get("codes", {}).items():
        levels[text] = [CodeLabel(name, codes[name]) if name in codes else name for name in levels[text]]
    return levels


def _from_rows(fit: Model) -> dict[str, Any]:
    """What later results need from the rows, as far as these can still be read."""
    found: dict[str, Any] = {}
    with suppress(DataError):
        if isinstance(fit, LinearFit) and "Median" in fit.quartiles.values:
            found["quartiles"] = fit.quartiles._asdict()
    with suppress(DataError):
        if fit.kind == "glm":
            found["totals"] = fit.totals._asdict()  # type: ignore[attr-defined]
        elif fit.transform.steps:
            found["residual_law"] = fit.residual_law
    return found


def _plain(value: Any) -> Any:
    """In JSON's types, which have no missing or infinite number."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else _plain(value.tolist())
    if type(value) in _RECORDS.values():
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _digest(body: Any) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def load(path: str | os.PathLike[str]) -> Model:
    try:
        whole = json.loads(checked_path(path).read_bytes())
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (ValueError, RecursionError):
        raise DataError(f"{path} is damaged, or is not a saved model: it is not complete JSON.") from None
    if not isinstance(whole, dict) or whole.get("format") != FORMAT:
        raise DataError(f"{path} is not a model that fitline saved.")
    if isinstance(whole.get("version"), int) and whole["version"] > VERSION:
        raise DataError(
            f"{path} has format version {whole['version']}, which is newer than the {VERSION} that this fitline "
            "reads. Upgrade fitline."
        )
    damaged = DataError(f"{path} is damaged: it was changed after it was saved. Restore it, or fit the model again.")
    if whole.get("version") != VERSION or whole.get("sha256") != _digest(whole.get("model")):
        raise damaged
    try:
        return _model(whole["model"], checked_path(path).absolute())
    except (FitlineError, LookupError, TypeError, ValueError, AttributeError):
        raise damaged from None


def _model(saved: dict[str, Any], path: Path) -> Model:
    kind, own = class_of(saved["kind"]), saved["fit"]
    request = {column["name"]: column["role"] for column in saved["columns"]}
    source = Absent(list(request), Frames(), NO_ROWS)
    source.inputs = [path]
    weights = attach_weights(source, saved["weights"])[1]
    if kind.kind == "nls":
        from fitline.fit.kinds.nls.fit import inputs_formula

        formula = inputs_formula(saved["formula"], own["parameters"], meaning.PI in request)
    else:
        formula = expand(saved["formula"], saved["dot"])
    if "binomial" in own.get("family", ""):
        from fitline.fit.kinds.glm.fit import as_share

        formula, weights = as_share(formula, weights, own["success"])
    reader = Reader(request, {column["name"]: column["kind"] for column in saved["columns"]}, weights)
    learnt = {text: _record(Moments, moments) for text, moments in saved["learnt"].items()}
    spec = DesignSpec(formula, reader, learnt, _levels(saved))
    fit: Model = _record(kind, own, spec=spec, source=source, fingerprints=None)
    if isinstance(fit, DesignFit) and fit.solution.shifted_directions.shape != (spec.width, fit.rank):
        raise ValueError
    vars(fit).update(_remembered(saved["from_rows"]))
    return fit


def _remembered(saved: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {"quartiles": Quartiles(**saved.get("quartiles", {"values": {}}))}
    if "residual_law" in saved:
        found["residual_law"] = _record(Moments, saved["residual_law"])
    if "totals" in saved:
        from fitline.fit.kinds.glm.fit import Totals

        found["totals"] = Totals._make(
            float(one) if isinstance(one, str) else one for one in map(saved["totals"].get, Totals._fields)
        )
    return found


def _record(kind: Any, saved: dict[str, Any], **given: Any) -> Any:
    """A dataclass from its fields, each converted as its annotation says."""
    values = {}
    for field in fields(kind):
        if field.name in saved:
            value, name = saved[field.name], str(field.type).removesuffix(" | None")
            if value is not None and name in _RECORDS:
                value = _record(_RECORDS[name], value)
            elif value is not None and name in ("Vector", "Matrix", "Mask"):
                value = np.array(value, bool if name == "Mask" else float)
            values[field.name] = float(value) if name == "float" and isinstance(value, str) else value
    return kind(**values, **given)
