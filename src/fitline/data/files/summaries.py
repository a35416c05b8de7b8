"""What makes a row a summary of other rows: a label such as Total or Mean, and values to match."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import polars as pl

from fitline.arrays import Matrix, Vector

_TOTAL = "(?:sub-?|grand ?)?total(?:s|e|es|en)?|totaal|totalt|sums?|summe|gesamt|somme|soma|suma|summa|razem|итого"
_MEAN = "means?|averages?|avg|m[eé]dia|mittel(?:wert)?|durchschnitt|moyenne|promedio|gemiddelde|medel"
_SPREAD = r"s\.?d|st\.? ?dev|std|standard (?:deviation|error)|median|min(?:imum)?|max(?:imum)?|count|var(?:iance)?"
_COMPANION = r"s\.?e\.?m?|n|cv|range"  # too common as labels to count, except beside another summary
SUMMARY_WORD = rf"(?i)\b(?:{_TOTAL}|{_MEAN}|{_SPREAD})\b"
LABEL = rf"(?i)^(?:[\w().-]+ ){{0,3}}(?:{_TOTAL}|{_MEAN})\b.{{0,24}}$|^(?:{_SPREAD}|{_COMPANION})\b\W*(?:\(.*\))?$"
is_label = re.compile(LABEL).match
is_companion = re.compile(rf"(?i)(?:{_COMPANION})\b\W*(?:\(.*\))?").fullmatch
is_total = re.compile(rf"(?i)\b(?:{_TOTAL})\b").search
is_mean = re.compile(rf"(?i)\b(?:{_MEAN})\b").search

# Each SUMMARY_WORD in lower case, with 7F for each byte beyond ASCII, under a letter that it cannot do without.
# The fewer of them are sought, the quicker the search, and a letter's absence is quicker still to prove.
_WORDS_BY_LETTER = {
    b"l": "tota(?:l[a-z]{0,2}|al)",
    b"m": r"sum(?:s|m?a|me)?|gesamt|som(?:me|a)|razem|means?|med(?:ian?|el)|m\x7f\x7fdia|mittel[a-z]*|moyenne|promedio"
    "|gemiddelde|min(?:imum)?|max(?:imum)?",
    b"v": "averages?|avg|var(?:iance)?",
    b"d": r"durchschnitt|s\.?d|std|dev|standard",
    b"c": "count",
    b"\x7f": r"\x7f{10}",
}
CACHED_BYTES = 1 << 18  # so many bytes at a time stay in the processor's cache

NEAR = 0.02  # a summary that is off by less than this was probably not updated after an edit
KEPT_CELLS = 1_000_000  # a median needs the values themselves, and is not checked against more
Verdict = Literal["summary", "wrong", "observation"]


def has_summary_word(block: bytes) -> bool:
    """Whether a SUMMARY_WORD stands anywhere in some UTF-8."""
    data = np.frombuffer(block, np.uint8)
    highest = data.max(initial=0)
    if highest < ord("A"):
        return False
    pieces, letters = [], set()
    start = 0
    while start < len(block):
        stop = block.find(b"\n", start + CACHED_BYTES) + 1 or len(block)
        folded = data[start:stop] | 0x20  # lower case
        piece = (np.minimum(folded, 0x7F) if highest > 0x7F else folded).tobytes()
        if present := {letter for letter in _WORDS_BY_LETTER if letter in piece}:
            letters |= present
            pieces.append(pl.Series([piece]))
        start = stop
    if not pieces:
        return False
    words = "|".join(_WORDS_BY_LETTER[letter] for letter in sorted(letters))
    return _contains(pl.concat(pieces), rf"(?:{words})(?:[^a-z]|$)") and _contains(pl.Series([block]), SUMMARY_WORD)


def _contains(texts: pl.Series, pattern: str) -> bool:
    return texts.cast(pl.String).str.contains(pattern).any()


class Tally:
    """The statistics of each column in some rows, which are added a few at a time."""

    def __init__(self, width: int) -> None:
        self.count, self.total, self.squares = np.zeros((3, width))  # squares about the mean
        self.least, self.most = np.full(width, np.nan), np.full(width, np.nan)
        self._rows: list[Matrix] = []
        self._cells = 0

    def add(self, rows: Matrix) -> None:
        if not rows.size:
            return
        with np.errstate(all="ignore"):
            count, total = np.sum(~np.isnan(rows), axis=0), np.nansum(rows, axis=0)
            shift = np.nan_to_num(total / count - self.total / self.count)
            self.squares += np.nansum((rows - total / count) ** 2, axis=0)
            self.squares += shift**2 * count * self.count / np.maximum(count + self.count, 1)
            self.count += count
            self.total += total
        self.least, self.most = np.fmin(self.least, np.fmin.reduce(rows)), np.fmax(self.most, np.fmax.reduce(rows))
        self._cells += rows.size
        if self._cells <= KEPT_CELLS:
            self._rows.append(rows)
        else:
            self._rows.clear()

    def statistics(self, label: str, at: int) -> list[float]:
        """What a label other than a total's or a mean's may stand for."""
        label, count, squares = label.lower(), self.count[at], self.squares[at]
        if count < 3:
            return []
        if label.startswith("med"):
            return [float(np.nanmedian(np.concatenate([rows[:, at] for rows in self._rows])))] if self._rows else []
        variance = squares / (count - 1)
        by_start = {
            "min": [self.least[at]],
            "max": [self.most[at]],
            "s": [np.sqrt(variance), np.sqrt(squares / count), np.sqrt(variance / count)],
            "var": [variance],
            "count": [count],
            "n": [count],
        }
        return next((values for start, values in by_start.items() if label.startswith(start)), [])


def judge(label: str, values: Vector, texts: Sequence[str], tallies: Iterable[Tally]) -> Verdict:
    """Whether a labelled row holds statistics of one of the tallies, to the digits that its `texts` show."""
    shown = {at: (float(value), _step(texts[at])) for at, value in enumerate(values) if np.isfinite(value)}
    adds, averages = bool(is_total(label)), bool(is_mean(label))
    if not shown:
        return "summary" if adds or averages else "observation"
    verdict: Verdict = "observation"
    for tally in tallies:
        hits, near, beyond = [], [], []
        for at, (value, step) in shown.items():
            count, total = float(tally.count[at]), float(tally.total[at])
            if count < 2:
                continue
            mean = total / count
            if not (adds or averages):
                targets = [(statistic, step / 2) for statistic in tally.statistics(label, at)]
            elif step < 1:  # the rows may be rounded too, while the spreadsheet summed what they were rounded from
                targets = [(total, step * count**0.5), (mean, 0.75 * step)]
            else:
                targets = [(total, step / 2), (mean, step / 2)]
            hits.append(any(abs(value - target) <= allowed + 1e-12 * abs(target) for target, allowed in targets))
            near.append(averages and abs(value - mean) <= NEAR * abs(mean))
            beyond.append(adds and abs(value) / 2 > max(-tally.least[at], tally.most[at]))
        if not hits:
            continue
        # Some columns, such as ratios, do not add up. A total is seldom met by chance, but a mean is.
        half, most = 2 * sum(hits) >= len(hits), 2 * sum(hits) > len(hits)
        if all(hits) or (adds and half) or (averages and most):
            return "summary"
        if all(near) or (averages and half) or 2 * sum(beyond) >= len(beyond):
            verdict = "wrong"
    return verdict


def _step(text: str) -> float:
    """The size of the last digit shown."""
    found = re.search(r"(?:[.,](\d+))?(?:[eE]([-+]?\d{1,2}))?$", text)
    assert found
    return float(10.0 ** (int(found[2] or 0) - len(found[1] or "")))
