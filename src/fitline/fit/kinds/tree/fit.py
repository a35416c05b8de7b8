"""The regression tree as a kind of model."""

import math
from dataclasses import asdict, dataclass
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from fitline.data.numerals import rough
from fitline.data.sources.source import Source
from fitline.design.learn import learn, plan, require_rows
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import DataError, ModelError, counted
from fitline.fit.kinds.tree import factors, refusals
from fitline.fit.kinds.tree.growth import Limits, centred
from fitline.fit.kinds.tree.sample import Sample
from fitline.fit.kinds.tree.saving import restored_factors, restored_node, restored_pruning
from fitline.fit.kinds.tree.validation import FOLDS, seeded_folds, validated
from fitline.fit.least_squares import expanded
from fitline.fit.observations import join_rows
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.partition.fit import Partition, predictor_terms, predictors_of
from fitline.fit.passes import blocks
from fitline.fit.registry import register
from fitline.fit.saving.state import State, require
from fitline.fit.weights import attach_weights
from fitline.spelling import method_name, option, option_name

MIN_SPLIT, MIN_LEAF = 20, 7
# The tree that cross-validation prunes. A split that explains less than a thousandth is not worth a reader's time.
LOWEST_CP, PATIENCE = 0.001, 2
NEAR_LOWEST_CP = 1.2 * LOWEST_CP  # a tree chosen here is nearly all that was grown
FACTOR_LISTS = ("ordered", "out_of_order")


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class RegressionTree(Partition):
    kind, title = "tree", "a regression tree"
    takes = (
        WEIGHTS,
        Option("cp", "The share of variation that a split must explain; by default cross-validation prunes.", float),
        Option("min_split", f"The fewest rows that may be split; by default {MIN_SPLIT}.", int),
        Option("min_leaf", f"The fewest rows in a leaf; by default {MIN_LEAF}.", int),
        Option("ordered", "Factors to cut only along the order of their levels.", metavar="COLUMN,..."),
    )
    r_summary = "print(fit)"

    min_split: int
    min_leaf: int
    out_of_order: tuple[str, ...]  # the terms of the factors whose own order some split breaks

    @classmethod
    def fit(
        cls,
        formula: str,
        source: Source,
        cp: float | None = None,
        min_split: int = MIN_SPLIT,
        min_leaf: int = MIN_LEAF,
        weights: Any = None,
        ordered: object = None,
        **_: Any,
    ) -> Self:
        refusals.check_options(cp=cp, min_split=min_split, min_leaf=min_leaf)
        refusals.refuse_stream(source)
        terms = expanded(formula, source)
        refusals.check_formula(terms, source)
        source, weight = attach_weights(source, weights)
        spec = learn(plan(terms, weight, source), source)
        refusals.check_columns(spec)
        columns, tally, own_order = _gathered(spec, source)
        in_order = factors.asked_in_order(ordered, spec, own_order)
        sample = _sample(spec, columns, in_order)
        squares = _total_squares(sample, spec)
        if cp is None:
            limits = Limits(min_split=min_split, min_leaf=min_leaf, price=LOWEST_CP * squares, patience=PATIENCE)
        else:
            limits = Limits(min_split=min_split, min_leaf=min_leaf, price=cp * squares)
        whole, prices, pruning = validated(sample, limits, seeded_folds(sample))
        root = whole.pruned(prices[pruning.simplest_adequate]) if cp is None else whole
        return cls(
            spec=spec,
            source=source,
            tally=tally,
            fingerprints=blocks.fingerprints_of(spec, source) if source.borrowed else (),
            root=root,
            ordered=in_order,
            out_of_order=factors.split_out_of_order(root, spec, own_order),
            pruning=pruning,
            folds=min(FOLDS, tally.used),
            cp=None if cp is None else float(cp),
            min_split=int(min_split),
            min_leaf=int(min_leaf),
        )

    def own_options(self) -> dict[str, Any]:
        return {
            "cp": self.cp,
            "min_split": None if self.min_split == MIN_SPLIT else self.min_split,
            "min_leaf": None if self.min_leaf == MIN_LEAF else self.min_leaf,
            "ordered": factors.column_names_of(self.ordered, self.spec) or None,
            **super().own_options(),
        }

    @property
    def _cp_that_gives_it(self) -> float:
        """The geometric middle of the range that does."""
        if self.cp is not None:
            return self.cp
        highest = self.pruning.cp[self.chosen - 1] if self.chosen else 1.0
        return math.sqrt(highest * self.pruning.cp[self.chosen]) if self.root.squares else 1.0

    def glance(self) -> dict[str, Any]:
        return {
            "leaves": len(self.root.leaves()),
            "r_squared": self.r_squared,
            "cv_r_squared": self.cv_r_squared,
            "rmse": math.sqrt(self.deviance / self.tally.total_weight),
            "cp": self._cp_that_gives_it,
            "deviance": self.deviance,
            "nobs": self.tally.used,
        }

    def summary_lines(self) -> list[str]:
        size = _leaves(len(self.root.leaves()))
        how = "chosen by cross-validation" if self.cp is None else f"at cp = {self.cp:g}"
        if not self.root.squares:
            return [f"{size}."]
        return [f"{size}, {how}.", f"R-squared: {self.r_squared:z.3f},  cross-validated: {self.cv_r_squared:z.3f}"]

    def notes(self) -> list[str]:
        notes = self._size_notes() + factors.crowding_notes(self.spec, self.tally.used, self.ordered)
        if self.out_of_order:
            notes.append(factors.order_note(self.out_of_order, self.spec))
        return notes

    def _size_notes(self) -> list[str]:
        pruning, fewest = self.pruning, max(self.min_split, 2 * self.min_leaf)
        if not self.root.squares:
            return [f"The response {self.spec.formula.response.text} is constant, so there is nothing to split."]
        if self.tally.used < fewest:
            return [
                f"A split needs {fewest:,} rows, and there are only {self.tally.used:,}. Lower "
                f"{option_name('min_split')} and {option_name('min_leaf')} to allow one."
            ]
        if self.cp is not None and pruning.simplest_adequate < self.chosen:
            size = _leaves(int(pruning.leaves[pruning.simplest_adequate]))
            return [
                f"In cross-validation a tree with {size} predicts about as well or better, so the "
                "further splits may be chance. Leave out cp to prune by cross-validation."
            ]
        if self.cp is None and self.root.fork and self.deviance and pruning.cp[self.chosen] < NEAR_LOWEST_CP:
            return [
                f"The tree was not grown beyond splits that explain {rough(100 * LOWEST_CP, 1)}% of the variation, "
                f"and smaller ones may still help. For a larger tree, give {option('cp', LOWEST_CP / 10)} and see "
                f"{method_name('pruning')}."
            ]
        return []

    def method(self) -> str:
        words = f"{super().method()} (CART), with at least {counted(self.min_leaf, 'observation')} in a leaf"
        words += f" and {self.min_split:,} in a group that is split"
        if self.cp is not None:
            return f"{words}, pruned at a complexity parameter of {self.cp:g}"
        return f"{words}, pruned by {self.folds}-fold cross-validation and the one-standard-error rule"

    def interval_df(self) -> float:
        raise ModelError(
            "A tree chose its splits from these same rows, so the usual standard errors, intervals and p-values would "
            "be far too sure. Judge it by its cross-validated R-squared."
        )

    def r_call(self, arguments: str) -> str:
        limits = f"cp = {self._cp_that_gives_it:.6g}, minsplit = {self.min_split}, minbucket = {self.min_leaf}"
        complete = ", na.action = na.omit" if self.tally.incomplete else ""
        return f'rpart::rpart({arguments}, method = "anova", {limits}, maxsurrogate = 0{complete})'

    def state(self) -> dict[str, Any]:
        limits = {"cp": self.cp, "min_split": self.min_split, "min_leaf": self.min_leaf, "folds": self.folds}
        texts = [term.text for term in predictor_terms(self.spec)]
        orders = {name: [texts.index(text) for text in getattr(self, name)] for name in FACTOR_LISTS}
        return {"root": asdict(self.root), "pruning": self.pruning.columns(), **limits, **orders}

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        root = restored_node(state.part("root"), spec)
        require(root.rows == tally.used, "rows")
        return {
            "root": root,
            "pruning": restored_pruning(state.part("pruning")),
            "cp": state.number("cp", low=0, high=1) if state.has("cp") else None,
            **{name: state.count(name, low=1) for name in ("min_split", "min_leaf", "folds")},
            **{name: restored_factors(state, name, spec) for name in FACTOR_LISTS},
        }


def _leaves(count: int) -> str:
    return "1 leaf" if count == 1 else f"{count:,} leaves"


def _gathered(spec: DesignSpec, source: Source) -> tuple[list[Any], Tally, set[str]]:
    """The response, predictors and any weights; their tally; and the factors that have an order of their own."""

    def step(rows: Rows) -> list[tuple[Tally, list[Any], set[str]]]:
        weights = [] if rows.weights is None else [rows.weights]
        columns = [spec.response(rows.scope), *predictors_of(spec, rows.scope), *weights]
        return [(rows.tally, columns, factors.with_own_order(spec, rows.scope))]

    parts = source.fold(spec.reader.request, lambda chunk: blocks.fold_rows(spec, step, add, extra=0, chunk=chunk), add)
    tally = reduce(Tally.merge, [tally for tally, _, _ in parts])
    require_rows(tally)
    own_order = set.intersection(*(terms for _, _, terms in parts))
    return list(join_rows([columns for _, columns, _ in parts])), tally, own_order


def _sample(spec: DesignSpec, columns: list[Any], in_order: tuple[str, ...]) -> Sample:
    response, *predictors = columns
    weights = None if spec.reader.weights is None else predictors.pop()
    places = {term.text: at for at, term in enumerate(predictor_terms(spec)) if term.text in spec.levels}
    ordinal = {places[text]: len(spec.levels[text]) for text in in_order}
    return Sample.of(response, weights=weights, predictors=predictors, factors=places.values(), ordinal=ordinal)


def _total_squares(sample: Sample, spec: DesignSpec) -> float:
    if len(sample.response) < 2:
        raise DataError("A tree needs at least two usable rows, and there is only one.")
    with np.errstate(all="ignore"):
        root, residuals = centred(sample, sample.orders[0])
        sizes = [root.squares, np.abs(residuals).sum() ** 2]
    if np.ptp(sample.response) and not all(blocks.SQUARES[0] < size < blocks.SQUARES[1] for size in sizes):
        raise DataError(
            f"The values of {spec.formula.response.text}, or their weights, are too large or too small to be squared. "
            "Change units."
        )
    return root.squares
