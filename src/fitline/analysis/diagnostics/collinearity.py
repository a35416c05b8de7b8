"""Variance inflation factors, generalized to terms of several columns (Fox and Monette 1992)."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Matrix
from fitline.design.coding import CodedTerm
from fitline.errors import ModelError
from fitline.fit.capabilities import (
    LinearPredictor,
)


def inflation(fit: LinearPredictor, among: Sequence[CodedTerm] | None = None) -> dict[str, Any]:
    """`adjusted` is the factor by which a term's standard errors grow, which compares across terms.

    With `among`, the model's other terms are left out.
    """
    if fit.aliased.any():
        raise ModelError(f"Variance inflation is infinite here: {fit.notes()[0]} Drop it, and fit again.")
    first, terms = int(fit.spec.formula.intercept), [term for term in among or fit.spec.terms if term.parts]
    if not terms:
        raise ModelError("The model has no predictor, so it has no variance inflation.")
    roots = fit.design_root()[first:]
    design = lapack.dtrtri(np.linalg.qr(roots.T / np.linalg.norm(roots, axis=1), mode="r"))[0].T
    root = np.asarray(np.linalg.qr(design[:, [at - first for term in terms for at in term.columns]], mode="r"))
    inverse = lapack.dtrtri(root)[0]
    own = [slice(*ends) for ends in pairwise(accumulate((len(term.columns) for term in terms), initial=0))]
    logs = np.array([_log_volume(root[:, columns]) + _log_volume(inverse[columns].T) for columns in own])
    df = np.array([len(term.columns) for term in terms])
    with np.errstate(over="ignore"):
        return {
            "term": [term.label for term in terms],
            "vif": np.exp(2 * logs),
            "df": df,
            "adjusted": np.exp(logs / df),
        }


def _log_volume(columns: Matrix) -> float:
    return float(np.log(np.abs(np.asarray(np.linalg.qr(columns, mode="r")).diagonal())).sum())
