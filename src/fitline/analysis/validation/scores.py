"""Observed values beside their predictions, and the errors pooled over them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from operator import add

import numpy as np

from fitline.arrays import Vector
from fitline.data.sources.source import Source
from fitline.design.transforms import Transform
from fitline.errors import check_choice, listing
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model
from fitline.linalg import threads

SCRATCH_COLUMNS = 40  # so that a block's errors stay in the cache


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
                "back_transform='mean'."
            )
        elif self.transform.steps:
            notes.append(f"Predictions of {response} are taken back to the mean of {self.name}.")
        if fit.family.of_trials:
            notes.append("Errors are in the share of successes. Each row counts once, whatever its number of trials.")
        elif fit.spec.reader.weights is not None:
            notes.append("The weights serve the fit only: each row's error counts once.")
        return notes


@dataclass(frozen=True, slots=True)
class Scores:
    """A value for each row of some data, missing where it was not scored."""

    title: str
    scale: Scale
    observed: Vector
    predicted: Vector
    source: Source
    notes: Sequence[str]
    folds: np.ndarray | None = None  # from 0, or -1

    def measures(self) -> dict[str, Vector]:
        """R-squared is 1 less the squared errors over the squares about the mean of the observed values."""
        origin = self.observed[0] if np.isfinite(self.observed[0]) else np.nanmax(self.observed)

        def sums(window: slice) -> Vector:
            observed = self.observed[window] - origin
            errors = self.observed[window] - self.predicted[window]
            if (scored := ~np.isnan(errors)).sum() < len(errors):
                observed, errors = observed[scored], errors[scored]
            of_errors = [errors.sum(), np.dot(errors, errors), np.abs(errors).sum()]
            return np.array([len(errors), *of_errors, observed.sum(), np.dot(observed, observed)])

        total = threads.fold(sums, add, threads.windows(0, len(self.observed), SCRATCH_COLUMNS))
        bias, square, absolute, mean, about_origin = (total[1:] / total[0]).tolist()
        variance = about_origin - mean**2
        r_squared = 1 - square / variance if variance > 0 else np.nan
        found = {"rmse": square**0.5, "mae": absolute, "bias": bias, "r_squared": r_squared}
        return {name: np.array([value]) for name, value in found.items()}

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
