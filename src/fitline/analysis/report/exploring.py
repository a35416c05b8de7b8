"""The points that the explorer starts from."""

from typing import Any

import numpy as np
from scipy import special

from fitline.errors import ModelError
from fitline.fit.least_squares import LeastSquares

MOST_POINTS = 400
ROOM = 200  # for the points that a reader adds


def starting_points(fit: LeastSquares) -> dict[str, Any]:
    spec = fit.spec
    if not spec.formula.intercept or spec.size != 2 or spec.levels or spec.formula.offsets or spec.reader.weights:
        raise ModelError("The explorer shows an unweighted straight line on one numeric predictor, as in y ~ x.")
    if fit.rank < 2 or fit.df_residual < 1:
        raise ModelError("The explorer needs three rows or more, and a predictor that varies.")
    work = fit.verified() if fit.tally.used <= MOST_POINTS else fit.verified().thinned(MOST_POINTS)
    [node] = spec.formula.variables
    at, x, y = work.per_row(lambda rows: [rows.scope.indices, rows.scope.finite(node)[0], spec.response(rows.scope)])
    return {
        "x": x.tolist(),
        "y": y.tolist(),
        "rows": work.source.row_numbers(at).tolist(),
        "xName": node.text.strip("`"),
        "yName": spec.formula.response.text.strip("`"),
        "total": fit.tally.used,
        "critical": special.stdtrit(np.arange(1, len(x) + ROOM), 0.975).round(6).tolist(),  # from 1 degree of freedom
    }
