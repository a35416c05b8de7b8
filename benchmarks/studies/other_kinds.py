"""Simulated studies for GLMs, curves, series, fitted spreads and lines with errors in x."""

import numpy as np
from scipy import special

import fitline as fl
from studies import holds
from studies.linear import serial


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
