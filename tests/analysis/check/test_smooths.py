import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fitline as fl
from fitline.fit.additive.concurvity import concurvities

MGCV = json.loads((Path(__file__).parents[2] / "reference" / "additive_checks.json").read_text())


def rows(seed=0, n=300):
    rng = np.random.default_rng(seed)
    x, z, u, group = rng.random(n), rng.random(n), rng.random(n), rng.integers(0, 15, n)
    wave, noise, side = np.sin(6 * x), rng.normal(scale=0.3, size=n), rng.choice(["left", "right"], n)
    return pl.DataFrame(
        {
            "x": x,
            "z": z,
            "u": u,
            "side": side,
            "plot": [f"p{one}" for one in group],
            "twin": np.sin(3 * x) + rng.normal(scale=0.05, size=n),
            "sound": wave + u + noise,
            "fast": np.sin(28 * x) + noise,
            "both_fast": np.sin(28 * x) + np.sin(28 * z) + noise,
            "fast_left": np.where(side == "left", np.sin(28 * x), x) + noise,
            "ripples": np.sin(14 * x) * np.sin(9 * z) + noise,
            "bent": wave + 6 * (u - 0.5) ** 2 + noise,
            "product": 8 * x * z + noise,
            "funnel": wave + noise * 3 * x,
            "grouped": wave + rng.normal(size=15)[group] + noise,
            "step": 3.0 * (x > 0.5) + noise,
            "clumped": rng.poisson(np.exp(1.5 + wave) * rng.gamma(2, 0.5, n)),
        }
    )


def refitted(remedy, data):
    return eval(remedy.code, {"fl": fl, "data": data})


def test_concurvity_is_mgcvs():
    found = concurvities(fl.gam("y ~ s(x) + s(z) + s(u)", pl.DataFrame(MGCV["data"]))._fit)
    np.testing.assert_allclose([one.worst for one in found], MGCV["worst"], rtol=1e-5)
    np.testing.assert_allclose([one.observed for one in found], MGCV["observed"], rtol=2e-3)


@pytest.mark.slow
def test_sound_models_seldom_raise_a_concern():
    raised = [bool(fl.gam("sound ~ s(x) + s(z) + u", rows(seed, 150)).check().concerns) for seed in range(40)]
    assert np.mean(raised) <= 0.1


@pytest.mark.parametrize(
    ("formula", "named"),
    [
        ("fast ~ s(x) + s(z)", ["s(x)"]),
        ("fast ~ s(x, bs='cc', period=1.122) + u", ["s(x)"]),
        ("fast ~ s(x) + (1 | plot)", ["s(x)"]),
        ("both_fast ~ s(x) + s(z, bs='cr')", ["s(x)", "s(z)"]),
        ("fast_left ~ side + s(x, by=side)", ["s(x):sideleft"]),
        ("ripples ~ te(x, z)", ["te(x,z)"]),
        ("ripples ~ s(x, z, k=15)", ["s(x,z)"]),
    ],
)
def test_a_small_k_is_named_and_a_larger_one_mends_it(formula, named):
    data = rows()
    fit = fl.gam(formula, data)
    check = fit.check()
    assert check.concerns[0] == "basis_size"
    assert all(label in check["basis_size"].message for label in named)
    mended = refitted(check["basis_size"].remedies[0], data)
    assert np.std(np.asarray(mended.residuals())) < 0.33 < np.std(np.asarray(fit.residuals()))


@pytest.mark.parametrize(
    ("formula", "options", "concern", "in_remedy"),
    [
        ("bent ~ s(x) + u", {}, "linearity", "s(u)"),
        ("product ~ s(x) + s(z)", {}, "linearity", "te(x, z)"),
        ("funnel ~ s(x)", {}, "constant_variance", "weights="),
        ("clumped ~ s(x)", {"family": "poisson"}, "constant_variance", "negative_binomial"),
        ("sound ~ s(x) + s(twin) + u", {}, "concurvity", "s(x)"),
        ("sound ~ s(x) + twin + u", {}, "concurvity", "s(x)"),
    ],
)
def test_a_planted_fault_is_found_and_mended_by_an_additive_model(formula, options, concern, in_remedy):
    data = rows()
    check = fl.gam(formula, data, **options).check()
    assert check.concerns[0] == concern
    [remedy, *_] = [one for one in check[concern].remedies if in_remedy in one.code]
    assert remedy.code.startswith("fl.gam(")
    assert concern not in refitted(remedy, data).check().concerns


def test_confounded_terms_are_named():
    message = fl.gam("sound ~ s(x) + s(z) + s(twin)", rows()).check()["concurvity"].message
    assert "s(twin)" in message and "s(x)" in message and "s(z)" not in message


def test_shared_groups_get_a_random_intercept():
    found = fl.gam("grouped ~ s(x)", rows()).check(groups="plot")["independence"]
    assert found.remedies[0].code == 'fl.gam("grouped ~ s(x) + (1 | plot)", data)'


def test_no_spline_is_said_to_follow_a_step():
    data = rows()
    assert not [one for one in fl.lm("step ~ x", data).check()["linearity"].remedies if "ns(" in one.code]
    assert fl.lm("step ~ ns(x, 9)", data).check().concerns[0] == "linearity"


def test_a_line_through_waves_is_offered_a_smooth():
    data = rows()
    remedy = fl.lm("fast ~ x", data).check()["linearity"].remedies[0]
    assert remedy.code.startswith('fl.gam("fast ~ s(x, k=')
    assert np.std(np.asarray(refitted(remedy, data).residuals())) < 0.33


def test_the_factor_that_gives_curves_their_heights_is_not_dropped():
    data = rows().with_columns(x=pl.when(pl.col("side") == "left").then(pl.col("x")).otherwise(pl.col("x") + 0.8))
    found = fl.gam("sound ~ side + s(x, by=side)", data).check()
    assert "concurvity" in found.concerns and "side is confounded" in found["concurvity"].message
    assert all("~ side + " in remedy.code for remedy in found["concurvity"].remedies)
