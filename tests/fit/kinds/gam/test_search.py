"""Laws of the search for the smoothness, and the data that it refuses."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special

import fitline as fl
from fitline.fit.kinds.gam import generalized, normal
from fitline.fit.kinds.gam.search import lowest


def study(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(size=(2, rows)).round(3)
    g, h = rng.integers(9, size=rows), rng.integers(5, size=rows)
    mean = np.sin(6 * x) + z**2 + rng.normal(size=9)[g] / 2 + rng.normal(size=5)[h] / 3
    outcomes = {
        "gaussian": rng.normal(mean, 0.4),
        "binomial": rng.binomial(1, special.expit(mean)),
        "poisson": rng.poisson(np.exp(mean)),
        "negative_binomial": rng.poisson(rng.gamma(2, np.exp(mean))),
        "gamma": rng.gamma(4, np.exp(mean / 2)),
    }
    return pl.DataFrame({"x": x, "z": z, "g": g, "h": h, "w": rng.uniform(1, 3, rows), **outcomes})


DATA = study()
FAMILIES = ["gaussian", "binomial", "poisson", "negative_binomial", "gamma"]


def assert_same(first, second, rtol=1e-4):
    for name in ("fit", "std_error"):
        np.testing.assert_allclose(*(one.predict(DATA, "confidence")[name] for one in (first, second)), rtol, 1e-6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("terms", ["te(x, z)", "s(x) + (z | g) + (1 | h)"])
def test_the_gradient_is_that_of_the_criterion(family, terms, monkeypatch):
    seen = []

    def watching(criterion, parameters, found):
        seen.append((criterion, found.point + 0.2))
        return lowest(criterion, parameters, found)

    for module in (normal, generalized):
        monkeypatch.setattr(module, "lowest", watching)
    fl.gam(
        f"{family} ~ {terms}",
        DATA,
        family,
        "log" if family == "gamma" else None,
        weights="w" if family == "gamma" else None,
    )
    criterion, point = seen[-1]
    slopes = [(criterion(point + step)[0] - criterion(point - step)[0]) / 2e-4 for step in 1e-4 * np.eye(len(point))]
    np.testing.assert_allclose(criterion(point)[1], slopes, atol=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_a_single_smooth_has_the_highest_restricted_likelihood(seed):
    """A slow trend under a fast wave gives two maxima. The reference is the mixed model's likelihood, on a grid."""
    rng = np.random.default_rng(seed)
    x = np.linspace(0, 1, 40)
    y = x + 0.5 * np.sin(20 * x) + rng.normal(0, 0.4, 40)
    fit = fl.gam("y ~ s(x, k=40)", {"x": x, "y": y})
    contrasts = np.linalg.svd(np.column_stack([np.ones(40), x]))[0][:, 2:]
    sizes, axes = np.linalg.eigh(contrasts.T @ np.abs(x - x[:, None]) ** 3 @ contrasts)
    squares = (y @ contrasts @ axes) ** 2

    def deviance(log_ratio):
        variances = 1 + np.exp(log_ratio) * sizes
        return 38 * np.log(np.sum(squares / variances)) + np.log(variances).sum()

    near = min(np.arange(-20, 20, 0.1), key=deviance)
    best = optimize.minimize_scalar(deviance, bounds=(near - 0.1, near + 0.1)).x
    assert fit.glance()["edf"][0] == pytest.approx(40 - np.sum(1 / (1 + np.exp(best) * sizes)), abs=1e-3)


@pytest.mark.filterwarnings("ignore:The data are overdispersed")  # by the groups that the formula leaves out
@pytest.mark.parametrize("family", FAMILIES[1:])
def test_the_short_cut_for_many_rows_ends_at_the_same_fit(family, monkeypatch):
    data, formula = study(5000), f"{family} ~ s(x) + s(z, bs='cr')"
    quick = fl.gam(formula, data, family)
    monkeypatch.setattr(generalized, "MANY_ROWS", np.inf)
    assert_same(quick, fl.gam(formula, data, family), rtol=2e-3)


@pytest.mark.parametrize("terms", ["s(x)", "s(x, z)", "te(x, z)", "s(x, bs='cc', period=1) + (1 | g)"])
def test_parts_in_another_order_give_the_same_fit(terms):
    data = study(3000).with_columns(pl.col("x") + pl.col("w") / 1e4)
    assert_same(fl.gam(f"gaussian ~ {terms}", data), fl.gam(f"gaussian ~ {terms}", [data[900:], data[:900]]))


def test_units_change_nothing():
    moved = DATA.with_columns(x=1.7e9 + 1e5 * pl.col("x"), gaussian=1e-3 + 1e-9 * pl.col("gaussian"))
    first, second = (fl.gam("gaussian ~ s(x) + s(z)", data).fitted() for data in (DATA, moved))
    np.testing.assert_allclose((second - 1e-3) * 1e9, first, atol=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "gamma"])
def test_only_the_ratios_of_weights_matter_where_the_dispersion_is_estimated(family):
    assert_same(*(fl.gam(f"{family} ~ s(x) + (1 | g)", DATA, family, weights=one) for one in ("w", "1000 * w")))


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("I(2 * x + 1) ~ s(I(x))", "gaussian", "nothing to smooth"),
        ("I(x > 0.5) ~ s(x)", "binomial", "show separation"),
        ("I(abs(x - 0.5) > 0.2) ~ s(x)", "binomial", "under separation"),
        ("I(poisson * (h != 2)) ~ factor(h) + s(x)", "poisson", "no events where"),
        ("I(0 * poisson) ~ s(x)", "poisson", "all zero"),
        ("gaussian ~ s(x)", "poisson", "zero or more"),
        ("gaussian ~ s(x) + (1 | w)", "gaussian", "a level for each row"),
        ("binomial ~ s(x) + (1 | w)", "binomial", "a level for each row"),
        ("gaussian ~ s(x) + factor(g) + (1 | g)", "gaussian", "nothing is left"),
    ],
)
def test_data_without_finite_estimates_are_refused(formula, family, message):
    with pytest.raises(fl.FitlineError, match=message):
        fl.gam(formula, DATA, family)


def test_a_curve_through_every_row_is_refused():
    with pytest.raises(fl.ModelError, match="passes through all 10 rows"):
        fl.gam("y ~ s(x)", {"x": np.arange(10), "y": np.sin(np.arange(10))})
