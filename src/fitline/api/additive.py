"""The results that come with smooths."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fitline.api.model import Model
from fitline.api.results import Result
from fitline.api.types import Frame
from fitline.data.output import Columns
from fitline.render import results

if TYPE_CHECKING:
    from fitline.fit.additive.fit import Additive  # noqa: F401


class WithSmooths(Model["Additive", Frame]):
    def smooths(self) -> Result[Frame]:
        """A row for each smooth: `term edf`."""
        fit = self._fit
        columns: Columns = {
            "term": [smooth.label for smooth in fit.smooths],
            "edf": np.array([fit.column_edfs[smooth.columns].sum() for smooth in fit.smooths]),
        }
        return Result(results.frame(columns, 4), columns, fit.source)
