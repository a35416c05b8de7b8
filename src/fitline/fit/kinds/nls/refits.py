"""A fitted curve, fitted again with one parameter held or one row left out."""

from dataclasses import replace

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.reader import Rows
from fitline.errors import ModelError
from fitline.fit.kinds.nls.problem import Problem
from fitline.linalg.marquardt import Minimum, minimise

FIRST_STRIDE = 2.0  # in standard errors
MOST_STRIDES = 100
MOST_FAILURES = 12
STEPS_IN_A_STRIDE = 200


def when_held(problem: Problem, estimates: Vector, root: Matrix, at: int, value: float) -> tuple[Vector, float]:
    """The best values and squares with one parameter held. `root @ root.T` is the estimates' covariance.

    The parameter moves there in strides, each refitted from the last, so that the others stay on the estimate's branch.
    """
    values, failures = estimates, 0
    stride = FIRST_STRIDE * float(np.linalg.norm(root[at]))
    if len(estimates) == 1 or _drops_a_term(problem, at, value):
        stride = np.inf
    trend = root @ root[at] / (root[at] @ root[at])
    for _ in range(MOST_STRIDES):
        remaining = value - values[at]
        stride = min(stride, abs(remaining))
        target = value if stride == abs(remaining) else values[at] + np.sign(remaining) * stride
        found = _held(problem, [values + trend * (target - values[at]), values], at, target)
        if found is None:
            stride, failures = stride / 3, failures + 1
            if failures == MOST_FAILURES:
                break
        elif target == value:
            return np.insert(found.values, at, value), found.rss
        else:
            reached = np.insert(found.values, at, target)
            values, trend, stride = reached, (reached - values) / (target - values[at]), 2 * stride
    raise ModelError(
        f"The curve has no best fit with {problem.names[at]} held at {value:g}: it is undefined there, or the data no "
        "longer settle the other parameters."
    )


def _held(problem: Problem, starts: list[Vector], at: int, value: float) -> Minimum | None:
    """The minimum over the other parameters, from the best of the starts; none if the descent finds none."""
    linear, amounts = np.delete(problem.linear, at), np.delete(problem.amounts, at)
    bounds = problem.curve.bounds.of(np.arange(len(problem.names)) != at)

    def triangle_at(others: Vector) -> Matrix:
        whole = problem.triangle(np.insert(others, at, value))
        columns = np.delete(whole, at, axis=1)
        if _drops_a_term(problem, at, value):
            idle = np.append(~columns[:, :-1].any(axis=0), False)
            columns = np.vstack([columns, np.diag(idle)])  # these rows pin the term's parameters where they are
        return np.asarray(np.linalg.qr(columns, mode="r"))

    def descent(start: Vector, steps: int) -> Minimum:
        return minimise(
            triangle_at, start, problem.rounding, linear=linear, amounts=amounts, bounds=bounds, most_steps=steps
        )

    with np.errstate(all="ignore"):
        begun = [descent(np.delete(start, at), steps=0) for start in starts]
        found = descent(min(begun, key=lambda one: np.nan_to_num(one.rss, nan=np.inf)).values, STEPS_IN_A_STRIDE)
    return found if found.sound else None


def _drops_a_term(problem: Problem, at: int, value: float) -> bool:
    """A term that is held at zero takes its own parameters with it, and the minimum is none the worse."""
    return bool(value == 0 and problem.linear[at])


def predicted_without(problem: Problem, estimates: Vector, position: int) -> float:
    """The curve at one row, fitted to all the others; missing if they do not settle it."""
    found = replace(problem, left_out=position).descents(estimates)[-1]
    if not found.sound:
        return np.nan

    def at_the_row(rows: Rows) -> list[Vector]:
        values = problem.curve.with_derivatives(found.values, rows)[-1]
        return [values[rows.scope.indices == position]]

    return float(problem.model.per_row(at_the_row, len(estimates))[0][0])
