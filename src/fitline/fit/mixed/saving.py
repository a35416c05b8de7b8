"""The random effects in a saved model. Their groups' labels are kept, and no rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from fitline.arrays import Matrix
from fitline.data.forks import require_threads
from fitline.design.reader import Tally
from fitline.design.spec import DesignSpec
from fitline.errors import DataError
from fitline.fit.mixed.factors import Factor, factors_of
from fitline.fit.mixed.fit import GroupEffects, Mixed
from fitline.fit.mixed.joint import JointPrecision
from fitline.fit.mixed.labels import is_text
from fitline.fit.saving.state import State, require
from fitline.inference.satterthwaite import Satterthwaite

_INTEGERS = [pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64]
_KEY_TYPES: dict[str, Any] = {
    "text": pl.String,
    "logical": pl.Boolean,
    "float32": pl.Float32,
    "float64": pl.Float64,
    "date": pl.Date,
    "time": pl.Time,
    **{dtype.__name__.lower(): dtype for dtype in _INTEGERS},
    **{f"datetime[{unit}]": pl.Datetime(unit) for unit in ("ms", "us", "ns")},
    **{f"instant[{unit}]": pl.Datetime(unit, "UTC") for unit in ("ms", "us", "ns")},
    **{f"duration[{unit}]": pl.Duration(unit) for unit in ("ms", "us", "ns")},
}


def mixed_state(fit: Mixed) -> dict[str, Any]:
    state = {
        "log_lik": fit.log_lik,
        "groups": [_group_state(group) for group in fit.groups],
        "joint": None if fit.joint is None else _joint_state(fit.joint),
        "notes": list(fit.design_notes),
        "label_codes": fit.label_codes,
    }
    if not fit.family.normal:
        with suppress(DataError):  # the rows may be gone
            state["mean_response"] = fit.mean_response
    return state


def restored_mixed(state: State, spec: DesignSpec, tally: Tally, rank: int) -> dict[str, Any]:
    require_threads()
    factors, saved = {factor.name: factor for factor in factors_of(spec, tally)}, state.parts("groups")
    require(sorted(one.text("name") for one in saved) == sorted(factors), "groups")
    groups = [_restored_group(one, factors[one.text("name")], tally, rank) for one in saved]
    joint = _restored_joint(state.part("joint"), groups) if len(groups) > 1 else None
    return {"groups": groups, "joint": joint, "design_notes": state.texts("notes"), "log_lik": state.number("log_lik")}


def remembered_mixed(state: State) -> dict[str, Any]:
    columns = {name: state.part("label_codes").part(name) for name in state.part("label_codes").values}
    codes = {name: {label: one.text(label) for label in one.values} for name, one in columns.items()}
    found: dict[str, Any] = {"label_codes": codes}
    if state.has("mean_response"):
        found["mean_response"] = state.number("mean_response", low=0)
    return found


def restored_sigma(state: State) -> float:
    sigma = state.number("sigma", low=0)
    require(0 < sigma * sigma < np.inf, "sigma")
    return sigma


def freedom_state(freedom: Satterthwaite) -> dict[str, Any]:
    return {"parameters": len(freedom.drifts), "drifts": flat(freedom.drifts), "df": float(freedom.df)}


def restored_freedom(state: State, rank: int) -> Satterthwaite:
    drifts, df = shaped(state, "drifts", state.count("parameters"), rank, rank), state.number("df", finite=False)
    require(df > 0, "df")
    return Satterthwaite(drifts, df)


def flat(array: Matrix) -> Matrix:
    """As a matrix, which is saved as bytes."""
    return np.asarray(array, float).reshape(1, -1)


def shaped(state: State, name: str, *shape: int) -> Matrix:
    return state.matrix(name, (1, int(np.prod(shape)))).reshape(shape)


def _group_state(group: GroupEffects) -> dict[str, Any]:
    arrays = {name: flat(getattr(group, name)) for name in ("root", "gram", "effects", "uncertainty", "pulls")}
    return {
        "name": group.factor.name,
        "centre": group.factor.centre,
        "keys": [_key_state(column) for column in group.keys],
        "counts": group.counts.astype(int),
        **arrays,
    }


def _restored_group(state: State, factor: Factor, tally: Tally, rank: int) -> GroupEffects:
    width, levels = factor.width, state.length("counts")
    columns = zip(factor.groups, state.parts("keys"), strict=True)
    keys = pl.DataFrame([_restored_key(node.name, column, levels) for node, column in columns])
    counts, gram = state.counts("counts", levels, low=1, high=tally.used), shaped(state, "gram", width, width)
    require(levels > 1 and keys.n_unique() == levels and counts.sum() == tally.used, "keys")
    uncertainty, centre = shaped(state, "uncertainty", width, width, levels), state.vector("centre", width)
    require(gram.diagonal().min() > 0 and uncertainty.diagonal().min() >= 0, "variances")
    factor = replace(factor, centre=centre)
    require(np.isfinite(factor.uncentring).all(), "centre")
    return GroupEffects(
        factor=factor,
        keys=keys,
        counts=counts.astype(float),
        root=shaped(state, "root", width, width),
        gram=gram,
        effects=shaped(state, "effects", width, levels),
        uncertainty=uncertainty,
        pulls=shaped(state, "pulls", rank, width, levels),
    )


def _key_state(column: pl.Series) -> dict[str, Any]:
    name = next((name for name, dtype in _KEY_TYPES.items() if dtype == column.dtype), "text")
    if name != "text":
        return {"type": name, "values": column.to_physical().to_list()}
    order = column.dtype.categories.to_list() if isinstance(column.dtype, pl.Enum) else None
    labels = column.to_list() if is_text(column) else list(map(str, column))
    # A category that no fitted row has is none of the model's business.
    return {"type": name, "values": labels, "order": order and list(filter(set(labels).__contains__, order))}


def _restored_key(name: str, state: State, levels: int) -> pl.Series:
    dtype, values = _KEY_TYPES[state.text("type", _KEY_TYPES)], state.values.get("values")
    require(isinstance(values, list) and len(values) == levels, "values")
    physical = pl.Series(dtype=dtype).to_physical().dtype
    if physical.is_float():
        values = state.vector("values", levels, finite=False)
    try:
        column = pl.Series(name, values, physical).cast(pl.Enum(state.texts("order")) if state.has("order") else dtype)
    except pl.exceptions.PolarsError as error:
        raise ValueError(name) from error
    require(not column.has_nulls() and not column.dtype.is_nested(), "values")
    return column


def _joint_state(joint: JointPrecision) -> dict[str, Any]:
    own = [{"root": flat(root), "precision": flat(joint.blocks[at, at])} for at, root in enumerate(joint.roots)]
    pairs = [
        {"first": joint.meetings[pair][0], "second": joint.meetings[pair][1], "precision": flat(joint.blocks[pair])}
        for pair in combinations(range(len(joint.names)), 2)
    ]
    return {"names": list(joint.names), "own": own, "pairs": pairs}


def _restored_joint(state: State, groups: Sequence[GroupEffects]) -> JointPrecision:
    names, shapes = state.texts("names"), {group.factor.name: group.effects.shape for group in groups}
    require(set(names) == shapes.keys(), "names")
    widths, levels = zip(*(shapes[name] for name in names), strict=True)
    roots, blocks, meetings = [], {}, {}
    for at, own in zip(range(len(names)), state.parts("own"), strict=True):
        roots.append(shaped(own, "root", widths[at], widths[at]))
        blocks[at, at] = shaped(own, "precision", widths[at], widths[at], levels[at])
    for (a, b), pair in zip(combinations(range(len(names)), 2), state.parts("pairs"), strict=True):
        count = pair.length("first")
        first, second = (
            pair.counts("first", count, high=levels[a] - 1),
            pair.counts("second", count, high=levels[b] - 1),
        )
        distinct = [len(np.unique(codes)) for codes in (first, second, first * levels[b] + second)]
        require(distinct == [levels[a], levels[b], count], "pairs")
        meetings[a, b], blocks[a, b] = (first, second), shaped(pair, "precision", widths[a], widths[b], count)
    joint = JointPrecision(names=names, roots=roots, meetings=meetings, blocks=blocks)
    require(np.isfinite(joint.factored.log_determinant), "precision")
    return joint
