"""The methods that choose among a model's terms."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Generic, Literal, Self, TypeVar, cast

from fitline.api.model import Model
from fitline.api.results import Result
from fitline.api.types import Frame
from fitline.errors import OptionError
from fitline.fit.capabilities import Likelihood

if TYPE_CHECKING:
    from fitline.analysis.selection import search

Likely = TypeVar("Likely", bound=Likelihood)
Best = TypeVar("Best")


class Selection(Result[Frame], Generic[Best, Frame]):
    """Submodels by rising AICc. It prints the first ten, and `tidy` has them all."""

    def __init__(self, found: search.Selection) -> None:
        from fitline.render.selection import selection

        super().__init__(selection(found.columns, found.notes), found.columns, found.models.fit.source)
        self._found = found

    @cached_property
    def best(self) -> Best:
        """The first submodel as a fit, on the same rows as all the others."""
        from fitline.api.classes import public

        return cast(Best, public(self._found.best()))

    def summary(self) -> Result[Frame]:
        """The ranking with its warnings, as it prints."""
        return self


class WithSelection(Model[Likely, Frame]):
    def select(self, keep: str | Sequence[str] | None = None) -> Selection[Self, Frame]:
        """Every submodel that respects marginality, ranked by AICc on this fit's rows, with the columns of `compare`.

        The terms in `keep`, offsets and random terms are in all of them. The limit is 262,144 submodels (18 terms)
        for `lm`, which needs no pass over the rows, and 4,096 (12 terms) where each is fitted.
        """
        from fitline.analysis.selection.search import select

        return Selection(select(self._fit, keep))

    def drop1(self) -> Result[Frame]:
        """A test of each term that no other contains: `term df df_residual statistic p_value`.

        A GLM has likelihood ratios, or F where its dispersion is estimated. Others have the tests of their `anova`.
        """
        from fitline.analysis.selection.dropping import drop1
        from fitline.render.selection import term_table

        table = drop1(self._fit)
        return Result(term_table(table), table.columns(), self._fit.source)


class WithTwoParts(Model[Likely, Frame]):
    def anova(self, type: Literal[2] = 2) -> Result[Frame]:
        """A likelihood ratio test of each term of the counts and of the zeros, after all that do not contain it."""
        from fitline.analysis.selection.dropping import tests_of_both_parts
        from fitline.render.selection import term_table

        if type != 2:
            raise OptionError(f"A model with extra zeros has tests of type 2 only, not {type!r}.")
        table = tests_of_both_parts(self._fit)
        return Result(term_table(table), table.columns(), self._fit.source)
