"""One simulated study, saved in the ways that trip up R's read.csv."""

import datetime as dt
import gzip

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat

ROWS = 120
ODD_LABELS = {"ash": "+N", "Birch": 'say "x" \\ y', "oak": "Éa, b"}


def study():
    rng = np.random.default_rng(3)
    x, z, w = rng.uniform(1, 9, ROWS).round(2), rng.normal(5, 1, ROWS).round(2), rng.integers(1, 4, ROWS)
    g, plot = rng.choice(["oak", "Birch", "ash"], ROWS), np.arange(ROWS) % 12
    shift = rng.normal(size=12)[plot]
    count = rng.negative_binomial(4, 4 / (4 + w * np.exp(0.2 * x + 0.4 * shift)))
    alive = rng.binomial(10, 1 / (1 + np.exp(1 - 0.2 * x - 0.6 * shift)))
    columns = {
        "y": (10 + 2 * x + np.sin(x) - z + 2 * (g == "oak") + shift + rng.normal(size=ROWS) * x**0.5).round(2),
        "x": x,
        "z": [None if at % 17 == 3 else one for at, one in enumerate(z)],
        "g": [None if at % 23 == 5 else one for at, one in enumerate(g.tolist())],
        "plot": plot + 1,
        "w": w,
        "big": rng.integers(50_000, 90_000, ROWS),
        "count": count,
        "sparse": count * (rng.random(ROWS) > 0.3),
        "alive": alive,
        "dead": 10 - alive,
        "fate": np.where(alive > 5, "Well", "ill"),
        "wet": rng.random(ROWS) > 0.5,
        "rate": ((20 + 5 * (g == "oak")) * x / (2 + x) + rng.normal(size=ROWS) * 0.3 * x**0.5).round(2),
        "day": [dt.date(2021, 3, 1) + dt.timedelta(int(days)) for days in rng.permutation(ROWS)],
    }
    return pl.DataFrame(columns)


def write_files(folder):
    whole = study()
    rows = whole.with_columns(pl.col("wet").cast(pl.String).str.to_uppercase())
    few = rows.select("y", "x", "z", "g", "plot", "day")
    plain = few.write_csv()
    named_rows = few.with_row_index(offset=1).cast({"index": pl.String}).write_csv(quote_style="non_numeric")
    odd = rows.with_columns(pl.col("g").replace(ODD_LABELS)).rename(
        {"y": "height (m)", "x": "-dbh 1.3", "g": "tree's kind", "plot": "Plot #", "day": "if", "z": "Höhe"}
    )
    texts = {
        "plain.csv": rows.write_csv(),
        "semicolons.csv": rows.write_csv(separator=";", decimal_comma=True),
        "quoted.csv": few.write_csv(quote_style="always"),
        "row names.csv": named_rows.removeprefix('"index",'),
        "titled.csv": f"Survey of 2021\n\n{plain}Total,{few['x'].sum():.2f},,,,\n",
        "codes.csv": few.with_columns(pl.col("z").fill_null(-999)).write_csv(),
        "dashes.csv": few.write_csv(null_value="n/a"),
        "padded.csv": plain.replace("oak", " oak ", 9),
        "days first.csv": few.write_csv(date_format="%d/%m/%Y"),
        "capitals.csv": few.rename(str.upper).write_csv(null_value="?"),
        "headless.txt": few.write_csv(include_header=False, separator="\t"),
        "marked.csv": "\ufeff" + plain,
        "numbered.csv": few.with_columns(plot=pl.format("1.{}", "plot")).write_csv(),
        "-it's $HOME `a` [1].csv": odd.write_csv(),
        "part 1.csv": few[:50].write_csv(null_value="-9"),
        "part 2.csv": few[50:].write_csv(null_value="-9"),
        "clean.csv": few.write_csv(separator=";"),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8", newline="")
    (folder / "polish.csv").write_bytes(plain.replace("oak", "dąb").encode("cp1250"))
    (folder / "packed.csv.gz").write_bytes(gzip.compress(plain.encode()))
    typed = whole.with_columns(
        pl.col("g").cast(pl.Enum(["oak", "ash", "Birch"])),
        pl.col("x").cast(pl.Float32),
        moment=pl.col("day").cast(pl.Datetime) + pl.duration(hours="plot"),
        spent=pl.duration(minutes="big"),
    )
    typed.write_parquet(folder / "typed.parquet")
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Field data")
    for row in ["Survey of 2021"], [], few.columns, *few.rows():
        sheet.append(row)
    book.save(folder / "book.xlsx")
    coded = pd.DataFrame({"y": few["y"].to_numpy(), "x": few["x"].to_numpy(), "w": whole["w"].to_numpy()})
    pyreadstat.write_sav(coded, folder / "labelled.sav", variable_value_labels={"w": {1: "low", 2: "mid", 3: "high"}})
