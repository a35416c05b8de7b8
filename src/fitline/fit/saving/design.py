"""The design that every kind has, saved, and read back with its parts checked against each other."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast, get_args

from fitline.data.columns import HOLDS, Kind, Request, Role
from fitline.data.levels import CodeLabel
from fitline.data.output import Frames
from fitline.data.sources.views import Absent
from fitline.design.bases.basis import Basis
from fitline.design.bases.table import bases_in
from fitline.design.formula.nodes import Node
from fitline.design.formula.terms import Formula
from fitline.design.learn import plan
from fitline.design.reader import Reader, Tally
from fitline.design.spec import DesignSpec
from fitline.fit.model import Model, SavedFormula
from fitline.fit.saving.state import State, require
from fitline.fit.weights import attach_weights

NO_ROWS = "A saved model holds no rows, and this needs them. Fit the model to its data again."


class SavedColumns(Absent):
    """The columns' names, roles and kinds, without their rows."""

    def __init__(self, saved: State, path: Path) -> None:
        columns = {column.text("name"): column for column in saved.parts("columns")}
        require(len(columns) == saved.length("columns"), "columns")
        super().__init__(list(columns), Frames(), NO_ROWS)
        self.inputs = [path]
        self.subset = saved.text("subset") if saved.has("subset") else None
        self.roles = {
            name: cast(Role, column.text("role", get_args(Role.__value__))) for name, column in columns.items()
        }
        self.saved_kinds = {name: cast(Kind, column.text("kind", HOLDS)) for name, column in columns.items()}

    def kinds(self, request: Request) -> dict[str, Kind]:
        return {name: self.saved_kinds[name] for name in request}


def design_state(fit: Model) -> dict[str, Any]:
    spec = fit.spec
    bases = _learning_bases(spec.formula, spec.reader.weights)
    return {
        "formula": fit.formula,
        "dot": spec.formula.dotted,
        "weights": fit.options().get("weights"),
        "subset": fit.source.subset,
        "columns": [
            {"name": name, "role": role, "kind": spec.kinds[name]} for name, role in spec.reader.request.items()
        ],
        "levels": spec.levels,
        "codes": _label_codes(spec),
        "learnt": {text: basis.to_json(spec.learnt[text]) for text, basis in bases.items()},
        "tally": asdict(fit.tally),
    }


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


def restored_design(saved: State, kind: type[Model], source: SavedColumns) -> DesignSpec:
    given = SavedFormula(
        text=saved.text("formula"),
        dot=saved.texts("dot"),
        weights=attach_weights(source, saved.optional_text("weights"))[1],
        columns=source.roles,
    )
    formula, weights = kind.restored_formula(given, saved.part("state"))
    planned, levels = plan(formula, weights, source), _levels(saved)  # a plan refuses columns of the wrong kind
    require(levels.keys() == {factor.text for factor in planned.factors}, "levels")
    require(all(len(names) >= 2 for names in levels.values()), "levels")
    bases, states = _learning_bases(formula, weights), saved.part("learnt")
    require(bases.keys() == states.values.keys(), "learnt")
    learnt = {text: basis.from_json(states.part(text).values) for text, basis in bases.items()}
    return DesignSpec(formula, Reader(source.roles, source.saved_kinds, weights), learnt, levels)


def _levels(saved: State) -> dict[str, list[str]]:
    levels = {text: saved.part("levels").texts(text) for text in saved.part("levels").values}
    for text, codes in saved.part("codes").values.items() if saved.has("codes") else ():
        require(all(type(code) in (int, float, str) for code in codes.values()), "codes")
        levels[text] = [CodeLabel(name, codes[name]) if name in codes else name for name in levels[text]]
    return levels


def restored_tally(saved: State, reader: Reader) -> Tally:
    read, missing = saved.count("read", low=1), saved.part("missing")
    used, (lightest, heaviest) = saved.count("used", low=1, high=read), saved.vector("weight_range", 2).tolist()
    lowest, highest = (saved.vector(name, len(reader.numeric)) for name in ("lowest", "highest"))
    require((lowest <= highest).all() and 0 < lightest <= heaviest, "ranges")
    return Tally(
        read=read,
        used=used,
        missing={name: missing.count(name, high=read - used) for name in missing.values},
        weightless=saved.count("weightless", high=read - used),
        lowest=lowest,
        highest=highest,
        total_weight=saved.number("total_weight", low=sys.float_info.min),
        log_weight=saved.number("log_weight"),
        weight_range=(lightest, heaviest),
        **{name: saved.count(name, high=read - used) for name in ("excluded", "undecided") if saved.has(name)},
    )
