"""How often `check` raises a concern on sound data, and names a planted fault: python benchmarks/checks.py"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import mixed_checks
import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

import fitline as fl
from fitline.analysis.check.verdicts import examined_cases, findings
from fitline.fit.passes.keys import with_key

SOUND_ROWS = (15, 30, 100, 1000, 10_000, 100_000)
MOST_FALSE, FEWEST_FOUND = 0.10, 0.90
ROWS, FAMILY_ROWS = 100, 200
SLOW = 0.2  # the share of the data sets that a mixed model, or one of 10,000 rows, gets

FAULTS = {
    "curve": "linearity",
    "funnel": "constant_variance",
    "skew": "normality",
    "6σ outlier": "outliers",
    "far influential point": "influence",
    "AR(1) of 0.7": "independence",
    "predictor correlation of 0.99": "collinearity",
}
ASSUMPTION_OF = FAULTS | {
    "overdispersion": "constant_variance",
    "extra zeros": "zeros",
    "gross value": "outliers",
}
PAIRS = (
    ("curve", "funnel"),
    ("curve", "skew"),
    ("curve", "6σ outlier"),
    ("curve", "predictor correlation of 0.99"),
    ("funnel", "AR(1) of 0.7"),
    ("funnel", "far influential point"),
    ("skew", "AR(1) of 0.7"),
    ("6σ outlier", "AR(1) of 0.7"),
)
FAMILY_FAULTS = {
    "yes or no": ["curve"],
    "binomial": ["curve", "overdispersion"],
    "quasibinomial": ["curve"],
    "poisson": ["curve", "overdispersion", "extra zeros", "gross value"],
    "quasipoisson": ["curve", "extra zeros"],
    "negative_binomial": ["curve", "extra zeros", "gross value"],
    "gamma": ["curve", "funnel", "gross value"],
}


def sound(rows, formula, seed):
    rng = np.random.default_rng(seed)
    x, z, g = rng.uniform(1, 10, rows), rng.normal(size=rows), rng.permutation(np.arange(rows) % 3)
    y = 20 + x + rng.normal(size=rows)
    if "z" in formula:
        y += z + g
    return fl.lm(formula, {"y": y, "x": x, "z": z, "g": np.array(["a", "b", "c"])[g], "t": np.arange(rows)})


def line(faults, seed):
    """A line of slope 1 over x from 1 to 10, with normal errors of size 1, and some faults."""
    rng = np.random.default_rng(seed)
    x, z, formula = rng.uniform(1, 10, ROWS), rng.normal(size=ROWS), "y ~ x"
    error = rng.exponential(size=ROWS) if "skew" in faults else rng.normal(size=ROWS)
    if "AR(1) of 0.7" in faults:
        error = lfilter([1], [1, -0.7], error)
    if "funnel" in faults:
        error *= x / 5
    if "6σ outlier" in faults:
        error[0] = 6 / np.sqrt(1 - 0.7**2) if "AR(1) of 0.7" in faults else 6
    if "curve" in faults:
        error += 0.1 * (x - 5.5) ** 2
    if "far influential point" in faults:
        x[0], error[0] = 30, -10
    if "predictor correlation of 0.99" in faults:
        z, formula = 0.99 * (x - x.mean()) / x.std() + np.sqrt(1 - 0.99**2) * z, "y ~ x + z"
    return fl.lm(formula, {"y": 20 + x + error, "x": x, "z": z, "t": np.arange(ROWS)})


def generalized(family, rows, faults, seed):
    """Counts and amounts have a mean near 6, and shares are of 10 trials."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1.7, 1.7, rows)
    predictor, options = x / 2, {"family": family}
    if "curve" in faults:
        predictor -= (x**2 - 1) * (1 if family == "yes or no" else 0.35)
    mean, scattered = 6 * np.exp(predictor), "overdispersion" in faults or family.startswith("quasi")
    if family == "yes or no":
        y, options = rng.binomial(1, expit(predictor)), {"family": "binomial"}
    elif family in ("binomial", "quasibinomial"):
        chance = rng.beta(8 * expit(predictor), 8 * expit(-predictor)) if scattered else expit(predictor)
        y, options["weights"] = rng.binomial(10, chance) / 10, np.full(rows, 10)
    elif family == "gamma":
        shape = 5 * np.exp(-x) if "funnel" in faults else 5
        y, options["link"] = rng.gamma(shape, mean / shape), "log"
    elif family == "negative_binomial":
        y = rng.poisson(rng.gamma(4, mean / 4))
    else:
        y = rng.poisson(rng.gamma(mean, 1) if scattered else mean)
    if "extra zeros" in faults:
        y[rng.random(rows) < 0.25] = 0
    if "gross value" in faults:
        y[0] = round(10 * mean[0])
    return fl.glm("y ~ x", {"y": y, "x": x, "t": np.arange(rows)}, **options)


def sound_mixed(name, seed):
    groups, size, fit = mixed_checks.SOUND[name]
    return fit(mixed_checks.Study(seed, groups, size))


def faulty_mixed(name, seed):
    return mixed_checks.FAULTY[name][1](mixed_checks.Study(seed))


class Cell(NamedTuple):
    name: str
    fit: partial  # of a seed
    faults: tuple[str, ...] = ()  # the assumptions that should be named
    share: float = 1.0  # of the data sets


def cells():
    for rows in SOUND_ROWS:
        for formula in ("y ~ x", "y ~ x + z + g"):
            share = SLOW if rows >= 10_000 else 1
            yield Cell(f"lm, `{formula}`, {rows:,} rows", partial(sound, rows, formula), share=share)
    for family in FAMILY_FAULTS:
        for rows in (30, FAMILY_ROWS):
            yield Cell(f"glm, {family}, {rows} rows", partial(generalized, family, rows, ()))
    for name in mixed_checks.SOUND:
        yield Cell(f"mixed, {name}", partial(sound_mixed, name), share=SLOW)
    for faults in [*([fault] for fault in FAULTS), *PAIRS]:
        yield Cell(f"lm, {' and '.join(faults)}", partial(line, faults), tuple(FAULTS[fault] for fault in faults))
    for family, faults in FAMILY_FAULTS.items():
        for fault in faults:
            yield Cell(
                f"glm, {family}, {fault}", partial(generalized, family, FAMILY_ROWS, [fault]), (ASSUMPTION_OF[fault],)
            )
    both = partial(generalized, "poisson", FAMILY_ROWS, ["curve", "extra zeros"])
    yield Cell("glm, poisson, curve and extra zeros", both, ("linearity", "zeros"))
    for name, (fault, _) in mixed_checks.FAULTY.items():
        yield Cell(f"mixed, {name}", partial(faulty_mixed, name), (fault,), share=SLOW)


def outcome(cell, seed):
    """Whether there is any concern, whether the planted faults are named, and whether they are exactly the concerns.

    Of two faults, one may be named as waiting for the other to be dealt with. No remedy is fitted.
    """
    fit, order = with_key(cell.fit(seed)._fit.verified(), "order", "t")
    found = findings(fit, examined_cases(fit), order, None)
    concerns = {name for name, one in found.items() if one.concern}
    planted, waiting = set(cell.faults), {name for name, one in found.items() if one.deferred}
    return bool(concerns), bool(planted & concerns) and planted <= concerns | waiting, planted == concerns


def measured(sets, cell):
    count = max(round(sets * cell.share), 1)
    return count, *np.mean([outcome(cell, seed) for seed in range(count)], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200, help="data sets for each cell; a fifth for the slow ones")
    parser.add_argument("--only", default="", help="part of the names of the cells to run")
    options, missed = parser.parse_args(), 0
    chosen = [cell for cell in cells() if options.only in cell.name]
    print("| sound data | sets | some concern |\n| :-- | --: | --: |")
    with ProcessPoolExecutor() as pool:
        first_faulty = next((cell for cell in chosen if cell.faults), None)
        results = pool.map(partial(measured, options.sets), chosen)
        for cell, (count, raised, named, exactly) in zip(chosen, results, strict=True):
            if cell is first_faulty:
                print("\n| planted fault | sets | named | exactly those concerns |\n| :-- | --: | --: | --: |")
            met = named >= FEWEST_FOUND if cell.faults else raised <= MOST_FALSE
            shares = f"{named:.1%} | {exactly:.1%}" if cell.faults else f"{raised:.1%}"
            print(f"| {cell.name} | {count} | {shares} |{'' if met else ' MISSED'}", flush=True)
            missed += not met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
