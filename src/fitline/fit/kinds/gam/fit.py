"""The kind: from a formula and rows to the fitted model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.numerals import format_number
from fitline.data.sources.source import Source
from fitline.design.formula.additive import expand_additive, has_smooths
from fitline.design.formula.nodes import Node
from fitline.design.formula.terms import Formula
from fitline.design.reader import Tally
from fitline.design.spec import DesignSpec
from fitline.errors import ModelError, check_choice
from fitline.fit.additive.fit import Additive
from fitline.fit.kinds.gam.fields import additive_fields, group_fields, problem_of
from fitline.fit.kinds.gam.generalized import generalized_optimum
from fitline.fit.kinds.gam.normal import normal_optimum
from fitline.fit.kinds.glm.response import as_share, second_label
from fitline.fit.least_squares import fit_design
from fitline.fit.mixed.fit import Mixed
from fitline.fit.mixed.saving import freedom_state, restored_freedom
from fitline.fit.mixed.surface import Surface
from fitline.fit.model import SavedFormula
from fitline.fit.notes import family_notes
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.recipe import Recipe
from fitline.fit.registry import register
from fitline.fit.saving.family import family_state, restored_family
from fitline.fit.saving.state import State
from fitline.fit.summary import missing_lines
from fitline.fit.weights import attach_weights, weights_option
from fitline.inference.families import GAUSSIAN, Family, NegativeBinomial, family_named
from fitline.inference.few_groups import MANY
from fitline.inference.goodness import criteria
from fitline.inference.satterthwaite import Satterthwaite
from fitline.inference.wald import FTest
from fitline.linalg.threads import quiet_blas
from fitline.spelling import option, wald_intervals

FAMILIES = ("gaussian", "binomial", "poisson", "negative_binomial", "gamma")


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveFit(Additive):
    kind, title = "gam", "an additive model"
    takes = (
        Option("family", "gaussian, binomial, poisson, negative_binomial or gamma."),
        Option("link", "a link other than the family's usual one."),
        WEIGHTS,
    )

    given_weights: str | None
    overdispersion: float | None  # how many times the family's variance the data show, if that is too many
    log_lik: float  # given the smooths and any random effects

    @classmethod
    def fit(
        cls, formula: str, source: Source, family: Any = None, link: Any = None, weights: Any = None, **_: Any
    ) -> Any:
        chosen = _family(family, link)
        terms = expand_additive(formula, [name for name in source.names if name not in source.unnamed])
        source, weight = attach_weights(source, weights)
        all_weights = weight
        if chosen.of_trials:
            chosen = replace(chosen, success=second_label(terms.response, source))
            terms, all_weights = as_share(terms, weight, chosen.success)
        start = fit_design(terms, all_weights, source)
        with quiet_blas(start.tally.used):
            problem = problem_of(start.on(source))
            best = normal_optimum(problem) if chosen.normal else generalized_optimum(problem, chosen)
            fields = start.shared_fields() | additive_fields(problem, best)
            fields["given_weights"] = weights_option(weight)
            if problem.groups:
                return AdditiveMixedFit(**fields, **group_fields(problem, problem.groups, best))
            return AdditiveFit(**fields)

    @property
    def log_likelihood(self) -> float:
        return self.log_lik

    def profile_scales(self) -> Vector:
        raise _no_profile()

    def deviance_gain(self, at: int, value: float) -> float:
        raise _no_profile()

    def scatter(self) -> float:
        if not self.family.normal:
            raise ModelError(
                f"A prediction interval needs normal errors, which the {self.family.name} family does not have. Use "
                f"{option('interval', 'confidence')}."
            )
        return self.scale

    def glance(self) -> dict[str, Any]:
        rows, explained = self.tally.used, self.deviance_explained
        found = {"edf": self.edf, "deviance": self.deviance, "deviance_explained": explained}
        if self.family.normal and not self.spec.formula.random:
            found["r_squared"] = explained
        if self.family.normal:
            found["adj_r_squared"] = 1 - (1 - explained) * (rows - 1) / self.df_residual
        if self.family.estimates_dispersion:
            found["sigma"] = self.scale
        if isinstance(self.family, NegativeBinomial):
            found["theta"] = self.family.theta
        measures = criteria(self.log_lik, self.parameter_count, rows)
        return found | measures | {"df_residual": self.df_residual, "nobs": rows}

    def summary_lines(self) -> list[str]:
        found, family = self.glance(), self.family
        explained = f"Deviance explained: {self.deviance_explained:.1%}"
        on_df = f"{format_number(self.scale, 4)} on {self.df_residual:.1f} degrees of freedom"
        if family.normal:
            explained += f",  Adjusted R-squared: {found['adj_r_squared']:.4f}"
            lines = [f"Residual standard error: {on_df}"]
        else:
            lines = [f"Family: {family.name} ({family.link.name})"]
            if family.estimates_dispersion:
                lines.append(f"Coefficient of variation: {on_df}")
        if isinstance(family, NegativeBinomial):
            lines.append(f"Theta: {format_number(family.theta, 4)}, in a variance of mean + mean^2 / theta")
        size = f"AIC: {found['aic']:.1f},  effective degrees of freedom: {self.edf:.2f},  n: {self.tally.used}"
        return [*lines, explained, size, *missing_lines(self)]

    def notes(self) -> list[str]:
        notes = super().notes() + family_notes(self) + self.cautions()
        if self.given_weights and self.family.estimates_dispersion and not self.family.normal:
            notes.append(
                "The log-likelihood and AIC take the weights as precisions, as the fit does. Those of glm and mgcv "
                "take them as counts of rows, and do not compare with these."
            )
        return notes

    def cautions(self) -> list[str]:
        if self.overdispersion is None:
            return []
        remedy = f"Use {option('family', 'negative_binomial')}."
        if self.family.of_trials:
            remedy = "Add a random term with a level for each row."
        return [
            f"The data are overdispersed: they vary {self.overdispersion:.3g} times as much as a {self.family.name} "
            f"model allows, so these standard errors are too small and the smooths too rough. {remedy}"
        ]

    def state(self) -> dict[str, Any]:
        own = {"given_weights": self.given_weights, "log_lik": self.log_lik, "overdispersion": self.overdispersion}
        return super().state() | family_state(self.family) | own

    @classmethod
    def restored_formula(cls, saved: SavedFormula, state: State) -> tuple[Formula, Node | None]:
        formula, family = expand_additive(saved.text, saved.dot), _restored_family(state)
        return as_share(formula, saved.weights, family.success) if family.of_trials else (formula, saved.weights)

    @classmethod
    def class_for(cls, spec: DesignSpec, state: State) -> type[AdditiveFit]:
        return AdditiveMixedFit if spec.formula.random else AdditiveFit

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        return super().restored_fields(state, spec, tally) | {
            "family": _restored_family(state),
            "given_weights": state.optional_text("given_weights"),
            "log_lik": state.number("log_lik"),
            "overdispersion": state.number("overdispersion", low=1) if state.has("overdispersion") else None,
        }

    def own_options(self) -> dict[str, Any]:
        link = None if self.family.has_default_link else self.family.link.name
        return {"family": None if self.family.normal else self.family.name, "link": link, "weights": self.given_weights}

    def recipe_for(self, formula: str) -> Recipe:
        if has_smooths(formula):
            return super().recipe_for(formula)
        if self.spec.formula.random:
            raise ModelError(
                "Without a smooth it is a mixed model, whose likelihood does not compare. Name a smooth in "
                f"{option('keep')}."
            )
        if self.family.normal:
            return Recipe("lm", formula, {"weights": self.given_weights, "subset": self.source.subset})
        return Recipe("glm", formula, self.options())

    def r_call(self, arguments: str) -> str:
        if not self.family.normal:
            family = "mgcv::nb" if isinstance(self.family, NegativeBinomial) else self.family.r_name
            arguments += f', family = {family}(link = "{self.family.link.name}")'
        return f'mgcv::gam({arguments}, method = "REML")'


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveMixedFit(AdditiveFit, Mixed):
    title = "an additive mixed model"

    freedom: Satterthwaite

    @property
    def df_varies(self) -> bool:
        return True

    def df_of(self, directions: Matrix) -> Vector | float:
        with np.errstate(divide="ignore"):
            return self._unless_many(self.freedom.of_each(self.covariance_roots(directions)))

    def _joint_df(self, roots: Matrix) -> float:
        with np.errstate(divide="ignore"):
            return float(self._unless_many(np.array(self.freedom.of_all(roots))))

    def smooth_df(self, roots: Matrix, unused: float) -> float:
        # A smooth that is free to follow a few groups takes their variance for its own. With Satterthwaite's df as
        # they are, a test at 5% across 8 groups rejects in over 8% of simulated sets.
        df = self._joint_df(roots)
        return float(np.maximum(df / (1 + unused / df), 1))

    def _unless_many(self, df: Vector) -> Vector:
        """As in `glmer`, a family that fixes the dispersion has z and chi-square where the groups are many."""
        return np.maximum(df if self.family.estimates_dispersion else np.where(df > MANY, np.inf, df), 1)

    def wald_test(self, directions: Matrix, values: Vector) -> FTest:
        df = self._joint_df(self.covariance_roots(directions))
        return replace(super().wald_test(directions, values), df_residual=df)

    def prior_variances(self) -> Vector:
        assert self.root is not None
        total, to_coefficients = super().prior_variances(), self.coefficient_root @ self.root.T
        for group in self.groups:
            spherical = np.einsum("ab,kbg->kag", np.linalg.pinv(group.root), group.pulls)
            total += np.sum((to_coefficients @ spherical.reshape(len(spherical), -1)) ** 2, axis=1)
        return total

    def summary_lines(self) -> list[str]:
        given = "The deviance and AIC are given the groups' own effects, so they do not compare with lmer's or glmer's."
        return [*super().summary_lines(), given]

    def state(self) -> dict[str, Any]:
        return super().state() | {"freedom": freedom_state(self.freedom)}

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        fields = super().restored_fields(state, spec, tally)
        return fields | {"freedom": restored_freedom(state.part("freedom"), fields["least_squares"].rank)}

    def surface(self) -> Surface:
        raise ModelError("An additive model has no profile limits for its variances.")


def _family(family: Any, link: Any) -> Family:
    name = family.lower() if isinstance(family, str) else family
    if name in (None, "gaussian", "normal"):
        check_choice("For a gaussian model, link", link or "identity", GAUSSIAN.links)
        return GAUSSIAN
    return family_named(name, link, FAMILIES)


def _restored_family(state: State) -> Family:
    return GAUSSIAN if state.text("family") == GAUSSIAN.name else restored_family(state, FAMILIES)


def _no_profile() -> ModelError:
    return ModelError(f"An additive model has no profile intervals. {wald_intervals()}.")
