"""Both sides of each threshold in docs/checks.md, on data that are built to have a given size of fault."""

import numpy as np
import pytest
from helpers import words
from scipy import optimize, stats

import fitline as fl


def sides(harmless, harmful):
    return pytest.mark.parametrize(("size", "verdict"), [(harmless, "ok"), (harmful, "concern")])


def assert_found(check, assumption, verdict, rel=1e-6, **expected):
    [row] = [row for row in check.tidy().to_dicts() if row["assumption"] == assumption]
    assert row["verdict"] == verdict
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=rel)


def normal_scores(count):
    return stats.norm.ppf((np.arange(count) + 0.5) / count)


def replicated(settings, repeats):
    """x, and errors that are the same at each x, so that they have no trend, curve or funnel."""
    return np.repeat(np.linspace(-1, 1, settings), repeats), np.tile(normal_scores(repeats), settings)


def curved(share, settings=20, repeats=100, degree=2):
    """A flat line, where one orthogonal polynomial has this share of the squares about it."""
    x, errors = replicated(settings, repeats)
    curve = np.linalg.qr(np.vander(x, degree + 1, increasing=True)).Q[:, -1]
    return {"x": x, "y": 100 + errors + curve * np.sqrt(errors @ errors * share / (1 - share))}


@sides(0.0195, 0.0205)
def test_share_of_a_curve(size, verdict):
    assert_found(fl.lm("y ~ x", curved(size)).check(), "linearity", verdict, size=size)


@sides(0.0095, 0.0105)
def test_share_of_a_curve_in_a_glm(size, verdict):
    assert_found(fl.glm("y ~ x", curved(size), family="gamma").check(), "linearity", verdict, size=size)


@sides(0.0105, 0.0095)
def test_evidence_of_a_curve(size, verdict):
    statistic = stats.f.isf(0.6 * size, 1, 97)  # the square is given 60% of the level
    data = curved(statistic / (statistic + 97), settings=10, repeats=10)
    assert_found(fl.lm("y ~ x", data).check(), "linearity", verdict, p_value=size)


@sides(7, 6)
def test_highest_power(size, verdict):
    assert_found(fl.lm("y ~ x", curved(0.1, degree=size)).check(), "linearity", verdict)


@sides(1.49, 1.51)
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ factor(x)"])
def test_ratio_of_spreads(formula, size, verdict):
    x, errors = replicated(2, 500)
    fit = fl.lm(formula, {"x": x, "y": errors * np.where(x > 0, size, 1)})
    assert_found(fit.check(), "constant_variance", verdict, size=size)


def counts(mean, step, rows):
    """Each is `step` from the mean, so that Pearson's statistic is rows * step^2 / variance."""
    y = mean + np.tile([-step, step], rows // 2)
    return {"x": np.repeat([0, 1], rows // 2), "y": y, "failures": 2 * mean - y}


@sides(1000, 990)
@pytest.mark.parametrize(
    ("family", "formula", "multiple"), [("poisson", "y ~ x", 1), ("binomial", "cbind(y, failures) ~ x", 2)]
)
def test_dispersion(family, formula, multiple, size, verdict):
    fit = fl.glm(formula, counts(mean=multiple * size, step=36, rows=2000), family=family)
    assert_found(fit.check(), "constant_variance", verdict, size=36**2 / size * 2000 / 1998)  # 1.297 and 1.310
    assert ("overdispersed" in words(fit.summary())) == (verdict == "concern")


@sides(231, 229)
def test_evidence_of_dispersion(size, verdict):
    fit = fl.glm("y ~ x", counts(mean=size, step=20, rows=20), family="poisson")
    p_value = stats.chi2.sf(20 * 20**2 / size, 18)  # 0.0105 and 0.0096
    assert_found(fit.check(), "constant_variance", verdict, p_value=p_value)


def skewed(scores, amount):
    return np.expm1(amount * scores)


def tailed(scores, power):
    return np.sign(scores) * np.abs(scores) ** power


def shaped(shape, measure, wanted, count):
    """Normal scores, bent by `shape` until `measure` gives what is wanted."""
    scores = normal_scores(count)
    return shape(scores, optimize.brentq(lambda amount: measure(shape(scores, amount)) - wanted, 0.01, 3))


@sides(0.59, 0.61)
@pytest.mark.parametrize("sign", [1, -1])
def test_skewness(sign, size, verdict):
    y = sign * np.tile(shaped(skewed, stats.skew, size, count=100), 10)
    assert_found(fl.lm("y ~ 1", {"y": y}).check(), "normality", verdict, size=sign * size)


@pytest.mark.parametrize(("size", "verdict"), [(1.95, "ok"), (2.05, "concern"), (-0.98, "ok"), (-1.02, "concern")])
def test_kurtosis(size, verdict):
    y = np.tile(shaped(tailed, stats.kurtosis, size, count=100), 10)
    assert_found(fl.lm("y ~ 1", {"y": y}).check(), "normality", verdict)


@sides(29, 30)
def test_rows_from_which_light_tails_count(size, verdict):
    y = shaped(tailed, stats.kurtosis, -1.8, count=size)
    assert_found(fl.lm("y ~ 1", {"y": y}).check(), "normality", verdict, p_value=stats.shapiro(y).pvalue, rel=1e-3)


@sides(0.031, 0.029)
def test_evidence_of_shape(size, verdict):
    y = shaped(skewed, lambda values: stats.shapiro(values).pvalue, size, count=60)
    assert stats.skew(y) > 0.7
    assert_found(fl.lm("y ~ 1", {"y": y}).check(), "normality", verdict, p_value=size, rel=1e-3)


@sides(0.195, 0.205)
@pytest.mark.parametrize("sign", [1, -1])
def test_serial_correlation(sign, size, verdict):
    time = np.arange(4000)
    wave = np.cos(np.arccos(sign * size) * time)  # its lag-1 correlation is the cosine of its frequency
    check = fl.lm("y ~ 1", {"y": wave, "time": time}).check(order="time")
    assert_found(check, "independence", verdict, size=sign * size, rel=0.005)


def grouped(statistic, groups):
    """Groups of five, with this F statistic among them."""
    within, among = stats.zscore(normal_scores(5), ddof=1), stats.zscore(normal_scores(groups), ddof=1)
    return {"y": (among[:, None] * np.sqrt(statistic / 5) + within).ravel(), "plot": np.repeat(np.arange(groups), 5)}


@sides(1.29, 1.31)
def test_design_effect(size, verdict):
    check = fl.lm("y ~ 1", grouped(4 * size / (5 - size), groups=400)).check(groups="plot")
    assert_found(check, "independence", verdict, size=(size - 1) / 4)


@sides(0.0105, 0.0095)
def test_evidence_of_groups(size, verdict):
    check = fl.lm("y ~ 1", grouped(stats.f.isf(size, 9, 40), groups=10)).check(groups="plot")
    assert_found(check, "independence", verdict, p_value=size)


def with_outlier(t, rows):
    """The last row has this studentized residual."""
    others = stats.zscore(normal_scores(rows - 1), ddof=1)
    return {"y": np.append(others, t * np.sqrt(rows / (rows - 1)))}


@sides(0.0195, 0.0205)
def test_share_of_an_outlier(size, verdict):
    explained = size * 2000 / 1999
    data = with_outlier(np.sqrt(1998 * explained / (1 - explained)), rows=2000)
    assert_found(fl.lm("y ~ 1", data).check(), "outliers", verdict, size=size)


@sides(14.9, 15.1)
def test_gross_outlier(size, verdict):
    assert_found(fl.lm("y ~ 1", with_outlier(size, rows=15_000)).check(), "outliers", verdict, statistic=size)


@sides(0.0105, 0.0095)
def test_evidence_of_an_outlier(size, verdict):
    data = with_outlier(stats.t.isf(size / 2 / 50, 48), rows=50)
    assert_found(fl.lm("y ~ 1", data).check(), "outliers", verdict, p_value=size)


def with_far_row(leverage, shift):
    """The last row has this leverage, and moves the line by `shift` standard errors."""
    x, errors = replicated(10, 20)
    odds = leverage / (1 - leverage)
    share = shift**2 / odds / (len(x) - 1)  # of the squares, that leaving the row out removes
    far_x = np.sqrt((odds - 1 / len(x)) * (x @ x))
    far_y = np.sqrt((1 + odds) * (errors @ errors) * share / (1 - share))
    return {"x": np.append(x, far_x), "y": np.append(errors, far_y)}


@sides(1.39, 1.41)
def test_shift_by_one_row(size, verdict):
    assert_found(fl.lm("y ~ x", with_far_row(leverage=0.1, shift=size)).check(), "influence", verdict, size=size)


@sides(0.945, 0.955)
def test_leverage_that_always_counts(size, verdict):
    assert_found(fl.lm("y ~ x", with_far_row(leverage=size, shift=0)).check(), "influence", verdict)


@sides(9.9, 10.1)
def test_variance_inflation(size, verdict):
    x, other = (stats.zscore(values) for values in replicated(10, 10))
    data = {"x": x, "z": np.sqrt(size - 1) * x + other, "y": np.random.default_rng(1).normal(size=100)}
    assert_found(fl.lm("y ~ x + z", data).check(), "collinearity", verdict, statistic=size, size=np.sqrt(size))
