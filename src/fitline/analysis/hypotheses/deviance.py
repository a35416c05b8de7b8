"""The analysis of deviance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from fitline.arrays import Vector
from fitline.data.output import as_counts
from fitline.fit.capabilities import Deviances


@dataclass(frozen=True, slots=True)
class DevianceTable:
    fit: Deviances
    terms: list[str]
    df_residual: list[int]
    residual_deviance: Vector

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.fit.penalized:
            notes.append("Each change is in the penalized deviance, with the penalty of the whole model throughout.")
        if self.fit.errors:
            notes.append("These tests come from the likelihood, and do not use the fit's other standard errors.")
        return notes + self.fit.cautions()

    def columns(self) -> dict[str, Any]:
        df, drop = (np.append(np.nan, -np.diff(values)) for values in (self.df_residual, self.residual_deviance))
        if self.fit.family.estimates_dispersion:
            statistic = drop / df / (self.fit.sigma or np.nan) ** 2
            p_value = special.fdtrc(df, self.fit.df_residual, statistic)
        else:
            statistic, p_value = drop, special.chdtrc(df, drop)
        changes = {"df": as_counts(df), "deviance": drop}
        left = {"df_residual": self.df_residual, "residual_deviance": self.residual_deviance}
        return {"term": self.terms, **changes, **left, "statistic": statistic, "p_value": p_value}


def deviance_table(fit: Deviances) -> DevianceTable:
    """Each term after those before it."""
    work, ranks = fit.verified(), {int(fit.spec.formula.intercept): "NULL"}
    for term in fit.spec.terms:
        ranks.setdefault(int(np.count_nonzero(~fit.aliased[: term.columns.stop])), term.label)
    deviances = np.minimum.accumulate([work.deviance_within(rank) for rank in ranks])
    return DevianceTable(fit, list(ranks.values()), [fit.tally.used - rank for rank in ranks], deviances)
