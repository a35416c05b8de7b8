"""Cross-validation of a plain linear model, beside one fit and scikit-learn's `cross_val_predict`."""

import sys

import numpy as np
import polars as pl
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from timing import interleaved, machine

import fitline as fl

ROWS, PREDICTORS, ROUNDS = 2_000_000, 10, 3
MOST_FITS = 4


def main():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, PREDICTORS))
    y = x.sum(axis=1) + rng.normal(size=ROWS)
    data = pl.DataFrame({f"x{at}": column.copy() for at, column in enumerate(x.T)} | {"y": y})
    fit = fl.lm("y ~ .", data)
    folds = PredefinedSplit(fit.cross_validate().predictions()["fold"].to_numpy())
    contenders = {
        "one fit": lambda: fl.lm("y ~ .", data),
        "tenfold": fit.cross_validate,
        "each row": lambda: fit.cross_validate("all"),
        "scikit-learn, tenfold": lambda: cross_val_predict(LinearRegression(), x, y, cv=folds),
    }
    times, answers = interleaved(contenders, ROUNDS)
    np.testing.assert_allclose(answers["tenfold"].predictions()["predicted"], answers["scikit-learn, tenfold"], 0, 1e-9)
    print(f"{ROWS:,} rows, {PREDICTORS} predictors. {machine('numpy', 'scikit-learn')}")
    for name, taken in times.items():
        print(f"{name:<22} {1000 * taken:9.0f} ms {taken / times['one fit']:7.1f} fits")
    return times["tenfold"] > MOST_FITS * times["one fit"]


if __name__ == "__main__":
    sys.exit(main())
