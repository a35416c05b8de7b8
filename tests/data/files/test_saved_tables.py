"""A file as people save it gives the clean table's fit, or a message that names the cause."""

import datetime as dt
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlwt
from helpers import assert_same_fit, refused, words

import fitline as fl
from fitline.data.files import delimited, workbook

SITES = ["east", "west"] * 6
LENGTHS = [9.7, 18.0, 49.1, 37.0, 12.5, 22.4, 43.6, 30.8, 15.2, 27.9, 28.7, 37.3]
MASSES = [1158.49, 1522.37, 2441.38, 2117.46, 980.5, 1700.25, 2210.0, 1890.75, 1399.9, 1850.5, 1867.1, 2125.52]
CLEAN = pl.DataFrame({"site": SITES, "length": LENGTHS, "mass": MASSES})
FORMULA = "mass ~ length + site"
HEADER = "site,length,mass\n"


def body(row="{0},{1},{2}", rows=slice(None)):
    return "".join(row.format(*values) + "\n" for values in CLEAN[rows].rows())


def summary_row(label, statistic, rows=slice(None), digits=2):
    return f"{label},{statistic(LENGTHS[rows]):.{digits}f},{statistic(MASSES[rows]):.{digits}f}\n"


def european(text):
    return text.translate(str.maketrans(",.|", ".,;"))


TEXT = HEADER + body()
FIRST, SECOND = slice(6), slice(6, None)
SAME = {
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": ("Größe à 20 °C\n" + TEXT).encode("cp1252"),
    "cr": TEXT.replace("\n", "\r"),
    "mixed line ends": TEXT.replace("\n", "\r", 3).replace("\n", "\r\n", 3),
    "no last line end": TEXT.strip(),
    "gzip": gzip.compress(TEXT.encode()),
    "sep line": "sep=|\n" + TEXT.replace(",", "|"),
    "decimal commas": european(TEXT.replace(",", "|")),
    "quoted decimal commas": HEADER + body('{0}|"{1}"|"{2}"').replace(".", ",").replace("|", ","),
    "thousands": HEADER + body('{0},{1},"{2:,}"'),
    "thousands points": european("site|length|mass\n" + body("{0}|{1}|{2:,}")),
    "thousands spaces": "site;length;mass\n" + body("{0};{1};{2:,}").replace(",", "\u00a0").replace(".", ","),
    "exponents": HEADER + body("{0},{1:E},{2:+e}"),
    "padding": " SITE , Length ,mass \n" + body(" {0}\u00a0, {1} ,{2} "),
    "quotes after spaces": HEADER + body('"{0}", "{1}", "{2}"'),
    "aligned": "  site   length       mass\n" + body("{0:>6} {1:8} {2:10}"),
    "write.table": '"site" "length" "mass"\n' + body('"r{1}" "{0}" {1} {2}'),
    "write.csv": '"","site","length","mass"\n' + body('"r{1}","{0}",{1},{2}'),
    "titles": "Field sheet 3,,\nPlots:,12,\nmass,in grams,\n,,\n" + TEXT,
    "comments": "# exported, by hand\n# version 2\n" + HEADER + body(rows=FIRST) + "# lunch\n" + body(rows=SECOND),
    "two headers": "Place,Size,\n" + TEXT,
    "units": HEADER + "(name),cm,g\n" + body(),
    "empty rows": HEADER + "\n" + body(rows=FIRST) + ",,\n  \n" + body(rows=SECOND) + ",,\n\n",
    "empty columns": ",site,,length,mass,\n" + body(",{0},,{1},{2},"),
    "trailing separators": HEADER + body("{0},{1},{2},"),
    "footnotes": TEXT + "\nNote: dried, weighed, and then, of course, sorted\n* estimated,,\n",
    "footnote under numbers": "length,site,mass\n" + body("{1},{0},{2}") + "Weighed after drying,,\n",
    "header again": HEADER + body(rows=FIRST) + TEXT[: len(HEADER)] + body(rows=SECOND),
    "side table": "site,length,mass,,site,mean\n"
    + body("{0},{1},{2},,{0},3", slice(2))
    + body("{0},{1},{2},,,", slice(2, None)),
    "table below": TEXT + "\nstation,rain,sun\nnorth,1,2\nsouth,3,4\n",
    "total": TEXT + summary_row("TOTAL:", sum),
    "total on top": HEADER + summary_row("Total", sum) + body(),
    "rounded mean": TEXT + ",,\n" + summary_row("Mean", np.mean, digits=0),
    "mean and spread": TEXT + summary_row("Average", np.mean) + summary_row("SD", np.std) + "n,12,12\n",
    "subtotals": HEADER
    + body(rows=FIRST)
    + summary_row("Subtotal", sum, FIRST)
    + body(rows=SECOND)
    + summary_row("Subtotal", sum, SECOND)
    + summary_row("Grand Total", sum),
    "group means": TEXT + summary_row("east mean", np.mean, slice(0, None, 2)),
    "total under numbers": "length,site,mass\n" + body("{1},{0},{2}") + f"Total,,{sum(MASSES):.1f}\n",
    "faults in unused columns": "site,length,mass,x,x,day\n" + body("{0},{1},{2},<{1},1.2.3,01/02/2024"),
    "line breaks in a cell": "site,length,mass,remark\n" + body('{0},{1},{2},"wet,\nwindy"'),
    "inches": "site,length,mass,pipe\n" + body('{0},{1},{2},5" wide'),
}
REFUSED = {
    "typo": (TEXT.replace("43.6", "12.3.4"), ["'length'", "12.3.4", "row 7", "line 8"]),
    "limit": (TEXT.replace("980.5", "<0.01"), ["'mass'", "<0.01", "row 5"]),
    "limit in the first row": (TEXT.replace("9.7,1158.49", "<1,<1"), ["<1", "row 1"]),
    "words in the first row": (TEXT.replace("9.7,1158.49", "lost,dead"), ["lost", "row 1"]),
    "one decimal comma": (TEXT.replace("43.6", '"43,6"'), ["43,6", "decimal mark"]),
    "a comma like thousands": (TEXT.replace("43.6", '"43,625"'), ["43,625"]),
    "units in the cells": (HEADER + body("{0},{1} cm,{2}"), ["9.7 cm"]),
    "percent": (HEADER + body("{0},{1}%,{2}"), ["9.7%"]),
    "ambiguous": (HEADER + "".join(f'{site},"1,2{k}5",{k}\n' for k, site in enumerate(SITES[:9])), ["--decimal"]),
    "twice": ("site,length,mass,length\n" + body("{0},{1},{2},1"), ["'length'", "more than one"]),
    "twice in case": ("site,Length,mass,LENGTH\n" + body("{0},{1},{2},1"), ["'length'"]),
    "two tables side by side": (HEADER.strip() + ",," + HEADER + body("{0},{1},{2},,{0},1,2"), ["more than one"]),
    "too many fields": (TEXT.replace("43.6", "43,6"), ["line 8", "4 fields"]),
    "too many and too few": (TEXT.replace("43.6", "43,6").replace(",1850.5", ""), ["line 8"]),
    "gap between spaces": (TEXT.replace(",", "  ").replace("43.6", ""), ["line 8", "NA"]),
    "open quote": (TEXT.replace("east,43.6", '"east,43.6'), ["line 8", "quotation"]),
    "case": (TEXT.replace("east,43.6", "East,43.6"), ["'east' (row 1)", "'East' (row 7)", "tolower(site)"]),
    "stale total": (TEXT + "Total,300,20000\n", ["line 14", "'Total'"]),
    "unlabelled total": (TEXT + summary_row("", sum), ["line 14", "total"]),
    "empty": ("", ["empty"]),
    "header only": (HEADER, ["no rows"]),
    "no header": (body(), ["column names"]),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), ["not a table"]),
    "broken gzip": (gzip.compress(TEXT.encode())[:-20], ["Cannot read"]),
    "broken workbook": (b"PK\x03\x04" + b"x" * 99, ["workbook"]),
    "broken parquet": (b"PAR1" + b"x" * 99, ["Parquet"]),
}


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.fixture(params=["whole", "in blocks"])
def any_size(request, monkeypatch):
    if request.param == "in blocks":
        monkeypatch.setattr(delimited, "BLOCK_BYTES", 100)
    return request.param


@pytest.mark.parametrize("kind", SAME)
def test_reads_like_the_clean_table(kind, save, any_size):
    fit = fl.lm(FORMULA, save(SAME[kind]))
    assert_same_fit(fit, fl.lm(FORMULA, CLEAN))
    assert len(fit.residuals()) == len(CLEAN)


@pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")
@pytest.mark.parametrize("kind", SAME)
def test_read_finds_the_table_without_a_formula(kind, save):
    frame = fl.read(save(SAME[kind])).rename(str.lower)
    assert frame.select(CLEAN.columns).equals(CLEAN)


@pytest.mark.parametrize("kind", REFUSED)
def test_refusals_name_the_cause(kind, save):
    content, parts = REFUSED[kind]
    with refused(*parts):
        fl.lm(FORMULA, save(content))


@pytest.mark.parametrize("kind", ["typo", "limit", "too many fields", "case", "stale total", "unlabelled total"])
def test_refusals_hold_in_any_block(kind, save, any_size):
    test_refusals_name_the_cause(kind, save)


@pytest.mark.parametrize("mark", ["NA", "n/a", "nan", "NULL", "-", ".", "***", "#N/A", "#div/0!", ""])
def test_marks_for_missing(mark, save, any_size):
    fit = fl.lm(FORMULA, save(TEXT.replace("43.6", mark)))
    assert_same_fit(fit, fl.lm(FORMULA, CLEAN.filter(pl.col("length") != 43.6)))
    assert fit.audit().tidy().row(0) == ("missing", "length", None, 1, [7])


@pytest.mark.parametrize("level", ["None", "-", "null", "Total", "Mean", "N"])
def test_any_other_word_is_a_level(level, save):
    assert_same_fit(
        fl.lm(FORMULA, save(TEXT.replace("west", level))),
        fl.lm(
            FORMULA,
            CLEAN.with_columns(site=pl.col("site").replace("west", pl.lit(level))).cast({"site": pl.Categorical}),
        ),
    )


def test_a_level_that_meets_the_mean_by_chance_is_kept(save):
    assert len(fl.read(save("g,y\na,1\na,3\nMean,2\nMean,9\nMean,7\n"))) == 5


def test_signs_and_late_fractions(save):
    frame = fl.read(save("x,y\n" + "1,−.18\n" * 100_000 + "2.5,-.5\n"))
    assert frame[[0, -1]].rows() == [(1, -0.18), (2.5, -0.5)]


def test_other_columns_settle_thousands(save):
    assert fl.read(save('x,y\n1.5,"1,234"\n2.5,"2,345"\n'))["y"].to_list() == [1234, 2345]
    assert fl.read(save("x;y\n1,5;1.234\n2,5;2.345\n"))["y"].to_list() == [1234, 2345]
    assert fl.read(save("x\ty\n1\t1.234\n2\t2.345\n"))["y"].to_list() == [1.234, 2.345]
    assert fl.read(save("x;y\n1;1.234\n2;2.345\n"), decimal=".")["y"].to_list() == [1.234, 2.345]
    with refused("1.234", "decimal="):
        fl.read(save("x;y\n1;1.234\n2;2.345\n"))


DAYS = [dt.datetime(2024, 1, 2) + dt.timedelta(3 * k) for k in range(12)]


def dated(spelling, days=DAYS):
    return "day;mass\n" + "".join(f"{day:{spelling}};{mass:.0f}\n" for day, mass in zip(days, MASSES, strict=False))


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%d%b%Y", "%a %d %b %Y"],
)
def test_dates(spelling, save, any_size):
    assert fl.read(save(dated(spelling)))["day"].to_list() == [day.date() for day in DAYS]


@pytest.mark.parametrize("spelling", ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p"])
def test_times(spelling, save):
    moments = [day + dt.timedelta(minutes=125 * k) for k, day in enumerate(DAYS)]
    zone = dt.UTC if spelling.endswith("Z") else None
    assert fl.read(save(dated(spelling, moments)))["day"].to_list() == [one.replace(tzinfo=zone) for one in moments]


def test_dates_that_read_both_ways(save):
    path = save(dated("%d/%m/%Y", DAYS[:4]))
    with refused("'day'", "2024-01-02", "2024-02-01", "'%d/%m/%Y'"):
        fl.lm("mass ~ day", path)
    assert fl.read(path, date_format="%m/%d/%Y")["day"][0] == dt.date(2024, 2, 1)
    with refused("30/02/2024", "row 12"):
        fl.lm("mass ~ day", save(dated("%d/%m/%Y").replace("04/02", "30/02")))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_the_rules_hold_for_frames(frame):
    texts = {"site": [f"{site} " for site in SITES], "length": [f" {x}" for x in LENGTHS], "mass": MASSES}
    assert_same_fit(fl.lm(FORMULA, frame(texts)), fl.lm(FORMULA, CLEAN))
    with refused("row 1", "'?9'"):
        fl.lm(FORMULA, frame(texts | {"length": ["?9", *texts["length"][1:]]}))
    genotypes = frame(texts | {"site": ["AA", "Aa", "aa", "bb"] * 3})
    with refused("factor(site)"):
        fl.lm(FORMULA, genotypes)
    assert [len(fl.lm(f"mass ~ {call}(site)", genotypes).coef) for call in ("factor", "tolower")] == [4, 2]


def write_xls(frame, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, values in enumerate([frame.columns, *frame.rows()]):
        for at, value in enumerate(values):
            sheet.write(row, at, value)
    book.save(path)


WRITERS = {
    "xlsx": lambda frame, path: frame.to_pandas().to_excel(path, startrow=2, startcol=1),
    "ods": lambda frame, path: frame.to_pandas().to_excel(path, index=False),
    "xls": write_xls,
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc,
    "arrows": pl.DataFrame.write_ipc_stream,
    "sav": lambda frame, path: pyreadstat.write_sav(frame.to_pandas(), path),
    "dta": lambda frame, path: pyreadstat.write_dta(frame.to_pandas(), path),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame.to_pandas(), path),
}


@pytest.mark.parametrize("extension", WRITERS)
def test_formats_keep_every_digit(extension, tmp_path):
    tiny = CLEAN.with_columns(pl.col("length") * 1e-10 / 3)
    WRITERS[extension](tiny, tmp_path / f"data.{extension}")
    assert_same_fit(fl.lm("MASS ~ .", tmp_path / f"data.{extension}"), fl.lm("mass ~ .", tiny))


def test_value_labels_are_levels_in_the_order_of_their_codes(tmp_path):
    coded = CLEAN.with_columns(site=(pl.col("site") == "east") + 1.0).to_pandas()
    pyreadstat.write_sav(coded, tmp_path / "a.sav", variable_value_labels={"site": {1: "west", 2: "east"}})
    assert fl.lm(FORMULA, tmp_path / "a.sav").coef["siteeast"] == pytest.approx(-fl.lm(FORMULA, CLEAN).coef["sitewest"])


def test_the_formula_chooses_the_sheet(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["mass"]}).to_excel(book, sheet_name="notes", index=False)
        CLEAN.to_pandas().to_excel(book, sheet_name="2023", index=False)
        CLEAN.drop("site").head(5).to_pandas().to_excel(book, sheet_name="2024", index=False)
    assert_same_fit(fl.lm(FORMULA, path), fl.lm(FORMULA, CLEAN))
    with refused("'2023' and '2024'", "--sheet"):
        fl.lm("mass ~ length", path)
    assert len(fl.read(path, sheet="2024")) == len(fl.read(path, sheet=3)) == 5
    with pytest.warns(fl.FitlineWarning, match="first"):
        assert fl.read(path).equals(CLEAN)


def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "far.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", '<dimension ref="A1:XFD1048576"/>')
    monkeypatch.setattr(workbook, "UNPACKED_BYTES", 10)
    with refused("unpacks"):
        fl.read(tmp_path / "far.xlsx")


def test_options(save):
    text = "a|b\n1|2\nщи|x\nж|-999.0\nз|3\n".encode("cp1251")
    frame = fl.read(save(text), separator="|", encoding="cp1251", skip=2, na=-999)
    assert frame.to_dict(as_series=False) == {"щи": ["ж", "з"], "x": [None, 3]}
    assert fl.read(io.StringIO(TEXT)).equals(CLEAN)


def test_long_identifiers_stay_apart(save):
    path = save("id,y\n" + "".join(f"{10**17 + k % 3},{k}\n" for k in range(9)))
    assert len(fl.lm("y ~ factor(id)", path).coef) == fl.read(path)["id"].n_unique() == 3


def test_one_column_does_not_serve_two_names(save):
    with refused("'D'"):
        fl.lm("y ~ d + D", save("y,d\n1,2\n2,5\n3,1\n"))


def test_the_audit_accounts_for_every_line(save):
    text = "Survey\n" + TEXT.replace("43.6", "-999").replace("980.5", "") + "Note: dry\n"
    fit = fl.lm(FORMULA, save(text))
    assert fit.audit().tidy().rows() == [
        ("skipped", None, "a title", 1, [1]),
        ("skipped", None, "a note", 1, [15]),
        ("suspected_code", "length", "-999", 1, [7]),
        ("missing", "mass", None, 1, [5]),
        ("used", None, None, 11, []),
    ]
    assert "Skipped line 1 (a title) and 15 (a note)" in words(fit.summary())
    assert "length is -999 in 1 row (7)" in words(fit.summary())
    assert "Used 11 of 12 rows" in words(fit.audit())


def test_describe_refuses_nothing(save):
    table = fl.describe(save(REFUSED["typo"][0].replace("980.5", "NA"))).tidy()
    assert table.select("type", "missing", "max").rows() == [
        ("text", 0, None),
        ("text", 0, None),
        ("number", 1, 2441.38),
    ]
    assert "12.3.4" in table["problem"][1]


def test_thousands_points_beside_decimal_commas_in_a_workbook_are_not_taken_for_fractions(tmp_path):
    book = openpyxl.Workbook()
    for row in ["x", "y", "z"], ["1,5", "3.000", 0.25], ["2,5", "5.000", 1.125], ["3,5", "7.000", 2.5]:
        book.active.append(row)
    book.save(path := tmp_path / "text.xlsx")
    assert fl.read(path)["y"].to_list() == [3000, 5000, 7000]
    assert fl.lm("y ~ x", path).coef["x"] == pytest.approx(2000)
    assert fl.read(path, decimal=",").row(1) == (2.5, 5000, 1.125)
