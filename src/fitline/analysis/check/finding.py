"""What a check says of one assumption, and what it offers for a concern."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from fitline.errors import listing

type Verdict = Literal["ok", "concern", "not_checked"]

ASSUMPTIONS = ("linearity", "constant_variance", "normality", "independence", "outliers", "influence", "collinearity")
OF_COUNTS = ("zeros",)
OF_MIXED_MODELS = ("random_slopes", "random_effects", "influential_groups")
OF_ADDITIVE_MODELS = ("basis_size", "concurvity")
OF_SHAPE = ("linearity", "basis_size")  # a curve that the model misses is one of these
LEVEL = 0.01  # for each assumption, so that sound data raise a concern in fewer than one case in ten
FEW_ROWS = 30


@dataclass(frozen=True, slots=True)
class Finding:
    assumption: str
    verdict: Verdict
    message: str
    test: str | None = None
    statistic: float = np.nan
    p_value: float = np.nan
    size: float = np.nan
    term: str | None = None
    rows: Sequence[int] = ()
    blamed: Sequence[int] = ()  # those of `rows` that make it a concern, where not all need do
    deferred: bool = False  # whether it waits for another concern to be dealt with
    seen: str = ""  # a concern's message without its consequences, which may not hold for every fit
    falling: bool = False  # whether the spread falls as `term` rises
    grouping: str = ""  # by which the effect of `term` differs
    terms: Sequence[str] = ()  # all that are at fault, where there may be several
    applies: bool = True  # false for what this model does not assume, and so needs no check
    groupings: Sequence[str] = ()  # all whose rows are alike, starting with `term`

    @property
    def concern(self) -> bool:
        return self.verdict == "concern"

    def saying(self, verdict: Verdict, message: str) -> Finding:
        return replace(self, verdict=verdict, message=message)

    def doubting(self, seen: str, consequences: str) -> Finding:
        return replace(self, verdict="concern", message=f"{seen}. {consequences}", seen=seen)

    def behind(self, seen: str, cause: str) -> Finding:
        """The finding as a symptom of another."""
        message = f"{seen}, but {cause} can cause that by itself. Deal with that first, then check again."
        return replace(self, verdict="not_checked", message=message, deferred=True)


@dataclass(frozen=True, slots=True)
class Remedy:
    """Another model that was fitted and checked: the line of `code` for it, and which concerns it cleared or left."""

    description: str
    code: str
    fit: Any = field(repr=False)
    cleared: tuple[str, ...]
    remaining: tuple[str, ...]


def put_behind(found: dict[str, Finding], cause: str, words: str, symptoms: Sequence[str]) -> None:
    """If the cause is a concern, those of its symptoms that are concerns wait for it."""
    for name in symptoms:
        if cause in found and found[cause].concern and name in found and found[name].concern:
            found[name] = found[name].behind(found[name].seen or found[name].message.split(". ")[0], words)


def caveat(rows: int, what: str) -> str:
    return f" With only {rows} rows, little could have been seen: only {what} would show." if rows < FEW_ROWS else ""


def named_rows(numbers: Sequence[int]) -> str:
    return f"rows {listing(numbers)}" if len(numbers) > 1 else f"row {listing(numbers)}"
