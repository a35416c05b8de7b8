"""Which remedies treat each concern, the most plausible first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fitline.analysis.check.candidates import curves, families, groups, rows, scales, shapes, smooths, spreads
from fitline.analysis.check.candidates.subject import Candidate, Subject
from fitline.analysis.check.curvature import FITTED, ORIGIN
from fitline.analysis.check.dependence import SERIAL_TEST
from fitline.analysis.check.examination import is_binary
from fitline.analysis.check.finding import Finding
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import LinearPredictor
from fitline.fit.least_squares import LeastSquares
from fitline.fit.model import Model

type Ways = Sequence[Iterable[Candidate]]


@dataclass(frozen=True)
class Candidates:
    fit: Model
    cases: LinearisedCases
    order: str | None
    groups: str | Sequence[str] | None

    def of(self, finding: Finding) -> list[Candidate]:
        if finding.assumption == "independence":
            ways = self._for_dependence(finding)
        elif self._has_terms:
            ways = self._for_terms(finding)
        else:
            ways = self._for_curve(finding)
        distinct: dict[str, Candidate] = {}
        for candidate in sorted((one for way in ways for one in way), key=lambda one: not one.preferred):
            distinct.setdefault(candidate.recipe.python(), candidate)
        distinct.pop(self._subject.recipe.python(), None)
        return list(distinct.values())

    @property
    def _has_terms(self) -> bool:
        return isinstance(self.fit, LinearPredictor)

    @cached_property
    def _subject(self) -> Subject:
        return Subject(self.fit, self.cases)

    @cached_property
    def _responses(self) -> list[Candidate]:
        return list(scales.responses(self._subject))

    @cached_property
    def _power_law(self) -> list[Candidate]:
        return list(scales.power_law(self._subject))

    @cached_property
    def _families(self) -> list[Candidate]:
        return list(families.families(self._subject))

    def _for_terms(self, finding: Finding) -> Ways:
        subject, name = self._subject, finding.assumption
        if finding.term == ORIGIN:
            return [[Candidate("an intercept", subject.rewritten(added=("1",)))]]
        if name == "normality" and self.fit.family.normal and is_binary(self.cases):
            return [self._families]
        match name:
            case "linearity":
                return self._for_bend(finding)
            case "constant_variance":
                return [
                    self._responses,
                    self._power_law if self.fit.family.normal else [],
                    self._families,
                    families.gamma_line(subject) if finding.term == FITTED and not finding.falling else [],
                    spreads.weights(subject, finding),
                    spreads.fitted_variances(subject, finding),
                    spreads.other_errors(subject, "HC3") if self.fit.family.estimates_dispersion else [],
                    spreads.splines_with_errors(subject),
                ]
            case "normality":
                return [self._responses, self._families, [one._replace(preferred=False) for one in self._power_law]]
            case "outliers" | "influence":
                return [
                    scales.predictors(subject, finding) if name == "influence" else [],
                    self._responses,
                    self._power_law,
                    self._families,
                    rows.indicator(subject, finding),
                    rows.robust_fit(subject),
                    rows.left_out(subject, finding),
                ]
            case "collinearity":
                return [shapes.centred(subject), self._shrunk(), shapes.without_term(subject, finding)]
            case "basis_size" | "concurvity":
                assert isinstance(self.fit, Additive)
                if name == "basis_size":
                    changed = smooths.larger_k(self.fit, self.cases, finding.terms)
                else:
                    changed = smooths.without_one(self.fit, finding.terms)
                rescaled = self._responses if name == "basis_size" else []  # a steep curve is gentler in logs
                return [[Candidate(words, recipe) for words, recipe in changed], rescaled]
            case "zeros":
                return [families.for_zeros(subject)]
            case "random_slopes":
                return [groups.random_slope(subject, finding.grouping, str(finding.term))]
            case "random_effects":
                return [self._responses, self._families]
            case "influential_groups":
                return [scales.predictors(subject, finding), self._responses]
        return []

    def _for_bend(self, finding: Finding) -> Ways:
        subject = self._subject
        if finding.test == "interaction":  # another scale can make effects add up, and no curve can
            return [
                shapes.named_interaction(subject, finding),
                self._responses,
                self._power_law,
                families.links(subject),
            ]
        rescaled: Ways = [self._responses, scales.predictors(subject, finding), self._power_law]
        bent = shapes.polynomials(subject, finding)
        return [
            *([bent, *rescaled] if scales.is_narrow(subject) else [*rescaled, bent]),
            self._families if self.fit.family.normal else families.links(subject),
            shapes.interactions(subject, finding),
            shapes.free_curves(subject, finding),
            *(shapes.curves_on_scale(subject, finding, scale) for scale in self._responses[:1]),
        ]

    def _for_curve(self, finding: Finding) -> Ways:
        subject = self._subject
        match finding.assumption:
            case "linearity":
                return [curves.both_sides(subject), curves.free_curve(subject)]
            case "constant_variance":
                return [
                    curves.both_sides(subject),
                    spreads.fitted_variances(subject, finding),
                    spreads.weights(subject, finding),
                    spreads.other_errors(subject, "HC3"),
                ]
            case "normality" | "outliers" | "influence":
                return [
                    curves.both_sides(subject),
                    spreads.fitted_variances(subject, finding),
                    rows.left_out(subject, finding),
                ]
        return []

    def _for_dependence(self, finding: Finding) -> Ways:
        subject = self._subject
        columns = [self.groups] if isinstance(self.groups, str) else list(self.groups or ())
        in_time = list(groups.in_time(subject, self.order, columns, finding.test == SERIAL_TEST)) if self.order else []
        if finding.test != SERIAL_TEST:
            return [groups.among_groups(subject, finding), in_time]
        if not columns:
            return [in_time]
        return [in_time, groups.among_groups(subject, replace(finding, term=columns[-1], grouping=""))]

    def _shrunk(self) -> Iterator[Candidate]:
        if isinstance(self.fit, LeastSquares):
            yield from self._subject.as_kind("ridge regression, for prediction", "ridge")
            yield from self._subject.as_kind("principal components, for prediction", "pcr")
