"""Every pair of numeric columns, with its correlation."""

from collections.abc import Sequence
from operator import add

import numpy as np

from fitline.analysis.correlation import correlation_matrix
from fitline.analysis.diagnostics.cases import SAMPLED_ROWS
from fitline.analysis.plots.marks import Bars, Panel, Points, Sheet
from fitline.data.columns import Numbers, joined
from fitline.data.sources.source import Source
from fitline.data.sources.views import Subset, seeded_positions
from fitline.errors import OptionError
from fitline.spelling import option

MOST_COLUMNS = 10


def scatter_matrix(source: Source, columns: Sequence[str] | None) -> Sheet:
    found = correlation_matrix(source, "pearson", columns)
    if len(names := found.names) > MOST_COLUMNS:
        raise OptionError(
            f"{len(names)} columns make too many panels. Choose at most {MOST_COLUMNS} with {option('columns')}."
        )
    rows, note = source.fold({names[0]: "presence"}, lambda chunk: chunk.rows, add), ""
    if rows > SAMPLED_ROWS:
        source = Subset(source, seeded_positions(rows, SAMPLED_ROWS))
        note = f"Drawn from a seeded sample of {SAMPLED_ROWS:,} rows; r uses all {rows:,}."
    chunk = joined(list(source.chunks(dict.fromkeys(names, "value"))))
    values = [np.asarray(column.values[:], float) for column in chunk.columns.values() if isinstance(column, Numbers)]
    panels: list[Panel | None] = []
    for i, y in enumerate(values):
        for j, x in enumerate(values):
            labels = names[j] if i == len(names) - 1 else "", names[i] if j == 0 < i else ""
            if i == j:
                heights, edges = np.histogram(x[np.isfinite(x)], 15)
                panels.append(Panel(*labels, [Bars(edges, heights.astype(float))], names[i], y_ticks=[]))
            else:
                panels.append(Panel(*labels, [Points(x, y)], f"r = {found.values[i, j]:z.2f}") if j < i else None)
    return Sheet(panels, note, matrix=True)
