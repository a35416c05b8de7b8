"""The single coefficients of a spline or a smooth mean nothing, so it is shown as one term with one test."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fitline.arrays import Mask
from fitline.design.bases.splines import Spline
from fitline.design.bases.table import bases_in, smooths_in
from fitline.design.coding import CodedTerm
from fitline.design.formula.nodes import Node, column_names
from fitline.design.spec import DesignSpec
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import Coefficients, LinearPredictor


@dataclass(frozen=True, slots=True)
class CurveTest:
    """That a whole term is zero. Its values are missing where the fit has no such test."""

    term: str
    df: float
    statistic: float
    p_value: float
    symbol: Literal["F", "χ²"]


def is_spline(node: Node) -> bool:
    return any(isinstance(basis, Spline) for basis in bases_in(node))


def curved_names(fit: Coefficients) -> list[str]:
    """The columns that enter through a spline or a smooth."""
    nodes = [part.variable for term in spline_terms(fit) for part in term.parts if is_spline(part.variable)]
    if isinstance(fit, Additive):
        nodes += [node for smooth in fit.smooths for node in smooth.basis.operands]
    return column_names(*nodes)


def spline_terms(fit: Coefficients) -> list[CodedTerm]:
    """Those that are a spline, or an interaction with one."""
    terms = fit.spec.terms if isinstance(fit, LinearPredictor) else ()
    return [term for term in terms if any(is_spline(part.variable) for part in term.parts)]


def stands_alone(fit: Coefficients) -> Mask:
    """For each of the fit's estimates, whether it has a meaning by itself."""
    within = {name for term in spline_terms(fit) for name in term.names()}
    return np.array([name not in within for name in fit.estimates().terms], bool)


def spline_test(fit: Coefficients, term: CodedTerm) -> CurveTest:
    assert isinstance(fit, LinearPredictor)
    kept = [at for at in term.columns if not fit.aliased[at]]
    if not (kept and fit.has_errors):
        return CurveTest(term.label, df=len(kept), statistic=np.nan, p_value=np.nan, symbol="F")
    test = fit.joint_test(np.eye(len(fit.aliased))[kept], np.zeros(len(kept)))
    if test.df_residual == np.inf:
        return CurveTest(term.label, df=test.df, statistic=test.statistic * test.df, p_value=test.p_value, symbol="χ²")
    return CurveTest(term.label, df=test.df, statistic=test.statistic, p_value=test.p_value, symbol="F")


def curve_tests(fit: Coefficients) -> list[CurveTest]:
    tests = [spline_test(fit, term) for term in spline_terms(fit)]
    return tests + _smooth_tests(fit) if isinstance(fit, Additive) else tests


def _smooth_tests(fit: Additive) -> list[CurveTest]:
    symbol: Literal["F", "χ²"] = "F" if fit.family.estimates_dispersion else "χ²"
    return [
        CurveTest(test.term, df=test.edf, statistic=test.statistic, p_value=test.p_value, symbol=symbol)
        for test in fit.smooth_tests()
    ]


def spoken_coefficient(spec: DesignSpec, at: int) -> str:
    """One of the design's columns, for a sentence."""
    term = next(term for term in spec.terms if at in term.columns)
    if any(is_spline(part.variable) or smooths_in(part.variable) for part in term.parts):
        return f"the curve {term.label}"
    return f"the coefficient of {spec.names[at]}"


def single_columns(fit: Coefficients, level: float) -> dict[str, Any]:
    """The rows of `tidy` that stand alone."""
    alone, columns = stands_alone(fit), fit.estimates().columns(level)
    terms = [name for name, kept in zip(columns.pop("term"), alone, strict=True) if kept]
    return {"term": terms} | {name: values[alone] for name, values in columns.items()}


def term_columns(fit: Coefficients, level: float) -> dict[str, Any]:
    """The rows that stand alone, and then one for each curve, which has a test but no estimate."""
    columns, tests = single_columns(fit, level), curve_tests(fit)
    terms = columns.pop("term") + [test.term for test in tests]
    known = {"statistic": [test.statistic for test in tests], "p_value": [test.p_value for test in tests]}
    missing = np.full(len(tests), np.nan)
    return {"term": terms} | {name: np.append(values, known.get(name, missing)) for name, values in columns.items()}


def curve_notes(fit: Coefficients) -> list[str]:
    """What a reader of such rows should know."""
    if not (tests := curve_tests(fit)):
        return []
    notes = ["A curve has no single estimate."]
    if any(np.isfinite(test.p_value) for test in tests):
        notes = ["A curve has no single estimate, and its test is of the whole term."]
    if isinstance(fit, Additive):
        notes.append("A smooth's df are effective ones, of which a straight line has 1, and its test is approximate.")
    if spline_terms(fit):
        notes.append("The other estimates hold where each spline is zero, at the lowest value of its predictor.")
    if any(len(term.parts) > 1 for term in spline_terms(fit)):
        notes.append("A term that is also in an interaction is tested at its partner's first level, or at zero.")
    return [" ".join(notes)]
