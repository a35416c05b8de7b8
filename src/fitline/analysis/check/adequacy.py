"""How well a model fits on the response's own scale, so that no remedy is much worse than the model it replaces."""

from dataclasses import dataclass
from functools import cached_property
from operator import add

import numpy as np

from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.arrays import Vector
from fitline.design.reader import Rows
from fitline.fit.capabilities import Likelihood
from fitline.fit.model import Model

CLEAR_LOSS, LOSS_PER_ROW = 10.0, 0.1  # of deviance: beyond doubt, and as much as errors that are 5% larger
LARGER_ERRORS = 1.5  # times the mean absolute error
WILD_SPANS = 2.0  # how far a fitted value may lie outside the observed range, in lengths of that range
LOST_SIGNAL = 0.2  # the share of the squared correlation below which a model has lost the relationship
HIGHEST_LEVERAGE = 0.999


@dataclass(frozen=True)
class Adequacy:
    fit: Model
    error: float  # the mean absolute one, with fitted values transformed back
    overshoot: float  # how far the fitted values leave the observed range, in lengths of that range
    explained: float  # the squared correlation of observed and fitted values, as they were modelled
    log_jacobian: float

    @classmethod
    def of(cls, fit: Model) -> Adequacy:
        scale = fit.transform

        def step(rows: Rows) -> list[tuple[Vector, Vector, Vector, Vector]]:
            observed = fit.spec.response(rows.scope).copy()
            pair = np.array([observed, observed - fit.residuals(rows)])
            own, means = np.array([scale.back(values) for values in pair]), pair.mean(axis=1)
            centred = pair - means[:, None]
            sums = np.array([len(observed), np.abs(own[0] - own[1]).sum(), scale.log_jacobian(observed)])
            return [(sums, means, centred @ centred.T, np.array([own.min(axis=1), own.max(axis=1)]))]

        with np.errstate(all="ignore"):
            blocks = fit.fold(lambda rows: step(rows) if len(rows.scope.indices) else [], add)
            sums, means, products, ends = map(np.array, zip(*blocks, strict=True))
            (count, error, log_jacobian), sizes = sums.sum(axis=0), sums[:, 0]
            apart = means - np.average(means, axis=0, weights=sizes)
            squares = products.sum(axis=0) + (apart.T * sizes) @ apart
            (low, fitted_low), (high, fitted_high) = ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)
            return cls(
                fit,
                error=error / count,
                overshoot=np.maximum(low - fitted_low, fitted_high - high) / (high - low),
                explained=np.nan_to_num(squares[0, 1] ** 2 / (squares[0, 0] * squares[1, 1])),
                log_jacobian=log_jacobian,
            )

    @cached_property
    def deviance(self) -> float:
        """Minus twice the log likelihood of the untransformed response; missing where there is none."""
        if not isinstance(self.fit, Likelihood) or (full := self.fit.unrestricted()).restricted:
            return np.nan
        return -2 * (full.log_likelihood - self.log_jacobian)

    def much_worse_than(self, other: Adequacy, flattery: float) -> bool:
        """`flattery` is how many times as large the other's errors are for rows that it has not seen."""
        own, theirs = self.fit, other.fit
        if not np.isfinite(self.error):
            return True
        if own.transform.base.text != theirs.transform.base.text:
            return False
        if self.error > LARGER_ERRORS * flattery * other.error:
            return True
        rescaled = own.spec.formula.response.text != theirs.spec.formula.response.text or own.family != theirs.family
        if rescaled and self.overshoot > max(WILD_SPANS, other.overshoot):
            return True
        if rescaled and self.error > other.error and self.explained < LOST_SIGNAL * other.explained:
            return True
        return self.much_less_likely_than(other)

    def much_less_likely_than(self, other: Adequacy) -> bool:
        if not _likelihoods_compare(self.fit, other.fit):
            return False
        return self.deviance - other.deviance > CLEAR_LOSS + LOSS_PER_ROW * self.fit.tally.used


def _likelihoods_compare(own: Model, theirs: Model) -> bool:
    """A density stands for the probability of a count only where it spreads over several whole numbers."""
    if own.tally.used != theirs.tally.used:
        return False
    if own.family.estimates_dispersion == theirs.family.estimates_dispersion:
        return True
    plain = theirs.family.normal and not theirs.transform.steps and not theirs.spec.reader.weights
    return plain and theirs.sigma > 1 and not own.family.of_trials


def flattery(cases: LinearisedCases) -> float:
    """How many times as large the errors are when each row is left out. A line through one far row only seems good."""
    errors = np.abs(cases.found.residuals)[cases.typical]
    hat = np.clip(np.nan_to_num(cases.influence.hat[cases.typical]), 0, HIGHEST_LEVERAGE)
    return float((errors / (1 - hat)).sum() / errors.sum()) if errors.any() else 1.0
