"""The plots that suit what a model can do."""

from fitline.analysis.diagnostics.cases import Cases, cases_of
from fitline.analysis.plots.diagnostics import Diagnostics
from fitline.analysis.plots.effects import Effects
from fitline.analysis.plots.grouped_diagnostics import GroupedDiagnostics
from fitline.analysis.plots.grouped_effects import GroupedEffects
from fitline.analysis.plots.level_curves import LevelCurves
from fitline.analysis.plots.smooth_effects import GroupedSmoothEffects, SmoothEffects
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import Curved
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model


def plotted_cases(fit: Model, most: int) -> Cases:
    """A mixed model's sample is of whole groups."""
    if not isinstance(fit, Mixed):
        return cases_of(fit, most)
    fit = fit.verified()
    return cases_of(fit.examined(), most).of(fit)


def effects_for(fit: Model) -> type[Effects]:
    if isinstance(fit, Additive):
        return GroupedSmoothEffects if isinstance(fit, Mixed) else SmoothEffects
    if isinstance(fit, Curved):
        return LevelCurves
    return GroupedEffects if isinstance(fit, Mixed) else Effects


def diagnostics_of(cases: Cases, order: str | None = None) -> Diagnostics:
    if isinstance(cases.fit, Mixed):
        return GroupedDiagnostics(cases.of(cases.fit.examined()), order)
    if isinstance(cases.fit, Additive):
        return Diagnostics(cases.of(cases.fit.examined()), order)
    return Diagnostics(cases, order)
