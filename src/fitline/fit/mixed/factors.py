"""The groupings of a formula, each with the columns whose coefficients vary by its levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.coding import INTERCEPT
from fitline.design.formula.nodes import Name, spelled
from fitline.design.formula.terms import RandomTerm
from fitline.design.grouping import Grouping
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.fit.passes import blocks


@dataclass(frozen=True, eq=False)
class Factor:
    """Its columns are held less `centre`, which keeps the digits of a year or a timestamp.

    All effects and covariances are for those centred columns; `uncentring` gives the ones that users know.
    """

    groups: tuple[Name, ...]
    terms: Sequence[DesignSpec]  # effects of different terms are independent
    centre: Vector

    @property
    def name(self) -> str:
        return ":".join(node.text for node in self.groups)

    @cached_property
    def names(self) -> list[str]:
        return [name for term in self.terms for name in term.names]

    @property
    def width(self) -> int:
        return len(self.centre)

    @cached_property
    def term_slices(self) -> list[slice]:
        ends = np.cumsum([term.size for term in self.terms]).tolist()
        return [slice(end - term.size, end) for end, term in zip(ends, self.terms, strict=True)]

    @cached_property
    def uncentring(self) -> Matrix:
        matrix = np.eye(self.width)
        if self.centre.any():
            matrix[self.names.index(INTERCEPT)] -= self.centre
        return matrix

    @property
    def centring(self) -> Matrix:
        """The inverse of `uncentring`."""
        return 2 * np.eye(self.width) - self.uncentring

    def columns(self, rows: Rows) -> Matrix:
        """A row for each centred column. Call this before anything that uses up the rows' scope."""
        found = np.empty((self.width, rows.tally.used))
        for term, own in zip(self.terms, self.term_slices, strict=True):
            if term.formula.terms:
                columns = blocks.block_of(term, rows, with_response=False).filled()[: term.size]
                np.subtract(columns, self.centre[own, None], out=found[own])
            else:
                found[own] = 1
        return found

    def grouping(self, rows: Rows) -> Grouping:
        return Grouping.of({node.name: rows.scope.labels(node) for node in self.groups})


def factors_of(spec: DesignSpec, tally: Tally) -> list[Factor]:
    """In the order of the formula."""
    by_groups: dict[frozenset[str], list[RandomTerm]] = {}
    for term in spec.formula.random:
        by_groups.setdefault(frozenset(node.name for node in term.groups), []).append(term)
    middles = {spelled(name): (tally.lowest[at] + tally.highest[at]) / 2 for at, name in enumerate(spec.reader.numeric)}
    factors = []
    for terms in by_groups.values():
        designs = [DesignSpec(term.design, spec.reader, spec.learnt, spec.levels) for term in terms]
        names = [name for design in designs for name in design.names]
        centre = np.array([middles.get(name, 0.0) if INTERCEPT in names else 0.0 for name in names])
        factors.append(Factor(terms[0].groups, designs, centre))
    return factors
