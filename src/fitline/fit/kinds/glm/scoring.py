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
from fitline.fit.least_squares import LeastSquares
from fitline.inference.families import Family

MOST_STEPS = 200
CONVERGED = 1e-14  # the squared last step, as a share of the squared residuals, where convergence is slow
CONVERGED_CANONICAL = 1e-12  # here the error after a step is the square of that before it
NO_GAIN = 1e-8  # a step that lowers the deviance by less than this ...
STILL_MOVING = 0.02  # ... and yet moves the predictor this far is on its way to infinity
PILOT_ROWS = 20_000


@dataclass(frozen=True, slots=True)
class Scored:
    effects: Vector
    root: Matrix  # of the inverse information
    pearson: float
    steps: int


@dataclass(frozen=True)
class Scorer:
    start: DesignFit  # whose rows are verified
    family: Family
    free: Matrix | None = None  # orthonormal columns along which the effects may move, if not along all

    def fit(self, rank: int | None = None, effects: Vector | None = None) -> Scored:
        """The maximum of the likelihood over the first `rank` directions."""
        rank = self.start.rank if rank is None else rank
        tolerance = CONVERGED_CANONICAL if self.family.has_default_link else CONVERGED
        typical_weight = self.start.tally.total_weight / self.start.tally.used
        step, gain, warm = np.zeros(rank), np.inf, effects is not None
        for count in range(1, MOST_STEPS + 1):
            products = self._products(effects, checking=count == 1)
            gradient, pearson = products[:rank, -1], float(products[-1, -1])
            if effects is not None and not (np.isfinite(products).all() and gradient @ step >= -gain / 2):
                if self.free is not None and not step.any():
                    raise ModelError("No means that the link allows go with this value of the coefficient.")
                if warm and count == 1:
                    return self.fit(rank)
                if not step.any():
                    effects = self._flat(rank)
                    continue
                step, gain = step / 2, gain / 2  # the last step overshot
                effects = effects - step
                continue
            information = products[:rank, :rank]
            r, failed = lapack.dpotrf(information if self.free is None else self.free.T @ information @ self.free)
            if failed or not np.isfinite(r).all():
                raise self._diverged(step)
            root = np.ascontiguousarray(lapack.dtrtri(r)[0] if r.size else r)
            root = root if self.free is None else self.free @ root
            scaled = root.T @ gradient
            if effects is None:
                effects = root @ scaled
                continue
            step, gain = root @ scaled, float(scaled @ scaled)
            effects = effects + step
            moving = self.family.can_separate and np.linalg.norm(step) > STILL_MOVING * np.sqrt(typical_weight)
            if moving and gain < NO_GAIN * typical_weight:
                raise self._diverged(step)
            if not moving and gain <= tolerance * max(pearson, NO_GAIN * self.start.tally.total_weight):
                # The residuals were those before this last step, which changes their squares at first order.
                exact = self.family.estimates_dispersion and gain > tolerance**2 * pearson
                return Scored(effects, root, float(self._products(effects)[-1, -1]) if exact else pearson - gain, count)
        raise ModelError(
            f"The fit did not converge in {MOST_STEPS} steps. With the {self.family.link.name} link, the best means "
            "may lie at the edge of what is possible. Try another link, or a simpler formula."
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
            needs += f" (quasi{family.name} also takes fractions)"
        if faulty.any():
            at = int(faulty.argmax())
            [row] = self.start.source.row_numbers(rows.scope.indices[at : at + 1])
            raise DataError(f"A {family.name} model needs {needs}, but {name} gives {observed[at]:g} in row {row}.")

    def _diverged(self, step: Vector) -> ModelError:
        solution, names = self.start.least_squares, self.start.spec.names
        directions = solution.directions[:, : len(step)]
        moved = np.abs(directions @ step) / np.maximum(np.linalg.norm(directions, axis=1), 1e-300)
        terms = [name for name, far in zip(names, moved > 0.01 * moved.max(), strict=True) if far]
        outcome = "outcomes are all of one kind" if self.family.of_trials else "counts are all zero"
        return ModelError(
            f"The data show separation: on one side of some boundary, or in some level, the {outcome}, so the "
            f"estimate of {listing(terms[1:] or terms or names)} runs off to infinity. Merge such a level with "
            "another, leave its rows out, or drop the term."
        )


def scored(start: LeastSquares, family: Family) -> Scored:
    """With many rows, a sample first finds the neighbourhood of the maximum, which saves half of the passes."""
    effects, source = None, start.source
    if start.tally.used > 5 * max(PILOT_ROWS, 200 * start.rank) and (start.row_sample or not source.streamed):
        if start.row_sample:
            pilot = start.on(ChunkSource(start.row_sample.sample.rows))
        else:
            pilot = start.on(Subset(source, np.arange(0, start.tally.read, start.tally.used // PILOT_ROWS | 1)))
        try:
            effects = Scorer(pilot, family).fit().effects
        except (ModelError, DataError):  # the sample may be separated where the whole is not
            effects = None
    return Scorer(start, family).fit(effects=effects)
