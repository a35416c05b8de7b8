"""The solver against exact arithmetic, and the laws of least squares."""

from fractions import Fraction
from functools import reduce

import numpy as np
import polars as pl
import pytest
from helpers import assert_same_fit, refused
from hypothesis import given
from hypothesis import strategies as st

import fitline as fl
from fitline.data.columns import Chunk
from fitline.data.sources.frames import as_source
from fitline.data.sources.source import Source
from fitline.linalg import threads

seeds = st.integers(0, 2**32 - 1)


def exact_fit(columns, y):
    """Estimates and standard errors in rational arithmetic."""
    rows = [[Fraction(value) for value in column.tolist()] for column in [*columns, y]]
    size = len(columns)
    gram = [[sum(a * b for a, b in zip(u, v, strict=True)) for v in rows] for u in rows]
    table = [row + [Fraction(i == j) for j in range(size)] for i, row in enumerate(gram)]
    for i in range(size):
        pivot = [value / table[i][i] for value in table[i]]
        table = [
            pivot if j == i else [a - row[i] * b for a, b in zip(row, pivot, strict=True)]
            for j, row in enumerate(table)
        ]
    variance = table[size][size] / (len(y) - size)
    return [float(table[i][size]) for i in range(size)], [
        float(variance * table[i][size + 1 + i]) ** 0.5 for i in range(size)
    ]


class Chunked(Source):
    def __init__(self, frame, size):
        self.whole, self.size = as_source(frame), size
        self.names = self.whole.names

    def fold(self, request, step, merge):
        whole = self.whole.chunk(request)
        windows = [slice(start, min(start + self.size, whole.rows)) for start in range(0, whole.rows, self.size)]
        parts = [({name: column.take(rows) for name, column in whole.columns.items()}, rows) for rows in windows]
        return reduce(merge, [step(Chunk(columns, rows.stop - rows.start, rows.start)) for columns, rows in parts])


@given(seeds, st.integers(1, 6), st.sampled_from([0, 3, 30]), st.sampled_from([1e-6, 1, 1e6]), st.booleans())
def test_polynomials_match_exact_arithmetic(seed, degree, centre, noise, intercept):
    rng = np.random.default_rng(seed)
    x = centre + rng.normal(size=25)
    columns = [x**power for power in range(not intercept, degree + 1)]
    y = sum(columns) + noise * rng.normal(size=25)
    table = fl.lm(f"y ~ {int(intercept)} + poly(x, {degree}, raw=TRUE)", {"x": x, "y": y}).tidy()
    estimates, errors = exact_fit(columns, y)
    if table["std_error"].null_count():  # the noise is below the rounding of y
        assert noise < 1e-13 * np.abs(y).max()
        return
    np.testing.assert_allclose(table["std_error"], errors, 1e-10)
    assert np.all(np.abs(table["estimate"].to_numpy() - estimates) <= 1e-10 * np.maximum(np.abs(estimates), errors))


@pytest.mark.parametrize("formula", ["y ~ year + I(year^2) + I(year^3)", "y ~ stamp + z", "tight ~ z + year"])
def test_large_ill_conditioned_fits_equal_the_exact_fit_of_the_repeated_rows(formula):
    rng = np.random.default_rng(3)
    year, z = np.arange(2000.0, 2040), rng.normal(size=40)
    data = {"year": year, "z": z, "stamp": 1.7e9 + rng.random(40), "y": year / 9 + rng.normal(size=40)}
    data |= {"tight": z + year + 1e-6 * rng.normal(size=40), "I(year^2)": year**2, "I(year^3)": year**3}
    response, *terms = formula.replace(" ~ ", " + ").split(" + ")
    estimates, errors = exact_fit([np.ones(40), *(data[term] for term in terms)], data[response])
    table = fl.lm(formula, {name: np.tile(values, 10_000) for name, values in data.items()}).tidy()
    np.testing.assert_allclose(table["estimate"], estimates, 1e-9)
    size = len(errors)
    np.testing.assert_allclose(table["std_error"], np.array(errors) * np.sqrt((40 - size) / (400_000 - size)), 1e-9)


FORMULAS = ["y ~ x + z", "y ~ x * site + g", "y ~ 0 + g:x + site", "y ~ poly(x, 3) + scale(z)", "y ~ site * g"]


@given(seeds, st.sampled_from(FORMULAS), st.integers(5, 400))
def test_order_and_chunking_do_not_matter(plots, seed, formula, size):
    shuffled = plots.sample(fraction=1, shuffle=True, seed=seed) if seed % 2 else plots.sort("site", "x")
    assert_same_fit(fl.lm(formula, Chunked(shuffled, size), "w"), fl.lm(formula, plots, "w"), 1e-9)


@pytest.mark.parametrize("formula", FORMULAS)
def test_threads_give_the_same_bits(plots, formula, monkeypatch):
    many = pl.concat([plots] * 10).with_columns(pl.when(pl.int_range(4000) % 7 > 0).then("x"))
    whole = fl.lm(formula, many)
    residuals = whole.residuals()
    monkeypatch.setattr(threads, "BLOCK_ROWS", (1024, 1024))
    fits = []
    for cores in 1, 2, 7:
        monkeypatch.setattr(threads, "_cores", lambda cores=cores: cores)
        fits.append(fl.lm(formula, many))
    assert fits[0].tidy().equals(fits[1].tidy()) and fits[0].tidy().equals(fits[2].tidy())
    assert_same_fit(fits[0], whole)
    np.testing.assert_allclose(fits[0].residuals(), residuals, atol=1e-11)


@given(st.integers(-120, 120))
def test_rescaling_x_rescales_its_slope(plots, power):
    scaled = fl.lm("y ~ x + z", plots.with_columns(pl.col("x") * 10.0**power))
    assert scaled.coef["x"] * 10.0**power == pytest.approx(fl.lm("y ~ x + z", plots).coef["x"], rel=1e-12)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_values_that_cannot_be_squared_are_refused(plots, scale):
    with refused("x", "units"):
        fl.lm("y ~ z + x", plots.with_columns(pl.col("x") * scale))


def test_a_weight_acts_as_repeats(plots):
    repeated = plots[np.repeat(np.arange(400), plots["w"])]
    assert fl.lm("y ~ x * site", plots, "w").coef == pytest.approx(fl.lm("y ~ x * site", repeated).coef, rel=1e-10)


def test_rows_of_weight_zero_count_nowhere(plots):
    formula, weights = "y ~ poly(x, 2) + g + log(z)", np.where(plots["g"] == "ash", 0, plots["w"])
    spoilt = plots.with_columns(z=pl.when(g="ash").then(0).otherwise("z"))
    fit, expected = fl.lm(formula, spoilt, weights), fl.lm(formula, plots.filter(weights > 0), "w")
    assert_same_fit(fit, expected)
    np.testing.assert_allclose(fit.glance().row(0), expected.glance().row(0), 1e-10)


@given(seeds, st.sampled_from([30, 30_000]))
def test_the_last_of_columns_that_agree_to_rounding_is_aliased(seed, rows):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([1, 2, 3], rows).T
    start, duration = 1.7e9 + 1e5 * rng.random(rows), 100 * rng.random(rows)
    data = dict(zip("abc", shares, strict=True)) | {"start": start, "duration": duration, "end": start + duration}
    data |= {"y": rng.normal(size=rows), "z": rng.normal(size=rows)}
    fit = fl.lm("y ~ a + b + c + start + duration + end + z", data)
    assert [term for term, value in fit.coef.items() if np.isnan(value)] == ["c", "end"]
    assert fit.coef["z"] == pytest.approx(fl.lm("y ~ a + b + start + duration + z", data).coef["z"], rel=1e-8)
    assert fit.predict(data)["fit"].null_count() == 0


def test_float32_columns_are_aliased_at_their_own_rounding(plots):
    single = plots.select("y", pl.col("x", "z").cast(pl.Float32)).with_columns(total=pl.col("x") + pl.col("z"))
    assert np.isnan(fl.lm("y ~ x + z + total", single).coef["total"])


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    data = {name: rng.normal(size=4) for name in "yabcdef"}
    fit = fl.lm("y ~ .", data)
    assert np.isnan(list(fit.coef.values())).tolist() == [False] * 4 + [True] * 3
    np.testing.assert_allclose(fit.predict(data)["fit"], data["y"], 1e-12)
