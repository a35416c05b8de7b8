"""How often each kind of 95% interval holds the truth, in simulated studies: python benchmarks/coverage.py [WORD]

To add a case, write a function from a random generator to whether the interval covered, and enter it in CASES.
"""

import argparse
import contextlib
import multiprocessing
import os
import sys
import warnings
import zlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from studies.grouped import average_count, group_spread, mixed, new_group, smooth_curve, sparse_slopes
from studies.linear import (
    all_pairs,
    back_transformed,
    band,
    blocks_with_control,
    box_cox,
    by_group,
    calibration,
    clustered,
    coefficient,
    common_letter,
    correlation,
    funnel,
    hypothesis,
    marginal_mean,
    marginal_slope,
    nested_mean,
    ratios_to_control,
    split_plot,
    trend,
    with_control,
)
from studies.other_kinds import (
    biomass,
    both_measured,
    bounded_baseline,
    clumped,
    distant_asymptote,
    glm,
    gls,
    inflated,
    repeated,
    robust,
    saturation,
    sites,
    two_doses,
    unfinished_growth,
)

import fitline as fl

SEED, SETS, TARGET = 2027, 1000, 0.90
MOST_REFUSED = 0.15  # so that none reaches its target by refusing; gls does refuse a short series that wanders


class Case(NamedTuple):
    name: str
    covers: Callable
    target: float | None = TARGET  # none for a method that is chosen by name, and keeps its published numbers
    sets: int = SETS
    ceiling: float = 1.0


def mixed_cases(family, levels, target=TARGET, sets=SETS):
    kind, ceiling = ("lmer:", 0.98) if family == "gaussian" else (f"glmer: {family},", 1)
    names = {"between": "effect between groups", "within": "effect within groups", "slope": "random slope"}
    return [
        Case(
            f"{kind} {name}, {count} groups",
            partial(mixed, family=family, levels=count, effect=effect),
            target=target,
            sets=sets,
            ceiling=ceiling,
        )
        for effect, name in names.items()
        for count in levels
    ]


def case(name, covers, target=TARGET, sets=SETS, **design):
    return Case(name, partial(covers, **design), target, sets)


FIVE, TWO_LARGE = [20] * 5, [100] * 2 + [5] * 22
FAMILIES = ("binomial", "quasibinomial", "poisson", "quasipoisson", "gamma")
CASES = [
    case("cluster: 5 clusters", clustered, sizes=FIVE),
    case("cluster: 24 clusters, two of them large", clustered, sizes=TWO_LARGE),
    case("cluster: type II test of a split plot's whole-plot factor", split_plot, 0.92),
    case("HAC: trend, 98 rows, φ = 0.8", trend, 0.88, 2000, rows=98, phi=0.8),
    case("smeared mean: log, σ = 1.5, 500 rows", back_transformed, rows=500, sigma=1.5),
    case("smeared mean: log, σ = 0.7, 20 rows", back_transformed, rows=20, sigma=0.7),
    case("smeared mean: log, σ = 1, 30 rows", back_transformed, rows=30, sigma=1),
    case("smeared mean: root, 20 rows", back_transformed, rows=20, sigma=1, root=True),
    case("median: log, σ = 1.5, 20 rows", back_transformed, rows=20, sigma=1.5, to="median"),
    case("lm: coefficient, 12 rows", coefficient),
    case("lm: combination of coefficients", hypothesis),
    case("lm: confidence band", band, interval="confidence"),
    case("lm: prediction band", band, interval="prediction"),
    case("lm: weighted prediction band", band, interval="prediction", weighted=True),
    case("lm: means, 24 rows in 4 groups", marginal_mean),
    case("lm: means of a nested design", nested_mean, sets=500),
    case("lm: slopes", marginal_slope, sets=500),
    case("lm: Tukey's pairs, all six at once", all_pairs, sets=500),
    case("lm: Bonferroni's pairs, all six at once", all_pairs, sets=500, adjust="bonferroni"),
    case("lm: Dunnett's pairs beside a covariate, all three at once", with_control, sets=300),
    case("lmer: Dunnett's pairs in 6 blocks, all three at once", blocks_with_control, sets=300),
    *(
        case(f"Dunnett's pairs as {of} ratios, all three at once", ratios_to_control, sets=500, of=of)
        for of in ("rate", "odds", "geometric mean")
    ),
    *(
        case(f"lm: one letter for four equal groups, from {name}'s pairs", common_letter, adjust=name.lower())
        for name in ("Tukey", "Holm")
    ),
    case("lm: calibration, 12 standards", calibration, sets=300),
    case("lm: Box–Cox power, 20 rows", box_cox, rows=20),
    case("lm_by: slope, 5 rows", by_group, sets=500),
    case("correlation: 0.6, 12 rows", correlation),
    *(case(f"{kind}: funnel, 30 rows", funnel, None, kind=kind) for kind in ("HC0", "HC1", "HC2")),
    case("HC3: funnel, 30 rows", funnel, kind="HC3"),
    case("bootstrap: funnel, 30 rows", funnel, sets=400, kind="bootstrap"),
    case("CR1: 5 clusters", clustered, None, sizes=FIVE, kind="CR1"),
    case("CR1: 24 clusters, two of them large", clustered, None, sizes=TWO_LARGE, kind="CR1"),
    case("Newey–West: trend, 98 rows, φ = 0.8, 4 lags", trend, None, rows=98, phi=0.8, lags=4),
    *(
        case(f"glm: {family}, {method}, 30 rows", glm, sets=sets, family=family, method=method)
        for family in FAMILIES
        for method, sets in {"Wald": 600, "band": 600, "profile": 200, "HC3": 600}.items()
    ),
    case("glm: binomial, Firth, 20 rows", glm, sets=400, family="binomial", method="Firth", rows=20),
    case("glm: binomial, odds ratio", glm, sets=400, family="binomial", method="ratio"),
    case("glm: poisson, rate ratio", glm, sets=400, family="poisson", method="ratio"),
    *(
        case(f"nls: saturation, {method}, 12 rows", saturation, sets=sets, method=method)
        for method, sets in {
            "wald": 500,
            "profile": 150,
            "confidence": 400,
            "prediction": 400,
            "calibration": 150,
            "HC3": 500,
        }.items()
    ),
    *(
        case(f"nls: two curves, {of}, 32 rows", two_doses, sets=sets, of=of)
        for of, sets in {"EC50": 500, "ratio": 500, "ratio by logs": 500, "calibration": 150}.items()
    ),
    case("nls: bounded, beside the bound, wald", bounded_baseline, sets=500, baseline=8, method="wald", row=2),
    case("nls: bounded, near the bound, profile", bounded_baseline, sets=100, baseline=8, method="profile", row=0),
    case("nls: asymptote beyond the data, wald, 10 rows", unfinished_growth, method="wald"),
    case("nls: asymptote far beyond the data, wald, 10 rows", distant_asymptote, None, method="wald"),
    case("nls: asymptote far beyond the data, profile, 10 rows", distant_asymptote, sets=150, method="profile"),
    case("rlm: normal errors, 10 rows", robust, rows=10, tails="normal"),
    case("rlm: t errors on 3 df, 20 rows", robust, rows=20, tails="heavy"),
    *(
        case(f"gls by site: {of}, 5 rows at a noisy site", sites, sizes=[15, 15, 5], spreads=[1, 1, 5], of=of)
        for of in ("slope", "confidence", "prediction", "anova")
    ),
    case("gls by site: slope, 4 sites of 8 rows", sites, sizes=[8] * 4, spreads=[1] * 4, of="slope"),
    case(
        "nls by site: prediction, 5 rows at a noisy site",
        sites,
        sizes=[15, 15, 5],
        spreads=[1, 1, 5],
        of="prediction",
        curve=True,
    ),
    *(case(f"gls with a power: {of}, 12 rows", biomass, rows=12, of=of) for of in ("wald", "confidence", "prediction")),
    *(
        case(f"nls with a power: {of}, 15 rows", biomass, rows=15, of=of, curve=True)
        for of in ("wald", "confidence", "prediction")
    ),
    case("gls: treatment of 6 trees, 5 times each, φ = 0.7", repeated, trees=6, times=5, phi=0.7),
    case("gls: trend, 98 rows, φ = 0.8", gls, rows=98, phi=0.8),
    case("gls: trend, 30 rows, φ = 0.8", gls, rows=30, phi=0.8),
    case("gls: trend, 20 rows, φ = 0.5", gls, rows=20, phi=0.5),
    case("gls: persistent predictor, 30 rows, φ = 0.8", gls, rows=30, phi=0.8, of="predictor"),
    case("gls: confidence band, 30 rows, φ = 0.8", gls, rows=30, phi=0.8, of="confidence"),
    case("gls: prediction band, 30 rows, φ = 0.8", gls, rows=30, phi=0.8, of="prediction"),
    *mixed_cases("gaussian", (6, 12, 30), target=0.92),
    case("lmer: treatment of 10 groups of 1 to 9 rows, random slopes", sparse_slopes, 0.92, of="treatment"),
    case("lmer: profile of the groups' SD in that study", sparse_slopes, None, sets=200, of="spread"),
    *(case(f"lmer: profile of the SD of {count} groups", group_spread, sets=400, groups=count) for count in (6, 30)),
    *mixed_cases("binomial", (6, 12, 30), sets=600),
    *mixed_cases("poisson", (6, 12, 30), sets=600),
    *mixed_cases("negative_binomial", (6,), sets=600),
    *mixed_cases("gamma", (6,), sets=600),
    *(
        Case(
            f"lmer: new group's row, random {terms}, {count} groups of {rows}, SD {spread}",
            partial(new_group, groups=count, rows=rows, spread=spread, terms=terms),
            target=0.92,
            ceiling=0.98,
        )
        for terms, count, rows, spread in [
            *(("intercepts", count, 8, spread) for count in (6, 30) for spread in (0.2, 1, 10)),
            ("intercepts", 6, 3, 1),
            ("intercepts", 6, 8, 2),
            ("slopes", 6, 8, 1),
            ("slopes", 6, 8, 5),
            ("plots", 6, 12, 3),
        ]
    ),
    *(
        case(
            f"lmer: known group's mean, 6 groups of 8, SD {spread}",
            new_group,
            groups=6,
            rows=8,
            spread=spread,
            of="known",
        )
        for spread in (0.5, 3)
    ),
    case("lmer: mean of a logged response over 6 groups", new_group, sets=500, groups=6, rows=8, spread=1, of="mean"),
    case("glmer: mean count over 8 groups", average_count, sets=400, groups=8),
    *(
        case(f"gam: {of}, {rows} rows", smooth_curve, sets=600, rows=rows, of=of)
        for of in ("coefficient", "prediction", "slope")
        for rows in (30, 200)
    ),
    *(
        case(f"gam: confidence, {rows} rows", smooth_curve, 0.92, 2000, rows=rows, of="confidence")
        for rows in (30, 200)
    ),
    *(
        case(f"negative binomial: {of}, {rows} rows", clumped, sets=400, rows=rows, of=of)
        for of in ("wald", "profile", "test", "mean")
        for rows in (30, 100)
    ),
    *(
        case(f"extra zeros, {family}: {of}, 100 rows", inflated, sets=400, family=family, of=of)
        for family in ("poisson", "negative_binomial")
        for of in ("slope", "zero slope", "mean", "pair")
    ),
    case("extra zeros, none in truth: mean", inflated, sets=400, family="poisson", of="mean", log_odds=-np.inf),
    case("sma: slope, 12 rows", both_measured, fitter=fl.sma, rows=12),
    case("sma: intercept, 12 rows", both_measured, fitter=fl.sma, rows=12, row=0),
    case("deming: slope, 12 rows", both_measured, fitter=fl.deming, rows=12),
    case("deming: intercept, 12 rows", both_measured, fitter=fl.deming, rows=12, row=0),
]


def simulate(case, times):
    """Whether each set that was not refused was covered. A case's name seeds it, so the others do not change it."""
    warnings.simplefilter("ignore", fl.FitlineWarning)
    rng, covered, sets = np.random.default_rng([SEED, zlib.crc32(case.name.encode())]), [], round(case.sets * times)
    for _ in range(sets):
        with contextlib.suppress(fl.FitlineError):
            covered.append(case.covers(rng))
    return sets, covered


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="run only the cases whose name holds this")
    parser.add_argument("--times", type=float, default=1, help="multiply each case's number of data sets")
    arguments, missed = parser.parse_args(), False
    if not (chosen := [one for one in CASES if arguments.word.lower() in one.name.lower()]):
        parser.error(f"no case's name holds {arguments.word!r}")
    print("| case | sets | refused | covers | ± | target | met |\n| :-- | --: | --: | --: | --: | --: | :-- |")
    with multiprocessing.get_context("spawn").Pool(min(len(chosen), os.cpu_count() or 1)) as pool:
        results = pool.imap(partial(simulate, times=arguments.times), chosen)
        for one, (sets, covered) in zip(chosen, results, strict=True):
            count = max(len(covered), 1)
            share, refused = sum(covered) / count, sets - len(covered)
            error = np.sqrt(share * (1 - share) / count)
            met = (one.target or 0) <= share <= one.ceiling and refused <= MOST_REFUSED * sets
            missed |= not met
            target = f"{one.target:.0%}" if one.target else "none"
            if one.ceiling < 1:
                target += f" to {one.ceiling:.0%}"
            cells = [one.name, sets, refused, f"{share:.1%}", f"{error:.1%}", target, "yes" if met else "NO"]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
