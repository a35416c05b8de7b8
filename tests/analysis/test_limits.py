"""Both sides of the limits in docs/limits.md: what is refused, and from where a result is approximate or cut short."""

import numpy as np
import polars as pl
import pytest
from helpers import noise, refused, words
from matplotlib.text import Text

import fitline as fl


def fit_of(rows, predictors=1):
    return fl.lm("y ~ .", noise(rows, predictors))


def sides(limit):
    return pytest.mark.parametrize(("count", "beyond"), [(limit, False), (limit + 1, True)])


@pytest.mark.parametrize(("allowed", "beyond"), [(0.9e140, 1.1e140), (1.1e-140, 0.9e-140)])
def test_size_of_values(allowed, beyond):
    unit, y = np.array([0.5, -0.5, 0.5, -0.5]), [2, 0, 3, -1]  # the squares of x sum to that of its scale
    assert fl.lm("y ~ x", {"y": y, "x": unit * allowed}).coef["x"] * allowed == pytest.approx(3)
    with refused("x"):
        fl.lm("y ~ x", {"y": y, "x": unit * beyond})


def test_coefficients_of_a_bootstrap():
    assert fit_of(1000, 249).with_errors("bootstrap", replicates=20).tidy()["std_error"].min() > 0
    with refused("at most 250"):
        fit_of(1000, 250).with_errors("bootstrap", replicates=20)


def test_lags():
    fit = fit_of(2500)
    assert fit.with_errors("HAC", lags=1999).tidy()["std_error"].min() > 0
    with refused("below 2,000"):
        fit.with_errors("HAC", lags=2000)


def test_columns_of_a_scatter_matrix():
    assert fl.plot_pairs(noise(10, 9)).axes
    with refused("at most 10"):
        fl.plot_pairs(noise(10, 10))


@sides(20_000)
def test_rows_of_a_check(count, beyond):
    assert ("seeded sample" in words(fit_of(count).check())) == beyond


def texts(figure):
    return " ".join(words(text.get_text()) for text in figure.findobj(Text))


@sides(50_000)
def test_rows_of_a_plot(count, beyond):
    assert ("seeded sample" in texts(fit_of(count).plot())) == beyond


@sides(12)
def test_panels(count, beyond):
    figure = fit_of(30, count).plot()
    assert len([axes for axes in figure.axes if axes.has_data()]) == 12
    assert ("The first 12" in texts(figure)) == beyond


@sides(5000)
def test_rows_of_shapiro_wilk(count, beyond):
    assert fit_of(count).assumption_tests()["note"].str.contains("seeded sample").any() == beyond


@pytest.mark.parametrize(("count", "beyond"), [(20_000, False), (20_100, True)])  # the size of the sample is random
def test_rows_of_streamed_quartiles(count, beyond):
    assert ("seeded sample" in words(fl.lm("y ~ x0", pl.LazyFrame(noise(count))).summary())) == beyond


@sides(200_000)
def test_rows_of_a_streamed_robust_scale(count, beyond):
    assert ("The scale is approximate" in words(fl.rlm("y ~ x0", pl.LazyFrame(noise(count))).summary())) == beyond


@sides(200_000)
def test_settings_of_lack_of_fit(count, beyond):
    data = noise(count + 100) | {"x0": np.arange(count + 100) % count}
    tests = fl.lm("y ~ x0", data).assumption_tests()
    assert ("lack_of_fit" not in tests["test"].to_list()) == beyond


@pytest.mark.parametrize(("rows", "tested"), [(480_000, 480_000), (560_000, 500_000)])
def test_rows_of_streamed_serial_correlation(rows, tested):
    time = np.arange(rows)
    data = pl.LazyFrame({"y": noise(rows)["y"] + 0.5 * np.sin(time / 10), "time": time})
    [found] = fl.lm("y ~ 1", data).check(order="time").tidy().filter(assumption="independence").to_dicts()
    assert (found["statistic"] / found["size"]) ** 2 == pytest.approx(tested, rel=0.02)  # z is r times the root of n


@sides(60)
def test_coefficients_of_a_reports_sensitivity(count, beyond, tmp_path):
    data = noise(6 * count) | {"g": np.arange(6 * count) % count}
    fl.lm("y ~ factor(g)", data).report(tmp_path / "report.html")
    assert ("Huber" not in (tmp_path / "report.html").read_text()) == beyond


@sides(400)
def test_rows_of_the_explorer(count, beyond, tmp_path):
    data = noise(count)
    fl.lm("y ~ x0", data).explore(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert any(repr(value) not in page for value in data["y"].tolist()) == beyond


@pytest.mark.parametrize(("power", "found"), [(2.9, 2.9), (3.1, 3), (-2.9, -2.9), (-3.1, -3)])
def test_powers_of_box_cox(power, found):
    x = np.linspace(1, 9, 50)
    y = (x + 1e-4 * noise(50)["y"]) ** (1 / power)
    assert fl.lm("y ~ x", {"x": x, "y": y}).boxcox().tidy()["estimate"][0] == pytest.approx(found, abs=0.01)
