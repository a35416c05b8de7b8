"""A report's tables with the user's labels. Levels, code and the audit of the file keep the data's own names."""

from dataclasses import replace

from fitline.fit.labelling import Labelling
from fitline.render.table import Confidential, Document, Prose, Table

NAMING_COLUMNS = 2  # at most: a grouping and its term


def of_terms(document: Document, labels: Labelling) -> Document:
    """For tables whose first columns name terms."""

    def table(one: Table) -> Table:
        columns = list(one.columns)
        for at, side in enumerate(one.align[:NAMING_COLUMNS]):
            if side == "<":
                columns[at] = list(map(labels.term, columns[at]))
        return replace(one, columns=columns)

    return [table(part) if isinstance(part, Table) else _text(part, labels) for part in document]


def of_levels(document: Document, labels: Labelling) -> Document:
    """For tables with a column for each factor, before the estimates."""

    def table(one: Table) -> Table:
        keys = list(one.header).index("estimate") if "estimate" in one.header else 0
        return replace(one, header=[*map(labels.term, one.header[:keys]), *one.header[keys:]])

    return [table(part) if isinstance(part, Table) else _text(part, labels) for part in document]


def _text(part: str | Prose, labels: Labelling) -> str | Prose:
    text = part.text if isinstance(part, Prose) else part
    if isinstance(text, Confidential):  # as plain text, it would reach the page
        return part
    return replace(part, text=labels.phrase(text)) if isinstance(part, Prose) else labels.phrase(text)
