"""The unbalanced data of reference/mixed_results.R, and R's answers."""

import json
from pathlib import Path

import numpy as np
import polars as pl

import fitline as fl

R = json.loads((Path(__file__).parent / "reference" / "mixed_results.json").read_text())


def example(name):
    return pl.read_csv(Path(fl.__file__).parent / "data" / "examples" / f"{name}.csv")


def uneven(data):
    row = np.arange(1, len(data) + 1)
    return data.with_columns(w=1 + row % 4).filter((row % 7 != 0) & (row % 11 != 3))


OATS = uneven(example("oats"))
SLEEP = uneven(example("sleepstudy")).with_columns(
    odd=(pl.col("Subject") % 2).replace_strict({0: "even", 1: "odd"}),
    phase=(pl.col("Days") // 4).replace_strict({0: "a", 1: "b", 2: "c"}),
)


def fitted(case):
    data = {"oats": OATS, "sleep": SLEEP}[case["data"][0]]
    return fl.lmer(case["formula"][0], data, weights="w" if case["weighted"][0] else None)
