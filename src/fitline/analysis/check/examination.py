"""The residuals, judged for each fault with the others taken out, so that one cause is named once."""

from dataclasses import replace

import numpy as np

from fitline.analysis.check import curvature, interactions, leaning, numbered, spread, trimmed, unusual
from fitline.analysis.check.dependence import Dependence
from fitline.analysis.check.finding import LEVEL, Finding, named_rows
from fitline.analysis.check.finer import finer_bends, finer_smooths, finer_splines
from fitline.analysis.check.projection import NEW, Projection
from fitline.analysis.check.smooths import basis_size
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.arrays import Indices, Matrix, Vector
from fitline.design.formula.nodes import column
from fitline.fit.capabilities import (
    LinearPredictor,
    SerialErrors,
)
from fitline.fit.least_squares import LeastSquares
from fitline.fit.residuals import weighted
from fitline.fit.spread.functions import as_factor
from fitline.fit.view import View
from fitline.inference.dispersion import OVERDISPERSED
from fitline.inference.influence import two_sided_p

BEYOND_A_CAUSE, BEYOND_A_TAIL = 5.0, 8.0  # studentized residuals that a curve or funnel, and skew, do not excuse
MOSTLY_CURVE = 0.01  # with less of the squares left, the rest may be only what polynomials miss of the curve
PLAIN_FUNNEL = 1e-4  # skewed errors can feign a funnel with a p-value above this
PLAIN_MISFIT = 0.25  # of the evened squares; a funnel can throw a nonlinear fit far enough off to leave less
STRONG_CURVE = 0.5  # one that leaves less of the squares may well pass through a far row
FAINT_CURVE = 1e-3  # a p-value
ROUNDING = 1e-14  # of the squares
HELD_BACK = 0.05  # the share of a direction that the fit takes up
CURVE, FUNNEL, TAIL = "the curve", "the uneven spread", "a long tail"


def is_binary(cases: LinearisedCases) -> bool:
    return bool(np.isin(cases.found.observed, (0, 1)).all())


class Examination:
    """`whole` are the fit's residuals, `start` lacks rows that pull from afar, and `clean` also curve and outliers."""

    def __init__(self, cases: LinearisedCases, dependence: Dependence) -> None:
        self.cases, self.fit, self.findings = cases, cases.fit, dict[str, Finding]()
        whitened, self.whole = isinstance(self.fit, SerialErrors), self._whole()
        self.t = (self.whole.influence if whitened else cases.fair_influence).studentized
        self.pulling = np.zeros(0, np.intp) if whitened else leaning.influential(cases)
        self.start = self.whole.without(self.pulling[leaning.far_out(cases)[self.pulling]])
        self.splines, self.smooths = finer_splines(cases), finer_smooths(cases)
        self.apart = self._rows_apart()
        self._take_out_curve_and_outliers()
        self._take_out_missing_term(dependence)
        self._judge_independence(dependence)
        self._judge_spread()
        self._judge_normality()
        self._judge_rows()
        self._put_gross_rows_first()
        self._blame_group_lines()
        if isinstance(self.fit, LeastSquares | View) and self.fit.family.normal and is_binary(cases):
            self._blame_two_values()
        if self.smooths:
            self._tell_smooths_from_lines()
        self.findings["linearity"] = numbered.with_questions(cases, self.findings["linearity"])

    def _whole(self) -> Projection:
        basis, values = self._decorrelated(self.cases.found.basis), self._decorrelated(self.cases.found.pearson)
        return Projection.of(basis, values, self.cases.typical, self._least_fitted)

    @property
    def _least_fitted(self) -> float:
        """A direction that a penalty holds back almost wholly is as free in the residuals as any other."""
        return HELD_BACK if self.fit.spec.formula.additive else NEW

    def _parametric_bends(self, start: Projection) -> list[curvature.Bend]:
        powers = curvature.polynomial_bends(self.cases, start, self._weigh, self._predictor)
        return [*powers, *finer_bends(self.splines, start, self._weigh)]

    def _strongest_bend(self, start: Projection) -> tuple[curvature.Bend | None, bool]:
        bends = [*self._parametric_bends(start), *finer_bends(self.smooths, start, self._weigh)]
        return curvature.strongest_bend(self.cases, start, bends)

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

    @property
    def _predictor(self) -> Vector:
        """The fitted values along which a curve is sought."""
        return self.cases.found.predictor

    def _outlying(self, start: Projection) -> Indices:
        return unusual.outlying(self.cases, start)

    def _weigh(self, columns: Matrix) -> Matrix:
        """The columns on the scale where errors are independent and of one variance."""
        return self._decorrelated(weighted(columns, self.cases.found.weights))

    def _decorrelated(self, columns: Matrix) -> Matrix:
        if not isinstance(self.fit, SerialErrors):
            return columns
        times = self.cases.column(self.fit.time)
        if self.fit.series:
            series = self.cases.scope.labels(as_factor(column(self.fit.series))).codes
        else:
            series = np.zeros(len(times), np.intp)
        order = np.lexsort([times, series])
        return self.fit.innovations(columns[..., order], times[order], series[order])[..., np.argsort(order)]

    def _defer(self, assumption: str, seen: str, cause: str) -> None:
        self.findings[assumption] = self.findings[assumption].behind(seen, cause)

    @property
    def _curve(self) -> curvature.Bend | None:
        return self.bend if self.findings["linearity"].concern else None

    @property
    def _misshapen(self) -> str:
        return "the missing interaction" if self.findings["linearity"].test == interactions.TEST else CURVE

    @property
    def _cause(self) -> str:
        if self._curve:
            return self._misshapen
        return FUNNEL if self.findings["constant_variance"].concern else ""

    @property
    def _independent_rows(self) -> bool:
        """Whether leaving rows out of `whole`, or weighing them anew, gives the fit that the model would."""
        return unusual.set_aside_in_turn(self.cases) and not isinstance(self.fit, SerialErrors) and not self.smooths

    def _rows_apart(self) -> trimmed.Apart | None:
        """Rows that account for the residuals better than a curve, a funnel or a long tail does."""
        cases, whole = self.cases, self.whole
        if not self._independent_rows or not (apart := trimmed.rows_apart(whole)):
            return None
        rest = apart.rest
        if len(np.unique(cases.found.observed[rest.kept])) <= len(rest.basis) + 1:  # ties fit exactly, and say nothing
            return None
        bend = self._strongest_bend(whole)[0]
        rival = whole.including(bend.directions) if bend and bend.p_value() < LEVEL else None
        if not apart.explain(rival):
            return None
        if rest.rss < ROUNDING * whole.rss:
            return apart
        funnel = spread.strongest_funnel(cases, rest) if apart.gap < trimmed.WIDE_GAP else None
        return None if (funnel and funnel.concern) or self._strongest_bend(rest)[1] else apart

    def _take_out_curve_and_outliers(self) -> None:
        self.about = unusual.THE_REST if self.apart else unusual.THE_FIT
        if self.apart:
            self._take_out_rows(self.apart)
        else:
            self._take_out_curve_first()

    def _take_out_rows(self, apart: trimmed.Apart) -> None:
        rest = apart.rest
        if rest.rss < ROUNDING * self.whole.rss:
            rest = replace(rest, residuals=rest.residuals * 0)
        further = self._outlying(rest)
        self.t = unusual.t_without_the_others(rest, further)
        self.t[apart.rows] = apart.t
        self.outlying = np.concatenate([apart.rows, further])
        self.standing_out = np.abs(self.t[self.outlying])
        self.start = self.clean = rest.without(further)
        self.bend, curved = self._strongest_bend(self.clean)
        found = curvature.linearity(self.cases, self.bend, curved)
        if self.bend and not curved:
            found = self._apart_from_rows(found)
        self.findings["linearity"] = found

    def _apart_from_rows(self, found: Finding) -> Finding:
        if not len(aside := np.flatnonzero(self.cases.typical & ~self.clean.kept)):
            return found
        rows = named_rows(self.cases.numbers[aside].tolist())
        return found.saying("ok", f"Apart from {rows}, t{found.message[1:]}")

    def _take_out_curve_first(self) -> None:
        cases, clean = self.cases, self.start
        bend, curved = self._strongest_bend(clean)
        if bend and curved:
            clean = clean.including(max(bend.further, bend.directions, key=len))
        judged = clean if curved else self.whole
        self.outlying = self._outlying(judged)
        self.standing_out = np.abs(self.t[self.outlying])
        if curved and not cases.sampled:  # polynomials follow a curve worst at its ends
            inner = clean.influence.hat[self.outlying] < 0.2
            self.standing_out = np.abs(clean.influence.studentized[self.outlying]) * inner
            if cases.overdispersed:
                self.standing_out = np.fmin(self.standing_out, np.abs(self.t[self.outlying]))
        if unusual.set_aside_in_turn(cases) and (curved or len(self.outlying) > 1):
            self._judge_t(judged, curved)
        clean = clean.without(self.outlying)
        if clean.rss < ROUNDING * self.whole.rss:
            clean = replace(clean, residuals=clean.residuals * 0)
        if len(self.outlying) and not curved and clean.rss > 0.01 * self.whole.rss:  # outliers can hide a curve
            self.start = clean
            bend, curved = self._strongest_bend(clean)
            clean = clean.including(bend.directions) if bend and curved else clean
        self.bend, self.clean, self.findings["linearity"] = bend, clean, curvature.linearity(cases, bend, curved)

    def _judge_t(self, judged: Projection, curved: bool) -> None:
        """The fit's own t values stand if they show the outliers; else those that were judged take their place."""
        # A gross row that was left out of the search for a curve is an outlier all the same.
        gross = self.pulling[~judged.kept[self.pulling] & (np.abs(self.t[self.pulling]) >= unusual.GROSS)]
        self.outlying = np.concatenate([gross, self.outlying])
        beyond_the_curve = np.abs(self.t[gross])
        if judged.rss < STRONG_CURVE * self.start.rss:
            beyond_the_curve = np.zeros(len(gross))
        self.standing_out = np.concatenate([beyond_the_curve, self.standing_out])
        farthest = np.abs(self.t[self.outlying]).max(initial=0)
        if self.fit.tally.used * two_sided_p(farthest, self.fit.df_residual) >= LEVEL:
            self.t = unusual.t_without_the_others(judged, self.outlying)
            self.about = unusual.A_CURVE if curved else unusual.THE_REST

    def _take_out_missing_term(self, dependence: Dependence) -> None:
        """A mean for each numbered group, or an interaction, where it accounts for more than the curve does."""
        start, curve = self.start.without(self.outlying), self._curve
        if not self.clean.rss or (curve and curve.along == curvature.ORIGIN):
            return
        if not (missing := self._missing_term(start)) or (curve and not interactions.outdoes(start, missing[0], curve)):
            return
        if dependence.explains(start, start.including(missing[0].directions), missing[0]):
            return
        if (
            len(self.outlying)
            and (of_all := self._missing_term(self.whole))
            and of_all[0].along == missing[0].along
            and not len(self._outlying(self.whole.including(of_all[0].directions)))
        ):
            start, missing = self.whole, of_all  # the rows stood out only for lack of the term
            self.standing_out = np.zeros(len(self.outlying))
        self.start, (self.bend, self.findings["linearity"]) = start, missing
        clean = start.including(self.bend.directions)
        further, curved = self._strongest_bend(clean)
        self.clean = clean.including(further.directions) if further and curved else clean

    def _missing_term(self, start: Projection) -> tuple[curvature.Bend, Finding] | None:
        if steps := numbered.uneven_steps(self.cases, start, self._weigh):
            return steps, numbered.steps_finding(steps)
        missing = interactions.missing_interaction(self.cases, start, self._weigh)
        return (missing.bend, missing.finding(self.cases)) if missing else None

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

    def _judge_normality(self) -> None:
        cases = self.cases
        self.findings["normality"] = found = unusual.normality(cases, self.clean)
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
            self._defer("outliers", far.seen, cause)
        alone = cases.fair_influence.hat[pulling].max(initial=0) >= leaning.SOLE_SUPPORT
        far_rows = pulling[leaning.far_out(cases)[pulling]]
        if self.funnel:  # where the spread is widest, a large residual is expected
            far_rows = far_rows[(self.funnel.local[far_rows] <= 1) | (np.abs(self.t[far_rows]) >= unusual.GROSS)]
        own_cause = alone or (len(far_rows) and not self._curve)
        if pull.concern and not own_cause and not (self.findings["outliers"].concern and pull.rows[0] in far.rows):
            self._defer("influence", leaning.in_brief(pull), cause)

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
