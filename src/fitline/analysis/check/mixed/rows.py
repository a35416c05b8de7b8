"""The examination of a mixed model's residuals."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitline.analysis.check.dependence import Dependence, lag_correlation
from fitline.analysis.check.examination import Examination
from fitline.analysis.check.finding import Finding
from fitline.analysis.check.groupings import NamedGrouping
from fitline.analysis.check.mixed.whitening import GroupedProjection, Whitening
from fitline.analysis.check.projection import Projection
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.arrays import Indices, Matrix, Vector
from fitline.design.coding import INTERCEPT
from fitline.errors import listing
from fitline.fit.mixed.conditional import Conditional, Working
from fitline.fit.passes.keys import in_order, key_names
from fitline.spelling import option


class GroupedExamination(Examination):
    """Curves and dependence are sought in whitened residuals, and all else in those about each group's own line."""

    def __init__(self, cases: LinearisedCases, view: Conditional, rows: Working, dependence: Dependence) -> None:
        self.view, self.rows = view, rows
        spherical = [
            group.root.T @ own * cases.typical / view.sigma
            for group, own in zip(view.mixed.groups, rows.columns, strict=True)
        ]
        self.whitening = Whitening(rows.codes, spherical)
        super().__init__(cases, dependence)

    @property
    def _predictor(self) -> Vector:
        """The population's, since each group's own was chosen to fit the very residuals that are judged."""
        return self.rows.predictor - self.rows.random

    @property
    def _independent_rows(self) -> bool:
        return False

    def _whole(self) -> Projection:
        rows, present = self.rows, self.cases.typical
        values = self.whitening.whitened((rows.pearson + rows.scale * rows.random) * present)
        plain = Projection.of(self.whitening.whitened(rows.fixed * present), values, present, self._least_fitted)
        return GroupedProjection(
            basis=plain.basis,
            residuals=plain.residuals,
            kept=present,
            whitening=self.whitening,
            free=self.view.free(rows),
            present=present,
        )

    def _outlying(self, start: Projection) -> Indices:
        """A far row drags its group's line along. Where rows are not set aside in turn, the others there look far."""
        found = super()._outlying(start)
        if self.fit.family.normal and not self.cases.sampled:
            return found
        _, worst, level = np.unique(self.rows.codes[0][found], return_index=True, return_inverse=True)
        sides = np.sign(self.t[found])
        return found.compress(sides == sides[worst][level])

    def _weigh(self, columns: Matrix) -> Matrix:
        return self.whitening.whitened(columns * self.rows.scale * self.cases.typical)


@dataclass(frozen=True)
class GroupedDependence(Dependence):
    """What the random terms leave. Neighbours in time are sought within the groups, unless others are named."""

    view: Conditional
    rows: Working

    @cached_property
    def _times(self) -> Vector:
        [at], times, _ = in_order(self.cases.subset, self.order, lambda rows: rows.scope.indices[None].astype(float))
        return np.asarray(times[np.argsort(at)])

    def serial(self, values: Vector) -> tuple[float, int]:
        if self.cases.sampled and not self.view.samples_whole_levels:
            within = self.groups or self.view.mixed.groups[0].factor.groups[0].name
            return Dependence(self.cases, self.order, within).serial(values)
        typical = self.cases.typical
        times, found = self._times[typical], []
        series = [self.rows.codes[0][typical]]
        if not self.cases.sampled:  # one series may also run through the groups, or through larger ones
            wider = [*self.rows.codes[1:], np.zeros(len(typical), np.intp)]
            series += [codes[typical] for codes in wider if _is_series(codes[typical], times)]
        for codes in series:
            ranks = np.lexsort([times, codes])
            found.append(lag_correlation(values[typical][ranks], codes[ranks]))
        return max(found, key=lambda one: np.nan_to_num(abs(one[0])) * np.sqrt(one[1]))

    @property
    def _plain(self) -> bool:
        return False

    @cached_property
    def groupings(self) -> list[NamedGrouping]:
        """Those that have no random intercept."""
        factors = [group.factor for group in self.view.mixed.groups]
        levelled = [{node.name for node in one.groups} for one in factors if INTERCEPT in one.names]
        named = Dependence(self.cases, self.order, self.groups).groupings
        return [replace(one, plain=False) for one in named if set(one.names) not in levelled]

    def finding(self, left: Projection) -> Finding:
        names = listing([group.factor.name for group in self.view.mixed.groups])
        allowed, found = f"The random terms allow for rows with the same {names}.", super().finding(left)
        if self.order or (self.groupings and (found.test or len(self.groupings) == len(key_names(self.groups)) == 1)):
            return found
        if self.groups:
            return Finding("independence", "ok", allowed)
        advice = (
            f"If rows also follow each other in time, or share anything else, name it with {option('order')} or "
            f"{option('groups')}."
        )
        return found.saying("not_checked", f"{allowed} {advice}")


def _is_series(codes: Indices, times: Vector) -> bool:
    """Whether no two rows of a group have the same time."""
    ranks = np.lexsort([times, codes])
    return not np.any((np.diff(times[ranks]) == 0) & (np.diff(codes[ranks]) == 0))
