"""The types in public signatures. They cost no import of pandas or matplotlib."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, Literal, Protocol, TypeVar

import polars as pl

from fitline.data.files.origin import DataFile

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.axes import Axes

    type AxesLike = Axes | Sequence[Axes] | np.ndarray

# A bare `Fit` in an annotation stands for a fit of either library.
Frame = TypeVar("Frame", covariant=True, default=Any)


class PandasLike(Protocol[Frame]):
    """A pandas or Dask frame, known by its shape so that pandas need be neither installed nor typed."""

    @property
    def iloc(self) -> object: ...

    def head(self) -> Frame: ...


class RowLike(Protocol[Frame]):
    """One row of a pandas frame."""

    def to_frame(self) -> Frame: ...


class ArrowLike(Protocol):
    @property
    def num_rows(self) -> int: ...


type GivesPolars = pl.DataFrame | pl.LazyFrame | ArrowLike | Mapping[str, Any] | str | os.PathLike[str] | IO[Any]
# Only pandas and Dask data bind `Given`, so a function gives polars for everything else.
type Data[Given] = (
    PandasLike[Given]
    | Sequence[PandasLike[Given]]
    | Iterator[PandasLike[Given]]
    | GivesPolars
    | Sequence[GivesPolars | DataFile]
    | Iterator[GivesPolars]
)

type Family = Literal["binomial", "quasibinomial", "poisson", "quasipoisson", "negative_binomial", "gamma"]
type AdditiveFamily = Literal["gaussian", "binomial", "poisson", "negative_binomial", "gamma"]
type MixedFamily = Literal["binomial", "poisson", "negative_binomial", "gamma"]
type Link = Literal["logit", "probit", "cloglog", "log", "identity", "sqrt", "inverse"]
type ErrorKind = Literal["classical", "HC0", "HC1", "HC2", "HC3", "HAC", "cluster", "CR1", "bootstrap"]
type Labels = Mapping[str, str]  # by column, term or coefficient
type Size = float | tuple[float, float]  # in millimetres: a width, or a width and a height
type Color = str | tuple[float, float, float] | tuple[float, float, float, float]
type Colors = Color | Sequence[Color] | Mapping[Any, Color]  # in the groups' order, or by level; or a colormap's name
type LogAxes = Literal["auto", "x", "y", "xy", "none", False]
type Interval = Literal["confidence", "prediction"]
type IntervalMethod = Literal["wald", "profile"]
type BackTransform = Literal["median", "mean"]
type DiagnosticPlot = Literal[
    "residuals",
    "standardized",
    "scale_location",
    "qq",
    "cooks",
    "leverage",
    "histogram",
    "boxplot",
    "predictors",
    "order",
    "observed",
    "added_variable",
    "random_effects",
    "groups",
]
