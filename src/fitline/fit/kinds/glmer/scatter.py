"""Random terms that give each row an effect of its own, and so compete with the family's own scatter."""

from collections.abc import Sequence

import numpy as np

from fitline.arrays import Matrix
from fitline.errors import ModelError
from fitline.fit.mixed.columns import Columns, RandomColumns
from fitline.fit.mixed.covariances import Covariances
from fitline.fit.mixed.factors import Factor
from fitline.inference.families import Family, Gamma, NegativeBinomial
from fitline.spelling import option


def scattering_factors(random: RandomColumns, covariances: Covariances, factors: Sequence[Factor]) -> list[Factor]:
    """Those that can give all rows independent effects of one variance, as (1 | row), or (time | g) at two times."""
    rows = len(random.codes[0])
    wide = [at for at, factor in enumerate(factors) if random.pattern.levels[at] * factor.width >= rows]
    if not wide:
        return []
    products, axes = random.products(np.ones(rows)), covariances.roots(covariances.on_diagonal.astype(float))
    return [factors[at] for at in wide if _rows_matched(factors[at], products[at, at], axes[at]) > (1 - 1e-9) * rows]


def _rows_matched(factor: Factor, products: Matrix, axes: Matrix) -> float:
    """The explained squares of the identity matrix, regressed on the covariances that the factor can give the rows."""
    by_level = axes.T @ products.transpose(2, 0, 1) @ axes
    parts = np.array(symmetric_units(factor))[:, None] @ by_level
    traces = np.einsum("kgaa->k", parts)
    return float(traces @ np.linalg.lstsq(np.einsum("kgab,lgba->kl", parts, parts), traces)[0])


def require_visible_scatter(scattering: Sequence[Factor], columns: Columns, family: Family) -> None:
    if len(scattering) > 1:
        raise ModelError(
            f"The random terms of {scattering[0].name} and {scattering[1].name} both give each row an effect of its "
            "own, so their variances cannot be told apart. Leave out one of them, or a random slope."
        )
    if scattering and family.of_trials and (columns.trials is None or np.all(columns.trials == 1)):
        raise ModelError(
            f"{scattering[0].name} has as many random effects as there are rows, and a single yes or no shows nothing "
            "of how the chance varies. Leave out a random slope."
        )


def scatter_notes(scattering: Sequence[Factor], family: Family) -> list[str]:
    if not isinstance(family, Gamma | NegativeBinomial):
        return []
    own, advice = "the coefficient of variation", "Leave out that term, or its random slope."
    if isinstance(family, NegativeBinomial):
        own, advice = "theta", f"Leave out that term or its random slope, or use {option('family', 'poisson')}."
    return [
        f"The random term of {factor.name} gives each row an effect of its own, so only the shape of the scatter tells "
        f"its variance from {own}. Do not read the two apart. {advice}"
        for factor in scattering
    ]


def symmetric_units(factor: Factor) -> list[Matrix]:
    """One for each variance and covariance of its terms."""
    units = []
    for term in factor.term_slices:
        for row in range(term.start, term.stop):
            for column in range(term.start, row + 1):
                units.append(unit := np.zeros((factor.width, factor.width)))
                unit[row, column] = unit[column, row] = 1
    return units
