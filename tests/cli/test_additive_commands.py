import json

import pytest
from click.testing import CliRunner

import fitline as fl
from fitline.cli import command


def run(*arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


@pytest.mark.parametrize("formula", ["Ozone ~ Wind + s(Temp)", "Ozone ~ Wind + s(Temp) + (1 | Month)"])
@pytest.mark.parametrize("family", ["gaussian", "negative_binomial"])
def test_a_smooth_chooses_gam(formula, family, tmp_path):
    fit, saved = fl.gam(formula, fl.dataset("airquality"), family), str(tmp_path / "model.json")
    given = ("example:airquality", formula, "--family", family, "--json")
    found = json.loads(run("fit", *given, "--save", saved).stdout)
    assert found["smooths"] == fit.smooths().tidy().to_dicts()
    assert found["model"] == fit.glance().to_dicts()[0]
    assert [row["p_value"] for row in json.loads(run("anova", *given).stdout)] == list(fit.anova().tidy()["p_value"])
    predicted = run("predict", "example:airquality", "--model", saved, "--interval", "confidence", "--json")
    expected = fit.predict(fl.dataset("airquality"), "confidence")["upper"]
    assert [row["upper"] for row in json.loads(predicted.stdout)] == list(expected)


def test_other_types_of_anova_are_refused():
    found = run("anova", "example:airquality", "Ozone ~ s(Temp)", "--type", "3")
    assert found.exit_code == 2
    assert "type 2 only" in found.stderr
