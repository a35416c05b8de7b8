"""Time mixed models with their tables beside the fastest peers, and check that they agree.

python benchmarks/mixed.py [slopes nested crossed logistic sleepstudy] [--lme4]
python benchmarks/mixed.py file    # writes a 2 GB CSV to the temporary folder, and deletes it
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from timing import interleaved, machine

import fitline as fl

AGREEMENT = 0.02  # standard errors; the peers stop their searches earlier than we do
FILE_BYTES, FILE_GROUPS, MOST_MEGABYTES = 2e9, 100_000, 600
FILE_FORMULA = "y ~ x1 + x2 + (x1 | g)"

LME4 = """
suppressMessages(library(lmerTest))
given <- commandArgs(TRUE)
data <- read.csv(given[1])
formula <- as.formula(given[2])
fit <- function() if (given[3] == "True") glmer(formula, data, binomial) else lmer(formula, data)
times <- c()
while (sum(times) < 2) times <- c(times, system.time(table <- coef(summary(fit())))[["elapsed"]])
cat(format(c(min(times), table[, 1], table[, 2]), digits = 15))
"""


def predictors(rng, rows):
    x1, x2 = rng.normal(size=(2, rows))
    return {"x1": x1, "x2": x2}, 0.3 + 0.5 * x1 - 0.2 * x2


def slopes(rng, rows=1_000_000, groups=20_000):
    columns, mean = predictors(rng, rows)
    effects, g = np.random.default_rng(2).normal(size=(2, groups)), rng.integers(groups, size=rows)
    mean += effects[0, g] + (0.15 * effects[0, g] + 0.5 * effects[1, g]) * columns["x1"]
    return pl.DataFrame({"y": mean + rng.normal(size=rows), **columns, "g": g})


def nested(rng, rows=300_000, plots=12_000, stands=1_000):
    columns, mean = predictors(rng, rows)
    plot = rng.integers(plots, size=rows)
    stand = plot % stands
    mean += rng.normal(0, 1, stands)[stand] + rng.normal(0, 0.5, plots)[plot]
    return pl.DataFrame({"y": mean + rng.normal(size=rows), **columns, "stand": stand, "plot": plot})


def crossed(rng, rows=80_000, subjects=3_000, items=1_000):
    columns, mean = predictors(rng, rows)
    subject, item = rng.integers(subjects, size=rows), rng.integers(items, size=rows)
    mean += rng.normal(0, 1, subjects)[subject] + rng.normal(0, 0.5, items)[item]
    return pl.DataFrame({"y": mean + rng.normal(size=rows), **columns, "subject": subject, "item": item})


def logistic(rng, rows=100_000, groups=2_000):
    columns, mean = predictors(rng, rows)
    g = rng.integers(groups, size=rows)
    mean += rng.normal(size=groups)[g]
    return pl.DataFrame({"y": (rng.logistic(size=rows) < mean).astype(float), **columns, "g": g})


def sleepstudy(rng):
    return fl.dataset("sleepstudy")


# Each contender prepares its input outside the timing. Its run gives the estimates and their standard errors.


def fitline(workload, data):
    def run():
        if workload.binary:
            table = fl.glmer(workload.formula, data, family="binomial").tidy()
        else:
            table = fl.lmer(workload.formula, data).tidy()
        return table["estimate"].to_numpy(), table["std_error"].to_numpy()

    return run


def mixedlm_rs(workload, frame):
    from mixedlm_rs import mixedlm

    data = frame.to_pandas()

    def run():
        fit = mixedlm("y ~ x1 + x2", data, groups="g", re_formula="~x1").fit()
        return fit.fe_params, fit.bse_fe

    return run


def lme_python(workload, frame):
    from lme_python import lmer

    data = frame.with_columns(pl.col(pl.Int64).cast(pl.String))

    def run():
        fit = lmer(workload.formula, data)
        return fit.coefficients, fit.std_errors

    return run


def gpboost(workload, frame):
    from gpboost import GPModel

    groups, y = frame.select(pl.col(pl.Int64)).to_numpy(), frame["y"].to_numpy()
    design = frame.select(pl.lit(1.0), "x1", "x2").to_numpy()

    def run(**settings):
        model = GPModel(group_data=groups, likelihood="bernoulli_logit" if workload.binary else "gaussian")
        model.fit(y=y, X=design, params=settings)
        return model.get_coef(std_err=True).to_numpy()

    return run


def lme4(workload, frame):
    """Its time, as R measures that, and its answer."""
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(path := Path(folder, "data.csv"))
        Path(folder, "fit.R").write_text(LME4)
        command = ["Rscript", Path(folder, "fit.R"), path, workload.formula, str(workload.binary)]
        taken, *table = map(float, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split())
    return taken, np.reshape(table, (2, -1))


class Workload(NamedTuple):
    title: str
    simulate: Callable
    formula: str
    peer: Callable | None  # the fastest in Python; without one, the target is against lme4
    target: float
    binary: bool = False


WORKLOADS = {
    "slopes": Workload("1M rows, 20,000 groups", slopes, "y ~ x1 + x2 + (x1 | g)", mixedlm_rs, 3),
    "nested": Workload(
        "300k rows, 12,000 plots in 1,000 stands", nested, "y ~ x1 + x2 + (1 | stand) + (1 | plot)", lme_python, 2
    ),
    "crossed": Workload("80k rows, 3,000 × 1,000", crossed, "y ~ x1 + x2 + (1 | subject) + (1 | item)", gpboost, 2),
    "logistic": Workload("logistic, 100k rows, 2,000 groups", logistic, "y ~ x1 + x2 + (1 | g)", gpboost, 2, True),
    "sleepstudy": Workload("sleepstudy, with df", sleepstudy, "Reaction ~ Days + (Days | Subject)", None, 3),
}


def compare(workload, rounds, with_lme4):
    frame = workload.simulate(np.random.default_rng(1))
    runs = {"fitline, polars": fitline(workload, frame), "fitline, pandas": fitline(workload, frame.to_pandas())}
    if workload.peer:
        runs[workload.peer.__name__] = workload.peer(workload, frame)
    times, answers = interleaved(runs, rounds)
    if workload.peer is gpboost and workload.binary:
        # It is timed with its defaults, which stop a tenth of a standard error short of its own optimum.
        answers["gpboost"] = runs["gpboost"](delta_rel_conv=1e-10)
    if with_lme4 or not workload.peer:
        times["lme4"], answers["lme4"] = lme4(workload, frame)
    ours = np.array(answers["fitline, polars"])
    fastest = min(taken for who, taken in times.items() if not who.startswith("fitline"))
    print(f"\n{workload.title}: {workload.formula} (target {workload.target}×)")
    met = True
    for who, taken in times.items():
        gap = np.max(np.abs(np.array(answers[who]) - ours) / ours[1])
        met &= gap < AGREEMENT
        verdict = f"differs by {gap:.1g} standard errors"
        if who.startswith("fitline"):
            met &= fastest / taken >= workload.target
            verdict = f"{fastest / taken:.1f}×"
        print(f"  {who:16}{1000 * taken:9.1f} ms  {verdict}")
    return met


def write_large_file(path):
    rng = np.random.default_rng(1)
    with path.open("wb") as file:
        while file.tell() < FILE_BYTES:
            frame = slopes(rng, groups=FILE_GROUPS).with_columns(g=pl.format("plot{}", "g"))
            frame.write_csv(file, include_header=not file.tell(), float_precision=10)


def timed_table(data):
    start = time.perf_counter()
    table = fl.lmer(FILE_FORMULA, data).tidy()
    return time.perf_counter() - start, np.array([table[name] for name in ("estimate", "std_error", "df")])


def fit_and_peak_megabytes(path):
    taken, table = timed_table(path)
    unit = 1 if sys.platform == "darwin" else 1024
    return taken, table, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def in_own_process(function, path):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, path).result()


def large_file():
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    with tempfile.TemporaryDirectory() as folder:
        in_own_process(write_large_file, path := Path(folder, "plots.csv"))
        print(f"\n{path.stat().st_size / 1e9:.1f} GB, {FILE_GROUPS:,} groups: {FILE_FORMULA}")
        taken, table, megabytes = in_own_process(fit_and_peak_megabytes, path)
        print(f"  file{taken:7.1f} s  {megabytes:.0f} MB at most (target {MOST_MEGABYTES})", flush=True)
        options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
            taken, on_cluster = timed_table(dd.read_csv(path))
    np.testing.assert_allclose(on_cluster, table, rtol=1e-6)
    print(f"  Dask{taken:7.1f} s  differs by a share of {np.abs(on_cluster / table - 1).max():.1g}")
    return megabytes < MOST_MEGABYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--lme4", action="store_true", help="also time lme4 on the large workloads, for two minutes")
    options = parser.parse_args()
    if unknown := set(options.workloads) - {*WORKLOADS, "file"}:
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    print(machine("numpy", "scipy", "polars", "mixedlm-rs", "lme-python", "gpboost"))
    met = [
        large_file() if name == "file" else compare(WORKLOADS[name], options.rounds, options.lme4)
        for name in options.workloads
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
