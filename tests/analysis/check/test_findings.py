"""What `check` and `sensitivity` say of data whose faults are known."""

import numpy as np
import polars as pl
import pytest
from helpers import assert_same_fit, refused, words
from scipy.signal import lfilter

import fitline as fl


def line(rows=100, seed=0, **changes):
    rng = np.random.default_rng(seed)
    x, error = rng.uniform(1, 10, rows), rng.normal(size=rows)
    columns = {"x": x, "y": 20 + x + error, "t": np.arange(rows), "plot": np.arange(rows) % 25}
    return pl.DataFrame(columns | {name: change(x, error, rng) for name, change in changes.items()})


@pytest.mark.parametrize(
    ("number", "concerns"), [(1, []), (2, ["linearity"]), (3, ["outliers", "influence"]), (4, ["influence"])]
)
def test_anscombe(number, concerns):
    assert fl.lm(f"y{number} ~ x{number}", "example:anscombe").check().concerns == concerns


def test_ozone(air):
    assert "Row 117 (t = 5.65)" in fl.lm("Ozone ~ Temp", air).check()["outliers"].message
    wind = fl.lm("Ozone ~ Wind", air).check()
    assert wind.concerns[0] == "linearity"
    assert (wind["normality"].verdict, "curve" in wind["normality"].message) == ("not_checked", True)
    assert wind["linearity"].remedies[0].fit.check()["linearity"].verdict == "ok"
    origin = fl.lm("Ozone ~ Temp - 1", air).check()["linearity"]
    assert "do not support a line through the origin" in origin.message
    assert origin.remedies[0].fit.formula == "Ozone ~ Temp"


def test_few_rows_are_admitted_and_independence_is_never_assumed():
    check = fl.lm("wing ~ age", "example:sparrows").check()
    assert check.concerns == []
    assert "only 13 rows" in check["normality"].message
    assert check["independence"].verdict == "not_checked"
    assert len(check.tidy()) == 7


FAULTS = {
    "curve": (lambda x, e, _: x**2 + 2 * e, "linearity", "poly(x, 2)"),
    "funnel": (lambda x, e, _: x + x * e, "constant_variance", 'weights="1/x'),
    "skew": (lambda x, e, rng: np.exp(0.01 * x + 0.6 * e), "normality", "log(y)"),
    "outlier": (lambda x, e, _: x + e + 9 * (np.arange(len(x)) == 40), "outliers", "rlm"),
    "serial": (lambda x, e, _: x + lfilter([1], [1, -0.7], e), "independence", "gls"),
    "yes or no": (lambda x, e, _: (x + 3 * e > 5).astype(int), "normality", 'family="binomial"'),
    "counts": (lambda x, e, rng: rng.poisson(np.exp(0.5 * x - 2)), "linearity", 'family="poisson"'),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_first_and_its_remedies_are_what_they_say(fault):
    response, assumption, code = FAULTS[fault]
    data = line(y=response)
    check = fl.lm("y ~ x", data).check(order="t")
    assert check.concerns[0] == assumption
    assert any(code in remedy.code for remedy in check[assumption].remedies)
    for remedy in check.remedies:
        assert_same_fit(eval(remedy.code, {"fl": fl, "data": data}), remedy.fit)
        again = remedy.fit.check(order="t").concerns
        assert set(again) <= set(remedy.remaining)
        assert not set(again) & set(remedy.cleared)


def test_a_curve_is_one_problem_not_three():
    data = line(y=lambda x, e, _: np.exp(x / 2) + e).sort("x").with_row_index("step")
    assert fl.lm("y ~ x", data).check(order="step").concerns == ["linearity"]


def test_groups_are_tested_and_clustered():
    data = line(y=lambda x, e, rng: x + e + 2 * rng.normal(size=25)[np.arange(100) % 25])
    for groups in "plot", data["plot"].to_list():
        *mixed, clustered = fl.lm("y ~ x", data).check(groups=groups)["independence"].remedies
        assert '.with_errors("cluster"' in clustered.code
        named = ['fl.lmer("y ~ x + (1 | plot)", data)'] if groups == "plot" else []
        assert [remedy.code for remedy in mixed] == named
    assert fl.lm("y ~ x", line()).check(groups="plot")["independence"].verdict == "ok"


def test_collinearity():
    years = fl.lm("y ~ year + I(year^2)", line(year=lambda x, *_: x + 2000)).check()["collinearity"]
    assert years.remedies[0].fit.formula == "y ~ center(year) + I(center(year)^2)"
    twins = fl.lm("y ~ x + z", line(z=lambda x, e, rng: x + 0.1 * rng.normal(size=100))).check()
    assert "ridge" in twins["collinearity"].remedies[0].code
    assert fl.lm("body_mass ~ flipper_len * species", "example:penguins").check().concerns == []


def test_when_nothing_works_it_says_so():
    data, both = line(300, z=lambda x, e, rng: rng.uniform(1, 10, 300), e=lambda x, e, _: e), pl.col("x") + pl.col("z")
    check = fl.lm("y ~ x + z", data.with_columns(y=3 * both + 3 * (0.8 * both).sin() + pl.col("e"))).check()
    assert (check.concerns, check.remedies) == (["linearity"], [])
    assert "Nothing that was tried" in words(check)


def test_many_rows_do_not_fail_on_trifles_but_keep_their_gross_errors():
    trifles = line(300_000, y=lambda x, e, _: x + 0.005 * x**2 + e * (1 + 0.01 * x) + 0.03 * e**2)
    fit = fl.lm("y ~ x", trifles)
    assert fit.assumption_tests()["p_value"][:3].max() < 1e-6
    assert fit.check(order="t").concerns == []
    check = fl.lm("y ~ x", trifles.with_columns(trifles["y"].clone().scatter(123_456, 500))).check()
    assert (check.concerns, check["outliers"].rows[0]) == (["outliers"], 123_457)
    assert "approximate" in words(check)


def test_overdispersion(air):
    finding = fl.glm("Ozone ~ Temp", air, "poisson").check()["constant_variance"]
    assert {remedy.fit._fit.family.name for remedy in finding.remedies} == {"quasipoisson", "negative_binomial"}


def test_later_results_notice_changed_data():
    data = {name: column.to_numpy(writable=True) for name, column in line(y=FAULTS["curve"][0]).to_dict().items()}
    fit = fl.lm("y ~ x", data)
    remedy, comparison = fit.check().remedies[0], fl.compare(fit, fl.lm("y ~ 1", data))
    assert len(comparison.plot().axes[0].get_legend().get_texts()) == 2
    data["y"][0] += 1
    for later in remedy.fit.residuals, comparison.plot:
        with refused("have changed"):
            later()


def test_a_name_with_a_full_stop_stays_whole_in_a_message():
    rng = np.random.default_rng(1)
    x, plot = rng.uniform(1, 9, 300), np.arange(300) // 10
    data = {"Avg. height": x, "Plot no. A": plot, "y": x + x * rng.normal(size=300)}
    uneven = fl.lm("y ~ `Avg. height`", data).with_errors("HC3").check()["constant_variance"]
    assert uneven.message.endswith("of `Avg. height` as at low ones, which these standard errors allow for.")
    data["y"] = x + rng.normal(size=30)[plot] + rng.normal(size=300)
    alike = fl.lm("y ~ `Avg. height`", data).with_errors("cluster", by="Plot no. A").check(groups="Plot no. A")
    assert alike["independence"].verdict == "ok"
    assert alike["independence"].message.startswith("Rows with the same Plot no. A have similar residuals")


@pytest.mark.parametrize(("power", "weights"), [(1, 'weights="1/x^2"'), (-1, 'weights="x^2"')])
def test_weights_follow_the_direction_of_the_funnel(power, weights):
    rng = np.random.default_rng(1)
    x = rng.uniform(1, 9, 300)
    found = fl.lm("y ~ x", {"x": x, "y": x - 5 + x**power * rng.normal(size=300)}).check()
    assert any(weights in remedy.code for remedy in found["constant_variance"].remedies)
