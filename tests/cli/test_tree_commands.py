import json

import pytest
from click.testing import CliRunner

import fitline as fl
from fitline.cli import command

FORMULA = "Ozone ~ Temp + Wind"


def run(name, *options):
    return CliRunner().invoke(command, [name, "example:airquality", FORMULA, *options], catch_exceptions=False)


def test_fit_gives_the_librarys_numbers():
    fit = fl.tree(FORMULA, fl.dataset("airquality"), cp=0.02, min_leaf=5)
    assert json.loads(run("fit", "--cp", "0.02", "--min-leaf", "5", "--pruning", "--json").stdout) == {
        "leaves": fit.tidy().to_dicts(),
        "importance": fit.importance().tidy().to_dicts(),
        "model": fit.glance().to_dicts()[0],
        "pruning": fit.pruning().tidy().to_dicts(),
    }


@pytest.mark.parametrize("arguments", [["plot"], ["plot", "--pruning"], ["plot", "--importance"], ["report"]])
def test_pictures(arguments, tmp_path):
    path = tmp_path / ("tree.html" if arguments == ["report"] else "tree.svg")
    assert run(*arguments, "--method", "tree", "-o", str(path)).exit_code == 0
    assert "<svg" in path.read_text("utf-8")


@pytest.mark.parametrize(
    "arguments", [["check"], ["anova"], ["fit", "--profile"], ["report", "-o", "none.html", "--order", "Day"]]
)
def test_what_does_not_apply_is_refused(arguments):
    done = run(*arguments, "--method", "tree")
    assert done.exit_code == 2
    assert "does not apply to a regression tree" in done.stderr
