"""The layout of a check, and of the other answers that come in sentences."""

from fitline.analysis.check.assurance import Assurance
from fitline.analysis.check.finding import Remedy
from fitline.analysis.check.remedies import Check
from fitline.analysis.covariance.sensitivity import Sensitivity
from fitline.errors import counted, listing
from fitline.render.results import frame
from fitline.render.table import Document, Prose, notes

VERDICTS = {"ok": "ok", "concern": "CONCERN", "not_checked": "not checked"}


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


def check(value: Check) -> Document:
    document: Document = [f"Checks of {value.fit.formula}", overall(value)]
    for name, finding in value.findings.items():
        document += ["", f"{spoken(name).capitalize()}: {VERDICTS[finding.verdict]}", Prose(finding.message, 2)]
        for remedy in value.remedies.get(name, ()):
            document += [Prose(f"Try {remedy.description}. {outcome(remedy)}", 2), f"    {remedy.code}"]
        if finding.concern and not value.remedies[name]:
            document.append(Prose(value.without_remedy(name), 2))
    return document + notes(value.notes())


def sensitivity(value: Sensitivity) -> Document:
    document: Document = []
    count = len(value.columns["term"]) // len(value.conclusions)
    for at, (term, sentence) in enumerate(value.conclusions.items()):
        estimates = () if term in value.curves else ("estimate", "conf_low", "conf_high")
        names = ("method", *estimates, "p_value")
        document += [
            "",
            *frame({name: value.columns[name][at * count :][:count] for name in names}, 4),
            Prose(sentence),
        ]
    return document[1:] + notes(value.notes)
