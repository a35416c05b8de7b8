"""The formula chooses a mixed model, in every command."""

import json

import pytest
from click.testing import CliRunner

import fitline as fl
from fitline.cli import command

FORMULA = "yield ~ nitro + Variety + (1 | Block/Variety)"
OATS = ("example:oats", FORMULA)
COUNTS = ("--family", "poisson")


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def table(*arguments):
    done = run(*arguments, "--json")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("options", "fitter"),
    [
        ((), fl.lmer),
        (["--ml"], lambda *given: fl.lmer(*given, reml=False)),
        (COUNTS, lambda *given: fl.glmer(*given, "poisson")),
    ],
)
def test_the_formula_and_the_options_choose_the_kind(options, fitter):
    found, expected = table("fit", *OATS, *options), fitter(FORMULA, fl.dataset("oats"))
    assert found["model"]["log_lik"] == expected.glance()["log_lik"][0]
    assert [row["std_error"] for row in found["coefficients"]] == expected.tidy()["std_error"].to_list()


@pytest.mark.parametrize("options", [(), COUNTS])
@pytest.mark.parametrize(
    "arguments",
    [
        ["fit", "--audit", "--profile"],
        ["anova", "--type", 2],
        ["anova", "yield ~ nitro * Variety + (1 | Block/Variety)"],
        ["table", "yield ~ nitro"],
        ["means", "Variety", "--pairs"],
        ["slopes", "nitro"],
        ["augment"],
        ["check"],
        ["plot", "-o", "plot.png"],
        ["report", "-o", "report.html"],
    ],
    ids=str,
)
def test_every_command_takes_random_terms(arguments, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = run(arguments[0], *OATS, *arguments[1:], *options)
    assert done.exit_code == 0, done.stderr
    assert done.stdout or list(tmp_path.iterdir())


def test_predict_for_known_groups_new_ones_and_the_population(tmp_path):
    sleep = ("example:sleepstudy", "Reaction ~ Days + (Days | Subject)")
    run("fit", *sleep, "--save", tmp_path / "model.json")
    for model in sleep, ("--model", tmp_path / "model.json"):
        rows = table("predict", *model, "--at", "Days=1", "--at", "Subject=308,Ann")
        assert [row["fit"] for row in rows] == pytest.approx([273.3299282, 261.8723908], 1e-5)  # lme4's
        assert [row["new_group"] for row in rows] == [False, True]
        assert table("predict", *model, "--at", "Days=1", "--no-random")[0]["fit"] == pytest.approx(261.8723908)
        assert "--no-random" in run("predict", *model, "--at", "Days=1").stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["fit", *OATS, "--method", "lm"], "lmer or glmer"),
        (["fit", *OATS, "--method", "glm", *COUNTS], "lmer or glmer"),
        (["fit", *OATS, "--method", "rlm"], "lmer or glmer"),
        (["fit", *OATS, "--method", "sma"], "lmer or glmer"),
        (["fit", "example:oats", "yield ~ a + b * nitro + (1 | Block)", "--method", "nls"], "lmer or glmer"),
        (["fit", *OATS, "--by", "Block"], "lmer or glmer"),
        (["explore", *OATS], "lmer or glmer"),
        (["fit", *OATS, "--ml", *COUNTS], "does not apply"),
        (["fit", *OATS, "--errors", "HC3"], "--errors does not apply to lmer"),
        (["fit", "example:oats", "yield ~ nitro", "--ml"], "--ml does not apply to lm"),
        (["anova", *OATS, "--total"], "--total"),
        (["sensitivity", *OATS], "does not apply"),
        (["calibrate", *OATS, 100], "does not apply"),
    ],
)
def test_refusals(arguments, words):
    done = run(*arguments)
    assert done.exit_code == 2
    assert words in done.stderr
