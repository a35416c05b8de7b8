"""How much it means that a check found no concern."""

from collections.abc import Mapping
from dataclasses import dataclass

from fitline.analysis.check.finding import FEW_ROWS, Finding
from fitline.analysis.diagnostics.cases import Cases


@dataclass(frozen=True, slots=True)
class Assurance:
    rows: int
    exact: bool  # whether there are no residuals
    unchecked: list[str]  # what the model assumes, and could not be judged

    @classmethod
    def of(cls, cases: Cases, findings: Mapping[str, Finding]) -> Assurance:
        unchecked = [name for name, one in findings.items() if one.verdict == "not_checked" and one.applies]
        return cls(rows=cases.fit.tally.used, exact=not cases.fit.sigma > 0, unchecked=unchecked)

    @property
    def few_rows(self) -> bool:
        return self.rows < FEW_ROWS

    @property
    def reassuring(self) -> bool:
        """Independence rests on how the data were collected, which the rows alone never show."""
        return not (self.exact or self.few_rows or set(self.unchecked) - {"independence"})
