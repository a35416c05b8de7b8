"""The kind: from a formula and rows to the fitted model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from fitline.data.sources.source import Source
from fitline.design.formula.additive import expand_additive
from fitline.errors import ModelError, check_choice
from fitline.fit.additive.fit import Additive
from fitline.fit.kinds.gam.fields import additive_fields, group_fields, problem_of
from fitline.fit.kinds.gam.generalized import generalized_optimum
from fitline.fit.kinds.gam.normal import normal_optimum
from fitline.fit.kinds.glm.response import as_share, second_label
from fitline.fit.least_squares import fit_design
from fitline.fit.mixed.fit import Mixed
from fitline.fit.mixed.surface import Surface
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.registry import register
from fitline.fit.summary import missing_lines
from fitline.fit.weights import attach_weights, weights_option
from fitline.inference.families import GAUSSIAN, Family, NegativeBinomial, family_named
from fitline.linalg.threads import quiet_blas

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

    def deviance_gain(self, at: int, value: float) -> float:
        raise ModelError("An additive model has no profile intervals. Use method='wald'.")

    def scatter(self) -> float:
        return self.scale if self.family.normal else super().scatter()

    def glance(self) -> dict[str, Any]:
        return {"edf": self.edf, "deviance": self.deviance, "log_lik": self.log_lik, "nobs": self.tally.used}

    def summary_lines(self) -> list[str]:
        return missing_lines(self)

    def options(self) -> dict[str, Any]:
        link = None if self.family.has_default_link else self.family.link.name
        return {"family": None if self.family.normal else self.family.name, "link": link, "weights": self.given_weights}

    def r_call(self, arguments: str) -> str:
        if not self.family.normal:
            family = "mgcv::nb" if isinstance(self.family, NegativeBinomial) else self.family.r_name
            arguments += f', family = {family}(link = "{self.family.link.name}")'
        return f'mgcv::gam({arguments}, method = "REML")'


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveMixedFit(AdditiveFit, Mixed):
    title = "an additive mixed model"

    def surface(self) -> Surface:
        raise ModelError("An additive model has no profile limits for its variances.")


def _family(family: Any, link: Any) -> Family:
    name = family.lower() if isinstance(family, str) else family
    if name in (None, "gaussian", "normal"):
        check_choice("For a gaussian model, link", link or "identity", GAUSSIAN.links)
        return GAUSSIAN
    return family_named(name, link, FAMILIES)
