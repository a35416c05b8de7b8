"""Least squares on subsets of the terms, from the triangle alone."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, product
from typing import Any

import numpy as np

from fitline.analysis.selection.submodels import Submodels
from fitline.arrays import Indices, Mask, Vector
from fitline.design.coding import code_terms
from fitline.design.formula.terms import expand
from fitline.design.spec import DesignSpec
from fitline.fit.least_squares import LeastSquares
from fitline.inference.goodness import log_likelihood, squares
from fitline.linalg.solution import Solution

ALIASED = 1e-9  # the share of a column that may remain, after rotations, when others explain it


def has_fixed_columns(models: Submodels) -> bool:
    """Whether every submodel has some of the fit's own columns. A factor's coding may depend on the other terms."""
    spec, first = models.fit.spec, int(models.fit.spec.formula.intercept)
    for at, (needed, term) in enumerate(zip(models.needs, spec.formula.terms, strict=True)):
        smallest = replace(spec.formula, terms=(*compress(spec.formula.terms, needed), term))
        if len(code_terms(smallest, spec.levels)[-1].columns) != len(spec.terms[first + at].columns):
            return False
    return True


def subset_measures(fit: LeastSquares, masks: Mask) -> dict[str, Any]:
    """For each row of `masks`, the measures of the fit with those terms."""
    tally, triangle, size = fit.tally, fit.solution.triangle, fit.spec.size
    rss, rank = _residual_squares(fit, masks)
    rss[np.sqrt(rss) <= triangle.rounding[size]] = 0
    about_mean = squares(triangle.r, size, fit.spec.formula.intercept, triangle.rounding[size]).about_mean
    if fit.spec.formula.offsets:  # the triangle has only the response less those
        about_mean = np.nan
    r_squared = 1 - rss / (about_mean or np.nan)
    if fit.spec.formula.intercept:  # which alone explains nothing, whatever the rounding
        r_squared[(rank == 1) & np.isfinite(r_squared)] = 0
    return {
        "r_squared": r_squared,
        "rmse": np.sqrt(rss / tally.total_weight),
        "log_lik": log_likelihood(rss, tally.used, tally.log_weight),
        "df": rank,
        "parameters": rank + 1,
    }


def _residual_squares(fit: LeastSquares, masks: Mask) -> tuple[Vector, Indices]:
    """The terms are decided in turn, and models that agree so far share a triangle of the columns to come.

    To take a term is to cut off its rows and columns. To leave it is to cut off its columns and factorise again.
    """
    triangle, first = fit.solution.triangle, int(fit.spec.formula.intercept)
    terms = fit.spec.terms[first:]
    # The triangles multiply as they shrink, so the terms that are no choice, and then the widest, go first.
    order = sorted(range(len(terms)), key=lambda at: (not masks[:, at].all(), -len(terms[at].columns)))
    columns = [at for term in order for at in terms[term].columns] + [fit.spec.size]
    states = np.array([np.linalg.qr(triangle.r[first:, columns], mode="r")])
    negligible = np.zeros(len(triangle.r))
    if fit.aliased.any():
        negligible = ALIASED * np.linalg.norm(triangle.r, axis=0) + triangle.rounding
    state_of, ranks = np.zeros(len(masks), np.intp), np.array([first])
    for term in order:
        branches, state_of = np.unique(masks[:, term] * len(states) + state_of, return_inverse=True)
        leaving, taking = branches[branches < len(states)], branches[branches >= len(states)] - len(states)
        left = np.linalg.qr(states[leaving, :, len(terms[term].columns) :], mode="r")
        taken, taken_ranks = states[taking], ranks[taking]
        for at in terms[term].columns:
            aliased = np.abs(taken[:, 0, 0]) <= negligible[at]
            if aliased.any():
                taken[aliased, 1:, 1:] = np.linalg.qr(taken[aliased, :, 1:], mode="r")
            taken, taken_ranks = taken[:, 1:, 1:], taken_ranks + ~aliased
        states, ranks = np.concatenate([left, taken]), np.concatenate([ranks[leaving], taken_ranks])
    return states[state_of, 0, 0] ** 2, ranks[state_of]


def subset_fit(models: Submodels, mask: Mask) -> LeastSquares:
    """The submodel of a fit whose rows cannot be read again."""
    fit = models.fit
    assert isinstance(fit, LeastSquares)
    whole, formula = fit.spec, expand(models.formula_on_same_rows(mask), ())
    used = {node.text for node in formula.variables}
    levels = {text: names for text, names in whole.levels.items() if text in used}
    spec = DesignSpec(formula, whole.reader, whole.learnt, levels)
    # An interaction's parts follow the order in which the formula first names them, which may now be another.
    position = {key: at for at, key in enumerate(_column_keys(whole))}
    columns = [position[key] for key in _column_keys(spec)] + list(range(whole.size, whole.width))
    triangle = fit.solution.triangle.combined(np.eye(whole.width)[:, columns])
    return replace(fit, spec=spec, least_squares=Solution.of(triangle, spec.size), row_sample=None, errors=None)


def _column_keys(spec: DesignSpec) -> Iterator[frozenset[tuple[str, str]]]:
    for term in spec.terms:
        parts = [[(part.variable.text, suffix) for suffix in part.suffixes] for part in reversed(term.parts)]
        yield from map(frozenset, product(*parts))
