"""A kind of model that fitline lacks, whole in one file: regression whose errors have a known standard deviation."""

from dataclasses import dataclass

import numpy as np

from fitline.fit.capabilities import Linearisation
from fitline.fit.design_fit import DerivedFit
from fitline.fit.least_squares import fit_linear
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.registry import register


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class KnownScatterFit(DerivedFit, Linearisation):
    kind, title = "known", "least squares with a known scatter"
    takes = (Option("sd", "the standard deviation of the errors.", float), WEIGHTS)

    sd: float

    @classmethod
    def fit(cls, formula, source, sd=1.0, weights=None):
        start = fit_linear(formula, source, weights)
        predictor = start.solution.predictor_of(start.solution.effects)
        return cls.after(start, predictor=predictor, root=sd * np.eye(start.rank), sd=sd)

    @property
    def sigma(self):
        return self.sd

    @property
    def df(self):
        return np.inf

    def linearised(self, rows):
        return self.on_least_squares_basis(rows)

    @property
    def coefficient_directions(self):
        return self.solution.directions

    def glance(self):
        return {"sigma": self.sd, "nobs": self.tally.used}

    def own_options(self):
        return {"sd": self.sd, **super().own_options()}

    def summary_lines(self):
        return [f"Known standard deviation: {self.sd:g}"]

    def r_call(self, arguments):
        return f"glm({arguments})"

    def state(self):
        return super().state() | {"sd": self.sd}

    @classmethod
    def restored_fields(cls, state, spec, tally):
        return super().restored_fields(state, spec, tally) | {"sd": state.number("sd", low=0)}
