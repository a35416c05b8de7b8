"""Degrees of freedom that allow for the errors' spread and correlation being estimated.

They are Satterthwaite's (1946), lowered where estimated weights make a standard error too small on average (Kackar and
Harville 1984). The standard errors themselves stay those of generalized least squares.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from fitline.arrays import Matrix, Vector
from fitline.fit.saving.state import State
from fitline.fit.spread.functions import Spread

NO_EVIDENCE = 1e-5  # residual degrees of freedom, below which a spread has run to zero
USUAL_SIZE = 0.05  # of the test whose critical value the lowered degrees of freedom put right


@dataclass(frozen=True, slots=True)
class Precision:
    """Matrices are in coordinates where the estimates' covariance is the identity.

    A drift is the change in the log of a variance over a standard error of one of some independent parameters. The
    scatter's are a constant, and then a factor for each of the spread's values.
    """

    df: int  # of sigma
    drifts: Matrix
    scatter_drifts: Matrix
    shortfall: Matrix  # the share by which the covariance is too small on average
    scatter_shortfall: Vector

    @staticmethod
    def known(df: int, rank: int) -> Precision:
        return Precision(df, np.zeros((0, rank, rank)), np.zeros((0, 1)), np.zeros((rank, rank)), np.zeros(1))

    def including(self, drift: Matrix, scatter_drift: float) -> Precision:
        """With one more parameter, which changes the scatter of all rows alike."""
        scatter = np.append(scatter_drift, np.zeros(len(self.scatter_shortfall) - 1))
        return replace(
            self,
            drifts=np.concatenate([self.drifts, [drift]]),
            scatter_drifts=np.vstack([self.scatter_drifts, scatter]),
        )

    def of_each(self, roots: Matrix) -> Vector:
        """Of the combination in each row."""
        return self.of_observations(roots, np.zeros(len(roots)), None, roots)

    def of_observations(self, roots: Matrix, scatter: Vector, spread: Spread | None, keys: Vector) -> Vector:
        """Of the same, plus a new error whose variance is `scatter`."""
        total = np.einsum("ij,ij->i", roots, roots) + scatter

        def share(matrix: Matrix, of_scatter: Vector) -> Vector:
            own = of_scatter[0] + (spread.log_ratios(keys, of_scatter[1:]) if spread else 0)
            with np.errstate(invalid="ignore"):
                return np.asarray(np.nan_to_num((np.einsum("ij,ij->i", roots @ matrix, roots) + scatter * own) / total))

        variance = sum(share(*pair) ** 2 for pair in zip(self.drifts, self.scatter_drifts, strict=True))
        return np.asarray(self._df(variance, share(self.shortfall, self.scatter_shortfall), 1))

    def of_all(self, roots: Matrix) -> float:
        """Of the F test of all the combinations."""
        basis, count = np.linalg.qr(roots.T)[0], len(roots)
        variance = np.sum((basis.T @ self.drifts @ basis) ** 2) / count
        return float(self._df(variance, np.trace(basis.T @ self.shortfall @ basis) / count, count))

    def _df(self, variance: Any, shortfall: Any, count: int) -> Any:
        # To first order, each unit of 1/df raises F's critical value by this share.
        widening = (special.chdtri(count, USUAL_SIZE) - count + 2) / 2
        return np.maximum(1 / (1 / self.df + variance / 2 + np.maximum(shortfall, 0) / widening), 1.0)

    def state(self) -> dict[str, Any]:
        return {
            "drifts": [{"matrix": drift} for drift in self.drifts],
            "scatter_drifts": self.scatter_drifts,
            "shortfall": self.shortfall,
            "scatter_shortfall": self.scatter_shortfall,
        }

    @staticmethod
    def restored(state: State, df: int, rank: int, spread: Spread | None) -> Precision:
        drifts = [one.square("matrix", rank) for one in state.parts("drifts")]
        width = 1 + (len(spread.values) if spread else 0)
        return Precision(
            df=df,
            drifts=np.reshape(drifts, (len(drifts), rank, rank)),
            scatter_drifts=state.matrix("scatter_drifts", (len(drifts), width)),
            shortfall=state.square("shortfall", rank),
            scatter_shortfall=state.vector("scatter_shortfall", width),
        )


def spread_precision(spread: Spread, keys: Vector, basis: Matrix, restricted: bool) -> Precision:
    """From the expected information in the residuals, given an orthonormal basis of the whitened predictors."""
    (rank, count), leverage = basis.shape, np.einsum("ij,ij->j", basis, basis)
    # About this centre, the spread's values are independent of sigma.
    df = count - rank
    centre = spread.summed(keys, 1 - leverage) / df
    products = spread.products(keys, basis)
    flat = products.reshape(len(products), -1)
    information = (spread.cross(keys, 1 - 2 * leverage) + flat @ flat.T - df * np.outer(centre, centre)) / 2
    amounts, axes = np.linalg.eigh(information)
    if not amounts[0] > NO_EVIDENCE * np.mean(spread.log_ratios(keys, axes[:, 0]) ** 2):
        raise spread.failure(keys, 1 - leverage)
    steps = (axes / np.sqrt(amounts)).T
    drifts = np.tensordot(steps, products - centre[:, None, None] * np.eye(rank), 1)
    doubt = sum((spread.log_ratios(keys, step) - centre @ step) ** 2 for step in steps)
    # Once since the estimates vary more than with known weights, and once since their variance is estimated too low.
    shortfall = 2 * ((basis * doubt) @ basis.T - np.sum(drifts @ drifts, axis=0))
    scatter_drifts, bias = np.column_stack([-steps @ centre, steps]), np.zeros(len(steps))
    if not restricted:  # the full likelihood takes too small a spread where the leverage is high
        bias = steps @ (spread.summed(keys, leverage) - rank * centre) / 2
    return Precision(df, drifts, scatter_drifts, shortfall + np.tensordot(bias, drifts, 1), bias @ scatter_drifts)
