"""Any kind of model as a scikit-learn estimator. It needs the extra: `pip install 'fitline[sklearn]'`."""

import warnings
from typing import Any, Self

import numpy as np
import polars as pl

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError("fitline.sklearn needs scikit-learn 1.6 or later: pip install 'fitline[sklearn]'") from error

from fitline.analysis.fitting import fitted
from fitline.api.classes import public
from fitline.arrays import Vector
from fitline.backends.sources import source_of
from fitline.data.series import is_from
from fitline.data.sources.frames import with_sequence
from fitline.data.sources.source import Source
from fitline.design.formula.nodes import Name, spelled
from fitline.design.formula.terms import sides
from fitline.design.transforms import transform_of
from fitline.errors import FitlineWarning, FormulaError, OptionError, counted, nearest, quoted
from fitline.fit.prediction import predict
from fitline.fit.recipe import Recipe
from fitline.fit.registry import kind_named

__all__ = ["Regressor"]


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A model for pipelines and grid searches, such as `Regressor("log(y) ~ ns(x0, 3)")` or `Regressor(kind="tree")`.

    `kind` names one of fitline's functions, and the `options` are that function's. An array's columns are `x0`, `x1`
    and so on; a frame keeps its names and its factors. The formula's response stands for `y`, and predictions are on
    the scale of `y`, taken back from any transformation as medians. Without a formula every column is a term.
    After `fit`, `model_` is the fitline model, with its summary, checks and plots.
    """

    def __init__(self, formula: str | None = None, kind: str = "lm", **options: Any) -> None:
        self.formula, self.kind, self._options = formula, kind, options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """`formula`, `kind` and the options that were given."""
        return {"formula": self.formula, "kind": self.kind, **self._options}

    def set_params(self, **params: Any) -> Self:
        """It takes any option, so that a grid can search over those that were not given. `fit` checks them."""
        self.formula, self.kind = params.pop("formula", self.formula), params.pop("kind", self.kind)
        self._options = self._options | params
        return self

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """`sample_weight` is the model's `weights`. `y` may be left out if `X` is a frame that holds the response."""
        options = self._checked_options(weighted=sample_weight is not None)
        if not _is_frame(X):
            X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2)
        source = _source(X)
        formula, response = self._formula_and_response(source)
        self._response = response
        if _is_frame(X):
            target = {} if y is None and self.formula else {"y": y}
            validate_data(self, self._features(X), skip_check_array=True, **target)
        if y is not None:
            values = column_or_1d(check_array(y, ensure_2d=False, input_name="y"), warn=True)
            source = with_sequence(source, response, values)
        if sample_weight is not None:
            weights = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
            if weights.shape != (X.shape[0],) or not weights.any():
                raise ValueError("sample_weight needs one weight for each row, and not all of them may be zero.")
            options["weights"] = weights
        fit = fitted(Recipe(self.kind, formula, options), source)
        if fit.tally.incomplete:
            warnings.warn(f"Left out for a missing value: {counted(fit.tally.incomplete, 'row')}.", FitlineWarning, 2)
        self.model_ = public(fit)
        return self

    def predict(self, X: Any) -> Vector:
        """Missing where a row lacks a predictor. A mixed model uses the effects of the groups that it knows."""
        check_is_fitted(self)
        fit = self.model_._fit
        X = validate_data(self, self._features(X), reset=False, skip_check_array=_is_frame(X))
        if not _is_frame(X):
            X = _columns(X, getattr(self, "feature_names_in_", None))
        elif not hasattr(self, "feature_names_in_"):
            X = _source(X, by_position=True)
        back_transform = "median" if fit.transform.steps else None
        found = predict(fit, source_of(X), back_transform=back_transform, to_edge=True, random=True)
        found.warn()
        return found.fit

    def _features(self, X: Any) -> Any:
        """A frame may hold the response, which new rows need not have."""
        if not _is_frame(X) or self._response not in X.columns:
            return X
        return X.drop(self._response) if isinstance(X, pl.DataFrame) else X.drop(columns=self._response)

    def _checked_options(self, weighted: bool) -> dict[str, Any]:
        options = {name: value for name, value in self._options.items() if value is not None}
        takes = [option.name for option in kind_named(self.kind).takes]
        if weighted and "weights" in options:
            raise OptionError("Give the option weights or sample_weight, not both.")
        if strays := [name for name in [*options, *(["weights"] if weighted else [])] if name not in takes]:
            raise OptionError(f"{self.kind} takes no {quoted(strays[0])}. {nearest(strays[0], takes, 'options')}")
        return options

    def _formula_and_response(self, source: Source) -> tuple[str, str]:
        formula = "~ ." if self.formula is None else self.formula
        if isinstance(formula, str) and formula.lstrip().startswith("~"):
            name = "y"
            while name in source.names:
                name += "_"
            return f"{spelled(name)} {formula}", name
        if not isinstance(formula, str):
            raise FormulaError(f"The formula is text, such as 'y ~ x0 + x1', not {type(formula).__name__}.")
        response = sides(formula)[0]
        if not isinstance(base := transform_of(response).base, Name):
            raise FormulaError(
                f"Predictions of {response.text} cannot be taken back to the scale of y. Compute that response, pass "
                "it as y, and give it a plain name in the formula."
            )
        return formula, base.name


def _is_frame(X: Any) -> bool:
    return isinstance(X, pl.DataFrame) or is_from("pandas", X, "DataFrame")


def _columns(X: Any, names: Any = None) -> dict[str, Any]:
    """A copy, since the model keeps its rows and the caller may reuse the array."""
    columns = np.array(X.T, order="C")
    return dict(zip([f"x{at}" for at in range(len(columns))] if names is None else names, columns, strict=True))


def _source(X: Any, by_position: bool = False) -> Source:
    """Columns that have no names of text are named by their position."""
    if not _is_frame(X):
        return source_of(_columns(X))
    if by_position or not all(isinstance(name, str) for name in X.columns):
        return source_of({f"x{at}": X[name] for at, name in enumerate(X.columns)})
    return source_of(X)
