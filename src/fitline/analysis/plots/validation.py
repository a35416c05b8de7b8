"""Held-out rows beside their predictions."""

import numpy as np

from fitline.analysis.diagnostics.cases import SAMPLED_ROWS
from fitline.analysis.plots.guides import binned_shares
from fitline.analysis.plots.marks import Level, Line, Mark, Panel, Points, Sheet
from fitline.analysis.validation.scores import Scores
from fitline.data.sources.views import seeded_positions

NAMED = 3


def held_out(scores: Scores) -> Sheet:
    errors = scores.observed - scores.predicted
    shown, notes = np.flatnonzero(np.isfinite(errors)), []
    worst = shown[np.argsort(-np.abs(errors[shown]))[:NAMED]]
    if infinite := int(np.isinf(errors).sum()):
        notes.append(f"Not drawn, since their prediction is infinite: {infinite:,} of the rows.")
    shares = binned_shares(scores.predicted[shown], scores.observed[shown])
    biases = binned_shares(scores.predicted[shown], scores.observed[shown], as_errors=True)
    if shares:
        notes.append("The bars are means of rows with like predictions, with 95% intervals.")
    if len(shown) > SAMPLED_ROWS:
        notes.append(f"Drawn from a seeded sample of {SAMPLED_ROWS:,} rows, with the largest errors.")
        shown = np.union1d(shown[seeded_positions(len(shown), SAMPLED_ROWS)], worst)
    observed, predicted, rows = scores.observed[shown], scores.predicted[shown], scores.source.row_numbers(shown)
    named, name = np.searchsorted(shown, worst).tolist(), scores.scale.name
    both = np.concatenate([observed, predicted])
    ends = np.array([both.min(), both.max()]) if len(both) else both
    agreement: list[Mark] = [Points(predicted, observed, rows, named), Line(ends, ends, "guide"), *shares]
    misses: list[Mark] = [Points(predicted, errors[shown], rows, named), Level(0.0), *biases]
    x_label = f"Predicted {name}"
    panels = [
        Panel(x_label, f"Observed {name}", agreement, "Held-out rows", "Good predictions lie along the line."),
        Panel(x_label, "Observed minus predicted", misses, "Their errors", "A trend or a shift from zero is a bias."),
    ]
    return Sheet(panels, " ".join(notes))
