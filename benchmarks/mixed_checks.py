"""Sound mixed models, and ones with a planted fault, for benchmarks/checks.py."""

import numpy as np
import polars as pl
from scipy.special import expit

import fitline as fl


class Study:
    """Rows in groups `g`, within blocks and crossed with `h`. `x` varies within groups, and `z` among them."""

    def __init__(self, seed, groups=30, size=8):
        self.rng = rng = np.random.default_rng(seed)
        sizes = rng.integers(size // 2, size + size // 2 + 1, groups)
        self.g, self.groups = np.repeat(np.arange(groups), sizes), groups
        self.rows = len(self.g)
        self.x, self.z = rng.uniform(-1.7, 1.7, self.rows), self.effect()
        self.h, self.e = rng.integers(12, size=self.rows), rng.normal(size=self.rows)
        self.b = self.effect()
        self.line = self.x / 2 + self.z / 2 + self.b

    def effect(self):
        return self.rng.normal(size=self.groups)[self.g]

    def frame(self, y):
        columns = {"g": self.g, "block": self.g // 3, "h": self.h, "x": self.x, "z": self.z, "t": np.arange(self.rows)}
        return pl.DataFrame({"y": y, **columns})

    def lmer(self, y, random="(1 | g)"):
        return fl.lmer(f"y ~ x + z + {random}", self.frame(y))

    def glmer(self, y, family="poisson", **options):
        return fl.glmer("y ~ x + z + (1 | g)", self.frame(y), family=family, **options)

    def counts(self, log_mean, theta=None):
        clumps = 1 if theta is None else self.rng.gamma(theta, 1 / theta, self.rows)
        return self.rng.poisson(np.exp(log_mean) * clumps)

    def shares(self, logit, trials):
        return self.glmer(self.rng.binomial(trials, expit(logit)) / trials, "binomial", weights=[trials] * self.rows)

    def drifting(self):
        return np.convolve(self.rng.normal(size=self.rows + 19), 0.7 ** np.arange(20), "valid")


# Each name has the groups, their size, and the fit.
SOUND = {
    "intercepts": (30, 8, lambda s: s.lmer(s.line + s.e)),
    "six groups": (6, 8, lambda s: s.lmer(s.line + s.e)),
    "tiny groups": (150, 2, lambda s: s.lmer(s.line + s.e)),
    "no variance": (30, 8, lambda s: s.lmer(s.x + s.e)),
    "slopes": (20, 8, lambda s: s.lmer(s.line + s.effect() * s.x + s.e, "(x | g)")),
    "nested": (30, 4, lambda s: s.lmer(s.line + s.rng.normal(size=10)[s.g // 3] + s.e, "(1 | block/g)")),
    "crossed": (30, 8, lambda s: s.lmer(s.line + s.rng.normal(size=12)[s.h] + s.e, "(1 | g) + (1 | h)")),
    "poisson": (30, 8, lambda s: s.glmer(s.counts(1.5 + s.line / 2))),
    "sparse poisson": (100, 4, lambda s: s.glmer(s.counts(s.line - 1))),
    "negative binomial": (30, 8, lambda s: s.glmer(s.counts(1.5 + s.line / 2, 1.5), "negative_binomial")),
    "yes or no": (100, 4, lambda s: s.shares(s.line, 1)),
    "shares": (30, 8, lambda s: s.shares(s.line, 10)),
    "gamma": (30, 8, lambda s: s.glmer(np.exp(s.line / 2) * s.rng.gamma(4, 1 / 4, s.rows), "gamma", link="log")),
}
# Each name has the concern that should come first, and the fit.
FAULTY = {
    "curve within groups": ("linearity", lambda s: s.lmer(s.line + s.x**2 / 2 + s.e)),
    "curve among groups": ("linearity", lambda s: s.lmer(s.line + 1.5 * s.z**2 + s.e)),
    "funnel": ("constant_variance", lambda s: s.lmer(s.line + s.e * np.exp(s.x / 2))),
    "skew": ("normality", lambda s: s.lmer(s.line + s.rng.gamma(3, 0.6, s.rows))),
    "outlier": ("outliers", lambda s: s.lmer(s.line + s.e + 8 * (np.arange(s.rows) == 17))),
    "drift": ("independence", lambda s: s.lmer(s.line + s.drifting())),
    "missing slope": ("random_slopes", lambda s: s.lmer(s.line + 0.6 * s.effect() * s.x + s.e)),
    "far group": ("random_effects", lambda s: s.lmer(s.line + s.e + 8 * (s.g == s.g[np.abs(s.z).argmin()]))),
    "pulling group": ("influential_groups", lambda s: s.lmer(s.line + s.e + 9 * (s.z == s.z.max()))),
    "curved counts": ("linearity", lambda s: s.glmer(s.counts(1.5 + s.line / 2 - s.x**2 / 4))),
    "counts' slope": ("random_slopes", lambda s: s.glmer(s.counts(1.5 + s.line / 2 + 0.3 * s.effect() * s.x))),
    "clumped counts": ("constant_variance", lambda s: s.glmer(s.counts(1.5 + s.line / 2, 3))),
    "clumped shares": ("constant_variance", lambda s: s.shares(s.line + 0.8 * s.e, 10)),
    "extra zeros": ("zeros", lambda s: s.glmer(s.counts(2.5 + s.line / 2, 8) * (s.e < 0.8), "negative_binomial")),
}


def concerns(fit):
    return fit.check(order="t").concerns
