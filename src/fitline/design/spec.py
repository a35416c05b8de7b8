"""The frozen recipe from rows to their model matrix."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.columns import Kind, Request, Role
from fitline.design.bases.basis import Learnt
from fitline.design.coding import CodedTerm, code_terms
from fitline.design.factors import LevelIndex
from fitline.design.formula import meaning
from fitline.design.formula.nodes import Name, Node, column_names
from fitline.design.formula.terms import Formula
from fitline.design.reader import Reader
from fitline.design.scope import Scope

DENSE_CELLS = 8  # for a factor with more columns than this, sums by code beat dense indicators
# A column's relative error from being stored. Files hold 15 digits, and a term takes a few operations more.
PRECISION = 16 * np.finfo(np.float64).eps
FLOAT32_PRECISION = float(np.finfo(np.float32).eps)
_ROLES: dict[Kind, Role] = {"text": "text", "coded": "labels"}

# The columns of one term that a row's cell picks from, each row's cell, and its value there (None for ones).
CodedColumns = tuple[Indices, Indices, Vector | None]


class DesignSpec:
    """A formula with all that it has learnt from the data.

    Its matrix holds the model's `size` columns and then the response less any offsets. A model without an intercept
    gets the constant as a last column, which tells whether the model spans it.
    """

    def __init__(self, formula: Formula, reader: Reader, learnt: Learnt, levels: Mapping[str, Sequence[str]]) -> None:
        self.formula, self.reader, self.learnt, self.levels = formula, reader, learnt, levels
        self.terms = code_terms(formula, levels)
        self.names = [name for term in self.terms for name in term.names()]
        self.size = len(self.names)
        self.width = self.size + (1 if formula.intercept else 2)
        self._level_indices = {text: LevelIndex(names, reader.kinds) for text, names in levels.items()}
        self._positions = [term.positions() for term in self.terms]
        dense = [positions.ravel() for positions in self._positions if positions.shape[1] <= DENSE_CELLS]
        self.dense_positions = np.sort(np.concatenate([*dense, np.arange(self.size, self.width)]))
        self._dense_rows = np.searchsorted(self.dense_positions, np.arange(self.width))
        columns = [term[0] if len(term) == 1 else None for term in formula.terms] + [formula.response]
        names = [node.name if isinstance(node, Name) else None for node in columns]
        self._as_read = formula.intercept and not formula.offsets and names == reader.numeric[: len(names)]

    @property
    def kinds(self) -> Mapping[str, Kind]:
        return self.reader.kinds

    @cached_property
    def precision(self) -> Vector:
        """How exactly each column of the matrix is known."""
        precision = np.full(self.width, PRECISION)
        singles = [(term.parts[0].variable, term.columns.start) for term in self.terms if len(term.parts) == 1]
        for node, at in [*singles, (self.formula.response, self.size)]:
            if isinstance(node, Name) and self.kinds.get(node.name) == "float32":
                precision[at] = FLOAT32_PRECISION
        return precision

    @cached_property
    def predictors(self) -> Request:
        """The columns that new rows need. Text stays text, so that labels such as 01 find their level."""
        nodes = [*self.formula.variables, *self.formula.offsets]
        roles = {name: _ROLES.get(self.kinds[name], "value") for name in column_names(*nodes) if name in self.kinds}
        coded = meaning.coded_names(nodes)
        return {name: "value" if name in coded else role for name, role in roles.items()}

    @cached_property
    def of_zeros(self) -> DesignSpec:
        """The design of the formula's second part, on the same rows."""
        assert self.formula.zeros is not None
        return DesignSpec(self.formula.zeros, self.reader, self.learnt, self.levels)

    def offset(self, scope: Scope) -> Vector | float:
        return sum((scope.finite(node)[0] for node in self.formula.offsets), 0.0)

    def response(self, scope: Scope) -> Vector:
        observed: Vector = scope.finite(self.formula.response)[0]
        return observed

    def matrix(
        self, scope: Scope, with_response: bool = True, level_codes: Mapping[str, Indices] | None = None
    ) -> tuple[Matrix, list[CodedColumns]]:
        """The dense columns, a row each, and those held as codes. The dense ones may share the scope's memory.

        `level_codes` stand in for the factors' labels, where rows of several groups each count their own levels.
        """
        if self._as_read and with_response:
            scope.numbers[0] = 1
            return scope.numbers[: self.width], []
        values: dict[str, Any] = dict(level_codes or {})
        for node in self.formula.variables:
            if node.text not in values:
                values[node.text] = self.level_codes(node, scope) if node.text in self.levels else scope.finite(node)
        dense = np.empty((len(self.dense_positions), len(scope.positions)))
        coded: list[CodedColumns] = []
        for term, positions in zip(self.terms, self._positions, strict=True):
            cells = _cells(term, values, positions.shape[1])
            for columns, product in zip(positions, _products(term, values), strict=True):
                if cells is None:
                    dense[self._dense_rows[columns[0]]] = 1.0 if product is None else product
                elif len(columns) > DENSE_CELLS:
                    coded.append((columns, cells, product))
                else:
                    for cell, row in enumerate(self._dense_rows[columns]):
                        dense[row] = cells == cell
                        if product is not None:
                            dense[row] *= product
        response = dense[self._dense_rows[self.size]]
        if with_response:
            np.subtract(self.response(scope), self.offset(scope), out=response)
        else:
            response[:] = 0.0
        if not self.formula.intercept:
            dense[-1] = 1.0 if with_response else 0.0
        return dense, coded

    def level_codes(self, node: Node, scope: Scope) -> Indices:
        """Each row's position among the levels that were learnt."""
        return self._level_indices[node.text].codes(node, scope)


def _cells(term: CodedTerm, values: Mapping[str, Indices | Matrix], count: int) -> Indices | None:
    """Each row's cell among the term's factors, or none of the `count` where the coding leaves its level out."""
    cells = None
    for part in term.parts:
        if part.is_factor:
            codes = values[part.variable.text].astype(np.intp, copy=False) - part.skipped
            cells = (
                codes if cells is None else np.where((cells < 0) | (codes < 0), -1, cells * len(part.suffixes) + codes)
            )
    if cells is None:
        return None
    if count <= DENSE_CELLS:  # these are only compared, for which bytes are fastest and -1 serves as well
        return cells.astype(np.int8)
    return np.where(cells < 0, count, cells)


def _products(term: CodedTerm, values: Mapping[str, Indices | Matrix]) -> list[Vector | None]:
    products: list[Vector | None] = [None]
    for part in term.parts:
        if not part.is_factor:
            products = [
                row if so_far is None else so_far * row for so_far in products for row in values[part.variable.text]
            ]
    return products
