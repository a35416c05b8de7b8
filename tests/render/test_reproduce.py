"""The report's lines of Python and R, run on awkward files, give the report's fit."""

import html
import os
import re
import shlex
import shutil
import subprocess
from contextlib import chdir
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from awkward_files import study, write_files
from click.testing import CliRunner
from helpers import refused

import fitline as fl
from fitline.cli import command
from fitline.render.reproduce import python_lines, r_lines

pytestmark = pytest.mark.filterwarnings("ignore:.*overdispersed:fitline.FitlineWarning")

ODD = "-it's $HOME `a` [1].csv"
HEIGHT, DBH, KIND, PLOT = "`height (m)`", "`-dbh 1.3`", "`tree's kind`", "`Plot #`"
SEARCHED = 2e-3  # of a standard error: R's optimizers stop at about this distance from the optimum


class Case(NamedTuple):
    kind: str
    formula: str
    file: str = "semicolons.csv"
    options: dict = {}  # noqa: RUF012
    reading: dict = {}  # noqa: RUF012
    errors: dict = {}  # noqa: RUF012


def line(formula, file="plain.csv", **reading):
    return Case("lm", formula, file, reading=reading)


def model(kind, formula, file="semicolons.csv", **options):
    return Case(kind, formula, file, options)


def with_errors(kind, **options):
    return Case("lm", "y ~ x + z", "plain.csv", errors={"kind": kind, **options})


USUAL = "y ~ x + z + g"
FILES = ["plain", "semicolons", "quoted", "row names", "titled", "dashes", "padded", "marked", "clean"]
CASES = {
    **{name: line(USUAL, f"{name}.csv") for name in FILES},
    "example": line("body_mass ~ flipper_len * species + sex", "example:penguins"),
    "codes": line(USUAL, "codes.csv", na=-999),
    "dates": line("y ~ x + day"),
    "days first": line("y ~ x + day", "days first.csv", date_format="%d/%m/%Y"),
    "capitals": line(USUAL, "capitals.csv", na="?"),
    "headless": line("V1 ~ V2 + V4", "headless.txt", header=False, separator="tab"),
    "numbered": line("y ~ x + plot", "numbered.csv", as_text="plot"),
    "encoding": line(USUAL, "polish.csv", encoding="cp1250"),
    "packed": line(USUAL, "packed.csv.gz"),
    "glob": line(USUAL, "part *.csv", na=-9),
    "workbook": line("y ~ x + g + day", "book.xlsx"),
    "sheet": line(USUAL, "book.xlsx", sheet=2),
    "labelled": line("y ~ x + factor(w)", "labelled.sav"),
    "labelled and numeric": line("y ~ x:w + factor(w, ref='mid')", "labelled.sav"),
    "codes of labels": line("y ~ x:as.numeric(w) + I(w == 2) + I(w %in% c('high', 'none'))", "labelled.sav"),
    "typed": line("y ~ x + g + wet + moment + spent", "typed.parquet"),
    "odd names": line(f"{HEIGHT} ~ {DBH} * {KIND} + `if` + Höhe", ODD),
    "odd label": line(f"{HEIGHT} ~ I({KIND} == '+N')", ODD),
    "dot": line("y ~ . - day", "row names.csv"),
    "centred": line("y ~ center(x) * center(z) + I((x - mean(z))**2)"),
    "references": line("y ~ factor(g, ref='oak') + factor(plot, ref=10) + wet"),
    "number and factor": line("y ~ x:w + factor(w, ref=2)"),
    "conversions": line("y ~ tolower(fate) + as.character(plot) + I(x > 3 || z > 5) + log(x, 2)"),
    "bases": line("y ~ poly(z, 2) + ns(x, 3) + scale(big) + g"),
    "habits": line("np.log(y) ~ C(g, Treatment('oak')) + as.factor(w) + np.square(x) + pmin(z, 5) + pmax(x, z, 4)"),
    "cut": line("y ~ cut(x, [0, 3, 6, np.inf]) + cut(z, 3, labels=c('low', 'mid', 'High')) + center(big)"),
    "ifelse": line("y ~ g + ifelse(x > 7, 'Far', fate) + fate:ifelse(wet, z, 0) + center(x)"),
    "compared": line("y ~ I(day > '2021-04-15') + I(g %in% c('oak', 'ash')) + I(plot %in% 2:5)"),
    "subset": model("lm", "y ~ poly(x, 2) + g + factor(plot)", "plain.csv", subset="g != 'ash' & plot > 3"),
    "subset by date": model("gam", "y ~ g + s(x)", subset="day < '2021-06-01' & !is.na(z)"),
    "large integers": line("y ~ I(big * big)"),
    "weights": model("lm", "y ~ x + offset(z)", weights="1/x**2"),
    "zero weights": model("lm", "y ~ bs(x, 4)", weights="x < 8 & g != 'ash'"),
    "HC3": with_errors("HC3"),
    "CR1": with_errors("CR1", by="plot"),
    "CR2": with_errors("cluster", by="plot"),
    "HAC": with_errors("HAC", lags=3, order="day"),
    "glm errors": Case("glm", "count ~ x + z", options={"family": "poisson"}, errors={"kind": "CR1", "by": "plot"}),
    "nls errors": Case("nls", "rate ~ a * z^b", options={"weights": "w"}, errors={"kind": "CR1", "by": "plot"}),
    "nls HC3": Case("nls", "rate ~ a * x^b", errors={"kind": "HC3"}),
    "two labels": model("glm", "fate ~ x + g", family="binomial"),
    "logical": model("glm", "wet ~ x", "plain.csv", family="binomial", link="probit"),
    "trials": model("glm", "cbind(alive, dead) ~ x + g", family="quasibinomial", weights="w"),
    "firth": model("glm", "fate ~ x + g", family="binomial", firth=True),
    "poisson": model("glm", "count ~ x + offset(log(w))", family="poisson"),
    "gamma": model("glm", "rate ~ x + g", family="gamma", link="log"),
    "negative binomial": model("glm", "count ~ x + g", family="negative_binomial"),
    "zeros": model("glm", "sparse ~ x + g + offset(log(w))", family="poisson", zeros="~ center(z)"),
    "weighted zeros": model("glm", "sparse ~ x", family="negative_binomial", zeros="~ g", weights="w"),
    "lmer": model("lmer", f"{HEIGHT} ~ {DBH} + {KIND} + (1 | {PLOT})", ODD, weights="w"),
    "nested": model("lmer", "yield ~ nitro + Variety + (1 | Block/Variety)", "example:oats", reml=False),
    "slope by date": model("lmer", "y ~ day + (0 + center(day) | plot)"),
    "double bar": model("lmer", "Reaction ~ Days + (Days || Subject)", "example:sleepstudy"),
    "glmer": model("glmer", "cbind(alive, dead) ~ x + g + (1 | plot)", family="binomial"),
    "glmer counts": model("glmer", "count ~ x + offset(log(w)) + (1 | plot)", family="negative_binomial"),
    "gam": model("gam", f"{HEIGHT} ~ {KIND} + s({DBH}, by={KIND}, k=5) + (1 | {PLOT})", ODD),
    "gam dates": model("gam", "count ~ g + s(day, k=5) + s(center(x)) + offset(log(w))", family="poisson"),
    "gam cycle": model("gam", "y ~ wet + s(plot, bs='cc', period=12, k=6) + s(x, by=wet, k=5)", weights="w"),
    "nls": model("nls", f"rate ~ Vm[{KIND}] * {DBH} / (K + {DBH})", ODD, weights="w"),
    "nls bounds": model("nls", "rate ~ SSmicmen(x, Vm, K)", lower={"K": 1}),
    "nls variance": model("nls", f"rate ~ SSmicmen({DBH}, Vm[{KIND}], K)", ODD, variance=f"power({DBH})"),
    "gls": model("gls", f"{HEIGHT} ~ {DBH} + {KIND}", ODD, variance=f"by({KIND})", ar1="if", groups="Plot #"),
    "gls bases": model("gls", "y ~ center(x) + poly(z, 2) + factor(g, ref='oak')", ar1="day"),
    "gls offset": model("gls", "y ~ x + offset(z)", variance="power(x)", reml=False),
    "rlm": model("rlm", USUAL, weights="w"),
    "rlm offset": model("rlm", "y ~ x + offset(z)"),
    "ridge": model("ridge", USUAL, penalty=20),
    "ridge offset": model("ridge", "y ~ x + g + offset(z)", penalty=20),
    "ridge weights": model("ridge", USUAL, penalty=20, weights="w"),
    "ridge on one": model("ridge", "y ~ x"),
    "pcr": model("pcr", USUAL, components=2),
    "pcr weights": model("pcr", "y ~ x + g + offset(z)", components=2, weights="w"),
    "sma": model("sma", f"log(rate) ~ log({DBH})", ODD),
    "deming": model("deming", "y ~ x", "plain.csv", variance_ratio=2),
    "tree": model("tree", f"{HEIGHT} ~ {DBH} + {KIND} + Höhe + `if`", ODD, cp=0.005, weights="w"),
    "pruned tree": model("tree", "y ~ x + g + factor(w) + wet", "typed.parquet", ordered="g"),
}

RUNNER = """
numbers <- function(fit, last) {
  if (inherits(last, "coeftest")) return(last[, 2])
  if (inherits(last, "coef_test_clubSandwich")) return(last$SE)
  if (inherits(fit, "rpart")) return(sort(fit$frame$yval[fit$frame$var == "<leaf>"]))
  if (inherits(fit, "merMod")) return(lme4::fixef(fit))
  if (inherits(fit, "glmmTMB")) return(glmmTMB::fixef(fit)$cond)
  if (inherits(fit, "gam")) return(summary(fit)$p.coeff)
  if (inherits(fit, "sma")) return(coef(fit))
  if (isS4(fit)) return(fit@para[, "EST"])
  coef(fit)
}
invisible(Sys.setlocale("LC_COLLATE", "C"))
for (script in Sys.glob("*.R")) {
  own <- new.env()
  answer <- tryCatch({
    last <- source(script, local = own)$value
    sprintf("%.17g", numbers(own$fit, last))
  }, packageNotFoundError = function(error) paste("lacks", error$package), error = conditionMessage)
  writeLines(answer, sub("R$", "out", script))
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    write_files(folder)
    return folder


def fitted(case, folder):
    data = case.file if case.file.startswith("example:") else str(folder / case.file)
    fit = getattr(fl, case.kind)(case.formula, fl.scan(data, **case.reading) if case.reading else data, **case.options)
    return fit.with_errors(**case.errors) if case.errors else fit


@pytest.fixture(scope="module")
def fits(folder):
    return {name: fitted(case, folder) for name, case in CASES.items()}


def run_command(lines):
    """The file that the lines' command writes, if they have one."""
    for text in re.findall(r"^# fitline (.*)$", lines, re.MULTILINE):
        result = CliRunner().invoke(command, shlex.split(text))
        assert result.exit_code == 0, result.output
        return shlex.split(text)[-1]
    return None


@pytest.fixture(scope="module")
def from_r(fits, folder, tmp_path_factory):
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    work = tmp_path_factory.mktemp("reader")
    shutil.copytree(folder, work, dirs_exist_ok=True)
    with chdir(work):
        for name, fit in fits.items():
            lines = r_lines(fit._fit)
            if written := run_command(lines):  # each case keeps its own
                (work / written).rename(work / f"{name}.table")
                shutil.copy(folder / "clean.csv", work)
                lines = lines.replace(f'read.csv("{written}"', f'read.csv("{name}.table"')
            (work / f"{name}.R").write_text(lines, encoding="utf-8")
        (work / "runner").write_text(RUNNER)
        subprocess.run(["Rscript", "runner"], check=True, capture_output=True, env=os.environ | {"LC_ALL": "C.UTF-8"})
    return {name: (work / f"{name}.out").read_text(encoding="utf-8") for name in fits}


@pytest.mark.parametrize("name", CASES)
def test_the_r_lines_give_the_fit(name, fits, from_r):
    if from_r[name].startswith("lacks"):
        pytest.skip(f"R {from_r[name]}")
    case, table, found = CASES[name], fits[name].tidy(), np.array(from_r[name].splitlines(), float)
    if case.errors:
        assert found == pytest.approx(table["std_error"].to_numpy(), rel=1e-8 if case.kind == "lm" else SEARCHED)
    elif case.kind == "tree":
        assert len(found) > 2
        assert found == pytest.approx(table["estimate"].sort().to_numpy(), rel=1e-8)
    elif case.kind in ("lm", "ridge", "pcr", "sma", "deming"):
        assert found == pytest.approx(table["estimate"].to_numpy(), rel=1e-7)
    else:
        table = table.filter(~pl.col("term").str.starts_with("s("))
        assert (found - table["estimate"].to_numpy()) / table["std_error"].to_numpy() == pytest.approx(0, abs=SEARCHED)


@pytest.mark.parametrize("name", CASES)
def test_the_python_lines_give_the_fit(name, fits, folder):
    lines, names = python_lines(fits[name]._fit), {}
    assert folder.name not in lines + r_lines(fits[name]._fit)
    with chdir(folder):
        exec(lines.partition("\nprint(")[0], names)
    assert names["fit"].tidy().equals(fits[name].tidy())


def test_only_a_file_that_r_reads_as_we_do_needs_no_command(fits):
    direct = {name for name in [*FILES, "dates", "codes", "example"] if "fitline" not in r_lines(fits[name]._fit)}
    assert direct == {"plain", "quoted"}


def test_the_page_keeps_the_options_of_its_check(folder, tmp_path, capsys):
    page = tmp_path / "report.html"
    options = ["--na", "?", "--groups", "plot", "--order", "day", "--level", "0.9", "-o", str(page)]
    assert CliRunner().invoke(command, ["report", str(folder / "capitals.csv"), "y ~ x + z", *options]).exit_code == 0
    text = page.read_text(encoding="utf-8")
    python, r = (
        html.unescape(re.search(rf"In {one}</h3>\s*<pre.*?>(.*?)</pre>", text, re.S)[1]) for one in ("Python", "R")
    )
    with chdir(folder):
        exec(python, {})
    expected = fl.lm("y ~ x + z", study())
    printed = capsys.readouterr().out
    assert str(expected.check(order="day", groups="plot")) in printed
    assert str(expected.confint(0.9)) in printed
    assert "# fitline clean capitals.csv --na '?' --column x --column z --column y -o clean.csv" in r.splitlines()


@pytest.mark.skipif(not shutil.which("bash"), reason="needs a shell")
def test_a_name_with_a_line_break_stays_one_word_of_one_comment():
    name = "girth\nit's \\ $(cm)"
    fit = fl.lm("y ~ .", study().select("y", pl.col("x").alias(name)))
    lines = r_lines(fit._fit).splitlines()
    assert lines[2].startswith("data <- read.csv(")
    shown = subprocess.run(
        ["bash", "-c", f"printf '%s|' {lines[1].removeprefix('# ')}"], capture_output=True, text=True
    )
    assert shown.stdout == f"fitline|clean|table.csv|--column|{name}|--column|y|-o|clean.csv|"


def test_clean_writes_the_whole_table_and_never_over_its_input(folder, tmp_path):
    titled, output = str(folder / "titled.csv"), tmp_path / "table.csv"
    result = CliRunner().invoke(command, ["clean", titled, "-o", str(output)])
    assert "(a summary)" in result.stderr
    assert pl.read_csv(output, try_parse_dates=True).equals(study().select("y", "x", "z", "g", "plot", "day"))
    assert "is the input" in CliRunner().invoke(command, ["clean", titled, "-o", titled]).stderr


def test_scan_refuses_what_is_no_file_or_option():
    with refused("no option 'seperator'", "separator"):
        fl.scan("plots.csv", seperator=";")
    with refused("path or pattern"):
        fl.scan(study())
