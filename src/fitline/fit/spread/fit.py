"""The capability of having estimated how the errors spread, and what follows for fitted and for new rows."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.columns import Chunk
from fitline.data.sources.source import Source
from fitline.design.formula import meaning
from fitline.design.reader import Reader, Rows
from fitline.design.spec import DesignSpec
from fitline.errors import ModelError, listing, quoted
from fitline.fit.capabilities import Linearisation
from fitline.fit.model import Model
from fitline.fit.passes.new_rows import Evaluator, evaluate_new_rows, require_same_kinds
from fitline.fit.saving.state import State
from fitline.fit.spread.functions import Spread, restored_spread
from fitline.fit.spread.precision import Precision
from fitline.fit.summary import missing_lines, scatter_lines


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimatedErrors(Linearisation):
    """Errors with parameters besides sigma. The spread gives each row a weight."""

    spread: Spread | None = None
    precision: Precision | None = None

    @abstractmethod
    def row_roots(self, rows: Rows) -> Matrix:
        """For each new row, a root of the variance of its prediction, in the coordinates of `precision`."""

    def weighed(self, rows: Rows) -> Rows:
        return replace(rows, weights=self.spread.weights(self.spread.keys(rows.scope))) if self.spread else rows

    def fold[Folded](
        self, step: Callable[[Rows], Folded], merge: Callable[[Folded, Folded], Folded], extra: int = 0
    ) -> Folded:
        return super().fold(lambda rows: step(self.weighed(rows)), merge, extra)

    @property
    def df_varies(self) -> bool:
        return super().df_varies if self.errors else self.precision is not None

    def at_new_rows(self, source: Source, weights: Vector) -> tuple[Vector, Vector]:
        """Each new observation's weight under the spread, and the degrees of freedom of its prediction."""
        spread, precision = self.spread, self.precision or Precision.known(self.df_residual, self.rank)
        request = self.spread_request
        if spread and (lacking := [name for name in request if name not in source.names]):
            raise ModelError(
                f"The spread follows {spread.text}, so a prediction interval, or a back-transformed mean, needs "
                f"{listing(map(quoted, lacking))} in the new rows."
            )
        reader = Reader(request, source.kinds(request), None)

        def evaluator_for(chunk: Chunk) -> Evaluator:
            own = reader.usable(chunk, slice(0, chunk.rows), {}).scope if spread else None
            if spread is None or own is None:
                return Evaluator(lambda rows: values(rows, np.zeros(0)), learnt=self.spec.learnt)
            among = np.zeros(chunk.rows, bool)
            among[own.indices - chunk.start] = True
            if among.any():
                require_same_kinds(self.spec.kinds, reader.kinds)
            keys, places = spread.keys(own) if among.any() else np.zeros(0), np.cumsum(among) - 1
            return Evaluator(
                lambda rows: values(rows, keys[places[rows.scope.indices - chunk.start]]), self.spec.learnt, among
            )

        def values(rows: Rows, keys: Vector) -> list[Vector]:
            own = weights[rows.scope.indices] * (spread.weights(keys) if spread else 1)
            return [own, precision.of_observations(self.row_roots(rows), self.sigma**2 / own, spread, keys)]

        found = evaluate_new_rows(self.spec, source, evaluator_for, count=2, weight=None, also=request)
        return found[0], found[1]

    @property
    def spread_request(self) -> Any:
        """The columns that give new rows their spread."""
        if self.spread is None:
            return {}
        roles = meaning.roles([self.spread.node])
        texts = {name: "text" for name in roles if self.spec.kinds[name] == "text"}  # so that 01 finds its level
        return {name: self.spec.predictors.get(name) or texts.get(name, role) for name, role in roles.items()}

    def spread_glance(self, sigma: float) -> dict[str, float]:
        return self.spread.glance(sigma) if self.spread else {"sigma": sigma}

    def spread_lines(self) -> list[str]:
        if self.spread is None:
            return scatter_lines(self)
        return [
            *self.spread.lines(self.sigma),
            f"Residual degrees of freedom: {self.df_residual}",
            *missing_lines(self),
        ]

    def precision_notes(self, estimated: str) -> list[str]:
        if self.precision is None or self.errors:
            return []
        return [
            f"Tests and intervals have Satterthwaite's degrees of freedom, which allow for the {estimated} being "
            "estimated. R's nlme takes it as known."
        ]

    def spread_state(self) -> dict[str, Any]:
        return {"spread": self.spread and self.spread.state(), "precision": self.precision and self.precision.state()}


def restored_spread_fields(state: State, spec: DesignSpec, rows: int, rank: int) -> dict[str, Any]:
    spread = restored_spread(state.part("spread"), list(spec.kinds)) if state.has("spread") else None
    known = not state.has("precision")
    return {
        "spread": spread,
        "precision": None if known else Precision.restored(state.part("precision"), rows - rank, rank, spread),
    }


def spread_of(fit: Model) -> Spread | None:
    return fit.spread if isinstance(fit, EstimatedErrors) else None
