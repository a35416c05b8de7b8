"""`subset=`: a source in which the rows that fail a condition keep their places and lose their values."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add
from typing import Any

import numpy as np

from fitline.data.columns import CHOSEN, UNDECIDED, Choices, Chunk, Column, Kind, Request, Role, blanked, in_role
from fitline.data.levels import level_name
from fitline.data.sources.agreement import restarting
from fitline.data.sources.source import Source
from fitline.data.sources.views import View
from fitline.design.bases.table import bases_in
from fitline.design.formula import comparisons, meaning
from fitline.design.formula.nodes import Name, Node, column, column_names
from fitline.design.formula.parser import parse_expression
from fitline.design.reader import Reader
from fitline.design.scope import Scope
from fitline.errors import LISTED, DataError, FormulaError, OptionError, nearest, quoted

EXAMPLE = "site != 'B' & year >= 2020"
SPELLING = "A condition is written as in R, with ==, &, |, !, is.na(x) and g %in% c('a', 'b')."
OFFERED = 1000 * LISTED  # labels among which the nearest is sought

type Fold = Callable[[Request, Callable[[Chunk], Any], Callable[[Any, Any], Any]], Any]
# For each expression and label that it is compared with, some of its other labels; None once the label is found.
type Unmet = Mapping[tuple[str, str], frozenset[str] | None]


def with_subset(source: Source, subset: Any) -> Source:
    """The source for a fit to the rows that meet the condition."""
    if subset is None or (isinstance(subset, str) and subset == source.subset):
        return source
    if not isinstance(subset, str):
        raise OptionError(
            f'subset is a condition in quotes, such as "{EXAMPLE}", not {type(subset).__name__}. '
            "It may also name a column of TRUE and FALSE."
        )
    return _Chosen(source, subset, _condition(subset, source))


@dataclass(frozen=True, slots=True)
class _Condition:
    node: Node
    roles: Request

    def joined(self, request: Request) -> Request:
        """One role for each column, from which both the condition and the request can be served."""
        roles: dict[str, Role] = dict(request)
        for name, role in self.roles.items():
            if role == "value" or roles.get(name, "presence") == "presence":
                roles[name] = role
        return roles

    def judge(self, chunk: Chunk) -> tuple[Choices, Unmet]:
        kinds = {name: chunk.columns[name].kind for name in self.roles}
        if meaning.yields(self.node, kinds) != "logical":
            raise FormulaError(f"subset must be TRUE or FALSE in each row, and {self.node.text} is not. {SPELLING}")
        scope = Reader(self.roles, kinds, None).every_row(chunk, slice(0, chunk.rows), {})
        with np.errstate(all="ignore"):
            met = scope.vector(self.node)
        return np.where(np.isnan(met), UNDECIDED, met).astype(np.int8), self._unmet(scope)

    def _unmet(self, scope: Scope) -> Unmet:
        unmet: dict[tuple[str, str], frozenset[str] | None] = {}
        for subject, _, values in filter(None, map(comparisons.matching, self.node.walk())):
            texts = [value for value in values if isinstance(value, str)]
            if not texts or comparisons.dated_kind(subject, scope.kinds):
                continue
            levels = scope.labels(subject).levels
            names = set(map(level_name, levels))
            for text in texts:
                is_known = text in names or comparisons.levels_among(levels, [text]).any()
                unmet[subject.text, text] = None if is_known else frozenset(sorted(names)[:OFFERED])
        return unmet

    def applied(self, request: Request, chunk: Chunk) -> tuple[Chunk, Unmet]:
        """The requested columns of a chunk that was read in the joined roles."""
        choices, unmet = self.judge(chunk)
        columns = {name: in_role(chunk.columns[name], role) for name, role in request.items()}
        return _only(replace(chunk, columns=columns), choices), unmet


def _condition(text: str, source: Source) -> _Condition:
    try:
        node = column(text) if text in source.names else parse_expression(text, in_subset=True)
    except FormulaError as error:
        raise FormulaError(f"In subset: {error}\n{SPELLING}") from None
    if learning := [basis.call.text for basis in bases_in(node) if basis.learns]:
        raise FormulaError(f"subset judges each row by itself, so it cannot use {learning[0]}. Write the number.")
    roles = {name: role for name, role in meaning.roles([node]).items() if name != meaning.PI or name in source.names}
    if not roles:
        raise FormulaError(f'subset must name a column, as in "{EXAMPLE}".')
    for name in column_names(node):
        if name in roles and name not in source.names:
            hint = "" if isinstance(node, Name) else f" A label goes in quotes, as in {quoted(name)}."
            raise FormulaError(
                f"subset uses {quoted(name)}, but the data have no such column. "
                f"{nearest(name, source.names, 'columns')}{hint}"
            )
    return _Condition(node, roles)


def _only(chunk: Chunk, choices: Choices) -> Chunk:
    outside = choices != CHOSEN
    if not outside.any():
        return chunk
    columns: dict[str, Column] = {name: blanked(one, outside) for name, one in chunk.columns.items()}
    return replace(chunk, columns=columns, choices=choices)


def _merged[State](
    merge: Callable[[State, State], State], first: tuple[State, Unmet], second: tuple[State, Unmet]
) -> tuple[State, Unmet]:
    unmet = {**first[1], **second[1]}
    for key, known in first[1].items():
        more = unmet[key]
        unmet[key] = None if known is None or more is None else frozenset(sorted(known | more)[:OFFERED])
    return merge(first[0], second[0]), unmet


def _refuse_unmet(unmet: Unmet) -> None:
    for (subject, label), known in unmet.items():
        if known is not None:
            hint = nearest(label, sorted(known), "labels")
            raise DataError(f"subset compares {subject} with {quoted(label)}, which no row has. {hint}")


class _Chosen(View):
    """A table in memory is judged once. A stream is judged in each pass, so that nothing is held for its rows."""

    def __init__(self, source: Source, text: str, condition: _Condition) -> None:
        super().__init__(source)
        self.subset, self.borrowed, self._condition = text, source.borrowed, condition

    @cached_property
    @restarting
    def _choices(self) -> Choices:
        def step(chunk: Chunk) -> tuple[list[Choices], Unmet]:
            choices, unmet = self._condition.judge(chunk)
            return [choices], unmet

        parts, unmet = self._source.fold(self._condition.roles, step, partial(_merged, add))
        _refuse_unmet(unmet)
        return np.concatenate(parts)

    def _held(self, chunk: Chunk) -> Chunk:
        return _only(chunk, self._choices[chunk.start : chunk.start + chunk.rows])

    def require(self, names: Iterable[str]) -> None:
        self._source.require(names)

    def kinds(self, request: Request) -> dict[str, Kind]:
        if not self.streamed:
            return self._source.kinds(request)
        read = self._condition.joined(request)
        kinds = self._source.kinds(read)
        for name, role in request.items():
            if read[name] != role and role in ("labels", "text", "presence") and kinds[name] not in ("text", "coded"):
                kinds[name] = "text" if role == "presence" or kinds[name] == "labelled" else "coded"
        return {name: kinds[name] for name in request}

    def chunks(self, request: Request) -> Iterator[Chunk]:
        if not self.streamed:
            return map(self._held, self._source.chunks(request))
        condition = self._condition
        return (condition.applied(request, chunk)[0] for chunk in self._source.chunks(condition.joined(request)))

    def fold[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        return self._folded(self._source.fold, request, step, merge)

    def fold_anywhere[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        return self._folded(self._source.fold_anywhere if self.streamed else self._source.fold, request, step, merge)

    def _folded[State](
        self, fold: Fold, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        condition = self._condition  # the steps may travel to other machines, and the source must not go with them
        state: State
        if not self.streamed:
            choices = self._choices
            state = fold(
                request, lambda chunk: step(_only(chunk, choices[chunk.start : chunk.start + chunk.rows])), merge
            )
            return state

        def judged(chunk: Chunk) -> tuple[State, Unmet]:
            chosen, unmet = condition.applied(request, chunk)
            return step(chosen), unmet

        state, unmet = fold(condition.joined(request), judged, partial(_merged, merge))
        _refuse_unmet(unmet)
        return state
