"""Generalized linear models, for shares, counts and skewed amounts."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import Any, NamedTuple

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.numerals import format_number, format_numbers
from fitline.data.sources.source import Source
from fitline.design.formula.nodes import Chain, Node
from fitline.design.formula.terms import Formula
from fitline.design.formula.zeros import names_with_zeros, with_zeros
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import DataError, ModelError, check_choice
from fitline.fit.capabilities import Linearisation
from fitline.fit.kinds.glm.deviances import DevianceFit
from fitline.fit.kinds.glm.maximum import maximum, penalized_maximum
from fitline.fit.kinds.glm.notes import PENALIZED, limit_note, overdispersion_note, theta_lines
from fitline.fit.kinds.glm.response import as_share, second_label
from fitline.fit.kinds.glm.theta import maximum_with_theta
from fitline.fit.least_squares import LeastSquares, expanded, fit_design
from fitline.fit.model import Model, SavedFormula
from fitline.fit.notes import family_notes
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.registry import register
from fitline.fit.residuals import Linearised, Residuals
from fitline.fit.saving.family import family_state, restored_family
from fitline.fit.saving.state import State
from fitline.fit.summary import missing_lines
from fitline.fit.weights import attach_weights, weights_option
from fitline.inference.dispersion import OVERDISPERSED, Dispersion
from fitline.inference.families import Family, NegativeBinomial, family_named
from fitline.inference.goodness import criteria

FAMILIES = ("binomial", "quasibinomial", "poisson", "quasipoisson", "negative_binomial", "gamma")
EXACT = 1e-18  # squared Pearson residuals below this share of the squared means are rounding


class Totals(NamedTuple):
    deviance: float
    null_deviance: float
    log_lik: float
    binary: bool  # whether every row is a single trial


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class GeneralizedFit(DevianceFit, Linearisation):
    kind, title = "glm", "a generalized linear model"
    takes = (
        Option("family", "binomial, quasibinomial, poisson, quasipoisson, negative_binomial or gamma."),
        Option("link", "a link other than the family's usual one."),
        Option("firth", "Firth's penalized likelihood, whose estimates are finite under separation.", bool),
        Option("zeros", "a formula for the chance of an extra zero, such as '~ 1' or '~ depth'.", metavar="FORMULA"),
        WEIGHTS,
    )

    given_weights: str | None
    pearson: float
    steps: int
    theta_error: float = np.nan

    @classmethod
    def fit(
        cls,
        formula: str,
        source: Source,
        family: Any = None,
        link: Any = None,
        weights: Any = None,
        firth: Any = None,
        zeros: Any = None,
        **_: Any,
    ) -> Any:
        check_choice("firth", False if firth is None else firth, (True, False))
        if zeros is not None:
            return _inflated().fit(formula, source, family=family, link=link, weights=weights, firth=firth, zeros=zeros)
        name = family.lower() if isinstance(family, str) else family
        if name in ("gaussian", "normal"):
            raise ModelError("A normal response is what lm fits. For a curve with normal errors, use nls.")
        chosen, terms = family_named(name, link, FAMILIES), expanded(formula, source)
        source, weight = attach_weights(source, weights)
        all_weights = weight
        if chosen.of_trials:
            chosen = replace(chosen, success=second_label(terms.response, source))
            terms, all_weights = as_share(terms, weight, chosen.success)
        start = fit_design(terms, all_weights, source)
        theta_error = np.nan
        if isinstance(chosen, NegativeBinomial) and not firth:
            joint = maximum_with_theta(start.on(source), chosen)
            found, chosen, theta_error = joint.scored, joint.family, joint.std_error
        else:
            found = (penalized_maximum if firth else maximum)(start.on(source), chosen)
        pearson, sigma = max(found.pearson, 0.0), 1.0
        if chosen.estimates_dispersion:
            pearson = 0.0 if _is_exact(start, chosen, pearson) else pearson
            sigma = np.sqrt(pearson / start.df_residual) if pearson and start.df_residual else np.nan
        return cls.after(
            start,
            family=chosen,
            predictor=start.solution.predictor_of(found.effects),
            root=found.root * sigma,
            given_weights=weights_option(weight),
            pearson=pearson,
            steps=found.steps,
            theta_error=theta_error,
            limit=found.limit,
            firth=bool(firth),
        )

    @classmethod
    def class_for(cls, spec: DesignSpec, state: State) -> type[Model]:
        return _inflated() if spec.formula.zeros else cls

    @classmethod
    def sought_names(cls, formula: str, options: Mapping[str, Any]) -> tuple[str, ...]:
        zeros = options.get("zeros")
        return super().sought_names(formula, options) if zeros is None else names_with_zeros(formula, zeros)

    @property
    def sigma(self) -> float:
        if not self.family.estimates_dispersion:
            return 1.0
        return float(np.sqrt(self.pearson / self.df_residual)) if self.df_residual else np.nan

    def dispersion(self) -> Dispersion | None:
        if self.family.quasi or self.family.parameters:
            return None
        return Dispersion(self.pearson, self.df_residual, single_trials=self.totals.binary)

    def own_options(self) -> dict[str, Any]:
        link = None if self.family.has_default_link else self.family.link.name
        options: dict[str, Any] = {"family": self.family.name, "link": link, "weights": self.given_weights}
        return options | {"firth": True} if self.firth else options

    def method(self) -> str:
        return f"{super().method()}, by Firth's penalized likelihood" if self.firth else super().method()

    @property
    def coefficient_directions(self) -> Matrix:
        return self.in_coordinates(self.solution.directions)

    def in_coordinates(self, directions: Matrix) -> Matrix:
        assert self.root is not None
        return np.asarray(directions @ self.root / (self.sigma or np.nan))

    def linearised(self, rows: Rows) -> Linearised:
        family, observed = self.family, self.spec.response(rows.scope).copy()
        block, predictor = self._predicted(rows)
        exact = self.limit.sides(self.solution, block) != 0 if self.limit else None
        found = Residuals.in_family(family, observed, predictor, rows.weights, exact=exact)
        basis = block.combine(self.in_coordinates(self.solution.shifted_directions))
        basis *= found.scale(family)
        return found.beside(basis)

    @cached_property
    def totals(self) -> Totals:
        fit, family = self.verified(), self.family
        deviance, response = fit.deviance_within(self.rank), self.spec.formula.response
        has_scale = family.estimates_dispersion and not family.quasi
        dispersion = deviance / self.tally.total_weight if has_scale else 1.0  # as R's AIC takes it
        counted_trials = isinstance(response, Chain) and response.text.startswith("cbind")

        def step(rows: Rows) -> Vector:
            observed, weights = self.spec.response(rows.scope), 1.0 if rows.weights is None else rows.weights
            if family.of_trials and not np.any((observed != 0) & (observed != 1)):
                return np.zeros(2)
            if family.quasi:
                return np.array([np.nan, 1])
            trials = rows.scope.vector(response.children()[1]) if counted_trials else weights
            return np.array([np.sum(weights * family.saturated(observed, trials, dispersion)), 1])

        saturated, informative = fit.fold(step, add, 8)
        has_likelihood = not family.quasi and self.sigma > 0 and dispersion > 0
        return Totals(
            deviance=deviance,
            null_deviance=fit.null_deviance(),
            log_lik=float(saturated - deviance / dispersion / 2) if has_likelihood else np.nan,
            binary=not informative,
        )

    @property
    def log_likelihood(self) -> float:
        return self.totals.log_lik

    def glance(self) -> dict[str, Any]:
        totals, rows = self.totals, self.tally.used
        return {
            "null_deviance": totals.null_deviance,
            "df_null": rows - self.spec.formula.intercept,
            "deviance": totals.deviance,
            "df_residual": self.df_residual,
            "dispersion": self.sigma**2,
            **({"theta": self.family.theta} if isinstance(self.family, NegativeBinomial) else {}),
            "nobs": rows,
            **criteria(totals.log_lik, self.parameter_count, rows),
        }

    def notes(self) -> list[str]:
        notes, family = super().notes() + self.error_notes() + family_notes(self), self.family
        if not self.sigma:
            notes.append("The fit is exact, to within rounding, so there are no standard errors or tests.")
        if self.limit:
            notes.append(limit_note(self.limit, family, self.estimates(), self.aliased, other_errors=bool(self.errors)))
        if self.firth:
            notes.append(PENALIZED)
        return notes + self.cautions()

    def cautions(self) -> list[str]:
        # The test takes a pass over the rows, so its size is looked at first.
        if self.errors or not self.pearson >= OVERDISPERSED * self.df_residual > 0:
            return []
        found = self.dispersion()
        return [overdispersion_note(found, self.family)] if found and found.excessive else []

    def unassumed(self) -> Collection[str]:
        return ("normality", "outliers") if self.totals.binary else ("normality",)

    def summary_lines(self) -> list[str]:
        found = self.glance()
        deviances = format_numbers([found["null_deviance"], found["deviance"]], 5)
        width, df_width = max(map(len, deviances)), len(str(found["df_null"]))
        dispersion = format_number(found["dispersion"], 7)
        return [
            f"(Dispersion parameter for {self.family.r_name} family taken to be {dispersion})",
            "",
            f"    Null deviance: {deviances[0]:>{width}}  on {found['df_null']}  degrees of freedom",
            f"Residual deviance: {deviances[1]:>{width}}  on {self.df_residual:>{df_width}}  degrees of freedom",
            *missing_lines(self),
            f"AIC: {format_number(found['aic'], 5)}",
            *theta_lines(self.family, self.theta_error),
        ]

    def r_call(self, arguments: str) -> str:
        if isinstance(self.family, NegativeBinomial):
            return f"MASS::glm.nb({arguments}, link = {self.family.link.name})"
        if self.firth:
            arguments += ', method = brglm2::brglmFit, type = "MPL_Jeffreys"'
        return f'glm({arguments}, family = {self.family.r_name}(link = "{self.family.link.name}"))'

    def state(self) -> dict[str, Any]:
        state = super().state() | family_state(self.family)
        state |= {"given_weights": self.given_weights, "pearson": self.pearson, "steps": self.steps}
        if self.firth:
            state["firth"] = True
        if np.isfinite(self.theta_error):
            state["theta_error"] = self.theta_error
        with suppress(DataError):  # the rows may be gone
            state["totals"] = self.totals._asdict()
        return state

    @classmethod
    def restored_formula(cls, saved: SavedFormula, state: State) -> tuple[Formula, Node | None]:
        formula, weights = super().restored_formula(saved, state)
        if state.has("zeros"):
            return with_zeros(formula, state.text("zeros"), saved.dot), weights
        family = restored_family(state, FAMILIES)
        return as_share(formula, weights, family.success) if family.of_trials else (formula, weights)

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        return super().restored_fields(state, spec, tally) | {
            "family": restored_family(state, FAMILIES),
            "given_weights": state.optional_text("given_weights"),
            "pearson": state.number("pearson", low=0),
            "steps": state.count("steps"),
            "theta_error": state.number("theta_error", low=0) if state.has("theta_error") else np.nan,
            "firth": state.has("firth") and state.flag("firth"),
        }

    def remembered(self, state: State) -> dict[str, Any]:
        if not state.has("totals"):
            return {}
        saved = state.part("totals")
        numbers = {name: saved.number(name, finite=False) for name in ("deviance", "null_deviance", "log_lik")}
        return {"totals": Totals(**numbers, binary=saved.flag("binary"))}


def _inflated() -> type[Model]:
    from fitline.fit.kinds.inflated.fit import InflatedFit

    return InflatedFit


def _is_exact(start: LeastSquares, family: Family, pearson: float) -> bool:
    mean = start.solution.effects[:1] / np.sqrt(start.tally.total_weight)
    with np.errstate(all="ignore"):
        size = np.fmax(np.nan_to_num(mean**2 / family.variance(mean), posinf=1), 1).sum()
    return bool(pearson <= EXACT * start.tally.total_weight * size)
