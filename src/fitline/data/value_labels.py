"""The labels that SPSS, Stata and SAS give to a variable's codes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.data.levels import CodeLabel, level_name


@dataclass(frozen=True, eq=False)
class ValueLabels:
    labels: Mapping[Any, str]  # by code
    codes: NDArray[Any]  # all that occur, sorted, with a label or not

    @classmethod
    def united(cls, parts: Sequence[ValueLabels | None]) -> ValueLabels | None:
        """Those of several parts' rows together, if each part has some."""
        distinct = [part for part in dict.fromkeys(parts) if part is not None]
        if None in parts:
            return None
        if len(distinct) == 1:
            return distinct[0]
        labels = {code: label for part in distinct for code, label in part.labels.items()}
        return cls(labels, np.unique(np.concatenate([part.codes for part in distinct])))

    @cached_property
    def levels(self) -> list[CodeLabel]:
        """A level for each code. A label that several codes share is followed by the code, so that they stay apart."""
        codes = self.codes.tolist()
        names = {code: level_name(code) for code in codes} | dict(self.labels)
        uses = Counter(names.values())
        return [
            CodeLabel(names[code] if uses[names[code]] == 1 else f"{names[code]} ({level_name(code)})", code)
            for code in codes
        ]

    def positions(self, values: NDArray[Any]) -> NDArray[np.intp]:
        """Each number's place among the codes, or -1 for NaN."""
        return np.where(np.isnan(values), -1, np.searchsorted(self.codes, values))
