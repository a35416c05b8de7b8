"""Poisson or negative binomial counts with extra zeros, whose log odds have a formula of their own."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.numerals import format_number
from fitline.data.sources.source import Source
from fitline.design.formula.zeros import PREFIX, right_side, with_zeros
from fitline.design.reader import Tally
from fitline.design.spec import DesignSpec
from fitline.errors import DataError, ModelError, OptionError, listing
from fitline.fit.capabilities import Likelihood
from fitline.fit.design_fit import aliased_notes
from fitline.fit.kinds.glm.limit import complement
from fitline.fit.kinds.glm.maximum import best_within
from fitline.fit.kinds.glm.notes import theta_lines
from fitline.fit.kinds.glm.scoring import Scorer
from fitline.fit.kinds.inflated.boundary import Boundary, boundary_of
from fitline.fit.kinds.inflated.problem import Part, Parts, Problem
from fitline.fit.kinds.inflated.residuals import OverallResiduals, positive_dispersion
from fitline.fit.kinds.inflated.search import climbed, distinct, maxima, starts
from fitline.fit.least_squares import LeastSquares, expanded, fit_design, least_squares_kind
from fitline.fit.notes import family_notes
from fitline.fit.passes import blocks
from fitline.fit.saving.family import family_state, restored_family
from fitline.fit.saving.state import State, require
from fitline.fit.saving.triangle import restored_triangle, triangle_state
from fitline.fit.summary import missing_lines
from fitline.fit.weights import attach_weights
from fitline.inference.dispersion import Dispersion
from fitline.inference.families import Family, NegativeBinomial, family_named
from fitline.inference.goodness import criteria
from fitline.linalg.solution import Solution
from fitline.linalg.triangle import Triangle
from fitline.spelling import option, option_name, profile_intervals

FAMILIES = ("poisson", "negative_binomial")
RIVAL = 2.0  # a maximum whose log likelihood is lower by less than this fits about as well


@dataclass(frozen=True, eq=False, kw_only=True)
class InflatedFit(OverallResiduals, Likelihood):
    kind, title = "glm", "a zero-inflated model"

    zero_fingerprints: blocks.Fingerprints = ()
    log_lik: float
    rival: float  # how much lower the log likelihood is at the next maximum that was found
    scatter_of_positives: Dispersion | None

    @classmethod
    def fit(cls, formula: str, source: Source, **options: Any) -> Self:
        family = _family(options)
        named = [name for name in source.names if name not in source.unnamed]
        terms = with_zeros(expanded(formula, source), options["zeros"], named)
        source, weight = attach_weights(source, options.get("weights"))
        start = fit_design(terms, weight, source)
        work, poisson = start.on(source), family_named("poisson")
        Scorer(work, family).require_possible()
        of_zeros = blocks.least_squares(start.spec.of_zeros, source)
        problem = Problem.of(work, parts := _parts(work, of_zeros.triangle, family))
        if not problem.total(lambda rows: np.array([rows.counts.sum()]))[0]:
            raise DataError(f"{terms.response.text} is zero in every row, so there are no counts to model.")
        best, *others = maxima(problem, best_within(work, poisson, work.rank) / parts.counts.scale)
        root, flat = best.axes(start.tally.used)
        if isinstance(family, NegativeBinomial) and (clumping := parts.clumping(best.point)):
            family = replace(family, theta=1 / clumping)
        log_lik = problem.log_likelihood(best.at.value)
        return cls(
            **start.shared_fields(),
            family=family,
            parts=parts,
            point=best.point,
            root=root / np.sqrt(problem.mean_weight),
            boundary=boundary_of(problem, best.point, flat) if flat[: parts.rank].any() else None,
            zero_fingerprints=of_zeros.fingerprints,
            log_lik=log_lik,
            rival=log_lik - problem.log_likelihood(others[0].at.value) if others else np.inf,
            scatter_of_positives=None if parts.has_theta else positive_dispersion(problem, best.point),
        )

    def verified(self) -> Self:
        if self.fingerprints is not None and self.source.borrowed:
            blocks.require_unchanged(self.spec.of_zeros, self.source, self.zero_fingerprints)
        return super().verified()

    @property
    def log_likelihood(self) -> float:
        return self.log_lik

    def deviance_gain(self, at: int, value: float) -> float:
        if self.aliased[at]:
            return np.nan
        direction = self.parts.directions[at]
        moved = value - direction @ self.point
        # The others follow as their covariance says, or the zeros' coefficients grow together, as towards separation.
        following = self.root @ (direction @ self.root)
        near = [] if self.unbounded[at] else [self.point + following * moved / (direction @ following)]
        if at >= self.spec.size and value * (direction @ self.point) > 0:
            near.append(self.point.copy())
            near[-1][self.parts.of_zeros] *= value / (direction @ self.point)
        return self._gain(direction[None], np.array([value]), near)

    def _gain(self, directions: Matrix, values: Vector, near: list[Vector]) -> float:
        """In a refit where `directions @ point` has the values."""
        problem, free, back = (
            Problem.of(self.verified(), self.parts),
            complement(directions.T),
            np.linalg.pinv(directions),
        )
        tried = [*near, *starts(problem, self.point[self.parts.of_counts])[: 2 if near else None]]
        peaks = distinct([climbed(problem, one + back @ (values - directions @ one), free) for one in tried])
        return max(2 * (self.log_lik - problem.log_likelihood(peaks[0].at.value)), 0.0) if peaks else np.inf

    def designs(self) -> list[LeastSquares]:
        shared = {name: value for name, value in self.shared_fields().items() if name != "spec"}
        parts = self.parts.counts, self.parts.zeros
        return [least_squares_kind()(**shared, spec=part.spec, least_squares=part.solution) for part in parts]

    def dispersion(self) -> Dispersion | None:
        return self.scatter_of_positives

    def unassumed(self) -> Collection[str]:
        """Theta takes up any spread. Cook's distance knows only the overall mean, and so raises false alarms."""
        return ("normality", "influence", "constant_variance") if self.parts.has_theta else ("normality", "influence")

    @property
    def _zeros(self) -> str:
        return right_side(self.parts.zeros.spec.formula.text)

    def own_options(self) -> dict[str, Any]:
        return {"family": self.family.name, **super().own_options(), "zeros": self._zeros}

    def method(self) -> str:
        return f"{super().method()}, with {self._zeros} for the log odds of an extra zero"

    @property
    def ratio_name(self) -> str:
        return f"rate ratio, or for {PREFIX} terms its odds ratio"

    def glance(self) -> dict[str, Any]:
        theta = {"theta": self.family.theta} if isinstance(self.family, NegativeBinomial) else {}
        found = {"df_residual": self.df_residual, **theta, "nobs": self.tally.used}
        return found | criteria(self.log_lik, self.parameter_count, self.tally.used)

    def notes(self) -> list[str]:
        notes = [
            *aliased_notes([name for name, aliased in zip(self.names, self.aliased, strict=True) if aliased]),
            f"The {PREFIX} terms give the log odds of an extra zero. The others give the log of the mean count apart "
            "from those zeros, so a predictor in both parts changes the overall mean through both.",
            *family_notes(self),
        ]
        if self.boundary and self.unbounded.any():
            notes.append(self.boundary.note(np.array(self.names)[self.unbounded].tolist(), self.tally.used))
        return notes + self.cautions()

    def predictor_notes(self) -> list[str]:
        return ["They are of the overall mean, with the extra zeros included."]

    def cautions(self) -> list[str]:
        cautions = []
        if (found := self.scatter_of_positives) and found.excessive:
            cautions.append(
                f"The counts above zero are overdispersed: they vary {found.ratio:.3g} times as much as Poisson "
                f"counts do, so these standard errors are too small. Use {option('family', 'negative_binomial')}."
            )
        if self.rival < RIVAL and not self.boundary:
            cautions.append(
                f"The likelihood has another maximum, whose log is only {self.rival:.2g} lower, so these standard "
                f"errors understate the doubt. Use {profile_intervals()}, or fewer terms in {option_name('zeros')}."
            )
        return cautions

    def summary_lines(self) -> list[str]:
        theta_error = np.nan
        if self.parts.clumping(self.point):
            theta_error = float(2 * np.linalg.norm(self.root[-1]) / abs(self.point[-1]) ** 3)
        return [
            f"Log likelihood: {format_number(self.log_lik, 5)} on {self.parameter_count} parameters",
            *missing_lines(self),
            f"AIC: {format_number(self.glance()['aic'], 5)}",
            *theta_lines(self.family, theta_error),
        ]

    def r_call(self, arguments: str) -> str:
        counts = "negbin" if self.parts.has_theta else "poisson"
        if self.parts.has_theta and self.spec.reader.weights:  # its default search then stops short of the maximum
            arguments += ', method = "Nelder-Mead", reltol = 1e-14'
        return f'pscl::zeroinfl({arguments}, dist = "{counts}")'

    def state(self) -> dict[str, Any]:
        counts, zeros, scatter = self.parts.counts, self.parts.zeros, self.scatter_of_positives
        return family_state(self.family) | {
            "zeros": self._zeros,
            "triangle": triangle_state(counts.solution.triangle, counts.spec.size),
            "zero_triangle": triangle_state(zeros.solution.triangle, zeros.spec.size),
            "point": self.point,
            "root": np.pad(self.root, [(0, 0), (0, len(self.root) - self.root.shape[1])]),
            "boundary": self.boundary.state() if self.boundary else None,
            "log_lik": self.log_lik,
            "rival": self.rival,
            "scatter": {"pearson": scatter.pearson, "df": scatter.df} if scatter else None,
        }

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        def part(own: DesignSpec, name: str) -> Part:
            triangle = restored_triangle(state.part(name), size=own.size, width=own.width, rows=tally.used)
            return Part(own, Solution.of(triangle, own.size), np.sqrt(tally.total_weight))

        family, boundary, scatter = restored_family(state, FAMILIES), None, None
        parts = Parts(part(spec, "triangle"), part(spec.of_zeros, "zero_triangle"), has_theta=family.parameters > 0)
        require(family.has_default_link and parts.zeros.solution.kept.all(), "zeros")
        if state.has("boundary"):
            boundary = Boundary.restored(state.part("boundary"), parts.size, len(parts.directions))
        if state.has("scatter"):
            pearson, df = (state.part("scatter").number(name, low=0) for name in ("pearson", "df"))
            scatter = Dispersion(pearson, df, single_trials=False)
        return {
            "family": family,
            "parts": parts,
            "point": state.vector("point", parts.size),
            "root": state.square("root", parts.size),
            "boundary": boundary,
            "log_lik": state.number("log_lik"),
            "rival": state.number("rival", finite=False),
            "scatter_of_positives": scatter,
        }


def _family(options: dict[str, Any]) -> Family:
    name = options.get("family")
    if not isinstance(name, str) or name.lower() not in FAMILIES:
        raise OptionError(
            f"{option_name('zeros')} is for counts, with {option('family', 'poisson')} or 'negative_binomial', not "
            f"{name!r}."
        )
    if options.get("link") not in (None, "log") or options.get("firth"):
        raise OptionError("A model with extra zeros has the log link, and no penalty. Leave out link and firth.")
    return family_named(name.lower())


def _parts(start: LeastSquares, of_zeros: Triangle, family: Family) -> Parts:
    spec, scale = start.spec.of_zeros, np.sqrt(start.tally.total_weight)
    solution = Solution.of(of_zeros, spec.size)
    if aliased := [name for name, kept in zip(spec.names, solution.kept, strict=True) if not kept]:
        raise ModelError(
            f"In zeros, {listing(aliased)} cannot be estimated: in these rows each is zero, or a combination of "
            f"earlier terms. Use fewer terms in {option_name('zeros')}."
        )
    if twice := set(start.spec.names) & {PREFIX + name for name in spec.names}:
        raise ModelError(f"Both parts would have a term named {min(twice)}. Rename that column.")
    return Parts(Part(start.spec, start.solution, scale), Part(spec, solution, scale), has_theta=family.parameters > 0)
