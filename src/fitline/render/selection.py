"""Tables that choose among models."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fitline.data.numerals import degrees
from fitline.render import results
from fitline.render.table import Document, Table, notes

if TYPE_CHECKING:
    from fitline.analysis.hypotheses.terms import TermTable

SHOWN_MODELS = 10
_DECIMALS = {"log_lik": 1, "aic": 1, "aicc": 1, "delta": 2, "weight": 3}  # only differences count, however large


def ranked(columns: Mapping[str, Any], most: int | None = None) -> Document:
    names = ["parameters", "log_lik", "aic", "aicc", "delta", "weight"]
    if np.isfinite(columns["r_squared"]).any() and np.all(columns["parameters"] - columns["df"] < 2):
        names[:2] = ["df", "r_squared"]
    if np.isfinite(columns["loo_rmse"]).any():
        names.append("loo_rmse")
    [table] = results.frame({name: columns[name][:most] for name in ["model", *names]}, 4)
    assert isinstance(table, Table)
    cells = dict(zip(table.header, table.columns, strict=True))
    for name in cells.keys() & _DECIMALS:
        cells[name] = ["NA" if np.isnan(value) else f"{value:,.{_DECIMALS[name]}f}" for value in columns[name][:most]]
    return [Table(table.header, list(cells.values()), table.align)]


def selection(columns: Mapping[str, Any], remarks: list[str]) -> Document:
    count = len(columns["model"])
    document: Document = [f"Submodels by AICc: {count:,}", "", *ranked(columns, SHOWN_MODELS)]
    if count > SHOWN_MODELS:
        rest = np.nansum(columns["weight"][SHOWN_MODELS:])
        document.append(f"and {count - SHOWN_MODELS:,} more, with a weight of {rest:.3f} in all")
    return document + notes(remarks)


def term_table(table: TermTable) -> Document:
    found, name = table.columns(), "F" if table.are_f_tests else "Chisq"
    header, columns = ["Df"], [list(map(degrees, found["df"]))]
    if np.isfinite(found["df_residual"]).any():
        header.append("Den Df")
        columns.append(["" if np.isnan(df) else degrees(df) for df in found["df_residual"]])
    columns.append(results.f_values(found["statistic"]))
    body = results.tested(found["term"], [*header, name, f"Pr(>{name})"], columns, found["p_value"], 4, missing="")
    return [table.title, "", f"Model: {table.formula}", *body, *notes(table.notes)]
