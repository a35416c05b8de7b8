"""The standard errors of `with_errors`, in a file."""

from typing import Any

import numpy as np

from fitline.fit.capabilities import Linearisation
from fitline.fit.least_squares import LeastSquares
from fitline.fit.saving.state import State
from fitline.inference.freedom import ClusterMoments, Freedom, Listed, Wishart
from fitline.inference.other_errors import Errors


def errors_state(fit: Linearisation, errors: Errors) -> dict[str, Any]:
    state = {"root": errors.root, "df": errors.df, "label": errors.label, "options": dict(errors.options)}
    if errors.lone.size:
        state |= {"lone_count": errors.lone.shape[1], "lone": errors.lone}
    if isinstance(errors.freedom, ClusterMoments):
        state |= {"mean": errors.freedom.mean, "variance": np.triu(errors.freedom.variance)}
    elif fit.df_varies:
        state["each_df"] = errors.df_of(fit.coefficient_directions)
        if isinstance(fit, LeastSquares):
            state["overall_df"] = fit.goodness.overall.df_residual + fit.goodness.overall.df - 1
    return state


def restored_errors(saved: State, fit: Linearisation) -> Errors:
    options = saved.part("options")
    kind, df = options.text("kind"), saved.number("df", finite=False)
    if df != np.inf:
        saved.number("df", low=1, high=fit.tally.used)
    if kind in ("cluster", "CR1"):
        options.text("by")
    options.optional_text("order")
    if options.has("lags"):
        options.count("lags")
    freedom: Freedom | None = None
    if kind == "cluster":
        freedom = _cluster_freedom(saved, fit)
    elif kind == "HAC" and not options.has("lags"):
        freedom = Wishart(df)
    lone = np.zeros((fit.rank, 0))
    if saved.has("lone"):
        lone = saved.matrix("lone", (fit.rank, saved.count("lone_count", high=fit.rank)))
    return Errors(
        root=saved.square("root", fit.rank),
        df=int(df) if df.is_integer() else df,
        label=saved.text("label"),
        options=options.values,
        lone=lone,
        freedom=freedom,
    )


def _cluster_freedom(saved: State, fit: Linearisation) -> Freedom:
    if saved.has("variance"):
        upper = saved.square("variance", fit.rank * (fit.rank + 1) // 2)
        return ClusterMoments(saved.square("mean", fit.rank), upper + np.triu(upper, 1).T)
    directions, overall, overall_df = fit.coefficient_directions, np.zeros((0, fit.rank)), np.nan
    if isinstance(fit, LeastSquares):
        overall, overall_df = fit.goodness.tested, saved.number("overall_df", finite=False)
    return Listed(directions, saved.vector("each_df", len(directions), finite=False), overall, overall_df)
