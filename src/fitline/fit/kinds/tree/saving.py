"""A tree and its pruning table from their saved values."""

import numpy as np

from fitline.design.spec import DesignSpec
from fitline.fit.partition.fit import Pruning, predictor_terms
from fitline.fit.partition.nodes import Cut, Fork, LevelSets, Node
from fitline.fit.saving.state import State, require


def restored_node(saved: State, spec: DesignSpec) -> Node:
    rows = saved.count("rows", low=1)
    fork = _fork(saved.part("fork"), spec) if saved.has("fork") else None
    require(fork is None or fork.left.rows + fork.right.rows == rows, "rows")
    return Node(rows=rows, mean=saved.number("mean"), squares=saved.number("squares", low=0), fork=fork)


def _fork(saved: State, spec: DesignSpec) -> Fork:
    return Fork(
        split=_split(saved.part("split"), spec),
        gain=saved.number("gain", low=0),
        complexity=saved.number("complexity", low=0),
        left=restored_node(saved.part("left"), spec),
        right=restored_node(saved.part("right"), spec),
    )


def _split(saved: State, spec: DesignSpec) -> Cut | LevelSets:
    terms = predictor_terms(spec)
    variable = saved.count("variable", high=len(terms) - 1)
    levels = spec.levels.get(terms[variable].text)
    if levels is None:
        return Cut(variable, at=saved.number("at"), gap=saved.number("gap", low=0))
    left, right = (saved.counts(side, saved.length(side), high=len(levels) - 1) for side in ("left", "right"))
    require(len(left) and len(right) and not np.isin(left, right).any(), "levels")
    return LevelSets(variable, left=left, right=right)


def restored_pruning(saved: State) -> Pruning:
    count = saved.length("leaves")
    require(count, "leaves")
    shares = {name: saved.vector(name, count, finite=False) for name in ("cp", "error", "cv_error", "cv_std_error")}
    return Pruning(leaves=saved.counts("leaves", count, low=1), **shares)


def restored_factors(saved: State, name: str, spec: DesignSpec) -> tuple[str, ...]:
    terms = predictor_terms(spec)
    texts = tuple(terms[at].text for at in saved.counts(name, saved.length(name), high=len(terms) - 1))
    require(all(text in spec.levels for text in texts), name)
    return texts
