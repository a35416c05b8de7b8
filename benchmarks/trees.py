"""Time a tree with its cross-validation beside rpart, check that they agree, and grow trees on noise.

python benchmarks/trees.py [smooth steps factors small]
python benchmarks/trees.py noise [--sets 400]
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from timing import interleaved, machine

import fitline as fl

CP = 0.01  # rpart's default
AGREEMENT = 1e-9
ONE_LEAF = 0.9

RPART = """
library(rpart)
given <- commandArgs(TRUE)
data <- read.csv(given[1], stringsAsFactors = TRUE)
best <- function(run) {
  times <- c()
  while (sum(times) < 4) {
    start <- Sys.time()
    run()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  min(times)
}
lean <- function(folds = 10) rpart(y ~ ., data, maxsurrogate = 0, maxcompete = 0, xval = folds)
cat(format(c(best(function() rpart(y ~ ., data)), best(lean), predict(lean(0))), digits = 15))
"""


def table(x, y):
    return pl.DataFrame({"y": y, **{f"x{at}": column for at, column in enumerate(x, 1)}})


def smooth(rng, rows=200_000):
    """Friedman's (1991) function."""
    x = rng.uniform(size=(8, rows))
    mean = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return table(x, mean + rng.normal(size=rows))


def steps(rng, rows=200_000):
    x = rng.uniform(size=(8, rows))
    return table(x, (x[0] > 0.5) + 0.5 * (x[1] > 0.3) + rng.normal(size=rows))


def labels(codes):
    return np.char.add("level", codes.astype(str))


def factors(rng, rows=200_000):
    x, codes = rng.uniform(0, 10, size=(5, rows)).round(1), rng.integers(12, size=(3, rows))
    mean = np.sin(x[0]) + x[1] / 5 * (codes[0] % 2) + rng.normal(size=12)[codes[1]]
    return table([*x, *labels(codes)], mean + rng.normal(size=rows))


class Workload(NamedTuple):
    title: str
    simulate: Callable
    target: float | None


WORKLOADS = {
    "smooth": Workload("200k × 8, a smooth surface", smooth, 2),
    "steps": Workload("200k × 8, two steps in much noise", steps, 2),
    "factors": Workload("200k × 8, rounded numbers and factors", factors, 2),
    "small": Workload("100 × 8", lambda rng: smooth(rng, rows=100), None),
}


def rpart(frame):
    """Its times, as R measures them, and its fitted values."""
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(path := Path(folder, "data.csv"))
        Path(folder, "fit.R").write_text(RPART)
        printed = subprocess.run(["Rscript", Path(folder, "fit.R"), path], stdout=subprocess.PIPE, check=True).stdout
    usual, lean, *fitted = map(float, printed.split())
    return {"rpart": usual, "rpart, no surrogates": lean}, np.array(fitted)


def compare(workload, rounds):
    frame = workload.simulate(np.random.default_rng(1))
    runs = {"fitline": lambda: fl.tree("y ~ .", frame), f"fitline, cp={CP}": lambda: fl.tree("y ~ .", frame, cp=CP)}
    times, fits = interleaved(runs, rounds)
    theirs, fitted = rpart(frame)
    gap = np.abs(fits[f"fitline, cp={CP}"].fitted().to_numpy() - fitted).max()
    print(f"\n{workload.title}" + (f" (target {workload.target}×)" if workload.target else ""))
    for who, taken in times.items():
        print(f"  {who:22}{1000 * taken:9.1f} ms  {theirs['rpart'] / taken:.1f}×, {len(fits[who].tidy())} leaves")
    for who, taken in theirs.items():
        print(f"  {who:22}{1000 * taken:9.1f} ms  differs by {gap:.1g}")
    return gap < AGREEMENT and theirs["rpart"] / max(times.values()) >= (workload.target or 0)


def numeric_noise(rows, columns, errors=lambda rng, rows: rng.normal(size=rows)):
    return lambda rng: table(rng.normal(size=(columns, rows)), errors(rng, rows))


def factor_noise(rows, levels):
    return lambda rng: table(
        [rng.normal(size=rows), *labels(rng.integers(levels, size=(2, rows)))], rng.normal(size=rows)
    )


def weighted_noise(rng, rows=200):
    weights = rng.lognormal(size=rows)
    return table(rng.normal(size=(4, rows)), rng.normal(size=rows) / np.sqrt(weights)).with_columns(w=weights)


NOISE = {
    "30 rows, 3 predictors": numeric_noise(30, 3),
    "50 rows, 1 predictor": numeric_noise(50, 1),
    "100 rows, 5 predictors": numeric_noise(100, 5),
    "100 rows, 50 predictors": numeric_noise(100, 50),
    "1,000 rows, 8 predictors": numeric_noise(1000, 8),
    "200 rows, skewed": numeric_noise(200, 5, lambda rng, rows: rng.lognormal(size=rows)),
    "200 rows, heavy tails": numeric_noise(200, 5, lambda rng, rows: rng.standard_t(2, rows)),
    "200 rows, 0 or 1": numeric_noise(200, 5, lambda rng, rows: rng.integers(2, size=rows)),
    "200 rows, weighted": weighted_noise,
    "60 rows, factors of 10 levels": factor_noise(60, 10),
    "200 rows, factors of 50 levels": factor_noise(200, 50),
    "500 rows, factors of 300 levels": factor_noise(500, 300),
}


def noise(sets):
    print(f"\nTrees with one leaf, of {sets} grown on noise (target {ONE_LEAF:.0%})")
    rng, shares = np.random.default_rng(1), []
    for title, simulate in NOISE.items():
        leaves = []
        for _ in range(sets):
            frame = simulate(rng)
            terms = " + ".join(name for name in frame.columns if name.startswith("x"))
            leaves.append(fl.tree(f"y ~ {terms}", frame, weights="w" if "w" in frame else None).glance()["leaves"][0])
        shares.append(np.mean(np.equal(leaves, 1)))
        print(f"  {title:34}{shares[-1]:7.1%}", flush=True)
    return min(shares) >= ONE_LEAF


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sets", type=int, default=400)
    options = parser.parse_args()
    if unknown := set(options.workloads) - {*WORKLOADS, "noise"}:
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    print(machine("numpy", "polars"))
    met = [
        noise(options.sets) if name == "noise" else compare(WORKLOADS[name], options.rounds)
        for name in options.workloads
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
