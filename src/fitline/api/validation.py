"""The result of testing a model on rows that it has not seen."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, cast

from fitline.api.answers import Plottable
from fitline.api.types import Frame
from fitline.render import results
from fitline.render.table import notes

if TYPE_CHECKING:
    from fitline.analysis.plots.marks import Sheet
    from fitline.analysis.validation.scores import Scores
    from fitline.fit.model import Model


class Validation(Plottable[Frame]):
    """One row, `rmse mae bias r_squared`, pooled over held-out rows. Its plot sets them beside their predictions."""

    def __init__(self, found: Scores, fitted: Model) -> None:
        columns, self._found = found.errors.measures(), found
        remarks = list(found.notes)
        if math.isinf(columns["mae"][0]):
            remarks.append(found.infinite_note())
        document = [found.title, "", *results.frame(columns, 4), *notes(remarks)]
        super().__init__(document, columns, self._held_out, found.source, fitted)

    def _held_out(self) -> Sheet:
        from fitline.analysis.plots.validation import held_out

        return held_out(self._found)

    def predictions(self) -> Frame:
        """A row for each of the data's: `observed predicted error`, and in a cross-validation its `fold`."""
        return cast(Frame, self._found.source.frames.per_row(self._found.by_row()))
