"""Every submodel, ranked by AICc."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitline.analysis.hypotheses.likelihoods import comparable_log_likelihoods
from fitline.analysis.selection.comparison import likelihood_notes
from fitline.analysis.selection.ranking import by_full_likelihood, ranking, ranking_notes, with_likelihood
from fitline.analysis.selection.submodels import Submodels
from fitline.analysis.selection.subsets import has_fixed_columns, subset_fit, subset_measures
from fitline.arrays import Mask
from fitline.data import progress
from fitline.errors import ModelError, listing
from fitline.fit.capabilities import Likelihood
from fitline.fit.least_squares import LeastSquares
from fitline.fit.model import Model
from fitline.fit.notes import AFTER_SELECTION
from fitline.spelling import method_name, option, other_errors

MOST_SUBSETS = 2**18  # of least squares, which needs no further pass over the rows
MOST_REFITS = 2**12
CLOSE = 2.0  # models within this much AICc of the best have about as much support


@dataclass(frozen=True, slots=True)
class Selection:
    models: Submodels
    best_mask: Mask
    columns: dict[str, Any]
    notes: list[str]

    def best(self) -> Likelihood:
        """Fitted as the whole model was, so by REML if that was."""
        fit = self.models.fit
        if fit.source.rereadable or self.best_mask.all():
            fit.verified()
            found = self.models.refitted(self.best_mask)
        else:
            found = subset_fit(self.models, self.best_mask)
        return replace(found, chosen_among=max(len(self.columns["model"]), fit.chosen_among))


def select(given: Model, keep: Any) -> Selection:
    fit = with_likelihood("select", given)
    if fit.errors:
        raise ModelError(
            "AICc rests on the likelihood, which knows nothing of other standard errors. Select among the submodels "
            f"of the fit without {other_errors()}, or test its terms with {method_name('drop1')}."
        )
    models = Submodels(fit)
    kept = models.kept(keep)
    if isinstance(fit, LeastSquares) and has_fixed_columns(models):
        masks = models.every(kept, MOST_SUBSETS)
        measures = subset_measures(fit, masks)
    else:
        masks = models.every(kept, MOST_REFITS)
        measures = _refitted_measures(models, masks)
    columns = ranking([models.formula(mask) for mask in masks.tolist()], measures, fit.tally.used)
    _require_ranks(columns)
    order = np.argsort(columns["aicc"], kind="stable")
    columns = {name: np.asarray(values, object if name == "model" else None)[order] for name, values in columns.items()}
    columns["model"] = columns["model"].tolist()
    return Selection(models, masks[order[0]], columns, _notes(models, kept, columns))


def _refitted_measures(models: Submodels, masks: Mask) -> dict[str, Any]:
    by_full_likelihood(models.fit.verified())
    fits = (by_full_likelihood(models.refitted(mask)) for mask in progress.steps(masks, "model"))
    each = [(comparable_log_likelihoods([fit])[0], fit.effective_rank, fit.parameter_count) for fit in fits]
    return dict(zip(("log_lik", "df", "parameters"), map(np.array, zip(*each, strict=True)), strict=True))


def _require_ranks(columns: dict[str, Any]) -> None:
    judged = columns["nobs"] > columns["parameters"] + 1
    if not judged.any():
        raise ModelError(
            f"AICc needs two more rows than parameters, which no submodel has in {columns['nobs'][0]} rows."
        )
    if (exact := np.flatnonzero(judged & np.isnan(columns["log_lik"]))).size:
        raise ModelError(
            f"{columns['model'][exact[0]]} fits exactly, so it has no likelihood to rank. Check whether a predictor "
            "was computed from the response."
        )


def _notes(models: Submodels, kept: Mask, columns: dict[str, Any]) -> list[str]:
    fit = models.fit
    notes = [AFTER_SELECTION]
    if (close := int(np.sum(columns["delta"] <= CLOSE))) > 1:
        notes.append(f"{close:,} models are within {CLOSE:g} of the best AICc, so the data do not single out one.")
    if kept.any():
        notes.append(f"Every model keeps {listing(np.array(models.labels)[kept].tolist())}.")
    if fit.tally.incomplete:
        notes.append(f"Every model is fitted to the {fit.tally.used:,} rows that the whole model uses.")
    if fit.spec.formula.zeros:
        notes.append(f"Every model has {option('zeros', fit.options()['zeros'])}.")
    if fit.restricted:
        notes.append("The models are ranked by maximum likelihood, and the best is then fitted by REML.")
    return notes + ranking_notes(columns) + likelihood_notes([fit]) + fit.cautions()
