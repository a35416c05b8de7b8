"""Fisher scoring for a generalized linear model: reweighted least squares, one pass over the rows for each step."""

from dataclasses import dataclass
from operator import add

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Matrix, Vector
from fitline.data.sources.views import ChunkSource, Subset
from fitline.design.reader import Rows
from fitline.errors import DataError, ModelError, listing
from fitline.fit.design_fit import DesignFit
from fitline.fit.kinds.glm.limit import Limit
from fitline.fit.least_squares import LeastSquares
from fitline.inference.families import FAMILIES, Family, NegativeBinomial
from fitline.spelling import option

MOST_STEPS = 200
CONVERGED = 1e-14  # the squared last step, as a share of the squared residuals, where convergence is slow
CONVERGED_CANONICAL = 1e-12  # here the error after a step is the square of that before it
NO_GAIN = 1e-8  # a step that lowers the deviance by less than this ...
STILL_MOVING = 0.02  # ... and yet moves the predictor this far is on its way to infinity
PILOT_ROWS = 20_000


class Separation(ModelError):
    """The likelihood rises for ever along some direction."""

    finding = ""  # the message without its advice


@dataclass(frozen=True, slots=True)
class Scored:
    effects: Vector
    root: Matrix  # of the inverse information
    pearson: float
    steps: int
    limit: Limit | None = None


@dataclass(frozen=True)
class Scorer:
    start: DesignFit  # whose rows are verified
    family: Family
    limit: Limit | None = None  # whose rows are left out

    def fit(self, rank: int | None = None, effects: Vector | None = None) -> Scored:
        """The maximum of the likelihood over the first `rank` directions."""
        rank = self.start.rank if rank is None else rank
        tolerance = CONVERGED_CANONICAL if self.family.has_default_link else CONVERGED
        least_weight = self.start.tally.weight_range[0]  # a level that runs off may be one light row
        free = self.limit.seen if self.limit else None
        step, gain, warm = np.zeros(rank), np.inf, effects is not None
        for count in range(1, MOST_STEPS + 1):
            products = self._products(effects, checking=count == 1)
            gradient, pearson = products[:rank, -1], float(products[-1, -1])
            if effects is not None and not (np.isfinite(products).all() and gradient @ step >= -gain / 2):
                if warm and count == 1:
                    return self.fit(rank)
                if not step.any():
                    effects = self._flat(rank)
                    continue
                step, gain = step / 2, gain / 2  # the last step overshot
                effects = effects - step
                continue
            information = products[:rank, :rank]
            r, failed = lapack.dpotrf(information if free is None else free.T @ information @ free)
            if failed or not np.isfinite(r).all():
                if not self.family.limits:
                    break
                raise self._diverged(step)
            root = np.ascontiguousarray(lapack.dtrtri(r)[0] if r.size else r)
            root = root if free is None else free @ root
            scaled = root.T @ gradient
            if effects is None:
                effects = root @ scaled
                continue
            step, gain = root @ scaled, float(scaled @ scaled)
            effects = effects + step
            moving = bool(self.family.limits) and np.linalg.norm(step) > STILL_MOVING * np.sqrt(least_weight)
            if moving and gain < NO_GAIN * least_weight:
                raise self._diverged(step)
            if not moving and gain <= tolerance * max(pearson, NO_GAIN * self.start.tally.total_weight):
                # The residuals were those before this last step, which changes their squares at first order.
                exact = self.family.estimates_dispersion and gain > tolerance**2 * pearson
                return Scored(effects, root, self.pearson(effects) if exact else pearson - gain, count)
        raise ModelError(
            f"The fit did not converge. With the {self.family.link.name} link, the best means "
            "may lie at the edge of what is possible. Try another link, or a simpler formula."
        )

    def pearson(self, effects: Vector) -> float:
        return float(self._products(effects)[-1, -1])

    def require_possible(self) -> None:
        """Refuse outcomes that the family cannot have."""
        self.start.fold(
            lambda rows: self._require_possible(rows, self.start.spec.response(rows.scope)), lambda *_: None
        )

    def _flat(self, rank: int) -> Vector:
        """The effects of one common mean, which every link can take."""
        solution = self.start.least_squares
        effects = np.zeros(rank)
        mean = np.array([solution.effects[0] / solution.triangle.r[0, 0]])
        with np.errstate(all="ignore"):
            effects[0] = self.family.link.forward(mean)[0] * solution.triangle.r[0, 0]
        return effects

    def _products(self, effects: Vector | None, checking: bool = False) -> Matrix:
        """Those of the directions and the working residuals. Without effects, of the working response at the start."""
        spec, family, link = self.start.spec, self.family, self.family.link
        solution = self.start.least_squares
        predictor = solution.predictor_of(np.zeros(0) if effects is None else effects)
        recipe = np.append(predictor, np.zeros(spec.width - spec.size))[:, None]

        def step(rows: Rows) -> Matrix:
            observed, offset = spec.response(rows.scope).copy(), spec.offset(rows.scope)
            if checking:
                self._require_possible(rows, observed)
            block = self.start.shifted_block(rows)
            if effects is None:
                values = link.forward(family.start(observed, 1.0 if rows.weights is None else rows.weights))
            else:
                values = block.combine(recipe)[0]
                values += offset
            mean, slope = link.inverse(values)
            weights = family.working_weights(mean, slope)
            observed -= mean
            observed /= slope
            if self.limit:
                fitted_exactly = self.limit.sides(solution, block) != 0
                weights, observed = np.where(fitted_exactly, 0.0, weights), np.where(fitted_exactly, 0.0, observed)
            working = observed + (values - offset) if effects is None else observed
            return solution.products(
                block.holding(spec.size, working, weights if rows.weights is None else weights * rows.weights)
            )

        return self.start.fold(step, add, 16)

    def _require_possible(self, rows: Rows, observed: Vector) -> None:
        family, name = self.family, self.start.spec.formula.response.text
        faulty, needs = ~family.allows(observed), family.needs
        if not faulty.any() and not family.estimates_dispersion:
            faulty, needs = family.fractions(observed, rows.weights)
            if f"quasi{family.name}" in FAMILIES and not self.start.spec.formula.random:
                needs += f" (quasi{family.name} also takes fractions)"
        if faulty.any():
            at = int(faulty.argmax())
            [row] = self.start.source.row_numbers(rows.scope.indices[at : at + 1])
            raise DataError(f"A {family.name} model needs {needs}, but {name} gives {observed[at]:g} in row {row}.")

    def _diverged(self, step: Vector) -> ModelError:
        directions = self.start.least_squares.directions[:, : len(step)]
        moved = np.abs(directions @ step) / np.maximum(np.linalg.norm(directions, axis=1), 1e-300)
        if self.limit:
            moved[self.limit.affects(directions)] = 0
        far, terms = moved > 0.01 * moved.max(), [term for term in self.start.spec.terms if term.parts]
        names = [term.label for term in terms if far[term.columns].any()] or self.start.spec.names
        outcome = "outcomes are all of one kind" if self.family.of_trials else "counts are all zero"
        finding = (
            f"The data show separation: on one side of some boundary the {outcome}, so the estimates for "
            f"{listing(names)} run off to infinity."
        )
        separation = Separation(f"{finding} For finite estimates, use {firth_advice(self.family)}.")
        separation.finding = finding
        return separation


def firth_advice(family: Family) -> str:
    """The options that give a penalized fit in place of this family's."""
    advice = "firth=True"
    if isinstance(family, NegativeBinomial):
        advice += f" with {option('family', 'poisson')}"
    elif family.estimates_dispersion:
        advice += f" with {option('family', family.distribution)}"
    return f"{advice} and the default link" if family.has_edge else advice


def pilot_of(start: LeastSquares) -> LeastSquares | None:
    """With many rows, a sample first finds the neighbourhood of the maximum, which saves half of the passes."""
    if start.tally.used <= 5 * max(PILOT_ROWS, 200 * start.rank):
        return None
    if start.row_sample:
        return start.on(ChunkSource(start.row_sample.sample.rows))
    if start.source.streamed:
        return None
    return start.on(Subset(start.source, np.arange(0, start.tally.read, start.tally.used // PILOT_ROWS | 1)))


def pilot_effects(start: LeastSquares, family: Family) -> Vector | None:
    if (pilot := pilot_of(start)) is None:
        return None
    try:
        return Scorer(pilot, family).fit().effects
    except ModelError, DataError:  # the sample may be separated where the whole is not
        return None
