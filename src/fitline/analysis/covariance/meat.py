"""What each kind of robust errors estimates: the covariance of the summed scores."""

from operator import add
from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix
from fitline.design.reader import Rows
from fitline.fit.capabilities import Linearisation
from fitline.inference.freedom import Freedom
from fitline.inference.influence import leverage


class Meat(NamedTuple):
    products: Matrix
    df: float
    label: str
    lone: Matrix
    freedom: Freedom | None = None


def scores(fit: Linearisation, rows: Rows) -> Matrix:
    found = fit.linearised(rows)
    return np.multiply(found.basis, found.pearson, out=found.basis)


def stacked(fit: Linearisation, rows: Rows) -> Matrix:
    """The basis, and below it the residuals."""
    found = fit.linearised(rows)
    return np.vstack([found.basis, found.pearson])


def lacks_a_direction(products: Matrix) -> bool:
    """A lone row or cluster has no score, so only then is it worth a pass to look for one."""
    values = np.linalg.eigvalsh(products)
    return bool(values[0] <= 1e-8 * values[-1])


def lone_rows(fit: Linearisation) -> Matrix:
    """A column for each row of leverage 1: the direction that it decides."""

    def step(rows: Rows) -> list[Matrix]:
        basis = fit.linearised(rows).basis
        return [basis[:, leverage(basis) == 1]]

    return np.hstack(fit.fold(step, add, fit.rank))
