"""What was read, and which lines of a file were not observations."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from fitline.errors import listing

EMPTY, NOTE, REPEAT, SUMMARY, LOWER_TABLE = "empty", "a note", "the header again", "a summary", "another table"
KEPT_LINES = 1000  # of each reason, so that the account of a huge file stays small


@dataclass(frozen=True, slots=True)
class Skipped:
    line: int
    reason: str
    text: str  # its first cell

    @classmethod
    def of(cls, line: int, reason: str, cells: Iterable[str]) -> Skipped:
        return cls(int(line), reason, next(filter(None, cells), ""))


@dataclass(frozen=True, slots=True)
class Account:
    origin: str = "a table in memory"
    skipped: Sequence[Skipped] = ()
    counts: Mapping[str, int] = field(default_factory=dict)  # of skipped lines, by reason
    remarks: Sequence[str] = ()
    doubts: Sequence[str] = ()  # what the user should look at

    def merge(self, other: Account) -> Account:
        room = Counter(dict.fromkeys(other.counts, KEPT_LINES)) - Counter(self.counts)
        skipped = list(self.skipped)
        for one in other.skipped:
            room[one.reason] -= 1
            if room[one.reason] >= 0:
                skipped.append(one)
        counts = Counter(self.counts) + Counter(other.counts)
        doubts = [*self.doubts, *other.doubts][:KEPT_LINES]
        return Account(self.origin, skipped, counts, [*self.remarks, *other.remarks], doubts)

    def skipped_note(self) -> list[str]:
        """A sentence on the lines that were skipped although they were not empty, if there are any."""
        lines = [f"{one.line} ({one.reason})" for one in self.skipped if one.reason != EMPTY]
        total = sum(count for reason, count in self.counts.items() if reason != EMPTY)
        return [f"Skipped line {listing(lines, total)} of the file."] if lines else []

    def plus(self, skipped: Sequence[Skipped], remarks: Sequence[str], doubts: Sequence[str]) -> Account:
        if not (skipped or remarks or doubts):
            return self
        return self.merge(Account("", skipped, Counter(one.reason for one in skipped), remarks, doubts))
