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
from scipy import special
from scipy.signal import lfilter

import fitline as fl

SEED, SETS, TARGET = 2027, 1000, 0.90
MOST_REFUSED = 0.15  # so that none reaches its target by refusing; gls does refuse a short series that wanders


class Case(NamedTuple):
    name: str
    covers: Callable
    target: float | None = TARGET  # none for a method that is chosen by name, and keeps its published numbers
    sets: int = SETS
    ceiling: float = 1.0


def holds(table, truth, row=-1):
    """A missing limit counts as a miss."""
    names = ("conf_low", "conf_high") if "conf_low" in table.columns else ("lower", "upper")
    low, high = (table[name].to_numpy()[row] for name in names)
    return bool(np.all((low <= truth) & (truth <= high)))


def line(rng, rows=12):
    x = rng.uniform(0, 10, rows)
    return {"x": x, "y": 1 + 2 * x + rng.normal(size=rows)}


def serial(rng, rows, phi):
    """A trend of slope 0.1 with stationary AR(1) errors, and a predictor that is as persistent but has no effect."""
    shocks = rng.normal(size=(2, rows))
    shocks[:, 0] /= np.sqrt(1 - phi**2)
    errors, z = lfilter([1], [1, -phi], shocks)
    return {"t": np.arange(rows), "z": z, "y": 0.1 * np.arange(rows) + errors}


def clustered(rng, sizes, kind="cluster"):
    """The predictor belongs to the cluster, and half of the errors' variance does too."""
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    x, shared = rng.normal(size=(2, len(sizes)))[:, cluster]
    data = {"x": x, "cluster": cluster, "y": x + shared + rng.normal(size=len(x))}
    return holds(fl.lm("y ~ x", data).with_errors(kind, by="cluster").tidy(), 1)


def clumped(rng, rows, of):
    """Counts with a theta of 1.5. The factor has no effect, and its test covers when it does not reject."""
    x = rng.normal(size=rows)
    data = {"x": x, "g": np.arange(rows) % 3, "y": rng.poisson(np.exp(1.5 + 0.5 * x) * rng.gamma(1.5, 1 / 1.5, rows))}
    if of == "test":
        return fl.glm("y ~ x + factor(g)", data, "negative_binomial").anova().tidy()["p_value"][-1] > 0.05
    fit = fl.glm("y ~ x", data, "negative_binomial")
    if of == "mean":
        return holds(fit.predict({"x": [1]}, "confidence"), np.exp(2))
    return holds(fit.confint(method=of), 0.5)


def inflated(rng, family, of, log_odds=-0.8):
    """The groups differ in both parts."""
    x, g = rng.normal(size=100), np.arange(100) % 2
    mean = np.exp(1.5 + 0.4 * x + 0.3 * g) * (1 if family == "poisson" else rng.gamma(2, 1 / 2, 100))
    y = rng.poisson(mean) * (rng.uniform(size=100) > special.expit(log_odds + 0.7 * g))
    fit = fl.glm("y ~ x + factor(g)", {"x": x, "g": g, "y": y}, family, zeros="~ factor(g)")
    log_means = np.array([1.5, 1.8]) + special.log_expit(-log_odds - np.array([0, 0.7]))
    if of == "mean":
        return holds(fit.predict({"x": [0], "g": [1]}, "confidence"), np.exp(log_means[1]))
    if of == "pair":
        return holds(fit.means("g").pairs().tidy(), log_means[0] - log_means[1])
    return holds(fit.tidy(), 0.4, row=1) if of == "slope" else holds(fit.tidy(), 0.7)


def split_plot(rng):
    """As in Yates's oats: 3 varieties on 18 whole plots, each split for 4 doses. Only the doses matter."""
    plot, dose = np.divmod(np.arange(72), 4)
    y = dose + rng.normal(size=18)[plot] + rng.normal(size=72)
    fit = fl.lm("y ~ factor(variety) * factor(dose)", {"y": y, "variety": plot % 3, "dose": dose, "plot": plot})
    return fit.with_errors("cluster", by="plot").anova(2).tidy()["p_value"][0] > 0.05


def trend(rng, rows, phi, **options):
    return holds(fl.lm("y ~ t", serial(rng, rows, phi)).with_errors("HAC", order="t", **options).tidy(), 0.1)


def back_transformed(rng, rows, sigma, to="mean", root=False):
    x = rng.uniform(0, 2, rows)
    values = 4 + x + sigma * rng.normal(size=rows)
    if root:
        fit, truth = fl.lm("sqrt(y) ~ x", {"x": x, "y": values**2}), 25 + sigma**2
    else:
        fit, truth = fl.lm("log(y) ~ x", {"x": x, "y": np.exp(values)}), np.exp(5 + sigma**2 / 2)
    return holds(fit.predict({"x": 1}, "confidence", back_transform=to), truth if to == "mean" else np.exp(5))


def coefficient(rng):
    return holds(fl.lm("y ~ x", line(rng)).tidy(), 2)


def band(rng, interval, weighted=False):
    data, scatter = line(rng), 1
    if weighted:
        data["y"], scatter = 1 + 2 * data["x"] + (1 + data["x"]) * rng.normal(size=12), 10
    fit = fl.lm("y ~ x", data, "1/(1 + x)^2" if weighted else None)
    return holds(fit.predict({"x": 9}, interval), 19 if interval == "confidence" else rng.normal(19, scatter))


def groups(rng):
    """Four unequal groups, whose lines have slope 1 and pass through the group's number at x = 0."""
    group, x = np.repeat(np.arange(4), [4, 5, 6, 9]), rng.normal(size=24)
    return {"group": group, "x": x, "y": group + x + rng.normal(size=24)}


def marginal_mean(rng):
    return holds(fl.lm("y ~ factor(group) + x", groups(rng)).means("group", at={"x": 0}).tidy(), 0, row=0)


def marginal_slope(rng):
    return holds(fl.lm("y ~ factor(group) * x", groups(rng)).slopes("x", by="group").tidy(), 1, row=0)


def all_pairs(rng, adjust="tukey"):
    pairs = fl.lm("y ~ factor(group) + x", groups(rng)).means("group").pairs(adjust).tidy()
    return holds(pairs, np.array([-1, -2, -3, -1, -2, -1]), row=slice(None))


def with_control(rng):
    """The covariate differs among the groups, so the contrasts are not correlated as those of plain means are."""
    data = groups(rng)
    data["x"] += data["group"] % 2
    data["y"] += data["group"] % 2
    pairs = fl.lm("y ~ factor(group) + x", data).means("group").pairs(control=0).tidy()
    return holds(pairs, np.array([1, 2, 3]), row=slice(None))


def blocks_with_control(rng):
    """Six blocks of four treatments, with four plots lost."""
    block, group = np.divmod(rng.permutation(24)[:20], 4)
    data = {"block": block, "group": group, "y": rng.normal(group + rng.normal(size=6)[block])}
    pairs = fl.lmer("y ~ factor(group) + (1 | block)", data).means("group").pairs(control=0).tidy()
    return holds(pairs, np.array([1, 2, 3]), row=slice(None))


def ratios_to_control(rng, of):
    """Each group has 1.5 times the rate, the odds or the geometric mean of the one before."""
    group = np.repeat(np.arange(4), 6)
    size = 1.5**group
    if of == "rate":
        fit = fl.glm("y ~ factor(group)", {"group": group, "y": rng.poisson(3 * size)}, "poisson")
    elif of == "odds":
        data = {"group": np.tile(group, 5), "y": rng.binomial(1, np.tile(size / (2 + size), 5))}
        fit = fl.glm("y ~ factor(group)", data, "binomial")
    else:
        fit = fl.lm("log10(y) ~ factor(group)", {"group": group, "y": size * rng.lognormal(size=24)})
    pairs = fit.means("group").pairs(control=0).tidy()
    limits = {"conf_low": pairs["ratio_low"], "conf_high": pairs["ratio_high"]}
    return holds(pairs.with_columns(**limits), 1.5 ** np.arange(1, 4), row=slice(None))


def common_letter(rng, adjust):
    """No group differs, so one letter should serve all."""
    data = groups(rng)
    data["y"] -= data["group"]
    return set(fl.lm("y ~ factor(group) + x", data).means("group").letters(adjust).tidy()["letters"]) == {"a"}


def nested_mean(rng):
    sample = np.repeat(np.arange(7), 2)
    data = {"batch": sample // 3, "sample": sample, "y": sample + rng.normal(size=14)}
    return holds(fl.lm("y ~ factor(batch) + factor(sample)", data).means("batch").tidy(), 1, row=0)


def hypothesis(rng):
    return holds(fl.lm("y ~ x", line(rng)).test("(Intercept) + 3 * x = 0").tidy(), 7)


def by_group(rng):
    return holds(fl.lm_by("y ~ x", groups(rng), "group").tidy(), 1, row=3)


def calibration(rng):
    return holds(fl.lm("y ~ x", line(rng)).calibrate(rng.normal(15)).tidy(), 7)


def box_cox(rng, rows):
    x = rng.uniform(0, 3, rows)
    return holds(fl.lm("y ~ x", {"x": x, "y": rng.lognormal(x, 0.4)}).boxcox().tidy(), 0)


def correlation(rng):
    x, noise = rng.normal(size=(2, 12))
    return holds(fl.cor_test(x, 0.6 * x + 0.8 * noise).tidy(), 0.6)


def funnel(rng, kind):
    x = rng.uniform(0, 10, 30)
    fit = fl.lm("y ~ x", {"x": x, "y": x + x * rng.normal(size=30)})
    options = {"seed": int(rng.integers(2**31))} if kind == "bootstrap" else {}
    return holds(fit.with_errors(kind, **options).tidy(), 1)


def generalized(rng, family, rows=30):
    """The predictor is 0.5 + 0.7 x. The quasi families' data vary about three times as much as the plain ones'."""
    x = rng.normal(size=rows)
    mean, chance = np.exp(0.5 + 0.7 * x), special.expit(0.5 + 0.7 * x)
    match family:
        case "binomial":
            y = rng.binomial(1, chance)
        case "quasibinomial":
            y = rng.binomial(12, rng.beta(4.5 * chance, 4.5 * (1 - chance))) / 12
        case "poisson":
            y = rng.poisson(mean)
        case "quasipoisson":
            y = rng.poisson(rng.gamma(mean / 2, 2))
        case "gamma":
            y = rng.gamma(2, mean / 2)
    return {"x": x, "y": y}


def glm(rng, family, method, rows=30):
    options = {"link": "log"} if family == "gamma" else {}
    if method == "Firth":
        options["firth"] = True
    fit = fl.glm("y ~ x", generalized(rng, family, rows), family, **options)
    match method:
        case "Wald" | "Firth":
            return holds(fit.tidy(), 0.7)
        case "profile":
            return holds(fit.confint(method="profile"), 0.7)
        case "ratio":
            return holds(fit.ratios().tidy(), np.exp(0.7))
        case "band":
            mean = special.expit(1.2) if "binomial" in family else np.exp(1.2)
            return holds(fit.predict({"x": 1}, "confidence"), mean)
    return holds(fit.with_errors(method).tidy(), 0.7)


def saturation(rng, method, scatter=10):
    """As in the puromycin study: two runs at each of six concentrations."""
    x = np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2)
    data = {"x": x, "y": rng.normal(200 * x / (0.1 + x), scatter)}
    fit = fl.nls("y ~ top * x / (half + x)", data, {"top": 200, "half": 0.1})
    match method:
        case "wald" | "profile":
            return holds(fit.confint(method=method), 0.1)
        case "confidence":
            return holds(fit.predict({"x": 0.3}, method), 150)
        case "prediction":
            return holds(fit.predict({"x": 0.3}, method), rng.normal(150, scatter))
        case "calibration":
            return holds(fit.calibrate(rng.normal(100, scatter)).tidy(), 0.1)
    return holds(fit.with_errors(method).tidy(), 0.1)


def unfinished_growth(rng, method):
    """The data end at three quarters of the asymptote, whose estimate is then skewed."""
    x = np.arange(1.0, 11)
    data = {"x": x, "y": rng.normal(100 * -np.expm1(-0.14 * x), 5)}
    fit = fl.nls("y ~ top * (1 - exp(-rate * x))", data, {"top": 100, "rate": 0.14})
    return holds(fit.confint(method=method), 100, row=0)


def distant_asymptote(rng, method):
    """The data end at a third of the asymptote."""
    x = np.arange(1.0, 11)
    fit = fl.nls("y ~ top * x / (half + x)", {"x": x, "y": rng.normal(100 * x / (20 + x), 3)}, {"top": 100, "half": 20})
    return holds(fit.confint(method=method), 100, row=0)


def two_doses(rng, of):
    """EC50s of 1 and 3, with 8 doses in duplicate for each, and noise of 8% of the range."""
    dose, drug = np.tile(np.geomspace(0.03, 100, 8), 4), np.repeat(["a", "b"], 16)
    data = {"dose": dose, "drug": drug, "y": rng.normal(100 / (1 + np.where(drug == "a", 1, 3) / dose), 8)}
    if of == "ratio by logs":
        fit = fl.nls("y ~ SSlogis(log(dose), top, mid[drug], scal)", data, {"top": 100, "mid": 0.5, "scal": 1})
        return holds(fit.test("exp(mid[b] - mid[a])").tidy(), 3)
    fit = fl.nls("y ~ top / (1 + (ec50[drug] / dose)^hill)", data, {"top": 100, "ec50": 2, "hill": 1})
    if of == "calibration":
        return holds(fit.calibrate(rng.normal(50, 8), at={"drug": "b"}).tidy(), 3)
    return holds(fit.test("ec50[b] / ec50[a]").tidy(), 3) if of == "ratio" else holds(fit.tidy(), 3, row=2)


def bounded_baseline(rng, baseline, method, row):
    """The baseline is often estimated at its bound of zero."""
    x = np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2)
    truth = {"base": baseline, "top": 200, "half": 0.1}
    data = {"x": x, "y": rng.normal(baseline + 200 * x / (0.1 + x), 10)}
    fit = fl.nls("y ~ base + top * x / (half + x)", data, truth, lower={"base": 0})
    return holds(fit.confint(method=method), list(truth.values())[row], row)


def robust(rng, rows, tails):
    x = rng.uniform(0, 10, rows)
    errors = rng.standard_t(3, rows) if tails == "heavy" else rng.normal(size=rows)
    return holds(fl.rlm("y ~ x", {"x": x, "y": x + errors}).tidy(), 1)


def gls(rng, rows, phi, of="trend"):
    data = serial(rng, rows, phi)
    if of == "predictor":
        return holds(fl.gls("y ~ t + z", data, "t").tidy(), 0)
    fit = fl.gls("y ~ t", data, "t")
    if of == "trend":
        return holds(fit.tidy(), 0.1)
    truth = 0.1 * rows if of == "confidence" else rng.normal(0.1 * rows, 1 / np.sqrt(1 - phi**2))
    return holds(fit.predict({"t": rows}, of), truth)


def sites(rng, sizes, spreads, of, curve=False):
    """Parallel lines of slope 2, each with a spread of its own. The bands are those of the last site."""
    site = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.uniform(1, 9, len(site))
    data = {"x": x, "site": site, "y": rng.normal(2 * x, np.take(spreads, site))}
    fitter, formula = (fl.nls, "y ~ a[site] + b * x") if curve else (fl.gls, "y ~ factor(site) + x")
    fit = fitter(formula, data, variance="by(site)")
    if of == "slope":
        return holds(fit.tidy(), 2)
    if of == "anova":
        return fit.anova().tidy()["p_value"][0] > 0.05
    truth = 10 if of == "confidence" else rng.normal(10, spreads[-1])
    return holds(fit.predict({"x": 5, "site": site[-1]}, of), truth)


def biomass(rng, rows, of, curve=False):
    """The standard deviation is a fifth of the mean. The bands are those of a large tree."""
    dbh = rng.uniform(5, 50, rows)
    data = {"dbh": dbh, "mass": rng.normal(0.1 * dbh**2, 0.02 * dbh**2)}
    if curve:
        fit = fl.nls("mass ~ a * dbh^b", data, {"a": 0.1, "b": 2}, variance="power(dbh)")
    else:
        fit = fl.gls("mass ~ I(dbh^2)", data, variance="power(dbh)")
    if of in ("wald", "profile"):
        return holds(fit.confint(method=of), 2 if curve else 0.1)
    return holds(fit.predict({"dbh": 45}, of), 202.5 if of == "confidence" else rng.normal(202.5, 40.5))


def repeated(rng, trees, times, phi):
    """A series for each tree, and a treatment of half the trees that has no effect."""
    errors = np.concatenate([serial(rng, times, phi)["y"] for _ in range(trees)])
    tree, t = np.divmod(np.arange(trees * times), times)
    return holds(
        fl.gls("y ~ t + treated", {"y": errors, "t": t, "tree": tree, "treated": tree % 2}, "t", "tree").tidy(), 0
    )


def both_measured(rng, fitter, rows, row=-1):
    """Two methods measure the same amounts equally well, so the true line is y = x."""
    x, y = rng.normal(10, 2, rows) + rng.normal(size=(2, rows))
    return holds(fitter("y ~ x", {"x": x, "y": y}).tidy(), [0, 1][row], row)


def mixed(rng, family, levels, effect):
    """Groups of 5 to 19 rows, of which half are treated. Only in the study of a slope do their slopes differ."""
    group = np.repeat(np.arange(levels), rng.integers(5, 20, levels))
    x, (intercepts, slopes) = rng.normal(size=len(group)), rng.normal(size=(2, levels))[:, group]
    predictor = 0.5 * (group % 2) + 0.5 * x + 0.8 * intercepts
    random = "(1 | group)"
    if effect == "slope":
        predictor, random = predictor + 0.4 * slopes * x, "(x | group)"
    data = {"group": group, "treated": group % 2, "x": x}
    formula = f"y ~ treated + x + {random}"
    match family:
        case "gaussian":
            data["y"] = rng.normal(predictor)
        case "binomial":
            data["y"] = rng.binomial(1, special.expit(predictor))
        case "poisson":
            data["y"] = rng.poisson(np.exp(1 + predictor))
        case "negative_binomial":
            data["y"] = rng.poisson(rng.gamma(2, np.exp(1 + predictor) / 2))
        case "gamma":
            data["y"] = rng.gamma(4, np.exp(predictor) / 4)
    if family == "gaussian":
        fit = fl.lmer(formula, data)
    else:
        fit = fl.glmer(formula, data, family, "log" if family == "gamma" else None)
    return holds(fit.tidy(), 0.5, row=1 if effect == "between" else 2)


def sparse_slopes(rng, of):
    """Ten groups of 1 to 9 rows under three treatments, with random slopes, so that many fits lie on a boundary."""
    group = np.repeat(np.arange(10), rng.integers(1, 10, 10))
    x, (intercepts, slopes) = rng.normal(size=len(group)), rng.normal(size=(2, 10))[:, group]
    data = {"group": group, "treatment": group % 3, "x": x, "y": rng.normal(intercepts + 0.5 * slopes * x)}
    fit = fl.lmer("y ~ factor(treatment) + x + (x | group)", data)
    return holds(fit.tidy(), 0, row=1) if of == "treatment" else holds(fit.variances(0.95).tidy(), 1, row=0)


def group_spread(rng, groups):
    group = np.repeat(np.arange(groups), 8)
    fit = fl.lmer("y ~ 1 + (1 | group)", {"group": group, "y": rng.normal(rng.normal(size=groups)[group])})
    return holds(fit.variances(0.95).tidy(), 1, row=0)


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


def new_group(rng, groups, rows, spread, terms="intercepts", of="prediction"):
    """Groups differ by `spread`, in units of the residual scatter. The last group is left out, and is predicted."""
    g = np.repeat(np.arange(groups + 1), rng.integers(max(rows // 2, 2), rows * 3 // 2 + 1, groups + 1))
    x, plot = rng.uniform(0, 2, len(g)), np.arange(len(g)) % 3
    own = spread * rng.normal(size=(5, groups + 1))
    mean = 1 + x + own[0, g]
    if terms == "slopes":
        mean += own[1, g] * (x - 1)
    elif terms == "plots":
        mean += own[2 + plot, g] / 2
    random = {"intercepts": "(1 | g)", "slopes": "(x | g)", "plots": "(1 | g/plot)"}[terms]
    y, seen = mean + rng.normal(size=len(g)), g < groups
    if of == "mean":
        fit = fl.lmer(f"log(y) ~ x + {random}", {"y": np.exp(y[seen]), "x": x[seen], "g": g[seen]})
        found = fit.predict({"x": 1}, "confidence", random=False, back_transform="mean")
        return holds(found, np.exp(2 + (spread**2 + 1) / 2))
    fit = fl.lmer(f"y ~ x + {random}", {"y": y[seen], "x": x[seen], "g": g[seen], "plot": plot[seen]})
    row = 0 if of == "known" else -1
    new = {"x": x[row], "g": g[row], "plot": plot[row]}
    return holds(fit.predict(new, "confidence"), mean[row]) if of == "known" else holds(fit.predict(new, of), y[row])


def average_count(rng, groups):
    g, x = np.repeat(np.arange(groups), 8), rng.normal(size=8 * groups)
    data = {"g": g, "x": x, "y": rng.poisson(np.exp(1 + 0.3 * x + 0.8 * rng.normal(size=groups)[g]))}
    fit = fl.glmer("y ~ x + (1 | g)", data, "poisson")
    return holds(fit.predict({"x": 0}, "confidence", random=False, back_transform="mean"), np.exp(1 + 0.8**2 / 2))


def smooth_curve(rng, rows, of):
    """A smooth's band holds on average along the curve, so it scores the share that it covers. The treatment adds 1."""
    x, treated, at = rng.uniform(size=rows), np.arange(rows) % 2, rng.uniform()
    fit = fl.gam("y ~ treated + s(x)", {"x": x, "treated": treated, "y": rng.normal(np.sin(6 * x) + treated, 0.5)})
    if of == "coefficient":
        return holds(fit.tidy(), 1)
    if of == "slope":
        return holds(fit.slopes("x", at={"x": at}).tidy(), 6 * np.cos(6 * at))
    places = (np.arange(50) + at) / 50
    truth = np.sin(6 * places) if of == "confidence" else rng.normal(np.sin(6 * places), 0.5)
    band = fit.predict({"x": places, "treated": np.zeros(50)}, of)
    return np.mean((np.asarray(band["lower"]) <= truth) & (truth <= np.asarray(band["upper"])))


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
