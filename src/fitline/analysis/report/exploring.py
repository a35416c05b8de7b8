"""The points that the explorer starts from."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fitline.arrays import Vector
from fitline.data.columns import IN_DAYS
from fitline.data.sources.views import Subset
from fitline.design.formula.nodes import Call, Name, Node, Prefixed
from fitline.design.reader import Rows
from fitline.design.spec import DesignSpec
from fitline.errors import ModelError
from fitline.fit.least_squares import LeastSquares

MOST_POINTS = 400
ROOM = 200  # for the points that a reader adds


def starting_points(fit: LeastSquares) -> dict[str, Any]:
    spec = fit.spec
    if obstacle := _obstacle(spec):
        raise ModelError(f"The explorer shows an unweighted straight line on one numeric predictor, but {obstacle}.")
    if fit.rank < 2 or fit.df_residual < 1:
        raise ModelError("The explorer needs three rows or more, and a predictor that varies.")
    work = fit.verified() if fit.tally.used <= MOST_POINTS else _sample(fit.verified())
    [[node]] = spec.formula.terms
    at, x, y = work.per_row(partial(_points, spec))
    return {
        "x": _variable(spec, node, x, spec.precision[1]),
        "y": _variable(spec, spec.formula.response, y, spec.precision[spec.size]),
        "rows": work.source.row_numbers(at).tolist(),
        "total": fit.tally.used,
        "critical": special.stdtrit(np.arange(1, len(x) + ROOM), 0.975).round(6).tolist(),  # from 1 degree of freedom
    }


def _points(spec: DesignSpec, rows: Rows) -> list[NDArray[Any]]:
    """The rows' positions, x and y."""
    [[node]] = spec.formula.terms
    return [rows.scope.indices, rows.scope.finite(node)[0], spec.response(rows.scope)]


def _sample(fit: LeastSquares) -> LeastSquares:
    """A seeded sample. If it holds only one value of x or of y, the row farthest from that value joins it."""
    spec, positions = fit.spec, fit.sampled_positions(MOST_POINTS)
    sample = fit.on(Subset(fit.source, positions))
    points = sample.per_row(partial(_points, spec))
    for column, precision in (1, spec.precision[1]), (2, spec.precision[spec.size]):
        values = points[column]
        if np.std(values - values[0]) <= precision * np.abs(values).max():
            positions = np.union1d(positions, [_farthest_row(fit, column, values[0])])
            sample = fit.on(Subset(fit.source, positions))
    return sample


def _farthest_row(fit: LeastSquares, column: int, value: float) -> int:
    def farthest(rows: Rows) -> tuple[float, int]:
        points = _points(fit.spec, rows)
        distances = np.abs(points[column] - value)
        if not len(distances):
            return -np.inf, 0
        return float(distances.max()), int(points[0][distances.argmax()])

    return fit.fold(farthest, max)[1]


def _obstacle(spec: DesignSpec) -> str | None:
    """What keeps the model from being such a line, and the way out."""
    formula = spec.formula
    if spec.reader.weights:
        return "this fit has weights. Fit it without them"
    if formula.offsets:
        return "this formula has an offset. Subtract it from the response, as in I(y - z) ~ x"
    if not formula.terms:
        return "this formula has no predictor. Add one, as in y ~ x"
    if len(formula.terms) > 1:
        return f"this formula has {len(formula.terms)} terms. Keep one, as in y ~ x"
    [term] = formula.terms
    names = [node.text for node in term]
    if factors := [name for name in names if name in spec.levels]:
        return f"{factors[0]} is a factor. Choose a column of numbers"
    if len(term) > 1:
        return f"{':'.join(names)} is an interaction. For a line on the product, write I({' * '.join(names)})"
    if not formula.intercept:
        return "this formula has no intercept. Leave out its 0 or -1"
    if spec.size > 2:
        return f"{names[0]} makes {spec.size - 1} columns. Use the variable itself, as in y ~ x"
    return None


def _variable(spec: DesignSpec, node: Node, values: Vector, precision: float) -> dict[str, Any]:
    name = node.name if isinstance(node, Name) else node.text
    return {"name": name, "kind": _axis_kind(spec, node), "values": values.tolist(), "precision": float(precision)}


def _axis_kind(spec: DesignSpec, node: Node) -> str:
    """Dates, times and durations are marked as such, until arithmetic makes plain numbers of them."""
    match node:
        case Name(name=name) if spec.kinds.get(name) in IN_DAYS:
            return spec.kinds[name]
        case Call(function="I", arguments={"x": inner}) | Prefixed(operator="(", operand=inner):
            return _axis_kind(spec, inner)
    return "number"
