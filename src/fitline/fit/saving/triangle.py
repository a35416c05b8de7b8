"""A least-squares triangle as one triangular factor. The other is its inverse, and is derived."""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from fitline.fit.saving.state import State, require
from fitline.linalg.triangle import Triangle


def triangle_state(triangle: Triangle, size: int) -> dict[str, Any]:
    """The parts of R that tests rest on are kept as they are, so that a loaded model gives the same bits."""
    return {
        "recipes": triangle.recipes,
        "response_recipe_low": None if triangle.recipes_low is None else triangle.recipes_low[:, size],
        "lengths": triangle.r.diagonal(),
        "first_row": triangle.r[0],
        "response_column": triangle.r[:, size],
        "last_column": triangle.r[:, -1],
        "shift": triangle.shift,
        "rounding": triangle.rounding,
    }


def restored_triangle(state: State, size: int, width: int, rows: int) -> Triangle:
    recipes, lengths = state.square("recipes", width), state.vector("lengths", width)
    require((recipes.diagonal() == 1).all() and not np.tril(recipes, -1).any() and lengths.min() >= 0, "recipes")
    r = np.ascontiguousarray(lengths[:, None] * lapack.dtrtri(recipes)[0])
    r[0] = state.vector("first_row", width)
    r[:, size], r[:, -1] = state.vector("response_column", width), state.vector("last_column", width)
    require(np.array_equal(r.diagonal(), lengths) and not np.tril(r, -1).any() and np.isfinite(r).all(), "lengths")
    low = None
    if state.has("response_recipe_low"):
        low = np.zeros((width, width))
        low[:, size] = state.vector("response_recipe_low", width)
    return Triangle(r, recipes, low, state.vector("shift", width), state.vector("rounding", width), rows)
