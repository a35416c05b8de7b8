"""How well least squares does as a whole, for one fit or, along a last axis, for many."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fitline.arrays import Matrix

SPANNED = 1e-12  # the share of the constant that may be left over when a model's columns sum to it


class Squares(NamedTuple):
    """R² and F compare the model with the mean if it spans a constant, and otherwise with zero."""

    explained: Any
    residual: Any
    about_mean: Any
    centred: Any
    constant_response: Any


def squares(r: Matrix, size: int, intercept: bool, rounding: Any) -> Squares:
    """From the triangle of a design's columns, and the rounding of its response."""
    response, residual = r[:, size], r[size, size] ** 2
    if intercept:
        explained = np.sum(response[1:size] ** 2, axis=0)
        return Squares(
            explained,
            residual,
            about_mean=explained + residual,
            centred=True,
            constant_response=np.sqrt(explained + residual) <= rounding,
        )
    ones = r[:, -1]
    length = np.sum(ones**2, axis=0)
    deviations = response - ones * (np.sum(ones * response, axis=0) / length)
    centred = np.sum(ones[size:] ** 2, axis=0) <= SPANNED**2 * length
    about_mean = np.sum(deviations**2, axis=0)
    explained = np.sum(np.where(centred, deviations, response)[:size] ** 2, axis=0)
    return Squares(explained, residual, about_mean, centred, np.sqrt(about_mean) <= rounding)


def log_likelihood(rss: Any, rows: Any, log_weight: Any) -> Any:
    """That of normal errors, missing for an exact fit."""
    return (log_weight - rows * (np.log(2 * np.pi * np.where(rss > 0, rss, np.nan) / rows) + 1)) / 2


def criteria(log_lik: Any, parameters: Any, rows: Any) -> dict[str, Any]:
    return {"log_lik": log_lik, "aic": 2 * parameters - 2 * log_lik, "bic": np.log(rows) * parameters - 2 * log_lik}


def measures(found: Squares, rank: Any, rows: Any, total_weight: Any, log_weight: Any) -> dict[str, Any]:
    """The columns of `glance`."""
    df, df_residual = rank - found.centred, rows - rank
    total = found.explained + found.residual
    with np.errstate(all="ignore"):
        total = np.where((total == 0) | (found.constant_response & found.centred), np.nan, total)
        variance = found.residual / np.where(df_residual > 0, df_residual, np.nan)
        statistic = np.where((df > 0) & (variance > 0), found.explained / df / variance, np.nan)
        return {
            "r_squared": found.explained / total,
            "adj_r_squared": 1 - variance / total * (rows - found.centred),
            "sigma": np.sqrt(variance),
            "rmse": np.sqrt(found.residual / total_weight),
            "statistic": statistic,
            "p_value": special.fdtrc(df, df_residual, statistic),
            "df": df,
            "df_residual": df_residual,
            "nobs": rows,
            **criteria(log_likelihood(found.residual, rows, log_weight), rank + 1, rows),  # R counts the variance too
        }
