import json

import numpy as np
import pytest
from click.testing import CliRunner

import fitline as fl
from fitline.analysis.check.adequacy import Adequacy
from fitline.analysis.check.finding import Finding
from fitline.analysis.check.trials import Trial
from fitline.cli import command

AIR = fl.dataset("airquality")
OZONE = ["check", "example:airquality", "Ozone ~ Temp"]


def rows(response, count=150, seed=0):
    rng = np.random.default_rng(seed)
    x, group = rng.uniform(1, 10, count), np.arange(count) % 15
    return {"y": response(x, group, rng), "x": x, "g": [f"g{one}" for one in group]}


def three_faults(x, group, rng):
    return np.exp(3 - 0.08 * (x - 5) ** 2 + rng.normal(0, 0.6, 15)[group] + rng.normal(0, 0.3, len(x)))


def two_heaps(x, _, rng):
    return x + rng.choice([-20, 20], len(x)) + rng.normal(size=len(x))


def run(*arguments):
    return CliRunner().invoke(command, list(arguments))


@pytest.mark.parametrize("formula", ["Ozone ~ Temp", "Ozone ~ Wind", "Ozone ~ Wind + Temp"])
def test_the_mended_model_is_its_code_and_passes_a_check_of_its_own(formula):
    check = fl.lm(formula, AIR).check()
    again = eval(check.mended.code, {"fl": fl, "data": AIR})
    assert dict(again.coef) == pytest.approx(dict(check.mended.fit.coef))
    assert again.check().concerns == []
    assert (check.mended.remaining, set(check.mended.cleared), check.nearest) == ((), set(check.concerns), None)
    assert "with_errors" not in check.mended.code and "rlm" not in check.mended.code
    ending = " ".join(str(check).partition("Mended model")[2].split())
    assert check.mended.code in ending and "chosen on these rows" in ending


def test_three_faults_are_mended_in_one_model():
    mended = fl.lm("y ~ x", rows(three_faults)).check(groups="g").mended
    assert "(1 | g)" in mended.code or "+ g" in mended.code
    assert ", then " in mended.description
    assert mended.fit.check(groups="g").concerns == []


def test_a_model_that_passes_is_its_own_mended_model():
    fit = fl.lm("y ~ x", rows(lambda x, _, rng: x + rng.normal(size=len(x))))
    check = fit.check()
    assert (check.mended.code, check.mended.cleared) == ('fl.lm("y ~ x", data)', ())
    assert "Mended" not in str(check)


def test_three_rows_do_not_pass_for_want_of_checks():
    assert fl.lm("y ~ x", {"x": [1, 2, 3], "y": [1, 3, 2]}).check().mended is None


def test_a_fault_that_nothing_treats_has_no_mended_model():
    check = fl.lm("y ~ x", rows(two_heaps)).check()
    assert (check.concerns, check.mended) == (["normality"], None)
    assert "No model was found" in str(check)


def test_the_nearest_miss_clears_what_it_can():
    check = fl.lm("y ~ x", rows(lambda x, g, rng: 3 * (x - 5) ** 2 + two_heaps(x, g, rng))).check()
    assert check.mended is None
    assert (check.nearest.cleared, check.nearest.remaining) == (("linearity",), ("normality",))
    assert check.nearest.code in str(check).partition("Nearest miss")[2]


def test_a_deferred_or_unchecked_concern_is_not_cleared():
    fit = fl.lm("Ozone ~ Temp", AIR)._fit
    concern = Finding("influence", "concern", "")
    unchecked = {"influence": concern.saying("not_checked", "")}
    assert Trial(fit, {"influence": concern.behind("", "")}).remaining == ("influence",)
    assert Trial(fit, unchecked, raised={"influence": concern}).remaining == ("influence",)
    assert Trial(fit, unchecked).remaining == ()


def test_remedies_that_fit_much_worse_are_not_offered():
    codes = [remedy.code for remedy in fl.lm("Ozone ~ Wind + Temp", AIR).check().remedies]
    assert codes and not any("1/Ozone" in code or '"poisson"' in code for code in codes)


def test_the_likelihood_is_that_of_the_response_itself():
    from scipy.stats import lognorm

    data = rows(three_faults, count=100_000)
    fit = fl.lm("log(y) ~ x", data)
    line = np.polyval(np.polyfit(data["x"], np.log(data["y"]), 1), data["x"])
    density = lognorm(np.std(np.log(data["y"]) - line), scale=np.exp(line)).logpdf(data["y"])
    found = Adequacy.of(fit._fit)
    assert found.deviance == pytest.approx(-2 * density.sum())
    assert found.error == pytest.approx(np.abs(data["y"] - np.exp(line)).mean())
    assert found.explained == pytest.approx(np.corrcoef(np.log(data["y"]), line)[0, 1] ** 2)


def test_a_model_found_on_a_sample_is_fitted_to_all_rows():
    data = rows(lambda x, _, rng: np.exp(0.3 * x + rng.normal(0, 0.3, len(x))), count=30_000)
    mended = fl.lm("y ~ x", data).check().mended
    assert mended.fit.glance()["nobs"][0] == 30_000
    assert mended.fit.check().concerns == []


def test_the_report_ends_with_the_mended_model(tmp_path):
    fl.lm("Ozone ~ Temp", AIR).report(tmp_path / "own.html")
    assert "chosen on these rows" in (tmp_path / "own.html").read_text().rpartition("<section")[2]


def test_the_command_writes_the_mended_models_report(tmp_path):
    mended = fl.lm("Ozone ~ Temp", AIR).check().mended
    assert run(*OZONE, "--mend", "-o", str(tmp_path / "report.html")).exit_code == 0
    page = (tmp_path / "report.html").read_text()
    assert f"<h1>{mended.fit.formula}</h1>" in page and "chosen on these rows, in place of Ozone ~ Temp" in page
    assert run(*OZONE, "--mend").stdout.startswith(mended.code)
    assert run(*OZONE, "--mend", "--strict").exit_code == 1
    found = json.loads(run(*OZONE, "--mend", "--json").stdout)
    assert (found["mended"]["code"], found["nearest"]) == (mended.code, None)
    assert found["findings"] == json.loads(run(*OZONE, "--json").stdout)


def test_the_command_writes_nothing_without_a_mended_model(tmp_path):
    import polars as pl

    pl.DataFrame(rows(two_heaps)).write_csv(tmp_path / "heaps.csv")
    arguments = ["check", str(tmp_path / "heaps.csv"), "y ~ x", "--mend"]
    result = run(*arguments, "-o", str(tmp_path / "report.html"))
    assert (result.exit_code, (tmp_path / "report.html").exists()) == (2, False)
    assert "no mended model" in result.stderr
    assert json.loads(run(*arguments, "--json").stdout)["mended"] is None
