"""The capability of a model that predicts the mean of a row's leaf."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.arrays import Indices, Mask, Vector
from fitline.design.formula.nodes import Node as Expression
from fitline.design.reader import Rows
from fitline.design.scope import Scope
from fitline.design.spec import DesignSpec
from fitline.fit.model import Model
from fitline.fit.partition.nodes import LevelSets, Node, Predictors


@dataclass(frozen=True, slots=True)
class Pruning:
    """The nested trees, from one leaf up. Prices and errors are shares of the response's sum of squares."""

    cp: Vector  # the lowest price of a leaf at which each is the best
    leaves: Indices
    error: Vector
    cv_error: Vector
    cv_std_error: Vector

    @property
    def limit(self) -> float:
        """One standard error above the lowest cross-validated error."""
        best = np.argmin(self.cv_error)
        return float(self.cv_error[best] + self.cv_std_error[best])

    @property
    def simplest_adequate(self) -> int:
        """The position of the smallest tree within the limit (Breiman and others 1984)."""
        return int(np.argmax(self.cv_error <= self.limit))

    def columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("cp", "leaves", "error", "cv_error", "cv_std_error")}


def predictor_terms(spec: DesignSpec) -> list[Expression]:
    return [term[0] for term in spec.formula.terms]


def predictors_of(spec: DesignSpec, scope: Scope) -> Predictors:
    return [
        spec.level_codes(term, scope) if term.text in spec.levels else scope.finite(term)[0]
        for term in predictor_terms(spec)
    ]


@dataclass(frozen=True, eq=False, kw_only=True)
class Partition(Model):
    """Rules that lead each row to a leaf, and the cross-validation of how many leaves to keep."""

    root: Node
    pruning: Pruning
    folds: int
    cp: float | None  # None where cross-validation chose the size
    ordered: tuple[str, ...]  # the terms of the factors that are cut along their levels

    @property
    def chosen(self) -> int:
        """This tree's position among the nested ones."""
        return self.pruning.simplest_adequate if self.cp is None else len(self.pruning.cp) - 1

    @property
    def r_squared(self) -> float:
        return 1 - float(self.pruning.error[self.chosen])

    @property
    def cv_r_squared(self) -> float:
        return 1 - float(self.pruning.cv_error[self.chosen])

    @property
    def deviance(self) -> float:
        return sum(leaf.squares for leaf in self.root.leaves())

    @property
    def sigma(self) -> float:
        spare = self.tally.used - len(self.root.leaves())
        return math.sqrt(self.deviance / spare) if spare else math.nan

    def importance(self) -> dict[str, Any]:
        """How much the splits on each predictor lower the sum of squares, the largest first."""
        terms = predictor_terms(self.spec)
        gains, splits = np.zeros(len(terms)), np.zeros(len(terms), np.intp)
        for fork in self.root.forks():
            gains[fork.split.variable] += fork.gain
            splits[fork.split.variable] += 1
        order = np.argsort(-gains, kind="stable")
        return {
            "term": [terms[at].text for at in order],
            "importance": gains[order],
            "share": gains[order] / (gains.sum() or 1),
            "splits": splits[order],
        }

    def leaf_numbers(self, rows: Rows) -> Indices:
        """From 1, in the order in which the leaves are printed."""
        numbers = np.empty(len(rows.scope.positions), np.intp)
        reached = self.root.reached(predictors_of(self.spec, rows.scope), np.arange(len(numbers)))
        for number, members in enumerate((members for node, members in reached if not node.fork), 1):
            numbers[members] = number
        return numbers

    def evaluate(self, rows: Rows) -> tuple[Vector, Vector]:
        means = np.array([leaf.mean for leaf in self.root.leaves()])[self.leaf_numbers(rows) - 1]
        return means, np.full(len(means), np.nan)

    def unsupported(self, rows: Rows) -> Mask:
        """The rows that meet a split which no fitted row of their level met."""
        lacking = np.zeros(len(rows.scope.positions), bool)
        if not self.spec.levels:
            return lacking
        predictors = predictors_of(self.spec, rows.scope)
        for node, members in self.root.reached(predictors, np.arange(len(lacking))):
            if node.fork and isinstance(split := node.fork.split, LevelSets):
                lacking[members] |= split.lacks(predictors[split.variable][members])
        return lacking
