import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from fitline.linalg.smoothers.cubic import cubic_splines

EVEN = np.linspace(0, 1, 30)


@pytest.mark.parametrize("knots", [EVEN, np.exp(9 * EVEN), -np.exp(9 * EVEN)[::-1], 1e6 + EVEN**3, EVEN[:3]])
def test_curves_are_natural_splines_however_the_knots_crowd(knots):
    curves = cubic_splines(knots, cyclic=False)
    x = np.interp(np.arange(0, len(knots), 0.125), np.arange(len(knots)), knots)
    expected = CubicSpline(knots, curves.values, bc_type="natural")(x).T
    np.testing.assert_allclose(curves.at(x[None]), expected, atol=1e-7)


def test_curves_go_on_as_lines_and_keep_missing_values():
    curves = cubic_splines(EVEN, cyclic=False)
    slopes = CubicSpline(EVEN, curves.values, bc_type="natural")([0, 1], 1)
    found = curves.at(np.array([[-2, 4, np.nan]])).T
    np.testing.assert_allclose(found[:2], curves.values[[0, -1]] + slopes * [[-2], [3]], rtol=1e-7)
    assert np.isnan(found[2]).all()
