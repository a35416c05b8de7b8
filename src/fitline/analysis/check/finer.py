"""Pattern that a spline or smooth has left in the residuals, sought with finer bases of the same variables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil, prod

import numpy as np

from fitline.analysis.check.curvature import Bend
from fitline.analysis.check.projection import Projection
from fitline.analysis.diagnostics.cases import Cases
from fitline.arrays import Matrix, Vector
from fitline.design.bases.margins import Margin
from fitline.design.bases.smooths import Smooth
from fitline.design.bases.splines import Spline
from fitline.design.bases.table import bases_in
from fitline.errors import DataError
from fitline.fit.additive.terms import SmoothTerm, smooth_terms

GROWTH = (1.5, 2, 4)  # of the number of columns
FINEST, MOST_COLUMNS = 40, 300  # the last basis has at least the first, and none has more than the second
NEW_SHARE = 0.05  # a direction of which the model leaves less than this is spanned already


@dataclass(frozen=True)
class Finer:
    """The bases that could stand in for one curve."""

    label: str
    bases: Sequence[Matrix]


def enlarged(margins: Sequence[Margin], growth: float, cases: Cases) -> tuple[Margin, ...]:
    """With about so many times the columns, as far as the rows have distinct values for them."""

    def grown(margin: Margin) -> Margin:
        points = np.array([cases.scope.vector(node) for node in margin.operands])
        if margin.period is not None:
            points = points % margin.period
        distinct = len(np.unique(points[0] if len(points) == 1 else points[0] + 1j * points[1]))
        wanted = ceil(margin.k * growth ** (1 / len(margins)))
        return replace(margin, k=max(min(wanted, distinct + (margin.period is not None)), margin.k))

    return tuple(map(grown, margins))


def finer_splines(cases: Cases) -> list[Finer]:
    found = []
    for node in cases.fit.spec.formula.variables:
        for spline in bases_in(node):
            if isinstance(spline, Spline) and spline.call.text == node.text:
                margin = Margin((spline.call.arguments["x"],), "cr", len(spline.suffixes) + 1, None)
                found.append(Finer(node.text, list(_bases(Smooth(spline.call, margins=(margin,)), cases))))
    return found


def finer_smooths(cases: Cases) -> list[Finer]:
    smooths = smooth_terms(cases.fit.spec)
    calls = {smooth.basis.call.text: smooth.basis for smooth in smooths}
    bases = {text: list(_bases(basis, cases)) for text, basis in calls.items()}
    return [
        Finer(smooth.label, [columns * _multiplier(smooth, cases) for columns in bases[smooth.basis.call.text]])
        for smooth in smooths
    ]


def _multiplier(smooth: SmoothTerm, cases: Cases) -> Vector | float:
    if (by := smooth.basis.by) is None:
        return 1.0
    if smooth.level is None:
        return cases.scope.vector(by)
    fitted, every = list(smooth.term.parts[-1].suffixes), cases.fit.spec.levels[by.text]
    return np.asarray(cases.factors[by.text] == len(every) - len(fitted) + fitted.index(smooth.level), float)


def _bases(smooth: Smooth, cases: Cases) -> Iterator[Matrix]:
    size = last = prod(margin.k for margin in smooth.margins)
    values = np.array([cases.scope.vector(node) for node in smooth.operands])
    # For one variable, cubic splines span much the same as thin-plate ones, and cost far less.
    margins = [
        replace(margin, basis="cr") if margin.basis == "tp" and len(margin.operands) == 1 else margin
        for margin in smooth.margins
    ]
    for growth in (*GROWTH[:-1], max(GROWTH[-1], FINEST / size)):
        finer = replace(smooth, margins=enlarged(margins, min(growth, max(MOST_COLUMNS / size, GROWTH[0])), cases))
        if (count := prod(margin.k for margin in finer.margins)) == last:
            continue
        try:
            columns = finer.uncentred(values, finer.settled(finer.learn(values)))
        except DataError:  # the values cannot carry so fine a basis
            return
        last = count
        yield columns


def finer_bends(curves: Sequence[Finer], start: Projection, weigh: Callable[[Matrix], Matrix]) -> Iterator[Bend]:
    tests = sum(len(curve.bases) for curve in curves)
    for curve in curves:
        for columns in curve.bases:
            directions = _added(weigh(columns) * start.counted, start)
            if 0 < len(directions) <= start.df // 2:
                bend = Bend.of(curve.label, directions, start, tests=tests, further=directions)
                # So many directions take up a share of any residuals.
                yield replace(bend, share=bend.share * max(1 - 1 / bend.statistic, 0) if bend.statistic else 0.0)


def _added(columns: Matrix, start: Projection) -> Matrix:
    """Orthonormal directions for what the columns add to the model."""
    lengths = np.linalg.norm(columns, axis=1, keepdims=True)
    span = Projection.of(columns / np.where(lengths > 0, lengths, 1), start.residuals, start.counted).basis
    left = span - (span @ start.basis.T) @ start.basis
    squares, axes = np.linalg.eigh(left @ left.T)
    new = squares > NEW_SHARE
    return np.asarray((axes[:, new] / np.sqrt(squares[new])).T @ left)
