"""A command's user reads the command's options, and a Python user reads Python's."""

import ast
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import fitline as fl
from fitline import spelling
from fitline.cli import command

AIR = "example:airquality"


def said(*arguments):
    return " ".join(CliRunner().invoke(command, list(map(str, arguments))).output.split())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["check", AIR, "Ozone ~ Temp"], "with --order or --groups."),
        (["means", AIR, "Ozone ~ Temp", "Temp"], "as in --at Temp=1,2."),
        (["slopes", "example:penguins", "body_mass ~ species", "species"], "with fitline means."),
        (["fit", AIR, "Ozone ~ Temp", "--family", "poisson"], "Use --family quasipoisson."),
        (["fit", AIR, "Ozone ~ Temp", "--errors", "cluster"], "as in --cluster plot."),
        (
            ["fit", AIR, "Ozone ~ Temp", "--errors", "HC3", "--profile"],
            "Leave out --profile, or profile the fit without --errors.",
        ),
        (["fit", AIR, "Ozone ~ Temp", "--level", "95"], "--level must be a share"),
        (["fit", AIR, "Ozone ~ Temp", "--ar1", "Day"], "name their column in --series."),
        (["fit", AIR, "Ozone ~ a * exp(b * Temp)", "--start", "a=1,b=0.05"], "--profile is more reliable"),
        (["anova", AIR, "Wind ~ Temp", "Wind ~ Day + Month"], "Use fitline compare instead."),
        (["cross-validate", AIR, "log(Ozone) ~ Temp"], "use --back-transform mean."),
        (["check", AIR, "Ozone ~ Temp", "--method", "tree"], "See fitline fit --pruning"),
        (["calibrate", AIR, "Ozone ~ Temp", "50", "--weights", "Wind"], "Pass --weight."),
    ],
)
def test_messages_name_the_commands_options(arguments, words):
    assert words in said(*arguments)


def test_calibrate_takes_the_weight_that_it_asks_for(air):
    read = fl.lm("Ozone ~ Temp", air, weights="Wind").calibrate([50.0], weight=4.0)
    assert said("calibrate", AIR, "Ozone ~ Temp", 50, "--weights", "Wind", "--weight", 4) == " ".join(str(read).split())


def test_python_keeps_its_spelling_after_a_command_that_failed(air):
    said("fit", AIR, "Ozone ~ Nothing")
    assert "with order= or groups=." in fl.lm("Ozone ~ Temp", air).check().findings["independence"].message


def test_an_option_that_the_command_lacks_is_named_with_its_home():
    with spelling.in_command("plot", {"plot": {"--zeros"}, "means": {"--at"}}):
        assert spelling.option("zeros", "~ 1") == "--zeros '~ 1'"
        assert spelling.option("at") == "fitline means --at"
        assert spelling.option("ax") == "ax= in Python"


def test_a_report_keeps_the_users_text_and_the_python_lines(air, tmp_path):
    air.rename({"Temp": "groups="}).write_csv(tmp_path / "air.csv")
    said("report", tmp_path / "air.csv", "Ozone ~ `groups=`", "--family", "poisson", "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<h1>Ozone ~ `groups=`</h1>" in page
    assert "Use --family quasipoisson" in page
    assert "family=&#34;poisson&#34;" in page


def test_no_message_spells_an_option_by_itself():
    flags = {flag for one in command.commands.values() for option in one.params for flag in option.opts}
    names = "|".join(flag[2:].replace("-", "_") for flag in flags if flag.startswith("--"))
    calls = "|".join(name.replace("-", "_") for name in command.commands)
    python = re.compile(rf" ({names})=|\b({calls}|plot_diagnostics|pruning)\(\)|confint\(|without with_errors")
    found = {
        (path.name, text)
        for path in Path(fl.__file__).parent.rglob("*.py")
        for text in _texts(ast.parse(path.read_text()))
        if " " in text and not text.startswith(", ") and python.search(text)
    }
    # These write a formula's own arguments, or answer what only Python can ask.
    excused = {"additive.py", "files.py", "grid.py", "submodels.py", "reproduce.py", "spelling.py"}
    assert [one for one in found if one[0] not in excused] == []


def _texts(tree):
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings)
    return [node.value for node in constants if isinstance(node.value, str)]
