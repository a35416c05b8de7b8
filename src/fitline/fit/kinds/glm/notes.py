"""What a reader of a generalized linear model's numbers should also know."""

import numpy as np

from fitline.arrays import Mask
from fitline.data.numerals import format_number
from fitline.errors import listing
from fitline.fit.kinds.glm.limit import Limit
from fitline.fit.kinds.glm.scoring import firth_advice
from fitline.inference.dispersion import Dispersion
from fitline.inference.estimates import Estimates
from fitline.inference.families import Family, NegativeBinomial
from fitline.spelling import option

PENALIZED = "The estimates maximize Firth's penalized likelihood. The deviance and AIC are without the penalty."


def limit_note(limit: Limit, family: Family, estimates: Estimates, aliased: Mask, *, other_errors: bool) -> str:
    sentences = []
    if limit.without_events:
        sentences.append(f"There are no events where {listing(limit.without_events)}, so the mean there is 0.")
    if limit.only_events:
        sentences.append(f"There are only events where {listing(limit.only_events)}, so the mean there is 1.")
    ending = "." if other_errors else "; anova's tests hold."
    sentences.append(f"What depends on that is infinite, and has no standard error or Wald test{ending}")
    terms = zip(estimates.terms, estimates.estimate, aliased, strict=True)
    if lost := [name for name, estimate, is_aliased in terms if np.isnan(estimate) and not is_aliased]:
        sentences.append(f"It leaves {listing(lost)} undetermined.")
    if not other_errors:
        sentences.append(f"For finite estimates, use {firth_advice(family)}.")
    return " ".join(sentences)


def overdispersion_note(found: Dispersion, family: Family) -> str:
    return (
        f"The data are overdispersed: they vary {found.ratio:.3g} times as much as a {family.name} model allows, so "
        f"these standard errors are too small. Use {option('family', 'quasi' + family.name)}."
    )


def theta_lines(family: Family, std_error: float) -> list[str]:
    if not isinstance(family, NegativeBinomial):
        return []
    error = f" (standard error {format_number(std_error, 3)})" if np.isfinite(std_error) else ""
    return [f"Theta: {format_number(family.theta, 4)}{error}"]
