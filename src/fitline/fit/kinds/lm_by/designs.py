"""Each group's own design. Groups with equally many levels of each factor have designs of one shape: a batch."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Indices
from fitline.data.columns import ranked
from fitline.data.sources.checksum import CHANGED
from fitline.design.bases.basis import Learnt
from fitline.design.coding import code_terms
from fitline.design.grouping import Grouping, split_by
from fitline.design.learn import Plan
from fitline.design.reader import Rows
from fitline.design.spec import DesignSpec
from fitline.errors import DataError
from fitline.fit.kinds.lm_by.levels import GroupLevels
from fitline.fit.passes import blocks
from fitline.linalg import threads
from fitline.linalg.block import Block

FEWEST_LEVELS = 2  # that a design can have; a group with fewer has no fit


@dataclass(frozen=True, slots=True)
class BatchRows:
    """Some rows whose groups are of one batch."""

    batch: int
    at: Indices | slice  # among the rows that were split
    block: Block


@dataclass(frozen=True, slots=True)
class Designs:
    factors: Mapping[str, GroupLevels]
    specs: list[DesignSpec]  # one for each batch, with numbers for its levels' names
    batch_of: Indices | None  # each group's; None if there are no factors

    @classmethod
    def of(cls, plan: Plan, learnt: Learnt, factors: Mapping[str, GroupLevels]) -> Designs:
        if not factors:
            return cls(factors, [plan.spec or DesignSpec(plan.formula, plan.reader, learnt, {})], None)
        counts = np.maximum([factor.counts for factor in factors.values()], FEWEST_LEVELS)
        batch_of = np.zeros(counts.shape[1], np.intp)
        for own in counts:
            batch_of = ranked(batch_of * (own.max() + 1) + own)[0]
        specs = []
        for shape in counts[:, np.unique(batch_of, return_index=True)[1]].T:
            levels = {text: list(map(str, range(count))) for text, count in zip(factors, shape, strict=True)}
            specs.append(DesignSpec(plan.formula, plan.reader, learnt, levels))
        return cls(factors, specs, batch_of)

    @property
    def narrowest(self) -> int:
        return min(spec.width for spec in self.specs)

    def members(self, groups: int) -> list[Indices]:
        """The groups of each batch, of so many in all."""
        return [np.arange(groups)] if self.batch_of is None else split_by(self.batch_of, len(self.specs))

    def levels(self, group: int) -> dict[str, list[str]]:
        return {text: factor.of_group(group) for text, factor in self.factors.items()}

    def column_names(self, levels: Mapping[str, list[str]]) -> list[str]:
        return [name for term in code_terms(self.specs[0].formula, levels) for name in term.names()]

    def compact(self, grouping: Grouping) -> Grouping:
        """For rows of one batch, which must not pay for the groups of the others."""
        return grouping.compact() if len(self.specs) == 1 else grouping.occupied()

    def split(self, rows: Rows, groups: Indices, *, new: bool = False) -> Iterator[BatchRows]:
        """The rows' matrices, in blocks. `new` rows have no response, and are left out if their group lacks a level."""
        codes = {text: factor.codes(rows.scope, groups) for text, factor in self.factors.items()}
        unknown = [own < 0 for own in codes.values() if own.min(initial=0) < 0]
        if unknown and not new:
            raise DataError(CHANGED)
        if len(self.specs) == 1 and not unknown:
            block = blocks.block_of(self.specs[0], rows, with_response=not new, level_codes=codes)
            yield BatchRows(batch=0, at=slice(None), block=block)
            return
        batches = np.zeros(len(groups), np.intp) if self.batch_of is None else self.batch_of[groups]
        for lacking in unknown:
            batches[lacking] = -1
        for batch, own in enumerate(split_by(batches, len(self.specs))):
            if not len(own):
                continue
            spec = self.specs[batch]
            for window in threads.windows(0, len(own), spec.width):
                at = own[window]
                part = Rows(rows.scope.take(at), None if rows.weights is None else rows.weights[at], rows.tally)
                own_codes = {text: values[at] for text, values in codes.items()}
                block = blocks.block_of(spec, part, with_response=not new, level_codes=own_codes)
                yield BatchRows(batch=batch, at=at, block=block)
