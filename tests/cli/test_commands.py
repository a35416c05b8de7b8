import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from helpers import R, assert_columns

import fitline as fl
from fitline.cli import command

OZONE = ("example:airquality", "Ozone ~ Temp")


def run(*arguments, input=None):
    return CliRunner().invoke(command, list(map(str, arguments)), input=input, catch_exceptions=False)


def test_the_module_prints_the_summary_of_a_csv(air, tmp_path):
    air.write_csv(tmp_path / "air[1].csv")
    arguments = [sys.executable, "-m", "fitline", "fit", "air[1].csv", "Ozone ~ Temp"]
    done = subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert "Temp           2.4287     0.2331  10.418  < 2e-16 ***" in done.stdout
    assert done.stderr == ""


def test_fit_as_json_has_null_for_missing_values():
    found = json.loads(run("fit", "example:airquality", "Ozone ~ Temp + I(2*Temp)", "--json").stdout)
    assert [row["estimate"] for row in found["coefficients"]] == pytest.approx(
        [*R["models"][0]["tidy"]["estimate"], None]
    )
    assert found["model"]["nobs"] == 116


def test_predict_at_values_and_from_a_file(air, tmp_path):
    (tmp_path / "new.csv").write_text("Temp\n70\n80\n")
    expected = fl.lm("Ozone ~ Temp", air).predict({"Temp": [70, 80]}, "prediction")["lower"].to_list()
    for new in ["--at", "Temp=70,80"], ["--at", "Temp=70", "--at", "Temp=80"], [tmp_path / "new.csv"]:
        rows = json.loads(run("predict", *OZONE, *new, "--interval", "prediction", "--json").stdout)
        assert [(row["Temp"], row["lower"]) for row in rows] == list(zip([70, 80], expected, strict=True))


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["--version"], f"fitline {fl.__version__}"),
        (["examples"], "Zar"),
        (["fit", *OZONE, "--level", "0.9"], "90% confidence"),
        (["anova", *OZONE, "--total"], "Total     115 125143"),
        (["anova", *OZONE, "Ozone ~ Temp + Wind"], "21.223 1.08e-05"),
        (["predict", *OZONE, "--at", "Temp=80"], "47.30077"),
        (["cor", "example:iris"], "-0.1176"),
        (["cor", "example:iris", "Sepal.Length", "Sepal.Width"], "p-value = 0.1519"),
    ],
)
def test_commands(arguments, text):
    done = run(*arguments)
    assert (done.exit_code, done.stderr) == (0, "")
    assert text in done.stdout


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["fit", "example:airquality", "Ozone ~ Tmp"], "'Temp'"),
        (["fit", "absent.csv", "y ~ x"], "absent.csv"),
        (["fit", *OZONE, "--level", "95"], "0.95"),
        (["predict", *OZONE], "--at"),
        (["predict", *OZONE, "--at", "Tmp=80"], "'Temp'"),
        (["predict", *OZONE, "--at", "Temp=hot"], "Temp"),
    ],
)
def test_errors_go_to_standard_error(arguments, text):
    done = run(*arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert text in done.stderr


def test_standard_input_with_reading_options():
    text = "x;y\n1;2,5\n2;-9\n3;6,5\n4;8,5\n"
    found = json.loads(run("fit", "-", "y ~ x", "--na", "-9", "--json", "--audit", input=text).stdout)
    assert [row["estimate"] for row in found["coefficients"]] == pytest.approx([0.5, 2])
    assert found["audit"][0]["rows"] == [2]
    assert "-9 to 8.5" in run("describe", "-", input=text).stdout


def test_written_text_stays_text_and_the_input_is_safe(tmp_path):
    (data := tmp_path / "data.csv").write_text(text := "g,y\n=1+1,-1\n=1+1,-3\nb,2\nb,3\n")
    assert run("predict", data, "y ~ g", data, "-o", tmp_path / "out.csv").exit_code == 0
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith("'=1+1,-1,-2")
    assert run("predict", data, "y ~ g", "--at", "g=b", "-o", data).exit_code == 2
    assert data.read_text() == text
    assert len(list(tmp_path.iterdir())) == 2


PENGUINS = ("example:penguins", "body_mass ~ flipper_len * species")


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["fit", *OZONE, "--family", "poisson"], "rate ratio"),
        (["fit", *OZONE, "--method", "rlm"], "Weighted down"),
        (["fit", *OZONE, "--cluster", "Month"], "clustered by Month"),
        (["fit", *OZONE, "--by", "Month"], "in 5 groups by Month"),
        (["fit", *OZONE, "--explain"], "Sxy / Sxx"),
        (["fit", OZONE[0], "Ozone ~ a * exp(b * Temp)", "--start", "a=1,b=0.05"], "Parameters:"),
        (["check", *OZONE, "--groups", "Month"], "Row 117"),
        (["sensitivity", *OZONE], "The conclusion holds"),
        (["table", *OZONE, "Ozone ~ Wind", "--format", "latex"], "\\toprule"),
        (["compare", *OZONE, "log(Ozone) ~ Temp"], "scale of Ozone"),
        (["means", *PENGUINS, "species", "--at", "flipper_len=200", "--pairs"], "Adelie - Gentoo"),
        (["slopes", *PENGUINS, "flipper_len", "--by", "species", "--json"], '"species": "Gentoo"'),
        (["calibrate", "example:sparrows", "wing ~ age", "3"], "8.463"),
        (["augment", *OZONE], "Day,.fitted,.resid"),
    ],
)
def test_further_commands(arguments, text):
    done = run(*arguments)
    assert done.exit_code == 0, done.stderr
    assert text in done.stdout


def test_strict_check_and_stray_options():
    assert run("check", *OZONE, "--strict").exit_code == 1
    assert run("check", "example:sparrows", "wing ~ age", "--strict").exit_code == 0
    for stray in ["--method", "rlm", "--family", "poisson"], ["--method", "sma", "--weights", "Day"]:
        assert "does not apply" in run("fit", *OZONE, *stray).stderr


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_plot_formats(tmp_path, suffix, start):
    assert run("plot", *OZONE, "--which", "qq", "-o", tmp_path / f"qq.{suffix}").exit_code == 0
    assert (tmp_path / f"qq.{suffix}").read_bytes().startswith(start)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_rows_stream_from_several_files_and_a_saved_model(tmp_path, air, suffix):
    for number, part in enumerate(air.iter_slices(60)):
        part.write_csv(tmp_path / f"part{number}.csv")
    parts, out, fit = tmp_path / "part*.csv", tmp_path / f"out.{suffix}", fl.lm(OZONE[1], air)
    assert run("fit", parts, OZONE[1], "--save", tmp_path / "model.json").exit_code == 0
    assert (
        run("predict", "--model", tmp_path / "model.json", parts, "--interval", "prediction", "-o", out).exit_code == 0
    )
    assert_columns(
        fl.read(out), {"Day": air["Day"].to_list(), "upper": fit.predict(air, "prediction")["upper"].to_list()}
    )
    assert run("augment", parts, OZONE[1], "-o", out).exit_code == 0
    assert_columns(fl.read(out), fit.augment().to_dict(as_series=False))


def test_an_interrupt_ends_cleanly_and_leaves_no_file(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("fitline.analysis.diagnostics.measures.augmented", interrupt)
    done = run("augment", *OZONE, "-o", tmp_path / "out.csv")
    assert (done.exit_code, done.stderr, list(tmp_path.iterdir())) == (130, "Interrupted.\n", [])
