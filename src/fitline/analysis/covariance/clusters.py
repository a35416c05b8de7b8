"""Standard errors for rows that come in independent clusters."""

from collections.abc import Callable
from operator import add

import numpy as np

from fitline.analysis.covariance.meat import Meat, lacks_a_direction, scores, stacked
from fitline.arrays import Indices, Matrix
from fitline.data.columns import Chunk
from fitline.design.grouping import Grouping
from fitline.design.reader import Rows
from fitline.errors import ModelError
from fitline.fit.capabilities import Linearisation
from fitline.fit.least_squares import LeastSquares
from fitline.fit.passes.keys import group_products, group_sums, in_order, label_hashes
from fitline.inference.freedom import ClusterAxes, ClusterMoments, Freedom
from fitline.linalg.block import self_products
from fitline.linalg.threads import quiet_blas
from fitline.spelling import option, other_errors

FEW_CLUSTERS = 20  # with fewer, CR1 intervals cover less often than they claim (Cameron and Miller 2015)
MOST_FOR_MOMENTS = 24  # coefficients; their moments grow with the fourth power
MOST_CELLS = 100_000_000
ALL_IN_ONE = 1 - 1e-6  # a cluster with this share of a direction decides it
LIGHT = 0.02  # a cluster with less leverage than this is adjusted by a short series


def plain(fit: Linearisation, by: str) -> Meat:
    """CR1: Liang and Zeger's (1986) estimate, with the factors of R's `vcovCL`."""
    sums = group_sums(fit, by, lambda rows: scores(fit, rows), fit.rank)[1:]
    clusters = _counted(sums.shape[1], by)
    products = self_products(sums) * clusters / (clusters - 1)
    if isinstance(fit, LeastSquares):
        products *= (fit.tally.used - 1) / fit.df_residual
    _require_scatter(fit, products, by)
    label = f"clustered by {by.strip('()')} (CR1), in {clusters:,} clusters"
    if clusters < FEW_CLUSTERS:
        label += ", which are so few that CR1 intervals are too short"
    lone = _lone_clusters(fit, by) if lacks_a_direction(products) else np.zeros((fit.rank, 0))
    return Meat(products, clusters - 1, label, lone)


def adjusted(fit: Linearisation, by: str) -> Meat:
    """CR2 (Bell and McCaffrey 2002).

    A cluster's residuals are multiplied by (I - Q Q')^(-1/2), where Q is its rows of the basis. That is the same as to
    multiply its score by (I - Q'Q)^(-1/2), which has a row for each coefficient only.
    """
    with quiet_blas(fit.tally.used):
        sums, lone, freedom = (_by_products if fit.rank <= MOST_FOR_MOMENTS else _by_axes)(fit, by)
    clusters, products = _counted(len(sums), by), sums.T @ sums
    _require_scatter(fit, products, by)
    return Meat(products, clusters - 1, f"clustered by {by.strip('()')} (CR2), in {clusters:,} clusters", lone, freedom)


def _grams_and_scores(fit: Linearisation, by: str) -> tuple[Matrix, Matrix]:
    products = group_products(fit, by, lambda rows: stacked(fit, rows), fit.rank)
    return np.ascontiguousarray(products[:, :-1, :-1]), products[:, :-1, -1:]


def _stretches(shares: Matrix) -> Matrix:
    return np.asarray((shares < ALL_IN_ONE) / np.sqrt(1 - np.minimum(shares, ALL_IN_ONE)))


def _by_products(fit: Linearisation, by: str) -> tuple[Matrix, Matrix, Freedom]:
    grams, sums = _grams_and_scores(fit, by)
    leverages = np.einsum("gii->g", grams)
    heavy = leverages > LIGHT
    stretch = _inverse_roots(grams, leverages[~heavy].max(initial=1e-16))
    shares, axes = np.linalg.eigh(grams[heavy])
    stretch[heavy] = axes * _stretches(shares)[:, None, :] @ axes.mT
    pulls, decided = grams @ stretch, shares >= ALL_IN_ONE
    grams[heavy] -= axes * decided[:, None, :] @ axes.mT
    return (stretch @ sums)[:, :, 0], axes.mT[decided].T, ClusterMoments.of(grams, pulls)


def _inverse_roots(grams: Matrix, largest: float) -> Matrix:
    """(I - G)^(-1/2) by the binomial series, right for eigenvalues up to `largest`."""
    total, power, factor = np.eye(grams.shape[1]) + grams / 2, grams, 0.5
    for degree in range(2, int(np.log(1e-12) / np.log(largest)) + 1):
        power, factor = power @ grams, factor * (1 - 0.5 / degree)
        total += factor * power
    return total


def _by_axes(fit: Linearisation, by: str) -> tuple[Matrix, Matrix, Freedom]:
    sizes = group_sums(fit, by, lambda rows: np.empty((0, rows.tally.used)))[0].astype(np.intp)
    if len(sizes) * min(sizes.max(), fit.rank) * fit.rank > MOST_CELLS:
        raise ModelError(
            f"{len(sizes):,} clusters and {fit.rank:,} coefficients are too many for CR2 errors. With so many "
            "clusters its correction is small, unless a few of them hold most rows: use "
            f"{other_errors('CR1')} with {option('by', flag='--cluster')}."
        )
    if sizes.max() >= fit.rank:
        grams, sums = _grams_and_scores(fit, by)
        shares, axes = np.linalg.eigh(grams)
        axes = np.ascontiguousarray(axes.mT)
    else:
        vectors, _, codes = in_order(fit, None, lambda rows: stacked(fit, rows), groups=by)
        rows = _side_by_side(vectors, codes)
        _, lengths, axes = np.linalg.svd(rows[:, :, :-1], full_matrices=False)
        shares, sums = lengths**2, rows[:, :, :-1].mT @ rows[:, :, -1:]
    stretches, decided = _stretches(shares), shares >= ALL_IN_ONE
    sums = axes.mT @ (stretches[:, :, None] * (axes @ sums))
    return sums[:, :, 0], axes[decided].T, ClusterAxes(axes, seen=shares * ~decided, pulls=shares * stretches)


def _side_by_side(vectors: Matrix, sorted_codes: Indices) -> Matrix:
    """Each cluster's rows, filled up with zeros to the largest's number."""
    _, starts, cluster, sizes = np.unique(sorted_codes, return_index=True, return_inverse=True, return_counts=True)
    rows = np.zeros((len(sizes), sizes.max(), len(vectors)))
    rows[cluster, np.arange(len(cluster)) - starts[cluster]] = vectors.T
    return rows


def _lone_clusters(fit: Linearisation, by: str) -> Matrix:
    """Each cluster gets a mark of its own. Over a direction that lies within one cluster, the mark does not vary."""

    def step_for(chunk: Chunk) -> Callable[[Rows], Matrix]:
        grouping = Grouping.of({by: chunk.columns[by]})
        marks = label_hashes(grouping) / 2.0**63

        def step(rows: Rows) -> Matrix:
            own = marks[grouping.codes[rows.scope.indices - chunk.start]]
            basis = fit.linearised(rows).basis
            marked = basis * own
            return np.array([marked @ basis.T, self_products(marked)])

        return step

    means, squares = fit.fold_with({by: "labels"}, step_for, add, 2 * fit.rank)
    values, vectors = np.linalg.eigh(means)
    variances = np.sum(vectors * (squares @ vectors), axis=0) - values**2
    return np.asarray(
        vectors[:, (variances < 1e-10) & (np.abs(values) > 1e-12)]
    )  # no row bears on an infinite estimate


def _counted(clusters: int, by: str) -> int:
    if clusters < 2:
        raise ModelError(f"Clustered errors need at least two clusters, but {by.strip('()')} has one value.")
    return clusters


def _require_scatter(fit: Linearisation, products: Matrix, by: str) -> None:
    if np.trace(products) < 1e-12 * fit.sigma**2:
        raise ModelError(f"The model fits each level of {by.strip('()')} by itself, so clustered errors would be zero.")
