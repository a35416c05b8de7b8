"""A curve whose errors have an estimated spread, by maximum likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import ModelError
from fitline.fit.kinds.nls import refits
from fitline.fit.kinds.nls.fit import BETTER_FIT, CurveFit
from fitline.fit.kinds.nls.r_code import gnls_arguments
from fitline.fit.r_code import r_syntax
from fitline.fit.residuals import Linearised
from fitline.fit.saving.state import State
from fitline.fit.spread.fit import EstimatedErrors, restored_spread_fields
from fitline.fit.spread.functions import Spread
from fitline.fit.spread.precision import spread_precision
from fitline.fit.spread.search import SpreadProblem
from fitline.inference.goodness import log_likelihood
from fitline.inference.wald import FTest

MOST_ROUNDS = 200
SETTLED = 1e-9  # the gain in deviance from a round


@dataclass(frozen=True, eq=False, kw_only=True)
class SpreadCurveFit(CurveFit, EstimatedErrors):
    spread: Spread
    log_weight: float = 0.0

    @staticmethod
    def after(even: CurveFit, spread: Spread) -> SpreadCurveFit:
        """Starting from the curve with one spread for all rows."""
        source = even.source
        spread = spread.learnt(even.on(source))
        if not even.rss or even.df_residual <= len(spread.values):
            raise ModelError("Too little scatter is left to estimate how the errors spread. Leave variance out.")
        shared = {field.name: getattr(even, field.name) for field in fields(even)}
        start = replace(SpreadCurveFit(**shared, spread=spread), equivalent=None, limit_rss=None).on(source)
        found = start.settled(_descended, np.ones(even.rank, bool))
        keys, basis = found.per_row(lambda rows: [spread.keys(rows.scope), found.linearised(rows).basis])
        precision = spread_precision(found.spread, keys, basis, restricted=False)
        return replace(found, precision=precision, fingerprints=even.fingerprints)

    def settled(self, refit: Callable[[SpreadCurveFit], SpreadCurveFit], free: Mask) -> SpreadCurveFit:
        """The best spread for the curve's linearisation, and the `refit` for that spread, in turn."""
        fit, last = self, np.inf
        for _ in range(MOST_ROUNDS):
            fit = refit(fit._respread(free & ~fit.at_bound))
            deviance = -2 * fit.log_likelihood
            if abs(last - deviance) < SETTLED + 1e-13 * abs(deviance):
                return fit
            last = deviance
        raise ModelError(f"The curve and {self.spread.text} did not converge together. Try weights, such as 1/x^2.")

    def _respread(self, free: Mask) -> SpreadCurveFit:
        def step(rows: Rows) -> list[Any]:
            columns = self.curve.with_derivatives(self.values, rows)
            columns[-1] = self.spec.response(rows.scope) - columns[-1]
            return [columns[np.append(free, True)], self.spread.keys(rows.scope)]

        columns, keys = self.per_row(step, 8 * self.rank + 56)
        problem = SpreadProblem(columns[columns.any(axis=1)], keys, self.spread, restricted=False)
        values = problem.best(self.spread.values if self.spread.values.any() else problem.first_guess())
        log_weight = -2 * float(self.spread.log_ratios(keys, values).sum())
        return replace(self, spread=self.spread.at(values), log_weight=log_weight)

    def linearised(self, rows: Rows) -> Linearised:
        return super().linearised(self.weighed(rows))

    def row_roots(self, rows: Rows) -> Matrix:
        return self._roots(self.curve.with_derivatives(self.values, rows)[:-1].T @ self.directions)

    def df_of(self, directions: Matrix) -> Vector | float:
        return super().df_of(directions) if self.errors or not self.precision else self.precision.of_each(directions)

    def joint_test(self, multipliers: Matrix, null: Vector) -> FTest:
        test = super().joint_test(multipliers, null)
        if self.errors or not self.precision:
            return test
        return replace(test, df_residual=self.precision.of_all(multipliers @ self.directions))

    @property
    def log_likelihood(self) -> float:
        return float(log_likelihood(self.rss, self.tally.used, self.log_weight))

    @property
    def parameter_count(self) -> float:
        return super().parameter_count + len(self.spread.values)

    def deviance_gain(self, at: int, value: float) -> float:
        """With the spread estimated again, on the scale that the gain of a curve with even spread has."""

        def held(fit: SpreadCurveFit) -> SpreadCurveFit:
            values, rss = refits.when_held(fit._problem(), fit.values, self.directions * self.sigma, at, value)
            return replace(fit, values=values, rss=rss)

        found = held(self.verified()).settled(held, np.arange(self.rank) != at)
        gain = self.df_residual * float(np.expm1(2 * (self.log_likelihood - found.log_likelihood) / self.tally.used))
        if gain < -BETTER_FIT:
            raise ModelError(f"The curve fits better with {self.parameters[at]} at {value:g} than at its estimate.")
        return max(gain, 0.0)

    def own_options(self) -> dict[str, Any]:
        given = {name: value for name, value in super().own_options().items() if name != "weights"}
        return given | {"variance": self.spread.text}

    def method(self) -> str:
        words = f"maximum likelihood, as a nonlinear curve with {self.spread.words()}"
        return words + super().method().removeprefix(self.title)

    def glance(self) -> dict[str, Any]:
        found = {name: value for name, value in super().glance().items() if name not in ("sigma", "rmse", "deviance")}
        return self.spread_glance(self.sigma) | found

    def notes(self) -> list[str]:
        return super().notes() + self.precision_notes("spread")

    def summary_lines(self) -> list[str]:
        return self.spread_lines()

    def r_call(self, arguments: str) -> str:
        weights = f"weights = {self.spread.r_call(r_syntax(self))}, na.action = na.omit"
        call = f"nlme::gnls({gnls_arguments(self.curve, self.values, arguments, r_syntax(self))}, {weights})"
        if self.at_bound.any():
            return f"{call}  # gnls takes no bounds, and this fit is at one, so the numbers will differ"
        return call

    def state(self) -> dict[str, Any]:
        return super().state() | self.spread_state() | {"log_weight": self.log_weight}

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        found = super().restored_fields(state, spec, tally)
        own = restored_spread_fields(state, spec, tally.used, len(found["values"]))
        return found | own | {"log_weight": state.number("log_weight")}


def _descended(fit: SpreadCurveFit) -> SpreadCurveFit:
    found = fit._problem().descents(fit.values, near=True)[-1]
    if not found.sound:
        raise ModelError(
            f"With the weights of {fit.spread.text}, the data do not settle every parameter. Try a simpler curve."
        )
    return replace(fit, values=found.values, directions=found.directions, rss=found.rss, steps=fit.steps + found.steps)
