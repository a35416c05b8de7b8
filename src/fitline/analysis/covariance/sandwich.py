"""Standard errors that do not assume one common variance, or independent rows."""

from dataclasses import replace
from numbers import Integral
from operator import add
from typing import Any

import numpy as np
from scipy.linalg import rq

from fitline.analysis.covariance import bootstrap
from fitline.arrays import Matrix, Vector
from fitline.design.reader import Rows
from fitline.errors import ModelError, OptionError, check_choice, counted
from fitline.fit.capabilities import (
    Errors,
)
from fitline.fit.least_squares import LeastSquares
from fitline.fit.model import Model
from fitline.fit.passes.keys import group_sums, in_order, with_key
from fitline.inference.influence import leverage
from fitline.linalg.block import self_products
from fitline.linalg.lagged import Lagged

FEW_CLUSTERS = 20  # with fewer, clustered intervals cover less often than they claim (Cameron and Miller 2015)
MOST_LAGS = 2000
_TAKES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["classical", "HC0", "HC1", "HC2", "HC3"], ()),
    "HAC": ("lags", "order"),
    "cluster": ("by",),
    "bootstrap": ("seed", "replicates"),
}
KINDS = tuple(_TAKES)


def with_errors(fit: Model, kind: str, **given: Any) -> LeastSquares:
    if not isinstance(fit, LeastSquares):
        raise OptionError(f"Other standard errors do not apply to {fit.title}.")
    kind = next((known for known in KINDS if known.lower() == str(kind).lower()), kind)
    check_choice("The kind of errors", kind, KINDS)
    given = {name: value for name, value in given.items() if value is not None}
    if strays := sorted(given.keys() - _TAKES[kind]):
        owner = next(other for other, names in _TAKES.items() if strays[0] in names)
        raise OptionError(f"{strays[0]} belongs to {owner} errors, not to {kind}.")
    for name in given.keys() & {"lags", "seed", "replicates"}:
        if not isinstance(given[name], Integral) or given[name] < 0:
            raise OptionError(f"{name} must be a whole number of zero or more, not {given[name]!r}.")
        given[name] = int(given[name])
    if kind == "classical":
        return replace(fit, errors=None)
    if not fit.solution.rss:
        raise ModelError(fit.notes()[-1])
    work, df = replace(fit.verified(), errors=None), fit.df_residual
    if kind == "cluster":
        if "by" not in given:
            raise OptionError("Clustered errors need to know each row's cluster, as in by='plot'.")
        work, given["by"] = with_key(work, "groups", given["by"])
        meat, clusters = _clustered(work, given["by"])
        df, label = clusters - 1, f"clustered by {given['by'].strip('()')}, in {clusters:,} clusters"
        if clusters < FEW_CLUSTERS:
            label += ", which are few enough to make them uncertain"
    elif kind == "HAC":
        if "order" in given:
            work, given["order"] = with_key(work, "order", given["order"])
        lags = given.setdefault("lags", int(4 * (fit.tally.used / 100) ** (2 / 9)))  # Newey and West 1994
        meat = _autocorrelated(work, lags, given.get("order"))
        label = f"Newey and West's (HAC), with {counted(lags, 'lag')} in the order of {given.get('order', 'the rows')}"
    elif kind == "bootstrap":
        given.setdefault("seed", 0)
        meat, label = bootstrap.covariance(work, given["seed"], given.get("replicates", bootstrap.REPLICATES))
    else:
        meat, label = _uneven(work, kind), f"robust to uneven variance ({kind})"
    values, vectors = np.linalg.eigh(meat)
    # What is left of a direction that the meat lacks is rounding, and would pass for a tiny standard error.
    values[values < 1e-14 * len(values) * values.max()] = 0
    root = rq(vectors * np.sqrt(values), mode="r", check_finite=False)  # a triangle takes half the room in a file
    errors = Errors(np.ascontiguousarray(root), df, label, {"kind": kind, **given})
    return replace(fit, source=work.source, errors=errors)


def _scores(fit: LeastSquares, rows: Rows) -> Matrix:
    found = fit.linearised(rows)
    return np.multiply(found.basis, found.pearson, out=found.basis)


def _uneven(fit: LeastSquares, kind: str) -> Matrix:
    """White's (1980) estimate, and the corrections of MacKinnon and White (1985)."""

    def unweighted(rows: Rows) -> Matrix:
        block = fit.shifted_block(rows)
        scores: Vector = fit.residuals_of(block) * (1.0 if rows.weights is None else rows.weights)
        return fit.solution.products(block.holding(fit.spec.size, 0.0, scores**2))[:-1, :-1]

    def by_leverage(rows: Rows) -> Matrix:
        found = fit.linearised(rows)
        free = 1 - leverage(found.basis)
        if not free.all():
            [row] = fit.source.row_numbers(rows.scope.indices[free == 0][:1])
            raise ModelError(
                f"{kind} errors are undefined here, since row {row} alone decides a coefficient (its leverage is 1). "
                "Use HC1, or leave out the term or level that rests on that row."
            )
        scaled = found.pearson / (free if kind == "HC3" else np.sqrt(free))
        return self_products(np.multiply(found.basis, scaled, out=found.basis))

    meat = fit.fold(by_leverage, add, fit.rank) if kind in ("HC2", "HC3") else fit.fold(unweighted, add)
    return np.asarray(meat * (fit.tally.used / fit.df_residual if kind == "HC1" else 1))


def _clustered(fit: LeastSquares, by: str) -> tuple[Matrix, int]:
    sums = group_sums(fit, by, lambda rows: _scores(fit, rows), fit.rank)[1:]
    clusters = sums.shape[1]
    if clusters < 2:
        raise ModelError(f"Clustered errors need at least two clusters, but {by.strip('()')} has one value.")
    meat = self_products(sums) * clusters / (clusters - 1) * (fit.tally.used - 1) / fit.df_residual
    if np.trace(meat) < 1e-16 * fit.sigma**2:
        raise ModelError(f"The model fits each level of {by.strip('()')} by itself, so clustered errors would be zero.")
    return meat, clusters


def _autocorrelated(fit: LeastSquares, lags: int, order: str | None) -> Matrix:
    """Bartlett weights, with no prewhitening and the correction for degrees of freedom that HC1 has."""
    if lags >= min(fit.tally.used, MOST_LAGS):
        raise OptionError(f"lags must be below {min(fit.tally.used, MOST_LAGS):,} here, not {lags:,}.")
    kernel = 1 - np.arange(lags + 1)[None] / (lags + 1)
    kernel[0, 0] = 0.5  # the transpose adds the other half
    if order is None:
        half = fit.fold(lambda rows: Lagged.of(_scores(fit, rows), kernel), Lagged.merge, fit.rank).sums[0]
    elif fit.source.streamed:
        raise OptionError("Streamed rows cannot be sorted. Put them in order first, and leave out order=.")
    else:
        half = Lagged.of(in_order(fit, order, lambda rows: _scores(fit, rows))[0], kernel).sums[0]
    return np.asarray((half + half.T) * fit.tally.used / fit.df_residual)
