"""Observed values beside their predictions, and the errors pooled over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.sources.source import Source
from fitline.design.transforms import Transform
from fitline.errors import check_choice, listing
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model
from fitline.spelling import option


@dataclass(frozen=True, slots=True)
class Scale:
    """That on which errors are measured: the response's own."""

    transform: Transform
    back_transform: str | None  # what `predict` is asked for

    @classmethod
    def of(cls, fit: Model, back_transform: str) -> Scale:
        check_choice("back_transform", back_transform, ("median", "mean"))
        if fit.transform.names:
            return cls(fit.transform, back_transform)
        averaged = back_transform == "mean" and isinstance(fit, Mixed) and not fit.family.normal
        return cls(Transform(fit.spec.formula.response, ()), "mean" if averaged else None)

    @property
    def name(self) -> str:
        return self.transform.base.text

    def notes(self, fit: Model) -> list[str]:
        notes = ["An error is observed minus predicted, so a positive bias means that predictions are too low."]
        response = fit.spec.formula.response.text
        if self.back_transform == "median":
            notes.append(
                f"Predictions of {response} are taken back with no correction, which gives a median. For a mean, use "
                f"{option('back_transform', 'mean')}."
            )
        elif self.transform.steps:
            notes.append(f"Predictions of {response} are taken back to the mean of {self.name}.")
        if fit.family.of_trials:
            notes.append("Errors are in the share of successes. Each row counts once, whatever its number of trials.")
        elif fit.spec.reader.weights is not None:
            notes.append("The weights serve the fit only: each row's error counts once.")
        return notes


class Errors(NamedTuple):
    """Sums over some rows, which merge."""

    rows: int
    sums: Vector  # of the errors, their squares and their sizes
    mean: float  # of the observed values
    squares: float  # about that mean

    @classmethod
    def of(cls, observed: Vector, predicted: Vector) -> Errors:
        errors = observed - predicted
        if (lacking := np.isnan(errors)).any():
            observed, errors = observed[~lacking], errors[~lacking]
        if not len(errors):
            return cls(0, np.zeros(3), 0.0, 0.0)
        moved = observed - observed[0]  # so that a constant has no squares at all
        mean = moved.mean()
        moved -= mean
        with np.errstate(all="ignore"):
            sums = np.array([errors.sum(), np.dot(errors, errors), np.abs(errors).sum()])
        return cls(len(errors), sums, float(observed[0] + mean), float(np.dot(moved, moved)))

    def merge(self, other: Errors) -> Errors:
        if not self.rows or not other.rows:
            return self if self.rows else other
        rows, gap = self.rows + other.rows, other.mean - self.mean
        squares = self.squares + other.squares + gap**2 * self.rows * other.rows / rows
        return Errors(rows, self.sums + other.sums, self.mean + gap * other.rows / rows, squares)

    def measures(self) -> dict[str, Vector]:
        bias, square, size = (self.sums / self.rows).tolist()
        r_squared = 1 - square * self.rows / self.squares if self.squares else np.nan
        found = {"rmse": square**0.5, "mae": size, "bias": bias, "r_squared": r_squared}
        return {name: np.array([value]) for name, value in found.items()}


@dataclass(frozen=True)
class Scores:
    """The errors in some data, and a value for each of their rows, missing where it was not scored."""

    title: str
    scale: Scale
    errors: Errors
    values: Callable[[], Matrix]  # observed and predicted; many rows cost more to keep than to sum
    source: Source
    notes: Sequence[str]
    folds: Indices | None = None  # from 0, or -1

    @cached_property
    def _values(self) -> Matrix:
        return self.values()

    @property
    def observed(self) -> Vector:
        return np.asarray(self._values[0])

    @property
    def predicted(self) -> Vector:
        return np.asarray(self._values[1])

    def infinite_note(self) -> str:
        rows = np.flatnonzero(np.isinf(self.predicted))
        return (
            f"The prediction is infinite for row {listing(rows[:10] + 1, len(rows))}, as where a reciprocal is "
            "predicted to be zero or less. Try a log."
        )

    def by_row(self) -> dict[str, np.ndarray]:
        found = {"observed": self.observed.copy(), "predicted": self.predicted.copy()}
        found["error"] = self.observed - self.predicted
        if self.folds is None:
            return found
        return {"fold": np.ma.masked_array(self.folds.astype(int) + 1, self.folds < 0), **found}
