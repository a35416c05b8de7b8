"""How fast `check` is with its search, and how often that finds a model that passes: python benchmarks/mending.py"""

import argparse
import sys
import time

import numpy as np

import fitline as fl

FEWEST_MENDED = 0.85
ROWS, GROUPS = 120, 15
MANY_ROWS, LEVELS = 200_000, 200
MODELS = ("log-linear", "gamma", "negative binomial", "random slope")


def simulated(rng, model):
    """Data that a plain line of y on x does not describe."""
    x, group = rng.uniform(1, 10, ROWS), np.arange(ROWS) % GROUPS
    mean = np.exp(0.5 + 0.3 * x)
    match model:
        case "log-linear":
            y = mean * rng.lognormal(0, 0.4, ROWS)
        case "gamma":
            y = rng.gamma(3, mean / 3)
        case "negative binomial":
            y = rng.negative_binomial(2, 2 / (2 + mean))
        case "random slope":
            intercepts, slopes = rng.normal(20, 2, GROUPS), rng.normal(1, 0.5, GROUPS)
            y = intercepts[group] + slopes[group] * x + rng.normal(size=ROWS)
    return {"y": y, "x": x, "g": [f"g{one}" for one in group]}


def outcomes(model, sets):
    """The shares of sets where the line has a concern, where a model passes, and where that needs no other errors."""
    counts = np.zeros(3)
    for seed in range(sets):
        groups = "g" if model == "random slope" else None
        check = fl.lm("y ~ x", simulated(np.random.default_rng(seed), model)).check(groups=groups)
        mended = check.mended
        treated = mended is not None and not any(way in mended.code for way in ("with_errors", "fl.rlm"))
        counts += bool(check.concerns), mended is not None, treated
    return counts / sets


def timed_fits():
    """Each with the seconds that its check may take."""
    rng = np.random.default_rng(0)
    x, level = rng.uniform(1, 10, MANY_ROWS), rng.integers(LEVELS, size=MANY_ROWS)
    y = np.exp(0.2 * x + rng.normal(0, 0.2, LEVELS)[level] + rng.normal(0, 0.3, MANY_ROWS))
    many = {"y": y, "x": x, "g": np.array([f"g{one}" for one in range(LEVELS)])[level]}
    return {
        "Ozone ~ Temp": (fl.lm("Ozone ~ Temp", fl.dataset("airquality")), 0.5),
        f"{MANY_ROWS:,} rows, {LEVELS} levels": (fl.lm("y ~ x + g", many), 3.0),
    }


def seconds(fit):
    """The least of three times on the clock and on the processor. The first run also imports."""
    runs = []
    for _ in range(3):
        clock, processor = time.perf_counter(), time.process_time()
        fit.check()
        runs.append((time.perf_counter() - clock, time.process_time() - processor))
    return np.min(runs, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="?", type=int, default=200, help="for each model")
    sets, met = parser.parse_args().sets, []
    print("| check, with its search | seconds | of CPU | target |\n| :-- | --: | --: | --: |")
    for name, (fit, target) in timed_fits().items():
        clock, processor = seconds(fit)
        met.append(clock < target)
        print(f"| {name} | {clock:.2f} | {processor:.2f} | {target:g} |", flush=True)
    print("\n| data from | a concern | mended | without other errors or a robust fit |\n| :-- | --: | --: | --: |")
    for model in MODELS:
        concern, mended, treated = outcomes(model, sets)
        met.append(mended >= FEWEST_MENDED)
        print(f"| {model} | {concern:.0%} | {mended:.0%} | {treated:.0%} |", flush=True)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
