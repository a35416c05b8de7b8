"""Profile likelihood intervals. R interpolates its profile, which leaves about four digits."""

import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from helpers import assert_columns, refused

import fitline as fl
from fitline.cli import command

# R's confint
CASES = {
    "binomial": (
        lambda air: fl.glm("hot ~ Wind", air.with_columns(hot=pl.col("Temp") > 80), "binomial"),
        0.95,
        {"conf_low": [1.015509314, -0.357977495], "conf_high": [3.29582411, -0.13101438]},
    ),
    "gamma": (
        lambda air: fl.glm("Ozone ~ Wind", air, "gamma", "log"),
        0.95,
        {"conf_low": [4.513485168, -0.147941753], "conf_high": [5.1239186765, -0.0906165069]},
    ),
    "quasipoisson": (
        lambda air: fl.glm("Ozone ~ Wind", air, "quasipoisson"),
        0.9,
        {"conf_low": [4.830739235, -0.177203743], "conf_high": [5.324272857, -0.120967968]},
    ),
    "nls": (
        lambda air: fl.nls("Ozone ~ a * exp(b * Wind)", air),
        0.95,
        {"conf_low": [149.149737283, -0.209399748], "conf_high": [244.818846775, -0.138649001]},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_limits_are_those_of_r(name, air):
    fitted, level, expected = CASES[name]
    assert_columns(fitted(air).confint(level, method="profile"), expected, 3e-4)


def test_least_squares_has_its_t_intervals(air):
    fit = fl.lm("Ozone ~ Wind + I(2 * Wind) + Temp", air)
    assert_columns(fit.confint(method="profile"), fit.confint().to_dict(as_series=False), 1e-7)


def test_a_curve_that_may_never_level_off_has_no_upper_limit():
    data = {"x": [1, 2, 3, 4, 5, 6], "y": [1.3, 1.7, 3.2, 3.4, 4.9, 5.0]}
    found = fl.nls("y ~ top * x / (half + x)", data).confint(method="profile")
    assert found["conf_high"].to_list() == [np.inf, np.inf]
    assert (found["conf_low"] > 0).all()


def test_a_level_with_no_events_has_one_finite_limit():
    """Four zeros with a mean of m have a deviance of 8 m."""
    data = {"g": list("aaaabbbb"), "y": [1, 3, 2, 4, 0, 0, 0, 0]}
    found = fl.glm("y ~ 0 + g", data, "poisson").confint(method="profile")[1:]
    assert_columns(found, {"conf_low": [-np.inf], "conf_high": [np.log(3.841458821 / 8)]}, 1e-6)
    found = fl.glm("y ~ g", data | {"g": list("bbbbaaaa")}, "poisson").confint(method="profile")
    assert_columns(found[:1], {"conf_low": [-np.inf], "conf_high": [np.log(3.841458821 / 8)]}, 1e-6)
    assert found["conf_low"][1] > 0 and found["conf_high"][1] == np.inf


def test_what_has_no_profile_is_refused(air):
    with refused("no full likelihood", "wald"):
        fl.rlm("Wind ~ Temp", air).confint(method="profile")
    with refused("no profile intervals", "wald"):
        fl.gam("Wind ~ Day + s(Temp)", air).confint(method="profile")
    with refused("with_errors"):
        fl.lm("Wind ~ Temp", air).with_errors("HC3").confint(method="profile")
    with refused("method", "profile"):
        fl.lm("Wind ~ Temp", air).confint(method="profiled")


def test_the_command_gives_them(air, tmp_path):
    air.write_csv(path := tmp_path / "air.csv")
    arguments = ["fit", str(path), "Ozone ~ Wind", "--family", "gamma", "--link", "log", "--profile"]
    assert "95% profile likelihood intervals" in CliRunner().invoke(command, arguments).stdout
    rows = json.loads(CliRunner().invoke(command, [*arguments, "--json"]).stdout)["profile"]
    assert_columns(pl.DataFrame(rows), CASES["gamma"][2], 3e-4)
