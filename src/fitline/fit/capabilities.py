"""What a model may be able to do. Shared code asks for these, and never for a kind."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.design.reader import Rows
from fitline.errors import ModelError, listing
from fitline.fit.model import Model
from fitline.fit.nesting import Nest, find_nests
from fitline.fit.recipe import Recipe
from fitline.fit.residuals import Linearised, Residuals
from fitline.inference.dispersion import Dispersion
from fitline.inference.estimates import Alternative, Estimates
from fitline.inference.other_errors import Errors
from fitline.inference.wald import FTest
from fitline.spelling import other_errors


class VaryingParameter(NamedTuple):
    symbol: str
    factor: str
    places: dict[str, int]  # of each level's value among the estimates


class SlopeTest(NamedTuple):
    slope: float
    statistic: float
    p_value: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Coefficients(Model):
    """Named estimates with their covariance."""

    has_errors: ClassVar[bool] = True

    errors: Errors | None = None

    @property
    @abstractmethod
    def rank(self) -> int:
        """The number of coefficients that were estimated."""

    @property
    def effective_rank(self) -> float:
        """The sum of the rows' leverages, which a penalty makes less than the rank."""
        return self.rank

    @abstractmethod
    def estimates(self) -> Estimates: ...

    @abstractmethod
    def covariance(self) -> Matrix: ...

    @cached_property
    def df_residual(self) -> int:
        return self.tally.used - self.rank

    @property
    def df(self) -> float:
        """The degrees of freedom of tests and intervals."""
        if self.errors is not None:
            return self.errors.df
        return self.df_residual if self.family.estimates_dispersion else np.inf

    @property
    def recipe(self) -> Recipe:
        return replace(super().recipe, errors=self.errors.options if self.errors else {})

    @property
    def has_intervals(self) -> bool:
        return self.has_errors

    def interval_df(self) -> float:
        if not self.has_errors:
            raise ModelError(
                f"{self.title.capitalize()} is biased on purpose, so the usual standard errors, intervals and p-values "
                "would mislead. Judge it by its predictions."
            )
        return self.df

    @property
    def df_varies(self) -> bool:
        return self.errors is not None and self.errors.by_cluster and self.errors.freedom is not None

    @property
    def ratio_name(self) -> str:
        """What the exponential of a coefficient is, if anything."""
        return self.family.ratio_name

    def error_notes(self) -> list[str]:
        """What to know of the standard errors, if they are not the model's own."""
        return [f"Standard errors are {self.errors.label}."] if self.errors else []

    def interval_method(self) -> str:
        """Completes "The confidence intervals were"."""
        if np.isfinite(self.estimates().df).any():
            return "based on the standard errors and the t distribution (Wald intervals)"
        return "based on the standard errors and the normal distribution (Wald intervals)"

    def varying_parameters(self) -> list[VaryingParameter]:
        """Those that have a value for each level of a factor."""
        return []

    def require_own_errors(self) -> None:
        """A prediction interval does."""
        if self.errors is not None:
            raise ModelError(
                "A prediction interval needs one common variance, which these standard errors do not assume. Use the "
                f"fit without {other_errors()}, or model the variance with weights or a transformation."
            )

    def method(self) -> str:
        words = super().method()
        return f"{words}, with standard errors that are {self.errors.label}" if self.errors else words


class Combinations(Coefficients):
    """Any linear combinations of the coefficients, with their errors."""

    @property
    @abstractmethod
    def aliased(self) -> Mask:
        """For each coefficient, whether the data leave it without an estimate."""

    @abstractmethod
    def combined(self, labels: Sequence[str], multipliers: Matrix, null: Vector, side: Alternative) -> Estimates:
        """A combination of the coefficients for each row of `multipliers`."""

    @abstractmethod
    def joint_test(self, multipliers: Matrix, null: Vector) -> FTest:
        """Of all such combinations at once."""


class LinearPredictor(Combinations):
    """A predictor that is such a combination for each row, and whether the data determine it."""

    @cached_property
    def nests(self) -> list[Nest]:
        """The nested factors. A cell that does not exist leaves a coefficient aliased, so few fits need the pass."""
        may_lack_cells = len(self.spec.levels) > 1 and self.aliased.any()
        return find_nests(self) if may_lack_cells and self.source.rereadable else []

    @abstractmethod
    def predictor_columns(self, rows: Rows) -> Matrix:
        """A column for each of some new rows. The predictor is linear in them, so they may be averaged."""

    @abstractmethod
    def predictor_at(self, labels: Sequence[str], columns: Matrix) -> Estimates:
        """The predictor at such columns; missing where the data do not determine it."""

    def predictor_notes(self) -> list[str]:
        """What means and slopes are of, where the family does not say it all."""
        return []

    def finite_equation(self) -> tuple[Vector, list[str]]:
        """Coefficients that give the finite predictions, and clauses for the rows where they do not hold."""
        return self.estimates().estimate, []

    @abstractmethod
    def design_root(self) -> Matrix:
        """A row for each coefficient: up to scale, a root of the covariance that the weighted design alone implies."""


class Symmetric(Coefficients):
    """A line through two measurements that both have errors. Its slope is the finding, and predicts no change."""

    @abstractmethod
    def slope_hypothesis(self) -> SlopeTest | None:
        """The t test of the slope that is of interest, if there is one."""


class Likelihood(Coefficients):
    restricted: ClassVar[bool] = False  # a restricted likelihood does not compare across fixed effects

    @property
    @abstractmethod
    def log_likelihood(self) -> float:
        """Missing for a quasi family, and for an exact fit."""

    @property
    def penalized(self) -> bool:
        """Whether the estimates, and the gains in deviance, are those of a penalized likelihood."""
        return False

    @property
    def parameter_count(self) -> float:
        return self.rank + self.family.parameters

    @property
    def profile_df(self) -> float:
        """Those of a profile's cutoff. As in R, a GLM takes the normal one even where its dispersion is estimated."""
        return self.df if self.family.normal else np.inf

    def profile_scales(self) -> Vector:
        """About how far each coefficient can move before the likelihood falls; missing where it has no profile."""
        return self.estimates().std_error

    def unrestricted(self) -> Likelihood:
        """The same model by the full likelihood, if the kind can be fitted so."""
        return self

    @abstractmethod
    def deviance_gain(self, at: int, value: float) -> float:
        """How much the deviance, over sigma squared, rises in a refit with one coefficient held at a value."""


class Deviances(LinearPredictor, Likelihood):
    """The deviances of the models that lie within this one."""

    @abstractmethod
    def deviance_within(self, rank: int) -> float:
        """That of the model with only the first `rank` of the coefficients that are not aliased."""

    @abstractmethod
    def deviance_along(self, free: Matrix) -> float:
        """That of the model whose effects lie in the span of these orthonormal columns. An intercept's comes first."""


class Linearisation(Coefficients):
    """The weighted least-squares problem at the solution."""

    has_leverage: ClassVar[bool] = True  # whether leaving out a row changes the fit as it would in least squares

    @abstractmethod
    def linearised(self, rows: Rows) -> Linearised:
        """This uses up the rows' scope."""

    @property
    @abstractmethod
    def coefficient_directions(self) -> Matrix:
        """How each coefficient changes with each coordinate."""

    def scaled_residuals(self, rows: Rows) -> Residuals:
        return self.linearised(rows)

    def residuals(self, rows: Rows) -> Vector:
        return self.linearised(rows).residuals

    def examined(self) -> Linearisation:
        return self

    def error_notes(self) -> list[str]:
        notes = super().error_notes()
        if self.errors is None or not self.errors.lone.size:
            return notes
        names, lone = self.estimates().terms, self.errors.rests_on_one(self.coefficient_directions)
        what = listing([name for name, rests in zip(names, lone, strict=True) if rests][:10], int(lone.sum()))
        unit = "cluster" if self.errors.by_cluster else "row"
        return [
            *notes,
            f"What rests on a single {unit} has no standard error or test, since no residual shows how much it varies"
            + (f": {what}." if lone.any() else "."),
        ]

    def dispersion(self) -> Dispersion | None:
        """The scatter beside that which the family fixes, if it fixes one."""
        return None


def with_leverage(fit: Model) -> Linearisation | None:
    return fit if isinstance(fit, Linearisation) and fit.has_leverage else None


class Curved(Linearisation):
    """A fit that is not linear in its parameters, so that its linearisation fails for a large change."""

    @abstractmethod
    def predicted_without(self, position: int) -> float:
        """The fitted value of one row in a refit to all the others; missing if that does not converge."""

    @abstractmethod
    def curve_text(self, levels: Mapping[str, str], number: Callable[[float], str]) -> str:
        """The formula's right side, with the estimates for these levels of columns in place of the parameters."""


class SerialErrors(Linearisation):
    """Errors that follow each other in time."""

    has_leverage = False

    time: str  # the column
    series: str | None  # the column that tells several series apart

    @abstractmethod
    def innovations(self, residuals: Vector, times: Vector, series: Indices) -> Vector:
        """What is new in each of the residuals, sorted by series and time, once the one before is allowed for."""


class RobustWeights(Model):
    """A fit that gives outlying rows less weight."""

    @abstractmethod
    def robust_weights(self, pearson: Vector) -> Vector: ...
