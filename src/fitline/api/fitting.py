"""The functions that fit a model, or load one."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, overload

import polars as pl

from fitline.analysis.fitting import fitted, sought_names
from fitline.api.classes import (
    AnyFit,
    CurveFit,
    DemingFit,
    Fit,
    GamFit,
    GlmFit,
    MajorAxisFit,
    MixedFit,
    RobustFit,
    SerialFit,
    ShrunkFit,
    ZeroInflatedFit,
    public,
)
from fitline.api.trees import TreeFit
from fitline.api.types import AdditiveFamily, Data, Family, Link, MixedFamily
from fitline.backends.sources import source_of
from fitline.data.row_labels import labelling_rows
from fitline.design.formula.terms import mentioned_names
from fitline.design.subset import with_subset
from fitline.fit.least_squares import fit_linear
from fitline.fit.recipe import Recipe


def lm[Given = pl.DataFrame](
    formula: str, data: Data[Given], weights: Any = None, *, subset: str | None = None
) -> Fit[Given]:
    """Fit a linear model by least squares, as R's `lm` does.

    `data` is a pandas, polars, pyarrow or Dask table, a dict of columns, a path or a glob, or several tables or paths.
    `weights` is a column's name, an expression such as `"1/x^2"`, or a value for each row. Rows with a missing value
    or a weight of zero are left out. `subset`, which every kind of model takes, is a condition such as
    `"site != 'B' & year >= 2020"`. The fit is that of the rows that meet it, and they keep their numbers.
    """
    source = source_of(data, mentioned_names(formula))
    with labelling_rows(source):
        return Fit(fit_linear(formula, with_subset(source, subset), weights))


def _fitted(kind: str, formula: str, data: object, subset: str | None, **options: Any) -> Any:
    recipe = Recipe(kind, formula, {**options, "subset": subset})
    source = source_of(data, sought_names(recipe))
    with labelling_rows(source):
        return fitted(recipe, source)


@overload
def glm[Given = pl.DataFrame](
    formula: str,
    data: Data[Given],
    family: Family | None = None,
    link: Link | None = None,
    weights: Any = None,
    *,
    firth: bool = False,
    zeros: None = None,
    subset: str | None = None,
) -> GlmFit[Given]: ...
@overload
def glm[Given = pl.DataFrame](
    formula: str,
    data: Data[Given],
    family: Family | None = None,
    link: Link | None = None,
    weights: Any = None,
    *,
    firth: bool = False,
    zeros: str,
    subset: str | None = None,
) -> ZeroInflatedFit[Given]: ...
def glm[Given = pl.DataFrame](
    formula: str,
    data: Data[Given],
    family: Family | None = None,
    link: Link | None = None,
    weights: Any = None,
    *,
    firth: bool = False,
    zeros: str | None = None,
    subset: str | None = None,
) -> GlmFit[Given] | ZeroInflatedFit[Given]:
    """Fit a generalized linear model.

    `family` is "binomial", "quasibinomial", "poisson", "quasipoisson", "negative_binomial" or "gamma".
    A binomial response is 0 and 1, two labels, `cbind(yes, no)`, or shares with their totals as `weights`.
    `firth=True` maximizes Firth's penalized likelihood, whose estimates are finite even under separation.
    `zeros="~ 1"` or `"~ depth"` gives Poisson or negative binomial counts extra zeros, whose log odds follow it.
    """
    model = _fitted("glm", formula, data, subset, family=family, link=link, weights=weights, firth=firth, zeros=zeros)
    fit: GlmFit[Given] | ZeroInflatedFit[Given] = public(model)
    return fit


def lmer[Given = pl.DataFrame](
    formula: str, data: Data[Given], weights: Any = None, *, reml: bool = True, subset: str | None = None
) -> MixedFit[Given]:
    """Fit a linear mixed model, such as `height ~ age + (age | tree)` or `yield ~ dose + (1 | block/plot)`.

    `reml=False` maximizes the full likelihood in place of the restricted one.
    """
    return MixedFit(_fitted("lmer", formula, data, subset, reml=reml, weights=weights))


def glmer[Given = pl.DataFrame](
    formula: str,
    data: Data[Given],
    family: MixedFamily | None = None,
    link: Link | None = None,
    weights: Any = None,
    *,
    subset: str | None = None,
) -> MixedFit[Given]:
    """Fit a generalized linear mixed model, such as `ticks ~ year + (1 | site/brood)`, by Laplace's approximation.

    `family` is "binomial", "poisson", "negative_binomial" or "gamma". A binomial response takes the forms of `glm`.
    """
    return MixedFit(_fitted("glmer", formula, data, subset, family=family, link=link, weights=weights))


def gam[Given = pl.DataFrame](
    formula: str,
    data: Data[Given],
    family: AdditiveFamily = "gaussian",
    link: Link | None = None,
    weights: Any = None,
    *,
    subset: str | None = None,
) -> GamFit[Given]:
    """Fit an additive model, such as `ozone ~ s(temp) + s(wind)`, whose smoothness REML chooses.

    `s(x)` is a curve, and `s(x, y)` and `te(x, z)` are surfaces. With a term such as `(1 | plot)` the fit is a
    `GammFit`. The other families are those of `glmer`.
    """
    fit: GamFit[Given] = public(_fitted("gam", formula, data, subset, family=family, link=link, weights=weights))
    return fit


def nls[Given = pl.DataFrame](
    formula: str,
    data: Data[Given],
    start: Mapping[str, float] | None = None,
    weights: Any = None,
    *,
    lower: Mapping[str, float] | None = None,
    upper: Mapping[str, float] | None = None,
    variance: str | None = None,
    subset: str | None = None,
) -> CurveFit[Given]:
    """Fit a curve such as `rate ~ Vm * conc / (K + conc)`, in which each name that is no column is a parameter.

    Parameters that `start` leaves out get their starting values from a search. `Vm[state]` is a parameter for each
    level of a column, and R's self-starting curves go by name, as in `SSlogis(x, Asym, xmid, scal)`. In `start`,
    `lower` and `upper`, "Vm" serves every level and "Vm[treated]" one. `variance="power(dbh)"` or `"by(site)"`
    estimates how the spread changes, by maximum likelihood.
    """
    return CurveFit(
        _fitted("nls", formula, data, subset, start=start, lower=lower, upper=upper, weights=weights, variance=variance)
    )


def rlm[Given = pl.DataFrame](
    formula: str, data: Data[Given], weights: Any = None, *, subset: str | None = None
) -> RobustFit[Given]:
    """Fit a linear model by Huber's method, which gives outliers less weight."""
    return RobustFit(_fitted("rlm", formula, data, subset, weights=weights))


def ridge[Given = pl.DataFrame](
    formula: str, data: Data[Given], penalty: float | None = None, weights: Any = None, *, subset: str | None = None
) -> ShrunkFit[Given]:
    """Fit a ridge regression on scaled predictors. Without a `penalty`, leave-one-out cross-validation chooses it."""
    return ShrunkFit(_fitted("ridge", formula, data, subset, penalty=penalty, weights=weights))


def pcr[Given = pl.DataFrame](
    formula: str, data: Data[Given], components: int | None = None, weights: Any = None, *, subset: str | None = None
) -> ShrunkFit[Given]:
    """Regress on the first principal `components` of the scaled predictors; by default cross-validation counts them."""
    return ShrunkFit(_fitted("pcr", formula, data, subset, components=components, weights=weights))


def gls[Given = pl.DataFrame](
    formula: str,
    data: Data[Given],
    ar1: str | None = None,
    groups: str | None = None,
    variance: str | None = None,
    reml: bool = True,
    *,
    subset: str | None = None,
) -> SerialFit[Given]:
    """Fit a linear model whose errors change in spread, or follow each other in time.

    `variance` is `"power(dbh)"` or `"by(site)"`. `ar1` names the column of times, and `groups` the column that tells
    several series apart. `reml=False` uses the full likelihood.
    """
    return SerialFit(_fitted("gls", formula, data, subset, ar1=ar1, groups=groups, variance=variance, reml=reml))


def sma[Given = pl.DataFrame](
    formula: str, data: Data[Given], slope: float | None = None, *, subset: str | None = None
) -> MajorAxisFit[Given]:
    """Fit the standardised major axis of `y ~ x`, as in allometry. The summary tests a given `slope`."""
    return MajorAxisFit(_fitted("sma", formula, data, subset, slope=slope))


def deming[Given = pl.DataFrame](
    formula: str, data: Data[Given], variance_ratio: float = 1.0, *, subset: str | None = None
) -> DemingFit[Given]:
    """Fit a line to two measurements with error. `variance_ratio` is y's error variance over x's."""
    return DemingFit(_fitted("deming", formula, data, subset, variance_ratio=variance_ratio))


def tree[Given = pl.DataFrame](
    formula: str,
    data: Data[Given],
    cp: float | None = None,
    min_split: int = 20,
    min_leaf: int = 7,
    weights: Any = None,
    ordered: str | Sequence[str] | None = None,
    *,
    subset: str | None = None,
) -> TreeFit[Given]:
    """Grow a regression tree (CART), and prune it by seeded tenfold cross-validation and the one-standard-error rule.

    With `cp`, it is rpart's tree: each split must explain that share of the variation. A group of fewer than
    `min_split` rows is not split, and no leaf has fewer than `min_leaf`. The factors named in `ordered` are cut
    only along the order of their levels, as rpart cuts an ordered factor.
    """
    limits = {"cp": cp, "min_split": min_split, "min_leaf": min_leaf}
    return TreeFit(_fitted("tree", formula, data, subset, weights=weights, ordered=ordered, **limits))


def load(path: str | os.PathLike[str]) -> AnyFit:
    """The model that `save` wrote. It predicts, summarises and tests; what needs the rows is refused."""
    from fitline.fit.saving.format import load

    loaded: AnyFit = public(load(path))
    return loaded
