"""Which columns each term has: R's choice of dummy columns, their order and their names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from fitline.arrays import Indices, Matrix
from fitline.design import limits
from fitline.design.bases.smooths import Smooth
from fitline.design.bases.table import bases_in
from fitline.design.formula.nodes import Node
from fitline.design.formula.terms import Formula, Term, term_label
from fitline.errors import ModelError

INTERCEPT = "(Intercept)"


@dataclass(frozen=True, slots=True)
class Part:
    """One variable of a term. A factor has an indicator for each level after the first `skipped`."""

    variable: Node
    suffixes: Sequence[str]
    is_factor: bool
    skipped: int = 0


@dataclass(frozen=True, slots=True)
class CodedTerm:
    """A term's columns: every product of one column from each part, with the first part varying fastest."""

    label: str
    parts: tuple[Part, ...]
    columns: range

    @property
    def variables(self) -> frozenset[str]:
        return frozenset(part.variable.text for part in self.parts)

    def names(self) -> list[str]:
        labels = [[part.variable.text + suffix for suffix in part.suffixes] for part in reversed(self.parts)]
        return [":".join(reversed(pieces)) or INTERCEPT for pieces in product(*labels)]

    def positions(self) -> Indices:
        """The columns, with a row for each product of numeric parts and a column for each cell of the factors."""
        grid = np.arange(self.columns.start, self.columns.stop)
        grid = grid.reshape([len(part.suffixes) for part in self.parts], order="F")
        numeric_first = sorted(range(len(self.parts)), key=lambda at: self.parts[at].is_factor)
        cells = prod(len(part.suffixes) for part in self.parts if part.is_factor)
        return grid.transpose(numeric_first).reshape(-1, cells)


def code_terms(formula: Formula, levels: Mapping[str, Sequence[str]]) -> tuple[CodedTerm, ...]:
    """The intercept, if there is one, and then the formula's terms.

    A factor drops its first level where the rest of its term lies within an earlier term, which then spans that
    level's column (Chambers and Hastie 1992). Without an intercept, the first factor keeps all its levels.
    """
    coded = [CodedTerm(INTERCEPT, (), range(1))] if formula.intercept else []
    earlier: set[frozenset[Node]] = {frozenset()}
    constant_spanned, size = formula.intercept, len(coded)
    for term in formula.terms:
        parts = []
        for variable in term:
            if variable.text not in levels:
                parts.append(Part(variable, _numeric_suffixes(variable, levels), is_factor=False))
                continue
            rest = frozenset(term) - {variable}
            skipped = int(constant_spanned and (rest in earlier or any(rest <= other for other in earlier)))
            parts.append(Part(variable, levels[variable.text][skipped:], is_factor=True, skipped=skipped))
            constant_spanned = True
        start, size = size, size + prod(len(part.suffixes) for part in parts)
        if size > limits.COLUMNS:
            raise _too_wide(term, size - start)
        coded.append(CodedTerm(term_label(term), tuple(parts), range(start, size)))
        earlier.add(frozenset(term))
    return tuple(coded)


def _numeric_suffixes(variable: Node, levels: Mapping[str, Sequence[str]]) -> list[str]:
    basis = next((basis for basis in bases_in(variable) if basis.gives_matrix), None)
    if isinstance(basis, Smooth) and basis.by is not None and basis.by.text not in levels:
        return [".0", *basis.suffixes]
    return basis.suffixes if basis else [""]


def _too_wide(term: Term, columns: int) -> ModelError:
    return ModelError(
        f"The term {term_label(term)}, with {columns:,} columns, takes the model past the limit of "
        f"{limits.COLUMNS:,} columns. Leave out a column that identifies rows, or use fewer interactions."
    )


def to_sum_coding(terms: Sequence[CodedTerm]) -> Matrix | None:
    """The matrix that turns coefficients into those of the same model with contrasts that sum to zero.

    None if the two codings span different models, as they can when a term lacks its lower-order terms.
    """

    def summed(part: Part) -> Matrix:
        indicators = _indicators(part)
        return indicators[:, :-1] - indicators[:, -1:] if part.skipped else indicators

    return _combinations(_in_monomials(terms, summed), _in_monomials(terms, _own_columns))


def to_more_levels(
    terms: Sequence[CodedTerm], levels: Mapping[str, Sequence[str]], more: Mapping[str, Sequence[str]]
) -> Matrix | None:
    """The columns that the terms would have with `more` levels, each as a combination of their present ones."""

    def widened(part: Part) -> Matrix:
        if not part.is_factor:
            return _indicators(part)
        present = {name: at for at, name in enumerate(levels[part.variable.text])}
        padded = np.column_stack([_indicators(part), np.zeros(len(present))])
        return padded[:, [present.get(name, -1) for name in more[part.variable.text][part.skipped :]]]

    found = _combinations(_in_monomials(terms, _own_columns), _in_monomials(terms, widened))
    return None if found is None else np.rint(found)


def _combinations(columns: Matrix, wanted: Matrix) -> Matrix | None:
    square = len(columns) == columns.shape[1]
    found = np.asarray(np.linalg.solve(columns, wanted) if square else np.linalg.lstsq(columns, wanted)[0], float)
    return found if np.allclose(columns @ found, wanted) else None


def _in_monomials(terms: Sequence[CodedTerm], columns_of: Callable[[Part], Matrix]) -> Matrix:
    """The terms' columns in a basis that any coding shares: products of numbers and of later levels' indicators."""
    monomials: dict[frozenset[tuple[str, int]], int] = {}
    rows = []
    for term in terms:  # a factor's entry 0 is the constant, which leaves the factor out of the product
        entries = [
            [
                (part.variable.text, at) if at or not part.is_factor else None
                for at in range(len(part.suffixes) + part.skipped)
            ]
            for part in reversed(term.parts)
        ]
        keys = (frozenset(entry for entry in picked if entry) for picked in product(*entries))
        rows.append([monomials.setdefault(key, len(monomials)) for key in keys])
    blocks = []
    for term, at in zip(terms, rows, strict=True):
        columns = np.ones((1, 1))
        for part in term.parts:
            columns = np.asarray(np.kron(columns_of(part), columns), float)
        blocks.append(np.zeros((len(monomials), columns.shape[1])))
        blocks[-1][at] = columns
    return np.hstack(blocks)


def _indicators(part: Part) -> Matrix:
    """Each level's indicator in terms of the constant and the indicators of all levels but the first."""
    indicators = np.eye(len(part.suffixes) + part.skipped)
    if part.is_factor:
        indicators[1:, 0] = -1
    return indicators


def _own_columns(part: Part) -> Matrix:
    return _indicators(part)[:, part.skipped :]
