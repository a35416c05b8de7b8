"""What a fit's summary says besides its numbers."""

from fitline.fit.audit import audit_notes
from fitline.fit.design_fit import LinearFit
from fitline.fit.model import Model
from fitline.fit.notes import row_notes, scale_notes


def call_text(fit: Model) -> str:
    options = [
        f"{name} = {value:{'g' * isinstance(value, float)}}"
        for name, value in fit.options().items()
        if value is not None and name != "start"
    ]
    return f"{fit.kind}({', '.join([f'formula = {fit.formula}', *options])})"


def summary_notes(fit: Model) -> list[str]:
    notes = fit.notes() + audit_notes(fit) + row_notes(fit) + scale_notes(fit)
    if isinstance(fit, LinearFit) and (sampled := fit.quartiles.sampled):
        notes.append(
            f"The residuals' quantiles are approximate: they come from a seeded sample of {sampled:,} rows that keeps "
            "the extreme ones. All other numbers use every row."
        )
    return notes
