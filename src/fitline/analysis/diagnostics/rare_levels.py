"""The rows of the levels that a sample of very many rows all but misses."""

import numpy as np

from fitline.analysis.diagnostics.cases import Cases, LinearisedCases, cases_at
from fitline.arrays import Indices, Vector
from fitline.design.reader import Rows

THIN, ENOUGH = 50, 200  # rows of one level


def with_rare_levels(cases: LinearisedCases, name: str) -> tuple[Indices, Vector] | None:
    """A factor's codes and the standardized residuals, with further rows of its rare levels, if it has any."""
    fit, codes = cases.fit, cases.factors[name]
    thin = np.bincount(codes[cases.typical], minlength=len(fit.spec.levels[name])) < THIN
    each = min(ENOUGH, len(codes) // max(int(thin.sum()), 1))
    if not cases.sampled or not thin.any() or each < THIN:
        return None
    further = cases_at(fit, _positions(cases, name, np.flatnonzero(thin), each))
    assert isinstance(further, LinearisedCases)
    common = cases.typical & ~thin[codes]
    return (
        np.append(codes[common], further.factors[name][further.typical]),
        np.append(cases.influence.standardized[common], further.influence.standardized[further.typical]),
    )


def _positions(cases: Cases, name: str, levels: Indices, each: int) -> Indices:
    """Up to `each` rows of each level, evenly spread over its rows."""
    spec = cases.fit.spec
    node = next(node for node in spec.formula.variables if node.text == name)

    def step(rows: Rows) -> list[Indices]:
        codes = spec.level_codes(node, rows.scope)
        wanted = np.isin(codes, levels)
        return [rows.scope.indices[wanted], codes[wanted]]

    positions, codes = cases.fit.per_row(step)
    chosen = [positions[codes == level] for level in levels]
    return np.sort(np.concatenate([own[:: len(own) // each + 1] for own in chosen]))
