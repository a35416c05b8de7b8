import json

import pytest
from click.testing import CliRunner
from helpers import assert_columns

import fitline as fl
from fitline.cli import command

FORMULA = "log(body_mass) ~ species * flipper_len"


def run(*arguments):
    return CliRunner().invoke(command, [arguments[0], "example:penguins", FORMULA, *map(str, arguments[1:])])


@pytest.mark.parametrize(
    ("options", "asked"),
    [
        (["--adjust", "holm"], lambda found: found.pairs("holm")),
        (["--control", "Gentoo"], lambda found: found.pairs(control="Gentoo")),
        (["--letters", "--adjust", "none"], lambda found: found.letters("none")),
    ],
)
def test_the_commands_give_the_librarys_tables_and_plots(options, asked, tmp_path):
    fit = fl.lm(FORMULA, "example:penguins")
    for arguments, found in [
        (["means", "species"], fit.means("species")),
        (["slopes", "flipper_len", "--by", "species"], fit.slopes("flipper_len", "species")),
    ]:
        path = tmp_path / f"{arguments[0]}.svg"
        rows = json.loads(run(*arguments, *options, "--json", "--plot", path).stdout)
        assert_columns(asked(found).tidy(), {name: [row[name] for row in rows] for name in rows[0]})
        assert "<svg" in path.read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--letters", "--pairs"], "neither"), (["--control", "gentoo"], "Did you mean"), (["--plot", "a.gif"], ".png")],
)
def test_bad_options_are_refused(options, cause):
    done = run("means", "species", *options)
    assert done.exit_code == 2
    assert cause in done.stderr
