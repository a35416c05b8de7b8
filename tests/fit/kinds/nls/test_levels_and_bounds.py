"""Named curves, parameters for each level, bounds and tests: against R, and against the laws that they obey."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from helpers import assert_columns, refused, words

import fitline as fl
from fitline.cli import command
from fitline.render.reproduce import r_lines

R = json.loads((Path(__file__).parents[3] / "reference" / "curves.json").read_text())
ENZYME = pl.DataFrame(R["tables"]["enzyme"])
BOTH = "rate ~ SSmicmen(conc, Vm[state], K[state])"


@pytest.fixture(scope="module")
def both():
    return fl.nls(BOTH, ENZYME)


@pytest.mark.parametrize("case", R["fits"], ids=lambda case: case["formula"])
def test_curves_without_starts_are_those_of_r(case):
    found = fl.nls(case["formula"], R["tables"][case["data"]], **case["options"]).tidy()
    bounds = [value for side in case["options"].values() for value in side.values()]
    errors = np.where(np.isin(case["estimate"], bounds), np.nan, case["std_error"])
    assert_columns(found, {"estimate": case["estimate"], "std_error": errors.tolist()}, 1e-4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shared", [True, False])
def test_levels_that_lie_far_apart_are_found(seed, shared):
    x, level = np.tile(np.linspace(-12, 12, 25), 3), np.repeat([0, 1, 2], 25)
    ends = [0.0, 0.0, 0.0], [100.0, 100.0, 100.0]
    first, last = np.array(ends if shared else ([0.0, 90, 5], [100.0, 10, 40]))
    middle = np.array([-8.0, 0, 8])
    mean = first[level] + (last - first)[level] / (1 + np.exp((middle[level] - x) / 0.7))
    data = {"x": x, "g": level, "y": np.random.default_rng(seed).normal(mean, 1)}
    fit = fl.nls("y ~ SSfpl(x, A, B, mid[g], s)" if shared else "y ~ SSfpl(x, A[g], B[g], mid[g], s[g])", data)
    assert fit.glance()["deviance"][0] <= np.sum((data["y"] - mean) ** 2)
    assert [fit.coef[f"mid[{at}]"] for at in range(3)] == pytest.approx(middle, abs=0.3)
    assert all(value > 0 for name, value in fit.coef.items() if name.startswith("s"))


def test_many_rows_with_a_rare_level_give_the_fit_from_the_true_start():
    rng = np.random.default_rng(0)
    x, level = rng.uniform(0, 10, 60_000), rng.integers(0, 2, 60_000)
    x[:4], level[:4] = [3, 5, 7, 9], 2
    data = {"x": x, "g": level, "y": rng.normal(100 / (1 + np.exp(3 + level - x)), 1)}
    formula = "y ~ SSlogis(x, A[g], m[g], s)"
    assert fl.nls(formula, data).coef == pytest.approx(fl.nls(formula, data, {"A": 100, "m": 4, "s": 1}).coef)


@pytest.mark.parametrize("start", [{"Vm": 150, "K": 0.1}, {"Vm[treated]": 220}, {"Vm": 150, "Vm[treated]": 220}])
def test_a_start_serves_every_level_or_one(both, start):
    assert fl.nls(BOTH, ENZYME, start).coef == pytest.approx(both.coef, rel=1e-6)


def test_a_named_curve_keeps_its_parameter_beside_a_column_of_that_name(both):
    assert fl.nls(BOTH, ENZYME.with_columns(K=1.0, Vm=2.0)).coef == pytest.approx(both.coef)
    assert list(fl.nls("rate ~ SSmicmen(conc, Vm, K)", ENZYME.with_columns(K=1.0)).coef) == ["Vm", "K"]


def test_each_level_predicts_and_calibrates_as_it_would_alone(both):
    alone = fl.nls("rate ~ SSmicmen(conc, Vm, K)", ENZYME.filter(state="untreated"))
    new = {"conc": [0.3], "state": ["untreated"]}
    assert both.predict(new)["fit"][0] == pytest.approx(alone.predict(new)["fit"][0])
    read = both.calibrate([100, 120]).tidy()
    assert read["state"].to_list() == ["treated", "treated", "untreated", "untreated"]
    assert read["estimate"][2:].to_list() == pytest.approx(alone.calibrate([100, 120]).tidy()["estimate"].to_list())
    assert both.calibrate([100, 120], at={"state": "untreated"}).tidy().equals(read[2:])
    with refused("'other'"):
        both.predict({"conc": [1], "state": ["other"]})


def test_the_plot_has_a_curve_for_each_of_many_levels():
    [axes] = fl.nls("height ~ SSasymp(age, Asym[Seed], R0, lrc)", R["tables"]["pines"]).plot().axes
    assert sum(len(line.get_xdata()) >= 200 for line in axes.lines) == 14


def test_an_estimate_at_its_bound_has_a_profile_and_no_wald_test(tmp_path):
    fit = fl.nls("rate ~ Vm[state] * conc / (K + conc)", ENZYME, upper={"Vm": 200}, lower={"K": 0.045})
    table = fit.tidy().fill_null(np.nan)
    assert np.isnan(table.row(0)[2:]).all()
    assert table["conf_low"][2] == 0.045
    assert "Vm[treated] is at its bound, 200" in words(fit.summary())
    with refused("bound", "Vm[treated]"):
        fit.test("Vm[treated] = Vm[untreated]")
    low, high = fit.confint(method="profile").row(0)[1:]
    held = fl.nls(
        f"rate ~ ({low} * (state == 'treated') + V * (state != 'treated')) * conc / (K + conc)",
        ENZYME,
        lower={"K": 0.045},
    )
    gain = (held.glance()["deviance"][0] - fit.glance()["deviance"][0]) / fit.glance()["sigma"][0] ** 2
    assert (high, np.sqrt(gain)) == pytest.approx((200, 2.085963), rel=1e-5)  # qt(0.975, 20)
    fit.save(tmp_path / "curve.json")
    assert fl.load(tmp_path / "curve.json").tidy().equals(fit.tidy())
    lines = r_lines(fit._fit)
    assert 'data$state <- factor(data$state, c("treated", "untreated"))' in lines
    assert "Vm[factor(state)]" in lines
    assert 'algorithm = "port", lower = c(-Inf, -Inf, 0.045), upper = c(200, 200, Inf)' in lines


def test_bounds_that_are_not_reached_change_nothing(both):
    fit = fl.nls(BOTH, ENZYME, lower={"Vm": 0, "K": 0}, upper={"K": 5, "Vm": np.inf})
    assert_columns(fit.tidy(), both.tidy().to_dict(as_series=False), 1e-5)
    assert_columns(fit.confint(method="profile"), both.confint(method="profile").to_dict(as_series=False), 1e-5)


def test_hypotheses_are_those_of_car(both):
    joint = both.test("Vm[treated] = Vm[untreated]", "K[treated] = K[untreated]").tidy()
    assert joint["statistic"][0] == pytest.approx(R["joint"], rel=1e-4)
    as_ratio = both.test("Vm[treated] = Vm[untreated]", "K[treated] / K[untreated]")
    assert as_ratio.tidy()["statistic"][0] == pytest.approx(R["joint"], rel=1e-4)
    assert f"{R['ratio'][0]:.3f}" in words(as_ratio)
    ratio = both.test("K[treated] / K[untreated]").tidy()
    assert [ratio["estimate"][0], ratio["std_error"][0]] == pytest.approx(R["ratio"], rel=1e-4)
    assert ratio["p_value"][0] == pytest.approx(both.test("K[treated] = K[untreated]").tidy()["p_value"][0])


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize(
    "quantity",
    ["K[treated] / K[untreated]", "2 * K[treated] / (0.01 - Vm[treated])", "exp(K[treated])", "10^(-K[treated])"],
)
def test_the_limits_of_a_ratio_are_the_values_that_its_test_just_keeps(both, quantity, alternative):
    found = both.test(quantity, alternative=alternative).tidy().row(0, named=True)
    assert found["conf_low"] < found["estimate"] < found["conf_high"]
    for limit in {"two-sided": ["conf_low", "conf_high"], "less": ["conf_high"], "greater": ["conf_low"]}[alternative]:
        at_limit = both.test(f"{quantity} = {found[limit]}", alternative=alternative)
        assert at_limit.tidy()["p_value"][0] == pytest.approx(0.05)


def test_a_ratio_to_what_may_be_zero_is_unbounded(both):
    found = both.test("Vm[treated] / (K[treated] - K[untreated])").tidy()
    assert (found["conf_low"][0], found["conf_high"][0]) == (-np.inf, np.inf)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("rate ~ Vm[state] * conc / (Vm + conc)", {}, "wherever it stands"),
        ("rate ~ Vm[stat] * conc", {}, "'state'"),
        ("rate ~ Vm[1] * conc", {}, "Brackets hold one column"),
        ("rate ~ SSmicmen(conc, Vm)", {}, "takes x, Vm and K"),
        (BOTH, {"start": {"Vm[treatd]": 1}}, "Vm[treated]"),
        (BOTH, {"lower": {"k": 0}}, "no such parameter"),
        (BOTH, {"lower": [0, 0]}, "lower must give a number"),
        (BOTH, {"lower": {"K": 1}, "upper": {"K": 1}}, "write the number in its place"),
        (BOTH, {"lower": {"K": 1}, "start": {"K": 0.5}}, "outside its bounds"),
    ],
)
def test_mistakes_are_named(formula, options, message):
    with refused(message):
        fl.nls(formula, ENZYME, **options)


@pytest.mark.parametrize("term", ["conc[state]", "SSmicmen(conc, conc, conc)"])
def test_other_kinds_refuse_the_shorthand(term):
    with refused("nls"):
        fl.lm(f"rate ~ {term}", ENZYME)
    with refused("nls"):
        fl.lm("rate ~ conc", ENZYME, weights=f"1 / {term}")


def test_the_command_takes_the_curve_its_bounds_and_a_ratio(tmp_path):
    ENZYME.write_csv(path := tmp_path / "enzyme.csv")

    def run(name, *arguments):
        return json.loads(CliRunner().invoke(command, [name, str(path), BOTH, *arguments, "--json"]).stdout)

    assert run("test", "K[treated] / K[untreated]")[0]["estimate"] == pytest.approx(R["ratio"][0], rel=1e-4)
    assert run("fit", "--upper", "Vm[treated]=200")["coefficients"][0]["estimate"] == 200
    assert [row["state"] for row in run("calibrate", "100", "--at", "state=treated")] == ["treated"]


def test_each_level_is_extrapolated_beyond_its_own_rows(tmp_path):
    lost = (pl.col("state") == "untreated") & (pl.col("conc") > 0.2)
    fit = fl.nls(BOTH, ENZYME.with_columns(rate=pl.when(~lost).then("rate")))
    fit.save(tmp_path / "curve.json")
    new = {"conc": [0.1, 0.12, 1, 1.2], "state": ["untreated", "untreated", "treated", "treated"]}
    for model in (fit, fl.load(tmp_path / "curve.json")):
        assert model.predict(new)["extrapolated"].to_list() == [False, True, False, True]
        read = model.calibrate([115]).tidy()
        assert 0.1 < read["estimate"][1] < 1
        assert read["extrapolated"].to_list() == [False, True]


def test_a_line_for_each_level_is_calibrated_within_its_own_standards():
    data = ENZYME.filter((pl.col("state") == "treated") | (pl.col("conc") < 0.2))
    assert fl.lm("rate ~ log(conc) * state", data).calibrate([130]).tidy()["extrapolated"].to_list() == [False, True]


def test_r_lines_and_methods_of_levels_and_bounds_with_an_estimated_spread():
    fit = fl.nls("rate ~ SSmicmen(conc, Vm[state], K)", ENZYME, variance="power(conc)", lower={"K": 0})._fit
    lines = r_lines(fit)
    assert "params = list(Vm ~ factor(state) - 1, K ~ 1), start = c(" in lines
    assert "Vm[" not in lines
    assert "port" not in lines
    assert fit.method().endswith("keeping K at least 0")


def test_a_level_with_fewer_rows_than_parameters_is_named():
    thin = pl.concat([ENZYME, ENZYME[:1].with_columns(state=pl.lit("boiled"))])
    with pytest.raises(fl.FitlineError, match=r"Vm\[boiled\] and K\[boiled\]: state boiled has only 1 row"):
        fl.nls(BOTH, thin)
    assert fl.nls("rate ~ SSmicmen(conc, Vm[state], K)", thin).glance()["nobs"].item() == len(thin)


def test_a_curve_that_is_linear_in_crossed_levels_is_the_linear_model():
    rng = np.random.default_rng(3)
    g, h, x = rng.integers(0, 9, 300), rng.integers(0, 7, 300), rng.normal(size=300)
    data = pl.DataFrame({"g": g, "h": h, "x": x, "y": g + h * x + rng.normal(size=300), "w": rng.uniform(1, 3, 300)})
    curve = fl.nls("y ~ a[g] + b[h] * x", data, weights="w").tidy()
    line = fl.lm("y ~ 0 + factor(g) + factor(h):x", data, weights="w").tidy()
    for name in "estimate", "std_error":
        assert curve[name].to_numpy() == pytest.approx(line[name].to_numpy(), rel=1e-9)
