"""The file around a saved model: its version, its checksum, and what lies in it."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fitline.data.writing import checked_path, write_bytes
from fitline.design.bases.moments import Moments
from fitline.errors import DataError, FitlineError
from fitline.fit.capabilities import Linearisation, LinearPredictor
from fitline.fit.model import Model
from fitline.fit.nesting import restored_nests
from fitline.fit.registry import kind_named
from fitline.fit.saving import version_1
from fitline.fit.saving.design import SavedColumns, design_state, restored_design, restored_tally
from fitline.fit.saving.other_errors import errors_state, restored_errors
from fitline.fit.saving.state import Inconsistent, State, plain, require

FORMAT, VERSION = "fitline model", 2
RESTORE = "Restore it, or fit the model again."


def save(fit: Model, path: str | os.PathLike[str]) -> None:
    model = {
        "kind": fit.kind,
        **design_state(fit),
        "errors": errors_state(fit, fit.errors) if isinstance(fit, Linearisation) and fit.errors else None,
        "state": fit.state(),
    }
    if fit.chosen_among > 1:
        model["chosen_among"] = fit.chosen_among
    if fit.transform.steps and fit.family.normal:
        with suppress(DataError):  # the rows may be gone
            model["residual_law"] = fit.residual_law.to_json()
    with suppress(DataError):
        if isinstance(fit, LinearPredictor) and fit.nests:
            model["nests"] = {nest.inner: nest.state() for nest in fit.nests}
    body = plain(model)
    whole = {"format": FORMAT, "version": VERSION, "sha256": _digest(body), "model": body}
    write_bytes(path, json.dumps(whole, allow_nan=False).encode() + b"\n", fit.source.inputs)


def _digest(body: Any) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def load(path: str | os.PathLike[str]) -> Model:
    try:
        whole = json.loads(checked_path(path).read_bytes())
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror or error}.") from None
    except ValueError, RecursionError:
        raise DataError(f"{path} is damaged, or is not a saved model: it is not complete JSON.") from None
    if not isinstance(whole, dict) or whole.get("format") != FORMAT:
        raise DataError(f"{path} is not a model that fitline saved.")
    if isinstance(whole.get("version"), int) and whole["version"] > VERSION:
        raise DataError(
            f"{path} has format version {whole['version']}, which is newer than the {VERSION} that this fitline "
            "reads. Upgrade fitline."
        )
    if whole.get("version") not in (1, VERSION) or whole.get("sha256") != _digest(whole.get("model")):
        raise DataError(f"{path} is damaged: it was changed after it was saved. {RESTORE}")
    try:
        saved = version_1.migrated(whole["model"]) if whole["version"] == 1 else whole["model"]
        with np.errstate(all="ignore"):
            return _model(State(saved), checked_path(path).absolute())
    except FitlineError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError:
        raise DataError(f"{path} is damaged: its parts do not fit together. {RESTORE}") from None


def _model(saved: State, path: Path) -> Model:
    kind, state, source = kind_named(saved.text("kind")), saved.part("state"), SavedColumns(saved, path)
    spec = restored_design(saved, kind, source)
    kind, tally = kind.class_for(spec, state), restored_tally(saved.part("tally"), spec.reader)
    fit = kind(spec=spec, source=source, tally=tally, fingerprints=None, **kind.restored_fields(state, spec, tally))
    if saved.has("chosen_among"):
        fit = replace(fit, chosen_among=saved.count("chosen_among", low=1))
    if saved.has("errors"):
        if not isinstance(fit, Linearisation):
            raise Inconsistent("errors")
        fit = replace(fit, errors=restored_errors(saved.part("errors"), fit))
    vars(fit).update(fit.remembered(state))
    if saved.has("residual_law"):
        vars(fit)["residual_law"] = _residual_law(saved.part("residual_law"))
    if saved.has("nests"):
        vars(fit)["nests"] = restored_nests(saved.part("nests"), spec)
    return fit


def _residual_law(saved: State) -> Moments:
    law = Moments.from_json(saved.values)
    require(np.isfinite(law.centres @ law.centres + law.spreads @ law.spreads), "residual_law")
    return law
