"""`cor` and `cor_test`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from fitline.analysis.correlation import correlation_matrix, pair_test
from fitline.api.answers import drawn
from fitline.api.results import LabelledMatrix, Result
from fitline.api.types import Colors, Data, Labels, LogAxes, Size
from fitline.backends.sources import source_of
from fitline.errors import OptionError
from fitline.inference.correlation import Method
from fitline.inference.estimates import Alternative
from fitline.render import results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fitline.api.types import AxesLike

DECIMALS = 4


def cor[Given = pl.DataFrame](
    data: Data[Given], method: Method = "pearson", *, columns: Sequence[str] | None = None
) -> LabelledMatrix[Given]:
    """The correlations among `columns`, or all numeric ones, each on the rows where both are present.

    `method` is "pearson", "spearman" or "kendall".
    """
    columns = [columns] if isinstance(columns, str) else columns
    source = source_of(data, columns or ())
    found = correlation_matrix(source, method, columns)
    document = results.matrix(found.names, found.values, DECIMALS, found.notes)
    return LabelledMatrix(document, found.names, found.values, source)


def cor_test[Given = pl.DataFrame](
    x: Any,
    y: Any,
    data: Data[Given] | None = None,
    method: Method = "pearson",
    alternative: Alternative = "two-sided",
    level: float = 0.95,
) -> Result[Given]:
    """Test whether the columns named `x` and `y` are correlated. Without `data`, they are the values themselves."""
    if isinstance(x, str) != (data is not None) or isinstance(y, str) != (data is not None):
        raise OptionError("cor_test takes two column names and the data, or else two sequences of values.")
    if data is None:
        x, y, data = "x", "y", {"x": x, "y": y}
    source = source_of(data, (x, y))
    test = pair_test(source, x, y, method=method, alternative=alternative, level=level)
    return Result(results.pair_test(test), test.columns(), source)


def plot_pairs(
    data: Data[Any],
    columns: Sequence[str] | None = None,
    *,
    color: str | None = None,
    log: LogAxes = "none",
    labels: Labels | None = None,
    size: Size | None = None,
    colors: Colors | None = None,
    ax: AxesLike | None = None,
) -> Figure:
    """A scatter plot, with Pearson's r, for each pair among `columns`, or among all numeric ones.

    One column gives its histogram, and of two the first is x. They may hold numbers, factors or dates. `color` names
    a column that colours the points, and `log` is "x", "y" or "xy".
    """
    from fitline.analysis.plots.scatter import first_look

    columns = [columns] if isinstance(columns, str) else columns
    source = source_of(data, columns or ())
    return drawn(first_look(source, columns, color, log), ax, source, labels=labels, size=size, colors=colors)
