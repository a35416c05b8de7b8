"""Whether lmer ends at least as low as lme4 on awkward designs: python benchmarks/optima.py [FIRST_SEED [COUNT]]

It needs Rscript with lme4. The designs are unbalanced, badly scaled, and often near a variance of zero.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import fitline as fl

ALLOWED = 1e-4
RANDOM_TERMS = [
    "(1 | g)",
    "(x | g)",
    "(x || g)",
    "(0 + f | g)",
    "(x + z | g)",
    "(1 | h/g)",
    "(1 | g) + (1 | c)",
    "(x | g) + (1 | c)",
    "(1 | g) + (x | h)",
    "(x | g) + (z | c) + (1 | h)",
]
IN_R = """
for (line in readLines(file("stdin"))) {
  parts <- strsplit(line, "\t")[[1]]
  data <- read.csv(parts[1])
  fit <- try(suppressMessages(suppressWarnings(
    lme4::lmer(as.formula(parts[2]), data, weights = w, REML = parts[3] == "True"))), silent = TRUE)
  cat(if (inherits(fit, "try-error")) "nan" else format(-2 * as.numeric(logLik(fit)), digits = 15), "\n")
}
"""


def design(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.geometric(1 / rng.uniform(4, 12), rng.integers(6, 40))
    sizes[0] += max(4 * len(sizes) - sizes.sum(), 0)
    g = np.repeat(np.arange(len(sizes)), sizes)
    rows = len(g)
    h, c, f = g % rng.integers(3, 6), rng.integers(rng.integers(4, 12), size=rows), rng.integers(3, size=rows)
    x, z, noise = rng.normal(size=(3, rows))
    weights = rng.lognormal(size=rows) if seed % 3 == 0 else np.ones(rows)
    y = 1 + x + noise / np.sqrt(weights)
    for codes in g, h, c:
        effects = rng.normal(size=(3, codes.max() + 1))
        effects[1] = effects[0] if rng.random() < 0.3 else effects[1]
        effects *= rng.choice([0, 0.02, 0.3, 1, 5, 50], (3, 1), p=[0.25, 0.15, 0.25, 0.2, 0.1, 0.05])
        y += np.sum(effects[:, codes] * [np.ones(rows), x, z], axis=0)
    numbers = {"y": y * 10.0 ** rng.integers(-4, 6), "x": (x + rng.choice([0, 3, 400])) * 10.0 ** rng.integers(-3, 4)}
    labels = {"g": g, "h": h, "c": c, "f": np.array(["a", "b", "c"])[f]}
    formula = f"y ~ x + z + f + {RANDOM_TERMS[seed % len(RANDOM_TERMS)]}"
    return formula, pl.DataFrame(numbers | labels | {"z": z, "w": weights}), seed % 7 > 1


def criterion(formula, data, reml):
    try:
        return -2 * fl.lmer(formula, data, weights="w", reml=reml).glance()["log_lik"][0]
    except fl.FitlineError:
        return np.nan


def of_lme4(designs):
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for at, (formula, data, reml) in enumerate(designs):
            data.write_csv(path := Path(folder) / f"{at}.csv")
            lines.append(f"{path}\t{formula}\t{reml}\n")
        found = subprocess.run(
            ["Rscript", "-e", IN_R], input="".join(lines), capture_output=True, text=True, check=True
        )
    return np.array(found.stdout.split(), float)


def main(first=0, count=200):
    designs = [design(seed) for seed in range(first, first + count)]
    ours = np.array([criterion(*one) for one in designs])
    excess = ours - of_lme4(designs)
    faulty = np.flatnonzero(np.isnan(ours) | (excess > ALLOWED))
    for at in faulty:
        print(f"seed {first + at}: {designs[at][0]} is {excess[at]:.3g} above lme4")
    print(
        f"{count} designs: {np.isnan(ours).sum()} failed, {np.sum(excess > ALLOWED)} ended above lme4 by over "
        f"{ALLOWED:g}, and {np.sum(excess < -ALLOWED)} below it."
    )
    return int(len(faulty) > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
