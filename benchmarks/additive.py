"""Time additive models beside mgcv, check that they agree, and simulate their bands and tests.

python benchmarks/additive.py [large logistic small counts map]
python benchmarks/additive.py bands [--sets 400]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special
from timing import interleaved, machine

import fitline as fl

FOUR = "s(x0) + s(x1) + s(x2) + s(x3)"
COVERAGE, LEVEL = 0.92, 0.08

MGCV = """
suppressMessages(library(mgcv))
given <- commandArgs(TRUE)
data <- read.csv(given[1])
times <- c()
while (sum(times) < 5) {
  start <- Sys.time()
  fit <- eval(parse(text = given[2]))
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
cat(format(c(min(times), deviance(fit)), digits = 15))
"""


def peaks(x):
    return 0.2 * x**11 * (10 * (1 - x)) ** 6 + 10 * (10 * x) ** 3 * (1 - x) ** 10


def study(rng, rows, family):
    """Gu and Wahba's (1991) four terms, of which the last has no effect. `truth` is the mean."""
    x = rng.uniform(size=(4, rows))
    total = 2 * np.sin(np.pi * x[0]) + np.exp(2 * x[1]) + peaks(x[2]) - 7.5
    truth = {"gaussian": total, "binomial": special.expit(total / 2)}.get(family, np.exp(1 + total / 5))
    draw = {
        "gaussian": lambda: rng.normal(truth, 2),
        "binomial": lambda: rng.binomial(1, truth),
        "poisson": lambda: rng.poisson(truth),
        "negative_binomial": lambda: rng.poisson(rng.gamma(3, truth / 3)),
        "gamma": lambda: rng.gamma(4, truth / 4),
    }
    return pl.DataFrame({"y": draw[family](), "truth": truth, **{f"x{at}": one for at, one in enumerate(x)}})


class Workload(NamedTuple):
    title: str
    rows: int
    family: str
    target: float | None
    terms: str = FOUR


WORKLOADS = {
    "large": Workload("four smooths, 500k rows", 500_000, "gaussian", 2),
    "logistic": Workload("the same, logistic", 500_000, "binomial", 1.5),
    "small": Workload("four smooths, 400 rows", 400, "gaussian", 1.5),
    "counts": Workload("four smooths, 2,000 negative binomial counts", 2000, "negative_binomial", None),
    "map": Workload("a map and a tensor, 2,000 rows", 2000, "gaussian", None, "s(x0, x1) + te(x2, x3)"),
}


def compare(workload, rounds):
    frame, formula = study(np.random.default_rng(1), workload.rows, workload.family), f"y ~ {workload.terms}"
    times, fits = interleaved({"fitline": lambda: fl.gam(formula, frame, workload.family)}, rounds)
    family, exact = workload.family.replace("negative_binomial", "nb"), workload.rows <= 2000
    arguments = f"{formula}, data = data, family = {family}"
    calls = {"gam": f'gam({arguments}, method = "REML")'}
    if not exact:
        calls = {
            f"bam, discrete, {count} threads": f"bam({arguments}, discrete = TRUE, nthreads = {count})"
            for count in (1, 2)
        }
    print(f"\n{workload.title}" + (f" (target {workload.target}×)" if workload.target else ""))
    print(f"  {'fitline':26}{1000 * times['fitline']:9.1f} ms")
    met = True
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(path := Path(folder, "data.csv"))
        (script := Path(folder, "fit.R")).write_text(MGCV)
        for who, call in calls.items():
            printed = subprocess.run(["Rscript", script, path, call], stdout=subprocess.PIPE, check=True).stdout
            taken, deviance = map(float, printed.split())
            ratio, gap = taken / times["fitline"], abs(fits["fitline"].glance()["deviance"][0] / deviance - 1)
            print(f"  {who:26}{1000 * taken:9.1f} ms  {ratio:.1f}×, the deviance differs by {gap:.1g}")
            met &= ratio >= (workload.target or 0) and gap < (1e-4 if exact else 1e-3)  # bam rounds the predictors
    return met


def bands(sets):
    print(f"\nOf {sets} sets: the share of the curve in its 95% band, and how often s(x3) is significant")
    rng, met = np.random.default_rng(1), True
    designs = [("gaussian", 100), ("gaussian", 400), ("gaussian", 2000), ("binomial", 400), ("poisson", 200)]
    for family, rows in [*designs, ("negative_binomial", 200), ("gamma", 200)]:
        covered, significant = [], []
        for _ in range(sets):
            frame = study(rng, rows, family)
            terms = FOUR.replace("s(x2)", "s(x2, k=20)") if rows > 400 else FOUR
            fit = fl.gam(f"y ~ {terms}", frame, family, "log" if family == "gamma" else None)
            band = fit.predict(interval="confidence")
            covered.append(frame["truth"].is_between(band["lower"], band["upper"]).mean())
            significant.append(fit.smooths().tidy()["p_value"][-1] < 0.05)
        print(f"  {family:18}{rows:6} rows{np.mean(covered):8.1%}{np.mean(significant):8.1%}", flush=True)
        met &= np.mean(covered) >= COVERAGE and np.mean(significant) <= LEVEL
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sets", type=int, default=400)
    options = parser.parse_args()
    if unknown := set(options.workloads) - {*WORKLOADS, "bands"}:
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    print(machine("numpy", "scipy", "polars"))
    met = [
        bands(options.sets) if name == "bands" else compare(WORKLOADS[name], options.rounds)
        for name in options.workloads
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
