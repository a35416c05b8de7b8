"""Calibrations and means that the rows do not determine."""

import numpy as np
import pytest
from helpers import refused, words

import fitline as fl

X = np.arange(1.0, 13)
NOISE = np.random.default_rng(0).normal(size=12)


def test_calibration_says_when_it_cannot_bound_or_reach():
    flat = fl.lm("y ~ x", {"x": X, "y": NOISE}).calibrate(0.1)
    assert flat.tidy().select("conf_low", "conf_high").row(0) == (-np.inf, np.inf)
    assert "too flat" in words(flat)
    falling = fl.lm("y ~ x", {"x": X, "y": 50 - 3 * X + NOISE})
    found = falling.calibrate([30, 90])
    assert found.tidy()["extrapolated"].to_list() == [False, True]
    assert "90.0 lies beyond the standards" in words(found)
    assert falling.predict({"x": found.tidy()["conf_low"]}, "prediction")["lower"].to_list() == pytest.approx([30, 90])
    with refused("turns back"):
        fl.lm("y ~ poly(x, 2)", {"x": X, "y": (X - 6) ** 2 + NOISE}).calibrate(3)


def test_means_that_the_rows_do_not_determine_are_missing():
    penguins = fl.dataset("penguins")
    found = fl.lm("body_mass ~ species * island", penguins).means("species").tidy()["estimate"]
    assert found.is_null().to_list() == [False, True, True]  # only Adelie penguins live on all three islands
    with refused("same slope"):
        fl.lm("body_mass ~ flipper_len + species", penguins).slopes("flipper_len", by="species").pairs()


def test_calibration_without_normal_errors_gives_its_way_out_once(air):
    with pytest.raises(fl.ModelError, match="normal errors") as caught:
        fl.rlm("Ozone ~ Temp", air).calibrate(40)
    assert str(caught.value).count("interval='confidence'") == 1
