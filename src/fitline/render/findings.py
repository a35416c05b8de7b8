"""The layout of a check, and of the other answers that come in sentences."""

from typing import NamedTuple

from fitline.analysis.check.assurance import Assurance
from fitline.analysis.check.finding import Remedy
from fitline.analysis.check.mending import MOST_STEPS
from fitline.analysis.check.remedies import Check
from fitline.analysis.covariance.sensitivity import Sensitivity
from fitline.data.row_labels import with_row_labels
from fitline.errors import counted, listing
from fitline.render.results import frame
from fitline.render.table import Document, Prose, confidential, notes

VERDICTS = {"ok": "ok", "concern": "CONCERN", "not_checked": "not checked"}
NONE_PASSES = f"No model was found within {MOST_STEPS} steps that clears every concern"
AFTER_CHOOSING = "P-values and intervals do not allow for that choice, so say how it was made."
CHOSEN = f"This is advice, and your model has not changed. What it offers was chosen on these rows. {AFTER_CHOOSING}"


def spoken(assumption: str) -> str:
    return assumption.replace("_", " ")


def outcome(remedy: Remedy) -> str:
    left = f"leaves {listing(map(spoken, remedy.remaining))}" if remedy.remaining else "leaves no concern"
    return f"Clears {listing(map(spoken, remedy.cleared))}; {left}."


def assurance(check: Check) -> Assurance:
    return Assurance.of(check.cases, check.findings)


def overall(check: Check) -> str:
    if check.concerns:
        doubts = f"In doubt: {listing(map(spoken, check.concerns))}."
        return f"{doubts} Start with the first." if len(check.concerns) > 1 else doubts
    found = assurance(check)
    if found.exact:
        return "The assumptions could not be checked: the fit leaves no residuals to judge."
    unchecked = f" Not checked: {', '.join(map(spoken, found.unchecked))}." if found.unchecked else ""
    if found.few_rows:
        return f"With only {counted(found.rows, 'row')}, the checks can show little: a fault may go unseen.{unchecked}"
    return f"The checks that could be made raise no concern.{unchecked}" if unchecked else "No concern was found."


class Ending(NamedTuple):
    """What the search for a model that passes came to."""

    title: str
    paragraphs: list[tuple[str, str]]  # each with a line of code, or none


def ending(check: Check) -> Ending | None:
    """Nothing for a model without concerns."""
    if not check.concerns:
        return None

    def offered(opening: str, remedy: Remedy) -> tuple[str, str]:
        return f"{opening} {remedy.description}. {outcome(remedy)}", remedy.code

    if check.mended:
        paragraphs = [offered("The simplest model found that passes uses", check.mended)]
        if check.nearest:
            opening = "That allows for a fault without treating it. The nearest model that treats the causes uses"
            paragraphs.append(offered(opening, check.nearest))
        return Ending("Mended model", [*paragraphs, (CHOSEN, "")])
    if check.nearest:
        return Ending("Nearest miss", [offered(f"{NONE_PASSES}. The nearest uses", check.nearest), (CHOSEN, "")])
    return Ending("No mended model", [(f"{NONE_PASSES}, and none comes nearer than yours.", "")])


def provenance(check: Check) -> str:
    """Where the mended model comes from, for one who sees only that model."""
    assert check.mended
    if not check.concerns:
        return "The model raises no concern, so it is shown as it was given."
    return (
        f"This model was chosen on these rows, in place of {check.fit.formula}, which raised concerns about "
        f"{listing(map(spoken, check.concerns))}. It uses {check.mended.description}. {AFTER_CHOOSING}"
    )


def check(value: Check) -> Document:
    document: Document = [f"Checks of {value.fit.formula}", overall(value)]
    for name, finding in value.findings.items():
        message = confidential(with_row_labels(value.fit.source, finding.message), finding.message)
        document += ["", f"{spoken(name).capitalize()}: {VERDICTS[finding.verdict]}", Prose(message, 2)]
        for remedy in value.remedies.get(name, ()):
            document += [Prose(f"Try {remedy.description}. {outcome(remedy)}", 2), f"    {remedy.code}"]
        if finding.concern and not value.remedies[name]:
            document.append(Prose(value.without_remedy(name), 2))
    document += notes(value.notes())
    if end := ending(value):
        document += ["", end.title]
        for text, code in end.paragraphs:
            document += [Prose(text, 2), f"    {code}"] if code else [Prose(text, 2)]
    return document


def sensitivity(value: Sensitivity) -> Document:
    document: Document = []
    for term, table in sensitivity_by_term(value).items():
        document += ["", term, *table]
    return document[1:] + notes(value.notes)


def sensitivity_by_term(value: Sensitivity) -> dict[str, Document]:
    """Each term's table, and the sentence that sums it up."""
    tables: dict[str, Document] = {}
    count = len(value.columns["term"]) // len(value.conclusions)
    for at, (term, sentence) in enumerate(value.conclusions.items()):
        estimates = () if term in value.curves else ("estimate", "conf_low", "conf_high")
        names = ("method", *estimates, "p_value")
        tables[term] = [*frame({name: value.columns[name][at * count :][:count] for name in names}, 4), Prose(sentence)]
    return tables
