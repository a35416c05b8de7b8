import json

import pytest
from click.testing import CliRunner

import fitline as fl
from fitline.cli import command

FORMULA, AIR = "log(Ozone) ~ Temp", fl.dataset("airquality")
FIT = fl.lm(FORMULA, AIR)


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def test_cross_validate(tmp_path):
    options = ["--folds", 3, "--groups", "Day", "--seed", 4, "--plot", tmp_path / "held.png", "--json"]
    found = run("cross-validate", "example:airquality", FORMULA, *options)
    assert json.loads(found.stdout) == FIT.cross_validate(3, "Day", 4).tidy().to_dicts()
    assert (tmp_path / "held.png").read_bytes().startswith(b"\x89PNG")


def test_new_rows_for_a_fitted_or_a_saved_model(tmp_path):
    FIT.save(saved := tmp_path / "fit.json")
    AIR[:20].write_csv(new := tmp_path / "new.csv")
    for model in ["example:airquality", FORMULA], ["--model", saved]:
        [scores] = json.loads(run("score", *model, new, "--json").stdout)
        assert scores == pytest.approx(FIT.score(AIR[:20]).tidy().to_dicts()[0])
        rows = json.loads(run("augment", *model, new, "--json").stdout)
        assert [row[".resid"] for row in rows] == pytest.approx(FIT.augment(AIR[:20])[".resid"].to_list())


def test_refusals():
    assert "file of new rows" in run("score", "example:airquality", FORMULA).stderr
    assert "folds must be" in run("cross-validate", "example:airquality", FORMULA, "--folds", "ten").stderr
