"""The report and the table of models with random effects."""

import html
import re

import polars as pl

import fitline as fl

SLEEP, FORMULA = fl.dataset("sleepstudy"), "Reaction ~ Days + (Days | Subject)"


def test_a_report_has_the_variances_and_the_methods(tmp_path):
    data = SLEEP.with_columns(Subject=pl.format("<b>{}", "Subject"), note=pl.lit("confidential"))
    data.write_csv(tmp_path / "sleep.csv")
    fl.lmer(FORMULA, tmp_path / "sleep.csv").report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>308" not in page and "confidential" not in page and str(tmp_path) not in page
    for part in "24.74", "5.922", "Days by Subject", "18 levels of Subject", "(REML)", "Analysis of variance":
        assert part in page
    assert f"lmerTest::lmer({FORMULA}, data = data)" in html.unescape(page)


def test_a_table_has_the_groups_deviations_and_counts():
    text = str(fl.table(fl.lm("Reaction ~ Days", SLEEP), fl.lmer(FORMULA, SLEEP)))
    for row in r"SD of \(Intercept\) by Subject +24.7", "SD of Days by Subject +5.92", "Levels of Subject +18":
        assert re.search(row, text)
