"""`cor` and `cor_test`."""

from collections.abc import Sequence
from typing import Any

from fitline.analysis.correlation import correlation_matrix, pair_test
from fitline.api.answers import drawn
from fitline.api.results import LabelledMatrix, Result
from fitline.backends.sources import source_of
from fitline.errors import OptionError
from fitline.inference.correlation import Method
from fitline.render import results

DECIMALS = 4


def cor(data: Any, method: Method = "pearson", *, columns: Sequence[str] | None = None) -> LabelledMatrix:
    """The correlations among `columns`, or all numeric ones, each on the rows where both are present.

    `method` is "pearson", "spearman" or "kendall".
    """
    columns = [columns] if isinstance(columns, str) else columns
    source = source_of(data, columns or ())
    found = correlation_matrix(source, method, columns)
    document = results.matrix(found.names, found.values, DECIMALS, found.notes)
    return LabelledMatrix(document, found.names, found.values, source)


def cor_test(
    x: Any, y: Any, data: Any = None, method: Method = "pearson", alternative: str = "two-sided", level: float = 0.95
) -> Result:
    """Test whether the columns named `x` and `y` are correlated. Without `data`, they are the values themselves."""
    if isinstance(x, str) != (data is not None) or isinstance(y, str) != (data is not None):
        raise OptionError("cor_test takes two column names and the data, or else two sequences of values.")
    if data is None:
        x, y, data = "x", "y", {"x": x, "y": y}
    source = source_of(data, (x, y))
    test = pair_test(source, x, y, method, alternative, level)
    return Result(results.pair_test(test), test.columns(), source)


def plot_pairs(data: Any, columns: Sequence[str] | None = None, *, ax: Any = None) -> Any:
    """A scatter plot, with Pearson's r, for each pair among `columns`, or among all numeric ones."""
    from fitline.analysis.plots.scatter import scatter_matrix

    columns = [columns] if isinstance(columns, str) else columns
    return drawn(scatter_matrix(source_of(data, columns or ()), columns), ax)
