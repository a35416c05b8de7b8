"""lmer finds its optimum whatever the units, and refuses variances that cannot be told apart."""

import numpy as np
import pytest
from helpers import assert_columns
from scipy import stats

import fitline as fl

RNG = np.random.default_rng(0)
G, X = np.repeat(np.arange(12), 6), np.tile(np.arange(6.0), 12)
EFFECTS, NOISE = RNG.normal(size=(2, 12)), RNG.normal(size=72)
DATA = {
    "g": G,
    "same": G + 1,
    "one": G * 0,
    "row": np.arange(72),
    "x": X,
    "y": EFFECTS[0][G] + X * EFFECTS[1][G] + NOISE,
}


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (2000, 1), (1.7e9, 60), (0, 1e-8)])
def test_a_balanced_random_slope_has_the_t_test_of_the_groups_slopes(origin, unit):
    test = stats.ttest_1samp(np.polyfit(X[:6], DATA["y"].reshape(12, 6).T, 1)[0], 0)
    row = fl.lmer("y ~ x + (x | g)", DATA | {"x": origin + unit * X}).tidy().row(1, named=True)
    assert (row["statistic"], row["df"]) == pytest.approx((test.statistic, 11), rel=1e-3)


@pytest.mark.parametrize("scatter", [1, 1e-2, 1e-4, 1e-5])
def test_a_balanced_design_has_whole_degrees_of_freedom_however_small_the_scatter(scatter):
    fit = fl.lmer("y ~ x + (1 | g)", {"g": G, "x": X - 2.5, "y": EFFECTS[0][G] + scatter * NOISE})
    assert fit.tidy()["df"].to_list() == pytest.approx([11, 59], rel=0.01)


def test_a_variance_of_zero_gives_least_squares():
    data = {"g": G, "x": X, "y": X + NOISE - NOISE.reshape(12, 6).mean(axis=1)[G]}
    expected = fl.lm("y ~ x", data).tidy().select("estimate", "std_error", "p_value").to_dict(as_series=False)
    assert_columns(fl.lmer("y ~ x + (1 | g)", data).tidy(), expected)


def test_an_independent_slope_far_from_its_origin_is_found():
    """With slopes this clear, the mean slope has about the error of the groups' own slopes."""
    y = X * EFFECTS[1][G] + 0.1 * NOISE
    fit = fl.lmer("y ~ x + (x || g)", {"g": G, "x": X + 2000, "y": y})
    assert fit.tidy()["std_error"][1] == pytest.approx(stats.sem(EFFECTS[1]), rel=0.01)


@pytest.mark.parametrize(
    ("right", "words"),
    [
        ("x + (1 | one)", "one has one level"),
        ("x + (1 | row)", "row has a level for each row"),
        ("x + (1 | g) + (x | g)", "two random terms"),
        ("x + (1 | g) + (1 | same)", "same groups"),
        ("factor(g) + (1 | g)", "fixed terms already"),
        ("x + (one | g)", "constant"),
        ("x * (1 | g)", "added by itself"),
        ("x - (1 | g)", "cannot be removed"),
        ("x + (1 | log(g))", "A grouping is a column"),
        ("x", "no random term"),
    ],
)
def test_refusals(right, words):
    with pytest.raises(fl.FitlineError, match=words):
        fl.lmer(f"y ~ {right}", DATA)


def test_groups_without_scatter_are_refused():
    with pytest.raises(fl.ModelError, match="hardly varies within"):
        fl.lmer("y ~ x + (1 | g)", DATA | {"y": EFFECTS[0][G]})
