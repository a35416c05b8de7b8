"""The types in public signatures. They cost no import of pandas or matplotlib."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

import polars as pl

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.axes import Axes
    from typing_extensions import TypeVar  # that of Python 3.11 has no defaults

    # A bare `Fit` in an annotation stands for a fit of either library.
    Frame = TypeVar("Frame", covariant=True, default=Any)
    # Only pandas and Dask data bind this, so everything else gives polars.
    Given = TypeVar("Given", default=pl.DataFrame)
    AxesLike: TypeAlias = Axes | Sequence[Axes] | np.ndarray
else:
    from typing import TypeVar

    Frame = TypeVar("Frame", covariant=True)
    Given = TypeVar("Given")


class PandasLike(Protocol[Frame]):
    """A pandas or Dask frame, known by its shape so that pandas need be neither installed nor typed."""

    @property
    def iloc(self) -> object: ...

    def head(self) -> Frame: ...


class ArrowLike(Protocol):
    @property
    def num_rows(self) -> int: ...


GivesPolars: TypeAlias = pl.DataFrame | pl.LazyFrame | ArrowLike | Mapping[str, Any] | str | os.PathLike[str] | IO[Any]
Data: TypeAlias = (
    PandasLike[Given]
    | Sequence[PandasLike[Given]]
    | Iterator[PandasLike[Given]]
    | GivesPolars
    | Sequence[GivesPolars]
    | Iterator[GivesPolars]
)

Family: TypeAlias = Literal["binomial", "quasibinomial", "poisson", "quasipoisson", "negative_binomial", "gamma"]
AdditiveFamily: TypeAlias = Literal["gaussian", "binomial", "poisson", "negative_binomial", "gamma"]
MixedFamily: TypeAlias = Literal["binomial", "poisson", "negative_binomial", "gamma"]
Link: TypeAlias = Literal["logit", "probit", "cloglog", "log", "identity", "sqrt", "inverse"]
ErrorKind: TypeAlias = Literal["classical", "HC0", "HC1", "HC2", "HC3", "HAC", "cluster", "CR1", "bootstrap"]
Interval: TypeAlias = Literal["confidence", "prediction"]
IntervalMethod: TypeAlias = Literal["wald", "profile"]
BackTransform: TypeAlias = Literal["median", "mean"]
DiagnosticPlot: TypeAlias = Literal[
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
