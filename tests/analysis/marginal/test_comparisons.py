import json
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, refused, words
from hypothesis import given, settings
from hypothesis import strategies as st
from mixed_results import OATS, example

import fitline as fl

R = json.loads((Path(__file__).parents[2] / "reference" / "comparisons.json").read_text())
AIR = example("airquality").cast(pl.Float64, strict=False).with_columns(pl.col("Month").cast(int))
AIR = AIR.with_columns(hot=pl.when(pl.col("Temp") > 78).then(pl.lit("yes")).otherwise(pl.lit("no")))
ONE_EMPTY = {"g": list("aaabbbcccddd"), "y": [0, 0, 0, 3, 4, 5, 4, 5, 6, 20, 25, 22]}


def months(response, fitter=fl.lm, **options):
    return fitter(f"{response} ~ factor(Month)", AIR, **options).means("Month")


def crossed():
    return fl.lm("Wind ~ factor(Month) * hot", AIR).means("Month", by="hot")


@pytest.mark.parametrize("adjust", R["adjusted"])
def test_each_adjustment_is_emmeans_within_each_family(adjust):
    assert_columns(crossed().pairs(adjust).tidy(), R["adjusted"][adjust], 1e-6)


WITH_CONTROL = {
    "plain": lambda: months("Ozone"),
    "covariates": lambda: fl.lm("Ozone ~ factor(Month) + Temp + Wind", AIR).means("Month"),
    "slopes": lambda: fl.lm("Ozone ~ factor(Month) * Temp", AIR).slopes("Temp", by="Month"),
    "counts": lambda: fl.glm("Day ~ factor(Month) + Temp", AIR, "poisson").means("Month"),
}


@pytest.mark.parametrize("case", WITH_CONTROL)
def test_dunnetts_adjustment_is_the_multivariate_t(case):
    found, expected = WITH_CONTROL[case]().pairs(control=6).tidy(), R["control"][case]
    assert found["contrast"].to_list() == ["5 - 6", "7 - 6", "8 - 6", "9 - 6"]
    assert_columns(found, {"estimate": expected["estimate"]}, 1e-6)
    # Independent groups take quadrature, and R's own error shows. With covariates, Sobol points give four decimals.
    error = 3e-5 if case in ("plain", "slopes") else 1e-4
    assert found["p_value"].to_list() == pytest.approx(expected["p_value"], abs=error)
    assert ((found["conf_high"] - np.array(expected["conf_high"])) / found["std_error"]).abs().max() < 2e-4


def test_a_mixed_model_agrees_with_emmeans_within_its_simulation_error():
    found = fl.lmer("yield ~ factor(nitro) + (1 | Block/Variety)", OATS).means("nitro").pairs(control=0).tidy()
    assert found["p_value"].to_list() == pytest.approx(R["mixed"]["p_value"], abs=1e-3)
    assert_columns(found, {"conf_high": R["mixed"]["conf_high"]}, 3e-3)


def test_the_control_serves_each_family_and_may_be_a_cell():
    fit = fl.lm("Wind ~ factor(Month) * hot", AIR)
    alone = fit.means("Month", at={"hot": "yes"}).pairs(control="9").tidy()
    assert_columns(crossed().pairs(control=9).tidy()[4:], alone.to_dict(as_series=False))
    cells = fit.means(["Month", "hot"])
    assert cells.pairs(control=(9, "no")).tidy().equals(cells.pairs(control="no 9").tidy())
    plain = crossed().pairs("none", control=9).tidy()["p_value"]
    assert_columns(crossed().pairs("bonferroni", control=9).tidy(), {"p_value": np.minimum(4 * plain, 1)})


def test_bad_choices_are_refused():
    means = months("Ozone")
    with refused("control", "Month", "'5'"):
        means.pairs(control="May")
    with refused("control="):
        means.pairs("dunnett")
    with refused("holm", "sidak"):
        means.pairs("sidak")
    with refused("holm", "dunnett"):
        means.letters("dunnett")


@pytest.mark.parametrize(
    ("case", "response", "family"),
    [
        *(("logged", name, None) for name in ("log(Ozone)", "log10(Ozone)", "log2(Ozone / 7)", "I(1 - log(Ozone))")),
        ("counts", "Ozone", "poisson"),
        ("odds", "I(Wind > 10)", "binomial"),
    ],
)
def test_ratios_are_emmeans_in_any_base(case, response, family):
    means, expected = months(response, fl.glm, family=family) if family else months(response), R["ratios"][case]
    names = {"ratio": "estimate", "ratio_low": "conf_low", "ratio_high": "conf_high"}
    assert_columns(means.pairs().tidy(), {name: expected[own] for name, own in names.items()}, 1e-5)


def test_there_is_no_ratio_where_a_difference_stands_for_none():
    others = [months(name) for name in ("Ozone", "log1p(Ozone)", "log(Ozone + 0.01)", "sqrt(Ozone)", "log(log(Temp))")]
    others.append(months("I(Wind > 10)", fl.glm, family="binomial", link="probit"))
    others.append(fl.lm("log(Ozone) ~ factor(Month) * Temp", AIR).slopes("Temp", by="Month"))
    assert ["ratio" in one.pairs().tidy().columns for one in others] == [False] * 7


def test_letters_are_multcomps():
    assert months("Temp").letters().tidy()["letters"].to_list() == R["letters"]


@settings(max_examples=40, deadline=None)
@given(st.integers(2, 9), st.sampled_from(["tukey", "holm", "bonferroni", "none"]), st.integers(0, 2**32 - 1))
def test_levels_share_a_letter_exactly_when_they_do_not_differ(count, adjust, seed):
    rng = np.random.default_rng(seed)
    cell = np.repeat(np.arange(2 * count), rng.choice([2, 3, 30], 2 * count))
    data = {"g": cell // 2, "h": cell % 2, "y": rng.normal(rng.normal(size=2 * count)[cell])}
    means = fl.lm("y ~ factor(g) * factor(h)", data).means("g", by="h", level=0.9)
    letters = {(h, g): set(own) for h, g, own in means.letters(adjust).tidy()["h", "g", "letters"].rows()}
    for h, contrast, p_value in means.pairs(adjust).tidy()["h", "contrast", "p_value"].rows():
        first, second = contrast.split(" - ")
        assert bool(letters[h, first] & letters[h, second]) == (p_value >= 0.1)


@pytest.mark.parametrize(("count", "split"), [(40, set), (70, lambda text: set(text.split()))])
def test_letters_do_not_run_out(count, split):
    g = np.repeat(np.arange(count), 2)
    means = fl.lm("y ~ factor(g)", {"g": g, "y": 5 * g + np.tile([-1, 1], count)}).means("g")
    letters = list(map(split, means.letters().tidy()["letters"]))
    assert len(set.union(*letters)) == count - 1
    assert [bool(a & b) for a, b in combinations(letters, 2)] == (means.pairs().tidy()["p_value"] >= 0.05).to_list()


@pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")
def test_a_level_without_a_test_has_no_letters_and_costs_no_adjustment():
    means = fl.glm("y ~ g", ONE_EMPTY, "poisson").means("g")
    assert means.letters().tidy()["letters"].to_list() == [None, "a", "a", "b"]
    assert "has no letters" in words(means.letters())
    assert means.letters().plot()._repr_png_()
    rest = fl.glm("y ~ g", {name: values[3:] for name, values in ONE_EMPTY.items()}, "poisson").means("g")
    for options in {"control": "b"}, {"adjust": "holm"}:
        expected = rest.pairs(**options).tidy()["p_value"]
        assert_columns(means.pairs(**options).tidy()[-len(expected) :], {"p_value": expected}, 1e-6)
    assert means.pairs(control="a").tidy()["p_value"].null_count() == 3


def test_the_plot_shows_each_letter_at_its_interval():
    result = months("log(Ozone)").letters()
    [ax], table = result.plot().axes, result.tidy()
    assert [(text.get_text(), text.xy[0]) for text in ax.texts] == table["letters", "response_high"].rows()


def test_with_by_the_plot_has_a_line_for_each_family():
    result = crossed().letters()
    [ax], table = result.plot().axes, result.tidy()
    assert [label.get_text() for label in ax.get_xticklabels()] == list("56789")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["no", "yes"]
    lines = [line.get_ydata() for line in ax.lines if line.get_linestyle() == "-"]
    assert np.concatenate(lines).tolist() == table["estimate"].to_list()
    assert [text.get_text() for text in ax.texts] == table["letters"].to_list()


EXPOSED = {"g": list("aaabbbccc"), "area": [1, 2, 6] * 3, "y": [1, 3, 7, 2, 5, 13, 4, 6, 20]}


def caption(figure):
    return " ".join(" ".join(text.get_text() for text in figure.texts).split())


def test_plots_state_the_exposure_and_the_adjustment():
    means = fl.glm("y ~ g + offset(log(area))", EXPOSED, "poisson").means("g")
    assert "Taken at area = 3.000." in caption(means.plot())
    assert "Taken at area = 3.000." in caption(means.letters().plot())
    assert "intervals have Dunnett's adjustment for 2 tests" in caption(means.pairs(control="a").plot())
    assert "intervals have Bonferroni's adjustment for 3 tests" in caption(means.pairs("holm").plot())


def test_a_saved_model_asks_for_the_exposure(tmp_path):
    fl.glm("y ~ g + offset(log(area))", EXPOSED, "poisson").save(tmp_path / "fit.json")
    saved = fl.load(tmp_path / "fit.json")
    with refused("give a value for area"):
        saved.means("g")
    assert saved.means("g", at={"area": 1}).tidy()["response"].to_list() == pytest.approx([11 / 9, 20 / 9, 30 / 9])
