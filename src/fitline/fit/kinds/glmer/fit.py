"""Generalized linear mixed models, by Laplace's approximation to the likelihood."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.numerals import format_number
from fitline.data.sources.source import Source
from fitline.design.formula.nodes import Node
from fitline.design.formula.terms import Formula
from fitline.design.reader import Tally
from fitline.design.spec import DesignSpec
from fitline.errors import DataError, ModelError
from fitline.fit.kinds.glm.response import as_share, second_label
from fitline.fit.kinds.glmer.optimum import Optimum, gain_holding, optimum
from fitline.fit.kinds.glmer.problem import Problem
from fitline.fit.kinds.glmer.scatter import scatter_notes
from fitline.fit.kinds.glmer.working import freedom
from fitline.fit.least_squares import LeastSquares, fit_design
from fitline.fit.mixed.fit import GroupEffects, Mixed, by_falling_levels, mixed_formula
from fitline.fit.mixed.joint import JointPrecision
from fitline.fit.mixed.labels import refuse_slips
from fitline.fit.mixed.laplace import Mode, Search
from fitline.fit.mixed.saving import freedom_state, restored_freedom, restored_sigma
from fitline.fit.mixed.support import design_notes
from fitline.fit.mixed.surface import Surface, std_dev_maps
from fitline.fit.model import SavedFormula
from fitline.fit.notes import family_notes
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.registry import register
from fitline.fit.saving.family import family_state, restored_family
from fitline.fit.saving.state import State
from fitline.fit.weights import attach_weights, weights_option
from fitline.inference.families import Family, NegativeBinomial, family_named
from fitline.inference.few_groups import FewGroups
from fitline.inference.satterthwaite import Satterthwaite
from fitline.inference.wald import FTest
from fitline.linalg import newton
from fitline.linalg.threads import quiet_blas
from fitline.spelling import option

FAMILIES = ("binomial", "poisson", "negative_binomial", "gamma")


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class GeneralizedMixedFit(Mixed):
    kind, title = "glmer", "a generalized linear mixed model"
    takes = (
        Option("family", "binomial, poisson, negative_binomial or gamma."),
        Option("link", "a link other than the family's usual one."),
        WEIGHTS,
    )

    given_weights: str | None
    scale: float  # the coefficient of variation of a gamma response, and otherwise 1
    freedom: Satterthwaite

    @classmethod
    def fit(
        cls, formula: str, source: Source, family: Any = None, link: Any = None, weights: Any = None, **_: Any
    ) -> Self:
        if source.streamed and not source.rereadable:
            raise DataError(
                "glmer takes more than one pass over the rows, but an iterator can be read only once. "
                "Pass a list of the frames, their files, or an object that can be iterated again."
            )
        chosen, terms = _family(family, link), mixed_formula(formula, source)
        source, weight = attach_weights(source, weights)
        all_weights = weight
        if chosen.of_trials:
            chosen = replace(chosen, success=second_label(terms.response, source))
            terms, all_weights = as_share(terms, weight, chosen.success)
        return cls.solved(fit_design(terms, all_weights, source), chosen, weights_option(weight))

    @classmethod
    def solved(cls, start: LeastSquares, family: Family, given_weights: str | None) -> Self:
        with quiet_blas(start.tally.used):
            problem = Problem.of(start.on(start.source), family)
            refuse_slips(start.spec.formula, start.source, problem.sums.keys)
            laplace, (mode, hessian) = problem.laplace, optimum(problem)
            root = np.linalg.qr(newton.covariance_root(hessian)[laplace.effects].T)[1].T
            residual_df = start.df_residual if family.estimates_dispersion else np.inf
            return cls.after(
                start,
                family=laplace.outcomes.fitted_family(mode.point[laplace.own]),
                predictor=start.solution.predictor_of(problem.effects_at(mode.point)),
                root=np.ascontiguousarray(root * problem.stride),
                groups=by_falling_levels(_groups(problem, mode)),
                joint=JointPrecision.of(problem.factors, laplace.random.pattern, mode.products, mode.roots),
                log_lik=-mode.deviance / 2,
                design_notes=design_notes(problem.factors, problem.sums) + scatter_notes(problem.scattering, family),
                given_weights=given_weights,
                scale=float(laplace.outcomes.sigma(mode.point[laplace.own])),
                freedom=freedom(problem, mode, root, residual_df),
            )

    @property
    def sigma(self) -> float:
        return self.scale

    @property
    def df(self) -> float:
        return np.inf

    @property
    def df_varies(self) -> bool:
        return True

    def df_of(self, directions: Matrix) -> Vector | float:
        return FewGroups(self.freedom).of_each(self.covariance_roots(directions))

    def wald_test(self, directions: Matrix, values: Vector) -> FTest:
        df = FewGroups(self.freedom).of_all(self.covariance_roots(directions))
        return replace(super().wald_test(directions, values), df_residual=df)

    def glance(self) -> dict[str, Any]:
        if isinstance(self.family, NegativeBinomial):
            return super().glance() | {"theta": self.family.theta}
        return super().glance()

    def summary_lines(self) -> list[str]:
        lines = []
        if isinstance(self.family, NegativeBinomial):
            lines.append(f"Theta: {format_number(self.family.theta, 4)}, in a variance of mean + mean^2 / theta")
        if self.family.estimates_dispersion:
            lines.append(f"Coefficient of variation within groups: {format_number(self.scale, 4)}")
        return lines + super().summary_lines()

    def notes(self) -> list[str]:
        return super().notes() + family_notes(self)

    def state(self) -> dict[str, Any]:
        own = {"given_weights": self.given_weights, "sigma": self.scale, "freedom": freedom_state(self.freedom)}
        return super().state() | family_state(self.family) | own

    @classmethod
    def restored_formula(cls, saved: SavedFormula, state: State) -> tuple[Formula, Node | None]:
        formula, weights = super().restored_formula(saved, state)
        family = restored_family(state, FAMILIES)
        return as_share(formula, weights, family.success) if family.of_trials else (formula, weights)

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        fields = super().restored_fields(state, spec, tally)
        return fields | {
            "family": restored_family(state, FAMILIES),
            "given_weights": state.optional_text("given_weights"),
            "scale": restored_sigma(state),
            "freedom": restored_freedom(state.part("freedom"), fields["least_squares"].rank),
        }

    def own_options(self) -> dict[str, Any]:
        link = None if self.family.has_default_link else self.family.link.name
        return {"family": self.family.name, "link": link, "weights": self.given_weights}

    def deviance_gain(self, at: int, value: float) -> float:
        """Missing for an aliased coefficient."""
        if self.aliased[at]:
            return np.nan
        problem, best = self._solution_on_rows
        direction = np.zeros(len(best.mode.point))
        direction[problem.laplace.effects] = self.least_squares.directions[at] * problem.stride
        with quiet_blas(self.tally.used):
            return gain_holding(best, direction, distance=value - self.solution.coefficients[at])

    def surface(self) -> Surface:
        problem, (mode, _) = self._solution_on_rows
        laplace = problem.laplace
        lengths = std_dev_maps(problem.factors, laplace.covariances, len(mode.point), laplace.unit)
        return Surface(Search(mode.problem, mode), mode.point, lengths)

    @cached_property
    def _solution_on_rows(self) -> tuple[Problem, Optimum]:
        """Found again when a refit needs it, so that a fit does not hold its rows."""
        family = replace(self.family, theta=np.inf) if isinstance(self.family, NegativeBinomial) else self.family
        with quiet_blas(self.tally.used):
            problem = Problem.of(self.verified().plain, family)
            return problem, optimum(problem)

    def r_call(self, arguments: str) -> str:
        family = "glmmTMB::nbinom2" if isinstance(self.family, NegativeBinomial) else self.family.r_name
        return f'glmmTMB::glmmTMB({arguments}, family = {family}(link = "{self.family.link.name}"))'


def _family(family: Any, link: Any) -> Family:
    name = family.lower() if isinstance(family, str) else family
    if name in ("gaussian", "normal"):
        raise ModelError("A normal response with random effects is what lmer fits.")
    if name in ("quasibinomial", "quasipoisson"):
        raise ModelError(
            f"The {name} family has no likelihood, which glmer needs. For overdispersion, add a random term with a "
            f"level for each row, or for counts use {option('family', 'negative_binomial')}."
        )
    return family_named(name, link, FAMILIES)


def _groups(problem: Problem, mode: Mode) -> list[GroupEffects]:
    random, pattern = problem.laplace.random, problem.laplace.random.pattern
    across = np.array([random.sums(column * mode.derivatives.curvature) for column in problem.laplace.fixed])
    pulls = mode.response_to(across.reshape(-1, pattern.size)) / problem.stride
    return [
        GroupEffects(
            factor=problem.factors[at],
            keys=problem.sums.keys[at],
            counts=problem.sums.counts[at],
            root=problem.laplace.roots(mode.point)[at],
            gram=problem.grams[at],
            effects=root @ pattern.of_factor(mode.spherical, at),
            uncertainty=root @ np.tensordot(root, mode.inverse[at, at], 1),
            pulls=root @ pattern.of_factor(pulls, at),
        )
        for at, root in enumerate(mode.roots)
    ]
