"""Simulated studies for mixed and additive models."""

import numpy as np
from scipy import special

import fitline as fl
from studies import holds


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
