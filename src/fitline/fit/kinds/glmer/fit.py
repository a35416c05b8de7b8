"""Generalized linear mixed models, by Laplace's approximation to the likelihood."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.sources.source import Source
from fitline.errors import ModelError
from fitline.fit.kinds.glm.response import as_share, second_label
from fitline.fit.kinds.glm.scoring import Scored
from fitline.fit.kinds.glmer.columns import Columns, columns_of
from fitline.fit.kinds.glmer.laplace import Laplace, Mode
from fitline.fit.kinds.glmer.optimum import optimum
from fitline.fit.kinds.glmer.outcomes import ClumpedCounts, Counts, Outcomes, Shares, SkewedAmounts
from fitline.fit.kinds.glmer.refusals import require_estimable, without_groups
from fitline.fit.kinds.glmer.working import freedom
from fitline.fit.least_squares import LeastSquares, fit_design
from fitline.fit.mixed.covariances import Covariances
from fitline.fit.mixed.factors import Factor, factors_of
from fitline.fit.mixed.fit import GroupEffects, Mixed, by_falling_levels, mixed_formula
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.registry import register
from fitline.fit.weights import attach_weights, weights_option
from fitline.inference.families import Family, Gamma, NegativeBinomial, family_named
from fitline.inference.satterthwaite import Satterthwaite
from fitline.inference.wald import FTest
from fitline.linalg import newton
from fitline.linalg.threads import quiet_blas

FAMILIES = ("binomial", "poisson", "negative_binomial", "gamma")
MANY = 50  # with more degrees of freedom, Wald's z covers over 94%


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
        chosen, terms = _family(family, link), mixed_formula(formula, source)
        source, weight = attach_weights(source, weights)
        all_weights = weight
        if chosen.of_trials:
            chosen = replace(chosen, success=second_label(terms.response, source))
            terms, all_weights = as_share(terms, weight, chosen.success)
        return cls.solved(fit_design(terms, all_weights, source), chosen, weights_option(weight))

    @classmethod
    def solved(cls, start: LeastSquares, family: Family, given_weights: str | None) -> Self:
        rows, factors = start.on(start.source), factors_of(start.spec, start.tally)
        plain, columns = without_groups(rows, family), columns_of(rows, factors)
        require_estimable(columns, factors, family)
        with quiet_blas(start.tally.used):
            grams = [own @ own.T / start.tally.used for own in columns.random.columns]
            problem = _problem(columns, family, plain, Covariances.of(factors, grams))
            mode, hessian = optimum(problem, factors, grams)
            stride = problem.unit * np.sqrt(start.tally.total_weight)  # in effects, of 1 in a point
            root = np.linalg.qr(newton.covariance_root(hessian)[problem.effects].T)[1].T
            own = mode.point[problem.own]
            return cls.after(
                start,
                family=problem.outcomes.fitted_family(own),
                predictor=start.solution.predictor_of(plain.effects + stride * mode.point[problem.effects]),
                root=np.ascontiguousarray(root * stride),
                groups=by_falling_levels(_groups(mode, factors, grams, stride)),
                log_lik=-mode.deviance / 2,
                given_weights=given_weights,
                scale=float(problem.outcomes.sigma(own)),
                freedom=freedom(mode, factors, root, start.df_residual if family.estimates_dispersion else np.inf),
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
        with np.errstate(divide="ignore"):
            return _few_or_infinite(self.freedom.of_each(self.covariance_roots(directions)))

    def wald_test(self, directions: Matrix, values: Vector) -> FTest:
        with np.errstate(divide="ignore"):
            df = self.freedom.of_all(self.covariance_roots(directions))
        return replace(super().wald_test(directions, values), df_residual=float(_few_or_infinite(df)))

    def options(self) -> dict[str, Any]:
        link = None if self.family.has_default_link else self.family.link.name
        return {"family": self.family.name, "link": link, "weights": self.given_weights}

    def deviance_gain(self, at: int, value: float) -> float:
        raise NotImplementedError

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
            "level for each row, or for counts use family='negative_binomial'."
        )
    return family_named(name, link, FAMILIES)


def _few_or_infinite(df: Vector | float) -> Vector:
    return np.where(df > MANY, np.inf, np.maximum(df, 1))


def _problem(columns: Columns, family: Family, plain: Scored, covariances: Covariances) -> Laplace:
    observed, weights = columns.observed, columns.weights
    base = columns.offset + plain.effects @ columns.fixed
    total_weight = len(base) if weights is None else weights.sum()
    unit = 1.0
    if family.has_edge:  # the predictor then has the response's units, and little room
        unit = float(np.median(np.abs(base))) / 4
    outcomes: Outcomes
    if family.of_trials:
        outcomes = Shares(family, observed, weights, columns.trials)
    elif isinstance(family, Gamma):
        variation = np.sqrt(max(plain.pearson, 0) / total_weight)
        if variation < 1e-9:
            raise ModelError("The fixed terms fit the response exactly, so no variance is left to share out. Use glm.")
        outcomes = SkewedAmounts(family, observed, weights, guess=min(variation, 1))
        unit *= min(variation, 1)
    elif isinstance(family, NegativeBinomial):
        outcomes = ClumpedCounts(family, observed, weights)
    else:
        outcomes = Counts(family, observed, weights)
    fixed = columns.fixed * (unit * np.sqrt(total_weight))
    return Laplace(outcomes, columns.random, covariances, base=base, fixed=fixed, unit=unit)


def _groups(mode: Mode, factors: Sequence[Factor], grams: Sequence[Matrix], stride: float) -> list[GroupEffects]:
    random, pattern = mode.problem.random, mode.problem.random.pattern
    across = np.array([random.sums(column * mode.derivatives.curvature) for column in mode.problem.fixed])
    pulls = mode.response_to(across.reshape(-1, pattern.size)) / stride
    return [
        GroupEffects(
            factor=factors[at],
            keys=random.keys[at],
            counts=np.bincount(random.codes[at]).astype(float),
            root=root,
            gram=grams[at],
            effects=root @ pattern.of_factor(mode.spherical, at),
            uncertainty=root @ np.tensordot(root, mode.inverse[at, at], 1),
            pulls=root @ pattern.of_factor(pulls, at),
        )
        for at, root in enumerate(mode.roots)
    ]
