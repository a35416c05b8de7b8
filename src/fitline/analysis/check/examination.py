"""The residuals, judged for each fault with the others taken out, so that one cause is named once."""

from dataclasses import replace

import numpy as np

from fitline.analysis.check import curvature, interactions, leaning, numbered, spread, trimmed, unusual
from fitline.analysis.check.dependence import SERIAL_TEST, Dependence
from fitline.analysis.check.finding import LEVEL, Finding, named_rows
from fitline.analysis.check.finer import finer_bends
from fitline.analysis.check.projection import Projection
from fitline.analysis.check.separation import Separation
from fitline.analysis.check.smooths import basis_size
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.fit.capabilities import (
    LinearPredictor,
)
from fitline.fit.least_squares import LeastSquares
from fitline.fit.view import View
from fitline.inference.dispersion import OVERDISPERSED
from fitline.inference.influence import two_sided_p

BEYOND_A_CAUSE, BEYOND_A_TAIL = 5.0, 8.0  # studentized residuals that a curve or funnel, and skew, do not excuse
MOSTLY_CURVE = 0.01  # with less of the squares left, the rest may be only what polynomials miss of the curve
PLAIN_FUNNEL = 1e-4  # skewed errors can feign a funnel with a p-value above this
PLAIN_MISFIT = 0.25  # of the evened squares; a funnel can throw a nonlinear fit far enough off to leave less
FAINT_CURVE = 1e-3  # a p-value
CURVE, FUNNEL, TAIL = "the curve", "the uneven spread", "a long tail"
NEIGHBOURS = "the correlation between neighbours"


def is_binary(cases: LinearisedCases) -> bool:
    return bool(np.isin(cases.found.observed, (0, 1)).all())


class Examination(Separation):
    """A fault that another can cause by itself waits for that one to be dealt with."""

    def __init__(self, cases: LinearisedCases, dependence: Dependence) -> None:
        super().__init__(cases, dependence)
        self._judge_independence(dependence)
        self._judge_spread()
        self._judge_normality(dependence)
        self._judge_rows()
        self._judge_pairs()
        self._blame_runs(dependence)
        self._put_gross_rows_first()
        self._blame_group_lines()
        if isinstance(self.fit, LeastSquares | View) and self.fit.family.normal and is_binary(cases):
            self._blame_two_values()
        if self.smooths:
            self._tell_smooths_from_lines()
        self.findings["linearity"] = numbered.with_questions(cases, self.findings["linearity"])

    def _tell_smooths_from_lines(self) -> None:
        """So far, a stiff smooth has counted as a curve. Each kind of curve is now judged with the other taken out."""
        cases, judged, bend = self.cases, self.findings["linearity"], self.bend
        of_smooth = bend is not None and bend.along in [smooth.label for smooth in self.smooths]
        left, rows = self.clean, self.fit.tally.used
        if judged.concern and judged.term == curvature.FITTED:  # its powers have wiggles that would pass for a smooth's
            left = self.start.without(self.outlying)
        if of_smooth and not judged.concern:
            found = basis_size(bend, lacking=(), rows=rows)
            if judged.deferred:
                found = replace(found, verdict=judged.verdict, message=judged.message, deferred=True)
        else:
            found, left = self._basis_size(left, [bend] if bend and of_smooth else [])
        self.findings["basis_size"] = found
        if of_smooth:
            line, curved = curvature.strongest_bend(cases, left, self._parametric_bends(left))
            self.findings["linearity"] = curvature.linearity(cases, line, curved)
        judged = self.findings["linearity"]
        if found.concern and judged.concern and judged.term == curvature.FITTED:
            self._defer("linearity", "The residuals bend along the fitted values", "too small a k")

    def _basis_size(self, left: Projection, lacking: list[curvature.Bend]) -> tuple[Finding, Projection]:
        """Each stiff smooth is taken out in turn, so that one does not hide another. What they leave comes too."""
        while True:
            labels = [bend.along for bend in lacking]
            others = [smooth for smooth in self.smooths if smooth.label not in labels]
            bend, stiff = curvature.strongest_bend(self.cases, left, finer_bends(others, left, self._weigh))
            if not (bend and stiff):
                return basis_size(lacking[0] if lacking else bend, labels, self.fit.tally.used), left
            lacking, left = [*lacking, bend], left.including(bend.directions)

    def _defer(self, assumption: str, seen: str, cause: str) -> None:
        self.findings[assumption] = self.findings[assumption].behind(seen, cause)

    @property
    def _misshapen(self) -> str:
        return "the missing interaction" if self.findings["linearity"].test == interactions.TEST else CURVE

    @property
    def _cause(self) -> str:
        if self._curve:
            return self._misshapen
        return FUNNEL if self.findings["constant_variance"].concern else ""

    def _judge_independence(self, dependence: Dependence) -> None:
        self.findings["independence"] = found = dependence.finding(self.clean)
        if (bend := self._curve) is None:
            return
        if found.concern:
            pattern = (bend.directions @ self.start.residuals) @ bend.directions
            if bend.p_value(dependence.inflation(self.clean, pattern)) >= LEVEL / 5:
                self._defer("linearity", interactions.suspicion(self.findings["linearity"]), "their dependence")
                return
            symptom = self.cases.sampled or bend.share > 0.9
        else:
            symptom = dependence.finding(self.whole).concern
        if symptom:
            self._defer("independence", "Related rows have similar residuals", self._misshapen)

    def _judge_spread(self) -> None:
        self.funnel = None
        if dispersion := self.fit.dispersion():
            self.findings["constant_variance"] = spread.overdispersion(dispersion, self.fit.family.name)
            explained = self.smooths and self._curve and self.clean.rss < OVERDISPERSED * self.clean.df
            if dispersion.excessive and explained:
                self._defer("constant_variance", self.findings["constant_variance"].seen, CURVE)
            return
        funnel = spread.strongest_funnel(self.cases, self.clean)
        self.findings["constant_variance"] = spread.constant_variance(self.cases, funnel)
        if not (funnel and funnel.concern):
            return
        self.funnel, bend = funnel, self._curve
        if bend and self.clean.rss < MOSTLY_CURVE * self.whole.rss:
            self._defer("constant_variance", "The spread of the residuals changes", self._misshapen)
        elif bend and self._feigned(bend, funnel):
            self._defer("linearity", interactions.suspicion(self.findings["linearity"]), FUNNEL)

    def _feigned(self, bend: curvature.Bend, funnel: spread.Funnel) -> bool:
        if bend.along != curvature.ORIGIN and curvature.robust_p_value(self.start, bend) >= LEVEL:
            return True
        if isinstance(self.fit, LinearPredictor) or not self._independent_rows:
            return False
        if len(self.pulling):  # without them the solution lies elsewhere, and the tangent here misses it
            return True
        return curvature.evened_share(self.start, bend, funnel.local) < PLAIN_MISFIT

    @property
    def _serial(self) -> bool:
        """Whether neighbours in time are correlated, and each row's neighbours are at hand."""
        found = self.findings["independence"]
        return found.concern and found.test == SERIAL_TEST and self._independent_rows

    def _judge_normality(self, dependence: Dependence) -> None:
        cases = self.cases
        innovations = dependence.innovations(self.clean) if self._serial else None
        self.findings["normality"] = found = unusual.normality(cases, self.clean, innovations)
        skewed = found.concern and abs(found.size) >= unusual.LARGE_SKEW
        if self._cause == FUNNEL and self.funnel and self.funnel.p_value > PLAIN_FUNNEL and skewed:
            return
        if self._cause and (found.concern or unusual.normality(cases, self.whole).concern):
            self._defer("normality", "The residuals do not look normal", self._cause)
        elif found.concern and self.apart:
            message = "The other rows' residuals do not look normal either. Deal with the outliers, then check again."
            self.findings["normality"] = replace(found, verdict="not_checked", message=message, deferred=True)
        elif found.verdict == "ok":
            self.findings["normality"] = self._apart_from_rows(found)

    def _judge_rows(self) -> None:
        cases, shape, pulling = self.cases, self.findings["normality"], self.pulling
        far = unusual.outliers(cases, self.outlying, self.t, self.about)
        pull = leaning.influence(cases, pulling)
        if self.apart:
            pull = leaning.together(cases, pull, self.outlying, trimmed.joint_shift(self.whole, self.outlying))
        self.findings |= {"outliers": far, "influence": pull}
        tail = TAIL if shape.concern and self.fit.family.normal else ""
        if self.apart or not (cause := self._cause or tail):
            return
        local = np.maximum(self.funnel.local[self.outlying], 1) if self.funnel else 1
        farthest = (self.standing_out / local).max(initial=0)
        beyond_the_cause = BEYOND_A_CAUSE if shape.deferred or not self.fit.family.normal else 0
        excused = BEYOND_A_TAIL if shape.concern else beyond_the_cause
        likely = self.fit.tally.used * two_sided_p(farthest, self.clean.df) >= LEVEL
        slight = self.about == unusual.A_CURVE and far.size < unusual.LARGE_SHARE
        if far.concern and (farthest < excused or likely or slight or len(self.outlying) >= unusual.MOST_OUTLIERS // 2):
            beside_a_curve = self.about == unusual.A_CURVE and cause == CURVE
            self._defer("outliers", far.seen, "a curve of another shape" if beside_a_curve else cause)
        alone = cases.fair_influence.hat[pulling].max(initial=0) >= leaning.SOLE_SUPPORT
        far_rows = pulling[leaning.far_out(cases)[pulling]]
        if self.funnel:  # where the spread is widest, a large residual is expected
            far_rows = far_rows[(self.funnel.local[far_rows] <= 1) | (np.abs(self.t[far_rows]) >= unusual.GROSS)]
        own_cause = alone or (len(far_rows) and not self._curve)
        if pull.concern and not own_cause and not (self.findings["outliers"].concern and pull.rows[0] in far.rows):
            self._defer("influence", leaning.in_brief(pull), cause)

    def _judge_pairs(self) -> None:
        """Where nothing else is amiss, two rows may still pull the fit together."""
        if self._independent_rows and not any(found.concern for found in self.findings.values()):
            self.findings["influence"] = leaning.with_pair(self.cases, self.findings["influence"], self.whole)

    def _blame_runs(self, dependence: Dependence) -> None:
        """Correlated errors stray from the fit for several rows on end."""
        far, pull = self.findings["outliers"], self.findings["influence"]
        if not (self._serial and far.concern and abs(far.statistic) < unusual.GROSS):
            return
        if dependence.in_a_run(self.outlying):
            self._defer("outliers", far.seen, NEIGHBOURS)
            if pull.concern and set(pull.blamed) <= set(far.rows):
                self._defer("influence", f"The fit leans on {named_rows(pull.rows)}", NEIGHBOURS)

    def _put_gross_rows_first(self) -> None:
        """A faint bend waits for a row that holds most of the squares."""
        far, line = self.findings["outliers"], self.findings["linearity"]
        if far.concern and line.concern and abs(far.statistic) >= unusual.GROSS and line.p_value > FAINT_CURVE:
            message = (
                f"Without {named_rows(far.rows)} the residuals still bend along {line.term}, which accounts for "
                f"{line.size:.0%} of what is left. The outliers matter far more: deal with them, then check again."
            )
            self.findings["linearity"] = replace(line, verdict="not_checked", message=message, deferred=True)

    def _blame_group_lines(self) -> None:
        """Groups with lines of their own fan out from the common one."""
        found = self.findings["independence"]
        if found.concern and found.terms:
            symptoms = {
                "constant_variance": "The spread of the residuals changes",
                "normality": "The residuals do not look normal",
            }
            for name, seen in symptoms.items():
                if self.findings[name].concern:
                    self._defer(name, seen, "a difference among the groups' lines")

    def _blame_two_values(self) -> None:
        for name in ("linearity", "constant_variance", "outliers", "influence"):
            if self.findings[name].concern or self.findings[name].deferred:
                self._defer(name, "The residuals are at fault here too", "a response with only two values")
        message = (
            f"{self.fit.spec.formula.response.text} is only ever 0 or 1, so its residuals cannot be normal or evenly "
            "spread. The intervals are in doubt, and predictions can leave the range from 0 to 1."
        )
        self.findings["normality"] = replace(
            self.findings["normality"], verdict="concern", message=message, deferred=False
        )
