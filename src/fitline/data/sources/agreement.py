"""One reading for each column of a table that comes in parts.

The first part proposes a reading, and each part that evidently shares it is read at once. Any doubt leads to a survey
of the whole column, whose merged evidence settles the reading, and the pass starts again.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, wraps
from operator import add
from typing import ParamSpec

import numpy as np
import polars as pl

from fitline.data.cells.evidence import Count, Evidence, Proofs, merged, some
from fitline.data.cells.notation import Dialect
from fitline.data.cells.reading import TEXT, Reading
from fitline.data.cells.text import Cells
from fitline.data.codes import CodesInUse
from fitline.data.columns import HOLDS, Chunk, Column, Kind, Labels, Numbers, Request, Role, in_role
from fitline.data.levels import level_name
from fitline.data.sources.source import Source
from fitline.data.sources.stored import Stored, StoredChunk
from fitline.errors import DataError, FitlineError, FormulaError, OptionError, quoted

Arguments = ParamSpec("Arguments")


class Unsettled(FitlineError):
    """Its arguments name the columns whose reading a part does not evidently share. It never reaches the user."""


class KindChanged(DataError):
    """A column turned out to hold something else than its first rows."""


def restarting[**Arguments, Result](work: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For work that asks for the columns' kinds before its pass. A source remembers what it has found."""

    @wraps(work)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        changes: set[str] = set()
        while True:
            try:
                return work(*arguments, **options)
            except KindChanged as change:
                if str(change) in changes:
                    raise
                changes.add(str(change))

    return run


@contextmanager
def naming(where: str) -> Iterator[None]:
    """Says in which file or frame a refusal arose."""
    try:
        yield
    except (DataError, FormulaError, OptionError) as error:
        if where in str(error):
            raise
        raise type(error)(f"In {where}: {error}") from None


@dataclass(frozen=True, slots=True)
class Agreed:
    reading: Reading
    kind: Kind  # of the column in its role
    final: bool

    @classmethod
    def on(cls, reading: Reading, role: Role, final: bool) -> Agreed:
        if reading.kind == "text" or reading.kind == "coded":
            return cls(reading, reading.kind, final)
        return cls(reading, in_role(Numbers(np.zeros(0), reading.kind), role).kind, final)


def proposals(request: Request, first: StoredChunk) -> dict[str, Agreed]:
    """The readings that the first part leaves in no doubt."""
    found = {}
    for name, role in request.items():
        stored = first.columns[name]
        if isinstance(stored, pl.Series):
            found[name] = Agreed(TEXT, "text", final=False)
        elif not isinstance(stored, Cells):
            found[name] = Agreed(Reading(stored.kind), stored.kind, final=False)
        elif reading := stored.evident_reading(role):
            found[name] = Agreed.on(reading, role, final=False)
    return found


def read_chunk(request: Request, agreed: dict[str, Agreed], stored: StoredChunk) -> Chunk:
    _require_shared(request, agreed, stored)
    with naming(stored.where):
        columns = {name: read_column(name, stored.columns[name], role, agreed[name]) for name, role in request.items()}
    return Chunk(columns, stored.rows, stored.start)


def _require_shared(request: Request, agreed: dict[str, Agreed], stored: StoredChunk) -> None:
    if doubted := [name for name, role in request.items() if not _shares(stored.columns[name], role, agreed[name])]:
        raise Unsettled(*doubted)


def _confirm(request: Request, agreed: dict[str, Agreed], stored: StoredChunk) -> None:
    """Refuse what `read_chunk` would. Text that is only shown cannot be refused, and may never need its labels."""
    _require_shared(request, agreed, stored)
    needed = {name: role for name, role in request.items() if role != "shown" or agreed[name].reading.kind != "text"}
    read_chunk(needed, agreed, stored)


def _shares(stored: Stored, role: Role, agreed: Agreed) -> bool:
    if agreed.final or isinstance(stored, pl.Series):
        return True
    if isinstance(stored, Cells):
        if stored.evident_reading(role) == agreed.reading:
            return True
        return agreed.reading.kind != "coded" and not stored.evidence(role).sorts
    return role == "presence" or HOLDS[stored.kind] == HOLDS[agreed.kind] or is_empty(stored)


def read_column(name: str, stored: Stored, role: Role, agreed: Agreed) -> Column:
    if isinstance(stored, Cells):
        return stored.column(agreed.reading, role)
    if isinstance(stored, pl.Series):
        return Labels(-stored.is_null().to_numpy().astype(np.int8), ["present"])
    kind = agreed.kind
    if role == "presence" or HOLDS[stored.kind] == HOLDS[kind]:
        return stored
    if is_empty(stored):
        if kind == "text" or kind == "coded":
            return Labels(np.full(len(stored), -1), [], kind=kind)
        return Numbers(np.full(len(stored), np.nan), kind)
    if kind == "text":
        labels = stored if isinstance(stored, Labels) else Labels.of_numbers(stored)
        return Labels(labels.codes, [level_name(level) for level in labels.levels], labels.ordered)
    example = ""
    if isinstance(stored, Labels):
        at = int(np.argmax(stored.codes >= 0))
        example = f", such as {quoted(stored.levels[stored.codes[at]])} in its row {at + 1}"
    raise DataError(
        f"Column {quoted(name)} holds {HOLDS[kind]} elsewhere, but here it holds {HOLDS[stored.kind]}{example}. "
        "Give it one type throughout."
    )


def is_empty(column: Column) -> bool:
    return bool(np.all(column.codes < 0 if isinstance(column, Labels) else np.isnan(column.values[:])))


def evidence_of(request: Request, stored: StoredChunk) -> dict[str, Evidence]:
    return {name: _evidence(stored.columns[name], role) for name, role in request.items()}


def _evidence(stored: Stored, role: Role) -> Evidence:
    if isinstance(stored, Cells):
        return stored.evidence(role)
    if isinstance(stored, pl.Series) or is_empty(stored):
        return Evidence()
    labels = stored if isinstance(stored, Labels) else Labels.of_numbers(stored)
    present = labels.codes[labels.codes >= 0]
    names = some(level_name(labels.levels[code]) for code in np.unique(present))
    return Evidence.of_typed(stored.kind, Count(len(present), names))


def merge_evidence(first: dict[str, Evidence], second: dict[str, Evidence]) -> dict[str, Evidence]:
    return merged(first, second, Evidence.merge)


def _proofs_by_column(stored: StoredChunk) -> dict[tuple[str, Dialect], np.ndarray]:
    texts = {name: cells for name, cells in stored.columns.items() if isinstance(cells, Cells)}
    return {(name, cells.notation.dialect): np.array(cells.proofs()) for name, cells in texts.items()}


class PartedSource(Source):
    """A source whose parts are stored apart, and are read under one reading."""

    labels_may_differ = False  # whether its parts bring value labels of their own

    def __init__(self) -> None:
        self._agreed: dict[tuple[str, Role], Agreed] = {}
        self._told: set[tuple[str, Role]] = set()  # the kinds that a caller may have built on
        self._confirmed: set[tuple[str, Role]] = set()  # by a whole pass
        self._decimal_proofs: Proofs | None = None

    @abstractmethod
    def _fold_stored[State](
        self,
        request: Request | None,
        as_text: Collection[str],
        step: Callable[[StoredChunk], State],
        merge: Callable[[State, State], State],
    ) -> State:
        """As `fold`, over what `Source.stored` gives."""

    def _on_first[State](self, request: Request, step: Callable[[StoredChunk], State]) -> State:
        return step(next(self.stored(request, ())))

    def kinds(self, request: Request) -> dict[str, Kind]:
        agreed = self._agreement(request) if self.streamed else self._confirmed_agreement(request)
        self._told |= set(request.items())
        return {name: one.kind for name, one in agreed.items()}

    def fold[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        return self._fold_agreed(request, partial(_read_and_step, step), merge)

    def _fold_agreed[State](
        self,
        request: Request,
        step: Callable[[Request, dict[str, Agreed], StoredChunk], State],
        merge: Callable[[State, State], State],
    ) -> State:
        while True:
            agreed = self._agreement(request)
            read = partial(step, request, agreed)
            try:
                state = self._fold_stored(request, _surveyed(agreed), read, merge)
            except Unsettled as doubt:
                self._survey({name: request[name] for name in doubt.args})
            else:
                if self.labels_may_differ and not self._confirmed.issuperset(request.items()):
                    codes = partial(_read_and_step, CodesInUse.of, request, agreed)
                    self._fold_stored(request, _surveyed(agreed), codes, CodesInUse.merge).require_one_name_each()
                self._confirmed |= set(request.items())
                return state

    def stored_and_agreed(self, request: Request) -> Iterator[tuple[StoredChunk, dict[str, Agreed]]]:
        """For a caller that takes the parts one by one, and so cannot start again."""
        agreed = self._confirmed_agreement(request)
        return ((stored, agreed) for stored in self.stored(request, _surveyed(agreed)))

    def chunks_one_by_one(self, request: Request) -> Iterator[Chunk]:
        return (read_chunk(request, agreed, stored) for stored, agreed in self.stored_and_agreed(request))

    def left_as_text(self) -> dict[str, str]:
        """The columns of numbers that were shown as text, with the reasons."""
        shown = {name: one for (name, role), one in self._agreed.items() if role == "shown"}
        return {name: one.reading.doubt for name, one in shown.items() if one.reading.doubt}

    def _confirmed_agreement(self, request: Request) -> dict[str, Agreed]:
        if not self._confirmed.issuperset(request.items()):
            self._fold_agreed(request, _confirm, _nothing)
        return self._agreement(request)

    def _agreement(self, request: Request) -> dict[str, Agreed]:
        if lacking := self._lacking(request):
            proposed = self._on_first(lacking, partial(proposals, lacking))
            self._agreed |= {(name, lacking[name]): one for name, one in proposed.items()}
        if lacking := self._lacking(request):
            self._survey(lacking)
        return {name: self._agreed[name, role] for name, role in request.items()}

    def _lacking(self, request: Request) -> Request:
        return {name: role for name, role in request.items() if (name, role) not in self._agreed}

    def _survey(self, request: Request) -> None:
        self._settle(request, self._fold_stored(request, request, partial(evidence_of, request), merge_evidence))

    def _settle(self, request: Request, evidence: dict[str, Evidence]) -> None:
        changes = []
        for name, role in request.items():
            beside = self._proofs_of_all_columns() if evidence[name].lacks_decimal_proof else None
            before = self._agreed.get((name, role))
            now = self._agreed[name, role] = Agreed.on(evidence[name].reading(name, role, beside), role, final=True)
            if before and (name, role) in self._told and HOLDS[before.kind] != HOLDS[now.kind]:
                changes.append(f"Column {quoted(name)} starts with {HOLDS[before.kind]}, but holds {HOLDS[now.kind]}.")
        if changes:
            raise KindChanged(f"{' '.join(changes)} Give it one type throughout.")

    def _proofs_of_all_columns(self) -> Proofs:
        if self._decimal_proofs is None:
            found = self._fold_stored(None, (), _proofs_by_column, partial(merged, merge=add))
            self._decimal_proofs = Counter()
            for (_, dialect), (points, commas, surplus_of_numbers) in found.items():
                if surplus_of_numbers > 0:
                    self._decimal_proofs += Counter({(dialect, "."): int(points), (dialect, ","): int(commas)})
        return self._decimal_proofs


def _surveyed(agreed: dict[str, Agreed]) -> set[str]:
    """The columns that must come as text, since a parser's own idea of their numbers may not be the agreed one."""
    return {name for name, one in agreed.items() if one.final or one.reading.kind != "number"}


def _read_and_step[State](
    step: Callable[[Chunk], State], request: Request, agreed: dict[str, Agreed], stored: StoredChunk
) -> State:
    return step(read_chunk(request, agreed, stored))


def _nothing(*_: object) -> None:
    return None
