"""Simulated studies for least squares, other standard errors and comparisons."""

import numpy as np
from scipy.signal import lfilter

import fitline as fl
from studies import holds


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
