"""From rows to every group's triangle: one pass for most groups, a second for some, and `lm`'s for the hardest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Indices
from fitline.data.columns import ranked
from fitline.data.sources.source import Source
from fitline.data.sources.views import Subset
from fitline.design import learn
from fitline.design.formula.nodes import Node
from fitline.design.formula.terms import Formula
from fitline.design.reader import Tally
from fitline.design.spec import DesignSpec
from fitline.errors import FitlineError
from fitline.fit.kinds.lm_by.batches import Batch
from fitline.fit.kinds.lm_by.designs import Designs
from fitline.fit.kinds.lm_by.levels import with_levels
from fitline.fit.kinds.lm_by.rows import GroupedRows, Window, require_groups, with_learning
from fitline.fit.kinds.lm_by.sums import FirstPass
from fitline.fit.passes import blocks
from fitline.fit.passes.keyed_sums import KeyedSums, Pool, merge_pools
from fitline.linalg.batch import Triangles

NEEDS_SECOND_PASS = "This group needs a second pass to be accurate, but the data can be read only once."


@dataclass(frozen=True, kw_only=True)
class Solved:
    rows: GroupedRows
    designs: Designs
    batches: list[Batch]
    failures: dict[int, str]  # why some groups have no fit
    tally: Tally
    keyless: int  # how many rows have no group

    def locate(self, group: int) -> tuple[Batch, int]:
        batch = self.batches[0 if self.designs.batch_of is None else self.designs.batch_of[group]]
        return batch, int(np.searchsorted(batch.groups, group))


def solve(formula: Formula, weights: Node | None, source: Source, by: Sequence[str]) -> Solved:
    plan = learn.plan(formula, weights, source)
    rows, failures = with_learning(plan, source, by)
    rows, factors = with_levels(plan, rows)
    designs = Designs.of(plan, rows.learnt, factors)
    first = FirstPass.over(rows, designs)
    if rows.index is None:
        rows = rows.with_keys(first.keys())
    require_groups(rows, first.tally)
    for factor in factors.values():
        failures = factor.failures() | failures
    failed = np.zeros(len(rows.keys), bool)
    failed[list(failures)] = True
    batches = []
    for number, (spec, groups) in enumerate(zip(designs.specs, designs.members(len(rows.keys)), strict=True)):
        keys = rows.keys if len(groups) == len(rows.keys) else rows.keys[groups]
        sums = first.sums(number, keys, spec.width)
        failures |= dict.fromkeys(groups[sums.used == 0].tolist(), "The group has no usable rows.")
        with np.errstate(all="ignore"):
            triangles = Triangles.of(sums.products, spec.precision)
        unfit = failed[groups] | (sums.used == 0)
        triangles.unresolved[unfit] = False
        batches.append(Batch(spec=spec, groups=groups, keys=keys, sums=sums, triangles=triangles, failed=unfit))
    solved = Solved(
        rows=rows, designs=designs, batches=batches, failures=failures, tally=first.tally, keyless=first.keyless
    )
    if source.rereadable:
        _refine(solved)
        _solve_singly(solved)
    else:
        for group in _unresolved(solved).tolist():
            _give_up(solved, group, NEEDS_SECOND_PASS)
    return solved


def _unresolved(solved: Solved) -> Indices:
    return np.concatenate([batch.groups[batch.triangles.unresolved] for batch in solved.batches])


def _give_up(solved: Solved, group: int, reason: str) -> None:
    batch, place = solved.locate(group)
    batch.failed[place], solved.failures[group] = True, reason


def _refine(solved: Solved) -> None:
    designs, batches = solved.designs, solved.batches
    only = np.zeros(len(solved.rows.keys), bool)
    only[_unresolved(solved)] = True
    if not only.any():
        return

    def step(window: Window) -> dict[int, Pool[KeyedSums]]:
        found: dict[int, Pool[KeyedSums]] = {}
        for part in designs.split(window.rows, window.grouping.codes):
            batch, (codes, groups) = batches[part.batch], ranked(window.grouping.codes[part.at])
            places = batch.places(groups)
            products = batch.triangles.remainder_products(part.block, codes, places)
            found = merge_pools(found, {part.batch: Pool(KeyedSums(batch.keys[places], products))})
        return found

    found = solved.rows.fold(designs.specs[0].reader, step, merge_pools, width=designs.narrowest, only=only)
    for number, pool in found.items():
        batch = batches[number]
        if batch.triangles.unresolved.any():
            among = pool.total().at(batch.keys.filter(batch.triangles.unresolved))
            with np.errstate(all="ignore"):
                batch.triangles.refine(batch.sums.products, among)


def _solve_singly(solved: Solved) -> None:
    """For the few groups that need extended precision."""
    rows, groups = solved.rows, _unresolved(solved)
    if not len(groups):
        return
    each = rows.positions(groups)
    together = Subset(rows.source, np.sort(np.concatenate(each)))
    for group, positions in zip(groups.tolist(), each, strict=True):
        batch, place = solved.locate(group)
        spec = DesignSpec(batch.spec.formula, batch.spec.reader, rows.learnt_for(group), solved.designs.levels(group))
        alone = Subset(together, np.searchsorted(together.positions, positions))
        try:
            batch.triangles.put(place, blocks.least_squares(spec, alone).triangle)
        except FitlineError as error:
            _give_up(solved, group, str(error))
