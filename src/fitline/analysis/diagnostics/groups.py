"""What is measured of each group of a mixed model: its standardized effects, and its pull on the fixed ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import add

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.design.coding import INTERCEPT
from fitline.design.grouping import key_order
from fitline.design.reader import Rows
from fitline.fit.mixed.conditional import Working, level_label, level_sums, working
from fitline.fit.mixed.fit import GroupEffects, Mixed

UNSEEN = 1e-6  # of an effect's variance; with less in its estimate, that is rounding
SUSPECTS = 20  # by each of score and leverage


@dataclass(frozen=True, slots=True)
class GroupScores:
    """One column's effects, each over its standard deviation in repeated samples, so that small groups compare."""

    group: GroupEffects
    column: str
    levels: Indices  # those of which the data say anything, in the order of their labels
    values: Vector
    known: Vector  # the share of each effect's variance that the data determine
    df: float  # the levels, less what the fixed effects take up

    @property
    def name(self) -> str:
        return self.group.factor.name

    @property
    def what(self) -> str:
        return "effect" if self.column == INTERCEPT else f"{self.column} effect"

    def label(self, at: int) -> str:
        return level_label(self.group, int(self.levels[at]))


def group_scores(fit: Mixed) -> Iterator[GroupScores]:
    """An intercept is taken amid the data, where it does not just repeat the slope."""
    assert fit.root is not None
    for group in fit.groups:
        order = key_order(group.keys)
        for at, column in enumerate(group.factor.names):
            variance = float(group.root[at] @ group.root[at])
            given_fixed = variance - group.uncertainty[at, at]
            spread = given_fixed - np.sum((fit.root.T @ group.pulls[:, at]) ** 2, axis=0)
            if variance and len(levels := order[spread[order] > UNSEEN * variance]):
                yield GroupScores(
                    group=group,
                    column=column,
                    levels=levels,
                    values=group.effects[at, levels] / np.sqrt(spread[levels]),
                    known=given_fixed[levels] / variance,
                    df=float(np.sum(spread[levels] / given_fixed[levels])),
                )


@dataclass(frozen=True, slots=True)
class GroupPulls:
    """What leaving out a level would do to the fixed effects, at the same variances, in units of their errors.

    This is exact for a factor that holds all the others. Otherwise their effects are taken to stay as they are.
    """

    group: GroupEffects
    levels: Indices  # those that may pull most
    shifts: Matrix  # a row for each of those levels, in the coordinates of `Working.fixed`
    leverage: Vector  # the largest share that the level has in any combination of the fixed effects
    statistic: Vector  # a chi-square, for how the level disagrees with the rest
    df: Vector
    share: Vector  # of all leverage

    @property
    def sizes(self) -> Vector:
        return np.asarray(np.linalg.norm(self.shifts, axis=1))


def group_pulls(fit: Mixed, at: int) -> GroupPulls:
    group, rank = fit.groups[at], fit.rank
    outside = [other for other in range(len(fit.groups)) if not _holds(fit, at, other)]

    def sides(found: Working) -> tuple[Matrix, Matrix]:
        """The fixed columns less what the factors outside this one take up, and less what all do."""
        left = found.fixed - np.sum([found.absorbed[other] for other in outside], axis=0)
        return left, found.fixed - np.sum(found.absorbed, axis=0)

    def score_and_leverage(found: Working) -> Matrix:
        left, right = sides(found)
        return np.vstack([left * found.pearson / fit.sigma, np.einsum("pn,pn->n", left, right)])

    order = key_order(group.keys)
    sums = level_sums(fit, at, score_and_leverage, 3 * rank)
    largest = [order[np.argsort(-sizes[order])[:SUSPECTS]] for sizes in (np.sum(sums[:-1] ** 2, axis=0), sums[-1])]
    levels = order[np.isin(order, largest)]

    def information(rows: Rows) -> Matrix:
        found = working(fit, rows)
        left, right = sides(found)
        return np.array([left[:, own] @ right[:, own].T for own in np.equal.outer(levels, found.codes[at])])

    blocks = fit.fold(information, add, (4 + len(fit.groups)) * rank)
    shares, axes = np.linalg.eigh((blocks + blocks.mT) / 2)
    scores = np.einsum("pg,gpq->gq", sums[:-1, levels], axes)
    testable = (shares > UNSEEN) & (shares < 1 - UNSEEN)
    moves = np.divide(scores, 1 - shares, out=np.zeros_like(scores), where=testable)
    return GroupPulls(
        group=group,
        levels=levels,
        shifts=np.einsum("gpq,gq->gp", axes, moves),
        leverage=shares.max(axis=1, initial=0).clip(0, 1),
        statistic=np.divide(scores * moves, shares, out=np.zeros_like(scores), where=testable).sum(axis=1),
        df=testable.sum(axis=1).astype(float),
        share=sums[-1, levels] / (sums[-1].sum() or 1.0),
    )


def _holds(fit: Mixed, outer: int, inner: int) -> bool:
    """Whether each level of one factor lies within a single level of the other."""
    if inner >= outer:  # factors come by falling number of levels
        return inner == outer

    def powers(found: Working) -> Matrix:
        return np.asarray(found.codes[outer] ** np.arange(3.0)[:, None])

    counts, sums, squares = level_sums(fit, inner, powers)
    return bool(np.all(squares - sums / counts * sums < 0.25))
