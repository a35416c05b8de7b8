"""A mixed model's rows about their groups' own lines, as the least-squares problem that checks and plots examine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.levels import level_name
from fitline.design.grouping import Grouping, key_order
from fitline.design.reader import Rows
from fitline.fit.mixed.fit import GroupEffects, Mixed
from fitline.fit.passes.keyed_sums import KeyedSums, Pool
from fitline.fit.residuals import Linearised, Residuals
from fitline.fit.view import View
from fitline.linalg.block import grouped_sums

SMALL_LEVEL = 200  # rows; levels of up to this size are sampled whole
LEAST_FREE = 1e-12


class Working(NamedTuple):
    """Some fitted rows. Columns are scaled by `scale`, which gives each working residual the variance sigma squared."""

    predictor: Vector  # with the groups' effects
    observed: Vector
    mean: Vector
    scale: Vector
    pearson: Vector
    deviance: Vector
    fixed: Matrix  # combinations of the fixed columns whose estimates are independent, with the variance sigma squared
    codes: list[Indices]  # for each factor, as are the next two
    columns: list[Matrix]
    absorbed: list[Matrix]  # what the factor's effects take up of `fixed`
    random: Vector  # the groups' part of the predictor


def working(fit: Mixed, rows: Rows) -> Working:
    """This uses up the rows' scope."""
    assert fit.root is not None
    family, observed, root = fit.family, fit.spec.response(rows.scope).copy(), fit.root / fit.sigma
    codes = [group.codes(rows) for group in fit.groups]
    columns = [group.factor.columns(rows) for group in fit.groups]
    each = list(zip(fit.groups, codes, columns, strict=True))
    random = np.sum([np.einsum("kn,kn->n", own, group.effects[:, at]) for group, at, own in each], axis=0)
    block = fit.shifted_block(rows, with_response=False)
    predictor = random + fit.spec.offset(rows.scope) - fit.residuals_of(block)
    found = Residuals.in_family(family, observed, predictor, rows.weights)
    scale = found.scale(family)
    return Working(
        predictor=predictor,
        observed=observed,
        mean=family.mean(predictor)[0],
        scale=scale,
        pearson=found.pearson,
        deviance=found.deviance,
        fixed=block.combine(fit.solution.shifted_directions @ root) * scale,
        codes=codes,
        columns=[own * scale for own in columns],
        absorbed=[root.T @ np.einsum("kn,pkn->pn", own, group.pulls[:, :, at]) * scale for group, at, own in each],
        random=random,
    )


def level_sums(fit: Mixed, at: int, values: Callable[[Working], Matrix], extra: int = 0) -> Matrix:
    """The sums of some values over all fitted rows, with a column for each level of a factor."""
    levels = pl.DataFrame({"level": np.arange(len(fit.groups[at].keys))})

    def step(rows: Rows) -> Pool[KeyedSums]:
        found = working(fit, rows)
        own = Grouping(found.codes[at], levels).compact()
        return Pool(KeyedSums(own.keys, grouped_sums(values(found), own.codes, len(own.keys))))

    total = fit.fold(step, Pool.merge, extra + (2 + len(fit.groups)) * fit.rank).total()
    sums = np.zeros((len(total.sums), len(levels)))
    sums[:, total.keys["level"].to_numpy()] = total.sums
    return sums


def level_label(group: GroupEffects, level: int) -> str:
    return ":".join(map(level_name, group.keys.row(level)))


def chosen_levels(group: GroupEffects, count: int) -> Indices:
    """A seeded choice that does not depend on the order in which the levels were met."""
    return np.asarray(np.random.default_rng(0).permutation(key_order(group.keys))[:count])


@dataclass(frozen=True, eq=False, kw_only=True)
class Conditional(View):
    """Each row is divided by the root of what its groups' effects leave free of it.

    Standardized residuals then have variance 1, and leverage and Cook's distance are those for the fixed effects. With
    one factor this is exact, given the variances. With several, the shares that each alone would leave are multiplied.
    """

    kind, title = "conditional", "a mixed model"

    viewed: Mixed
    uncertainties: Sequence[Matrix]  # of each factor's effects, were the others' known, and over sigma squared

    @classmethod
    def of(cls, fit: Mixed) -> Self:
        if len(fit.groups) == 1:
            alone = [fit.groups[0].uncertainty / fit.sigma**2]
        else:
            alone = [_uncertainty_alone(fit, at) for at in range(len(fit.groups))]
        return cls.onto(fit, uncertainties=alone)

    @property
    def mixed(self) -> Mixed:
        return self.viewed

    def free(self, found: Working) -> Vector:
        """The share of each row's variance that its groups' effects do not take up."""
        shares = [
            1 - np.einsum("an,abn,bn->n", own, uncertainty[:, :, at], own)
            for own, uncertainty, at in zip(found.columns, self.uncertainties, found.codes, strict=True)
        ]
        return np.asarray(np.maximum(np.prod(shares, axis=0), LEAST_FREE))

    def linearised(self, rows: Rows) -> Linearised:
        """Its predictor is a row's from the rest of its groups, since that with the row follows the row's residual."""
        found = working(self.mixed, rows)
        free = self.free(found)
        pearson = found.pearson / np.sqrt(free)
        return Linearised(
            predictor=found.predictor - (1 / free - 1) * found.pearson / found.scale,
            observed=found.observed,
            residuals=found.observed - found.mean,
            weights=rows.weights,
            pearson=pearson,
            deviance=pearson if self.family.normal else found.deviance / np.sqrt(free),
            basis=(found.fixed - np.sum(found.absorbed, axis=0)) / np.sqrt(free),
        )

    @property
    def samples_whole_levels(self) -> bool:
        return bool(self.mixed.groups[0].counts.max() <= SMALL_LEVEL)

    def sampled_positions(self, count: int) -> Indices:
        """Single rows of small groups would show nothing of what happens within them."""
        if not self.samples_whole_levels:
            return super().sampled_positions(count)
        group = self.mixed.groups[0]
        chosen = np.zeros(len(group.keys), bool)
        chosen[chosen_levels(group, max(count * len(group.keys) // self.tally.used, 1))] = True
        return self.per_row(lambda rows: [rows.scope.indices[chosen[group.codes(rows)]]])[0]


def _uncertainty_alone(fit: Mixed, at: int) -> Matrix:
    root, width = fit.groups[at].root / fit.sigma, fit.groups[at].factor.width

    def products(found: Working) -> Matrix:
        own = root.T @ found.columns[at]
        return np.asarray((own[:, None] * own).reshape(width**2, -1))

    blocks = level_sums(fit, at, products, width**2).T.reshape(-1, width, width)
    return np.asarray((root @ np.linalg.inv(np.eye(width) + blocks) @ root.T).transpose(1, 2, 0))
