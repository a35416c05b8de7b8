"""The bootstrap of a fit, from one pass over its rows.

Rows are dealt into bags, and the bags are resampled. With no more rows than bags, each row has its own.
"""

from operator import add

import numpy as np

from fitline.analysis.covariance.meat import Meat, lone_rows, stacked
from fitline.arrays import Indices, Matrix
from fitline.design.reader import Rows
from fitline.errors import ModelError, OptionError
from fitline.fit.capabilities import Linearisation
from fitline.linalg.block import grouped_products
from fitline.spelling import option_name

REPLICATES = 2000  # standard errors then vary by under 2% with the seed
FEWEST_REPLICATES, MOST_REPLICATES = 20, 1_000_000
BAGS = (250, 2000)
BAG_CELLS = 4_000_000
MOST_COEFFICIENTS = 250
SINGULAR = 1e-10  # the full data's directions have length 1, so a resample's pivot below this is a lost direction


def covariance(fit: Linearisation, seed: int, replicates: int) -> Meat:
    """The covariance of the coordinates over the resamples. Where the model is not linear, each takes one step."""
    if not FEWEST_REPLICATES <= replicates <= MOST_REPLICATES:
        raise OptionError(
            f"{option_name('replicates')} must be from {FEWEST_REPLICATES} to {MOST_REPLICATES:,}, not {replicates:,}."
        )
    if fit.rank > MOST_COEFFICIENTS:
        raise ModelError(f"The bootstrap takes at most {MOST_COEFFICIENTS} coefficients. Use HC3 errors.")
    width = fit.rank + 1
    products = _bag_products(fit, int(np.clip(BAG_CELLS // width**2, *BAGS)), seed)
    lone = lone_rows(fit)
    held = np.pad(lone @ lone.T, (0, 1))  # so that a resample without such a row still serves the other coefficients
    held += np.diag(np.append(np.einsum("gii->i", products)[:-1] < 0.5, 0))  # no row bears on an infinite estimate
    rng, bags, steps = np.random.default_rng(seed), len(products), []
    batch = max(BAG_CELLS // max(width**2, 4 * bags), 1)
    for done in range(0, replicates, batch):
        count = min(batch, replicates - done)
        draws = rng.integers(bags, size=(count, bags)) + np.arange(count)[:, None] * bags
        counts = np.bincount(draws.ravel(), minlength=count * bags).reshape(count, bags)
        grams = (counts.astype(float) @ products.reshape(bags, -1)).reshape(count, width, width) + held
        roots = np.linalg.cholesky(grams[:, :-1, :-1] + SINGULAR / 1e3 * np.eye(fit.rank))
        grams = grams[np.einsum("bii->bi", roots).min(axis=1) ** 2 > SINGULAR]
        steps.append(np.linalg.solve(grams[:, :-1, :-1], grams[:, :-1, -1:])[:, :, 0])
    effects = np.concatenate(steps)
    if len(effects) < replicates / 2:
        raise ModelError(
            "Most resamples lack the rows that some coefficient rests on, so the bootstrap does not work here. "
            "Merge rare levels, or use HC3 errors."
        )
    lost = replicates - len(effects)
    label = f"from {len(effects):,} bootstrap resamples of the rows (seed {seed})"
    if lost:
        label += f"; {lost:,} more could not estimate every coefficient"
    return Meat(np.atleast_2d(np.cov(effects.T)), fit.df, label, lone)


def _bag_products(fit: Linearisation, bags: int, seed: int) -> Matrix:
    """For each bag, the products of the directions and the residuals."""
    if fit.tally.used <= bags:
        [each] = fit.per_row(lambda rows: [stacked(fit, rows)], fit.rank)
        return np.asarray(np.einsum("in,jn->nij", each, each))

    def step(rows: Rows) -> Matrix:
        return grouped_products(stacked(fit, rows), _bag(rows.scope.indices, bags, seed), bags)

    return np.ascontiguousarray(fit.fold(step, add, fit.rank).transpose(2, 0, 1))


def _bag(positions: Indices, bags: int, seed: int) -> Indices:
    """As if at random, but the same however the rows are cut into chunks."""
    mixed = (positions.astype(np.uint64) + np.uint64(seed % 2**32 + 1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray(((mixed >> np.uint64(32)) * np.uint64(bags) >> np.uint64(32)).astype(np.intp))
