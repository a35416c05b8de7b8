"""The names of each group's coefficients, and why some of them have no value."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fitline.arrays import Indices
from fitline.errors import listing
from fitline.fit.kinds.lm_by.solving import Solved
from fitline.fit.least_squares import no_scatter


@dataclass(frozen=True, slots=True, kw_only=True)
class TermNames:
    """A group's names are a run of `names`, which groups with the same levels share."""

    names: pl.Series
    starts: Indices
    counts: Indices

    @classmethod
    def of(cls, solved: Solved) -> TermNames:
        designs, groups = solved.designs, len(solved.rows.keys)
        starts, counts = np.zeros(groups, np.intp), np.zeros(groups, np.intp)
        complete = np.ones(groups, bool)
        for factor in designs.factors.values():
            complete &= factor.complete
        names: list[str] = []
        if complete.any():  # there is then one whole design, whose terms a group without a fit lists too
            complete[list(solved.failures)] = True
            names = designs.column_names({text: factor.names for text, factor in designs.factors.items()})
            counts[complete] = len(names)
        runs: dict[tuple[tuple[str, ...], ...], tuple[int, int]] = {}
        for group in np.flatnonzero(~complete).tolist():
            levels = {text: own or designs.factors[text].names[:1] for text, own in designs.levels(group).items()}
            if (key := tuple(map(tuple, levels.values()))) not in runs:
                own_names = designs.column_names(levels)
                runs[key] = len(names), len(own_names)
                names += own_names
            starts[group], counts[group] = runs[key]
        return cls(names=pl.Series("term", names, pl.String), starts=starts, counts=counts)

    def of_group(self, group: int) -> list[str]:
        return self.names.slice(int(self.starts[group]), int(self.counts[group])).to_list()


def reasons(solved: Solved, terms: TermNames) -> dict[int, str]:
    """Why some groups lack some of their numbers."""
    found = {}
    for batch in solved.batches:
        for place in np.flatnonzero((batch.aliased.any(axis=0) | np.isnan(batch.sigma)) & ~batch.failed).tolist():
            group, causes = int(batch.groups[place]), []
            if len(aliased := np.flatnonzero(batch.aliased[:, place])):
                names = terms.of_group(group)
                causes.append(f"These rows cannot estimate {listing([names[at] for at in aliased])}.")
            if np.isnan(batch.sigma[place]):
                constant = batch.squares.constant_response[place]
                causes.append(no_scatter(batch.df[place], batch.used[place], constant, batch.spec.formula))
            found[group] = " ".join(causes)
    return dict(sorted((found | solved.failures).items()))
