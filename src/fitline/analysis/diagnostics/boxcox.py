"""The power of the response under which the model is most likely (Box and Cox 1964)."""

from dataclasses import dataclass
from operator import add
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev
from scipy import special

from fitline.arrays import Matrix, Vector
from fitline.design.reader import Rows
from fitline.errors import DataError, ModelError, check_level
from fitline.fit.least_squares import LeastSquares

REACH = 3.0
MOST_ZOOMS = 8
FAMILIAR = {1.0: "{}", 0.0: "log({})", 0.5: "sqrt({})", -1.0: "1/{}", -0.5: "1/sqrt({})", 2.0: "{}^2"}


@dataclass(frozen=True, slots=True)
class BoxCox:
    response: str
    estimate: float
    low: float  # infinite where the interval reaches beyond the powers that were tried
    high: float
    level: float
    profile: Chebyshev  # the log likelihood less its maximum, around that
    cutoff: float

    def columns(self) -> dict[str, Any]:
        numbers = {"estimate": self.estimate, "conf_low": self.low, "conf_high": self.high}
        return {"term": ["lambda"], **{name: np.array([value]) for name, value in numbers.items()}}

    def advice(self) -> str:
        if abs(self.estimate) == REACH:
            return (
                f"The likelihood still rises at a power of {self.estimate:g}, so no usual power suits {self.response}."
            )
        inside = [power for power in FAMILIAR if self.low <= power <= self.high]
        if 1.0 in inside:
            return f"The interval includes 1, so {self.response} needs no transformation."
        power = min(inside or FAMILIAR, key=lambda power: abs(power - self.estimate))
        where = (
            "A familiar power within the interval" if inside else "No familiar power is in the interval. The nearest"
        )
        return f"{where} is {power:g}, which is {FAMILIAR[power].format(self.response)}."


def boxcox(fit: LeastSquares, level: float) -> BoxCox:
    check_level(level)
    if fit.spec.formula.offsets or fit.df_residual < 2:
        raise ModelError("Box-Cox needs a model without an offset, and at least 2 residual degrees of freedom.")
    fit, cutoff, window = fit.verified(), float(special.chdtri(1, 1 - level)) / 2, (-REACH, REACH)
    centre = fit.fold(lambda rows: float(_logs(fit, rows).sum()), add) / fit.tally.used
    nodes = chebyshev.chebpts2(41 if fit.tally.used < 10_000 else 15)
    for _ in range(MOST_ZOOMS):  # each is one pass; a polynomial follows the profile once the window is narrow
        powers = np.interp(nodes, (-1, 1), window)
        values = _log_likelihoods(fit, centre, powers)
        near = np.flatnonzero(values >= values.max() - 3 * cutoff)
        window = powers[max(int(near[0]) - 1, 0)], powers[min(int(near[-1]) + 1, len(powers) - 1)]
        if window[1] - window[0] > 0.6 * np.ptp(powers):
            break
    profile = Chebyshev.fit(powers, values - values.max(), len(powers) - 1)
    estimate = max([*_roots(profile.deriv()), powers[0], powers[-1]], key=profile)
    profile = profile - profile(estimate)
    limits = _roots(profile + cutoff)
    low, high = max(limits[limits < estimate], default=-np.inf), min(limits[limits > estimate], default=np.inf)
    return BoxCox(
        response=fit.spec.formula.response.text,
        estimate=float(estimate),
        low=float(low),
        high=float(high),
        level=level,
        profile=profile,
        cutoff=-cutoff,
    )


def _roots(polynomial: Any) -> Vector:
    roots = polynomial.roots()
    real = roots[np.abs(roots.imag) < 1e-9 * np.ptp(polynomial.domain)].real
    return np.asarray(real[(real >= polynomial.domain[0]) & (real <= polynomial.domain[1])])


def _logs(fit: LeastSquares, rows: Rows) -> Vector:
    observed = fit.spec.response(rows.scope)
    if observed.min(initial=1) <= 0:
        at, name = int(np.argmax(observed <= 0)), fit.spec.formula.response.text
        [row] = fit.source.row_numbers(rows.scope.indices[at : at + 1])
        raise DataError(
            f"Box-Cox needs a positive response, but {name} is {observed[at]:g} in row {row}. Add a constant to it in "
            "the formula, or use a model for counts."
        )
    return np.log(observed)


def _log_likelihoods(fit: LeastSquares, centre: float, powers: Vector) -> Vector:
    """Dividing by the geometric mean makes the Jacobian 1."""
    powers = np.where(np.abs(powers) < 1e-30, 1e-30, powers)

    def step(rows: Rows) -> Matrix:
        values = np.outer(powers, _logs(fit, rows) - centre)
        np.expm1(values, out=values)
        if rows.weights is not None:
            values *= np.sqrt(rows.weights)
        projected = fit.solution.shifted_directions.T @ fit.shifted_block(rows).weigh().cross(values)
        return np.vstack([np.einsum("ij,ij->i", values, values), projected])

    sums = fit.fold(step, add, len(powers))
    if not (np.isfinite(sums).all() and sums[0].all()):
        raise ModelError("The response is constant, or spans too many orders of magnitude for Box-Cox.")
    left = np.maximum(sums[0] - np.sum(sums[1:] ** 2, axis=0), 1e-14 * sums[0]) / powers**2
    return np.asarray(-fit.tally.used / 2 * np.log(left))
