"""The file around a saved model: its version, its checksum, and the design that every kind has."""

import hashlib
import json
import os
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, get_args

from fitline.data.columns import HOLDS, Role
from fitline.data.levels import CodeLabel
from fitline.data.output import Frames
from fitline.data.sources.views import Absent
from fitline.data.writing import checked_path, write_bytes
from fitline.design.bases.basis import Basis
from fitline.design.bases.moments import Moments
from fitline.design.bases.table import bases_in
from fitline.design.formula.nodes import Node
from fitline.design.formula.terms import Formula
from fitline.design.reader import Reader, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import DataError, FitlineError
from fitline.fit.capabilities import Coefficients, Errors, Linearisation
from fitline.fit.model import Model, SavedFormula
from fitline.fit.registry import kind_named
from fitline.fit.saving import version_1
from fitline.fit.saving.state import Inconsistent, State, plain
from fitline.fit.weights import attach_weights

FORMAT, VERSION = "fitline model", 2
NO_ROWS = "A saved model holds no rows, and this needs them. Fit the model to its data again."
RESTORE = "Restore it, or fit the model again."


def save(fit: Model, path: str | os.PathLike[str]) -> None:
    spec = fit.spec
    bases = _learning_bases(spec.formula, spec.reader.weights)
    model = {
        "kind": fit.kind,
        "formula": fit.formula,
        "dot": spec.formula.dotted,
        "weights": fit.options().get("weights"),
        "columns": [
            {"name": name, "role": role, "kind": spec.kinds[name]} for name, role in spec.reader.request.items()
        ],
        "levels": spec.levels,
        "codes": _label_codes(spec),
        "learnt": {text: basis.to_json(spec.learnt[text]) for text, basis in bases.items()},
        "tally": asdict(fit.tally),
        "errors": asdict(fit.errors) if isinstance(fit, Coefficients) and fit.errors else None,
        "state": fit.state(),
    }
    if fit.transform.steps and fit.family.normal:
        with suppress(DataError):  # the rows may be gone
            model["residual_law"] = asdict(fit.residual_law)
    body = plain(model)
    whole = {"format": FORMAT, "version": VERSION, "sha256": _digest(body), "model": body}
    write_bytes(path, json.dumps(whole, allow_nan=False).encode() + b"\n", fit.source.inputs)


def _learning_bases(formula: Formula, weights: Node | None) -> dict[str, Basis[Any]]:
    nodes = [formula.response, *formula.variables, *formula.offsets, *([weights] if weights else [])]
    return {basis.call.text: basis for basis in bases_in(*nodes) if basis.learns}


def _label_codes(spec: DesignSpec) -> dict[str, dict[str, float | str]]:
    """For each factor that comes from a labelled variable, the code of each level."""
    found = {
        text: {str(name): name.code for name in names if isinstance(name, CodeLabel)}
        for text, names in spec.levels.items()
    }
    return {text: codes for text, codes in found.items() if codes}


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
    if whole.get("version") not in (1, VERSION) or whole.get("sha256") != _digest(whole.get("model")):
        raise DataError(f"{path} is damaged: it was changed after it was saved. {RESTORE}")
    try:
        saved = version_1.migrated(whole["model"]) if whole["version"] == 1 else whole["model"]
        return _model(State(saved), checked_path(path).absolute())
    except (FitlineError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
        raise DataError(f"{path} is damaged: its parts do not fit together. {RESTORE}") from None


def _model(saved: State, path: Path) -> Model:
    kind, state = kind_named(saved.text("kind")), saved.part("state")
    columns = saved.parts("columns")
    request: Any = {column.text("name"): column.text("role", get_args(Role)) for column in columns}
    kinds: Any = {column.text("name"): column.text("kind", HOLDS) for column in columns}
    source = Absent(list(request), Frames(), NO_ROWS)
    source.inputs = [path]
    given = SavedFormula(
        text=saved.text("formula"),
        dot=saved.texts("dot"),
        weights=attach_weights(source, saved.optional_text("weights"))[1],
        columns=request,
    )
    formula, weights = kind.restored_formula(given, state)
    bases = _learning_bases(formula, weights)
    learnt = {text: basis.from_json(saved.part("learnt").part(text).values) for text, basis in bases.items()}
    spec = DesignSpec(formula, Reader(request, kinds, weights), learnt, _levels(saved))
    tally = _tally(saved.part("tally"), spec.reader)
    fit = kind(spec=spec, source=source, tally=tally, fingerprints=None, **kind.restored_fields(state, spec, tally))
    if saved.has("errors"):
        if not isinstance(fit, Linearisation):
            raise Inconsistent("errors")
        fit = replace(fit, errors=_errors(saved.part("errors"), fit.rank))
    vars(fit).update(fit.remembered(state))
    if saved.has("residual_law"):
        vars(fit)["residual_law"] = _moments(saved.part("residual_law"))
    return fit


def _levels(saved: State) -> dict[str, list[str]]:
    levels = {text: saved.part("levels").texts(text) for text in saved.part("levels").values}
    for text, codes in saved.part("codes").values.items() if saved.has("codes") else ():
        levels[text] = [CodeLabel(name, codes[name]) if name in codes else name for name in levels[text]]
    return levels


def _moments(saved: State) -> Moments:
    centres, spreads = (saved.vector(name, len(saved.values[name])) for name in ("centres", "spreads"))
    return Moments(saved.count("degree"), saved.number("count", low=1), saved.number("mean"), centres, spreads)


def _tally(saved: State, reader: Reader) -> Tally:
    read, missing = saved.count("read", low=1), saved.part("missing")
    used, (lightest, heaviest) = saved.count("used", low=1, high=read), saved.vector("weight_range", 2).tolist()
    return Tally(
        read=read,
        used=used,
        missing={name: missing.count(name, high=read - used) for name in missing.values},
        weightless=saved.count("weightless", high=read - used),
        lowest=saved.vector("lowest", len(reader.numeric)),
        highest=saved.vector("highest", len(reader.numeric)),
        total_weight=saved.number("total_weight", low=sys.float_info.min),
        log_weight=saved.number("log_weight"),
        weight_range=(lightest, heaviest),
    )


def _errors(saved: State, rank: int) -> Errors:
    df = saved.number("df", low=0)
    return Errors(
        root=saved.square("root", rank),
        df=int(df) if df.is_integer() else df,
        label=saved.text("label"),
        options=saved.part("options").values,
    )
