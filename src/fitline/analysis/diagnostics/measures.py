"""A value for each row of the data: what `augment` and `influence` return."""

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.reader import Rows
from fitline.fit.design_fit import LinearFit
from fitline.fit.kinds.rlm import RobustFit
from fitline.fit.model import Linearised, Model, weighted
from fitline.inference.influence import Influence, leverage

# The kinds that are a weighted least-squares fit near their solution, so that leverage means something.
WITH_LEVERAGE = ("lm", "glm", "nls")


def influence_of(fit: Model, found: Linearised) -> Influence:
    hat = leverage(found.basis)
    return Influence(found.pearson, found.deviance, hat, fit.sigma, fit.rank, fit.df_residual, fit.kind == "glm")


def augmented(fit: Model) -> dict[str, Vector]:
    """Broom's columns, as far as they apply to the kind."""
    names = [".fitted", ".resid"]
    if isinstance(fit, RobustFit):
        names.append(".weight")
    measures = {".hat": "hat", ".sigma": "sigma_without", ".cooksd": "cooks_distance", ".std_resid": "standardized"}
    if fit.kind != "lm":
        del measures[".sigma"]

    def plain(rows: Rows, out: Matrix) -> None:
        out[0] = fit.spec.response(rows.scope)
        out[1] = fit.residuals(rows)
        out[0] -= out[1]
        if isinstance(fit, RobustFit):
            out[2] = fit.robust_weights(weighted(out[1], rows.weights))

    def with_leverage(rows: Rows, out: Matrix) -> None:
        found = fit.linearised(rows)
        np.subtract(found.observed, found.residuals, out=out[0])
        out[1], influence = found.residuals, influence_of(fit, found)
        for at, measure in enumerate(measures.values(), 2):
            out[at] = getattr(influence, measure)

    if fit.kind not in WITH_LEVERAGE:
        return dict(zip(names, fit.per_input_row(len(names), plain), strict=True))
    values = fit.per_input_row(2 + len(measures), with_leverage, 4 * fit.rank + 40)
    return dict(zip([*names, *measures], values, strict=True))


def influence_measures(fit: LinearFit) -> dict[str, Vector]:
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
