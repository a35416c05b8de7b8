"""Labels in tables, equations and reports, and a curve's equation as mathematics."""

import re
import shutil
import subprocess

import pytest
from click.testing import CliRunner
from plot_kinds import AIR, OF_AIR, OF_PENGUINS, groups, sleep

import fitline as fl
from fitline.cli import command
from fitline.design.formula.parser import parse_expression
from fitline.fit.labelling import UNLABELLED, Labelling
from fitline.render.mathematics import Mathematics

PARAMETERS = "a b0 beta_1 lambda Vmax Km Linf EC50 Asym mu.max".split()
TYPESET = {
    "a * x^b0": r"a \cdot {x}^{b_{0}}",
    "Vmax * x / (Km + x)": r"\frac{V_{\mathrm{max}} \cdot x}{K_{\mathrm{m}} + x}",
    "a / x * b0": r"\frac{a}{x} \cdot b_{0}",
    "a / x / b0": r"\frac{\frac{a}{x}}{b_{0}}",
    "a - (x - b0)": r"a - \left(x - b_{0}\right)",
    "Linf * (1 - exp(-lambda * t))": r"L_{\infty} \cdot \left(1 - \exp\left(-\lambda \cdot t\right)\right)",
    "(x / EC50)^(-beta_1)": r"{\left(\frac{x}{\mathrm{EC}_{50}}\right)}^{-\beta_{1}}",
    "x^a^2": r"{x}^{{a}^{2}}",
    "-x^2": r"-{x}^{2}",
    "Asym * sqrt(tree_age) + log(pi)": r"\mathrm{Asym} \cdot \sqrt{\mbox{tree\_age}} + \ln\left(\pi\right)",
    "mu.max[state] * I(x + 1)": r"\mu_{\mathrm{max},\mbox{\scriptsize state}} \cdot \left(x + 1\right)",
    "SSmicmen(x, a, Km)": r"\frac{a \cdot x}{K_{\mathrm{m}} + x}",
}


@pytest.mark.parametrize("text", TYPESET)
def test_a_curve_is_typeset(text):
    assert Mathematics(PARAMETERS, UNLABELLED).side(parse_expression(text)) == TYPESET[text]


def test_parameters_that_would_look_alike_keep_their_names():
    assert Mathematics(["b1", "b_1"], UNLABELLED).side(parse_expression("b1 + b_1")) == r"\mbox{b1} + \mbox{b\_1}"


def test_a_fitted_curve_has_labels_and_values():
    fit = fl.nls("y ~ alpha * exp(k * x)", {"x": [0, 1, 2, 3], "y": [2.0, 4.0, 8.0, 16.0]}, start={"alpha": 1, "k": 1})
    assert fit.equation("latex", 3, labels={"y": "Cost_$ (%)"}) == (
        r"\mbox{Cost\_\$ (\%)} = \alpha \cdot \exp\left(k \cdot x\right),\quad \alpha = 2.00,\quad k = 0.693"
    )
    assert fit.equation(digits=3, labels={"x": "Age"}) == "y = alpha * exp(k * Age), alpha = 2.00, k = 0.693"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_mathematics_compiles(tmp_path):
    body = "\n\n".join(f"${one}$" for one in TYPESET.values())
    (tmp_path / "a.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True)


def test_a_label_serves_inside_a_term_unless_that_has_its_own():
    fit = fl.lm("log(Ozone) ~ log(Temp) + I(Wind^2)", AIR)
    shown = fit.equation(labels=OF_AIR | {"I(Wind^2)": "Wind²"})
    assert shown.startswith("log(Ozone (parts per billion)) = ")
    assert "× log(Temperature (°F)) " in shown
    assert shown.endswith("× Wind²")


def test_only_names_are_replaced_and_only_once():
    labels = Labelling({"log": "Log", "a": "b", "b": "a", "ref": "R", "tree height": "H"})
    assert labels.term('log(log) + a:b + ab + factor(a, ref = "a") + sqrt(`tree height`)') == (
        'log(Log) + b:a + ab + factor(b, ref = "a") + sqrt(H)'
    )


def test_a_table_shows_labels_and_keeps_names_in_its_frame():
    table = fl.table(groups(), labels=OF_PENGUINS | {"speciesGentoo": "Gentoos"})
    for text in "Body mass (g)", "Species: Chinstrap", "Flipper length (mm) × Gentoos":
        assert text in str(table)
    assert "flipper_len" not in str(table)
    assert "flipper_len:speciesGentoo" in table.tidy()["term"]
    assert "SD of Nights by Driver" in str(fl.table(sleep(), labels={"Days": "Nights", "Subject": "Driver"}))


def section(page, name):
    return re.search(rf'<section id="{name}">.*?</section>', page, re.DOTALL)[0]


def test_a_report_has_the_labels_as_text_and_its_code_keeps_the_names(tmp_path):
    groups().report(path := tmp_path / "a.html", labels=OF_PENGUINS | {"flipper_len": "<i>Wing</i>"})
    page = path.read_text("utf-8")
    assert "<i>" not in page
    for name in "finding", "plot", "coefficients", "anova", "means", "sensitivity":
        assert "&lt;i&gt;Wing&lt;/i&gt;" in section(page, name), name
    for name in "plot", "coefficients", "anova", "means", "sensitivity":
        assert "flipper_len" not in section(page, name), name
    assert "flipper_len * species" in section(page, "methods")


@pytest.mark.parametrize(("options", "name"), [([], "coefficients"), (["--method", "tree"], "rules")])
def test_the_report_command_takes_labels(options, name, tmp_path):
    arguments = ["report", "example:airquality", "Ozone ~ Temp", "-o", str(path := tmp_path / "a.html"), *options]
    result = CliRunner().invoke(command, [*arguments, "--label", "Temp=Heat (°F)"])
    assert result.exit_code == 0, result.output
    assert "Heat (°F)" in section(path.read_text("utf-8"), name)
    assert "Temp" not in section(path.read_text("utf-8"), name)
