"""A value for each row of the data: what `augment` and `influence` return."""

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.reader import Rows
from fitline.fit.additive.fit import Additive
from fitline.fit.additive.penalized import with_hat_values
from fitline.fit.capabilities import Coefficients, Linearisation, RobustWeights, with_leverage
from fitline.fit.least_squares import LeastSquares
from fitline.fit.model import Model
from fitline.fit.residuals import Linearised, Residuals, weighted
from fitline.fit.spread.fit import spread_of
from fitline.inference.influence import Influence, leverage


def influence_of(fit: Linearisation, found: Linearised) -> Influence:
    return _influence(fit, found, leverage(found.basis), fit.effective_rank)


def _influence(fit: Coefficients, found: Residuals, hat: Vector, rank: float) -> Influence:
    return Influence(
        pearson=found.pearson,
        deviance=found.deviance,
        hat=hat,
        sigma=fit.sigma,
        rank=rank,
        df=fit.df_residual,
        known_sigma=not fit.family.normal,
    )


def augmented(fit: Model) -> dict[str, Vector]:
    """Broom's columns, as far as the model has them."""
    able = fit if isinstance(fit, Additive) else with_leverage(fit)
    return _with_influence(able) if able else _with_residuals(fit)


def _with_residuals(fit: Model) -> dict[str, Vector]:
    names, spread = [".fitted", ".resid"], spread_of(fit)
    if isinstance(fit, RobustWeights):
        names.append(".weight")
    elif spread:
        names.append(".std_resid")

    def fill(rows: Rows, out: Matrix) -> None:
        out[0] = fit.spec.response(rows.scope)
        weights = spread.weights(spread.keys(rows.scope)) if spread else rows.weights
        out[1] = fit.residuals(rows)
        out[0] -= out[1]
        if isinstance(fit, RobustWeights):
            out[2] = fit.robust_weights(weighted(out[1], weights))
        elif spread:
            out[2] = weighted(out[1], weights) / fit.sigma

    return dict(zip(names, fit.per_input_row(len(names), fill), strict=True))


def _measured(fit: Linearisation | Additive, rows: Rows) -> tuple[Residuals, Influence]:
    if isinstance(fit, Additive):
        found, hat = with_hat_values(fit, rows)
        return found, _influence(fit, found, hat, fit.edf)
    found = fit.linearised(rows)
    return found, influence_of(fit, found)


def _with_influence(fit: Linearisation | Additive) -> dict[str, Vector]:
    measures = {".hat": "hat", ".sigma": "sigma_without", ".cooksd": "cooks_distance", ".std_resid": "standardized"}
    if not isinstance(fit, LeastSquares):
        del measures[".sigma"]

    def fill(rows: Rows, out: Matrix) -> None:
        found, influence = _measured(fit, rows)
        np.subtract(found.observed, found.residuals, out=out[0])
        out[1] = found.residuals
        for at, measure in enumerate(measures.values(), 2):
            out[at] = getattr(influence, measure)

    values = fit.per_input_row(2 + len(measures), fill, 4 * fit.rank + 40)
    return dict(zip([".fitted", ".resid", *measures], values, strict=True))


def influence_measures(fit: LeastSquares) -> dict[str, Vector]:
    directions = fit.solution.directions[fit.solution.kept]
    directions = directions / np.linalg.norm(directions, axis=1)[:, None]
    terms = [f"dfbetas_{name}" for name, kept in zip(fit.spec.names, fit.solution.kept, strict=True) if kept]

    def fill(rows: Rows, out: Matrix) -> None:
        found = fit.linearised(rows)
        influence = influence_of(fit, found)
        out[0], out[1], out[2] = influence.studentized, influence.dffits, influence.covratio
        np.multiply(np.dot(directions, found.basis), influence.pull, out=out[3:])

    values = fit.per_input_row(3 + len(terms), fill, 4 * fit.rank + 40)
    return dict(zip(["student_resid", "dffits", "covratio", *terms], values, strict=True))
