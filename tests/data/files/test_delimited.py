"""A text file has one table and one encoding, whatever the size of its blocks and the columns that are wanted."""

import io
from pathlib import Path

import numpy as np
import pytest
from helpers import refused

import fitline as fl
from fitline.data.files import delimited, regular
from fitline.data.files.formats import open_table
from fitline.data.files.origin import DataFile, ReadOptions
from fitline.data.files.summaries import has_summary_word

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")

FIXTURES = Path(__file__).parents[2] / "fixtures"
X, Y = [1.5, 2.25, 4.0, 7.5, 8.75, 11.5], [20.5, 31.0, 38.25, 70.5, 85.0, 99.75]


def rows(form="{g},{x},{y}", part=slice(None)):
    return "".join(form.format(g=g, x=x, y=y) + "\n" for g, x, y in list(zip("ababab", X, Y, strict=True))[part])


def summary(label, statistic, part=slice(None)):
    return f"{label},{statistic(X[part]):.2f},{statistic(Y[part]):.2f}\n"


def table_of(content, names=(), **options):
    data = content if isinstance(content, bytes) else content.encode()
    return open_table(DataFile(io.BytesIO(data), ReadOptions(**options)), names)


def column(table, name):
    at = next(at for at, own in table.header.items() if own == name)
    return [cell for part in table.parts([at], [at]) for cell in part.columns[at]]


@pytest.fixture(params=[1, 17, 40, 1 << 23], autouse=True)
def block_bytes(request, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", request.param)


HEADER, TOP, BOTTOM = "g,x,y\n", slice(3), slice(3, None)
TEXT, UPPER, LOWER = HEADER + rows(), rows(part=TOP), rows(part=BOTTOM)
SAME = {
    "total in the middle": HEADER + UPPER + summary("Total", sum, TOP) + LOWER,
    "total on top": HEADER + summary("TOTAL", sum) + rows(),
    "total in Russian": TEXT + summary("Итого", sum),
    "means after gaps": HEADER + UPPER + "\n" + LOWER + summary("Mean", np.mean, BOTTOM),
    "means and spreads": HEADER
    + "".join(
        rows(part=part) + summary("n", len, part) + summary("Mean", np.mean, part) + summary("SD", np.std, part)
        for part in (TOP, BOTTOM)
    ),
    "order statistics": TEXT + summary("Min", min) + summary("Median", np.median) + summary("Max", max),
    "totals of groups": TEXT + summary("a total", sum, slice(0, None, 2)) + summary("b total", sum, slice(1, None, 2)),
    "a remark among the rows": HEADER + UPPER + "\nNote: it rained\n" + LOWER,
    "units again": HEADER + ",cm,kg\n" + UPPER + HEADER + ",cm,kg\n" + LOWER,
    "pages": "Survey\n" + HEADER + UPPER + "\nSurvey\n" + HEADER + LOWER,
    "table below": TEXT + "\nstation,rain,sun\nnorth,1,2\nsouth,3,4\n",
    "narrow table below": TEXT + "\nWeather\n\nstation,rain\nnorth,1\nsouth,3\n",
    "numbered grid below": TEXT + "\nResults\n\n,1,2\nA,0.5,0.7\nB,0.1,0.2\n",
    "small table above": "lot,dose,volume\n7,0.5,2\n\n" + TEXT,
    "cells of several lines": "g,x,y,note\n" + rows('{g},{x},{y},"weights: 3, 4, 5\n\n""redo"", 6"'),
    "inches and several lines": "g,x,y,pipe,note\n" + rows('{g},{x},{y},5" pipe,"wet\nand ""cold"""'),
    "commented header": "# A logger\n# g x y\n#-------\n" + rows("{g}  {x} {y}"),
    "commented header and units": "#g x y\n# - (cm) (kg)\n" + rows("{g} {x} {y}"),
    "commented header with commas": "# Made on 3 May, by hand\n# g,x,y\n" + rows(),
    "comments that name the columns": "# x, y, and z are defined below\n# g,y,x\n" * 150 + TEXT,
    "a row commented out": "x,y\n" + rows("{x},{y}", TOP) + "# 9,9\n" + rows("{x},{y}", BOTTOM),
    "a comment with numbers": "x y\n" + rows("{x} {y}", TOP) + "# 12 30 lunch\n" + rows("{x} {y}", BOTTOM),
    "a column called #": "#,x,y\n" + rows(),
    "labels with #": HEADER + rows("#{g},{x},{y}"),
    "a sentence above": "Values that are missing in the table are shown as dashes.\ng x y\n" + rows("{g} {x} {y}"),
    "remarks in aligned text": "g x y\n" + rows("{g} {x} {y}", TOP) + rows("{g} {x} {y}  Provisional", BOTTOM),
    "a remark on every row": "x y\n" + rows("{x} {y}  Provisional"),
    "USGS": "# Provisional data\n#\ng\tx\ty\n5s\t14n\t12n\n" + rows("{g}\t{x}\t{y}"),
    "TOA5 with record numbers": '"TOA5","Hill"\n"TIMESTAMP","RECORD","x","y"\n"TS","RN","Volts","C"\n'
    + rows('"2024-05-01 10:00:00",1,{x},{y}'),
    "a commented header again": "# x y\n"
    + rows("{x} {y}", TOP)
    + "\n# x y\n"
    + rows("{x} {y}", BOTTOM)
    + "\n# logger stopped\n",
    "a first name like a signature": "PAR1,x,y\n" + rows(),
    "another such name": "ARROW1,x,y\n" + rows(),
    "TOA5": '"TOA5","Hill","CR1000","1234","CR1000.Std.32","CPU:a.CR1","567","Hourly"\n"TIMESTAMP","x","y"\n'
    + '"TS","Deg C","W/m^2"\n"","Avg","Avg"\n'
    + rows('"2024-05-01 10:00:00",{x},{y}'),
    "HOBO": '\ufeff"Plot Title: 123"\n"#","x","y","Stopped (LGR S/N: 1)"\n' + rows("1,{x},{y},"),
    "LI-COR": "[Header]\nFile opened\t2024-05-01 10:00:00\nConsole s/n\t68C-1\n[Data]\nSys\tGasEx\tGasEx\n"
    + "g\tx\ty\n\ts\tµmol m⁻² s⁻¹\n"
    + rows("{g}\t{x}\t{y}"),
}
REFUSED = {
    "stale total": (HEADER + UPPER + "Total,70,900\n" + LOWER, ["line 5", "'Total'"]),
    "unlabelled total": (TEXT + summary("", sum), ["line 8", "total"]),
    "too many and too few": (HEADER + UPPER + "a,1,5,2\na,3\n" + LOWER, ["line 5", "4 fields"]),
    "the same header below a caption": (HEADER + UPPER + "\nSecond run\n" + HEADER + LOWER, ["second table", "line 7"]),
    "rows below a caption": (HEADER + UPPER + "\nStandard errors\n" + LOWER, ["second table", "line 7"]),
    "results below a caption": (TEXT + "\nFit\n1,slope,8.1\n2,offset,7.7\n", ["second table", "line 10"]),
    "comment that does not line up": ("# x y\n" + rows("1 {x} {y}"), ["3 columns", "header=False", "--no-header"]),
    "row names or a status": (
        "x y z\n" + rows("{x} {y} 7 Final", TOP) + rows("{x} {y} 8 Provisional", BOTTOM),
        ["one name fewer"],
    ),
    "row names or a date's time": (
        "t x y\n" + "".join(f"2024-05-0{at} 10:00 {at} 2\n" for at in range(1, 6)),
        ["line 1", "one name fewer"],
    ),
    "# as a mark or a name": ("#\tx\ty\tz\n" + rows("{x}\t{y}\t7"), ["starts with #", "one field more"]),
    "other names in a comment": ("x,y\n" + rows("{x},{y}") + "\n# Errors\n# a,b\n4,80\n", ["second table", "line 10"]),
    "the same in aligned text": ("# x y\n" + rows("{x} {y}") + "\n# a b\n4 80\n", ["second table", "line 9"]),
    "no names": (rows(), ["header=False", "--no-header"]),
    "a unit after a number": ("g x y\n" + rows("{g} {x} {y}") + "a 1 2 kg\n", ["line 8"]),
    "ditto marks": ("g,x,y,note\n" + rows('{g},{x},{y},"'), ["quotation", "line 2"]),
}


@pytest.mark.parametrize("names", [(), ("x", "y")])
@pytest.mark.parametrize("kind", SAME)
def test_only_the_observations_are_read(kind, names):
    for name, expected in ("x", X), ("y", Y):
        assert list(map(float, column(table_of(SAME[kind], names), name))) == expected


@pytest.mark.parametrize("kind", REFUSED)
def test_refusals(kind):
    content, parts = REFUSED[kind]
    with refused(*parts):
        fl.lm("y ~ x", io.StringIO(content))


def test_a_summary_is_judged_on_all_columns():
    table = table_of(TEXT + f"Mean,{np.mean(X):.2f},3\nMean,5,8\nMean,9,1\n")
    assert [len(column(table, name)) for name in "gxy"] == [9, 9, 9]


@pytest.mark.parametrize("ending", ["\nWeather\nstation,rain,sun\nnorth,1,2\n", "\nResults\n,1,2\nA,0.5,0.7\n"])
def test_a_second_table_is_found_far_below_the_head(ending, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_STEP_BYTES", 100)
    assert len(column(table_of(HEADER + rows() * 50 + ending), "x")) == 300


def test_a_total_in_the_middle_of_a_large_file(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", delimited.BLOCK_BYTES + 150_000)
    x, y = np.random.default_rng(0).uniform(1, 10, (2, 20_000)).round(2)
    lines = [f"north,{one},{other}\n" for one, other in zip(x, y, strict=True)]
    lines.insert(10_000, f"Total,{x[:10_000].sum():.2f},{y[:10_000].sum():.2f}\n")
    assert fl.lm("y ~ x", io.StringIO(HEADER + "".join(lines))).coef["x"] == pytest.approx(np.polyfit(x, y, 1)[0])


LABELS = (
    "Total totals totale totales totalen Subtotal sub-total Grandtotal totaal totalt Sum sums Summe Gesamt somme soma "
    "suma summa razem Итого Mean means average averages avg Média media Mittel Mittelwert Durchschnitt moyenne "
    "promedio gemiddelde medel SD s.d stdev st.dev std median min minimum max maximum count var variance"
)


def test_the_quick_search_finds_every_word():
    for word in [*LABELS.split(), "standard error", "standard deviation", "St Dev"]:
        for text in f"1,2\r\n{word}\t3", f"\u00a0{word.upper()}\u00a0", f'"{word}"':
            assert has_summary_word(text.encode()), text
    assert not has_summary_word(b"summer,jasmine,medium,1e5")


@pytest.mark.parametrize("seed", range(5))
def test_a_separator_on_the_wrong_line_is_noticed(seed):
    rng = np.random.default_rng(seed)
    lines = [b",".join(b"1" * size for size in sizes) for sizes in rng.integers(0, 9**seed % 50 + 1, (9000, 3))]
    assert regular._alike_on_each_line(*regular._places(b"\n".join([*lines, b""]), ","), 2)
    at = int(rng.integers(1, len(lines)))
    lines[at - 1], lines[at] = lines[at - 1] + b",", lines[at].replace(b",", b"", 1)
    assert not regular._alike_on_each_line(*regular._places(b"\n".join([*lines, b""]), ","), 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_the_first_text_beyond_ascii_settles_the_encoding(encoding, line_end):
    text = (TEXT + "Köln,1,2\n" + rows() + "Köln,3,4\n").replace("\n", line_end)
    assert set(column(table_of(text.encode(encoding)), "g")) == {"a", "b", "Köln"}


@pytest.mark.parametrize(("first", "second"), [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_a_second_encoding_is_refused(first, second, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_STEP_BYTES", 100)
    with refused("Line 303", "encoding="):
        fl.lm("y ~ x", io.BytesIO((HEADER + "Köln,1,2\n" + rows() * 50).encode(first) + "Köln,3,4\n".encode(second)))


def test_a_given_encoding_is_strict():
    with refused("Line 8", "encoding="):
        fl.read(io.BytesIO((TEXT + "Köln,3,4\n").encode("cp1252")), encoding="utf-8")


def test_numbers_come_as_text_until_the_mark_is_known():
    table = table_of("x\ty\n1\t1.250\n2\t3.500\n")
    assert table.notation.decimal is None
    assert [cell for part in table.parts([1], []) for cell in part.columns[1]] == ["1.250", "3.500"]
    assert table_of("x,y\n1,1.250\n2,3.500\n").notation.decimal == "."


def test_no_header():
    assert column(table_of((FIXTURES / "no-header.csv").read_bytes(), header=False), "V4")[:2] == ["9.875", "6.8125"]
    assert column(table_of("\ufeff" + rows(), header=False), "V1") == list("ababab")
    record = table_of((FIXTURES / "comment-header.txt").read_bytes(), header=False)
    assert column(record, "V1") == [str(year) for year in range(2001, 2008)]


def test_files_from_stations_and_instruments():
    with refused("8 columns", "header=False"):
        fl.lm("average ~ date", FIXTURES / "comment-header.txt")
    assert fl.read(FIXTURES / "two-tables.txt").columns == ["Stamp", "Temp", "O2"]
    assert fl.read(FIXTURES / "station.txt").columns == ["yyyy", "mm", "tmax", "tmin"]
    assert fl.lm("tmax ~ yyyy", FIXTURES / "station.txt").coef["yyyy"] == pytest.approx(0.51)
    assert fl.lm("A2 ~ A1", FIXTURES / "plate.xlsx").coef["A1"] == pytest.approx(0.879509, abs=1e-6)
