"""The residuals, parted into a curve or missing term, the rows that stand apart, and what these leave."""

from dataclasses import replace

import numpy as np

from fitline.analysis.check import curvature, interactions, leaning, numbered, spread, trimmed, unusual
from fitline.analysis.check.dependence import Dependence
from fitline.analysis.check.finding import LEVEL, Finding, named_rows
from fitline.analysis.check.finer import finer_bends, finer_smooths, finer_splines
from fitline.analysis.check.projection import NEW, Projection
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.arrays import Indices, Matrix, Vector
from fitline.design.formula.nodes import column
from fitline.fit.capabilities import (
    SerialErrors,
)
from fitline.fit.residuals import weighted
from fitline.fit.spread.functions import as_factor
from fitline.inference.influence import two_sided_p

STRONG_CURVE = 0.5  # one that leaves less of the squares may well pass through a far row
ROUNDING = 1e-14  # of the squares
HELD_BACK = 0.05  # the share of a direction that the fit takes up


class Separation:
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

    @property
    def _curve(self) -> curvature.Bend | None:
        return self.bend if self.findings["linearity"].concern else None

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
        return found.saying("ok", f"Apart from {rows}, {found.message[0].lower()}{found.message[1:]}")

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
        if bend and not curved and not len(self.outlying) and self._independent_rows:
            self._find_rows_behind(bend)
        clean = clean.without(self.outlying)
        if clean.rss < ROUNDING * self.whole.rss:
            clean = replace(clean, residuals=clean.residuals * 0)
        if len(self.outlying) and not curved and clean.rss > 0.01 * self.whole.rss:  # outliers can hide a curve
            self.start = clean
            bend, curved = self._strongest_bend(clean)
            clean = clean.including(bend.directions) if bend and curved else clean
        self.bend, self.clean, self.findings["linearity"] = bend, clean, curvature.linearity(cases, bend, curved)

    def _find_rows_behind(self, bend: curvature.Bend) -> None:
        """A row and a curve can each swell the scatter enough to hide the other. Both must show, once parted."""
        bent = self.start.including(bend.directions)
        rows = self._outlying(bent)
        if len(rows) and self._strongest_bend(self.start.without(rows))[1]:
            self.outlying, self.t, self.about = rows, unusual.t_without_the_others(bent, rows), unusual.A_CURVE
            self.standing_out = np.abs(self.t[rows])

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
        missing = self._missing_term(start)
        if curve and not (missing and interactions.outdoes(start, missing[0], curve)):
            slopes = interactions.slopes_instead(self.cases, start, curve, self._weigh)
            missing = (slopes.bend, slopes.finding(self.cases)) if slopes else None
        if not missing:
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
