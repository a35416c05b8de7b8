"""The capability of having random effects."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import add
from typing import Any

import numpy as np
import polars as pl
from scipy.linalg import block_diag

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.sources.source import Source
from fitline.design.formula.nodes import Node
from fitline.design.formula.random import expand_mixed
from fitline.design.formula.terms import Formula
from fitline.design.grouping import KeyIndex
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import ModelError
from fitline.fit.capabilities import Likelihood, Linearisation
from fitline.fit.design_fit import DerivedFit
from fitline.fit.mixed.factors import Factor
from fitline.fit.mixed.joint import JointPrecision
from fitline.fit.mixed.labels import LabelIndex, kept_apart, stored_codes
from fitline.fit.mixed.support import boundary_notes
from fitline.fit.mixed.surface import Surface
from fitline.fit.mixed.variances import shares
from fitline.fit.model import SavedFormula
from fitline.fit.saving.state import State
from fitline.fit.summary import missing_lines
from fitline.inference.goodness import criteria


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupEffects:
    """One factor's random effects, for its centred columns and on the scale of the predictor."""

    factor: Factor
    keys: pl.DataFrame  # a row for each level, in no particular order
    counts: Vector  # of each level's rows
    root: Matrix  # of the covariance; its columns belong to the factor's terms as its rows do
    gram: Matrix  # the mean products of the columns over the fitted rows
    effects: Matrix  # by column and level
    uncertainty: Matrix  # each level's conditional covariance, given the fixed effects
    pulls: Matrix  # how far each effect falls as each of the fixed `effects` rises by 1: by that, column and level

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    @property
    def uncentred_root(self) -> Matrix:
        """Between independent terms there is only rounding, which would hide a variance of zero."""
        root = self.factor.uncentring @ self.root
        return np.asarray(block_diag(*(root[own, own] for own in self.factor.term_slices)))

    def codes(self, rows: Rows) -> Indices:
        """Each row's level, or -1 for one that the fit has not seen."""
        return self.index.codes(self.factor.grouping(rows))


@dataclass(frozen=True, eq=False, kw_only=True)
class Mixed(DerivedFit, Likelihood):
    """Its coefficients and `evaluate` are the population's; its residuals are from each group's own line."""

    groups: Sequence[GroupEffects]  # by falling number of levels
    log_lik: float
    joint: JointPrecision | None = None  # if there are several factors
    design_notes: Sequence[str] = ()

    @property
    def log_likelihood(self) -> float:
        return self.log_lik

    @property
    def parameter_count(self) -> float:
        sizes = [term.size for group in self.groups for term in group.factor.terms]
        return super().parameter_count + sum(size * (size + 1) // 2 for size in sizes)

    @property
    def profile_df(self) -> float:
        return np.inf

    @abstractmethod
    def surface(self) -> Surface:
        """The deviance of the full likelihood, for the variances' profiles."""

    @cached_property
    def mean_response(self) -> float:
        def step(rows: Rows) -> float:
            return float(np.sum(self.spec.response(rows.scope) * (1.0 if rows.weights is None else rows.weights)))

        return float(self.fold(step, add) / self.tally.total_weight)

    def glance(self) -> dict[str, Any]:
        rows = self.tally.used
        return {"sigma": self.sigma, **criteria(self.log_lik, self.parameter_count, rows), "nobs": rows, **shares(self)}

    def summary_lines(self) -> list[str]:
        icc, marginal, conditional = (f"{share:.4f}" for share in shares(self).values())
        return [f"R-squared: {marginal} marginal, {conditional} conditional,  ICC: {icc}", *missing_lines(self)]

    def variance_notes(self) -> list[str]:
        at_boundary = [note for group in self.groups for note in boundary_notes(group)]
        return [*self.design_notes, *at_boundary]

    def notes(self) -> list[str]:
        return super().notes() + self.variance_notes()

    def random_part(self, rows: Rows) -> Vector:
        """What their groups add to the predictor of some fitted rows. This leaves the rows' scope as it is."""
        total = np.zeros(rows.tally.used)
        for group in self.groups:
            total += np.einsum("kn,kn->n", group.factor.columns(rows), group.effects.take(group.codes(rows), axis=1))
        return total

    def own_predictor(self, rows: Rows) -> Vector:
        """That of some fitted rows, with their groups' effects."""
        return self.random_part(rows) + super().own_predictor(rows)

    def residuals(self, rows: Rows) -> Vector:
        return np.asarray(self.spec.response(rows.scope) - self.family.mean(self.own_predictor(rows))[0])

    def examined(self) -> Linearisation:
        from fitline.fit.mixed.conditional import Conditional

        return Conditional.of(self)

    @property
    def group_columns(self) -> dict[str, pl.Series]:
        """The labels of each grouping column, some of them repeated."""
        return {column.name: column for group in self.groups for column in group.keys}

    @cached_property
    def label_codes(self) -> dict[str, dict[str, str]]:
        """For each grouping column that may be a labelled variable, the code behind each label."""
        names = [name for name, column in self.group_columns.items() if column.dtype == pl.Enum]
        return {name: stored_codes(self.source, name) for name in names if self.source.rereadable}

    @cached_property
    def label_indices(self) -> dict[str, LabelIndex]:
        exact = kept_apart(self.spec.formula)
        return {
            name: LabelIndex(column, self.label_codes.get(name, {}), exact=name in exact)
            for name, column in self.group_columns.items()
        }

    @cached_property
    def numbered_keys(self) -> list[KeyIndex]:
        """Each factor's keys, as the positions that `label_indices` give."""
        return [
            KeyIndex(pl.DataFrame({key.name: self.label_indices[key.name].of_keys(key) for key in group.keys}))
            for group in self.groups
        ]

    def state(self) -> dict[str, Any]:
        from fitline.fit.mixed.saving import mixed_state

        return super().state() | mixed_state(self)

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        from fitline.fit.mixed.saving import restored_mixed

        fields = super().restored_fields(state, spec, tally)
        return fields | restored_mixed(state, spec, tally, fields["least_squares"].rank)

    def remembered(self, state: State) -> dict[str, Any]:
        from fitline.fit.mixed.saving import remembered_mixed

        return super().remembered(state) | remembered_mixed(state)

    @classmethod
    def restored_formula(cls, saved: SavedFormula, state: State) -> tuple[Formula, Node | None]:
        return expand_mixed(saved.text, saved.dot), saved.weights


def mixed_formula(formula: str, source: Source) -> Formula:
    return expand_mixed(formula, [name for name in source.names if name not in source.unnamed])


def require_several_levels(factors: Sequence[Factor], levels: Sequence[int]) -> None:
    for factor, count in zip(factors, levels, strict=True):
        if count < 2:
            raise ModelError(
                f"{factor.name} has one level in the fitted rows, which shows nothing of how its levels vary. "
                "Leave out that random term."
            )


def by_falling_levels(groups: Sequence[GroupEffects]) -> list[GroupEffects]:
    return sorted(groups, key=lambda group: -len(group.keys))
