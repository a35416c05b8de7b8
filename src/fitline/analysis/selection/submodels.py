"""The models that keep some of a fit's terms, on the very rows of that fit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from fitline.analysis.fitting import fitted
from fitline.arrays import Mask
from fitline.design.formula.nodes import column, column_names
from fitline.design.formula.terms import as_written, term_label
from fitline.design.formula.zeros import right_side
from fitline.errors import FormulaError, ModelError, OptionError, nearest, quoted
from fitline.fit.capabilities import Likelihood
from fitline.fit.recipe import Recipe
from fitline.spelling import option, option_name


class Submodels:
    """A submodel is a mask over `labels`. Offsets, random terms and the fit's options are in all of them."""

    def __init__(self, fit: Likelihood, *, of_zeros: bool = False) -> None:
        self.fit, self._of_zeros, formula = fit, of_zeros, fit.spec.formula
        self._other_part = formula.zeros
        if of_zeros:
            assert formula.zeros is not None
            formula, self._other_part = formula.zeros, formula
        self.labels = list(dict.fromkeys(map(term_label, formula.terms)))
        by_label = {term_label(term): term for term in formula.terms}
        self._terms = [by_label[label] for label in self.labels]
        variables = [{node.text for node in term} for term in self._terms]
        count = len(variables)
        # Whether the row's term contains the column's, which it therefore needs.
        self.needs = np.array([[inner < outer for inner in variables] for outer in variables], bool).reshape(
            count, count
        )
        self._origin = [] if formula.intercept else ["0"]
        self._always = [node.text for node in formula.offsets] + [term.text for term in formula.random]

    def droppable(self) -> list[str]:
        return [label for label, needed in zip(self.labels, self.needs.T, strict=True) if not needed.any()]

    def kept(self, keep: Any) -> Mask:
        """The named terms, and those that they need."""
        names = [keep] if isinstance(keep, str) else keep
        if not isinstance(names, Iterable | None):
            raise OptionError(
                f"{option_name('keep')} must name a term, or list several, as in keep=['dose', 'site'], not {keep!r}."
            )
        spellings = {_spelling(label): at for at, label in enumerate(self.labels)}
        kept = np.zeros(len(self.labels), bool)
        for name in map(str, () if names is None else names):
            if name in (*self._always, "1", "(Intercept)"):
                continue
            if _spelling(name) not in spellings:
                raise OptionError(f"The model has no term {quoted(name)}. {nearest(name, self.labels, 'terms')}")
            kept[spellings[_spelling(name)]] = True
        return np.asarray(kept | self.needs[kept].any(axis=0))

    def every(self, kept: Mask, limit: int) -> Mask:
        """A row for each submodel that has the kept terms and respects marginality."""
        masks = kept[None]
        for at in sorted(np.flatnonzero(~kept), key=lambda at: self.needs[at].sum()):
            further = masks[masks[:, self.needs[at]].all(axis=1)]
            further[:, at] = True
            masks = np.vstack([masks, further])
            if len(masks) > limit:
                raise ModelError(
                    f"The {len(self.labels)} terms have more than {limit:,} submodels, which is the limit for this "
                    f"model: as many as {limit.bit_length() - 1} terms have without interactions. Name the terms that "
                    f"must stay in {option('keep')}, or start from fewer."
                )
        return masks if self.fit.spec.formula.intercept else masks[masks.any(axis=1)]

    def formula(self, mask: Iterable[bool]) -> str:
        right = " + ".join([*self._origin, *compress(self.labels, mask), *self._always])
        return f"{self.fit.spec.formula.response.text} ~ {right or 1}"

    def formula_on_same_rows(self, mask: Mask, *, alone: bool = False) -> str:
        """As in R, a column that a formula subtracts still costs the rows in which it is missing."""
        formula = self.fit.spec.formula
        gaps = [name for name, count in self.fit.tally.missing.items() if count]
        staying = [node for term in compress(self._terms, mask) for node in as_written(term)]
        if self._other_part and not alone:
            staying += [node for term in self._other_part.terms for node in term]
        used = set(column_names(formula.response, *formula.offsets, *staying))
        named = column_names(*formula.variables, *formula.removed)
        subtracted = [column(name).text for name in named if name in gaps and name not in used]
        return " - ".join([self.formula(mask), *subtracted])

    def _recipe(self, formula: str) -> Recipe:
        if self._of_zeros:
            return replace(self.fit.recipe, options={**self.fit.options(), "zeros": right_side(formula)})
        return self.fit.recipe_for(formula)

    def without_zeros(self) -> Likelihood:
        """The model of the counts alone, on the same rows."""
        text = self.formula_on_same_rows(np.ones(len(self.labels), bool), alone=True)
        options = {name: value for name, value in self.fit.options().items() if name != "zeros"}
        found = fitted(replace(self.fit.recipe, formula=text, options=options), self.fit.source)
        assert isinstance(found, Likelihood)
        return found

    def refitted(self, mask: Mask) -> Likelihood:
        if mask.all():
            return self.fit
        try:
            found = fitted(self._recipe(self.formula_on_same_rows(mask)), self.fit.source)
        except (FormulaError, ModelError) as error:
            raise ModelError(f"The submodel {self.formula(mask)} cannot be fitted. {error}") from None
        if found.tally.used != self.fit.tally.used:
            raise ModelError(
                f"The submodel {self.formula(mask)} has other rows than the whole model. Drop the rows that have a "
                "missing value, and fit again."
            )
        assert isinstance(found, Likelihood)
        return found


def _spelling(label: str) -> Sequence[str]:
    """What stays the same when a term is written with other spaces, or in another order."""
    return tuple(sorted(label.replace(" ", "").replace("`", "").split(":")))
