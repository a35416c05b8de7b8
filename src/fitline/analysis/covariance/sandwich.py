"""Standard errors that do not assume one common variance, or independent rows."""

from dataclasses import replace
from numbers import Integral
from operator import add
from typing import Any

import numpy as np
from scipy.linalg import rq

from fitline.analysis.covariance import bootstrap, clusters, serial
from fitline.analysis.covariance.meat import Meat, lacks_a_direction, lone_rows
from fitline.arrays import Matrix, Vector
from fitline.design.reader import Rows
from fitline.errors import ModelError, OptionError, check_choice
from fitline.fit.capabilities import Likelihood, Linearisation, with_leverage
from fitline.fit.least_squares import LeastSquares
from fitline.fit.model import Model
from fitline.fit.passes.keys import with_key
from fitline.inference.influence import leverage
from fitline.inference.other_errors import Errors
from fitline.linalg.block import self_products
from fitline.spelling import option, option_name, profile_intervals, spelled

_TAKES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["classical", "HC0", "HC1", "HC2", "HC3"], ()),
    "HAC": ("lags", "order"),
    "cluster": ("by",),
    "CR1": ("by",),
    "bootstrap": ("seed", "replicates"),
}
KINDS = tuple(_TAKES)


def with_errors(fit: Model, kind: str, **given: Any) -> Linearisation:
    if (fitted := with_leverage(fit)) is None:
        raise OptionError(f"Other standard errors do not apply to {fit.title}.")
    kind = "cluster" if str(kind).upper() == "CR2" else kind
    kind = next((known for known in KINDS if known.lower() == str(kind).lower()), kind)
    check_choice("The kind of errors", kind, KINDS)
    given = {name: value for name, value in given.items() if value is not None}
    if strays := sorted(given.keys() - _TAKES[kind]):
        owner = next(other for other, names in _TAKES.items() if strays[0] in names)
        named = spelled("by", "--cluster") if strays[0] == "by" else option_name(strays[0])
        raise OptionError(f"{named} belongs to {owner} errors, not to {kind}.")
    for name in given.keys() & {"lags", "seed", "replicates"}:
        if not isinstance(given[name], Integral) or given[name] < 0:
            raise OptionError(f"{option_name(name)} must be a whole number of zero or more, not {given[name]!r}.")
        given[name] = int(given[name])
    if kind == "classical":
        return replace(fitted, errors=None)
    if isinstance(fitted, Likelihood) and fitted.penalized:
        raise ModelError(
            "Other standard errors come from the residuals, which are near zero just where Firth's penalty is "
            f"needed, so they would be far too small. Use {profile_intervals()}, or fit without "
            f"{option('firth', True)}."
        )
    if not (fitted.sigma > 0 and fitted.df_residual):
        raise ModelError("The fit is exact, to within rounding, so there are no standard errors or tests.")
    work = replace(fitted.verified(), errors=None)
    if "by" in _TAKES[kind]:
        if "by" not in given:
            raise OptionError(
                f"Clustered errors need to know each row's cluster, as in {option('by', 'plot', flag='--cluster')}."
            )
        work, given["by"] = with_key(work, "groups", given["by"])
        meat = (clusters.plain if kind == "CR1" else clusters.adjusted)(work, given["by"])
    elif kind == "HAC":
        if "order" in given:
            work, given["order"] = with_key(work, "order", given["order"])
        order = given.get("order")
        meat = serial.newey_west(work, given["lags"], order) if "lags" in given else serial.cosine_series(work, order)
    elif kind == "bootstrap":
        given.setdefault("seed", 0)
        meat = bootstrap.covariance(work, given["seed"], given.get("replicates", bootstrap.REPLICATES))
    else:
        meat = _uneven(work, kind)
    values, vectors = np.linalg.eigh(meat.products)
    # What is left of a direction that the meat lacks is rounding, and would pass for a tiny standard error.
    values[values < 1e-14 * len(values) * values.max()] = 0
    root = rq(vectors * np.sqrt(values), mode="r", check_finite=False)  # a triangle takes half the room in a file
    options = {"kind": kind, **given}
    errors = Errors(np.ascontiguousarray(root), meat.df, meat.label, options, lone=meat.lone, freedom=meat.freedom)
    return replace(fitted, source=work.source, errors=errors)


def _uneven(fit: Linearisation, kind: str) -> Meat:
    """White's (1980) estimate, and the corrections of MacKinnon and White (1985)."""

    def step(rows: Rows) -> Matrix:
        if kind in ("HC0", "HC1") and isinstance(fit, LeastSquares):  # its factors' columns need not be filled in
            block = fit.shifted_block(rows)
            scores: Vector = fit.residuals_of(block) * (1.0 if rows.weights is None else rows.weights)
            return fit.solution.products(block.holding(fit.spec.size, 0.0, scores**2))[:-1, :-1]
        found = fit.linearised(rows)
        scaled = found.pearson
        if kind in ("HC2", "HC3"):
            free = 1 - leverage(found.basis)
            free[free == 0] = np.inf
            scaled = scaled / (free if kind == "HC3" else np.sqrt(free))
        return self_products(np.multiply(found.basis, scaled, out=found.basis))

    products = fit.fold(step, add, fit.rank) * (fit.tally.used / fit.df_residual if kind == "HC1" else 1)
    lone = lone_rows(fit) if lacks_a_direction(products) else np.zeros((fit.rank, 0))
    return Meat(products, fit.df, f"robust to uneven variance ({kind})", lone)
