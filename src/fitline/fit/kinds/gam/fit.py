"""The kind: from a formula and rows to the fitted model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitline.data.sources.source import Source
from fitline.design.formula.additive import expand_additive
from fitline.errors import ModelError, check_choice
from fitline.fit.additive.fit import Additive
from fitline.fit.kinds.gam.coordinates import Coordinates
from fitline.fit.kinds.gam.generalized import generalized_optimum
from fitline.fit.kinds.gam.normal import normal_optimum
from fitline.fit.kinds.gam.optimum import Groups, Optimum, Problem
from fitline.fit.kinds.glm.response import as_share, second_label
from fitline.fit.least_squares import LeastSquares, fit_design
from fitline.fit.mixed.factors import factors_of
from fitline.fit.mixed.fit import GroupEffects, Mixed, by_falling_levels, require_several_levels
from fitline.fit.mixed.joint import JointPrecision
from fitline.fit.mixed.labels import refuse_slips
from fitline.fit.mixed.sums import group_sums
from fitline.fit.mixed.support import design_notes
from fitline.fit.mixed.surface import Surface
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.registry import register
from fitline.fit.summary import missing_lines
from fitline.fit.weights import attach_weights, weights_option
from fitline.inference.families import GAUSSIAN, Family, family_named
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
            problem = _problem(start.on(source))
            best = normal_optimum(problem) if chosen.normal else generalized_optimum(problem, chosen)
            fields = start.shared_fields() | _fields(problem, best)
            fields["given_weights"] = weights_option(weight)
            if problem.groups:
                return AdditiveMixedFit(**fields, **_group_fields(problem, problem.groups, best))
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


def _problem(start: LeastSquares) -> Problem:
    coordinates, groups = Coordinates.of(start), None
    if coordinates.free + 1 >= start.tally.used:
        raise ModelError(f"The {start.tally.used} rows are too few: straight lines alone would use them up.")
    if factors := factors_of(start.spec, start.tally):
        sums = group_sums(start, factors)
        refuse_slips(start.spec.formula, start.source, sums.keys)
        require_several_levels(factors, [len(keys) for keys in sums.keys])
        groups = Groups(factors, sums, [own.sum(axis=2) / start.tally.total_weight for own in sums.own])
    return Problem(start, coordinates, groups)


def _fields(problem: Problem, best: Optimum) -> dict[str, Any]:
    coordinates, precision = problem.coordinates, best.precision
    solution = coordinates.ridged
    precisions = np.zeros(solution.size)
    precisions[coordinates.penalized] = precision.roots[0][coordinates.free :] ** -2
    # The design's columns as given, on the coordinates' axes.
    r, to_effects = solution.triangle.r, coordinates.to_effects
    unshifted = (r + np.outer(r[:, 0], solution.triangle.shift))[: solution.size, : solution.size][solution.kept]
    columns = np.linalg.solve(to_effects, unshifted)
    return {
        "family": best.family,
        "least_squares": solution,
        "predictor": best.predictor,
        "root": to_effects @ precision.root * np.sqrt(best.dispersion),
        "precisions": precisions / best.dispersion,
        "information": columns.T @ precision.products.dense @ columns / best.dispersion,
        "edf": best.edf,
        "deviance": best.deviance,
        "scale": best.scale,
        "log_lik": best.log_lik,
    }


def _group_fields(problem: Problem, groups: Groups, best: Optimum) -> dict[str, Any]:
    precision, spread, sums = best.precision, np.sqrt(best.dispersion), groups.sums
    products, roots = precision.products.groups, precision.roots[1:]
    assert products is not None
    pulls = np.asarray(np.linalg.solve(problem.coordinates.to_effects.T, precision.fits), float)
    own = products.pattern.of_factor
    each = [
        GroupEffects(
            factor=groups.factors[at],
            keys=sums.keys[at],
            counts=sums.counts[at],
            root=root * spread,
            gram=groups.grams[at],
            effects=own(best.effects[precision.size :], at),
            uncertainty=root @ np.tensordot(root, precision.group_inverse[at, at], 1) * best.dispersion,
            pulls=own(pulls, at),
        )
        for at, root in enumerate(roots)
    ]
    return {
        "groups": by_falling_levels(each),
        "joint": JointPrecision.of(groups.factors, products.pattern, products.blocks, roots, sigma=spread),
        "design_notes": design_notes(groups.factors, sums),
    }
