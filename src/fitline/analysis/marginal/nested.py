"""Which rows of a grid exist where factors are nested, and how much each counts in an average."""

from collections.abc import Mapping, Sequence

import numpy as np

from fitline.arrays import Indices, Mask, Vector
from fitline.fit.nesting import Nest, cell_numbers


def existing(nests: Sequence[Nest], codes: Mapping[str, Indices], rows: int) -> Mask:
    """`codes` has each row's level of some of the factors.

    Where two crossed outer factors never meet, the rows stay, so that an average over that cell is undetermined.
    """
    kept = np.ones(rows, bool)
    for nest in nests:
        if nest.inner in codes:
            kept &= _occur(nest, [*nest.outers, nest.inner], codes) | ~_occur(nest, nest.outers, codes)
    return kept


def _occur(nest: Nest, names: Sequence[str], codes: Mapping[str, Indices]) -> Mask:
    given = [name for name in names if name in codes]
    cells = dict(zip([*nest.outers, nest.inner], nest.cells, strict=True))
    both = [np.append(cells[name], codes[name]) for name in given]
    count = nest.cells.shape[1]
    numbers = cell_numbers(np.array(both).reshape(len(given), count + len(codes[nest.inner])).astype(np.intp))
    return np.isin(numbers[count:], numbers[:count])


def shares(nests: Sequence[Nest], codes: Mapping[str, Indices], rows: int) -> Vector:
    """Weights for the existing rows under which an outer level counts the same however many inner ones it has."""
    weights = np.ones(rows)
    for nest in nests:
        outer = cell_numbers(np.array([codes[name] for name in nest.outers]))
        first = np.unique(cell_numbers(np.array([outer, codes[nest.inner]])), return_index=True)[1]
        weights /= np.bincount(outer[first])[outer]
    return weights
