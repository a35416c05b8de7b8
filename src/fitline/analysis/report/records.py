"""What the data say of a plotted row, so that a reader can find its record."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitline.analysis.diagnostics.cases import Cases
from fitline.data.output import as_frame
from fitline.design.formula.nodes import column_names


class Record(NamedTuple):
    place: str  # in the file; empty if the row's number says as much
    observed: str  # the columns of the response, each with its value as given


def records(cases: Cases, rows: Collection[int]) -> dict[int, Record]:
    """For the cases that have these numbers."""
    chosen = np.flatnonzero(np.isin(cases.numbers, list(rows)))
    chunk, numbers = cases.chunk.take(chosen), cases.numbers[chosen]
    names = column_names(cases.fit.spec.formula.response)
    frame = as_frame(replace(chunk, columns={name: chunk.columns[name] for name in names}))
    observed = [", ".join(f"{name} {_written(value)}" for name, value in row.items()) for row in frame.to_dicts()]
    found = map(Record, cases.fit.source.places(numbers), observed, strict=True)
    return dict(zip(numbers.tolist(), found, strict=True))


def _written(value: object) -> str:
    return f"{value:,.12g}" if type(value) in (int, float) else str(value)
