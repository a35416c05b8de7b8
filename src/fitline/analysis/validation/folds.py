"""Which rows are held out together."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from fitline.arrays import Indices
from fitline.data.columns import Labels, joined
from fitline.data.levels import level_name, level_order
from fitline.data.sources.frames import with_sequence
from fitline.design.reader import Rows
from fitline.errors import DataError, ModelError, OptionError, counted, listing, quoted
from fitline.fit.model import Model
from fitline.fit.recipe import GIVEN
from fitline.spelling import option, option_name

SHUFFLED = 50_000  # above this many, drawing folds freely and evening them out is faster than a shuffle


@dataclass(frozen=True, slots=True)
class Folds:
    of_rows: Indices  # for each row of the data, from 0; -1 where the fit left it out
    count: int
    units: int  # the rows or the groups that were dealt
    by: str | None = None
    labels: Sequence[str] = ()  # of the groups

    @property
    def one_each(self) -> bool:
        return self.count == self.units

    @property
    def of_single_rows(self) -> bool:
        return self.one_each and self.by is None

    def name(self, fold: int) -> str:
        if self.of_single_rows:
            return f"row {int(np.argmax(self.of_rows == fold)) + 1}"
        if self.one_each:
            return f"{self.by} = {quoted(self.labels[fold])}"
        return f"fold {fold + 1} of {self.count}"

    def described(self, seed: int) -> str:
        units = counted(self.units, "row") if self.by is None else f"{counted(self.units, 'group')} of {self.by}"
        if self.one_each:
            return f"Each of the {units} was left out in turn."
        return f"The {units} were dealt at random into {self.count} folds, with seed {seed}."


def check_options(folds: object, seed: object) -> None:
    if not (folds == "all" if isinstance(folds, str) else _is_whole(folds, least=2)):
        raise OptionError(
            f"{option_name('folds')} must be a whole number of 2 or more, or 'all', not {folds!r}. For folds of your "
            f"own, give them as {option_name('groups')}, with {option('folds', 'all')}."
        )
    if not _is_whole(seed, least=0):
        raise OptionError(f"{option_name('seed')} must be a whole number of zero or more, not {seed!r}.")


def _is_whole(value: object, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def dealt(fit: Model, folds: int | str, groups: Any, seed: int) -> Folds:
    """They depend only on the fitted rows, the groups and the seed, so that models of the same rows share them."""
    used: Indices | slice = slice(None)
    if fit.tally.used < fit.tally.read:
        [used] = fit.per_row(lambda rows: [rows.scope.indices])
    by, codes, labels = (None, None, []) if groups is None else _groups(fit, groups, used)
    units = fit.tally.used if codes is None else len(labels)
    if units < 2:
        raise DataError(f"Cross-validation needs at least two {f'groups of {by}' if by else 'rows'}, but there is one.")
    count = units if isinstance(folds, str) else min(int(folds), units)
    of_units = np.arange(units) if count == units else _evenly(units, count, np.random.default_rng(seed))
    of_rows = of_units if codes is None else of_units[codes]
    if not isinstance(used, slice):
        of_used, of_rows = of_rows, np.full(fit.tally.read, -1, of_rows.dtype)
        of_rows[used] = of_used
    return Folds(of_rows, count, units, by, labels)


def _evenly(units: int, count: int, rng: np.random.Generator) -> Indices:
    """A fold for each unit. Sizes differ by at most one, and every such arrangement is as likely as any other."""
    dtype = np.min_scalar_type(-count)
    if units <= SHUFFLED or count**2 > units:
        return rng.permutation(np.arange(units) % count).astype(dtype)
    folds: Indices = rng.integers(count, size=units, dtype=np.promote_types(dtype, np.int16)).astype(dtype)
    lacking = units // count + (np.arange(count) < units % count) - np.bincount(folds, minlength=count)
    while lacking.any():
        drawn = rng.choice(units, min(units, count * int(np.abs(lacking).sum())), replace=False)
        moved = np.concatenate([drawn[folds[drawn] == fold][: -lacking[fold]] for fold in np.flatnonzero(lacking < 0)])
        targets = rng.permutation(np.repeat(np.arange(count), np.maximum(lacking, 0)))[: len(moved)]
        lacking += np.bincount(folds[moved], minlength=count) - np.bincount(targets, minlength=count)
        folds[moved] = targets
    return folds


def _groups(fit: Model, groups: Any, used: Indices | slice) -> tuple[str, Indices, list[str]]:
    """Their name, each fitted row's group, and the labels, in an order that does not depend on that of the rows."""
    source, name = fit.source, groups
    if (
        isinstance(groups, list | tuple)
        and 0 < len(groups) < fit.tally.read
        and set(map(str, groups)) <= {*source.names}
    ):
        raise OptionError(
            f"{option_name('groups')} names one column, as in {option('groups', groups[0])}. For groups within "
            "groups, name the outer one, or join their labels in a new column."
        )
    if not isinstance(groups, str):
        name = GIVEN["groups"]
        source = with_sequence(source, name, groups, "labels")
    column = joined(list(source.chunks({name: "labels"}))).columns[name]
    assert isinstance(column, Labels)
    by, codes = name if isinstance(groups, str) else "groups", column.codes[used]
    if len(rows := np.arange(len(column))[used][codes < 0]):
        raise DataError(
            f"{by} is missing in row {listing(rows[:10] + 1, len(rows))}, which the fit uses. Give each row its group, "
            "or take those rows out before the fit."
        )
    present = sorted(np.flatnonzero(np.bincount(codes)).tolist(), key=lambda code: level_order(column.levels[code]))
    places = np.zeros(len(column.levels), np.intp)
    places[present] = np.arange(len(present))
    return by, places[codes], [level_name(column.levels[code]) for code in present]


def require_shared_levels(fit: Model, folds: Folds) -> None:
    """Refuse a level that only one fold has, since the fit to the others cannot predict it."""
    for node in fit.spec.formula.variables:
        if not (levels := fit.spec.levels.get(node.text)):
            continue

        def ends(rows: Rows, node: Any = node, size: int = len(levels)) -> Indices:
            """The highest fold of each level, and minus the lowest."""
            codes, own = fit.spec.level_codes(node, rows.scope), folds_of(folds, rows).astype(np.intp)
            found = np.full((2, size), -folds.count)
            np.maximum.at(found[0], codes, own)
            np.maximum.at(found[1], codes, -own)
            return found

        highest, minus_lowest = fit.fold(ends, lambda first, second: np.maximum(first, second))
        if len(lone := np.flatnonzero(highest == -minus_lowest)):
            way_out = "Merge rare levels, or take their rows out"
            if folds.by is not None:
                way_out += f". If {node.text} only tells the groups apart, leave it out or make it a random term"
            elif not folds.one_each:
                way_out += f". If the level has several rows, {option('folds', 'all')} parts them"
            raise ModelError(
                f"{node.text} = {quoted(levels[int(lone[0])])} occurs only in {folds.name(int(highest[lone[0]]))}, so "
                f"a fit to the other rows cannot predict it. {way_out}."
            )


def folds_of(folds: Folds, rows: Rows) -> Indices:
    positions = rows.scope.positions
    return folds.of_rows[slice(positions.start, positions.stop) if isinstance(positions, range) else positions]
