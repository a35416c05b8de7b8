"""Whether fitted rows determine a value at a new row, although some of their columns are aliased."""

import numpy as np

from fitline.arrays import Mask, Matrix, Vector

ESTIMABLE = 1e-9  # far above the error of an alias's recipe, far below any departure from it that is meant


def estimable(
    shifted: Matrix,
    *,
    aliases: Matrix,
    directions: Matrix,
    lengths: Matrix,
    rounding: Matrix,
    total_weight: Vector | float,
) -> Mask:
    """Whether each new row, given as a column of `shifted`, obeys the aliases that the fitted rows obey.

    The recipes, `aliases` and `directions`, have a further last axis where each row has a fit of its own. The fitted
    columns' `lengths` and `rounding` have a column for each row, or one for all.
    """
    root_weight = np.sqrt(total_weight)
    # An alias is known to within the data's rounding, and less well the further a row lies from the data.
    distance = np.linalg.norm(combined(directions, shifted), axis=0) + 1 / root_weight
    slack = 4 * distance * rounding + ESTIMABLE * (np.abs(shifted) + lengths / root_weight)
    obeys: Mask = np.all(np.abs(combined(aliases, shifted)) <= combined(np.abs(aliases), slack), axis=0)
    return obeys


def combined(recipes: Matrix, columns: Matrix) -> Matrix:
    """What each recipe makes of each row."""
    result: Matrix = recipes.T @ columns if recipes.ndim == 2 else np.einsum("ijn,in->jn", recipes, columns)
    return result
