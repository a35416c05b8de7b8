"""The results that can do more than print: be plotted, be compared in pairs, or hand over a remedy's fit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from fitline.analysis.check.finding import Remedy, Verdict
from fitline.api.results import Result
from fitline.api.types import Colors, Frame, Labels, Size
from fitline.data.output import Columns
from fitline.data.row_labels import with_row_labels
from fitline.data.sources.source import Source
from fitline.errors import check_choice
from fitline.render import results
from fitline.render.table import Document, notes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fitline.analysis.check import remedies
    from fitline.analysis.marginal import means
    from fitline.analysis.plots.marks import Sheet
    from fitline.api.types import AxesLike
    from fitline.fit.model import Model

type Adjustment = Literal["tukey", "holm", "bonferroni", "none"]


def drawn(
    sheet: Sheet,
    ax: AxesLike | None,
    *subjects: Model | Source,
    labels: Labels | None,
    size: Size | None,
    colors: Colors | None,
) -> Figure:
    """`subjects` are the models or the data whose names may have labels."""
    from fitline.analysis.plots.labelled import labelled_sheet, own_texts
    from fitline.fit.labelling import labelling
    from fitline.render.figures import figure

    names = labelling(labels, *subjects, others=own_texts(sheet))
    return figure(labelled_sheet(sheet, names), ax, size=size, colors=colors)


class Plottable(Result[Frame]):
    """A result that also has a plot."""

    def __init__(
        self, document: Document, columns: Columns, sheet: Callable[[], Sheet], *subjects: Model | Source
    ) -> None:
        super().__init__(document, columns, *(one if isinstance(one, Source) else one.source for one in subjects))
        self._sheet, self._subjects = sheet, subjects

    def plot(
        self,
        ax: AxesLike | None = None,
        *,
        labels: Labels | None = None,
        size: Size | None = None,
        colors: Colors | None = None,
    ) -> Figure:
        """A matplotlib figure of the result, drawn in `ax` if that is given. The rest is as in a fit's `plot`."""
        return drawn(self._sheet(), ax, *self._subjects, labels=labels, size=size, colors=colors)


class Marginals(Plottable[Frame]):
    """Marginal means or slopes."""

    def __init__(self, found: means.Marginal) -> None:
        from fitline.analysis.plots.marginals import marginal

        columns, self._found = found.columns(), found
        document = _described(self._title, columns, found.notes())
        super().__init__(document, columns, partial(marginal, found), found.fit)

    @property
    def _title(self) -> str:
        return f"The {self._found.quantity}, with {100 * self._found.level:g}% intervals"

    def pairs(self, adjust: Adjustment | Literal["dunnett"] | None = None, *, control: Any = None) -> Plottable[Frame]:
        """Each level minus each later one, or each minus the level `control`, within each level of `by`.

        P-values and intervals have Tukey's adjustment, or with a control Dunnett's, unless `adjust` names another.
        Means on a log or logit scale also get `ratio ratio_low ratio_high`.
        """
        from fitline.analysis.marginal.pairs import pairs
        from fitline.analysis.plots.marginals import differences

        of, found = self._found, pairs(self._found, adjust, control)
        document = _described(f"Differences in the {of.quantity}", found.columns, of.notes() + found.remarks)
        return Plottable(document, found.columns, partial(differences, found), of.fit)

    def letters(self, adjust: Adjustment = "tukey") -> Plottable[Frame]:
        """The same rows with `letters`. Within each level of `by`, two share one exactly when they do not differ.

        They differ when `pairs(adjust)` gives a p-value below 1 - `level`. The lowest estimate has "a".
        """
        from fitline.analysis.marginal.letters import letters
        from fitline.analysis.plots.marginals import marginal

        of, found = self._found, letters(self._found, adjust)
        columns = found.columns()
        document = _described(self._title, columns, of.notes() + found.remarks)
        return Plottable(document, columns, partial(marginal, of, found), of.fit)


def _described(title: str, columns: dict[str, Any], remarks: list[str]) -> Document:
    return [title, "", *results.frame(columns, 4), *notes(remarks)]


@dataclass(frozen=True, slots=True)
class Finding:
    """The verdict on one assumption: "ok", "concern" or "not_checked". A concern lists its remedies, best first."""

    assumption: str
    verdict: Verdict
    message: str
    rows: tuple[int, ...]
    remedies: tuple[Remedy, ...]


class Check(Result[Frame]):
    """A finding for each assumption, as in `check["linearity"]`. `concerns` names those in doubt, root cause first.

    `mended` is the simplest model found, in up to three steps, that leaves no concern: the model itself if it passes.
    Where there is none, `nearest` is the nearest miss, if any model came nearer. Where `mended` needs other
    standard errors or a robust fit, `nearest` is the nearest model that does without.
    """

    def __init__(self, found: remedies.Check, wrap: Callable[[Any], Any]) -> None:
        from fitline.render import findings

        super().__init__(findings.check(found), found.columns(), found.fit.source)
        self._found = found
        self.mended: Remedy | None = found.mended and replace(found.mended, fit=wrap(found.mended.fit))
        self.nearest: Remedy | None = found.nearest and replace(found.nearest, fit=wrap(found.nearest.fit))
        self.concerns, self.findings = found.concerns, dict[str, Finding]()
        for name, one in found.findings.items():
            own = (replace(remedy, fit=wrap(remedy.fit)) for remedy in found.remedies.get(name, ()))
            message = with_row_labels(found.fit.source, one.message)
            self.findings[name] = Finding(name, one.verdict, message, tuple(one.rows), tuple(own))

    def __getitem__(self, assumption: str) -> Finding:
        check_choice("The assumption", assumption, list(self.findings))
        return self.findings[assumption]

    @property
    def remedies(self) -> list[Remedy]:
        """Every remedy that was seen to work, once each, those for the root cause first."""
        return list({remedy.code: remedy for one in self.findings.values() for remedy in one.remedies}.values())
