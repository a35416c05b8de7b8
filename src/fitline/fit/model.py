"""What every kind of fitted model has: a design, its rows, predictions, and the facts that its kind owns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.data.columns import Chunk, Request, in_role
from fitline.data.sources.source import Source
from fitline.data.sources.views import Subset, seeded_positions
from fitline.design.bases.moments import Moments
from fitline.design.formula.nodes import Name, Node
from fitline.design.formula.terms import Formula, expand, mentioned_names
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.design.transforms import Transform, transform_of
from fitline.errors import ModelError
from fitline.fit.observations import Observations, fill_in_place, join_rows
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.passes import blocks
from fitline.fit.recipe import GIVEN, Recipe
from fitline.fit.residuals import Residuals, weighted
from fitline.fit.saving.state import State
from fitline.fit.weights import weights_option
from fitline.inference.families import GAUSSIAN, Family
from fitline.spelling import option

if TYPE_CHECKING:
    from fitline.fit.capabilities import Linearisation
    from fitline.fit.least_squares import LeastSquares


RESIDUAL_DEGREE = 12  # its 13 points average any smooth function of the residuals to about 1e-12


class SavedFormula(NamedTuple):
    text: str
    dot: Sequence[str]  # the columns that a dot chose from
    weights: Node | None
    columns: Collection[str]


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """A fitted model. All else that it can do is one of the capabilities."""

    kind: ClassVar[str]  # the name of the function that fits it
    title: ClassVar[str]  # what a sentence calls the method
    takes: ClassVar[Sequence[Option]] = (WEIGHTS,)
    made_for: ClassVar[Collection[str]] = ()  # the faults that are its purpose
    compares_methods: ClassVar[bool] = False  # whether x and y measure one thing, so that y = x means agreement
    r_summary: ClassVar[str] = "summary(fit)"
    r_drops_rows_first: ClassVar[bool] = False  # whether its R call would learn means and knots from complete rows only

    spec: DesignSpec
    source: Source
    tally: Tally
    fingerprints: blocks.Fingerprints | None  # None once the rows are known to be the fitted ones
    family: Family = GAUSSIAN
    chosen_among: int = 1  # how many models it was selected from, on these rows

    @classmethod
    @abstractmethod
    def fit(cls, formula: str, source: Source, **options: Any) -> Self:
        """The options are those that the kind `takes`."""

    @property
    @abstractmethod
    def sigma(self) -> float:
        """The standard deviation of the Pearson residuals."""

    @abstractmethod
    def evaluate(self, rows: Rows) -> tuple[Vector, Vector]:
        """The predictor and its standard error for rows that need no response."""

    @abstractmethod
    def glance(self) -> dict[str, Any]: ...

    @abstractmethod
    def summary_lines(self) -> list[str]:
        """What the summary says below the coefficients."""

    @abstractmethod
    def r_call(self, arguments: str) -> str:
        """R's call for the same fit, given its formula, data and weights."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What a saved file holds besides the design: numbers, texts, vectors, matrices, and lists and objects."""

    @classmethod
    @abstractmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        """The kind's own fields, from its saved state."""

    @classmethod
    def restored_formula(cls, saved: SavedFormula, state: State) -> tuple[Formula, Node | None]:
        """The terms and the weights of the design."""
        return expand(saved.text, saved.dot), saved.weights

    @classmethod
    def class_for(cls, spec: DesignSpec, state: State) -> type[Model]:
        """That of the kind's saved fits with this design and state."""
        return cls

    def remembered(self, state: State) -> dict[str, Any]:
        """The cached properties that needed the rows, as far as the saved state has them."""
        return {}

    @classmethod
    def sought_names(cls, formula: str, options: Mapping[str, Any]) -> tuple[str, ...]:
        """The names that tell where a file's header is."""
        return mentioned_names(formula)

    def options(self) -> dict[str, Any]:
        """The arguments of the call, besides formula and data."""
        subset = {} if self.source.subset is None else {"subset": self.source.subset}
        return self.own_options() | subset

    def own_options(self) -> dict[str, Any]:
        """Those that the kind `takes`. Every kind also has `subset`, which it need not know of."""
        return {"weights": weights_option(self.spec.reader.weights)} if WEIGHTS in self.takes else {}

    def chosen_options(self) -> Collection[str]:
        """Those whose values the fit chose from the rows, and would choose again from others."""
        return ()

    def notes(self) -> list[str]:
        """What a reader of this kind's numbers should also know."""
        return []

    def cautions(self) -> list[str]:
        """Those of the notes that put every standard error, test and interval in doubt. Each such result has them."""
        return []

    def method(self) -> str:
        """How the model was fitted, as part of a sentence."""
        words = self.title
        if not self.family.normal:
            words += f" ({self.family.name.replace('_', ' ')} family, {self.family.link.name} link)"
        if weights := self.options().get("weights"):
            words += f", weighted by {'the given weights' if weights == GIVEN['weights'] else weights}"
        if self.chosen_among > 1:
            words += f", with the terms that had the lowest AICc of {self.chosen_among:,} models"
        return words

    def designs(self) -> Sequence[LeastSquares]:
        """The least-squares fit of each linear predictor's columns, that of the mean first."""
        return ()

    def examined(self) -> Linearisation | None:
        """The fit whose residuals a check judges."""
        return None

    def unassumed(self) -> Collection[str]:
        """What the model does not assume, or has no sound test of."""
        return () if self.family.normal else ("normality",)

    @property
    def has_intervals(self) -> bool:
        return False

    def interval_df(self) -> float:
        """The degrees of freedom of an interval. Refuses where the model has none."""
        raise ModelError(f"{self.title.capitalize()} has no standard errors, and so no intervals.")

    @property
    def df_varies(self) -> bool:
        """Whether each estimate has degrees of freedom of its own."""
        return False

    def row_df(self, rows: Rows) -> Vector | float:
        """Those of what `evaluate` gives."""
        return self.interval_df()

    def scatter(self) -> float:
        """The standard deviation of a new observation of weight 1. Refuses where the model states none."""
        raise ModelError(
            f"A prediction interval needs normal errors, which {self.title} does not assume. Use "
            f"{option('interval', 'confidence')}."
        )

    def unsupported(self, rows: Rows) -> Mask | bool:
        """Which new rows are extrapolated although their values are within the fitted range."""
        return False

    def own_predictor(self, rows: Rows) -> Vector:
        """That of some fitted rows. This uses up their scope."""
        return self.evaluate(rows)[0]

    def residuals(self, rows: Rows) -> Vector:
        """Observed minus fitted. This uses up the rows' scope."""
        observed = self.spec.response(rows.scope).copy()
        return observed - self.family.mean(self.own_predictor(rows))[0]

    def scaled_residuals(self, rows: Rows) -> Residuals:
        """This uses up the rows' scope."""
        observed = self.spec.response(rows.scope).copy()
        if self.family.normal:
            return Residuals.normal(observed, self.residuals(rows), rows.weights)
        return Residuals.in_family(self.family, observed, self.own_predictor(rows), rows.weights)

    @property
    def formula(self) -> str:
        return self.spec.formula.text

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.kind, self.formula, self.options())

    def recipe_for(self, formula: str) -> Recipe:
        """That of a model with some of these terms, whose likelihood compares with this one's."""
        return replace(self.recipe, formula=formula)

    def shared_fields(self) -> dict[str, Any]:
        """Those that a model of another kind on the same design and rows has too."""
        return {"spec": self.spec, "source": self.source, "tally": self.tally, "fingerprints": self.fingerprints}

    def span(self, name: str) -> tuple[float, float]:
        """The lowest and the highest value of a numeric column in the fitted rows."""
        at = self.spec.reader.slots[name] - 1
        return float(self.tally.lowest[at]), float(self.tally.highest[at])

    def known_span(self, name: str, setting: Mapping[str, Any]) -> tuple[float, float]:
        """The span at some levels of factors, as far as the fit knows it without its rows."""
        return self.span(name)

    @property
    def transform(self) -> Transform:
        """How the response was transformed."""
        found = transform_of(self.spec.formula.response)
        name = found.base.name if isinstance(found.base, Name) else ""
        negative = name in self.spec.reader.slots and self.span(name)[1] < 0
        return transform_of(self.spec.formula.response, True) if negative else found

    def verified(self) -> Self:
        """The fit for a series of passes. Refuses if the caller's data have changed since it was made."""
        if self.fingerprints is None or not self.source.borrowed:
            return self
        blocks.require_unchanged(self.spec, self.source, self.fingerprints)
        return self.on(self.source)

    def on(self, source: Source) -> Self:
        """The same estimates, to be evaluated on a source that holds some or all of the fitted rows."""
        return replace(self, source=source, fingerprints=None)

    def sampled_positions(self, count: int) -> Indices:
        """A seeded choice among the source's rows that holds about `count` of the fitted ones."""
        read = self.tally.read
        return seeded_positions(read, min(read, count * read // self.tally.used))

    def thinned(self, count: int) -> Self:
        """The same estimates on such a sample."""
        return self.on(Subset(self.source, self.sampled_positions(count)))

    def fold[Folded](
        self, step: Callable[[Rows], Folded], merge: Callable[[Folded, Folded], Folded], extra: int = 0
    ) -> Folded:
        """A further pass over the fitted rows, for a step that makes about `extra` columns of its own."""
        of_chunk = partial(blocks.fold_rows, self.spec, step, merge, extra)
        return self.verified().source.fold(self.spec.reader.request, of_chunk, merge)

    def fold_with[Folded](
        self,
        also: Request,
        step_for: Callable[[Chunk], Callable[[Rows], Folded]],
        merge: Callable[[Folded, Folded], Folded],
        extra: int = 0,
        least: int = 0,
    ) -> Folded:
        """As `fold`, with a step made for each chunk, which holds the columns `also` as well.

        A step whose result is large, however few its rows, may ask for blocks of about `least` rows.
        """
        spec, own = self.spec, self.spec.reader.request
        request = {**also, **{name: role for name, role in own.items() if role != "presence" or name not in also}}

        def of_chunk(chunk: Chunk) -> Folded:
            read = replace(chunk, columns={name: in_role(chunk.columns[name], own[name]) for name in own})
            return blocks.fold_rows(spec, step_for(chunk), merge, extra, read, least)

        return self.verified().source.fold(request, of_chunk, merge)

    def per_row(self, step: Callable[[Rows], list[NDArray[Any]]], extra: int = 0) -> list[NDArray[Any]]:
        """The step's arrays, whose last axis runs over rows, joined across all the fitted rows."""
        return join_rows(self.fold(lambda rows: [step(rows)], add, extra))

    def per_input_row(self, count: int, fill: Callable[[Rows, Matrix], None], extra: int = 0) -> Matrix:
        """`count` values for each row of the data, missing where it was left out. `fill` writes those of some rows."""
        spec, complete = self.spec, self.tally.used == self.tally.read

        def of_chunk(chunk: Chunk) -> list[Matrix]:
            result = np.empty((count, chunk.rows)) if complete else np.full((count, chunk.rows), np.nan)
            blocks.fold_rows(spec, partial(fill_in_place, fill, result, chunk.start), lambda *_: None, extra, chunk)
            return [result]

        parts = self.verified().source.fold(spec.reader.request, of_chunk, add)
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    @property
    def observations(self) -> Observations:
        def step(rows: Rows) -> list[NDArray[Any]]:
            observed = self.spec.response(rows.scope).copy()
            return [
                rows.scope.indices,
                observed,
                self.residuals(rows),
                *([] if rows.weights is None else [rows.weights]),
            ]

        positions, observed, residuals, *weights = self.per_row(step)
        return Observations(positions, observed, residuals, weights[0] if weights else None)

    def by_row(self, fitted: bool) -> Vector:
        """The fitted value, or else the residual, of each row of the data."""

        def fill(rows: Rows, out: Matrix) -> None:
            if fitted:
                out[0] = self.spec.response(rows.scope)
                out[0] -= self.residuals(rows)
            else:
                out[0] = self.residuals(rows)

        values: Vector = self.per_input_row(1, fill)[0]
        return values

    @cached_property
    def residual_law(self) -> Moments:
        """The distribution of the weighted residuals, in a form that holds none of them."""
        return self.fold(
            lambda rows: Moments.of(weighted(self.residuals(rows), rows.weights), RESIDUAL_DEGREE), Moments.merge
        )
