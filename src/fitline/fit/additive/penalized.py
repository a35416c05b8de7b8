"""An additive model's rows, as the penalized least-squares problem at its solution."""

from dataclasses import dataclass
from functools import cached_property
from operator import add

import numpy as np

from fitline.arrays import Vector
from fitline.design.reader import Rows
from fitline.fit.additive.fit import Additive
from fitline.fit.mixed.conditional import working
from fitline.fit.mixed.fit import Mixed
from fitline.fit.mixed.new_rows import error_of_random_part
from fitline.fit.residuals import Linearised, Residuals
from fitline.fit.view import View
from fitline.inference.dispersion import Dispersion
from fitline.inference.influence import leverage


@dataclass(frozen=True, eq=False, kw_only=True)
class Penalized(View):
    """Of a model without random terms. The squares of a row's basis add up to its leverage."""

    kind, title = "penalized", "an additive model"

    viewed: Additive

    @cached_property
    def df_residual(self) -> float:  # type: ignore[override]
        return self.viewed.df_residual

    def linearised(self, rows: Rows) -> Linearised:
        observed, block = self.spec.response(rows.scope).copy(), self.shifted_block(rows, with_response=False)
        predictor = self.spec.offset(rows.scope) - self.residuals_of(block)
        found = Residuals.in_family(self.family, observed, predictor, rows.weights)
        basis = block.combine(self.covariance_roots(self.solution.shifted_directions) / self.sigma)
        return found.beside(basis * found.scale(self.family))

    def dispersion(self) -> Dispersion | None:
        if self.family.estimates_dispersion:
            return None

        def step(rows: Rows) -> Vector:
            found = self.viewed.scaled_residuals(rows)
            return np.array([found.pearson @ found.pearson, np.count_nonzero(found.observed % 1)])

        pearson, shares = self.fold(step, add)
        return Dispersion(pearson, self.df_residual, single_trials=self.family.of_trials and not shares)


def with_hat_values(fit: Additive, rows: Rows) -> tuple[Residuals, Vector]:
    """A row's hat value includes what its groups' effects take up of it. This uses up the rows' scope."""
    if not isinstance(fit, Mixed):
        linearised = Penalized.onto(fit).linearised(rows)
        return linearised, leverage(linearised.basis)
    found = working(fit, rows)
    hat = leverage(found.fixed - np.sum(found.absorbed, axis=0))
    hat += error_of_random_part(fit, found.codes, found.columns) / fit.sigma**2
    return Residuals.in_family(fit.family, found.observed, found.predictor, rows.weights), hat
