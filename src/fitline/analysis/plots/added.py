"""What each term adds to all the others."""

import numpy as np

from fitline.analysis.marginal.spline_terms import spline_terms
from fitline.arrays import Vector
from fitline.fit.least_squares import LeastSquares


def added_variables(fit: LeastSquares) -> list[tuple[str, Vector, float]]:
    """Each one's name, its remainder in the fit's coordinates, and its slope. A spline enters as its fitted curve."""
    solution, splines, found = fit.solution, spline_terms(fit), []
    for term in (term for term in fit.spec.terms if term.parts):
        kept = [at for at in term.columns if solution.kept[at]]
        if kept and term in splines:
            remainder = np.linalg.lstsq(solution.directions[kept], solution.coefficients[kept])[0]
            found.append((term.label, np.asarray(remainder, float), 1.0))
            continue
        for at in kept:
            direction = solution.directions[at]
            found.append((fit.spec.names[at], direction / (direction @ direction), float(solution.coefficients[at])))
    return found
