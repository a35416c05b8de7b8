"""The plots of a tree's pruning and of its predictors' importance."""

import numpy as np

from fitline.analysis.plots.marks import Band, Intervals, Level, Line, Mark, Panel, Sheet
from fitline.errors import ModelError
from fitline.fit.partition.fit import Partition

NAMED_SIZES = 12  # up to here each size has a tick, so that none falls between whole numbers


def pruning(fit: Partition) -> Sheet:
    if not fit.root.squares:
        raise ModelError("The response is constant, so there is no error to plot.")
    table = fit.pruning
    few = table.leaves[-1] <= NAMED_SIZES
    places = np.array(table.leaves - 1 if few else table.leaves, float)
    low, high = table.cv_error - table.cv_std_error, table.cv_error + table.cv_std_error
    chosen = [fit.chosen]
    marks: list[Mark] = [
        Band(places, low=low, high=high),
        Line(places, table.cv_error, label="Cross-validated, ± 1 SE"),
        Line(places, table.error, group=7, label="In the fitted rows"),
        Level(table.limit),
        Intervals(
            places[chosen], table.cv_error[chosen], low=low[chosen], high=high[chosen], group=1, label="This tree"
        ),
    ]
    panel = Panel(
        x_label="Leaves",
        y_label="Error, as a share of the variation",
        marks=marks,
        title="Error by size of tree",
        hint="The dashed line is one standard error above the lowest cross-validated error.",
        x_ticks=[str(count + 1) for count in range(table.leaves[-1])] if few else None,
    )
    return Sheet([panel])


def importance(fit: Partition) -> Sheet:
    found = fit.importance()
    shares = 100 * found["share"]
    stems = Intervals(
        np.arange(len(shares), dtype=float), shares, low=np.zeros(len(shares)), high=shares, sideways=True
    )
    panel = Panel(
        x_label="Share of what the tree explains (%)",
        y_label="",
        marks=[stems],
        title="Importance",
        y_ticks=found["term"],
    )
    return Sheet([panel])
