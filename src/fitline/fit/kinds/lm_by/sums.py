"""The one pass that most groups need: their rows' cross products."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from fitline.arrays import Indices, Matrix, Vector
from fitline.design.grouping import Grouping, united
from fitline.design.reader import Tally
from fitline.fit.kinds.lm_by.designs import Designs
from fitline.fit.kinds.lm_by.rows import GroupedRows, Window, row_counts
from fitline.fit.passes.keyed_sums import Addition, KeyedSums, Pool, merge_pools
from fitline.linalg.batch import Products
from fitline.linalg.block import Block


@dataclass(frozen=True, slots=True)
class Sums:
    """Those of a batch, as one array: the products, then a layer for the shift and one for the counts."""

    layers: Matrix

    @classmethod
    def of(cls, block: Block, grouping: Grouping, *, intercept: bool) -> Sums:
        codes, count = grouping.codes, len(grouping.keys)
        found, sums = Products.of(block, codes, count, shifted=intercept), cls.zeros(block.width, count)
        sums.products.gram[:], sums.products.shift[:] = found.gram, found.shift
        sums.used[:] = found.gram[0, 0] if intercept and block.weights is None else np.bincount(codes, minlength=count)
        if block.weights is not None:
            sums.log_weight[:] = np.bincount(codes, np.log(block.weights), count)
        return sums

    @classmethod
    def zeros(cls, width: int, groups: int) -> Sums:
        return cls(np.zeros((width + 2, width, groups)))

    @property
    def products(self) -> Products:
        return Products(gram=self.layers[:-2], shift=self.layers[-2])

    @property
    def used(self) -> Vector:
        return np.asarray(self.layers[-1, 0])

    @property
    def log_weight(self) -> Vector:
        return np.asarray(self.layers[-1, 1])


def _add_layers(total: Matrix, places: Indices | slice, part: Matrix) -> None:
    Sums(total).products.add(places, Sums(part).products)
    total[-1][:, places] += part[-1]


@dataclass(frozen=True, slots=True)
class FirstPass:
    tally: Tally
    keyless: int  # how many rows have no group
    left_out: Pool[KeyedSums] | None  # the groups of windows in which some rows are not used
    batches: dict[int, Pool[KeyedSums]]

    @classmethod
    def over(cls, rows: GroupedRows, designs: Designs) -> FirstPass:
        step = partial(cls._of, designs)
        return rows.fold(designs.specs[0].reader, step, cls.merge, width=designs.narrowest).settled()

    @classmethod
    def _of(cls, designs: Designs, window: Window) -> FirstPass:
        groups, keys, tally = window.grouping.codes, window.grouping.keys, window.rows.tally
        batches: dict[int, Pool[KeyedSums]] = {}
        for part in designs.split(window.rows, groups):
            grouping = designs.compact(Grouping(groups[part.at], keys))
            sums = Sums.of(part.block, grouping, intercept=designs.specs[0].formula.intercept)
            own = Pool(KeyedSums(grouping.keys, sums.layers, Addition(_add_layers)))
            batches = merge_pools(batches, {part.batch: own})
        if tally.used == tally.read:
            return cls(tally, keyless=0, left_out=None, batches=batches)
        keyless = int(np.count_nonzero(window.read.codes < 0))
        return cls(tally, keyless=keyless, left_out=row_counts(window.read), batches=batches)

    def merge(self, other: FirstPass) -> FirstPass:
        left_out = self.left_out or other.left_out
        if self.left_out and other.left_out:
            left_out = self.left_out.merge(other.left_out)
        return FirstPass(
            self.tally.merge(other.tally),
            keyless=self.keyless + other.keyless,
            left_out=left_out,
            batches=merge_pools(self.batches, other.batches),
        )

    def settled(self) -> FirstPass:
        """With no sums left waiting, which each later use would pool again."""
        return replace(self, batches={number: Pool(pool.total()) for number, pool in self.batches.items()})

    def keys(self) -> pl.DataFrame:
        """Of the groups that have rows, usable or not, where all are of one batch."""
        total = self.batches[0].total()
        has_rows = Sums(total.sums).used > 0
        keys = total.keys if has_rows.all() else total.keys.filter(has_rows)
        return keys if self.left_out is None else united([keys, self.left_out.total().keys])[0]

    def sums(self, batch: int, keys: pl.DataFrame, width: int) -> Sums:
        if batch not in self.batches:
            return Sums.zeros(width, len(keys))
        return Sums(self.batches[batch].total().at(keys))
