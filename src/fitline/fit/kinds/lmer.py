"""Linear mixed models, by restricted or full maximum likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.sources.source import Source
from fitline.design.reader import Tally
from fitline.design.spec import DesignSpec
from fitline.errors import ModelError, OptionError
from fitline.fit.least_squares import LeastSquares, fit_design
from fitline.fit.mixed.factors import Factor, factors_of
from fitline.fit.mixed.fit import GroupEffects, Mixed, by_falling_levels, mixed_formula, require_several_levels
from fitline.fit.mixed.identified import require_distinct, require_not_fixed, require_residual_scatter
from fitline.fit.mixed.joint import JointPrecision
from fitline.fit.mixed.labels import refuse_slips
from fitline.fit.mixed.penalized import Problem, Solved
from fitline.fit.mixed.saving import freedom_state, restored_freedom, restored_sigma
from fitline.fit.mixed.search import MANY_EFFECTS, Search
from fitline.fit.mixed.streamed import fit_with_sums
from fitline.fit.mixed.sums import GroupSums, group_sums
from fitline.fit.mixed.support import design_notes
from fitline.fit.mixed.surface import Surface, least, normal_surface, with_coefficient_held
from fitline.fit.mixed.variances import RESIDUAL
from fitline.fit.options import REML, WEIGHTS
from fitline.fit.registry import register
from fitline.fit.saving.state import State
from fitline.fit.weights import attach_weights
from fitline.inference.satterthwaite import Satterthwaite
from fitline.inference.wald import FTest
from fitline.linalg import newton
from fitline.linalg.threads import quiet_blas


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class LinearMixedFit(Mixed):
    kind, title = "lmer", "a linear mixed model"
    takes = (
        REML,
        WEIGHTS,
    )

    reml: bool
    scale: float
    freedom: Satterthwaite
    problem: Problem | None = None  # a saved model lacks it
    parameters: Vector | None = None  # the problem's, at the optimum
    sums: GroupSums | None = None  # what the problem was made of

    @classmethod
    def fit(cls, formula: str, source: Source, reml: Any = None, weights: Any = None, **_: Any) -> Self:
        if not isinstance(reml, bool | np.bool_ | None):
            raise OptionError(f"reml must be True or False, not {reml!r}.")
        terms = mixed_formula(formula, source)
        source, weight = attach_weights(source, weights)
        if source.streamed:
            start, factors, sums = fit_with_sums(terms, weight, source)
        else:
            start = fit_design(terms, weight, source)
            factors = factors_of(start.spec, start.tally)
            sums = group_sums(start.on(source), factors)
        refuse_slips(terms, source, sums.keys)
        _require_estimable(start, factors, sums)
        return cls.solved(start, factors, sums, reml=reml is None or bool(reml))

    @classmethod
    def solved(cls, start: LeastSquares, factors: Sequence[Factor], sums: GroupSums, reml: bool) -> Self:
        with quiet_blas(start.tally.used):
            problem = Problem.of(start, factors, sums)
            require_distinct(factors, problem.pattern)
            require_not_fixed(factors, start.solution.shifted_directions, sums)
        search = Search(problem, reml)
        with search.threads():
            found = _optimum(search)
            best = search.solved(problem.covariances.on_boundary(found))
            groups = [_effects(best, at, factor, sums) for at, factor in enumerate(factors)]
            drifts = best.changes[:, -1:, -1:] * np.eye(best.rank) - best.changes[:, :-1, :-1]
        effects = start.solution.effects - best.residual_recipe[:-1]
        return cls.after(
            start,
            predictor=start.solution.predictor_of(effects),
            root=best.inverse_triangle[:-1, :-1] * best.sigma,
            groups=by_falling_levels(groups),
            log_lik=-best.deviance / 2,
            design_notes=design_notes(factors, sums),
            joint=JointPrecision.of(factors, problem.pattern, problem.products, best.roots, sigma=best.sigma),
            reml=reml,
            scale=best.sigma,
            freedom=Satterthwaite(np.tensordot(newton.covariance_root(found.hessian).T, drifts, 1), best.df),
            problem=problem,
            sums=sums,
            parameters=best.parameters,
        )

    @property
    def restricted(self) -> bool:  # type: ignore[override]
        return self.reml

    @property
    def sigma(self) -> float:
        return self.scale

    @property
    def df_varies(self) -> bool:
        return True

    def df_of(self, directions: Matrix) -> Vector | float:
        return self.freedom.of_each(self.covariance_roots(directions))

    def wald_test(self, directions: Matrix, values: Vector) -> FTest:
        test = super().wald_test(directions, values)
        return replace(test, df_residual=self.freedom.of_all(self.covariance_roots(directions)))

    def scatter(self) -> float:
        return self.scale

    def state(self) -> dict[str, Any]:
        return super().state() | {"reml": self.reml, "sigma": self.scale, "freedom": freedom_state(self.freedom)}

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        fields = super().restored_fields(state, spec, tally)
        return fields | {
            "reml": state.flag("reml"),
            "scale": restored_sigma(state),
            "freedom": restored_freedom(state.part("freedom"), fields["least_squares"].rank),
        }

    def own_options(self) -> dict[str, Any]:
        return super().own_options() if self.reml else {**super().own_options(), "reml": False}

    def unrestricted(self) -> Self:
        return self if self.problem and not self.reml else self._by_full_likelihood

    @cached_property
    def _by_full_likelihood(self) -> Self:
        factors = factors_of(self.spec, self.tally)
        return self.solved(self.plain, factors, self.sums or group_sums(self.verified().plain, factors), reml=False)

    def surface(self) -> Surface:
        full = self.unrestricted()
        assert full.problem is not None and full.parameters is not None
        return normal_surface(full.problem, factors_of(self.spec, self.tally), full.parameters, RESIDUAL)

    def deviance_gain(self, at: int, value: float) -> float:
        full, start = self.unrestricted(), self.least_squares
        assert full.problem is not None and full.parameters is not None
        held = partial(with_coefficient_held, full.problem, start.directions[at], start.coefficients[at] - value)
        with quiet_blas(self.tally.used):
            return least(held, full.parameters).value + 2 * full.log_lik

    def r_call(self, arguments: str) -> str:
        return f"lmerTest::lmer({arguments}{'' if self.reml else ', REML = FALSE'})"


def _require_estimable(start: LeastSquares, factors: Sequence[Factor], sums: GroupSums) -> None:
    require_several_levels(factors, [len(keys) for keys in sums.keys])
    require_residual_scatter(factors, sums, start.tally.used)
    if not start.solution.rss:
        raise ModelError("The fixed terms fit the response exactly, so no variance is left to share out. Use lm.")


def _optimum(search: Search) -> newton.Minimum:
    problem, criterion = search.problem, search.criterion
    found = newton.minimise(criterion, *search.start(), costly=problem.pattern.dense_size > MANY_EFFECTS)
    found = problem.covariances.lowest(criterion, found, problem.pattern.size)
    # The share of the squares that the groups leave is a difference, and loses that many digits.
    noise = 1e-15 * float(np.max(found.point**2))
    if not found.converged or noise > 1e-4:
        raise ModelError(
            "The fit did not converge. This happens where the response hardly varies within the groups, so that the "
            "residual variance runs to zero. Fit one row for each group, or simplify the random terms."
        )
    if noise > 1e-10:
        return found._replace(hessian=newton.curvature_through_noise(criterion, found.point, noise))
    return found


def _effects(best: Solved, at: int, factor: Factor, sums: GroupSums) -> GroupEffects:
    root, fitting = best.roots[at] * best.sigma, best.problem.pattern.of_factor(best.fitting, at)
    return GroupEffects(
        factor=factor,
        keys=sums.keys[at],
        counts=sums.counts[at],
        root=best.problem.covariances.roots(best.parameters)[at] * best.sigma,
        gram=sums.own[at].sum(axis=2) / best.problem.total_weight,
        effects=np.tensordot(best.residual_recipe, fitting, 1),
        uncertainty=root @ np.tensordot(root, best.inverse[at, at], 1),
        pulls=fitting[:-1],
    )
