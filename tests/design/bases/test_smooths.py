"""The smooths' functions and penalties, against SciPy's splines and the definition of roughness."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import fitline as fl
from fitline.design.bases.distinct import MOST_DISTINCT, Distinct
from fitline.linalg.smoothers.cubic import cubic_splines
from fitline.linalg.smoothers.thin_plate import thin_plate_curves

RNG = np.random.default_rng(4)
KNOTS = np.sort(RNG.lognormal(size=9))
DATA = {"x": RNG.uniform(size=60), "z": RNG.uniform(size=60), "f": list("abc") * 20, "y": RNG.normal(size=60)}
CURVES = {
    "cr": cubic_splines(KNOTS, cyclic=False),
    "cc": cubic_splines(KNOTS, cyclic=True),
    "tp, few knots": thin_plate_curves(KNOTS, 6),
    "tp, many knots": thin_plate_curves(np.sort(RNG.uniform(3, 9, 300)), 10),
}


def interpolant(curves):
    return CubicSpline(curves.knots, curves.values, bc_type="periodic" if curves.cyclic else "natural")


@pytest.mark.parametrize("curves", CURVES.values(), ids=CURVES)
def test_the_functions_are_the_splines_through_their_values(curves):
    x = np.linspace(curves.knots[0], curves.knots[-1], 101)
    np.testing.assert_allclose(curves.at(x[None]).T, interpolant(curves)(x), atol=1e-8)
    np.testing.assert_allclose(curves.totals(x[None]), interpolant(curves)(x).sum(axis=0), atol=1e-6)


@pytest.mark.parametrize("curves", CURVES.values(), ids=CURVES)
def test_roughness_is_the_integral_of_the_squared_second_derivative(curves):
    bends = interpolant(curves)(np.linspace(curves.knots[0], curves.knots[-1], 200_001), 2)
    products = np.trapezoid(bends[:, :, None] * bends[:, None], axis=0)
    np.testing.assert_allclose(products / products.max(), np.diag(curves.roughness / curves.roughness.max()), atol=1e-5)


def test_beyond_its_knots_a_curve_is_straight_and_a_cycle_repeats():
    curves, cycle = CURVES["cr"], CURVES["cc"]
    for end, step in ((KNOTS[0], -7), (KNOTS[-1], 7)):
        line = interpolant(curves)(end) + step * interpolant(curves)(end, 1)
        np.testing.assert_allclose(curves.at(np.array([[end + step]]))[:, 0], line)
    np.testing.assert_allclose(cycle.at(KNOTS[None] - 3 * np.ptp(KNOTS)), cycle.at(KNOTS[None]), atol=1e-12)


@pytest.mark.parametrize("count", [50, 9000])
def test_distinct_values_do_not_depend_on_the_order_or_division_of_rows(count):
    points = RNG.normal(size=(2, count))[:, RNG.integers(count, size=2 * count)]
    whole, merged = Distinct.of(points), Distinct.of(points[:, :20:-1]).merge(Distinct.of(points[:, :21]))
    np.testing.assert_array_equal(merged.points, whole.points)
    assert whole.points.shape[1] == min(np.unique(points, axis=1).shape[1], MOST_DISTINCT + 1)
    assert whole.sampled == (count > MOST_DISTINCT)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("x", "has no smooth"),
        ("s(x, 5)", "options by name"),
        ("s(x, x)", "twice"),
        ("s(x, k=2)", "3 or more"),
        ("s(x, k=61)", "k=60 or less"),
        ("s(x, bs='ps')", "'tp' or 'cr' or 'cc'"),
        ("s(f, bs='re')", r"\(1 \| f\)"),
        ("s(x, bs='cc')", "period=12"),
        ("s(x, period=3)", "needs bs='cc'"),
        ("s(x, z, bs='cr')", "too many variables"),
        ("te(x, z, k=c(3, 4, 5))", "for each variable"),
        ("s(x, I(2 * x))", "one straight line"),
        ("s(f)", "needs numbers"),
        ("s(y)", "also be a predictor"),
        ("s(x):f", "by=f"),
        ("I(s(x))", "term by itself"),
        ("s(x) + (s(z) | f)", "term by itself"),
    ],
)
def test_a_smooth_that_makes_no_sense_is_refused(terms, message):
    with pytest.raises(fl.FitlineError, match=message):
        fl.gam(f"y ~ {terms}", DATA)


def test_other_kinds_send_a_smooth_to_gam():
    with pytest.raises(fl.FormulaError, match="which gam fits"):
        fl.lm("y ~ s(x)", DATA)
