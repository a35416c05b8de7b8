"""Least squares in one pass over rows that are costly to read, with the factors' levels learnt on the way.

Each chunk is fitted with the levels that it has. When states merge, both are rewritten for the levels of the two.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from scipy.linalg import block_diag

from fitline.data.columns import Chunk
from fitline.data.sources.source import Source
from fitline.design import learn
from fitline.design.bases.basis import Learnt
from fitline.design.coding import code_terms, to_more_levels, to_sum_coding
from fitline.design.factors import LevelSet
from fitline.design.learn import Plan
from fitline.design.spec import DesignSpec
from fitline.fit.passes import blocks
from fitline.fit.passes.blocks import Fitted
from fitline.fit.passes.row_sample import RowSample

_PLACEHOLDERS = ["\0", "\0\0"]  # levels that no row has, which fill a factor up to the two that a design needs


class Rider(Protocol):
    """Further sums that are taken in the same pass."""

    def merge(self, other: Self) -> Self: ...

    def recoded(self, spec: DesignSpec, fitted: Fitted) -> Self:
        """For a design with more levels, whose least-squares state is `fitted`."""


type RiderOf = Callable[[DesignSpec, Fitted, Chunk], Rider]


@dataclass(frozen=True, slots=True)
class _State:
    seen: list[LevelSet]
    spec: DesignSpec
    fitted: Fitted
    row_sample: RowSample | None
    rider: Rider | None

    def merge(self, other: _State) -> _State:
        seen = list(map(LevelSet.merge, self.seen, other.seen, strict=True))
        levels = _provisional(seen) if seen else self.spec.levels
        first, second = self.recoded(levels), other.recoded(levels)
        row_sample = self.row_sample and other.row_sample and self.row_sample.merge(other.row_sample)
        rider = first.rider and second.rider and first.rider.merge(second.rider)
        return _State(seen, first.spec, first.fitted.merge(second.fitted), row_sample, rider)

    def recoded(self, levels: Mapping[str, Sequence[str]]) -> _State:
        spec = self.spec
        if levels == spec.levels:
            return self
        wider = DesignSpec(spec.formula, spec.reader, spec.learnt, levels)
        columns = block_diag(to_more_levels(spec.terms, spec.levels, levels), np.eye(spec.width - spec.size))
        fitted = replace(self.fitted, triangle=self.fitted.triangle.combined(columns))
        return replace(self, spec=wider, fitted=fitted, rider=self.rider and self.rider.recoded(wider, fitted))


def _provisional(factors: Sequence[LevelSet]) -> dict[str, list[str]]:
    return {seen.node.text: seen.in_order() + _PLACEHOLDERS[len(seen.levels) :] for seen in factors}


def least_squares(
    plan: Plan, source: Source, rider_of: RiderOf | None = None
) -> tuple[DesignSpec, Fitted, RowSample | None, Rider | None]:
    # Where an interaction lacks its lower-order terms, the model itself depends on which level comes first.
    dummies = {node.text: ["a", "b"] for node in plan.factors}
    designs = [plan.formula, *(term.design for term in plan.formula.random)]
    growing = bool(dummies) and all(to_sum_coding(code_terms(one, dummies)) is not None for one in designs)
    known = None if growing else learn.learn(plan, source)
    learnt: Learnt = known.learnt if known else learn.learn_bases(plan, source)
    remote = source.remote

    def step(chunk: Chunk) -> _State:
        seen = [] if known else learn.levels_in(plan, learnt, chunk)[1]
        spec = known or DesignSpec(plan.formula, plan.reader, learnt, _provisional(seen))
        fitted = blocks.fit_chunk(spec, borrowed=False, chunk=chunk)
        if remote or rider_of:
            return _State(seen, spec, fitted, None, rider_of(spec, fitted, chunk) if rider_of else None)
        recipe, shift = fitted.triangle.recipes[:, spec.size : spec.size + 1], fitted.triangle.shift
        row_sample = RowSample.of(
            chunk, spec, lambda rows: blocks.block_of(spec, rows).subtract(shift).combine(recipe)[0]
        )
        return _State(seen, spec, fitted, row_sample, None)

    state = source.fold_anywhere(plan.reader.request, step, _State.merge)
    learn.require_rows(state.fitted.tally)
    if growing:
        state = state.recoded(learn.settled_levels(plan, source, state.seen))
    return known or state.spec, state.fitted, state.row_sample, state.rider
