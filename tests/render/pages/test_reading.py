"""The report as it is read: by pointing, on a phone and on paper."""

import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import fitline as fl
from fitline.cli import command

LONG = "mean_annual_temperature_of_the_growing_season_at_two_metres"
KINDS = ["lm", "glm", "lmer", "gam", "tree"]
# The texts of the page's numbers, with a sign or the other end of an interval, that lie on more than one line.
BROKEN = r"""() => {
  const number = /(p [=<] |[-−+] ?)?\d+([.,]\d+)*(e[-+]\d+)?%?( to [-−]?\d+([.,]\d+)*(e[-+]\d+)?%?)?/g;
  const broken = [];
  for (const block of document.querySelectorAll("p, td, h1, h3, pre")) {
    const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT), letters = [];
    while (walker.nextNode()) {
      for (let at = 0; at < walker.currentNode.length; at++) letters.push([walker.currentNode, at]);
    }
    for (const found of block.textContent.matchAll(number)) {
      const range = new Range(), [node, last] = letters[found.index + found[0].length - 1];
      range.setStart(...letters[found.index]);
      range.setEnd(node, last + 1);
      const tops = [...range.getClientRects()].filter((box) => box.width).map((box) => box.top);
      if (Math.max(...tops) - Math.min(...tops) > 5 && found[0].length <= 30) broken.push(found[0]);
    }
  }
  return broken;
}"""
OUT_OF_VIEW = """() => [...document.querySelectorAll("td")].filter((cell) => {
  const box = cell.getBoundingClientRect();
  return cell.textContent && (!box.width || box.right > cell.closest(".table").getBoundingClientRect().right + 1);
}).map((cell) => cell.textContent)"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """With long names, and numbers that have signs, exponents and thousands."""
    folder, random = tmp_path_factory.mktemp("reports"), np.random.default_rng(1)
    x, plot = random.uniform(0, 4e6, 96), np.repeat(np.arange(12), 8)
    soil = np.tile(["podzol_on_glacial_outwash_sand", "brown_earth", "peat"], 32)
    depth = random.uniform(0, 1, 96)
    mass = 4e4 - 9e3 * depth - 2e-3 * x + random.normal(0, 2e3, 12)[plot] + random.normal(0, 2e3, 96)
    data = {LONG: x, "soil": soil, "depth": depth, "plot": plot, "mass": mass, "n": random.poisson(np.exp(3 - x / 3e6))}
    fits = {
        "lm": fl.lm(f"log(mass) ~ {LONG} * soil + depth", data),
        "glm": fl.glm(f"n ~ {LONG} + soil", data, family="poisson"),
        "lmer": fl.lmer(f"mass ~ {LONG} + soil + (1 | plot)", data),
        "gam": fl.gam(f"mass ~ s({LONG}) + depth", data),
        "tree": fl.tree(f"mass ~ {LONG} + depth", data, cp=0.05),
    }
    for kind, fit in fits.items():
        fit.report(folder / f"{kind}.html")
    return {kind: (folder / f"{kind}.html").as_uri() for kind in fits}


def tip_at(page, row, figure="#plot figure"):
    target = page.locator(figure).first
    target.scroll_into_view_if_needed()
    x, y, *_ = target.evaluate("(one, row) => JSON.parse(one.dataset.spots).find((spot) => spot[2] == row)", row)
    box = target.locator("svg").bounding_box()
    page.mouse.move(box["x"] + x * box["width"] / 1000, box["y"] + y * box["height"] / 1000)
    return page.inner_text("#tip")


def opened(page, fit, folder):
    fit.report(folder / "report.html")
    page.goto((folder / "report.html").as_uri())


@pytest.mark.parametrize("response", ["body_mass", "log(body_mass)"])
def test_pointing_shows_the_observed_value(page, tmp_path, response):
    penguins = fl.dataset("penguins")
    row = penguins["body_mass"].arg_max() + 1
    opened(page, fl.lm(f"{response} ~ flipper_len + bill_len", penguins), tmp_path)
    assert tip_at(page, row) == f"Row {row} · body_mass 6,300"
    assert tip_at(page, row, "#linearity figure").startswith(f"Row {row} · body_mass 6,300 · ")


def test_pointing_shows_both_counts_of_a_share(page, tmp_path):
    data = {"dose": [1, 2, 3, 4, 5], "dead": [1, 4, 9, 13, 18], "alive": [19, 16, 11, 7, 2]}
    opened(page, fl.glm("cbind(dead, alive) ~ dose", data, family="binomial"), tmp_path)
    assert tip_at(page, 4) == "Row 4 · dead 13, alive 7"


def test_pointing_shows_the_line_of_the_file(page, tmp_path):
    lines = ["Survey of 2024", "", "x,y,note", "1,2.5,a", '2,4.25,"two', 'lines"', "3,,b", "", "4,8.125,c", "5,9,d"]
    (tmp_path / "plots.csv").write_text("\n".join([*lines, "6,13,e", ""]))
    opened(page, fl.lm("y ~ x", tmp_path / "plots.csv"), tmp_path)
    assert tip_at(page, 2) == "Row 2 (line 5) · y 4.25"
    assert tip_at(page, 4) == "Row 4 (line 9) · y 8.125"


def test_pointing_names_each_file_without_its_folder(page, tmp_path):
    import openpyxl

    (tmp_path / "a.csv").write_text("x,y\n1,2\n2,5\n3,5.5\n")
    book = openpyxl.Workbook()
    for row in ["Second visit"], [], ["x", "y"], [4, 9], [5, 9.5], [6, 40]:
        book.active.append(row)
    book.save(tmp_path / "b.xlsx")
    pl.DataFrame({"x": [7, 8], "y": [14.0, 17.0]}).write_parquet(tmp_path / "c.parquet")
    opened(page, fl.lm("y ~ x", [tmp_path / name for name in ("a.csv", "b.xlsx", "c.parquet")]), tmp_path)
    assert tip_at(page, 3) == "Row 3 (line 4 of a.csv) · y 5.5"
    assert tip_at(page, 6) == "Row 6 (sheet row 6 of b.xlsx) · y 40"
    assert tip_at(page, 8) == "Row 8 (row 2 of c.parquet) · y 17"
    assert "sheet row 6 of b.xlsx" in page.inner_text("#unusual")


@pytest.mark.parametrize("kind", KINDS)
def test_on_a_phone_every_cell_is_in_view(page, reports, kind):
    page.goto(reports[kind])
    for width in 390, 320:
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate(OUT_OF_VIEW) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(BROKEN) == []


@pytest.mark.parametrize("kind", KINDS)
def test_in_print_no_number_breaks(page, reports, kind):
    page.goto(reports[kind])
    page.emulate_media(media="print")
    for width in range(480, 800, 100):  # from A5 to Letter, so that the lines end in many places
        page.set_viewport_size({"width": width, "height": 1000})
        assert page.evaluate(BROKEN) == []
        assert page.evaluate(OUT_OF_VIEW) == []


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_a_pdf_holds_each_number_of_the_tables_whole(page, reports, tmp_path):
    page.goto(reports["lm"])
    page.pdf(path=tmp_path / "report.pdf", format="A4", margin=dict.fromkeys(["left", "right"], "2cm"))
    printed = subprocess.check_output(["pdftotext", "-layout", tmp_path / "report.pdf", "-"], text=True).split()
    cells = [text for text in page.locator("td").all_inner_texts() if re.fullmatch(r"<?-?\d[-\d.,e+]*", text)]
    assert len(cells) > 100
    assert set(cells) - set(printed) == set()


def test_each_sensitivity_table_has_a_heading(page, air, tmp_path):
    opened(page, fl.lm("Ozone ~ Temp + Wind", air), tmp_path)
    assert page.locator("#sensitivity h3:has(+ .table)").all_inner_texts() == ["Temp", "Wind"]
    assert page.locator("#sensitivity table").count() == 2


def test_a_glms_table_is_of_type_two(page, air, tmp_path):
    """Each term's deviance is then what its removal costs, wherever it stands in the formula."""
    fit = fl.glm("Ozone ~ Temp + Wind", air, family="poisson")
    cost = fl.glm("Ozone ~ Wind", air, family="poisson").glance()["deviance"] - fit.glance()["deviance"]
    opened(page, fit, tmp_path)
    assert "Type II" in page.inner_text("#anova")
    assert float(page.locator("#anova tbody td").nth(2).inner_text()) == pytest.approx(cost, abs=0.01)


def test_a_commands_report_names_the_commands_options(page, tmp_path):
    CliRunner().invoke(command, ["report", "example:sparrows", "wing ~ age", "-o", str(tmp_path / "report.html")])
    page.goto((tmp_path / "report.html").as_uri())
    assert "--order or --groups" in page.inner_text("#independence")
