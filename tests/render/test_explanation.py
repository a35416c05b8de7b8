"""Each formula that `explain` prints gives the number beside it."""

import re

import numpy as np
import pytest
from helpers import words

import fitline as fl

X, W = np.array([1.0, 2, 4, 5, 7, 9]), np.array([3.0, 1, 0.5, 2, 6, 1])
Y = np.array([2.1, 2.7, 5.6, 5.2, 8.8, 9.1])


def printed(text, formula):
    return pytest.approx(float(re.search(re.escape(formula) + r" = (-?[\d.]+)", text)[1]), rel=1e-4)


def test_a_weighted_line():
    text = words(fl.lm("y ~ x", {"x": X, "y": Y}, W).explain())
    mean_x, mean_y = W @ X / W.sum(), W @ Y / W.sum()
    xx, fitted = W @ (X - mean_x) ** 2, np.polyval(np.polyfit(X, Y, 1, w=np.sqrt(W)), X)
    s = np.sqrt(W @ (Y - fitted) ** 2 / 4)
    for formula, value in {
        "sum of w": W.sum(),
        "mean x = (sum of w x) / (sum of w)": mean_x,
        "mean y = (sum of w y) / (sum of w)": mean_y,
        "Sxx = sum of w (x - mean x)^2": xx,
        "Sxy = sum of w (x - mean x)(y - mean y)": W @ ((X - mean_x) * (Y - mean_y)),
        "total = sum of w (y - mean y)^2": W @ (Y - mean_y) ** 2,
        "explained = sum of w (fitted - mean y)^2": W @ (fitted - mean_y) ** 2,
        "residual = sum of w (y - fitted)^2": 4 * s**2,
        "s * sqrt(1/(sum of w) + (mean x)^2 / Sxx)": s * np.sqrt(1 / W.sum() + mean_x**2 / xx),
    }.items():
        assert value == printed(text, formula), formula


def test_a_weighted_line_through_the_origin():
    text = words(fl.lm("y ~ 0 + x", {"x": X, "y": Y}, W).explain())
    assert printed(text, "Sxy = sum of w x y") == W @ (X * Y)
    assert printed(text, "total = sum of w (y - 0)^2") == W @ Y**2


def test_weighted_normal_equations_with_an_offset():
    text = words(fl.lm("y ~ I(x^2) + offset(x)", {"x": X, "y": Y}, W).explain())
    design, y = np.column_stack([np.ones(6), X**2]), Y - X
    inverse = np.linalg.inv(design.T * W @ design)
    b = inverse @ (design.T * W @ y)
    assert "X'WX b = X'Wy" in text and "inverse of X'WX" in text and "less the offset" in text
    assert printed(text, "I(x^2)") == b[1]
    assert printed(text, "total = sum of w (y - mean y)^2") == W @ (y - W @ y / W.sum()) ** 2
    assert printed(text, "SE(I(x^2))") == np.sqrt(W @ (y - design @ b) ** 2 / 4 * inverse[1, 1])
