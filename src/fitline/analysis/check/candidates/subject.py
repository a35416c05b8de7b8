"""The fit that is to be mended, and the ways to change one part of its recipe and keep the rest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fitline.analysis.check.finding import Finding
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.arrays import Vector
from fitline.design.formula.nodes import Name, Node
from fitline.design.formula.terms import Formula, rewritten
from fitline.fit.model import Model
from fitline.fit.options import SUBSET
from fitline.fit.recipe import Recipe
from fitline.fit.registry import kind_named

FEW_VARIABLES = 4
MOST_SUSPECTS = 2


class Candidate(NamedTuple):
    description: str
    recipe: Recipe
    doubtful: bool = False  # whether it rests on a guess about the data
    preferred: bool = False  # whether it treats the cause, and so comes first whatever else it leaves
    sets_apart: bool = False  # whether it singles out some rows
    mends: bool = True  # false for a fit that is only there to be compared with


@dataclass(frozen=True)
class Subject:
    fit: Model
    cases: LinearisedCases

    @property
    def formula(self) -> Formula:
        return self.fit.spec.formula

    @cached_property
    def recipe(self) -> Recipe:
        return self.fit.recipe

    def rewritten(
        self, response: str = "", renamed: Mapping[str, str] | None = None, added: Sequence[str] = ()
    ) -> Recipe:
        return replace(self.recipe, formula=rewritten(self.formula, response, renamed, added))

    def with_options(self, **options: Any) -> Recipe:
        return replace(self.recipe, options={**self.recipe.options, **options})

    def as_kind(self, words: str, kind: str, formula: str = "", **options: Any) -> Iterator[Candidate]:
        """Nothing if that kind would lose an option of this fit. An option is given up by setting it to None."""
        given = {name: value for name, value in {**self.recipe.options, **options}.items() if value is not None}
        taken = [option.name for option in (*kind_named(kind).takes, SUBSET)]
        if "reml" not in taken:
            given.pop("reml", None)
        if set(given) <= set(taken):
            ordered = {name: given[name] for name in taken if name in given}
            yield Candidate(words, Recipe(kind, formula or self.recipe.formula, ordered))

    def span(self, node: Node) -> tuple[float, float]:
        """Of a plain column of numbers, and otherwise missing."""
        if not isinstance(node, Name) or self.fit.spec.kinds.get(node.name) not in ("number", "float32"):
            return np.nan, np.nan
        return self.fit.span(node.name)

    def is_positive(self, node: Node) -> bool:
        return self.span(node)[0] > 0

    @cached_property
    def numeric(self) -> list[Node]:
        """The numeric variables, in the formula's order."""
        written = {node.text: at for at, node in enumerate(self.formula.variables)}
        return sorted(self.cases.numeric_nodes, key=lambda node: written.get(node.text, len(written)))

    def parametric(self, nodes: Sequence[Node]) -> list[Node]:
        return [node for node in nodes if node.text in self.cases.parametric_variables]

    def distinct(self, node: Node) -> int:
        return len(np.unique(self.cases.variables[node.text]))

    def suspects(self, finding: Finding) -> list[Node]:
        """The variable that the finding names, or else those along which the residuals bend most."""
        if named := [node for node in self.numeric if node.text == finding.term]:
            return named
        return self.most_related(self.cases.found.pearson, degree=2)

    def most_related(self, values: Vector, degree: int) -> list[Node]:
        """The few variables of which a polynomial explains most of the values."""
        varied = [node for node in self.numeric if self.distinct(node) > degree]
        if len(varied) < 2:
            return varied
        values = np.nan_to_num(values, posinf=0, neginf=0)

        def unexplained(node: Node) -> float:
            along = self.cases.variables[node.text]
            powers = np.vander((along - along.mean()) / along.std(), degree + 1)
            return float(np.sum((values - powers @ np.linalg.lstsq(powers, values)[0]) ** 2))

        return sorted(varied, key=unexplained)[:MOST_SUSPECTS]
