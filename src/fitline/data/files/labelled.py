"""The variables of SPSS, Stata and SAS files that have value labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fitline.data.cells.notation import Notation
from fitline.data.cells.numbers import blank_codes
from fitline.data.columns import Column, Labels, Numbers
from fitline.data.levels import level_name
from fitline.data.output import typed
from fitline.data.value_labels import ValueLabels


@dataclass(frozen=True, slots=True)
class Labelled:
    names: ValueLabels
    missing: list[Any]  # the codes that the user lists as missing, by code or by label
    is_factor: bool

    @classmethod
    def of(cls, values: pl.Series, labels: Mapping[Any, str], measure: str, notation: Notation) -> Labelled | None:
        """A factor if every code has a label and it is not marked as a scale. None if the labels do not apply."""
        numeric = values.dtype.is_numeric()
        if not numeric and values.dtype != pl.String:
            return None
        labels = {code: label for code, label in labels.items() if label.strip() and isinstance(code, str) != numeric}
        present = values.cast(pl.Float64).drop_nans() if numeric else values.replace("", None)
        codes = present.drop_nulls().unique().sort().to_numpy()
        listed = np.isnan(blank_codes(codes, notation)) if numeric else np.isin(codes, notation.na)
        listed |= np.isin(codes, [code for code, label in labels.items() if label in notation.na])
        used = set(codes[~listed].tolist())
        is_factor = bool(used) and used <= labels.keys() and not (numeric and measure == "scale")
        if not (is_factor or numeric):
            return None
        return cls(ValueLabels(labels, codes), codes[listed].tolist(), is_factor)

    def column(self, values: pl.Series, keep_missing: bool = False) -> Column:
        missing = [] if keep_missing else self.missing
        if not values.dtype.is_numeric():
            places = {code: at for at, code in enumerate(self.names.codes) if code not in missing}
            codes = values.cast(pl.String).replace_strict(places, default=-1, return_dtype=pl.Int64)
            return Labels(codes.to_numpy(), self.names.levels, ordered=True)
        numbers = values.cast(pl.Float64).to_numpy()
        numbers = np.where(np.isin(numbers, missing), np.nan, numbers)
        if self.is_factor:
            return Labels.of_numbers(Numbers(numbers, "labelled", self.names))
        return Numbers(numbers, "labelled" if self.labels_in_use() else "number", self.names)

    def shown(self, values: pl.Series, written: bool) -> pl.Series:
        return values if written and not self.is_factor else typed(values.name, self.column(values, written))

    def labels_in_use(self) -> list[str]:
        codes = sorted(self.names.labels.keys() & set(self.names.codes.tolist()) - set(self.missing))
        return [f"{level_name(code)} = {self.names.labels[code]}" for code in codes]
