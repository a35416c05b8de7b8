"""Huber's M-estimate, which gives less weight to rows that lie far from the rest."""

from collections.abc import Collection
from dataclasses import dataclass
from operator import add
from typing import Any, Self

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.sources.source import Source
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import ModelError, counted, listing
from fitline.fit.capabilities import RobustWeights
from fitline.fit.design_fit import DerivedFit
from fitline.fit.least_squares import LeastSquares, fit_linear
from fitline.fit.registry import register
from fitline.fit.residuals import weighted
from fitline.fit.saving.state import State
from fitline.fit.summary import scatter_lines

TUNING = 1.345  # 95% as efficient as least squares when errors are normal (Huber 1981)
MAD_OF_NORMAL = 0.6745
MOST_STEPS = 2000
CONVERGED = 1e-6  # the last step, in standard errors
SCALE_ROWS = 200_000


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class RobustFit(DerivedFit, RobustWeights):
    kind, title = "rlm", "Huber's robust regression"

    scale: float
    weighted_down: int
    steps: int
    scale_rows: int  # how many rows the scale comes from

    @classmethod
    def fit(cls, formula: str, source: Source, weights: Any = None, **_: Any) -> Self:
        return cls.from_least_squares(fit_linear(formula, source, weights))

    @classmethod
    def from_least_squares(cls, start: LeastSquares) -> Self:
        return cls.after(start, **_huber(start))

    @property
    def sigma(self) -> float:
        return self.scale

    def robust_weights(self, pearson: Vector) -> Vector:
        return huber_weights(pearson, self.scale)

    def weighted_down_rows(self) -> dict[str, Any]:
        def step(rows: Rows) -> list[Any]:
            residuals = self.residuals(rows)
            weights = self.robust_weights(weighted(residuals, rows.weights))
            return [values[weights < 1] for values in (rows.scope.indices, residuals, weights)]

        positions, residuals, weights = self.per_row(step)
        order = np.argsort(weights, kind="stable")
        return {
            "row": self.source.row_numbers(positions[order]),
            "residual": residuals[order],
            "weight": weights[order],
        }

    def glance(self) -> dict[str, Any]:
        counts = {"df_residual": self.df_residual, "nobs": self.tally.used, "weighted_down": self.weighted_down}
        return {"sigma": self.scale, **counts}

    def notes(self) -> list[str]:
        notes = [*super().notes(), "Tests and intervals are approximate: they rest on large-sample theory."]
        if self.scale_rows < self.tally.used:
            notes.append(
                f"The scale is approximate: it comes from a seeded sample of {counted(self.scale_rows, 'row')}."
            )
        return notes

    def unassumed(self) -> Collection[str]:
        return ("normality",)

    def summary_lines(self) -> list[str]:
        text = f"Weighted down: {self.weighted_down:,} of {counted(self.tally.used, 'row')}"
        if self.weighted_down and self.source.rereadable and not self.source.streamed:
            found = self.weighted_down_rows()
            lightest = zip(found["row"][:5], found["weight"], strict=False)
            text += ", most of all row " + listing(f"{row} ({weight:.2f})" for row, weight in lightest)
        return [*scatter_lines(self), text]

    def r_call(self, arguments: str) -> str:
        return f"MASS::rlm({arguments}, acc = 1e-10, maxit = 1000)"

    def state(self) -> dict[str, Any]:
        counts = {"weighted_down": self.weighted_down, "steps": self.steps, "scale_rows": self.scale_rows}
        return super().state() | {"scale": self.scale, **counts}

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        counts = {name: state.count(name, high=tally.used) for name in ("weighted_down", "scale_rows")}
        own = {"scale": state.number("scale", low=0), "steps": state.count("steps"), **counts}
        return super().restored_fields(state, spec, tally) | own


def huber_weights(pearson: Vector, scale: float) -> Vector:
    return TUNING * scale / np.maximum(np.abs(pearson), TUNING * scale)


def _huber(start: LeastSquares) -> dict[str, Any]:
    """Reweighted least squares, with the scale taken anew from the median absolute residual at each step."""
    solution, rows, rank = start.solution, start.tally.used, start.rank
    if not solution.rss:
        raise ModelError(f"{start.notes()[-1]} There is nothing for a robust fit to weight down.")
    work = for_scale = start.on(start.source)
    if start.source.streamed and start.tally.read > SCALE_ROWS:
        for_scale = start.thinned(SCALE_ROWS)
    moved, floor = np.zeros(rank), 1e3 * solution.triangle.rounding[solution.size] / np.sqrt(rows)

    def residuals(rows: Rows) -> tuple[Any, Vector]:
        block = work.shifted_block(rows)
        return block, block.combine(solution.residual_recipe - solution.shifted_directions @ moved[:, None])[0]

    def products(rows: Rows) -> Matrix:
        block, raw = residuals(rows)
        robust = huber_weights(weighted(raw, rows.weights), scale)
        return solution.products(
            block.holding(solution.size, raw, robust * (1.0 if rows.weights is None else rows.weights))
        )

    def totals(rows: Rows) -> Vector:
        sizes = np.abs(weighted(residuals(rows)[1], rows.weights))
        return np.array([np.sum(np.minimum(sizes, TUNING * scale) ** 2), np.count_nonzero(sizes <= TUNING * scale)])

    for steps in range(1, MOST_STEPS + 1):  # noqa: B007
        [sizes] = for_scale.per_row(lambda rows: [np.abs(weighted(residuals(rows)[1], rows.weights))])
        scale = float(np.median(sizes, overwrite_input=True)) / MAD_OF_NORMAL
        if scale <= floor:
            raise ModelError("Half of the rows or more fit exactly, which leaves a robust fit no scale. Use lm.")
        gram = work.fold(products, add, 4)
        step = np.linalg.solve(gram[:-1, :-1], gram[:-1, -1])
        moved = moved + step
        if np.linalg.norm(step) <= CONVERGED * scale + floor:
            break
    else:
        raise ModelError(f"The robust fit did not converge in {MOST_STEPS} steps. Try a simpler formula.")
    squares, inside = work.fold(totals, add)
    share = inside / rows
    correction = 1 + rank * (1 - share) / ((rows - 1) * share)  # Huber 1981, section 7.6
    return {
        "root": np.eye(rank) * np.sqrt(squares / start.df_residual) * correction / share,
        "predictor": solution.predictor_of(solution.effects + moved),
        "scale": scale,
        "weighted_down": int(rows - inside),
        "steps": steps,
        "scale_rows": len(sizes),
    }
