"""The models in tests/saved. Release 0.1.0 wrote the version 1 files, and its own answers in saved/expected."""

from pathlib import Path

import polars as pl

import fitline as fl

SAVED = Path(__file__).parent / "saved"

KINDS = {
    "lm": lambda air: fl.lm("log(Ozone) ~ poly(Temp, 2) + factor(Month)", air, "Day").with_errors("HC1"),
    "glm": lambda air: fl.glm("cbind(Day, Month) ~ Wind", air, "binomial"),
    "nls": lambda air: fl.nls("Ozone ~ a * exp(b * Wind)", air),
    "rlm": lambda air: fl.rlm("Ozone ~ Temp", air),
    "ridge": lambda air: fl.ridge("Ozone ~ Temp + Wind", air, 5),
    "pcr": lambda air: fl.pcr("Ozone ~ Temp + Wind", air, 1),
    "gls": lambda air: fl.gls("Ozone ~ Temp", air.with_row_index("time"), "time"),
    "sma": lambda air: fl.sma("Ozone ~ Temp", air, 3),
    "deming": lambda air: fl.deming("Ozone ~ Temp", air, 2),
}

MIXED_KINDS = {
    "lmer": lambda air: fl.lmer("log(Ozone) ~ Temp + (Wind | Month) + (1 | Day)", air),
    "glmer": lambda air: fl.glmer("Ozone ~ Temp + (1 | Day)", air, "negative_binomial"),
}

ADDITIVE_KINDS = {
    "gam": lambda air: fl.gam("Ozone ~ s(Temp, k = 5) + te(Wind, Day, k = 3)", air, "gamma", "log"),
    "gamm": lambda air: fl.gam("log(Ozone) ~ Wind + s(Temp, bs = 'cr', k = 5) + (1 | Day)", air),
}

FURTHER_STATES = {
    "tree": lambda air: fl.tree("Ozone ~ Temp + Wind + factor(Month)", air, cp=0.01),
    "negative-binomial": lambda air: fl.glm("Ozone ~ Temp", air, "negative_binomial"),
    "zeros": lambda air: fl.glm("I(Ozone * (Day > 6)) ~ Temp", air, "poisson", zeros="~ Wind"),
    "levels": lambda air: fl.nls("Ozone ~ a[Month] * exp(b * Wind)", air, lower={"a": 0}, variance="power(Wind)"),
    "series": lambda air: fl.gls("Ozone ~ Temp", air, ar1="Day", groups="Month", variance="by(Month)"),
}

SHAPES = {
    "robust": lambda air: fl.lm("Ozone ~ Temp + Wind", air).with_errors("HC3"),
    "clustered": lambda air: fl.lm("Ozone ~ Temp + Wind", air).with_errors("CR1", by="Day"),
    "aliased": lambda air: fl.lm("Ozone ~ Temp + I(2 * Temp) + Wind", air),
    "poly": lambda air: fl.lm("Ozone ~ poly(Temp, 3) + scale(Wind)", air),
    "log": lambda air: fl.lm("log(Ozone) ~ Temp + factor(Month)", air, "Day"),
    "no-intercept": lambda air: fl.lm("Ozone ~ 0 + Temp + offset(Wind)", air),
    "ill-conditioned": lambda air: fl.lm("Ozone ~ I(Day + 1990) + I((Day + 1990)^2) + I((Day + 1990)^3)", air),
    "cbind": lambda air: fl.glm("cbind(Day, Month) ~ Wind + factor(Month)", air, "quasibinomial"),
    "two-labels": lambda air: fl.glm("hot ~ Wind", air.with_columns(hot=(pl.col("Temp") > 80).cast(str)), "binomial"),
}


def answers(fit, air):
    rows = air.gather_every(30)
    tables = {"tidy": fit.tidy(), "glance": fit.glance(), "predict": fit.predict(rows, interval="confidence")}
    if fit.formula.startswith("log"):
        tables["mean"] = fit.predict(rows, back_transform="mean")
    return {name: table.to_dict(as_series=False) for name, table in tables.items()}
