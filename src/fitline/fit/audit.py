"""The account of every row: what was read, what was left out, and what looks wrong."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.data.account import Account
from fitline.data.columns import CHOSEN, Chunk
from fitline.data.profile import Places, Profile, could_be_code, profiles
from fitline.design.reader import Tally
from fitline.errors import counted, listing
from fitline.fit.model import Model
from fitline.spelling import method_name, reading_option

KEPT_ROWS = 1000


@dataclass(frozen=True, slots=True)
class Audit:
    account: Account
    tally: Tally
    profiles: Mapping[str, Profile]
    weightless: list[int]
    subset: str | None
    excluded: list[int]

    def columns(self) -> dict[str, Any]:
        entries: list[tuple[str, str | None, str | None, int, list[int]]] = []
        for reason, count in self.account.counts.items():
            lines = [one.line for one in self.account.skipped if one.reason == reason]
            entries.append(("skipped", None, reason, count, lines))
        if self.subset is not None:
            entries.append(("outside_subset", None, self.subset, self.tally.excluded, self.excluded))
        for name, profile in self.profiles.items():
            if profile.missing.count:
                entries.append(("missing", name, None, profile.missing.count, profile.missing.rows))
            entries += [
                ("suspected_code", name, f"{code:g}", at.count, at.rows) for code, at in profile.suspects.items()
            ]
        if self.weightless:
            entries.append(("zero_weight", None, None, self.tally.weightless, self.weightless))
        entries.append(("used", None, None, self.tally.used, []))
        kinds, names, details, counts, rows = zip(*entries, strict=True)
        texts = {"kind": kinds, "column": names, "detail": details}
        return {name: np.array(values, object) for name, values in texts.items()} | {"count": counts, "rows": rows}


def audit(fit: Model) -> Audit:
    fit = fit.verified()
    reader = fit.spec.reader

    def weightless(chunk: Chunk) -> list[int]:
        assert reader.weights
        with np.errstate(all="ignore"):
            weights = reader.every_row(chunk, slice(0, chunk.rows), fit.spec.learnt).vector(reader.weights)
        return [chunk.start + int(row) + 1 for row in np.flatnonzero(weights == 0)[:KEPT_ROWS]]

    zeros = (
        fit.source.fold(reader.request, weightless, lambda a, b: (a + b)[:KEPT_ROWS]) if fit.tally.weightless else []
    )
    excluded = fit.source.fold(reader.request, _excluded, Places.merge).rows if fit.tally.excluded else []
    found = profiles(fit.source, reader.request)
    return Audit(fit.source.account(), fit.tally, found, zeros, fit.source.subset, excluded)


def _excluded(chunk: Chunk) -> Places:
    return Places(0, []) if chunk.choices is None else Places.of(chunk.choices != CHOSEN, chunk.start)


def audit_notes(fit: Model) -> list[str]:
    """What a summary says of the reading: skipped lines, and values that look like codes for missing."""
    account, reader, tally = fit.source.account(), fit.spec.reader, fit.tally
    notes = [*account.skipped_note(), *account.doubts[:2]]
    if len(account.doubts) > 2:
        notes.append(f"{method_name('audit')} has {len(account.doubts) - 2:,} more such notes.")
    ends = zip(reader.numeric, tally.lowest, tally.highest, strict=True)
    if names := [name for name, lowest, highest in ends if could_be_code(lowest) or could_be_code(highest)]:
        if not fit.source.rereadable:
            return [*notes, f"The range of {listing(names)} ends in a value that is often a code for missing."]
        for name, profile in profiles(fit.verified().source, dict.fromkeys(names, "value")).items():
            notes += [
                f"{name} is {code:g} in {counted(at.count, 'row')} ({listing(at.rows, at.count)}), far from its other "
                f"values. If that is a code for missing, say so with "
                f"{reading_option('na', int(code) if code % 1 == 0 else code)}."
                for code, at in profile.suspects.items()
            ]
    return notes
