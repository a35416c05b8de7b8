"""Faults that hide each other or pose as another, and findings that must not contradict each other."""

import numpy as np
import pytest
from scipy.signal import lfilter

import fitline as fl
from fitline.analysis.check.verdicts import examined_cases, findings
from fitline.fit.passes.keys import with_key


def judged(formula, data, order=None):
    fit = fl.lm(formula, data)._fit
    if order:
        fit, order = with_key(fit.verified(), "order", order)
    return findings(fit, examined_cases(fit), order, None)


def series(seed, errors, count=100):
    """Rows with AR(1) errors, shuffled so that only `t` gives their order."""
    rng = np.random.default_rng(seed)
    x, shuffled = rng.uniform(1, 10, count), rng.permutation(count)
    y = x + lfilter([1], [1, -0.7], getattr(rng, errors)(size=count))
    return {"x": x[shuffled], "y": y[shuffled], "t": shuffled}


@pytest.mark.parametrize(("errors", "fewest", "most"), [("exponential", 18, 20), ("normal", 0, 2)])
def test_the_shape_of_correlated_errors_is_that_of_their_innovations(errors, fewest, most):
    shapes = [judged("y ~ x", series(seed, errors), "t")["normality"] for seed in range(20)]
    assert fewest <= sum(shape.concern for shape in shapes) <= most
    assert "correlation between neighbours taken out, the residuals" in shapes[0].message


@pytest.mark.parametrize(
    ("times", "size", "waits"), [([40, 41, 42], 9, True), ([20, 50, 80], 9, False), ([40, 41, 42], 60, False)]
)
def test_a_run_of_far_rows_waits_for_the_correlation_unless_gross(times, size, waits):
    data = series(0, "normal")
    data["y"] += size * np.isin(data["t"], times)
    found = judged("y ~ x", data, "t")
    assert found["independence"].concern
    assert (found["outliers"].deferred, found["outliers"].concern) == (waits, not waits)
    assert "Apart from rows" in found["normality"].message and ", with the corr" in found["normality"].message


def with_pair(offset):
    """The first two rows go against the correlation of x and z, on opposite sides, and turn the plane the same way."""
    rng = np.random.default_rng(0)
    along, across, errors = rng.normal(size=(3, 45))
    along[:2], across[:2], errors[:2] = 0, (3.6, -3.6), (offset, -offset)
    x, z = along + across / 3, along - across / 3
    return {"x": x, "z": z, "y": x + z + errors}


@pytest.mark.parametrize("offset", [3.4, 4.0])
def test_two_rows_that_pull_together_are_named_with_their_shift(offset):
    data = with_pair(offset)
    found = judged("y ~ x + z", data)["influence"]
    design, y = np.column_stack([np.ones(45), data["x"], data["z"]]), data["y"]
    of_all, [rss], *_ = np.linalg.lstsq(design, y)
    shift = np.linalg.norm(design @ (of_all - np.linalg.lstsq(design[2:], y[2:])[0])) / np.sqrt(rss / 42)
    assert sorted(found.rows) == [1, 2]
    assert f"Together, rows 1 and 2 pull the fit by {shift:.1f} standard errors" in found.message


def test_two_far_rows_on_the_plane_are_not_named():
    assert not judged("y ~ x + z", with_pair(0))["influence"].rows


def test_a_row_and_a_curve_that_hide_each_other_are_both_found():
    x = np.linspace(-1, 1, 17)
    y = 5 * x + 0.33 * x**2 + np.resize([0.04, -0.04, 0.0], 17)
    y[10] += 0.6
    found = judged("y ~ x", {"x": x, "y": y})
    assert found["linearity"].concern and found["outliers"].concern
    assert list(found["outliers"].rows) == [11] and "a curve through the rest" in found["outliers"].message


def staggered(seed, shape):
    """Each group covers its own stretch of x, so that slopes which differ look like a curve."""
    rng = np.random.default_rng(seed)
    g = np.repeat([0, 1, 2], 50)
    x = rng.normal(g, 0.35)
    return {"x": x, "g": g, "y": shape(x, g) + rng.normal(0, 0.3, 150)}


def test_slopes_that_differ_are_not_passed_off_as_a_curve():
    found = [judged("y ~ x + factor(g)", staggered(seed, lambda x, g: 0.5 * g * x))["linearity"] for seed in range(20)]
    assert sum(one.message.startswith("The slope of x differs") for one in found) >= 19
    assert any("One curve along x fits about as well" in one.message for one in found)


def test_a_true_curve_is_still_named_among_staggered_groups():
    found = [judged("y ~ x + factor(g)", staggered(seed, lambda x, _: 0.6 * x**2))["linearity"] for seed in range(20)]
    assert sum("curve" in one.message for one in found) >= 19


@pytest.mark.parametrize("curve", [0, 0.4])
def test_the_estimates_stand_only_if_no_finding_doubts_them(curve):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(1, 10, (2, 300))
    found = judged("y ~ x + z", {"x": x, "z": z, "y": x + z + curve * x**2 + rng.normal(size=300) * (x + z) ** 2 / 80})
    message = found["constant_variance"].message
    assert found["linearity"].concern == bool(curve)
    assert "at high fitted values" in message and "intervals and p-values are in doubt" in message
    assert ("estimates stand" in message) == (not curve)
