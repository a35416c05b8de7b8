import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, refused, words
from mixed_results import SLEEP, R
from scipy.stats import chi2

import fitline as fl


def model(right, data=SLEEP, response="Reaction", **options):
    return (fl.lmer if "|" in right else fl.lm)(f"{response} ~ {right}", data, **options)


def test_fits_are_refitted_by_maximum_likelihood_and_put_in_order():
    assert_columns(fl.anova(model("Days + (Days | Subject)"), model("(1 | Subject)")).tidy(), R["ratio"], 1e-7)


@pytest.mark.parametrize(
    ("small", "large", "mixture"),
    [
        ("(1 | Subject)", "odd + (1 | Subject)", {1: 1}),
        ("Days", "Days + (1 | Subject)", {1: 0.5}),
        ("Days + (1 | Subject)", "Days + (Days || Subject)", {1: 0.5}),
        ("Days + (1 | Subject)", "Days + (Days | Subject)", {1: 0.5, 2: 0.5}),
        ("Days + (Days || Subject)", "Days + (Days | Subject)", {1: 1}),
        ("Days + (1 | Subject)", "Days + odd + (Days || Subject:odd)", {1: 0.5, 2: 0.5}),
        ("Days", "Days + (Days || Subject)", {1: 0.5, 2: 0.25}),
    ],
)
def test_a_variance_is_tested_at_its_boundary(small, large, mixture):
    found = fl.anova(model(small), model(large)).tidy().row(1, named=True)
    expected = sum(share * chi2.sf(found["statistic"], df) for df, share in mixture.items())
    assert found["df"] == max(mixture) and found["p_value"] == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_variance_of_zero_gains_nothing():
    data = {"Reaction": [1.0, 2, 6, 2, 3, 4, 0, 4, 5], "g": list("aaabbbccc"), "w": [1, 2, 1] * 3}
    found = fl.anova(model("1", data, weights="w"), model("(1 | g)", data, weights="w")).tidy()
    assert_columns(found, {"statistic": [None, 0], "p_value": [None, 1]})


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ("odd + (1 | Subject)", "Days + phase + (1 | Subject)"),
        ("(1 | phase)", "Days + (1 | Subject)"),
        ("(1 | Subject)", "Days + (1 | Subject:phase)"),
        ("(1 | Subject)", "Days + phase"),
        ("(Days | Subject)", "Days + phase + (Days || Subject)"),
        ("(1 | Subject)", "Days + (0 + Days | Subject)"),
    ],
)
def test_models_that_are_not_nested_are_refused(small, large):
    with refused("not nested"):
        fl.anova(model(small), model(large))


def test_other_data_are_refused():
    large = model("Days + (1 | Subject)")
    with refused("different rows"):
        fl.anova(model("(1 | Subject)", SLEEP[1:]), large)
    with refused("different responses"):
        fl.anova(model("(1 | Subject)", response="log(Reaction)"), large)
    with refused("different weights"):
        fl.anova(model("(1 | Subject)", weights="w"), large)
    with refused("not nested"):
        fl.anova(model("(1 | Subject)", SLEEP.with_columns(pl.col("Subject").shuffle(1))), large)
    with refused("different families"):
        fl.anova(fl.glm("Reaction ~ 1", SLEEP, family="gamma"), large)


@pytest.mark.parametrize("family", ["poisson", "quasipoisson", "gamma"])
def test_two_glms_have_the_test_of_the_analysis_of_deviance(family):
    small, large = (fl.glm(f"w ~ {right}", SLEEP, family=family) for right in ("Days", "Days + phase"))
    expected = large.anova().tidy().select("df", "statistic", "p_value").row(-1)
    assert fl.anova(small, large).tidy().select("df", "statistic", "p_value").row(-1) == pytest.approx(expected)


@pytest.mark.slow
def test_the_test_of_a_variance_keeps_its_level():
    random, groups = np.random.default_rng(1), np.repeat(np.arange(40), 4)
    samples = ({"Reaction": random.normal(size=160), "g": groups} for _ in range(300))
    p_values = np.array([fl.anova(model("1", data), model("(1 | g)", data)).tidy()["p_value"][1] for data in samples])
    assert np.mean(p_values < 0.2) == pytest.approx(
        0.2, abs=0.06
    )  # three standard errors; a plain chi-square gives 0.1


def test_a_test_of_fixed_terms_says_when_the_groups_are_few():
    small = model("(1 | Subject)")
    assert "only 18 levels of Subject" in words(fl.anova(small, model("odd + (1 | Subject)")))
    assert "only 18" not in words(fl.anova(model("1"), small))


@pytest.mark.parametrize(
    ("small", "large", "df"),
    [
        ("(1 | Subject/phase)", "(0 + phase | Subject)", 4),
        ("(1 | Subject/phase)", "(phase | Subject)", 4),
        ("(1 | Subject:phase)", "(0 + phase | Subject)", 5),
    ],
)
def test_equal_variances_of_subgroups_lie_within_free_ones_and_at_no_boundary(small, large, df):
    found = fl.anova(model(f"phase + {small}"), model(f"phase + {large}")).tidy().row(1, named=True)
    assert found["df"] == df and found["p_value"] == pytest.approx(chi2.sf(found["statistic"], df), rel=1e-9)


@pytest.mark.parametrize("large", ["(Days | Subject)", "(0 + phase | odd)"])
def test_subgroups_lie_within_no_term_that_lacks_them(large):
    with refused("not nested"):
        fl.anova(model("(1 | Subject:phase)"), model(f"Days + {large}"))
