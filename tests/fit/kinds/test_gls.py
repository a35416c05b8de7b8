"""The correlation of errors that are one unit of time apart, whatever the spacing of the rows."""

from contextlib import suppress

import numpy as np
import pytest
from helpers import assert_same_fit
from scipy.signal import lfilter

import fitline as fl


def spaced(air, step):
    return fl.gls("Wind ~ Temp", air.with_columns(time=np.arange(1, 154) * step), "time")


# nlme: gls(Wind ~ Temp, airquality, corCAR1(form = ~time))
@pytest.mark.parametrize(("step", "phi"), [(2, 0.397220081362), (0.25, 0.000619795488723)])
def test_phi_of_spaced_times_is_that_of_r(air, step, phi):
    assert spaced(air, step).glance()["phi"][0] == pytest.approx(phi, rel=1e-3)


@pytest.mark.parametrize("step", [0.5, 3, 7])
def test_the_unit_of_time_changes_only_phi(air, step):
    daily, other = spaced(air, 1), spaced(air, step)
    assert other.glance()["phi"][0] ** step == pytest.approx(daily.glance()["phi"][0], rel=1e-8)
    assert_same_fit(other, daily, rtol=1e-8)


def series(rng, rows, phi):
    shocks = rng.normal(size=(2, rows + 50))
    return {"t": np.arange(rows), "z": shocks[1, 50:], "y": lfilter([1], [1, -phi], shocks[0])[50:]}


def test_the_trend_of_a_short_persistent_series_is_covered():
    """With nlme's degrees of freedom, about 84% of these intervals cover."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(600):
        with suppress(fl.ModelError):
            row = fl.gls("y ~ t", series(rng, 30, 0.8), "t").tidy().row(1, named=True)
            covered.append(row["conf_low"] < 0 < row["conf_high"])
    assert len(covered) > 500 and 0.9 < np.mean(covered) < 0.97


def test_each_estimate_has_its_own_degrees_of_freedom(tmp_path):
    fit = fl.gls("y ~ t + z", series(np.random.default_rng(0), 100, 0.8), "t")
    _, trend, unrelated = fit.tidy()["df"]
    assert trend < 15 and 97 / 2 < unrelated <= 97  # only what changes slowly depends much on the correlation
    assert fit.test("t = 0").tidy()["p_value"][0] == pytest.approx(fit.tidy()["p_value"][1])
    band = fit.predict({"t": 0, "z": 0}, "confidence")
    assert band["lower"][0] == pytest.approx(fit.tidy()["conf_low"][0])
    fit.save(tmp_path / "model.json")
    assert fl.load(tmp_path / "model.json").tidy().equals(fit.tidy())
