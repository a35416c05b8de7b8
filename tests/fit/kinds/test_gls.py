"""The correlation of errors that are one unit of time apart, whatever the spacing of the rows."""

import numpy as np
import pytest
from helpers import assert_same_fit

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
