"""How far the other terms of an additive model can imitate each one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Indices, Matrix
from fitline.fit.additive.fit import Additive

SPANNED = 1e-12  # a direction with less than this share of the largest squares is rounding


@dataclass(frozen=True, slots=True)
class Concurvity:
    """Shares of a term's squares, in rows weighted as in the fit, that the other terms explain."""

    term: str
    worst: float  # of any function that the term could be
    observed: float  # of the function that was fitted
    smoothest: float  # the worst among its least penalized functions, such as a straight line
    by_chance: float  # what so many unrelated columns would explain
    partners: Sequence[str]  # the terms that explain it, the closest first

    @property
    def telling(self) -> float:
        """The worst case is near 1 in sound models too, where rows are few or one value lies far from the rest."""
        return max(self.observed, self.smoothest)

    @property
    def beyond_chance(self) -> float:
        return max(self.telling - self.by_chance, 0) / (1 - self.by_chance) if self.by_chance < 1 else 0.0


def concurvities(fit: Additive) -> list[Concurvity]:
    """Of each smooth, and then of what the other parametric terms leave of each parametric one."""
    lengths = np.sqrt(fit.information.diagonal())
    lengths = np.where(lengths > 0, lengths, 1)
    squares, axes = np.linalg.eigh(fit.information / np.outer(lengths, lengths))
    design = (axes * np.sqrt(np.maximum(squares, 0))).T * ~fit.aliased
    effects = np.nan_to_num(fit.solution.coefficients) * lengths
    smooths = {smooth.label: smooth.columns for smooth in fit.smooths}
    parametric = {
        term.label: np.array(term.columns)
        for term in fit.spec.terms
        if term.parts and term.columns.start < fit.parametric_count
    }
    roughness = np.zeros(fit.spec.size)
    for smooth in fit.smooths:
        roughness[smooth.columns] = smooth.penalties.sum(axis=0)
    constant = np.arange(int(fit.spec.formula.intercept))

    def measured(label: str, own: Indices, rivals: dict[str, Indices], given: Indices) -> Concurvity:
        columns = _beyond(design[:, own], _span(design[:, given]))
        others, fitted = _span(np.delete(design, own, axis=1)), _span(columns @ effects[own, None])
        plain = _span(columns[:, roughness[own] == roughness[own].min()]) if label in smooths else fitted
        spans = {
            name: _span(design[:, np.union1d(rival, np.append(given, constant))]) for name, rival in rivals.items()
        }
        alone = {name: max(_share(fitted, span), _share(plain, span)) for name, span in spans.items() if name != label}
        ranked = sorted(alone, key=lambda name: -alone[name])
        return Concurvity(
            term=label,
            worst=_share(_span(columns), others),
            observed=_share(fitted, others),
            smoothest=_share(plain, others),
            by_chance=(others.shape[1] - len(given)) / max(fit.tally.used - len(given), 1),
            partners=[name for name in ranked if alone[name] >= alone[ranked[0]] / 2],
        )

    every = np.arange(fit.parametric_count)
    return [
        *(measured(label, own, smooths | parametric, given=every[:0]) for label, own in smooths.items()),
        *(measured(label, own, smooths, given=np.setdiff1d(every, own)) for label, own in parametric.items()),
    ]


def _share(own: Matrix, others: Matrix) -> float:
    """The largest that one span explains of any function in the other."""
    return float(np.linalg.svd(others.T @ own, compute_uv=False).max(initial=0) ** 2)


def _span(columns: Matrix) -> Matrix:
    axes, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return axes[:, lengths**2 > SPANNED * lengths.max(initial=0) ** 2]


def _beyond(columns: Matrix, span: Matrix) -> Matrix:
    return np.asarray(columns - span @ (span.T @ columns))
