"""Excess zeros, rare levels, and what a check says when it could see little."""

import numpy as np
import pytest

import fitline as fl

COUNT_MODELS = [
    (fl.glm, "y ~ x", "poisson"),
    (fl.glm, "y ~ x", "quasipoisson"),
    (fl.glm, "y ~ x", "negative_binomial"),
    (fl.gam, "y ~ s(x)", "poisson"),
    (fl.glmer, "y ~ x + (1 | g)", "poisson"),
]


def counts(kind, rows=300):
    rng = np.random.default_rng(3)
    x = rng.uniform(-1.5, 1.5, rows)
    mean = np.exp(1.5 + x / 2)
    means = {
        "poisson": mean,
        "clumped": mean * rng.exponential(size=rows),
        "scaled": rng.gamma(mean / 4, 4),
        "inflated": mean * (rng.random(rows) > 0.3),
    }
    return {"y": rng.poisson(means[kind]), "x": x, "g": np.arange(rows) % 15}


@pytest.mark.parametrize(("model", "formula", "family"), COUNT_MODELS)
def test_extra_zeros_come_before_the_spread_that_they_cause(model, formula, family):
    data = counts("inflated")
    check = model(formula, data, family=family).check()
    assert check.concerns[0] == "zeros"
    assert f"{np.sum(data['y'] == 0)} are zero" in check["zeros"].message


@pytest.mark.parametrize("kind", ["clumped", "scaled"])
def test_overdispersion_is_not_taken_for_extra_zeros(kind):
    check = fl.glm("y ~ x", counts(kind), family="poisson").check()
    assert (check["constant_variance"].verdict, check["zeros"].verdict) == ("concern", "ok")


def test_a_table_of_frequencies_has_the_zeros_of_its_rows():
    y = counts("inflated")["y"]
    values, repeats = np.unique(y, return_counts=True)
    rows = fl.glm("y ~ 1", {"y": y}, family="poisson").check().tidy().row(0, named=True)
    table = fl.glm("y ~ 1", {"y": values}, family="poisson", weights=repeats).check().tidy().row(0, named=True)
    assert table["assumption"] == rows["assumption"] == "zeros"
    for name in ("statistic", "size", "p_value"):
        assert table[name] == pytest.approx(rows[name], rel=1e-3, abs=0)


def test_amounts_have_no_expected_number_of_zeros():
    data = counts("inflated")
    check = fl.glm("y ~ x", data | {"y": data["y"] * 0.37}, family="quasipoisson").check()
    assert check["zeros"].verdict == "not_checked"


@pytest.mark.parametrize(("spread", "verdict"), [(1, "ok"), (3, "concern")])
def test_the_spread_of_a_level_that_the_sample_misses(spread, verdict):
    rng, rare = np.random.default_rng(0), np.arange(400_000) % 8000 == 0
    data = {"y": rng.normal(size=len(rare)) * np.where(rare, spread, 1), "g": np.where(rare, "rare", "common")}
    assert fl.lm("y ~ g", data).check()["constant_variance"].verdict == verdict


@pytest.mark.parametrize(
    ("y", "words"), [([2, 4.5, 5], ["only 3 rows", "Not checked:", "normality"]), ([2, 4, 6], ["no residuals"])]
)
def test_little_evidence_gives_no_comfort(y, words):
    opening = str(fl.lm("y ~ x", {"x": [1, 2, 3], "y": y}).check()).split("\n\n")[0]
    assert "No concern" not in opening
    assert all(word in " ".join(opening.split()) for word in words)


def test_only_what_the_model_assumes_counts_as_unchecked():
    fit = fl.glm("y ~ x", counts("poisson"), family="poisson")
    assert "Not checked: independence." in str(fit.check())
    assert "No concern was found." in str(fit.check(groups="g"))


def test_the_family_and_not_the_method_is_what_lacks_normality():
    data = counts("poisson")
    check = fl.gam("y ~ s(x)", data | {"y": data["y"] + 0.5}, family="gamma", link="log").check()
    assert check["normality"].message.startswith("A model of the gamma family")


@pytest.mark.parametrize(("kept", "concerns"), [(1, ["linearity"]), (0.7, ["linearity", "zeros"])])
def test_a_curve_is_not_also_named_as_the_spread_and_zeros_that_it_causes(kept, concerns):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1.7, 1.7, 400)
    y = rng.poisson(np.exp(2.2 + x / 2 - 0.4 * x**2)) * (rng.random(400) < kept)
    assert fl.glm("y ~ x", {"y": y, "x": x}, family="poisson").check().concerns == concerns
