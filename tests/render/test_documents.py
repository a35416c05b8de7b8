"""Equations, tables, reports and explanations."""

import shutil
import subprocess
from xml.etree import ElementTree

import docx
import numpy as np
import polars as pl
import pytest
from helpers import refused, words

import fitline as fl

AWKWARD = ["</script>", "$a_b$", "5% & up", "_under \\x{", "[δ] *|"]


@pytest.fixture(scope="module")
def awkward():
    rng = np.random.default_rng(0)
    data = {"$y_1$": rng.normal(size=40), "<b>x</b>": rng.normal(size=40), "g": AWKWARD * 8, "secret": ["zebra"] * 40}
    return fl.lm("`$y_1$` ~ `<b>x</b>` + g", data)


def test_equation(air):
    fit = fl.lm("Ozone ~ Temp", air)
    assert fit.equation() == "Ozone = -147.0 + 2.429 × Temp"
    assert fit.equation("latex", 3) == r"\mbox{Ozone} = -147 + 2.43 \times \mbox{Temp}"


def test_table(air):
    table = fl.table(fl.lm("Ozone ~ Temp", air), fl.glm("Ozone ~ Wind", air, "quasipoisson"), names=["A", "B"])
    assert "Temp 2.43*** (0.233)" in words(table)
    assert "| Observations | 116 | 116 |" in table.to_markdown()
    assert "B: a generalized linear model (quasipoisson family, log link)" in words(table)


def test_labels_stay_text_in_pages_and_figures(awkward, tmp_path):
    awkward.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert page.count("</script>") == 1
    assert "<b>" not in page + awkward.summary()._repr_html_() + fl.table(awkward).to_markdown().replace("\\<", "")
    assert "zebra" not in page
    assert "secret" not in page
    drawings = [ElementTree.fromstring(f"<svg{part.split('</svg>')[0]}</svg>") for part in page.split("<svg")[1:]]
    assert {*AWKWARD, "$y_1$"} <= set(drawings[0].itertext())


def test_word_table(awkward, tmp_path):
    fl.table(awkward).save(tmp_path / "table.docx")
    assert "g5% & up" in [cell.text for cell in docx.Document(tmp_path / "table.docx").tables[0].columns[0].cells]


def test_a_wide_word_table_keeps_each_number_on_one_line(tmp_path):
    fl.lm("body_mass ~ flipper_len * species", fl.dataset("penguins")).anova().save(tmp_path / "t.docx")
    file = docx.Document(tmp_path / "t.docx")
    [table], [page] = file.tables, file.sections
    assert sum(column.width for column in table.columns) <= page.page_width - page.left_margin - page.right_margin
    if shutil.which("soffice") and shutil.which("pdftotext"):
        profile = f"-env:UserInstallation={tmp_path.as_uri()}/profile"
        subprocess.run(["soffice", profile, "--headless", "--convert-to", "pdf", "t.docx"], cwd=tmp_path, check=True)
        shown = subprocess.check_output(["pdftotext", "t.pdf", "-"], cwd=tmp_path, text=True).split()
        assert {word for row in table.rows for cell in row.cells for word in cell.text.split()} <= set(shown)


def test_latex(awkward, tmp_path):
    table = fl.table(awkward, level=0.9).to_latex()
    assert r"g5\% \& up" in table
    assert r"\textless{}b\textgreater{}" in table
    if shutil.which("pdflatex"):
        body = f"{table}\n\n{awkward.summary().to_latex()}\n\n${awkward.equation('latex')}$"
        (tmp_path / "t.tex").write_text(
            rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
        )
        assert subprocess.run(["pdflatex", "-interaction=batchmode", "t.tex"], cwd=tmp_path).returncode == 0


def test_output_never_replaces_the_input(air, tmp_path):
    air.write_csv(path := tmp_path / "air.txt")
    fit = fl.lm("Ozone ~ Temp", path)
    for write in fit.report, fit.save, fit.explore, fit.summary().save:
        with refused("is the input"):
            write(path)
    assert pl.read_csv(path).equals(air)
    assert list(tmp_path.iterdir()) == [path]


def test_the_report_names_the_file_but_not_its_folder(air, tmp_path):
    air.write_csv(tmp_path / "air.csv")
    fl.lm("Ozone ~ Temp", tmp_path / "air.csv").report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "air.csv" in page
    assert tmp_path.name not in page


def test_a_report_takes_any_script(air, tmp_path):
    fl.lm("オゾン ~ Temp", air.rename({"Ozone": "オゾン"})).report(tmp_path / "report.html")
    assert ">オゾン</text>" in (tmp_path / "report.html").read_text("utf-8")


def test_explanation():
    text = words(fl.lm("wing ~ age", "example:sparrows").explain())
    assert "slope = Sxy / Sxx = 70.800 / 262.00 = 0.27023" in text  # Zar, Biostatistical Analysis, example 17.2
    assert "mean x = 10.000 mean y = 3.4154" in text
    assert "observed value minus the fitted" in text
    assert "not comparable" in words(fl.lm("wing ~ 0 + age", "example:sparrows").explain())
