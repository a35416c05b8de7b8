"""The levels that each group has of a factor, which may be few of all the factor's levels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from fitline.arrays import Indices, Mask
from fitline.data.columns import Labels, ranked
from fitline.data.levels import level_name
from fitline.design import learn
from fitline.design.factors import LevelIndex, LevelSet, lacking_reference
from fitline.design.formula import meaning
from fitline.design.formula.nodes import Node
from fitline.design.grouping import Grouping, spare_name
from fitline.design.reader import Tally
from fitline.design.scope import Scope
from fitline.fit.kinds.lm_by.rows import GroupedRows, Window, require_groups, row_counts
from fitline.fit.passes.keyed_sums import KeyedSums, Pool


@dataclass(frozen=True)
class GroupLevels:
    node: Node
    names: list[str]  # of all groups' levels, in order
    index: LevelIndex
    cells: Indices  # ascending: for each level of each group, the group times the number of names, plus the level
    counts: Indices  # of each group's levels

    @cached_property
    def starts(self) -> Indices:
        """Where each group's cells begin."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def complete(self) -> Mask:
        """Whether a group has every level."""
        return np.asarray(self.counts == len(self.names))

    def of_group(self, group: int) -> list[str]:
        cells = self.cells[self.starts[group] : self.starts[group] + self.counts[group]]
        return [self.names[at] for at in (cells % len(self.names)).tolist()]

    def codes(self, scope: Scope, groups: Indices) -> Indices:
        """Each row's position among its own group's levels, or -1 if the group lacks its level."""
        codes, rows = self.index.codes(self.node, scope), np.flatnonzero(~self.complete[groups])
        cells = groups[rows] * len(self.names) + codes[rows]
        found = np.searchsorted(self.cells, cells)
        codes[rows] = np.where(self.cells.take(found, mode="clip") == cells, found - self.starts[groups[rows]], -1)
        return codes

    def failures(self) -> dict[int, str]:
        """Why `lm` would refuse some groups' rows."""
        single = np.flatnonzero(self.counts == 1).tolist()
        failures = dict.fromkeys(single, f"{self.node.text} has only one level in this group.")
        if meaning.reference(self.node) is not None:  # it is the first of the names
            first = self.cells.take(self.starts, mode="clip") % len(self.names)
            for group in np.flatnonzero((first > 0) & (self.counts > 1)).tolist():
                failures[group] = lacking_reference(self.node, self.of_group(group))
        return failures


@dataclass(frozen=True, slots=True)
class _Survey:
    tally: Tally
    groups: Pool[KeyedSums]
    levels: list[Pool[LevelSet]]
    cells: list[Pool[KeyedSums]]  # keyed by group and level

    @classmethod
    def of(cls, factors: list[Node], window: Window) -> _Survey:
        labels = [window.rows.scope.labels(node) for node in factors]
        return cls(
            tally=window.rows.tally,
            groups=row_counts(window.read),
            levels=[Pool(LevelSet.of(node, one, limited=False)) for node, one in zip(factors, labels, strict=True)],
            cells=[_cell_counts(window.grouping, one) for one in labels],
        )

    def merge(self, other: _Survey) -> _Survey:
        return _Survey(
            tally=self.tally.merge(other.tally),
            groups=self.groups.merge(other.groups),
            levels=list(map(Pool.merge, self.levels, other.levels, strict=True)),
            cells=list(map(Pool.merge, self.cells, other.cells, strict=True)),
        )


def _cell_counts(grouping: Grouping, labels: Labels) -> Pool[KeyedSums]:
    codes, present = ranked(labels.codes)
    places: dict[str, int] = {}
    distinct = [places.setdefault(str(level_name(labels.levels[at])), len(places)) for at in present.tolist()]
    if len(places) < len(present):  # as tolower() makes them
        codes = np.take(distinct, codes)
    names = pl.Series(spare_name(grouping.keys), list(places), pl.String)
    count = len(grouping.keys) * len(names)
    if not 0 < count <= len(codes):
        return row_counts(grouping.crossed(codes, names))
    # With every possible cell, windows have the same keys, and so pool without a search.
    groups, levels = np.divmod(np.arange(count), len(names))
    keys = grouping.keys[groups].hstack([names.gather(levels)])
    return Pool(KeyedSums(keys, np.bincount(grouping.codes * len(names) + codes, minlength=count)))


def with_levels(plan: learn.Plan, rows: GroupedRows) -> tuple[GroupedRows, Mapping[str, GroupLevels]]:
    """The rows, with their keys if it takes a pass, and each factor's levels."""
    if not plan.factors:
        return rows, {}
    step = partial(_Survey.of, list(plan.factors))
    survey = rows.fold(plan.reader, step, _Survey.merge, width=len(plan.reader.request))
    if rows.index is None:
        rows = rows.with_keys(survey.groups.total().keys)
    require_groups(rows, survey.tally)
    assert rows.index is not None
    settled = learn.settled_levels(plan, rows.source, [pool.total() for pool in survey.levels])
    factors = {}
    for node, pool in zip(plan.factors, survey.cells, strict=True):
        names, total = settled[node.text], pool.total()
        *by, level = total.keys.get_columns()
        groups, index = rows.index.places(pl.DataFrame(by)), {name: at for at, name in enumerate(names)}
        levels = np.array([index[name] for name in level.to_list()])
        cells = np.sort((groups * len(names) + levels)[total.sums > 0])
        factors[node.text] = GroupLevels(
            node,
            names=names,
            index=LevelIndex(names, plan.reader.kinds),
            cells=cells,
            counts=np.bincount(cells // len(names), minlength=len(rows.keys)),
        )
    return rows, factors
