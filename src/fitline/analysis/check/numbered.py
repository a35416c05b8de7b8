"""Labels that happen to be numbers, such as blocks 1 to 6, and were fitted as a slope."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fitline.analysis.check.curvature import Bend
from fitline.analysis.check.finding import Finding
from fitline.analysis.check.interactions import FEWEST_DF, Weigh, indicators, is_concern
from fitline.analysis.check.projection import Projection
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.design.formula.nodes import Name
from fitline.fit.capabilities import LinearPredictor

TEST = "F test of a mean for each number"
MOST_NUMBERS = 30
# Doses of 1 to 6 look just like blocks 1 to 6, so only the name can tell. Plurals, such as "plots", are counts.
_LABEL = re.compile(
    r"(block|blk|bloc|plot|subplot|rep|replicate|site|stand|transect|quadrat|location|region|farm|field|batch|lot|lab"
    r"|plate|tank|cage|pen|litter|subject|subj|patient|animal|tree|plant|observer|operator|machine|group|grp|treatment"
    r"|treat|trt|variety|species|genotype|clone|provenance|diet|breed|race|school|clinic|centre|center|expt|experiment"
    r"|row|col|column|type)( ?(no|nr|num|number|id|code))?|(.+ )?(id|code)"
)


def _is_label(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name)
    return _LABEL.fullmatch(words.strip().lower()) is not None


def _numbered(cases: LinearisedCases) -> Iterator[str]:
    if not isinstance(cases.fit, LinearPredictor):
        return
    for node, *others in cases.fit.spec.formula.terms:
        if not others and isinstance(node, Name) and node.text in cases.parametric_variables and _is_label(node.name):
            numbers = np.unique(values := cases.variables[node.text])
            whole = np.all(numbers == numbers.round())
            # Wide steps, as in treatments of 0, 50 and 100, are amounts.
            close = np.ptp(numbers) < 2 * len(numbers)
            if whole and close and 2 < len(numbers) <= min(MOST_NUMBERS, len(values) / 2):
                yield node.text


def _question(cases: LinearisedCases, name: str) -> str:
    values = cases.variables[name]
    return (
        f"Is {name} a label? Its whole numbers from {values.min():.0f} to {values.max():.0f} are fitted as one slope. "
        f"If they only name groups, write factor({name})."
    )


def with_questions(cases: LinearisedCases, found: Finding) -> Finding:
    """The finding on linearity, which asks about each such predictor whatever its verdict."""
    return replace(found, message=" ".join([found.message, *(_question(cases, name) for name in _numbered(cases))]))


def uneven_steps(cases: LinearisedCases, start: Projection, weigh: Weigh) -> Bend | None:
    """Where the means of such numbers are plainly off their line."""
    names = list(_numbered(cases))
    for name in names:
        directions = start.beyond(weigh(indicators(np.unique(cases.variables[name], return_inverse=True)[1])))[0]
        if 0 < len(directions) <= start.df - FEWEST_DF:
            bend = Bend.of(name, directions, start, tests=len(names), further=directions)
            if is_concern(cases, start, bend):
                return bend
    return None


def steps_finding(bend: Bend) -> Finding:
    found = Finding("linearity", "concern", "", TEST, bend.statistic, bend.p_value(), bend.share, term=bend.along)
    return found.doubting(
        f"The means by {bend.along} do not lie on a line",
        f"A mean for each would take up {bend.share:.0%} of the residual variance.",
    )
