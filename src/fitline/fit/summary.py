"""What a fit's summary says besides its coefficients, as far as the kinds share it."""

from fitline.data.numerals import short
from fitline.fit.audit import audit_notes
from fitline.fit.capabilities import Coefficients
from fitline.fit.least_squares import LeastSquares
from fitline.fit.model import Model
from fitline.fit.notes import row_notes, scale_notes


def call_text(fit: Model) -> str:
    arguments = [f"formula = {fit.formula}"]
    for name, value in fit.options().items():
        if isinstance(value, float):
            arguments.append(f"{name} = {value:g}")
        elif value is not None and not isinstance(value, dict):
            arguments.append(f"{name} = {value}")
    return f"{fit.kind}({', '.join(arguments)})"


def missing_lines(fit: Model) -> list[str]:
    count = fit.tally.incomplete
    noun = "observations" if count > 1 else "observation"
    return [f"  ({count} {noun} deleted due to missingness)"] if count else []


def scatter_lines(fit: Coefficients) -> list[str]:
    scatter = f"Residual standard error: {short(fit.sigma)} on {fit.df_residual} degrees of freedom"
    return [scatter, *missing_lines(fit)]


def summary_notes(fit: Model) -> list[str]:
    notes = fit.notes() + audit_notes(fit) + row_notes(fit) + scale_notes(fit)
    if isinstance(fit, LeastSquares) and (sampled := fit.quartiles.sampled):
        notes.append(
            f"The residuals' quantiles are approximate: they come from a seeded sample of {sampled:,} rows that keeps "
            "the extreme ones. All other numbers use every row."
        )
    return notes
