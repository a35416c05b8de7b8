"""How well one least-squares fit does as a whole, under its own standard errors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.reader import Tally
from fitline.inference.goodness import measures, squares
from fitline.inference.wald import FTest
from fitline.linalg.solution import Solution


@dataclass(frozen=True, slots=True)
class Goodness:
    centred: bool
    constant_response: bool
    explained: float
    centred_r_squared: float
    tested: Matrix  # the directions of the overall test
    overall: FTest
    columns: dict[str, Any]


def goodness(solution: Solution, intercept: bool, tally: Tally, test: Callable[[Matrix, Vector], FTest]) -> Goodness:
    r, size = solution.triangle.r, solution.size
    found = squares(r, size, intercept, solution.triangle.rounding[size])
    columns = measures(found, solution.rank, tally.used, tally.total_weight, tally.log_weight)
    columns = {name: np.asarray(value).item() for name, value in columns.items()}
    tested = np.eye(solution.rank)[int(intercept) :]
    if found.centred and not intercept:
        tested = np.linalg.qr(r[:size, -1:][solution.kept], mode="complete")[0].T[1:]
    overall = test(tested, tested @ solution.effects)
    centred_r_squared = np.nan if found.constant_response else 1 - solution.rss / found.about_mean
    columns |= {"statistic": overall.statistic, "p_value": overall.p_value}
    return Goodness(
        centred=bool(found.centred),
        constant_response=bool(found.constant_response),
        explained=float(found.explained),
        centred_r_squared=centred_r_squared,
        tested=tested,
        overall=overall,
        columns=columns,
    )
