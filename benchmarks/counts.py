"""Time count models of 200,000 rows and 8 predictors beside statsmodels: python benchmarks/counts.py"""

import sys
import warnings

import numpy as np
import polars as pl
from scipy import special
from statsmodels.discrete.count_model import ZeroInflatedNegativeBinomialP, ZeroInflatedPoisson
from statsmodels.discrete.discrete_model import NegativeBinomial
from timing import interleaved, machine

import fitline as fl

ROWS, PREDICTORS, ROUNDS = 200_000, 8, 3
AGREEMENT = 1e-8  # of the log likelihoods


def cases():
    """Each has a name, the speed-up that it should reach, and the two fits, which give their log likelihoods."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(PREDICTORS, ROWS))
    mean, design = np.exp(1 + 0.15 * x.sum(axis=0)), np.column_stack([np.ones(ROWS), x.T])
    clumped, present = rng.negative_binomial(2, 2 / (2 + mean)), rng.uniform(size=ROWS) > special.expit(x[0] - 1)

    def contenders(y, family, zeros, peer, method="newton"):
        data = pl.DataFrame({"y": y, **{f"x{at}": column for at, column in enumerate(x)}})
        further = {"exog_infl": design[:, :2]} if zeros else {}
        return {
            "fitline": lambda: fl.glm("y ~ .", data, family, zeros=zeros).glance()["log_lik"][0],
            "statsmodels": lambda: peer(y, design, **further).fit(method=method, maxiter=200, disp=0).llf,
        }

    yield "negative binomial", 3, contenders(clumped, "negative_binomial", None, NegativeBinomial)
    yield (
        "zero-inflated Poisson",
        2,
        contenders(rng.poisson(mean) * present, "poisson", "~ x0", ZeroInflatedPoisson, "bfgs"),
    )
    yield (
        "zero-inflated negative binomial",
        2,
        contenders(clumped * present, "negative_binomial", "~ x0", ZeroInflatedNegativeBinomialP, "bfgs"),
    )


def main():
    warnings.filterwarnings("ignore", module="statsmodels")
    print(machine("fitline", "statsmodels"))
    print("\n| fit | fitline | statsmodels | speed-up | target | agree |\n| :-- | --: | --: | --: | --: | :-- |")
    missed = False
    for name, target, contenders in cases():
        times, answers = interleaved(contenders, ROUNDS)
        ours, theirs = times.values()
        agree = abs(answers["fitline"] / answers["statsmodels"] - 1) < AGREEMENT
        missed |= not agree or theirs < target * ours
        cells = [name, f"{1000 * ours:.0f} ms", f"{1000 * theirs:.0f} ms", f"{theirs / ours:.1f}×", f"{target}×"]
        print(f"| {' | '.join(cells)} | {'yes' if agree else 'NO'} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
