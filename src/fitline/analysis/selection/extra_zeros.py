"""Tests of the terms in `zeros`, which keep their level even if there are no extra zeros at all."""

from scipy import special

from fitline.analysis.selection.submodels import Submodels
from fitline.fit.capabilities import Likelihood

RAISED = (
    "A term in zeros has meaning only if there are extra zeros. The evidence for any is weaker than that for the term, "
    "so its p-value is that of the larger model against one without them, and larger than R's."
)


def least_p_value(small: Likelihood, large: Likelihood) -> float:
    """A floor for the p-value of a test between two fits, if it adds terms to their zeros; otherwise 0.

    Without extra zeros those terms are not identified (Davies 1977), and a plain test at 5% rejects about 13% of the
    time. So that narrower hypothesis must be rejected too.
    """
    if not small.spec.formula.zeros or large.designs()[1].rank == small.designs()[1].rank:
        return 0.0
    plain = Submodels(small).without_zeros()
    gain = 2 * (large.log_likelihood - plain.log_likelihood)
    return float(special.chdtrc(large.parameter_count - plain.parameter_count, max(gain, 0.0)))
