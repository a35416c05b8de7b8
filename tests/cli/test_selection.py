"""The commands that choose among models."""

import json

import pytest
from click.testing import CliRunner
from selection_results import DATA, R

import fitline as fl
from fitline.cli import command


@pytest.fixture
def column(tmp_path):
    DATA.write_csv(path := tmp_path / "data.csv")

    def run(name, verb, *arguments):
        result = CliRunner().invoke(command, [verb, str(path), *arguments, "--json"], catch_exceptions=False)
        return [row[name] for row in json.loads(result.stdout)]

    return run


def test_select_ranks_keeps_and_saves(column, tmp_path):
    assert column("aicc", "select", "y ~ x * f", "--weights", "w") == pytest.approx(R["select_lm"])
    models = column("model", "select", "y ~ x + z", "--keep", "z", "--save", str(tmp_path / "best.json"))
    assert models == [fl.load(tmp_path / "best.json").formula, "y ~ z"]


def test_terms_are_tested(column):
    dropped = column("statistic", "drop1", "count ~ x * f + z", "--family", "poisson")
    assert dropped == pytest.approx(R["drop_glm"]["statistic"])
    typed = column("statistic", "anova", "count ~ x * f + z + offset(log(w) / 40)", "--family=poisson", "--type=3")
    assert typed == pytest.approx(R["poisson"]["3"]["statistic"])


def test_compare_takes_names(column):
    assert column("model", "compare", "y ~ x", "log(y) ~ x", "--name", "line", "--name", "log") == ["line", "log"]
